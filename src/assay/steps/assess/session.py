"""Serve a queue's batches to an assessor, and take their labels. Nothing here says which run an item is from."""

import math
from typing import Any

from assay.data.store import labels, leases, progress, responses
from assay.data.store.database import Database
from assay.data.store.queues import Task, find_task, tasks_in_batch
from assay.data.store.responses import Response, State
from assay.data.store.tables import RUBRICS
from assay.errors import AssayError, Conflict
from assay.records import Fields, JudgeVersion, Label
from assay.rubrics import Rubric, load_rubric
from assay.steps.assess.counting import count, count_item, count_queue, items_now
from assay.steps.assess.queues import queue_numbered
from assay.steps.assess.views import gist, markdown_of, rubric_view

LONGEST_PAUSE = 3600  # seconds; a label that took longer had a break in it


class Judging:
    """One assessor at one queue. It is meant for one transaction."""

    def __init__(self, db: Database, number: int, assessor: str) -> None:
        self._db, self._number, self._assessor = db, number, assessor
        self._queue = queue_numbered(db, number)
        self._rubric = load_rubric(self._queue.rubric, RUBRICS.all(db))
        self._source = JudgeVersion(assessor, self._rubric.name, False)
        count_queue(db, number, self._queue)

    def screen(self, after: str | None = None) -> dict[str, Any]:
        """What the assessor is to judge now, in the batch of the task `after` if any of that is left."""
        db, number, queue, who = self._db, self._number, self._queue, self._assessor
        batch = self._served(after).batch if after else None
        while not queue.is_closed:
            if batch is None and (batch := leases.next_batch(db, number, who)) is None:
                break
            items = self._items(batch)
            if not all(item["response"] for item in items):
                return self._showing(batch, items)
            leases.lease(db, number, batch, who, is_done=True)
            batch = None
        return self._about([], None) | {"skipped": progress.skipped_by(db, number, who)}

    def screen_of(self, task_id: str) -> dict[str, Any]:
        """An item that was served before, whether or not it has an answer."""
        self._check_is_open()
        batch = self._served(task_id).batch
        items = self._items(batch)
        if all(item["task"] != task_id for item in items):
            raise AssayError("That item's text has changed since, so its label no longer counts.")
        return self._showing(batch, items, task_id)

    def save(
        self, task_id: str, label: int | None, note: str, seconds: float, *, replaces: int | str | None
    ) -> None:
        """`label` None is a skip. `replaces` is the answer that the page showed: a label, "skip" or None."""
        db, who, task = self._db, self._assessor, self._served(task_id)
        if label is not None and label not in self._rubric.values:
            raise AssayError(f"{label} is no label of {self._rubric.name}. Choose one that the page offers.")
        if note.strip():
            self.note(task.id, note)
        held = responses.response_to(db, task.id, who)
        # The same answer to an earlier item is a new one, and so becomes the one that an undo takes back.
        if held and held.label == label and held == responses.last_response(db, self._number, who):
            return  # sent twice
        self._check_is_open()
        if held and held.label != label and ("skip" if held.label is None else held.label) != replaces:
            raise Conflict(
                "You gave this item another label in another tab. Choose again to change it.", held.label
            )
        if held:
            self._put(task, held, "replaced")
        seconds = min(max(seconds, 0), LONGEST_PAUSE) if math.isfinite(seconds) else 0
        responses.add_response(db, task.id, task.queue, who, self._store(task, label, seconds), seconds)
        count_item(db, self._rubric.name, task.key)

    def note(self, task_id: str, text: str) -> None:
        """Before the item has its label, or after. The label carries it as its reason."""
        db, who, task = self._db, self._assessor, self._served(task_id)
        if text.strip() == responses.note_on(db, task.id, who):
            return  # sent twice
        self._check_is_open()
        responses.set_note(db, task.id, who, text.strip())
        self._give_reason(task)

    def undo(self, shown: int | None) -> dict[str, Any]:
        """Take back the last answer, and show its item as it was before. If that raises, nothing is to be kept.

        `shown` is the answer that the page took for the last.
        """
        self._check_is_open()
        db, who = self._db, self._assessor
        last = responses.last_response(db, self._number, who)
        meant = last if shown is None else responses.find_response(db, shown, self._number, who)
        if meant is None:
            raise AssayError("There is nothing to undo.")
        if meant.state == "undone":
            return self.screen_of(meant.task)  # sent twice
        if meant != last:
            raise Conflict("You have answered since in another tab, so nothing was undone.")
        task = self._served(meant.task)
        self._put(task, meant, "undone")
        if earlier := responses.response_to(db, task.id, who, "replaced"):
            self._put(task, earlier, "stands")
            self._give_reason(task)
        count_item(db, self._rubric.name, task.key)
        return self.screen_of(task.id)

    def _check_is_open(self) -> None:
        if self._queue.is_closed:
            raise AssayError(
                "This queue is closed, so its labels and notes stand. The lead can open it again."
            )

    def _give_reason(self, task: Task) -> None:
        db, who = self._db, self._assessor
        if (held := responses.response_to(db, task.id, who)) and held.row:
            row = labels.with_reason(db, held.row, responses.note_on(db, task.id, who))
            responses.change_response(db, held._replace(row=row))

    def _store(self, task: Task, label: int | None, seconds: float) -> int | None:
        """Returns the label's row."""
        db, who = self._db, self._assessor
        if label is None:
            labels.set_skipped(db, self._source, task.key, task.digest, is_skipped=True)
            return None
        return labels.add_label(
            db,
            self._source,
            task.key,
            task.digest,
            Label(label, reason=responses.note_on(db, task.id, who)),
            post_edited=bool(leases.saw_model(db, task.queue, task.batch, who)),
            seconds=seconds,
        )

    def _put(self, task: Task, response: Response, state: State) -> None:
        responses.change_response(self._db, response._replace(state=state))
        if response.row:
            labels.set_withdrawn(self._db, response.row, is_withdrawn=state != "stands")
        else:
            labels.set_skipped(self._db, self._source, task.key, task.digest, is_skipped=state == "stands")

    def _served(self, task_id: str) -> Task:
        task = find_task(self._db, task_id)
        if (
            not task
            or task.queue != self._number
            or leases.saw_model(self._db, task.queue, task.batch, self._assessor) is None
        ):
            raise AssayError("This item was not served to you. Load the page again.")
        return task

    def _showing(self, batch: int, items: list[dict[str, Any]], task_id: str | None = None) -> dict[str, Any]:
        saw_model = self._queue.post_editing
        leases.lease(self._db, self._number, batch, self._assessor, is_done=False, saw_model=saw_model)
        return self._about(items, task_id or next(item["task"] for item in items if not item["response"]))

    def _about(self, items: list[dict[str, Any]], task_id: str | None) -> dict[str, Any]:
        db, number, queue = self._db, self._number, self._queue
        own, seconds = responses.pace_of(db, number, self._assessor)
        left = progress.left_for(db, number, self._assessor)
        texts = shared_apart(self._rubric, items)
        return {
            "rubric": rubric_view(self._rubric),
            **texts,
            "markdown": markdown_of(texts["shared"]),
            "at": task_id,
            "last": None if queue.is_closed else self._last(),
            "post_editing": queue.post_editing,
            "is_closed": queue.is_closed,
            "progress": progress.progress_of(db, number)._asdict()
            | {"own": own, "left": left, "seconds_left": seconds and seconds * left},
        }

    def _last(self) -> dict[str, Any] | None:
        """The answer that an undo would take back."""
        if not (last := responses.last_response(self._db, self._number, self._assessor)):
            return None
        task = self._served(last.task)
        items = items_now(self._db, self._rubric, [task])
        if not items.has(task.key, task.digest):
            return None
        return {
            "id": last.id,
            "task": task.id,
            "label": last.label,
            "gist": gist(self._rubric, items[task.key].fields),
            "note": responses.note_on(self._db, task.id, self._assessor),
        }

    def _items(self, batch: int) -> list[dict[str, Any]]:
        """Of those that have not changed, the ones that need a label, or that the assessor has answered or undone."""
        db, who = self._db, self._assessor
        tasks = tasks_in_batch(db, self._number, batch)
        current, copies = items_now(db, self._rubric, tasks), progress.copies(db, self._number, batch)
        items = []
        for task, labellers in zip(tasks, count(db, self._rubric, tasks, current), strict=True):
            if labellers is None:
                continue
            response, note = responses.response_to(db, task.id, who), responses.note_on(db, task.id, who)
            is_due = len(labellers) < copies and who not in labellers
            if response or is_due or responses.response_to(db, task.id, who, "undone"):
                item = {
                    "task": task.id,
                    "fields": current[task.key].fields,
                    "response": response and {"label": response.label, "note": note},
                    "note": note,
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
