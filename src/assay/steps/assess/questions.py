"""Writing a benchmark. A question counts once a person other than its last writer has approved it."""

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
    if not (question and keys) or max(map(len, (question, *keys, *facets, *facets.values()))) > LONGEST:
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
        topic = replace(topics[topic.id], question=question, references=keys, facets=facets)
    else:
        id = next(str(n) for n in count(len(topics) + 1) if str(n) not in topics and str(n) not in steps)
        domain = next((t.domain for t in topics.values() if t.domain), "")
        topic = Topic(id, question, keys, facets, domain, topic.origin if by_model else f"written by {by}")
    add_revision(snapshot.db, Revision(topic, "drafted" if by_model else "written", by))
    return topic.id


def decide(snapshot: Snapshot, by: str, topic: str, based_on: int, *, approve: bool) -> None:
    steps, step = revisions(snapshot.db).get(topic, []), "approved" if approve else "rejected"
    if steps and (steps[-1].step, steps[-1].by) == (step, by):
        return
    _check_version(steps, based_on)
    if not steps or steps[-1].step not in _PENDING:
        raise AssayError("This question is not waiting for a decision.")
    if approve and steps[-1].by == by:
        raise AssayError("You wrote this wording, so a second expert has to approve it.")
    add_revision(snapshot.db, Revision(steps[-1].topic, "approved" if approve else "rejected", by))
    if approve:
        TOPICS.put(snapshot.db, [steps[-1].topic])


def _check_version(steps: list[Revision], based_on: int) -> None:
    if len(steps) != based_on:
        last = f"{steps[-1].step} by {steps[-1].by}" if steps else "changed"
        raise Conflict(f"Meanwhile this question was {last}. Your text is still here, and not saved.")
