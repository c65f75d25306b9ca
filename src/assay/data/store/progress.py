"""How far a queue has come. Each task holds its count of labels, so that a save need not count them all."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from assay.data.store.database import Database
from assay.data.store.queues import Task
from assay.records import ItemId
from assay.rubrics import digest_matches

OPEN_TO = "labels < copies AND labeller != ?2"  # the tasks that want a label from the assessor ?2
_SKIPS = """SELECT task FROM responses INDEXED BY skips
    WHERE queue = ?1 AND label IS NULL AND state = 'stands'"""

# It changes with any text that an item can hold, with any label that was not given in a queue, and with the overlap.
_STATE = """json_array(
    (SELECT max(turn) FROM changes), (SELECT max(id) FROM replaced), (SELECT max(rowid) FROM nugget_lists),
    (SELECT value FROM settings WHERE name = 'criterion'), json_extract(queues.record, '$.overlap')
)"""


class QueueProgress(NamedTuple):
    """Items whose text has changed or gone are in none of these counts, and a skip is no label."""

    done: int  # labels, with the second ones of the overlap
    total: int
    labelled: int  # items
    items: int
    skipped: int  # items that somebody skipped, and that nobody has labelled


def progress_of(db: Database, queue: int) -> QueueProgress:
    counts = db.row(
        f"""SELECT total(tasks * min(labels, copies)), total(tasks * copies), total(tasks * (labels > 0)),
        total(tasks), (SELECT count(*) FROM tasks WHERE id IN ({_SKIPS}) AND labels = 0)
        FROM tallies WHERE queue = ?1""",
        queue,
    )
    return QueueProgress._make(map(int, counts))


def left_for(db: Database, queue: int, assessor: str) -> int:
    """The tasks that want a label which this assessor could give, and has not skipped."""
    wanting = db.value(f"SELECT total(tasks) FROM tallies WHERE queue = ?1 AND {OPEN_TO}", queue, assessor)
    return int(wanting) - len(skipped_by(db, queue, assessor))


def skipped_by(db: Database, queue: int, assessor: str) -> list[str]:
    """Their skipped tasks that still want a label."""
    rows = db.query(
        f"""SELECT task FROM ({_SKIPS} AND assessor = ?2) AS skips CROSS JOIN tasks ON tasks.id = task
        WHERE {OPEN_TO} ORDER BY position""",
        queue,
        assessor,
    )
    return [task for (task,) in rows]


def is_finished(db: Database, queue: int) -> bool:
    """Whether each item is labelled or skipped. A second assessor may be still to come."""
    progress = progress_of(db, queue)
    return progress.labelled + progress.skipped == progress.items


def copies(db: Database, queue: int, batch: int) -> int:
    return int(db.value("SELECT copies FROM tasks WHERE (queue, batch) = (?, ?) LIMIT 1", queue, batch))


def set_overlap(db: Database, queue: int, share: float) -> None:
    # Steps of the golden ratio spread the batches that two assessors judge evenly along the queue.
    db.run(
        "UPDATE tasks SET copies = 1 + (batch * 618034 % 1000000 < ? * 1000000) WHERE queue = ?", share, queue
    )


def labellers(db: Database, rubric: str, key: ItemId, digest: str) -> set[str]:
    """The people with a label for this text, from anywhere. A ruling is nobody's own opinion."""
    rows = db.query(
        """SELECT name, digest FROM labels INDEXED BY labels_by_item JOIN sources ON sources.id = source
        WHERE (topic, run, part, passage) = (?, ?, ?, ?) AND rubric = ? AND NOT is_model AND NOT is_ruling
        AND labels.id NOT IN (SELECT label FROM withdrawals)""",
        *key,
        rubric,
    )
    return {name for name, seen in rows if digest_matches(seen, digest)}


def set_labellers(db: Database, counted: Iterable[tuple[Task, Collection[str] | None]]) -> None:
    """None for a task whose text the study lacks."""
    db.run_many(
        "UPDATE tasks SET (labels, labeller) = (?1, ?2) WHERE id = ?3 AND (labels, labeller) IS NOT (?1, ?2)",
        [
            (None if names is None else len(names), min(names or (), default=""), task.id)
            for task, names in counted
        ],
    )


def is_counted(db: Database, number: int) -> bool:
    return bool(db.value(f"SELECT counted_at = ({_STATE}) FROM queues WHERE id = ?", number))


def mark_counted(db: Database, number: int) -> None:
    db.run(f"UPDATE queues SET counted_at = ({_STATE}) WHERE id = ?", number)
