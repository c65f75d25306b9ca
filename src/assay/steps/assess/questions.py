"""Writing a benchmark. A question counts once a person other than its last writer has approved it."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import msgspec
from msgspec.structs import replace

from assay.data.snapshot import Snapshot
from assay.data.store.questions import Revision, add_revision, revisions
from assay.data.store.texts import TOPICS
from assay.errors import AssayError, Conflict
from assay.records import Topic
from assay.steps.benchmark.audit import faults
from assay.steps.benchmark.balance import balance

LONGEST = 5000  # characters
_PENDING = ("written", "drafted")


def pending(snapshot: Snapshot) -> dict[str, Revision]:
    return {topic: steps[-1] for topic, steps in revisions(snapshot.db).items() if steps[-1].step in _PENDING}


def wordings(snapshot: Snapshot) -> dict[str, Topic]:
    """The benchmark as it would be if all that is waiting were approved."""
    return snapshot.published | {topic: revision.topic for topic, revision in pending(snapshot).items()}


def question_sheet(snapshot: Snapshot) -> dict[str, Any]:
    steps, waiting, topics = revisions(snapshot.db), pending(snapshot), wordings(snapshot)
    warnings: dict[str, list[str]] = {}
    for fault in faults(list(topics.values()), {}) if topics else ():
        for topic in fault.topics:
            warnings.setdefault(topic, []).append(f"{fault.kind.capitalize()}: {fault.detail}")
    counted = {share.group: share for share in balance(snapshot.published.values(), snapshot.targets)}
    return {
        "questions": [
            msgspec.to_builtins(topic)
            | {"version": len(steps.get(id, ())), "warnings": warnings.get(id, [])}
            | {"waiting": waiting[id].by if id in waiting else None}
            | {"history": [f"{step.step} by {step.by}" for step in steps.get(id, ())]}
            | {
                "passages": [p.text for p in map(snapshot.passage, topic.sources) if p]
                if id in waiting
                else []
            }
            for id, topic in topics.items()
        ],
        "balance": [
            (approved := counted.get(share.group, share._replace(questions=0, share=0)))._asdict()
            | {"waiting": share.questions - approved.questions}
            for share in balance(topics.values(), snapshot.targets)
        ],
        "targets": msgspec.to_builtins(snapshot.targets),
    }


def warnings_for(snapshot: Snapshot, draft: Topic) -> list[str]:
    draft = replace(draft, id=draft.id or "(new)")
    found = faults([*(t for t in wordings(snapshot).values() if t.id != draft.id), draft], {}, only=draft.id)
    return [f"{fault.kind.capitalize()}: {fault.detail}" for fault in found]


def write(snapshot: Snapshot, by: str, topic: Topic, based_on: int, *, by_model: bool = False) -> str:
    """A new question if it has no id, else a revision. Returns its id."""
    topics, steps = wordings(snapshot), revisions(snapshot.db)
    question, keys = topic.question.strip(), tuple(filter(None, map(str.strip, topic.references)))
    facets = {
        name.strip(): value.strip() for name, value in topic.facets.items() if name.strip() and value.strip()
    }
    if topic.answerable is False and keys:
        raise AssayError(
            "A question that cannot be answered has no key. Clear the key, or mark it answerable."
        )
    if (
        not (question and (keys or topic.answerable is False))
        or max(map(len, (question, *keys, *facets, *facets.values()))) > LONGEST
    ):
        raise AssayError(f"Write a question and at least one key, each of up to {LONGEST:,} characters.")
    if topic.id and topic.id not in topics:
        raise Conflict(
            "This question has been rejected meanwhile. Your text is still here: save it as a new one."
        )
    same = (t for t in topics.values() if (t.question, t.references, t.facets) == (question, keys, facets))
    if twin := next((t for t in same if topic.id in ("", t.id)), None):
        return twin.id  # sent twice, or unchanged
    if topic.id:
        _check_version(steps.get(topic.id, []), based_on)
        held = topics[topic.id]
        answerable = topic.answerable if False in (held.answerable, topic.answerable) else held.answerable
        topic = replace(held, question=question, references=keys, facets=facets, answerable=answerable)
    else:
        id = next(str(n) for n in count(len(topics) + 1) if str(n) not in topics and str(n) not in steps)
        domain = next((t.domain for t in topics.values() if t.domain), "")
        origin, sources = (topic.origin, topic.sources) if by_model else (f"written by {by}", ())
        topic = Topic(id, question, keys, facets, domain, origin, topic.answerable, sources)
    add_revision(snapshot.db, Revision(topic, "drafted" if by_model else "written", by))
    return topic.id


def decide(
    snapshot: Snapshot, by: str, topic: str, based_on: int, *, approve: bool, may_be_own: bool = False
) -> None:
    """`may_be_own` is for a reviewer who mends another's wording in approving it."""
    steps, step = revisions(snapshot.db).get(topic, []), "approved" if approve else "rejected"
    if steps and (steps[-1].step, steps[-1].by) == (step, by):
        return
    _check_version(steps, based_on)
    if not steps or steps[-1].step not in _PENDING:
        raise AssayError("This question is not waiting for a decision.")
    if approve and steps[-1].by == by and not may_be_own:
        raise AssayError("You wrote this wording, so a second expert has to approve it.")
    _record(snapshot, Revision(steps[-1].topic, "approved" if approve else "rejected", by))


def decide_all(
    snapshot: Snapshot, by: str, *, approve: bool, only: Mapping[str, int] | None = None
) -> list[str]:
    """On all waiting wordings but one's own, or on those at the versions in `only`. Returns their ids."""
    decided = []
    for id, steps in revisions(snapshot.db).items():
        if steps[-1].step in _PENDING and steps[-1].by != by and (only is None or only.get(id) == len(steps)):
            _record(snapshot, Revision(steps[-1].topic, "approved" if approve else "rejected", by))
            decided.append(id)
    return decided


def _record(snapshot: Snapshot, decision: Revision) -> None:
    add_revision(snapshot.db, decision)
    if decision.step == "approved":
        TOPICS.put(snapshot.db, [decision.topic])


def _check_version(steps: list[Revision], based_on: int) -> None:
    if len(steps) != based_on:
        last = f"{steps[-1].step} by {steps[-1].by}" if steps else "changed"
        raise Conflict(f"Meanwhile this question was {last}. Your text is still here, and not saved.")
