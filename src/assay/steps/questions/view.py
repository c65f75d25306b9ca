"""Prepare the benchmark's questions, decisions and balance for its writers and reviewers."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import to_builtins
from msgspec.structs import replace

from assay.data.parts import NO_VALUE, facets_of, with_uniform_facets
from assay.data.snapshot import Snapshot
from assay.data.store import questions as stored
from assay.data.store.nuggets import nugget_history
from assay.data.store.tables import ANSWERS, RANKINGS
from assay.data.topic_revisions import is_reworded, outdated_by
from assay.records import OUTDATED, Passage, Topic
from assay.steps.assess.views import Json
from assay.steps.benchmark.audit import audit
from assay.steps.benchmark.balance import balance
from assay.steps.questions import decisions, revisions
from assay.steps.questions.revisions import History
from assay.wording import call, some


def benchmark_page(snapshot: Snapshot) -> Json:
    """Return the approved and the waiting questions, the decisions that can be taken back, and the balance."""
    histories, topics = stored.revisions(snapshot.db), list(revisions.topics_if_approved(snapshot).values())
    warnings = defaultdict(list)
    for warning in audit(topics) if topics else ():
        for id in warning.topics:
            warnings[id].append(str(warning))
    return {
        "questions": [
            _question(snapshot, topic, histories.get(topic.id, []), warnings[topic.id]) for topic in topics
        ],
        "decisions": [decision for history in histories.values() for decision in _decisions(history)],
        "approved": len(snapshot.published),
        "balance": _balance(snapshot, topics),
        "targets": to_builtins(snapshot.targets),
    }


def check_question(snapshot: Snapshot, topic: Topic) -> list[str]:
    """Return the audit's warnings for a question that is still being typed."""
    topic = replace(topic, id=topic.id or "(new)")
    others = [other for other in revisions.topics_if_approved(snapshot).values() if other.id != topic.id]
    return [str(warning) for warning in audit([*others, topic], only=topic.id)]


def reviewer_notes(snapshot: Snapshot, history: History) -> list[str]:
    """Return what a reviewer should know before approving a waiting wording: what it replaces, and its effects."""
    topic, notes = revisions.merged_with_imports(snapshot, history[-1]), []
    if overwritten := decisions.overwritten_version(history):
        earlier = history[overwritten - 1]
        notes += [f"Before, as {earlier.by} wrote it. {text}" for text in _differences(earlier.topic, topic)]
    if revisions.imported_with_same_id(snapshot, history[-1]):
        return [*notes, f"An imported question has taken the id {topic.id}, so this one will get a new id."]
    if old := snapshot.published.get(topic.id):
        notes += _differences(old, topic)
        outdated = outdated_by(snapshot.db, old, topic)
        if str(outdated):
            notes.append(f"Approving it sets aside {outdated}. {outdated.remedy}")
        if old.id in snapshot.criteria and (is_reworded(old, topic) or old.references != topic.references):
            notes.append("Its weighted rubric is kept. If that no longer fits, the lead has to add another.")
    return notes + _errata_notes(snapshot, topic)


def source_passages(snapshot: Snapshot, topic: Topic) -> list[Passage]:
    """Return the passages that a question was drafted from. Studies of format 1 name one in the topic's origin."""
    ids = topic.sources or topic.origin.split(" from passage ", 1)[1:]
    return list(filter(None, map(snapshot.passage, ids)))


def _question(snapshot: Snapshot, topic: Topic, history: History, warnings: list[str]) -> Json:
    is_waiting = bool(history) and history[-1].is_waiting
    if is_waiting:
        notes = reviewer_notes(snapshot, history)
    else:
        notes = _errata_notes(snapshot, topic) + (_still_missing(snapshot, topic) if history else [])
    return {
        **to_builtins(topic),
        "version": len(history),
        "waiting": history[-1].by if is_waiting else None,
        "history": _history_lines(topic, history),
        "passages": [passage.text for passage in source_passages(snapshot, topic)] if is_waiting else [],
        "to_know": notes,
        "warnings": warnings,
        "published": to_builtins(snapshot.published.get(topic.id)),
        "needs_reference": revisions.needs_reference(snapshot, topic.id),
        "can_revise": is_waiting or topic.id in snapshot.published,
    }


def _decisions(history: History) -> list[Json]:
    listed, last = [], decisions.last_decision(history)
    for version in dict.fromkeys([*decisions.unanswered_rejections(history), last]):
        decision = history[version - 1]
        if version and decisions.can_be_taken_back(decision):
            made = {"step": decision.step, "by": decision.by, "reason": decision.reason}
            wording = {"version": len(history), "writer": history[version - 2].by, "is_last": version == last}
            listed.append(to_builtins(decision.topic) | wording | made)
    return listed


def _still_missing(snapshot: Snapshot, topic: Topic) -> list[str]:
    """Describe what an approved revision set aside and nothing has replaced yet."""
    db, notes = snapshot.db, []
    if topic.id in snapshot.reworded:
        asked_again = {*ANSWERS.runs(db, topic.id), *RANKINGS.runs(db, topic.id)}
        asked_before = {record.run for record in stored.removed_by_rewording(db) if record.topic == topic.id}
        if runs := sorted(asked_before - asked_again):
            notes.append(f"Not asked this wording yet, and so not scored on it: {some(runs)}.")
    versions = nugget_history(db, topic.id).get(topic.id)
    if versions and versions[-1].origin == OUTDATED:
        notes.append("Its nugget list was set aside by a revision, and it has no new one yet.")
    return notes


def _history_lines(topic: Topic, history: History) -> list[str]:
    own = [step for step in history if step.topic.origin == topic.origin]  # an import may have taken the id
    lines = ["waiting again" if step.again else f"{step.step} by {step.by}" for step in own]
    approved = own[-1].topic if own and own[-1].step == "approved" else topic
    if (approved.question, approved.references) != (topic.question, topic.references):
        lines.append("changed since, by an import or an undo")
    return lines


def _differences(old: Topic, new: Topic) -> list[str]:
    fields = [
        ("The question", old.question, new.question),
        ("The reference answer", " | ".join(old.references), " | ".join(new.references)),
        *((name, value, new.facets.get(name)) for name, value in old.facets.items()),
    ]
    return [f"{name} was: {was or 'none'}" for name, was, now in fields if was != now]


def _errata_notes(snapshot: Snapshot, topic: Topic) -> list[str]:
    return [
        f"An erratum overrides this reference answer, so answers are graded against: {' | '.join(fix.references)} "
        f"({fix.reason}). The lead can change that with {call('add', errata='FILE')}."
        for fix in revisions.overriding_errata(snapshot, topic)
    ]


def _balance(snapshot: Snapshot, topics: Sequence[Topic]) -> list[Json]:
    """Return the balance of the approved questions, with how many the waiting questions would add to each row."""
    published = with_uniform_facets(snapshot.published.values(), topics, snapshot.targets)
    approved = {share.group: share for share in balance(published, snapshot.targets, every_facet=True)}
    rows, short_facets, approved_facets = [], facets_of(topics), {facet for facet, _ in approved}
    for share in balance(topics, snapshot.targets, every_facet=True):
        unlisted = len(published) if share.facet not in approved_facets and share.value == NO_VALUE else 0
        now = approved.get(share.group, share._replace(questions=unlisted, share=min(unlisted, 1)))
        is_folded = share.target is None and share.facet not in short_facets
        rows.append(now._asdict() | {"waiting": share.questions - now.questions, "is_folded": is_folded})
    return rows
