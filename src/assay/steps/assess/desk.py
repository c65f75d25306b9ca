"""`Desk`: all that assessors and their lead do with a study. The web app is a thin layer over it."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Unpack

import msgspec

from assay.data.formats.benchmark import checked_targets
from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store import access, progress, queues
from assay.data.store.access import Assessor
from assay.data.store.database import Database
from assay.data.store.questions import RevisionStep, revisions
from assay.data.store.responses import has_work
from assay.data.store.tables import set_setting
from assay.errors import AssayError
from assay.judges import GivenJudge
from assay.records import ItemId, Label, Nugget, Topic
from assay.scoring.analysis import confirmation
from assay.scoring.analysis.sample import draw_sample
from assay.settings import GivenSettings, load_settings
from assay.steps import pairs
from assay.steps.assess import disputes, nuggets, people
from assay.steps.assess.counting import count_queue
from assay.steps.assess.notes import noted_items
from assay.steps.assess.queues import (
    adjust_queue,
    delete_queue,
    is_due_to_go_on,
    make_queue,
    next_round,
    set_options,
)
from assay.steps.assess.session import Judging
from assay.steps.questions import decisions
from assay.steps.questions import revisions as questions
from assay.steps.questions.drafting import draft_questions
from assay.steps.questions.view import benchmark_view
from assay.steps.questions.writers import find_writer

Json = dict[str, Any]


class Desk:
    """Threads may share it. Close it when done. Callers check who may call what."""

    def __init__(self, path: Path, overview: Callable[[Snapshot], Json]) -> None:
        self._path, self._overview = path, overview
        # One connection for all writes: SQLite's own wait for its lock sleeps far longer than a save takes.
        self._db, self._lock = Database(path, shared=True), threading.Lock()

    def close(self) -> None:
        self._db.close()

    def invite(self, name: str, *, lead: bool = False, only_new: bool = False) -> str:
        """The secret of a new link for this person. It cannot be read again.

        An assessor who had one is signed out. A study has one `lead`, so a new one revokes the one before.
        With `only_new`, a name that the study knows raises `Conflict`.
        """
        with self._writing() as db:
            return people.invite(db, name, lead=lead, only_new=only_new)

    def revoke(self, name: str) -> None:
        """Their link and their sessions end. Their labels stay."""
        with self._writing() as db:
            access.revoke(db, name)

    def sign_in(self, link: str) -> str | None:
        with self._writing() as db:
            return access.new_session(db, link)

    def signed_in(self, cookie: str) -> Assessor | None:
        with self._lock:
            return access.holder_of(self._db, cookie)

    def queues(self, assessor: str = PEOPLE) -> list[Json]:
        """Each with its progress, and with how many items are `left` for the assessor."""
        with self._writing() as db:
            listed = []
            for number, queue in queues.queues(db).items():
                if queue.checker:
                    continue
                count_queue(db, number, queue)
                listed.append(
                    {"id": number, **msgspec.to_builtins(queue), "is_used": has_work(db, number)}
                    | progress.progress_of(db, number)._asdict()
                    | {"left": progress.left_for(db, number, assessor)}
                )
            return listed

    def make_queue(self, rubric: str, kind: str, size: int | None = None, **options: Any) -> int:
        """`kind` is "sample", "unsure" or "all". `options` are those of `change_queue`."""
        if size is not None and size < 1:
            raise AssayError("Give a size of 1 or more.")
        with closing(Database(self._path)) as db, db.transaction():
            snapshot = Snapshot(db)
            if not (applied := next((known for known in snapshot.rubrics if known.name == rubric), None)):
                raise AssayError(f"The study has no rubric named {rubric!r}.")
            pairs.provide(snapshot, applied)
            if kind == "sample":
                number = draw_sample(snapshot, applied, size or 0, queues.Focus()).queue
            else:
                number = make_queue(snapshot, applied, kind, size)
            set_options(db, number, **options)
        return number

    def confirm(self) -> int:
        """Return the queue with the next round of the items that decide the verdict."""
        with closing(Database(self._path)) as db, db.transaction():
            if not (found := confirmation.next_round(Snapshot(db), confirmation.CheckRequest())):
                raise AssayError("No more labels are needed for the verdict. The report has it.")
            return found.queue

    def change_queue(self, number: int, **options: Any) -> None:
        """Set its `overlap` (the share that two assessors judge), `post_editing` or `is_closed`; or, for a sample,
        the `more_rounds` that are drawn, each when the last is done.
        """
        with closing(Database(self._path)) as db, db.transaction():
            adjust_queue(Snapshot(db), number, **options)

    def delete_queue(self, number: int) -> None:
        """Only one with no label and no note."""
        with self._writing() as db:
            delete_queue(Snapshot(db), number)

    def next(self, assessor: str, queue: int, task: str | None = None) -> Json:
        """What the assessor is to judge now; or a `task` that they were served before."""
        with self._writing() as db:
            judging = Judging(db, queue, assessor)
            screen = judging.screen_of(task) if task else judging.screen()
        return self._going_on(queue, screen)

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
        """Store a label, or a skip for None, and return what comes next. It is committed when this returns."""
        with self._writing() as db:
            judging = Judging(db, queue, assessor)
            judging.save(task, label, note, seconds, replaces=replaces)
            screen = judging.screen(after=task)
        return self._going_on(queue, screen)

    def note(self, assessor: str, queue: int, task: str, text: str) -> None:
        """On an item that was served, with or without a label. An empty text removes it."""
        with self._writing() as db:
            Judging(db, queue, assessor).note(task, text)

    def notes(self) -> list[Json]:
        with self._reading() as snapshot:
            return noted_items(snapshot)

    def undo(self, assessor: str, queue: int, last: int | None = None) -> Json:
        """Take back their last answer, and show its item. With the id of a screen's `last`, only that one."""
        with self._writing() as db:
            return Judging(db, queue, assessor).undo(last)

    def disputes(self) -> list[Json]:
        with self._reading() as snapshot:
            return disputes.disputes(snapshot)

    def rule(
        self,
        lead: str,
        rubric: str,
        key: Sequence[str],
        digest: str,
        label: int,
        note: str = "",
        only_first: bool = False,
    ) -> None:
        """It takes the place of an earlier ruling; with `only_first`, that raises `Conflict`."""
        ruling = Label(label, reason=note.strip())
        with self._writing() as db:
            disputes.rule(Snapshot(db), lead, rubric, ItemId(*key), digest, ruling, only_first=only_first)

    def rulings(self) -> list[Json]:
        with self._reading() as snapshot:
            return disputes.rulings(snapshot)

    def take_back_ruling(self, ruling: int) -> None:
        with self._writing() as db:
            disputes.take_back(db, ruling)

    def nugget_topics(self) -> list[Json]:
        with self._reading() as snapshot:
            return nuggets.nugget_topics(snapshot)

    def nuggets(self, topic: str) -> Json:
        with self._reading() as snapshot:
            return nuggets.nugget_sheet(snapshot, topic)

    def save_nuggets(self, assessor: str, topic: str, listed: Sequence[Nugget], version: int) -> int:
        """Returns the new version. If the `version` that was edited is no longer the newest, it raises `Conflict`."""
        with self._writing() as db:
            return nuggets.save_nuggets(Snapshot(db), assessor, topic, listed, version)

    def questions(self) -> Json:
        with self._reading() as snapshot:
            return benchmark_view(snapshot)

    def check_question(self, topic: Topic) -> list[str]:
        with self._reading() as snapshot:
            return questions.warnings_for(snapshot, topic)

    def write_question(self, assessor: str, topic: Topic, version: int = 0) -> str:
        with self._writing() as db:
            return questions.write(Snapshot(db), assessor, topic, version)

    def decide_question(
        self, assessor: str, topic: str, version: int, *, approve: bool, reason: str = ""
    ) -> str:
        """Not to approve one's own wording is to withdraw it. Returns the question's id, which may be a new one."""
        with self._writing() as db:
            is_own = any(seen.by == assessor for seen in revisions(db).get(topic, [])[version - 1 : version])
            step: RevisionStep = "approved" if approve else "withdrawn" if is_own else "rejected"
            return decisions.decide(Snapshot(db), assessor, topic, version, step, reason=reason)

    def take_back_decisions(self, assessor: str, versions: Mapping[str, int]) -> None:
        """The last on each of these questions, all or none. The lead may take back anybody's."""
        with self._writing() as db:
            snapshot, is_lead = Snapshot(db), Assessor(assessor, True) in access.assessors(db)
            for topic, version in versions.items():
                decisions.take_back(snapshot, assessor, topic, version, is_lead=is_lead)

    def approve_questions(self, assessor: str, versions: Mapping[str, int]) -> list[str]:
        """Those that were shown, at the versions shown. Returns the ids of those that are now approved."""
        with self._writing() as db:
            return decisions.decide_all(Snapshot(db), assessor, approve=True, only=versions)

    def set_targets(self, targets: Json) -> None:
        with self._writing() as db:
            set_setting(db, "targets", checked_targets(targets))

    def draft_questions(
        self,
        count: int,
        judge: GivenJudge = None,
        *,
        on_progress: Callable[[int], None] | None = None,
        stop: threading.Event | None = None,
        **settings: Unpack[GivenSettings],
    ) -> str:
        """`on_progress` is told how many are drafted so far. Setting `stop` ends it early, and keeps those."""
        writer = find_writer(judge, load_settings(**settings))
        with closing(Database(self._path)) as db:
            return str(draft_questions(db, writer, count, on_progress=on_progress, stop=stop))

    def overview(self) -> Json:
        with self._reading() as snapshot:
            return self._overview(snapshot) | {
                "queues": self.queues(),
                "disputes": len(disputes.disputes(snapshot)),
            }

    def _going_on(self, number: int, screen: Json) -> Json:
        """A screen with nothing left on it names the next round, if there is one."""
        if screen["items"]:
            return screen
        with self._lock:
            queue = queues.queues(self._db)[number]
            if not is_due_to_go_on(self._db, number, queue):
                return screen | {"next_round": queue.next_round}
        with closing(Database(self._path)) as db, db.transaction():
            return screen | {"next_round": next_round(Snapshot(db), number)}

    @contextmanager
    def _writing(self) -> Iterator[Database]:
        with self._lock, self._db.transaction():
            yield self._db

    @contextmanager
    def _reading(self) -> Iterator[Snapshot]:
        with closing(Database(self._path)) as db, db.transaction(writes=False):
            yield Snapshot(db)
