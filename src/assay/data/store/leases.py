"""Who holds which batch of a queue."""

import time

from assay.data.store.database import Database
from assay.data.store.progress import OPEN_TO

LEASE_SECONDS = 15 * 60

# An assessor is at work once they have answered in the queue. A lead, who looks in often, must answer in the batch.
_IS_AT_WORK = """EXISTS (
    SELECT 1 FROM responses JOIN assessors ON name = responses.assessor JOIN tasks AS answered ON answered.id = task
    WHERE (responses.queue, responses.assessor, state) = (leases.queue, leases.assessor, 'stands')
    AND (NOT is_lead OR answered.batch = leases.batch)
)"""


def next_batch(db: Database, queue: int, assessor: str) -> int | None:
    """Return the batch that the assessor holds, or else the first that wants their label and is free.

    A batch that somebody has only looked at is given out last, so that it keeps nobody from finishing.
    """
    held = """SELECT batch FROM leases INDEXED BY open_leases
        WHERE (queue, assessor) = (?1, ?2) AND NOT is_done AND expires > ?3 ORDER BY batch"""
    for query in (held, _first_free("TRUE"), _first_free(_IS_AT_WORK)):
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
    """Hold a batch for a while longer, or finish it."""
    db.run(
        """INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET expires = excluded.expires, is_done = excluded.is_done, saw_model = saw_model OR excluded.saw_model""",
        queue, batch, assessor, time.time() + LEASE_SECONDS, is_done, saw_model,
    )  # fmt: skip


def saw_model(db: Database, queue: int, batch: int, assessor: str) -> bool | None:
    """None if the batch was never served to the assessor."""
    seen = db.value(
        "SELECT saw_model FROM leases WHERE (queue, batch, assessor) = (?, ?, ?)", queue, batch, assessor
    )
    return None if seen is None else bool(seen)
