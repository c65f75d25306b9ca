"""Who holds which batch of a queue, and what they have answered."""

import time
from typing import NamedTuple

from assay.data.store.database import Database
from assay.data.store.queues import Queue
from assay.records import ItemId

LEASE_SECONDS = 15 * 60

# Steps of the golden ratio spread the batches that two assessors judge evenly along the queue.
_COPIES = "(1 + (batch * 618034 % 1000000 < ? * 1000000))"


class Response(NamedTuple):
    label: int | None  # None for a skip
    note: str


class Effort(NamedTuple):
    assessor: str
    responses: int
    skipped: int
    seconds: float


def copies(db: Database, queue: Queue, batch: int) -> int:
    return int(db.value(f"SELECT {_COPIES} FROM (SELECT ? AS batch)", queue.overlap, batch))


def next_batch(db: Database, number: int, queue: Queue, assessor: str) -> int | None:
    """The one that the assessor holds; else the first that needs another and that is not held by enough others."""
    held = """SELECT batch FROM leases INDEXED BY open_leases
        WHERE (queue, assessor) = (?, ?) AND NOT is_done AND expires > ? ORDER BY batch"""
    batch: int | None = db.value(held, number, assessor, time.time())
    if batch is not None:
        return batch
    free: int | None = db.value(
        f"""SELECT batch FROM batches AS b WHERE queue = ? AND finished < {_COPIES} AND {_COPIES} > finished + (
            SELECT coalesce(sum(CASE WHEN assessor = ? THEN 2 * is_done ELSE NOT is_done AND expires > ? END), 0)
            FROM leases WHERE (queue, batch) = (b.queue, b.batch)
        ) ORDER BY batch LIMIT 1""",
        number, queue.overlap, queue.overlap, assessor, time.time(),
    )  # fmt: skip
    return free


def lease(
    db: Database, queue: int, batch: int, assessor: str, *, is_done: bool, saw_model: bool = False
) -> None:
    """Hold a batch for a while longer, or finish it."""
    db.run(
        """INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET expires = excluded.expires, is_done = excluded.is_done, saw_model = saw_model OR excluded.saw_model""",
        queue, batch, assessor, time.time() + LEASE_SECONDS, is_done, saw_model,
    )  # fmt: skip
    db.run(
        """UPDATE batches SET finished = (SELECT sum(is_done) FROM leases WHERE (queue, batch) = (?, ?))
        WHERE (queue, batch) = (?, ?)""",
        *(queue, batch) * 2,
    )


def saw_model(db: Database, queue: int, batch: int, assessor: str) -> bool | None:
    """None if the batch was never served to the assessor."""
    seen = db.value(
        "SELECT saw_model FROM leases WHERE (queue, batch, assessor) = (?, ?, ?)", queue, batch, assessor
    )
    return None if seen is None else bool(seen)


def labellers(db: Database, rubric: str, key: ItemId) -> list[tuple[str, str]]:
    """The people with a label on the item, from anywhere, and the digests that those were given for."""
    rows = db.query(
        """SELECT name, digest FROM labels INDEXED BY labels_by_item JOIN sources ON sources.id = source
        WHERE (topic, run, part, passage) = (?, ?, ?, ?) AND rubric = ? AND NOT is_model
        AND labels.id NOT IN (SELECT label FROM withdrawals)""",
        *key,
        rubric,
    )
    return list(rows)


def response_to(db: Database, task: str, assessor: str) -> Response | None:
    rows = db.query(
        """SELECT labels.label, coalesce(reason, '') FROM responses LEFT JOIN labels ON labels.id = responses.label
        WHERE (task, assessor) = (?, ?)""",
        task,
        assessor,
    )
    return next((Response(*row) for row in list(rows)), None)


def add_response(
    db: Database, task: str, queue: int, assessor: str, seconds: float, *, is_skip: bool
) -> None:
    """For the label that was stored last in this transaction."""
    label = None if is_skip else db.value("SELECT max(id) FROM labels")
    db.run("INSERT INTO responses VALUES (NULL, ?, ?, ?, ?, ?)", task, queue, assessor, label, seconds)


def withdraw(db: Database, task: str, assessor: str) -> None:
    label = db.value("DELETE FROM responses WHERE (task, assessor) = (?, ?) RETURNING label", task, assessor)
    if label is not None:
        db.run("INSERT INTO withdrawals (label) VALUES (?)", label)


def last_task(db: Database, queue: int, assessor: str) -> str | None:
    task: str | None = db.value(
        "SELECT task FROM responses WHERE id = (SELECT max(id) FROM responses WHERE (queue, assessor) = (?, ?))",
        queue,
        assessor,
    )
    return task


def progress_of(db: Database, number: int, queue: Queue) -> tuple[int, int]:
    """Responses given, and wanted in all."""
    wanted = db.value(f"SELECT sum({_COPIES}) FROM tasks WHERE queue = ?", queue.overlap, number) or 0
    return min(db.value("SELECT count(*) FROM responses WHERE queue = ?", number), wanted), wanted


def is_finished(db: Database, queue: int) -> bool:
    """Whether somebody has been through each batch. A second assessor may be still to come."""
    return not db.value("SELECT 1 FROM batches WHERE queue = ? AND NOT finished", queue)


def pace_of(db: Database, queue: int, assessor: str) -> tuple[int, float | None]:
    """The assessor's count of responses, and their median seconds."""
    their_responses = "FROM responses WHERE (queue, assessor) = (?, ?)"
    count = db.value(f"SELECT count(*) {their_responses}", queue, assessor)
    return count, db.value(
        f"SELECT seconds {their_responses} ORDER BY seconds LIMIT 1 OFFSET ?", queue, assessor, count // 2
    )


def efforts(db: Database) -> dict[str, Effort]:
    rows = db.query(
        "SELECT assessor, count(*), sum(label IS NULL), sum(seconds) FROM responses GROUP BY assessor"
    )
    return {row[0]: Effort(*row) for row in rows}
