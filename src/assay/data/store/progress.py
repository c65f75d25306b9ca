"""Track the progress of queues. Each task caches its number of labels, so that saving one need not recount all."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from assay.data.store.database import Database
from assay.data.store.labels import NOT_WITHDRAWN
from assay.data.store.queues import Task
from assay.records import ItemId
from assay.rubrics import digest_matches

OPEN_TO = "labels < copies AND labeller != ?2"  # selects the tasks that need a label from assessor ?2
_SKIPS = """SELECT task FROM responses INDEXED BY skips
    WHERE queue = ?1 AND label IS NULL AND state = 'stands'"""

# The cached counts are valid while this is unchanged. It covers items' texts, imported labels and the overlap.
_STATE = """json_array(
    (SELECT max(turn) FROM changes), (SELECT max(id) FROM replaced), (SELECT max(rowid) FROM nugget_lists),
    (SELECT value FROM settings WHERE name = 'criterion'), json_extract(queues.record, '$.overlap')
)"""


class QueueProgress(NamedTuple):
    """A queue's progress leaves out items whose text has changed or gone, and does not count a skip as a label."""

    done: int  # the labels given, including the second labels of items that two assessors judge
    total: int  # the labels needed
    labelled: int  # the items with at least one label
    items: int
    skipped: int  # the items that someone skipped and nobody has labelled


def progress_of(db: Database, queue: int) -> QueueProgress:
    sql = f"""SELECT total(tasks * min(labels, copies)), total(tasks * copies), total(tasks * (labels > 0)),
        total(tasks), (SELECT count(*) FROM tasks WHERE id IN ({_SKIPS}) AND labels = 0)
        FROM tallies WHERE queue = ?1"""
    return QueueProgress._make(map(int, db.row(sql, queue)))


def left_for(db: Database, queue: int, assessor: str) -> int:
    """Count the tasks that still need a label from this assessor, apart from those that they skipped."""
    wanting = db.value(f"SELECT total(tasks) FROM tallies WHERE queue = ?1 AND {OPEN_TO}", queue, assessor)
    return int(wanting) - len(skipped_by(db, queue, assessor))


def skipped_by(db: Database, queue: int, assessor: str) -> list[str]:
    """List the tasks that an assessor skipped and that still need a label."""
    sql = f"""SELECT task FROM ({_SKIPS} AND assessor = ?2) AS skips CROSS JOIN tasks ON tasks.id = task
        WHERE {OPEN_TO} ORDER BY position"""
    return db.column(sql, queue, assessor)


def is_finished(db: Database, queue: int) -> bool:
    """Return whether every item is labelled or skipped, even if some still need a second label."""
    progress = progress_of(db, queue)
    return progress.labelled + progress.skipped == progress.items


def copies(db: Database, queue: int, batch: int) -> int:
    """Return how many assessors are to label a batch."""
    return int(db.value("SELECT copies FROM tasks WHERE (queue, batch) = (?, ?) LIMIT 1", queue, batch))


def set_overlap(db: Database, queue: int, share: float) -> None:
    """Assign a share of a queue's batches to two assessors. Steps of the golden ratio spread them evenly."""
    sql = "UPDATE tasks SET copies = 1 + (batch * 618034 % 1000000 < ? * 1000000) WHERE queue = ?"
    db.run(sql, share, queue)


def labellers(db: Database, rubric: str, key: ItemId, digest: str) -> set[str]:
    """Return the people who labelled an item with this text, in any queue or file. Rulings are left out."""
    sql = f"""SELECT name, digest FROM labels INDEXED BY labels_by_item JOIN sources ON sources.id = source
        WHERE (topic, run, part, passage) = (?, ?, ?, ?) AND rubric = ?
        AND NOT is_model AND NOT is_ruling AND {NOT_WITHDRAWN}"""
    return {name for name, judged in db.query(sql, *key, rubric) if digest_matches(judged, digest)}


def set_labellers(db: Database, counted: Iterable[tuple[Task, Collection[str] | None]]) -> None:
    """Cache who has labelled each task. A task whose text the study lacks has None in place of the names."""
    rows = [(None if by is None else len(by), min(by or (), default=""), task.id) for task, by in counted]
    sql = """UPDATE tasks SET (labels, labeller) = (?1, ?2)
        WHERE id = ?3 AND (labels, labeller) IS NOT (?1, ?2)"""
    db.run_many(sql, rows)


def is_counted(db: Database, number: int) -> bool:
    return bool(db.value(f"SELECT counted_at = ({_STATE}) FROM queues WHERE id = ?", number))


def mark_counted(db: Database, number: int) -> None:
    db.run(f"UPDATE queues SET counted_at = ({_STATE}) WHERE id = ?", number)
