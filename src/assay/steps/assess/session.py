"""Serve a queue's batches to an assessor, and take their labels. Nothing here says which run an item is from."""

import math
from typing import Any

import msgspec

from assay.data.items import Items
from assay.data.store import labels, leases
from assay.data.store.database import Database
from assay.data.store.queues import Queue, Task, find_task, queues, tasks_where
from assay.data.store.texts import RUBRICS
from assay.data.texts import Excerpt
from assay.data.units import unit_of
from assay.errors import AssayError, Conflict
from assay.records import SKIPPED, Fields, JudgeVersion, Label
from assay.rubrics import Rubric, fits, load_rubric

LONGEST_PAUSE = 3600  # seconds; a label that took longer had a break in it


class Judging:
    """One assessor at one queue. Each method is meant for one transaction."""

    def __init__(self, db: Database, number: int, assessor: str) -> None:
        self._db, self._number, self._assessor = db, number, assessor
        if (queue := queues(db).get(number)) is None:
            raise AssayError("There is no such queue. Choose one from the list.")
        self._queue: Queue = queue
        self._rubric = load_rubric(queue.rubric, RUBRICS.all(db))

    def screen(self, batch: int | None = None) -> dict[str, Any]:
        """What the assessor is to judge now; with no items, if nothing is left for them."""
        db, number, queue = self._db, self._number, self._queue
        items: list[dict[str, Any]] = []
        while not (items or queue.is_closed):
            if batch is None and (batch := leases.next_batch(db, number, queue, self._assessor)) is None:
                break
            items = self._items(batch)
            if is_done := all(item["response"] for item in items):
                items = []
            leases.lease(
                db,
                number,
                batch,
                self._assessor,
                is_done=is_done,
                saw_model=queue.post_editing and not is_done,
            )
            batch = None
        done, total = leases.progress_of(db, number, queue)
        by_assessor, seconds = leases.pace_of(db, number, self._assessor)
        return {
            "rubric": msgspec.to_builtins(self._rubric),
            **shared_apart(self._rubric, items),
            "post_editing": queue.post_editing,
            "progress": {
                "done": done,
                "total": total,
                "own": by_assessor,
                "seconds_left": seconds and seconds * (total - done),
            },
        }

    def save(
        self, task_id: str, label: int | None, note: str, seconds: float, *, replaces: int | str | None
    ) -> None:
        """`label` None is a skip. `replaces` is the answer that the page showed: a label, "skip" or None."""
        db, who, task = self._db, self._assessor, self._served(task_id)
        if label is not None and label not in self._rubric.values:
            raise AssayError(f"{label} is no label of {self._rubric.name}. Choose one that the page offers.")
        response = leases.Response(label, "" if label is None else note.strip())
        if (held := leases.response_to(db, task.id, who)) == response:
            return  # sent twice
        if held and ("skip" if held.label is None else held.label) != replaces:
            raise Conflict(
                "You gave this item another label in another tab. Choose again to change it.", held.label
            )
        leases.withdraw(db, task.id, who)
        seconds = min(max(seconds, 0), LONGEST_PAUSE) if math.isfinite(seconds) else 0
        labels.add_outcomes(
            db,
            labels.use_source(db, JudgeVersion(who, self._rubric.name, False)),
            [(task.key, task.digest, SKIPPED if label is None else Label(label, reason=response.note))],
            post_edited=bool(leases.saw_model(db, task.queue, task.batch, who)),
            seconds=seconds,
        )
        leases.add_response(db, task.id, task.queue, who, seconds, is_skip=label is None)

    def undo(self) -> int | None:
        """Take back the assessor's last answer. Returns its batch."""
        if (task_id := leases.last_task(self._db, self._number, self._assessor)) is None:
            raise AssayError("There is nothing to undo.")
        leases.withdraw(self._db, task_id, self._assessor)
        return self._served(task_id).batch

    def _served(self, task_id: str) -> Task:
        task = find_task(self._db, task_id)
        if (
            not task
            or task.queue != self._number
            or leases.saw_model(self._db, task.queue, task.batch, self._assessor) is None
        ):
            raise AssayError("This item was not served to you. Load the page again.")
        return task

    def _items(self, batch: int) -> list[dict[str, Any]]:
        """Those that the assessor has answered, and those that still need a label and have not changed."""
        db, rubric = self._db, self._rubric
        tasks = tasks_where(db, "(queue, batch) = (?, ?)", self._number, batch)
        keys = [task.key for task in tasks]
        excerpt, runs_of = Excerpt(db, keys), unit_of(rubric).runs_of
        kept = [key for key in keys if all((run, key.topic) in excerpt.answers for run in runs_of(key))]
        current, copies = Items(rubric, excerpt, kept), leases.copies(db, self._queue, batch)
        items = []
        for task in tasks:
            response = leases.response_to(db, task.id, self._assessor)
            others = {
                name
                for name, digest in leases.labellers(db, rubric.name, task.key)
                if fits(digest, task.digest)
            }
            is_due = len(others) < copies and self._assessor not in others
            if current.has(task.key, task.digest) and (response or is_due):
                item = {
                    "task": task.id,
                    "fields": current[task.key].fields,
                    "response": response and response._asdict(),
                }
                items.append(
                    item | ({"suggestion": self._suggestion(task)} if self._queue.post_editing else {})
                )
        return items

    def _suggestion(self, task: Task) -> dict[str, Any] | None:
        label = labels.newest_label(
            self._db, self._queue.model or "", self._rubric.name, task.key, task.digest
        )
        return {"label": label.value, "evidence": label.evidence, "reason": label.reason} if label else None


def shared_apart(rubric: Rubric, items: list[dict[str, Any]]) -> dict[str, Any]:
    """The text that all the items share, once, and each item with only its own."""
    first: Fields = items[0]["fields"] if items else {}
    shared = {
        name: text
        for name, text in first.items()
        if name != rubric.varies and all(item["fields"].get(name) == text for item in items)
    }
    unshared = [
        item | {"fields": {n: text for n, text in item["fields"].items() if n not in shared}}
        for item in items
    ]
    return {"shared": shared, "items": unshared}
