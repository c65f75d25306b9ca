"""Deciding on a waiting question. It counts once a person other than its last writer has approved it."""

from collections.abc import Mapping, Sequence

from msgspec import UNSET
from msgspec.structs import replace

from assay.data import edits, topic_revisions
from assay.data.snapshot import Snapshot
from assay.data.store.database import Database
from assay.data.store.questions import Revision, RevisionStep, add_revision, revisions
from assay.data.store.tables import TOPICS
from assay.errors import AssayError
from assay.progress import log
from assay.records import Topic
from assay.steps.questions.revisions import check_version, displaced, free_id, overriding_errata, up_to_date


def decide(
    snapshot: Snapshot,
    by: str,
    topic: str,
    based_on: int,
    step: RevisionStep,
    *,
    reason: str = "",
    may_be_own: bool = False,
) -> str:
    """Returns the question's id. `may_be_own` is for a reviewer who mends another's wording in approving it."""
    steps = revisions(snapshot.db).get(topic, [])
    made = last_decision(steps)
    if made == based_on + 1 and (steps[made - 1].step, steps[made - 1].by) == (step, by):
        return topic  # sent twice
    check_version(steps, based_on)
    if not steps or not steps[-1].is_waiting:
        raise AssayError("This question is not waiting for a decision.")
    if step == "approved" and steps[-1].by == by and not may_be_own:
        raise AssayError("You wrote this wording, so a second expert has to approve it.")
    return _record(snapshot, steps, Revision(steps[-1].topic, step, by, reason=reason.strip()))


def decide_all(
    snapshot: Snapshot, by: str, *, approve: bool, only: Mapping[str, int] | None = None
) -> list[str]:
    """On all waiting wordings but one's own, or on those at the versions in `only`. Returns their ids."""
    step: RevisionStep = "approved" if approve else "rejected"
    decided = []
    for id, steps in revisions(snapshot.db).items():
        last, shown = steps[-1], len(steps) if only is None else only.get(id)
        if last.is_waiting and last.by != by and shown == len(steps):
            decided.append(_record(snapshot, steps, Revision(last.topic, step, by)))
        elif (last.step, last.by, shown) == (step, by, len(steps) - 1):
            decided.append(id)  # sent twice
    return decided


def last_decision(steps: Sequence[Revision]) -> int:
    """Its version; 0 if there is none, it was taken back, or something was written since."""
    if steps and not steps[-1].is_waiting:
        return len(steps)
    if len(steps) > 2 and steps[-1].again and not steps[-2].is_waiting:
        is_taken_back = steps[-1].again == _first_version(steps, len(steps) - 2)
        return 0 if is_taken_back else len(steps) - 1
    return 0


def turned_down(steps: Sequence[Revision]) -> list[int]:
    """The versions of the rejections and withdrawals that stand, and whose writers have not written since."""

    def is_overtaken(version: int) -> bool:
        first, writer = _first_version(steps, version - 1), steps[version - 2].by
        return any(
            step.again == first or (step.is_waiting and not step.again and step.by == writer)
            for step in steps[version:]
        )

    refusals = (at for at, step in enumerate(steps, 1) if step.step in ("rejected", "withdrawn"))
    return [version for version in refusals if not is_overtaken(version)]


def can_be_taken_back(decision: Revision) -> bool:
    """An approval of format 1 did not record what it replaced."""
    return decision.step != "approved" or decision.held is not UNSET


def take_back(snapshot: Snapshot, by: str, topic: str, based_on: int, *, is_lead: bool) -> None:
    """The last decision. The wording waits again, and the benchmark is as it was."""
    steps = revisions(snapshot.db).get(topic, [])
    if not (made := last_decision(steps)) and len(steps) == based_on + 1 and steps[-1].again:
        return  # sent twice
    check_version(steps, based_on)
    if not made or not can_be_taken_back(decision := steps[made - 1]):
        raise AssayError(f"Question {topic} has no decision to take back.")
    if decision.by != by and not is_lead:
        raise AssayError(f"Only {decision.by} or the lead can take back the decision on question {topic}.")
    if decision.step == "approved":
        _unpublish(snapshot, decision)
    _restore(snapshot, steps, made - 1)


def _record(snapshot: Snapshot, steps: Sequence[Revision], decision: Revision) -> str:
    if decision.step == "approved":
        return _publish(snapshot, steps[-1], decision)
    add_revision(snapshot.db, decision)
    under = covered(steps)
    # To reject a model's draft in a person's words is to reject the draft.
    if under and (decision.step == "withdrawn" or steps[under - 1].step == "written"):
        _restore(snapshot, steps, under)
    return decision.topic.id


def _publish(snapshot: Snapshot, wording: Revision, approval: Revision) -> str:
    db, topic = snapshot.db, up_to_date(snapshot, wording)
    if displaced(snapshot, wording):
        add_revision(db, approval)
        topic = replace(topic, id=free_id(snapshot))
        add_revision(db, Revision(topic, wording.step, wording.by, held=None))
        log.warning(
            f"An imported question has the id {wording.topic.id}, so the approved one is now {topic.id}."
        )
    if held := TOPICS.get(db, topic.id):
        approval = replace(approval, change=_revise(db, held, topic))
    else:
        TOPICS.put(db, [topic])
    add_revision(db, replace(approval, topic=topic, held=held))
    if overriding_errata(snapshot, topic):
        log.warning(
            f"An erratum overrides the key of question {topic.id}. Change it with `assay add --errata`."
        )
    return topic.id


def _revise(db: Database, old: Topic, new: Topic) -> int:
    outdated = topic_revisions.outdated_by(db, old, new)
    if str(outdated):
        log.warning(
            f"Set aside {outdated} of question {old.id}, as it is revised. {outdated.remedy} "
            "Taking back the approval brings back what was set aside."
        )
    return topic_revisions.revise(db, old, new)


def _unpublish(snapshot: Snapshot, approval: Revision) -> None:
    id = approval.topic.id
    if snapshot.published.get(id) != approval.topic:
        raise AssayError(f"Question {id} was changed or removed after its approval. Revise it instead.")
    if approval.change:
        edits.undo(snapshot.db, approval.change)
    elif approval.held:
        topic_revisions.revise(snapshot.db, approval.topic, approval.held)
    elif id in snapshot.nuggets or any(topic == id for _, topic in (*snapshot.answers, *snapshot.rankings)):
        raise AssayError(
            f"Question {id} has answers or nuggets by now. Revise it, or use `assay remove STUDY --topic {id}`."
        )
    else:
        TOPICS.remove(snapshot.db, [[id]])


def _restore(snapshot: Snapshot, steps: Sequence[Revision], version: int) -> None:
    add_revision(snapshot.db, replace(steps[version - 1], again=_first_version(steps, version)))


def _first_version(steps: Sequence[Revision], version: int) -> int:
    return steps[version - 1].again or version


def covered(steps: Sequence[Revision]) -> int:
    """The version of another writer's wording that was waiting when the last was written over it, or 0."""
    version = len(steps)
    while version and steps[version - 1].is_waiting:
        if steps[version - 1].by != steps[-1].by:
            return version
        version = _first_version(steps, version) - 1
    return 0
