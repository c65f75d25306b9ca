"""Make, change and delete queues of items for assessors, and keep their counts of labels up to date."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import to_builtins
from msgspec.structs import replace

from assay.data.items import Items
from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store import progress
from assay.data.store import queues as stored
from assay.data.store.database import Database
from assay.data.store.queues import Focus, Queue, Task, queues, tasks_in
from assay.data.store.responses import has_work
from assay.data.store.tables import RUBRICS
from assay.data.texts import Excerpt
from assay.data.units import unit_of
from assay.errors import AssayError
from assay.progress import log
from assay.records import Item, ItemId
from assay.rubrics import Rubric, load_rubric
from assay.scoring.analysis import confirmation
from assay.scoring.analysis.confirmation import CheckRequest
from assay.scoring.analysis.sample import draw_sample, in_batches
from assay.scoring.checked_labels import checked_pairs
from assay.steps import pairs
from assay.steps.assess.views import Json
from assay.wording import call

LOW_CONFIDENCE = 0.6


def find_queue(db: Database, number: int) -> Queue:
    queue = queues(db).get(number)
    if queue is None:
        raise AssayError("There is no such queue. Choose one from the list.")
    return queue


def list_queues(snapshot: Snapshot, assessor: str = PEOPLE) -> list[Json]:
    """Return the queues for people, each with its progress and the number of items `left` for the assessor."""
    db, listed = snapshot.db, []
    for number, queue in queues(db).items():
        if not queue.checker:
            recount_queue(db, number, queue)
            left = progress.left_for(db, number, assessor)
            state = {"id": number, "is_used": has_work(db, number), "left": left}
            listed.append(to_builtins(queue) | progress.progress_of(db, number)._asdict() | state)
    return listed


def make_queue(
    snapshot: Snapshot,
    rubric: str,
    kind: str,
    size: int | None = None,
    overlap: float = 0,
    post_editing: bool = False,
    more_rounds: int = 0,
) -> int:
    """Make a queue of the kind "sample", "unsure" or "all", and return its number."""
    if size is not None and size < 1:
        raise AssayError("Give a size of 1 or more.")
    if kind not in ("sample", "unsure", "all"):
        raise AssayError(f"There is no kind of queue named {kind!r}. Choose sample, unsure or all.")
    applied = study_rubric(snapshot, rubric)
    pairs.ensure_pairs(snapshot, applied)
    if kind == "sample":
        number = draw_sample(snapshot, applied, size or 0, Focus()).queue
    else:
        number = _queue_unlabelled(snapshot, applied, kind, size)
    change_queue(snapshot, number, overlap, post_editing, more_rounds)
    return number


def study_rubric(snapshot: Snapshot, name: str) -> Rubric:
    """Return a rubric that the study has. A name from a web page must never be read as a file's path."""
    known = {rubric.name: rubric for rubric in snapshot.rubrics}
    if name not in known:
        raise AssayError(f"The study has no rubric named {name!r}.")
    return known[name]


def _queue_unlabelled(snapshot: Snapshot, rubric: Rubric, kind: str, size: int | None) -> int:
    model, labelled = snapshot.model_label_set(rubric), snapshot.label_set(rubric, PEOPLE).labels
    every, rng = snapshot.items(rubric), np.random.default_rng()
    repeats = unit_of(rubric).repeats(every.digests, labelled)
    keys = [key for key in every.judgeable() if key not in labelled and key not in repeats]
    items = [every[keys[at]] for at in rng.permutation(len(keys))]

    def confidence(item: Item) -> float:
        if item.key not in model.values:
            return 0 if item.key in model.failures else 1
        label = model.labels[item.key].label
        return min(rubric.confidence(label) or 1, LOW_CONFIDENCE - 0.01 if label.review else 1)

    if kind == "unsure":
        threshold = 1 if size else LOW_CONFIDENCE
        items = sorted((item for item in items if confidence(item) < threshold), key=confidence)
    if not items:
        raise AssayError(
            f"No {rubric.name} item is left for this kind of queue. Choose another, or judge first."
        )
    queue = Queue(rubric.name, kind, model.source.name if model.source else None)
    return stored.add_queue(snapshot.db, queue, in_batches(rubric, items[:size], rng))


def change_queue(
    snapshot: Snapshot,
    queue: int,
    overlap: float | None = None,
    post_editing: bool | None = None,
    more_rounds: int | None = None,
    is_closed: bool | None = None,
) -> None:
    """Change the options that are given. `overlap` is the share of batches that two assessors judge.

    A sample with `more_rounds` draws each when the one before is finished, or at once if it is finished already.
    """
    db = snapshot.db
    given = {"overlap": overlap, "post_editing": post_editing, "more_rounds": more_rounds}
    changes = {name: value for name, value in (given | {"is_closed": is_closed}).items() if value is not None}
    new = replace(find_queue(db, queue), **changes)
    if not 0 <= new.overlap <= 1:
        raise AssayError("The overlap must be from 0 to 100%.")
    if new.more_rounds < 0 or (new.more_rounds and (new.kind != "sample" or new.next_round)):
        raise AssayError("Only the last round of a sample can be given more rounds. Give 0 or more.")
    if new.post_editing and not new.model:
        cause = "A verdict is checked blind" if new.kind == "check" else "No model has judged these items"
        raise AssayError(f"{cause}, so post-editing cannot be switched on.")
    if more_rounds and new.is_closed:
        raise AssayError(f"Queue {queue} is closed, so it draws no more rounds. Open it first.")
    stored.change_queue(db, queue, new)
    recount_queue(db, queue, new)
    is_due = new.kind == "sample" and is_round_due(db, queue, new)
    if is_due and not next_round(snapshot, queue) and more_rounds:
        raise AssayError(f"No {new.rubric} item is left for another round, so nothing was changed.")


def delete_queue(snapshot: Snapshot, queue: int) -> None:
    """Delete a queue that has no label and no note. A deleted sample counts as never drawn."""
    db, record = snapshot.db, find_queue(snapshot.db, queue)
    labelled = snapshot.label_set(snapshot.rubric(record.rubric), PEOPLE).labels
    is_drawn = record.kind in ("sample", "check")
    has_labels = is_drawn and any(task.key in labelled for task in tasks_in(db, queue))
    if has_work(db, queue) or has_labels or record.checker:
        raise AssayError(f"Queue {queue} has labels or notes, so it cannot be deleted. Close it instead.")
    last = max(stored.samples(db, record.rubric)) if record.kind == "sample" else queue
    if last != queue:
        raise AssayError(f"Queue {last} was drawn from what queue {queue} left. Delete that one first.")
    stored.change_queue(db, queue, replace(record, is_deleted=True))
    for number, earlier in queues(db).items():
        if earlier.next_round == queue:
            stored.change_queue(db, number, replace(earlier, next_round=None))


def queue_confirmation(snapshot: Snapshot) -> int:
    """Queue the next round of the items that decide the verdict, and return the queue's number."""
    found = confirmation.next_round(snapshot, CheckRequest())
    if not found:
        raise AssayError("No more labels are needed for the verdict. You can read it in the report.")
    return found.queue


def is_round_due(db: Database, number: int, queue: Queue) -> bool:
    has_more = queue.more_rounds > 0 or queue.kind == "check"
    return has_more and not queue.is_closed and progress.is_finished(db, number)


def next_round(snapshot: Snapshot, number: int) -> int | None:
    """Return the queue that follows a finished sample or check. It is drawn when it is first asked for."""
    db, queue = snapshot.db, find_queue(snapshot.db, number)
    if not is_round_due(db, number, queue):
        return queue.next_round
    if queue.kind == "check":
        pair = next(checked_pairs(snapshot, queue), None)  # None if the runs' answers have changed
        found = pair and confirmation.next_round(snapshot, CheckRequest(pair, *queue.focus.measures))
        return found.queue if found else None
    rubric, size, drawn = snapshot.rubric(queue.rubric), len(tasks_in(db, number)), None
    try:
        drawn = draw_sample(snapshot, rubric, size, queue.focus, more_rounds=queue.more_rounds - 1).queue
    except AssayError as error:
        # No item is left, or the runs were removed. That must not look like a failure to save the last label.
        log.warning(f"Queue {number} has no further round. {error}")
    else:
        following = replace(queues(db)[drawn], overlap=queue.overlap, post_editing=queue.post_editing)
        stored.change_queue(db, drawn, following)
    stored.change_queue(db, number, replace(queue, more_rounds=0, next_round=drawn))
    return drawn


def marked_queues(snapshot: Snapshot, rubric: Rubric, by: str | None) -> list[int]:
    """Return the queues of items that a model marked for review, adding a queue for any that are in none yet."""
    db, model, items = snapshot.db, snapshot.model_label_set(rubric, by), snapshot.items(rubric)
    if model.source is None:
        raise AssayError(f"No model has judged {rubric.name} yet. Run {call('judge', rubric.name)} first.")
    marked = Queue(rubric.name, "marked", model.source.name)
    numbers = [number for number, q in queues(db).items() if Queue(q.rubric, q.kind, q.model) == marked]
    tasks = (task for number in numbers for task in tasks_in(db, number))
    taken = {task.key for task in tasks if items.has(task.key, task.digest)}
    taken.update(snapshot.label_set(rubric, PEOPLE).labels)
    keys = [key for key in items.judgeable() if key in model.labels and key not in taken]
    if new := [items[key] for key in keys if model.labels[key].label.review]:
        numbers.append(stored.add_queue(db, marked, in_batches(rubric, new, np.random.default_rng())))
    return numbers


def current_items(db: Database, rubric: Rubric, tasks: Sequence[Task]) -> Items:
    """Return the items for tasks on one topic, with the text that the study has now."""
    keys = [task.key for task in tasks]
    excerpt, runs_of = Excerpt(db, keys), unit_of(rubric).runs_of
    kept = [key for key in keys if all((run, key.topic) in excerpt.answers for run in runs_of(key))]
    return Items.of(rubric, excerpt, kept)


def recount_tasks(db: Database, rubric: Rubric, tasks: Sequence[Task], items: Items) -> list[set[str] | None]:
    """Store and return who has labelled each task, or None for a task whose text has changed or was removed."""
    names = [
        progress.labellers(db, rubric.name, t.key, t.digest) if items.has(t.key, t.digest) else None
        for t in tasks
    ]
    progress.set_labellers(db, zip(tasks, names, strict=True))
    return names


def recount_queue(db: Database, number: int, queue: Queue) -> None:
    """Count a queue's labels again if the study's texts, its imported labels or the overlap have changed."""
    if progress.is_counted(db, number):
        return
    rubric, by_topic = load_rubric(queue.rubric, RUBRICS.all(db)), defaultdict(list)
    for task in tasks_in(db, number):
        by_topic[task.key.topic].append(task)
    for tasks in by_topic.values():
        recount_tasks(db, rubric, tasks, current_items(db, rubric, tasks))
    progress.set_overlap(db, number, queue.overlap)
    progress.mark_counted(db, number)


def recount_item(db: Database, rubric: str, key: ItemId) -> None:
    """Update every queue that holds an item, after the item has gained or lost a label."""
    numbers = {number for number, queue in queues(db).items() if queue.rubric == rubric}
    tasks = [task for task in stored.counted_tasks_for(db, key) if task.queue in numbers]
    progress.set_labellers(db, [(task, progress.labellers(db, rubric, key, task.digest)) for task in tasks])
