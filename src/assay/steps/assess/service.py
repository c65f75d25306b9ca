"""`Desk`: all that assessors and their lead do with a study. The web app is a thin layer over it."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Unpack

import msgspec
from msgspec.structs import replace

from assay.data.formats.benchmark import checked_targets
from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store import access, leases, queues
from assay.data.store.access import Assessor
from assay.data.store.database import Database
from assay.data.store.labels import is_model
from assay.data.store.texts import set_setting
from assay.errors import AssayError
from assay.judges import GivenJudge
from assay.records import ItemId, Label, Nugget, Topic
from assay.scoring.analysis.sample import draw_sample
from assay.settings import GivenSettings, load_settings
from assay.steps import pairs
from assay.steps.assess import disputes, nuggets, questions
from assay.steps.assess.queues import is_due_to_go_on, make_queue, next_round
from assay.steps.assess.session import Judging
from assay.steps.questions.drafting import draft_questions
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

    def invite(self, name: str, *, lead: bool = False) -> str:
        """The secret of a new link for this person. It cannot be read again."""
        name = " ".join(name.split())
        with self._writing() as db:
            if (
                not 0 < len(name) <= 60
                or not name.isprintable()
                or name == PEOPLE
                or ":" in name
                or name == "local"
                or is_model(db, name)
            ):
                raise AssayError("Give a name of up to 60 characters, with no colon, that is no model's.")
            if not lead and any(held.is_lead and held.name == name for held in access.assessors(db)):
                raise AssayError(f"{name} is a lead. Choose another name.")
            return access.new_link(db, name, is_lead=lead)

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

    def queues(self) -> list[Json]:
        with self._lock:
            return [
                {
                    "id": number,
                    **msgspec.to_builtins(queue),
                    **dict(zip(("done", "total"), leases.progress_of(self._db, number, queue), strict=True)),
                }
                for number, queue in queues.queues(self._db).items()
            ]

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
            _change_queue(db, number, **options)
        return number

    def change_queue(self, number: int, **options: Any) -> None:
        """Set its `overlap` (the share that two assessors judge), `post_editing` or `is_closed`; or, for a sample,
        the `more_rounds` that are drawn, each when the last is done.
        """
        with self._writing() as db:
            _change_queue(db, number, **options)

    def next(self, assessor: str, queue: int) -> Json:
        with self._writing() as db:
            screen = Judging(db, queue, assessor).screen()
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
            screen = judging.screen()
        return self._going_on(queue, screen)

    def undo(self, assessor: str, queue: int) -> Json:
        with self._writing() as db:
            judging = Judging(db, queue, assessor)
            return judging.screen(judging.undo())

    def disputes(self) -> list[Json]:
        with self._reading() as snapshot:
            return disputes.disputes(snapshot)

    def rule(
        self, lead: str, rubric: str, key: Sequence[str], digest: str, label: int, note: str = ""
    ) -> None:
        with self._writing() as db:
            disputes.rule(Snapshot(db), lead, rubric, ItemId(*key), digest, Label(label, reason=note.strip()))

    def nugget_topics(self) -> list[Json]:
        with self._reading() as snapshot:
            return nuggets.nugget_topics(snapshot)

    def nuggets(self, topic: str) -> Json:
        with self._reading() as snapshot:
            return nuggets.nugget_sheet(snapshot, topic)

    def save_nuggets(self, assessor: str, topic: str, listed: Sequence[Nugget], version: int) -> None:
        """`version` is the one that was edited. If it is no longer the newest, this raises `Conflict`."""
        with self._writing() as db:
            nuggets.save_nuggets(Snapshot(db), assessor, topic, listed, version)

    def questions(self) -> Json:
        with self._reading() as snapshot:
            return questions.question_sheet(snapshot)

    def check_question(self, topic: Topic) -> list[str]:
        with self._reading() as snapshot:
            return questions.warnings_for(snapshot, topic)

    def write_question(self, assessor: str, topic: Topic, version: int = 0) -> str:
        with self._writing() as db:
            return questions.write(Snapshot(db), assessor, topic, version)

    def decide_question(self, assessor: str, topic: str, version: int, *, approve: bool) -> None:
        with self._writing() as db:
            questions.decide(Snapshot(db), assessor, topic, version, approve=approve)

    def approve_questions(self, assessor: str, versions: Mapping[str, int]) -> list[str]:
        """Those that were shown, at the versions shown. Returns the ids of those that are now approved."""
        with self._writing() as db:
            return questions.decide_all(Snapshot(db), assessor, approve=True, only=versions)

    def set_targets(self, targets: Json) -> None:
        with self._writing() as db:
            set_setting(db, "targets", checked_targets(targets))

    def draft_questions(self, count: int, judge: GivenJudge = None, **settings: Unpack[GivenSettings]) -> str:
        writer = find_writer(judge, load_settings(**settings))
        with closing(Database(self._path)) as db:
            return str(draft_questions(db, writer, count))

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


def _change_queue(db: Database, number: int, **options: Any) -> None:
    if (queue := queues.queues(db).get(number)) is None:
        raise AssayError("There is no such queue. Choose one from the list.")
    changed = replace(queue, **{name: value for name, value in options.items() if value is not None})
    if math.isnan(changed.overlap) or not 0 <= changed.overlap <= 1:
        raise AssayError("The overlap is a share from 0 to 100%.")
    if changed.more_rounds < 0 or (changed.more_rounds and (changed.kind != "sample" or changed.next_round)):
        raise AssayError("Only a sample's last round can have further ones. Give 0 or more.")
    if changed.post_editing and not changed.model:
        raise AssayError("No model had judged these items, so there is nothing to post-edit.")
    queues.change_queue(db, number, changed)
