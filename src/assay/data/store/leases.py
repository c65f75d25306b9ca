"""A lease reserves one batch of a queue for one assessor for a while."""

import time

from assay.data.store.database import Database
from assay.data.store.progress import OPEN_TO

LEASE_SECONDS = 15 * 60

# A lease is active once its assessor has responded in the queue. Leads often only look, so it must be in the batch.
_IS_ACTIVE = """EXISTS (
    SELECT 1 FROM responses JOIN assessors ON name = responses.assessor JOIN tasks AS answered ON answered.id = task
    WHERE (responses.queue, responses.assessor, state) = (leases.queue, leases.assessor, 'stands')
    AND (NOT is_lead OR answered.batch = leases.batch)
)"""


def next_batch(db: Database, queue: int, assessor: str) -> int | None:
    """Return the batch that the assessor has leased, or else the first free batch that needs their label.

    A batch whose lease is not active is handed out last, so that someone who only looked at it blocks nobody.
    """
    held = """SELECT batch FROM leases INDEXED BY open_leases
        WHERE (queue, assessor) = (?1, ?2) AND NOT is_done AND expires > ?3 ORDER BY batch"""
    for query in (held, _first_free("TRUE"), _first_free(_IS_ACTIVE)):
        batch: int | None = db.value(query, queue, assessor, time.time())
        if batch is not None:
            break
    return batch


def _first_free(lease_counts: str) -> str:
    return f"""SELECT batch FROM tasks INDEXED BY open_tasks WHERE queue = ?1 AND {OPEN_TO} AND NOT EXISTS (
        SELECT 1 FROM responses INDEXED BY responses_by_task
        WHERE (task, assessor, state) = (tasks.id, ?2, 'stands')
    ) AND copies > labels + (
        SELECT count(*) FROM leases
        WHERE (queue, batch) = (tasks.queue, tasks.batch) AND NOT is_done AND expires > ?3 AND {lease_counts}
    ) ORDER BY position LIMIT 1"""


def lease(
    db: Database, queue: int, batch: int, assessor: str, *, is_done: bool, saw_model: bool = False
) -> None:
    """Start or extend an assessor's lease on a batch, or mark the batch as done."""
    sql = """INSERT INTO leases VALUES (?1, ?2, ?3, ?4, ?5, ?6)
        ON CONFLICT DO UPDATE SET expires = ?4, is_done = ?5, saw_model = saw_model OR ?6"""
    db.run(sql, queue, batch, assessor, time.time() + LEASE_SECONDS, is_done, saw_model)


def saw_model(db: Database, queue: int, batch: int, assessor: str) -> bool | None:
    """Return whether the assessor was shown a model's labels with this batch, or None if it was never served."""
    sql = "SELECT saw_model FROM leases WHERE (queue, batch, assessor) = (?, ?, ?)"
    seen = db.value(sql, queue, batch, assessor)
    return None if seen is None else bool(seen)
