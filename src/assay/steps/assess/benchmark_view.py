"""The benchmark as its writers and reviewers see it."""

from collections.abc import Sequence
from typing import Any

from msgspec import to_builtins

from assay.data.parts import UNSET, spelled_alike
from assay.data.snapshot import Snapshot
from assay.data.store.questions import Revision, revisions
from assay.records import Topic
from assay.steps.assess.decisions import can_be_taken_back, last_decision
from assay.steps.assess.questions import displaced, wordings
from assay.steps.benchmark.audit import faults
from assay.steps.benchmark.balance import balance

Json = dict[str, Any]


def benchmark_view(snapshot: Snapshot) -> Json:
    steps, topics = revisions(snapshot.db), wordings(snapshot)
    warnings: dict[str, list[str]] = {}
    for fault in faults(list(topics.values()), {}) if topics else ():
        for topic in fault.topics:
            warnings.setdefault(topic, []).append(f"{fault.kind.capitalize()}: {fault.detail}")
    return {
        "questions": [
            _question(snapshot, topic, steps.get(id, [])) | {"warnings": warnings.get(id, [])}
            for id, topic in topics.items()
        ],
        "decisions": [
            _decision(own, made)
            for own in steps.values()
            if (made := last_decision(own)) and can_be_taken_back(own[made - 1])
        ],
        "approved": len(snapshot.published),
        "balance": _balance(snapshot, list(topics.values())),
        "targets": to_builtins(snapshot.targets),
    }


def to_know(snapshot: Snapshot, wording: Revision) -> list[str]:
    """What a reviewer should know before approving it, besides its own text."""
    topic = wording.topic
    if displaced(snapshot, wording):
        return [f"An imported question has taken the id {topic.id}. If approved, this one gets a new id."]
    said = []
    if held := snapshot.published.get(topic.id):
        said += [f"The question was: {held.question}"] if held.question != topic.question else []
        said += [f"The key was: {_key_of(held)}"] if _key_of(held) != _key_of(topic) else []
        said += [
            f"{name} was: {value}" for name, value in held.facets.items() if topic.facets.get(name) != value
        ]
    return said + _overriding(snapshot, topic)


def sources_of(topic: Topic) -> Sequence[str]:
    """The ids of the passages that it was drafted from. Format 1 named the one in its origin."""
    return topic.sources or list(filter(None, [topic.origin.partition(" from passage ")[2]]))


def _question(snapshot: Snapshot, topic: Topic, steps: Sequence[Revision]) -> Json:
    wording = steps[-1] if steps and steps[-1].is_waiting else None
    sources = map(snapshot.passage, sources_of(topic)) if wording else ()
    return {
        **to_builtins(topic),
        "version": len(steps),
        "waiting": wording and wording.by,
        "history": [
            "waiting again" if step.again else f"{step.step} by {step.by}"
            for step in steps
            if step.topic.origin == topic.origin  # an import may have taken the id of another question
        ],
        "passages": [passage.text for passage in sources if passage],
        "to_know": to_know(snapshot, wording) if wording else _overriding(snapshot, topic),
        "can_revise": bool(wording) or topic.id in snapshot.published,
    }


def _decision(steps: Sequence[Revision], version: int) -> Json:
    decision = steps[version - 1]
    return {
        **to_builtins(decision.topic),
        "version": len(steps),
        "step": decision.step,
        "by": decision.by,
        "writer": steps[version - 2].by,
        "reason": decision.reason,
    }


def _overriding(snapshot: Snapshot, topic: Topic) -> list[str]:
    return [
        f"An erratum overrides this key, so answers are graded against: {' | '.join(fix.references)} "
        f"({fix.reason}). The lead can change that with `assay add --errata`."
        for fix in snapshot.errata[1]
        if fix.topic == topic.id and fix.references != topic.references
    ]


def _key_of(topic: Topic) -> str:
    return " | ".join(topic.references) or "none"


def _balance(snapshot: Snapshot, topics: Sequence[Topic]) -> list[Json]:
    """Of the approved questions, with what the waiting ones would add."""
    published = spelled_alike(snapshot.published.values(), topics, snapshot.targets)
    approved = {share.group: share for share in balance(published, snapshot.targets)}
    rows = []
    for share in balance(topics, snapshot.targets):
        is_new_facet = all(facet != share.facet for facet, _ in approved)
        unlisted = len(published) if is_new_facet and share.value == UNSET else 0
        counted = approved.get(share.group, share._replace(questions=unlisted, share=min(unlisted, 1)))
        rows.append(counted._asdict() | {"waiting": share.questions - counted.questions})
    return rows
