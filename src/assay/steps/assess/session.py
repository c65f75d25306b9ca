"""Serve a queue's batches to an assessor, and store their labels. No screen says which run an item is from."""

import math

from assay.data.store import labels, leases, progress, responses
from assay.data.store.database import Database
from assay.data.store.queues import Task, find_task, tasks_in_batch
from assay.data.store.responses import Response, State
from assay.data.store.tables import RUBRICS
from assay.errors import AssayError, Conflict
from assay.records import JudgeVersion, Label
from assay.rubrics import load_rubric
from assay.steps.assess import queues
from assay.steps.assess.views import Json, gist, markdown_of, rubric_view

MAX_LABEL_SECONDS = 3600  # a label that took longer included a break

Shown = int | str | None  # the response that a page showed: a label, "skip", or None for no response


class Session:
    """A session is one assessor's work on one queue, within one transaction.

    A page sends a request again after a lost connection, so a repeated request changes nothing.
    """

    def __init__(self, db: Database, number: int, assessor: str) -> None:
        self._db, self._number, self._assessor = db, number, assessor
        self._queue = queues.find_queue(db, number)
        self._rubric = load_rubric(self._queue.rubric, RUBRICS.all(db))
        self._source = JudgeVersion(assessor, self._rubric.name, False)
        queues.recount_queue(db, number, self._queue)

    def next_screen(self, after: str | None = None) -> Json:
        """Return the rest of the batch that holds the task `after`, or else the next batch, or an empty screen."""
        db, number, queue, assessor = self._db, self._number, self._queue, self._assessor
        batch = self._served_task(after).batch if after else leases.next_batch(db, number, assessor)
        while batch is not None and not queue.is_closed:
            items = self._items(batch)
            if unanswered := [item["task"] for item in items if not item["response"]]:
                return self._serve(batch, items, unanswered[0])
            leases.lease(db, number, batch, assessor, is_done=True)
            batch = leases.next_batch(db, number, assessor)
        return self._screen([], None) | {
            "skipped": progress.skipped_by(db, number, assessor),
            "next_round": queue.next_round,
            "is_round_due": queues.is_round_due(db, number, queue),
        }

    def screen_of(self, task_id: str) -> Json:
        """Return the screen with a task that was served before, whether or not it has a label."""
        self._check_is_open()
        batch = self._served_task(task_id).batch
        items = self._items(batch)
        if all(item["task"] != task_id for item in items):
            raise AssayError("That item's text has changed, so its label no longer counts.")
        return self._serve(batch, items, task_id)

    def save(self, task_id: str, label: int | None, note: str, seconds: float, replaces: Shown) -> None:
        """Store a label, or a skip for None. Raise `Conflict` if the stored response is not the one it `replaces`."""
        db, assessor, task = self._db, self._assessor, self._served_task(task_id)
        if label is not None and label not in self._rubric.values:
            raise AssayError(f"{label} is not a label of {self._rubric.name}. Choose one from the page.")
        if note.strip():
            self.note(task.id, note)
        earlier = responses.response_to(db, task.id, assessor)
        # The same label for an older item is stored again, so that it becomes the one that an undo takes back.
        last = responses.last_response(db, self._number, assessor)
        if earlier and earlier == last and earlier.label == label:
            return
        self._check_is_open()
        if earlier:
            if earlier.label != label and replaces != ("skip" if earlier.label is None else earlier.label):
                message = "You gave this item another label in another tab. Choose again to change it."
                raise Conflict(message, earlier.label)
            self._set_state(task, earlier, "replaced")
        seconds = min(max(seconds, 0), MAX_LABEL_SECONDS) if math.isfinite(seconds) else 0
        if label is None:
            row = None
            labels.set_skipped(db, self._source, task.key, task.digest, is_skipped=True)
        else:
            given, saw_model = Label(label, reason=self._note_on(task)), bool(self._saw_model(task))
            row = labels.add_label(
                db, self._source, task.key, task.digest, given, post_edited=saw_model, seconds=seconds
            )
        responses.add_response(db, task.id, task.queue, assessor, row, seconds)
        queues.recount_item(db, self._rubric.name, task.key)

    def note(self, task_id: str, text: str) -> None:
        task = self._served_task(task_id)
        if text.strip() != self._note_on(task):
            self._check_is_open()
            responses.set_note(self._db, task.id, self._assessor, text.strip())
            self._copy_note_to_label(task)

    def undo(self, shown: int | None) -> Json:
        """Take back the last response, and return its screen. `shown` is the one that the page showed as the last."""
        self._check_is_open()
        db, assessor = self._db, self._assessor
        last = responses.last_response(db, self._number, assessor)
        meant = last if shown is None else responses.find_response(db, shown, self._number, assessor)
        if meant is None:
            raise AssayError("There is nothing to undo.")
        if meant.state != "undone":
            if meant != last:
                raise Conflict("You have given a newer label in another tab, so nothing was undone.")
            task = self._served_task(meant.task)
            self._set_state(task, meant, "undone")
            if earlier := responses.response_to(db, task.id, assessor, "replaced"):
                self._set_state(task, earlier, "stands")
                self._copy_note_to_label(task)
            queues.recount_item(db, self._rubric.name, task.key)
        return self.screen_of(meant.task)

    def _check_is_open(self) -> None:
        if self._queue.is_closed:
            raise AssayError("This queue is closed, so nothing in it can change. The lead can reopen it.")

    def _served_task(self, task_id: str) -> Task:
        task = find_task(self._db, task_id)
        if not task or task.queue != self._number or self._saw_model(task) is None:
            raise AssayError("This item was not served to you. Load the page again.")
        return task

    def _saw_model(self, task: Task) -> bool | None:
        """Return whether the assessor saw the model's label, or None if the task was never served to them."""
        return leases.saw_model(self._db, task.queue, task.batch, self._assessor)

    def _note_on(self, task: Task) -> str:
        return responses.note_on(self._db, task.id, self._assessor)

    def _copy_note_to_label(self, task: Task) -> None:
        response = responses.response_to(self._db, task.id, self._assessor)
        if response and response.row:
            row = labels.with_reason(self._db, response.row, self._note_on(task))
            responses.change_response(self._db, response._replace(row=row))

    def _set_state(self, task: Task, response: Response, state: State) -> None:
        responses.change_response(self._db, response._replace(state=state))
        if response.row:
            labels.set_withdrawn(self._db, response.row, is_withdrawn=state != "stands")
        else:
            labels.set_skipped(self._db, self._source, task.key, task.digest, is_skipped=state == "stands")

    def _serve(self, batch: int, items: list[Json], task_id: str) -> Json:
        saw_model = self._queue.post_editing
        leases.lease(self._db, self._number, batch, self._assessor, is_done=False, saw_model=saw_model)
        return self._screen(items, task_id)

    def _screen(self, items: list[Json], task_id: str | None) -> Json:
        db, number, queue = self._db, self._number, self._queue
        own, seconds = responses.pace_of(db, number, self._assessor)
        left = progress.left_for(db, number, self._assessor)
        pace = {"own": own, "left": left, "seconds_left": seconds and seconds * left}
        shared = _take_shared_fields(items, self._rubric.varies)
        return {
            "rubric": rubric_view(self._rubric),
            "shared": shared,
            "items": items,
            "markdown": markdown_of(shared),
            "at": task_id,
            "last": None if queue.is_closed else self._last_response(),
            "post_editing": queue.post_editing,
            "is_closed": queue.is_closed,
            "progress": progress.progress_of(db, number)._asdict() | pace,
        }

    def _last_response(self) -> Json | None:
        last = responses.last_response(self._db, self._number, self._assessor)
        if not last:
            return None
        task = self._served_task(last.task)
        items = queues.current_items(self._db, self._rubric, [task])
        if not items.has(task.key, task.digest):
            return None
        note, line = self._note_on(task), gist(self._rubric, items[task.key].fields)
        return {"id": last.id, "task": task.id, "label": last.label, "gist": line, "note": note}

    def _items(self, batch: int) -> list[Json]:
        """Return the batch's unchanged items that need a label, or that this assessor has responded to."""
        db, assessor, rubric, items = self._db, self._assessor, self._rubric, []
        tasks = tasks_in_batch(db, self._number, batch)
        current, copies = queues.current_items(db, rubric, tasks), progress.copies(db, self._number, batch)
        for task, labellers in zip(tasks, queues.recount_tasks(db, rubric, tasks, current), strict=True):
            if labellers is None:
                continue
            response, note = responses.response_to(db, task.id, assessor), self._note_on(task)
            is_due = len(labellers) < copies and assessor not in labellers
            if response or is_due or responses.response_to(db, task.id, assessor, "undone"):
                given = response and {"label": response.label, "note": note}
                fields = dict(current[task.key].fields)
                item: Json = {"task": task.id, "fields": fields, "response": given, "note": note}
                if self._queue.post_editing:
                    item["suggestion"] = self._suggestion(task)
                items.append(item)
        return items

    def _suggestion(self, task: Task) -> Json | None:
        model = self._queue.model or ""
        label = labels.newest_label(self._db, model, self._rubric.name, task.key, task.digest)
        return {"label": label.value, "evidence": label.evidence, "reason": label.reason} if label else None


def _take_shared_fields(items: list[Json], varying_field: str | None) -> Json:
    """Remove from the items the fields that are equal in all of them, and return those fields."""
    shared = {}
    for name, text in list(items[0]["fields"].items()) if items else ():
        if name != varying_field and all(item["fields"].get(name) == text for item in items):
            shared[name] = text
            for item in items:
                item["fields"].pop(name, None)
    return shared
