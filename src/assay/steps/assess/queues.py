"""Making, changing and deleting queues. A sample's first round is drawn in `scoring`."""

import math
from typing import Any

import numpy as np
from msgspec.structs import replace

from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store.database import Database
from assay.data.store.progress import is_finished
from assay.data.store.queues import Queue, add_queue, change_queue, queues, samples, tasks_in
from assay.data.store.responses import has_work
from assay.data.units import unit_of
from assay.errors import AssayError
from assay.progress import log
from assay.records import Item
from assay.rubrics import Rubric
from assay.scoring.analysis import confirmation
from assay.scoring.analysis.confirmation import CheckRequest
from assay.scoring.analysis.sample import draw_sample, in_batches
from assay.scoring.checked_labels import checked_pairs
from assay.steps.assess.counting import count_queue

UNSURE = 0.6


def queue_numbered(db: Database, number: int) -> Queue:
    if (queue := queues(db).get(number)) is None:
        raise AssayError("There is no such queue. Choose one from the list.")
    return queue


def set_options(db: Database, number: int, **options: Any) -> None:
    """Those that are None stay as they are."""
    queue = queue_numbered(db, number)
    changed = replace(queue, **{name: value for name, value in options.items() if value is not None})
    if math.isnan(changed.overlap) or not 0 <= changed.overlap <= 1:
        raise AssayError("The overlap is a share from 0 to 100%.")
    if changed.more_rounds < 0 or (changed.more_rounds and (changed.kind != "sample" or changed.next_round)):
        raise AssayError("Only a sample's last round can have further ones. Give 0 or more.")
    if changed.post_editing and not changed.model:
        raise AssayError(
            "A verdict is checked blind, so there is no post-editing."
            if changed.kind == "check"
            else "No model had judged these items, so there is nothing to post-edit."
        )
    change_queue(db, number, changed)


def adjust_queue(snapshot: Snapshot, number: int, **options: Any) -> None:
    """Set the options. A finished sample draws its next round at once, since no further label will prompt that."""
    db, wants_rounds = snapshot.db, bool(options.get("more_rounds"))
    set_options(db, number, **options)
    queue = queues(db)[number]
    if wants_rounds and queue.is_closed:
        raise AssayError(f"Queue {number} is closed, so it draws no more rounds. Open it first.")
    count_queue(db, number, queue)
    is_due = queue.kind == "sample" and is_due_to_go_on(db, number, queue)
    if is_due and not next_round(snapshot, number) and wants_rounds:
        raise AssayError(f"No {queue.rubric} item is left for another round, so nothing was changed.")


def delete_queue(snapshot: Snapshot, number: int) -> None:
    """Only one in which nobody has worked. A sample then counts as never drawn."""
    db = snapshot.db
    queue = queue_numbered(db, number)
    labelled = snapshot.label_set(snapshot.rubric(queue.rubric), PEOPLE).labels
    is_sample, is_drawn = queue.kind == "sample", queue.kind in ("sample", "check")
    has_labels = is_drawn and any(task.key in labelled for task in tasks_in(db, number))
    if has_work(db, number) or has_labels or queue.checker:
        raise AssayError(f"Queue {number} has labels or notes, so it stays. Close it instead.")
    if is_sample and (last := max(samples(db, queue.rubric))) != number:
        raise AssayError(f"Queue {last} was drawn from what queue {number} left. Delete that one first.")
    change_queue(db, number, replace(queue, is_deleted=True))
    for earlier, other in queues(db).items():
        if other.next_round == number:
            change_queue(db, earlier, replace(other, next_round=None))


def make_queue(snapshot: Snapshot, rubric: Rubric, kind: str, size: int | None) -> int:
    model, labelled = snapshot.model_label_set(rubric), snapshot.label_set(rubric, PEOPLE).labels
    every, rng = snapshot.items(rubric), np.random.default_rng()
    repeats = unit_of(rubric).repeats(every.digests, labelled)
    keys = [key for key in every.judgeable() if key not in labelled and key not in repeats]
    items = [every[keys[at]] for at in rng.permutation(len(keys))]

    def confidence(item: Item) -> float:
        """0 where the model failed, and low where it asked for an expert."""
        if item.key not in model.values:
            return 0 if item.key in model.failures else 1
        label = model.labels[item.key].label
        return min(rubric.confidence(label) or 1, UNSURE - 0.01 if label.review else 1)

    if kind == "unsure":
        items = sorted((item for item in items if size or confidence(item) < UNSURE), key=confidence)
        items = [item for item in items if confidence(item) < 1]
    elif kind != "all":
        raise AssayError(f"There is no kind of queue named {kind!r}. Choose sample, unsure or all.")
    if not (items := items[:size]):
        raise AssayError(
            f"No {rubric.name} item is left for such a queue. Judge first, or choose another kind."
        )
    queue = Queue(rubric.name, kind, model.source.name if model.source else None)
    return add_queue(snapshot.db, queue, in_batches(rubric, items, rng))


def next_round(snapshot: Snapshot, number: int) -> int | None:
    """The queue that follows a finished sample. It is drawn, by all that was learned, when it is first asked for."""
    db = snapshot.db
    queue = queues(db)[number]
    if not is_due_to_go_on(db, number, queue):
        return queue.next_round
    if queue.kind == "check":
        return _next_check(snapshot, queue)
    rubric, size = snapshot.rubric(queue.rubric), len(tasks_in(db, number))
    try:
        drawn = draw_sample(snapshot, rubric, size, queue.focus, more_rounds=queue.more_rounds - 1).queue
    except AssayError as error:
        # Nothing is left, or its runs have gone. That must not look like a fault in saving the last label.
        log.warning(f"Queue {number} has no further round. {error}")
        change_queue(db, number, replace(queue, more_rounds=0))
        return None
    change_queue(
        db, drawn, replace(queues(db)[drawn], overlap=queue.overlap, post_editing=queue.post_editing)
    )
    change_queue(db, number, replace(queue, more_rounds=0, next_round=drawn))
    return drawn


def _next_check(snapshot: Snapshot, queue: Queue) -> int | None:
    """Return the next round for the same pair, unless its verdict is settled or its answers have changed."""
    pair = next(checked_pairs(snapshot, queue), None)
    found = pair and confirmation.next_round(snapshot, CheckRequest(pair, *queue.focus.measures))
    return found.queue if found else None


def is_due_to_go_on(db: Database, number: int, queue: Queue) -> bool:
    return (
        (queue.more_rounds > 0 or queue.kind == "check") and not queue.is_closed and is_finished(db, number)
    )


def marked_queues(snapshot: Snapshot, rubric: Rubric, by: str | None) -> list[int]:
    """The queues of what a model marked for an expert, with a new one for any item that is in none yet."""
    model, items = snapshot.model_label_set(rubric, by), snapshot.items(rubric)
    if model.source is None:
        raise AssayError(f"No model has judged {rubric.name}, so nothing is marked. Run `assay judge` first.")
    marked = Queue(rubric.name, "marked", model.source.name)
    numbers = [
        number
        for number, queue in queues(snapshot.db).items()
        if (queue.rubric, queue.kind, queue.model) == (marked.rubric, marked.kind, marked.model)
    ]
    tasks = (task for number in numbers for task in tasks_in(snapshot.db, number))
    queued = {task.key for task in tasks if items.has(task.key, task.digest)}
    labelled = snapshot.label_set(rubric, PEOPLE).labels
    new = [
        items[key]
        for key in items.judgeable()
        if key in model.labels and key not in labelled and key not in queued
        if model.labels[key].label.review
    ]
    if new:
        numbers.append(add_queue(snapshot.db, marked, in_batches(rubric, new, np.random.default_rng())))
    return numbers
