"""Draft questions until enough have passed the checks. Each one then waits for a person's approval."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import islice, takewhile
from threading import Event
from typing import NamedTuple

from msgspec.structs import replace

from assay.data.snapshot import Snapshot
from assay.data.store.database import Database
from assay.data.store.questions import Revision, revisions
from assay.data.store.tables import PASSAGES
from assay.errors import AssayError
from assay.progress import progress
from assay.records import Failure, Topic
from assay.steps.benchmark.balance import balance
from assay.steps.questions.plan import TYPE_FACET, TYPE_SHARES, Planner, QuestionPlan, neediest_facets
from assay.steps.questions.revisions import save_wording, topics_if_approved
from assay.steps.questions.writers import Writer
from assay.wording import all_of, call, counted, some

ATTEMPTS_PER_QUESTION = 4


class DraftedQuestions(NamedTuple):
    wanted: int
    questions: list[Topic]
    dropped: list[tuple[str, str]]  # each question with the check that it failed
    failures: list[Failure]

    def __str__(self) -> str:
        types = Counter(topic.facets[TYPE_FACET] for topic in self.questions)
        by_type = ", ".join(f"{types[name]} {name}" for name in TYPE_SHARES if name in types)
        parts = [f"Drafted {counted(len(self.questions), 'question')}{by_type and ': '}{by_type}."]
        if reasons := Counter(reason for _, reason in self.dropped):
            why = "; ".join(f"{reason} ({count})" for reason, count in reasons.most_common())
            parts.append(f"Dropped {len(self.dropped)}: {why}.")
        if self.failures:
            parts.append(f"{len(self.failures)} failed. {self.failures[0].message}")
        if len(self.questions) < self.wanted:
            parts.append(f"{self.wanted} were wanted. Run it again, add documents, or use a stronger model.")
        return " ".join(parts)


def draft_questions(
    db: Database,
    writer: Writer,
    count: int,
    types: Sequence[str] = (),
    *,
    on_progress: Callable[[int], None] | None = None,
    stop: Event | None = None,
) -> DraftedQuestions:
    """Draft and store questions. Once `stop` is set no new request starts, but those under way are checked and kept."""
    from assay.steps.questions.checks import DraftChecker

    if count < 1:
        raise AssayError("Ask for 1 question or more.")
    types = [" ".join(re.findall("[a-z]+", name.lower())) for name in types]
    if unknown := [name for name in types if name not in TYPE_SHARES]:
        raise AssayError(f"{unknown[0]!r} is not a type of question. Choose from {some(TYPE_SHARES)}.")
    passages, snapshot = [passage for passage in PASSAGES.all(db) if passage.text.strip()], Snapshot(db)
    if not passages:
        raise AssayError(f"There are no passages to ask about. Add some with {call('add', passages='FILE')}.")
    topics = topics_if_approved(snapshot)
    # Rejected questions are included, so that they are not written again.
    existing = list(({id: history[-1].topic for id, history in revisions(db).items()} | topics).values())
    planner = Planner(passages, existing, [name for name in TYPE_SHARES if name in types or not types])
    facets, checker = neediest_facets(balance(topics.values(), snapshot.targets)), DraftChecker(passages)
    result, attempts_left = DraftedQuestions(count, [], [], []), ATTEMPTS_PER_QUESTION * count
    stop = stop or Event()
    unused_facets: list[Mapping[str, str]] = []  # from plans that gave no question
    with progress("Drafting questions", count) as advance:
        while not stop.is_set():
            size = min(count - len(result.questions), writer.batch_size, attempts_left)
            plans = islice(iter(planner.next, None), size)
            batch = [p._replace(facets=unused_facets.pop() if unused_facets else next(facets)) for p in plans]
            if not batch:
                return result
            attempts_left -= len(batch)
            for plan, written in writer.write(db, takewhile(lambda _: not stop.is_set(), batch)):
                if isinstance(written, Failure):
                    result.failures.append(written)
                elif fault := checker.fault(_topic(writer, plan, *written), plan, existing):
                    result.dropped.append((written[0], fault))
                else:
                    existing.append(_store(db, writer, _topic(writer, plan, *written)))
                    result.questions.append(existing[-1])
                    advance(1)
                    if on_progress:
                        on_progress(len(result.questions))
                    continue
                planner.missed(plan)
                unused_facets.append(plan.facets)
    return result._replace(wanted=len(result.questions))


def _topic(writer: Writer, plan: QuestionPlan, question: str, reference: str) -> Topic:
    sources = tuple(passage.id for passage in plan.passages)
    origin = f"drafted by {writer.name} from passage{'s' if len(sources) > 1 else ''} {all_of(sources)}"
    references, facets = (reference,) if reference else (), {**plan.facets, TYPE_FACET: plan.type}
    topic = Topic("", question, references, facets, origin=origin, sources=sources)
    return replace(topic, answerable=plan.type != "unanswerable")


def _store(db: Database, writer: Writer, topic: Topic) -> Topic:
    with db.transaction():
        return replace(topic, id=save_wording(Snapshot(db), Revision(topic, "drafted", writer.name)))
