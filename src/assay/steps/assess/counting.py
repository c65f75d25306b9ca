"""Keep each task's count of labels true, whatever happens to the study."""

from collections.abc import Sequence

from assay.data.items import Items
from assay.data.store import progress
from assay.data.store.database import Database
from assay.data.store.queues import Queue, Task, counted_tasks_for, queues, tasks_in
from assay.data.store.tables import RUBRICS
from assay.data.texts import Excerpt
from assay.data.units import unit_of
from assay.records import ItemId
from assay.rubrics import Rubric, load_rubric


def items_now(db: Database, rubric: Rubric, tasks: Sequence[Task]) -> Items:
    """Of tasks on one topic, as the study has them."""
    keys = [task.key for task in tasks]
    excerpt, runs_of = Excerpt(db, keys), unit_of(rubric).runs_of
    kept = [key for key in keys if all((run, key.topic) in excerpt.answers for run in runs_of(key))]
    return Items(rubric, excerpt, kept)


def count(db: Database, rubric: Rubric, tasks: Sequence[Task], items: Items) -> list[set[str] | None]:
    """Note who has labelled each task, and give them; None where its text has changed or gone."""
    names = [
        progress.labellers(db, rubric.name, task.key, task.digest)
        if items.has(task.key, task.digest)
        else None
        for task in tasks
    ]
    progress.set_labellers(db, zip(tasks, names, strict=True))
    return names


def count_queue(db: Database, number: int, queue: Queue) -> None:
    """Quick, unless the study's texts, its imported labels or the overlap have changed."""
    if progress.is_counted(db, number):
        return
    rubric, by_topic = load_rubric(queue.rubric, RUBRICS.all(db)), dict[str, list[Task]]()
    for task in tasks_in(db, number):
        by_topic.setdefault(task.key.topic, []).append(task)
    for tasks in by_topic.values():
        count(db, rubric, tasks, items_now(db, rubric, tasks))
    progress.set_overlap(db, number, queue.overlap)
    progress.mark_counted(db, number)


def count_item(db: Database, rubric: str, key: ItemId) -> None:
    """After it has gained or lost a label, in each queue that holds it."""
    numbers = {number for number, queue in queues(db).items() if queue.rubric == rubric}
    tasks = counted_tasks_for(db, key)
    progress.set_labellers(
        db,
        ((task, progress.labellers(db, rubric, key, task.digest)) for task in tasks if task.queue in numbers),
    )
