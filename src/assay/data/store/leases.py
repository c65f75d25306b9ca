"""Who holds which batch of a queue."""

import time

from assay.data.store.database import Database
from assay.data.store.progress import OPEN_TO

LEASE_SECONDS = 15 * 60


def next_batch(db: Database, queue: int, assessor: str) -> int | None:
    """The one that the assessor holds; else the first with a task for them that is not held by enough others."""
    held = """SELECT batch FROM leases INDEXED BY open_leases
        WHERE (queue, assessor) = (?, ?) AND NOT is_done AND expires > ? ORDER BY batch"""
    batch: int | None = db.value(held, queue, assessor, time.time())
    if batch is not None:
        return batch
    free: int | None = db.value(
        f"""SELECT batch FROM tasks INDEXED BY open_tasks WHERE queue = ?1 AND {OPEN_TO} AND NOT EXISTS (
            SELECT 1 FROM responses INDEXED BY responses_by_task
            WHERE (task, assessor, state) = (tasks.id, ?2, 'stands')
        ) AND copies > labels + (
            SELECT count(*) FROM leases
            WHERE (queue, batch) = (tasks.queue, tasks.batch) AND NOT is_done AND expires > ?3
        ) ORDER BY position LIMIT 1""",
        queue, assessor, time.time(),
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


def saw_model(db: Database, queue: int, batch: int, assessor: str) -> bool | None:
    """None if the batch was never served to the assessor."""
    seen = db.value(
        "SELECT saw_model FROM leases WHERE (queue, batch, assessor) = (?, ?, ?)", queue, batch, assessor
    )
    return None if seen is None else bool(seen)
