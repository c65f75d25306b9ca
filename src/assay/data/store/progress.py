"""How far a queue has come. Each task holds its count of labels, so that a save need not count them all."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from assay.data.store.database import Database
from assay.data.store.queues import Queue, Task
from assay.records import ItemId
from assay.rubrics import fits

COPIES = "(1 + (tasks.batch * 618034 % 1000000 < ?1 * 1000000))"
"""How many people a task is for, at the overlap ?1. Steps of the golden ratio spread the pairs along the queue."""

_SKIPS = """SELECT task FROM responses INDEXED BY skips
    WHERE queue = ?2 AND label IS NULL AND state = 'stands'"""

# It changes with any text that an item can hold, and with any label that was not given in a queue.
_STATE = """json_array(
    (SELECT max(turn) FROM changes), (SELECT max(id) FROM replaced), (SELECT max(rowid) FROM nugget_lists),
    (SELECT value FROM settings WHERE name = 'criterion')
)"""


class Progress(NamedTuple):
    """Items whose text has changed or gone are in none of these counts, and a skip is no label."""

    done: int  # labels, with the second ones of the overlap
    total: int
    labelled: int  # items
    items: int
    skipped: int  # items that somebody skipped, and that nobody has labelled


def progress_of(db: Database, number: int, queue: Queue) -> Progress:
    counts = db.row(
        f"""SELECT total(min(labels, {COPIES})), total({COPIES}), total(labels > 0), count(*), (
            SELECT count(*) FROM tasks WHERE id IN ({_SKIPS}) AND labels = 0
        ) FROM tasks WHERE queue = ?2 AND labels NOT NULL""",
        queue.overlap,
        number,
    )
    return Progress._make(map(int, counts))


def left_for(db: Database, number: int, queue: Queue, assessor: str) -> int:
    """The tasks that want a label which this assessor could give, and has not skipped."""
    wanting = f"queue = ?2 AND labels < {COPIES} AND labeller IS NOT ?3"
    query = f"SELECT count(*) FROM tasks WHERE {wanting} AND id NOT IN ({_SKIPS} AND assessor = ?3)"
    return int(db.value(query, queue.overlap, number, assessor))


def skipped_by(db: Database, number: int, queue: Queue, assessor: str) -> list[str]:
    """Their skipped tasks that still want a label, the longest skipped first."""
    rows = db.query(
        f"""SELECT task FROM ({_SKIPS} AND assessor = ?3 ORDER BY id) CROSS JOIN tasks ON tasks.id = task
        WHERE labels < {COPIES}""",
        queue.overlap, number, assessor,
    )  # fmt: skip
    return [task for (task,) in rows]


def is_finished(db: Database, number: int, queue: Queue) -> bool:
    """Whether each item is labelled or skipped. A second assessor may be still to come."""
    progress = progress_of(db, number, queue)
    return progress.labelled + progress.skipped == progress.items


def copies(db: Database, queue: Queue, batch: int) -> int:
    return int(db.value(f"SELECT {COPIES} FROM (SELECT ?2 AS batch) AS tasks", queue.overlap, batch))


def labellers(db: Database, rubric: str, key: ItemId, digest: str) -> set[str]:
    """The people with a label for this text, from anywhere. A ruling is nobody's own opinion."""
    rows = db.query(
        """SELECT name, digest FROM labels INDEXED BY labels_by_item JOIN sources ON sources.id = source
        WHERE (topic, run, part, passage) = (?, ?, ?, ?) AND rubric = ? AND NOT is_model AND NOT is_ruling
        AND labels.id NOT IN (SELECT label FROM withdrawals)""",
        *key,
        rubric,
    )
    return {name for name, seen in rows if fits(seen, digest)}


def set_labellers(db: Database, counted: Iterable[tuple[Task, Collection[str] | None]]) -> None:
    """None for a task whose text the study lacks."""
    db.run_many(
        "UPDATE tasks SET (labels, labeller) = (?, ?) WHERE id = ?",
        [
            (None if names is None else len(names), min(names or (), default=None), task.id)
            for task, names in counted
        ],
    )


def is_counted(db: Database, number: int) -> bool:
    return bool(db.value(f"SELECT counted_at = ({_STATE}) FROM queues WHERE id = ?", number))


def mark_counted(db: Database, number: int) -> None:
    db.run(f"UPDATE queues SET counted_at = ({_STATE}) WHERE id = ?", number)
