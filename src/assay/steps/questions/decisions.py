"""Approve or reject waiting questions. A question counts once someone other than its last writer approves it."""

from collections.abc import Mapping

from msgspec import UNSET
from msgspec.structs import replace

from assay.data import edits, topic_revisions
from assay.data.snapshot import Snapshot
from assay.data.store.access import Assessor, assessors
from assay.data.store.questions import Revision, RevisionStep, add_revision
from assay.data.store.tables import TOPICS
from assay.errors import AssayError
from assay.progress import log
from assay.steps.questions import revisions
from assay.steps.questions.revisions import History, check_version, history_of
from assay.wording import call


def decide_question(
    snapshot: Snapshot, assessor: str, topic: str, version: int, *, approve: bool, reason: str = ""
) -> str:
    """Approve a wording, or else reject it or withdraw your own. Return the question's id, which may be a new one."""
    is_own = any(wording.by == assessor for wording in history_of(snapshot, topic)[version - 1 : version])
    step: RevisionStep = "approved" if approve else "withdrawn" if is_own else "rejected"
    return decide(snapshot, assessor, topic, version, step, reason)


def decide(
    snapshot: Snapshot,
    by: str,
    topic: str,
    version: int,
    step: RevisionStep,
    reason: str = "",
    may_be_own: bool = False,
) -> str:
    """Record a decision, and return the question's id. `may_be_own` lets a reviewer approve their own correction."""
    history = history_of(snapshot, topic)
    if last_decision(history) == version + 1 and (history[version].step, history[version].by) == (step, by):
        return topic  # the request was sent twice
    check_version(history, version)
    if not history or not history[-1].is_waiting:
        raise AssayError("This question is not waiting for a decision.")
    if step == "approved" and history[-1].by == by and not may_be_own:
        raise AssayError("You wrote this wording, so a second expert has to approve it.")
    return _record(snapshot, history, Revision(history[-1].topic, step, by, reason=reason.strip()))


def decide_all(
    snapshot: Snapshot, assessor: str, versions: Mapping[str, int], *, approve: bool = True
) -> list[str]:
    """Decide on each question that another person wrote and that is still at the given version. Return their ids."""
    step: RevisionStep = "approved" if approve else "rejected"
    decided = []
    for id, version in versions.items():
        history = history_of(snapshot, id)
        if not history:
            continue
        last = history[-1]
        if last.is_waiting and last.by != assessor and len(history) == version:
            decided.append(_record(snapshot, history, Revision(last.topic, step, assessor)))
        elif (last.step, last.by, len(history)) == (step, assessor, version + 1):
            decided.append(id)  # the request was sent twice
    return decided


def take_back_decisions(snapshot: Snapshot, assessor: str, versions: Mapping[str, int]) -> None:
    """Undo the last decision on each of these questions, so that they wait again. The lead can undo anyone's."""
    is_lead = Assessor(assessor, is_lead=True) in assessors(snapshot.db)
    for id, version in versions.items():
        history = history_of(snapshot, id)
        decided_at = last_decision(history)
        if not decided_at and len(history) == version + 1 and history[-1].again:
            continue  # the request was sent twice
        check_version(history, version)
        if not decided_at or not can_be_taken_back(history[decided_at - 1]):
            raise AssayError(f"Question {id} has no decision to take back.")
        decision = history[decided_at - 1]
        if decision.by != assessor and not is_lead:
            raise AssayError(f"Only {decision.by} or the lead can take back the decision on question {id}.")
        if decision.step == "approved":
            _unpublish(snapshot, decision)
        _restore(snapshot, history, decided_at - 1)


def last_decision(history: History) -> int:
    """Return the version of the last decision, or 0 if there is none, it was taken back, or a new wording follows."""
    if history and not history[-1].is_waiting:
        return len(history)
    if len(history) > 2 and history[-1].again and not history[-2].is_waiting:
        is_taken_back = history[-1].again == _original_version(history, len(history) - 2)
        return 0 if is_taken_back else len(history) - 1
    return 0


def unanswered_rejections(history: History) -> list[int]:
    """Return the versions of rejections and withdrawals that were neither taken back nor followed by a rewrite."""
    found = []
    for version, decision in enumerate(history, 1):
        if decision.step in ("rejected", "withdrawn"):
            original, writer = _original_version(history, version - 1), history[version - 2].by
            is_restored = any(later.again == original for later in history[version:])
            rewrites = (later for later in history[version:] if later.is_waiting and not later.again)
            is_rewritten = any(later.by == writer for later in rewrites)
            if not (is_restored or is_rewritten):
                found.append(version)
    return found


def overwritten_version(history: History) -> int:
    """Return the version of another writer's waiting wording that the last wording was written over, or 0."""
    version = len(history)
    while version and history[version - 1].is_waiting:
        if history[version - 1].by != history[-1].by:
            return version
        version = _original_version(history, version) - 1
    return 0


def can_be_taken_back(decision: Revision) -> bool:
    """Return False for an approval in a study of format 1, which did not record what it replaced."""
    return decision.step != "approved" or decision.held is not UNSET


def _record(snapshot: Snapshot, history: History, decision: Revision) -> str:
    if decision.step == "approved":
        return _publish(snapshot, history[-1], decision)
    add_revision(snapshot.db, decision)
    overwritten = overwritten_version(history)
    # Rejecting a person's rewording of a model's draft rejects the draft too.
    if overwritten and (decision.step == "withdrawn" or history[overwritten - 1].step == "written"):
        _restore(snapshot, history, overwritten)
    return decision.topic.id


def _publish(snapshot: Snapshot, wording: Revision, approval: Revision) -> str:
    db, topic = snapshot.db, revisions.merged_with_imports(snapshot, wording)
    if revisions.imported_with_same_id(snapshot, wording):
        add_revision(db, approval)
        topic = replace(topic, id=revisions.unused_id(snapshot))
        add_revision(db, Revision(topic, wording.step, wording.by, held=None))
        log.warning(f"An import has taken the id {wording.topic.id}, so the approved question is {topic.id}.")
    if old := TOPICS.get(db, topic.id):
        outdated = topic_revisions.outdated_by(db, old, topic)
        if str(outdated):
            log.warning(
                f"Set aside {outdated} of question {old.id}, because it was revised. {outdated.remedy} "
                "Taking back the approval restores what was set aside."
            )
        approval = replace(approval, change=topic_revisions.revise(db, old, topic))
    else:
        TOPICS.put(db, [topic])
    add_revision(db, replace(approval, topic=topic, held=old))
    if revisions.overriding_errata(snapshot, topic):
        remedy = call("add", errata="FILE")
        log.warning(f"An erratum overrides question {topic.id}'s reference answer. Change it with {remedy}.")
    return topic.id


def _unpublish(snapshot: Snapshot, approval: Revision) -> None:
    id = approval.topic.id
    if snapshot.published.get(id) != approval.topic:
        raise AssayError(f"Question {id} was changed or removed after its approval. Revise it instead.")
    if approval.change:
        edits.undo(snapshot.db, approval.change)
    elif approval.held:
        topic_revisions.revise(snapshot.db, approval.topic, approval.held)
    elif id in snapshot.nuggets or any(topic == id for _, topic in (*snapshot.answers, *snapshot.rankings)):
        removal = call("remove", topics=id)
        raise AssayError(f"Question {id} has answers or nuggets by now. Revise it, or run {removal}.")
    else:
        TOPICS.remove(snapshot.db, [[id]])


def _restore(snapshot: Snapshot, history: History, version: int) -> None:
    add_revision(snapshot.db, replace(history[version - 1], again=_original_version(history, version)))


def _original_version(history: History, version: int) -> int:
    return history[version - 1].again or version
