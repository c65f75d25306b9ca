"""The benchmark as its writers and reviewers see it."""

from collections.abc import Sequence
from typing import Any

from msgspec import to_builtins

from assay.data.parts import NO_VALUE, facets_of, with_uniform_facets
from assay.data.snapshot import Snapshot
from assay.data.store.nuggets import nugget_history
from assay.data.store.questions import Revision, revisions, runs_on, set_aside
from assay.data.store.tables import ANSWERS, RANKINGS
from assay.data.topic_revisions import is_reworded, outdated_by
from assay.records import OUTDATED, Topic
from assay.steps.benchmark.audit import faults
from assay.steps.benchmark.balance import balance
from assay.steps.questions.decisions import can_be_taken_back, covered, last_decision, turned_down
from assay.steps.questions.revisions import displaced, needs_key, overriding_errata, up_to_date, wordings
from assay.wording import some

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
            _decision(own, version)
            for own in steps.values()
            for version in dict.fromkeys([*turned_down(own), last_decision(own)])
            if version and can_be_taken_back(own[version - 1])
        ],
        "approved": len(snapshot.published),
        "balance": _balance(snapshot, list(topics.values())),
        "targets": to_builtins(snapshot.targets),
    }


def to_know(snapshot: Snapshot, steps: Sequence[Revision]) -> list[str]:
    """What a reviewer should know before approving the waiting wording, besides its own text."""
    topic, said = up_to_date(snapshot, steps[-1]), []
    if under := covered(steps):
        earlier = steps[under - 1]
        said += [f"Before, as {earlier.by} wrote it. {text}" for text in _differences(earlier.topic, topic)]
    if displaced(snapshot, steps[-1]):
        return [
            *said,
            f"An imported question has taken the id {topic.id}. If approved, this one gets a new id.",
        ]
    if held := snapshot.published.get(topic.id):
        said += _differences(held, topic) + _consequences(snapshot, held, topic)
    return said + _overriding(snapshot, topic)


def _consequences(snapshot: Snapshot, old: Topic, new: Topic) -> list[str]:
    outdated = outdated_by(snapshot.db, old, new)
    said = [f"Approving it sets aside {outdated}. {outdated.remedy}"] if str(outdated) else []
    if old.id in snapshot.criteria and (is_reworded(old, new) or old.references != new.references):
        said.append("Its weighted rubric stays. If that no longer fits, the lead has to add another.")
    return said


def _still_missing(snapshot: Snapshot, topic: Topic) -> list[str]:
    """Return what an approved revision set aside, and nothing has taken the place of yet."""
    said = []
    if topic.id in snapshot.reworded:
        replied = {
            run for shelf in (ANSWERS, RANKINGS) for run in runs_on(snapshot.db, shelf.table, topic.id)
        }
        earlier = {reply.run for reply in set_aside(snapshot.db) if reply.topic == topic.id}
        if runs := sorted(earlier - replied):
            said.append(f"Not asked this wording yet, and so not scored on it: {some(runs)}.")
    versions = nugget_history(snapshot.db, topic.id).get(topic.id)
    if versions and versions[-1].origin == OUTDATED:
        said.append("Its nugget list was set aside by a revision, and it has no new one yet.")
    return said


def _history(topic: Topic, steps: Sequence[Revision]) -> list[str]:
    # An import may have taken the id of another question.
    own = [step for step in steps if step.topic.origin == topic.origin]
    said = ["waiting again" if step.again else f"{step.step} by {step.by}" for step in own]
    approved = own[-1].topic if own and own[-1].step == "approved" else topic
    if (approved.question, approved.references) != (topic.question, topic.references):
        said.append("changed since, by an import or an undo")
    return said


def _differences(old: Topic, new: Topic) -> list[str]:
    parts = [
        ("The question", old.question, new.question),
        ("The key", _key_of(old), _key_of(new)),
        *((name, value, new.facets.get(name)) for name, value in old.facets.items()),
    ]
    return [f"{name} was: {was}" for name, was, now in parts if was != now]


def sources_of(topic: Topic) -> Sequence[str]:
    """The ids of the passages that it was drafted from. Format 1 named the one in its origin."""
    return topic.sources or list(filter(None, [topic.origin.partition(" from passage ")[2]]))


def _question(snapshot: Snapshot, topic: Topic, steps: Sequence[Revision]) -> Json:
    wording = steps[-1] if steps and steps[-1].is_waiting else None
    missing = _still_missing(snapshot, topic) if steps and not wording else []
    sources = map(snapshot.passage, sources_of(topic)) if wording else ()
    return {
        **to_builtins(topic),
        "version": len(steps),
        "waiting": wording and wording.by,
        "history": _history(topic, steps),
        "passages": [passage.text for passage in sources if passage],
        "to_know": to_know(snapshot, steps) if wording else _overriding(snapshot, topic) + missing,
        "published": to_builtins(snapshot.published.get(topic.id)),
        "needs_key": needs_key(snapshot, topic.id),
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
        "is_last": version == last_decision(steps),
    }


def _overriding(snapshot: Snapshot, topic: Topic) -> list[str]:
    return [
        f"An erratum overrides this key, so answers are graded against: {' | '.join(fix.references)} "
        f"({fix.reason}). The lead can change that with `assay add --errata`."
        for fix in overriding_errata(snapshot, topic)
    ]


def _key_of(topic: Topic) -> str:
    return " | ".join(topic.references) or "none"


def _balance(snapshot: Snapshot, topics: Sequence[Topic]) -> list[Json]:
    """Of the approved questions, with what the waiting ones would add."""
    published = with_uniform_facets(snapshot.published.values(), topics, snapshot.targets)
    approved = {share.group: share for share in balance(published, snapshot.targets, every_facet=True)}
    rows, brief, known = [], facets_of(topics), {facet for facet, _ in approved}
    for share in balance(topics, snapshot.targets, every_facet=True):
        unlisted = len(published) if share.facet not in known and share.value == NO_VALUE else 0
        counted = approved.get(share.group, share._replace(questions=unlisted, share=min(unlisted, 1)))
        is_folded = share.target is None and share.facet not in brief
        rows.append(
            counted._asdict() | {"waiting": share.questions - counted.questions, "is_folded": is_folded}
        )
    return rows
