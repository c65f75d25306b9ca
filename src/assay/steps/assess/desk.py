"""`Desk` gives the web app, and Python users, everything that assessors and their lead can do with a study."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar, Unpack

from assay.data.snapshot import Snapshot
from assay.data.store import access
from assay.data.store.database import Database
from assay.judges import GivenJudge
from assay.settings import GivenSettings, load_settings
from assay.steps.assess import disputes, nuggets, people, queues, views
from assay.steps.assess.session import Session
from assay.steps.assess.views import Json
from assay.steps.questions import decisions, revisions, view
from assay.steps.questions.drafting import DraftedQuestions, draft_questions
from assay.steps.questions.writers import find_writer

P = ParamSpec("P")
R = TypeVar("R")


def _method(
    transaction: Callable[["Desk"], AbstractContextManager[Database]],
    function: Callable[Concatenate[Snapshot, P], R],
) -> Callable[Concatenate["Desk", P], R]:
    """Turn a function of a snapshot into a method of the desk that runs in the given kind of transaction."""

    @wraps(function)
    def method(desk: "Desk", /, *args: P.args, **kwargs: P.kwargs) -> R:
        with transaction(desk) as db:
            return function(Snapshot(db), *args, **kwargs)

    return method


class Desk:
    """Threads may share a desk. It checks no permissions, so the caller must. Close it when you are done."""

    def __init__(self, path: Path, overview: Callable[[Snapshot], Json]) -> None:
        self._path, self._overview = path, overview
        self._db, self._lock = Database(path, shared=True), threading.Lock()

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _quick_write(self) -> Iterator[Database]:
        """Open a transaction on the shared connection, which avoids SQLite's slow wait for its own lock."""
        with self._lock, self._db.transaction():
            yield self._db

    @contextmanager
    def _slow_write(self) -> Iterator[Database]:
        with closing(Database(self._path)) as db, db.transaction():
            yield db

    @contextmanager
    def _read(self) -> Iterator[Database]:
        with closing(Database(self._path)) as db, db.transaction(writes=False):
            yield db

    invite = _method(_quick_write, people.invite)
    invite_lead = _method(_quick_write, people.invite_lead)
    revoke = _method(_quick_write, people.revoke)

    make_queue = _method(_slow_write, queues.make_queue)
    change_queue = _method(_slow_write, queues.change_queue)
    delete_queue = _method(_quick_write, queues.delete_queue)
    confirm = _method(_slow_write, queues.queue_confirmation)
    _next_round = _method(_slow_write, queues.next_round)
    queues = _method(_quick_write, queues.list_queues)
    notes = _method(_read, views.list_notes)

    rule = _method(_quick_write, disputes.rule)
    rulings = _method(_read, disputes.list_rulings)
    take_back_ruling = _method(_quick_write, disputes.take_back_ruling)
    disputes = _method(_read, disputes.list_disputes)

    nugget_topics = _method(_read, nuggets.nugget_topics)
    save_nuggets = _method(_quick_write, nuggets.save_nuggets)
    nuggets = _method(_read, nuggets.nugget_page)

    questions = _method(_read, view.benchmark_page)
    check_question = _method(_read, view.check_question)
    set_targets = _method(_quick_write, revisions.set_targets)
    write_question = _method(_quick_write, revisions.write_question)
    decide_question = _method(_quick_write, decisions.decide_question)
    approve_questions = _method(_quick_write, decisions.decide_all)
    take_back_decisions = _method(_quick_write, decisions.take_back_decisions)

    def sign_in(self, link: str) -> str | None:
        """Exchange the secret in a link for a session cookie. Return None if the link is not valid."""
        with self._quick_write() as db:
            return access.new_session(db, link)

    def signed_in(self, cookie: str) -> access.Assessor | None:
        with self._lock:
            return access.holder_of(self._db, cookie)

    def next(self, assessor: str, queue: int, task: str | None = None) -> Json:
        """Return the screen with the assessor's next items, or with a `task` that they were served before."""
        with self._quick_write() as db:
            session = Session(db, queue, assessor)
            screen = session.screen_of(task) if task else session.next_screen()
        return self._with_next_round(queue, screen)

    def save(
        self,
        assessor: str,
        queue: int,
        task: str,
        label: int | None,
        note: str = "",
        seconds: float = 0,
        replaces: int | str | None = None,
    ) -> Json:
        """Commit a label, or a skip if `label` is None, and return the next screen."""
        with self._quick_write() as db:
            session = Session(db, queue, assessor)
            session.save(task, label, note, seconds, replaces)
            screen = session.next_screen(after=task)
        return self._with_next_round(queue, screen)

    def note(self, assessor: str, queue: int, task: str, text: str) -> None:
        """Set the assessor's note on an item. An empty text removes the note."""
        with self._quick_write() as db:
            Session(db, queue, assessor).note(task, text)

    def undo(self, assessor: str, queue: int, last: int | None = None) -> Json:
        """Take back the assessor's last label or skip, and return the screen with its item."""
        with self._quick_write() as db:
            return Session(db, queue, assessor).undo(last)

    def draft_questions(
        self,
        count: int,
        judge: GivenJudge = None,
        *,
        on_progress: Callable[[int], None] | None = None,
        stop: threading.Event | None = None,
        **settings: Unpack[GivenSettings],
    ) -> DraftedQuestions:
        """Have a model draft questions. Setting `stop` ends the job early, and keeps the drafts so far."""
        writer = find_writer(judge, load_settings(**settings))
        with closing(Database(self._path)) as db:
            return draft_questions(db, writer, count, on_progress=on_progress, stop=stop)

    def overview(self) -> Json:
        """Return the data for the lead's page."""
        with self._read() as db:
            snapshot = Snapshot(db)
            more = {"queues": self.queues(), "disputes": len(disputes.list_disputes(snapshot))}
            return self._overview(snapshot) | more

    def _with_next_round(self, queue: int, screen: Json) -> Json:
        if screen["items"]:
            return screen
        is_due = screen.pop("is_round_due")
        return screen | {"next_round": self._next_round(queue)} if is_due else screen
