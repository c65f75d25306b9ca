"""Draft questions until there are enough that pass the checks. Each waits for a person's approval."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import islice, takewhile
from threading import Event
from typing import NamedTuple

from msgspec.structs import replace

from assay.data.snapshot import Snapshot
from assay.data.store.database import Database
from assay.data.store.questions import revisions
from assay.data.store.tables import PASSAGES
from assay.errors import AssayError
from assay.progress import progress
from assay.records import Failure, Topic
from assay.steps.benchmark.balance import balance
from assay.steps.questions import revisions as questions
from assay.steps.questions.plan import FACET, TYPES, Assignment, Planner, thinnest
from assay.steps.questions.writers import Writer, Written
from assay.wording import all_of, counted, some

TRIES = 4  # for each question that is wanted


class DraftedQuestions(NamedTuple):
    wanted: int
    questions: list[Topic]
    dropped: list[tuple[str, str]]  # a question, and why
    failures: list[Failure]

    def __str__(self) -> str:
        types = Counter(topic.facets[FACET] for topic in self.questions)
        of_types = (
            f": {', '.join(f'{types[name]} {name}' for name in TYPES if name in types)}" if types else ""
        )
        parts = [f"Drafted {counted(len(self.questions), 'question')}{of_types}."]
        if reasons := Counter(reason for _, reason in self.dropped):
            why = "; ".join(f"{reason} ({count})" for reason, count in reasons.most_common())
            parts.append(f"Dropped {len(self.dropped)}: {why}.")
        if self.failures:
            parts.append(f"{len(self.failures)} failed. {self.failures[0].message}")
        if len(self.questions) < self.wanted:
            parts.append(
                f"That is short of {self.wanted}: run it again, add documents, or use a stronger model."
            )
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
    """`on_progress` is told how many are drafted so far. Once `stop` is set no request starts, and those that
    are under way are still checked and kept.
    """
    from assay.steps.questions.checks import Checker

    if count < 1:
        raise AssayError("Ask for 1 question or more.")
    types = [" ".join(re.findall("[a-z]+", name.lower())) for name in types]
    if strange := [name for name in types if name not in TYPES]:
        raise AssayError(f"There is no type of question named {strange[0]!r}. Choose from {some(TYPES)}.")
    if not (passages := [passage for passage in PASSAGES.all(db) if passage.text.strip()]):
        raise AssayError(
            "The study has no passages to ask about. Add documents with `assay add STUDY --passages`."
        )
    snapshot = Snapshot(db)
    waiting = questions.wordings(snapshot)
    # A rejected question is not to be written again.
    held = list(({id: steps[-1].topic for id, steps in revisions(db).items()} | waiting).values())
    planner = Planner(passages, held, [name for name in TYPES if name in (types or TYPES)])
    facets, checker = thinnest(balance(waiting.values(), snapshot.targets)), Checker(passages)
    result, tries = DraftedQuestions(count, [], [], []), TRIES * count
    spare: list[Mapping[str, str]] = []  # the facets of questions that came to nothing
    stop = stop or Event()
    with progress("Drafting questions", count) as advance:
        while not stop.is_set() and (
            assignments := _take(planner, min(count - len(result.questions), writer.at_once, tries))
        ):
            tries -= len(assignments)
            assignments = [one._replace(facets=spare.pop() if spare else next(facets)) for one in assignments]
            for assignment, written in writer.write(db, takewhile(lambda _: not stop.is_set(), assignments)):
                if isinstance(written, Failure):
                    result.failures.append(written)
                elif fault := checker.fault(topic := _topic(writer, assignment, written), assignment, held):
                    result.dropped.append((written.question, fault))
                else:
                    held.append(_stored(db, writer, topic))
                    result.questions.append(held[-1])
                    advance(1)
                    if on_progress:
                        on_progress(len(result.questions))
                    continue
                planner.missed(assignment)
                spare.append(assignment.facets)
    return result._replace(wanted=len(result.questions)) if stop.is_set() else result


def _take(planner: Planner, count: int) -> list[Assignment]:
    return list(islice(iter(planner.next, None), count))


def _topic(writer: Writer, assignment: Assignment, written: Written) -> Topic:
    sources = tuple(passage.id for passage in assignment.passages)
    return Topic(
        "",
        written.question,
        (written.key,) if written.key else (),
        {**assignment.facets, FACET: assignment.type},
        origin=f"drafted by {writer.name} from {'passages' if len(sources) > 1 else 'passage'} {all_of(sources)}",
        answerable=assignment.type != "unanswerable",
        sources=sources,
    )


def _stored(db: Database, writer: Writer, topic: Topic) -> Topic:
    with db.transaction():
        return replace(topic, id=questions.write(Snapshot(db), writer.name, topic, 0, by_model=True))
