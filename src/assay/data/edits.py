"""Remove and rename runs and topics, and undo and redo changes. None of these deletes a label."""

from collections.abc import Collection, Sequence

from assay.data.snapshot import Snapshot
from assay.data.store import changes as journal
from assay.data.store import tables
from assay.data.store.changes import Change, Operation, changes, recording
from assay.data.store.database import Database
from assay.data.texts import StudyTexts
from assay.data.topic_revisions import updating_nuggets
from assay.data.units import unit_of
from assay.errors import AssayError, check_run_name, check_runs
from assay.progress import log
from assay.records import Cell, with_repeats
from assay.wording import argument, call, counted, either, quoted, some


def remove(study: StudyTexts, runs: Sequence[str], topics: Sequence[str]) -> str:
    """Remove whole runs and whole topics, and return a sentence that says what was removed."""
    topic_argument = either(shell="--topic", python=argument("topics"))
    if not (runs or topics):
        raise AssayError(f"Say what to remove, with {argument('runs')} or {topic_argument}.")
    check_runs(runs, study.runs, "answers or rankings")
    removed = set()
    for name in topics:
        ids, remedy = study.topics_named(name), f"Give its id; {call('export', 'topics')} lists them."
        if not ids:
            raise AssayError(f"{topic_argument}: the study has no topic {name!r}. {remedy}")
        if len(ids) > 1:
            raise AssayError(f"{topic_argument}: topics {some(ids)} all ask {quoted(name)}. {remedy}")
        removed.add(ids[0])
    runs = list(dict.fromkeys(name for run in runs for name in with_repeats(run, study.runs)))
    if study.release in runs:
        unpin = either(shell="`assay pin STUDY --none`", python=call("pin", ""))
        raise AssayError(f"{study.release} is pinned as the release. Pin another run first, or run {unpin}.")
    subject = [*(f"run {run}" for run in runs), *(f"topic {id}" for id in sorted(removed))]
    with recording(study.db, Operation("remove", some(subject))) as operation:
        for table in (tables.SYSTEMS, tables.VERSIONS):
            table.remove(study.db, ([run] for run in runs))
        counts = remove_cells(study.db, *cells_of(study.db, runs, removed), topics=removed)
        what = some(counted(count, kind) for kind, count in counts.items() if count)
        operation.outcome = f"Removed {what or 'an empty run'}."
    return f"{operation.outcome} Their labels are kept, and {call('undo')} brings them back."


def cells_of(db: Database, runs: Collection[str], topics: Collection[str]) -> tuple[list[Cell], list[Cell]]:
    """List the answers and the rankings that belong to any of these runs or topics."""
    answers, rankings = (
        [(run, topic) for run, topic in table.all_ids(db) if run in runs or topic in topics]
        for table in (tables.ANSWERS, tables.RANKINGS)
    )
    return answers, rankings


def remove_cells(
    db: Database,
    answers: Collection[Cell],
    rankings: Collection[Cell],
    topics: Collection[str] = (),
    warn: bool = True,
) -> dict[str, int]:
    """Remove answers, rankings and topics, and count them. A topic that came with answers goes with its last one."""
    tables.ANSWERS.remove(db, answers)
    tables.RANKINGS.remove(db, rankings)
    study = StudyTexts(db)
    in_use = {topic for table in (tables.ANSWERS, tables.RANKINGS) for _, topic in table.all_ids(db)}
    unanswered = {topic for _, topic in answers}.difference(in_use, topics)
    removed = {*topics, *(id for id in unanswered if study.published[id].from_answers)}
    if removed:
        tables.TOPICS.remove(db, ([id] for id in removed))
        before = tables.setting(db, "removed_topics", [])
        tables.set_setting(db, "removed_topics", sorted(removed.union(before)))
    kept = sorted(unanswered - removed)
    if warn and kept and study.answers:
        drop = call("remove", topics="ID")
        log.warning(f"No run answers {some(kept)} now. {drop} drops a topic.")
    return {"topic": len(removed), "answer": len(answers), "ranking": len(rankings)}


def rename(snapshot: Snapshot, old: str, new: str) -> str:
    check_runs([old], snapshot.runs, "answers or rankings")
    check_run_name(new)
    names = [(run, new + run.removeprefix(old)) for run in with_repeats(old, snapshot.runs)]
    if taken := [name for _, name in names if name in snapshot.runs]:
        raise AssayError(f"There is already a run named {taken[0]!r}. Rename that first, or remove it.")
    of_pairs = [rubric.name for rubric in snapshot.rubrics if unit_of(rubric).scored_by == "rating"]
    for pair in names:
        journal.swap_names(snapshot.db, *pair, of_pairs)
    outcome = f"{old} is now {new}."
    operation = Operation("rename", f"{old} to {new}", outcome, names=names, pair_rubrics=of_pairs)
    with recording(snapshot.db, operation):
        return outcome


def undo(db: Database, number: int | None) -> str:
    applied = [change for change in changes(db) if not change.is_undone]
    change = _latest(applied, number, "undo")
    is_last = all(other.turn <= change.turn for other in applied)
    if not is_last and change.operation.action not in ("remove", "reword"):
        raise AssayError(
            f"Later changes may depend on change {change.number}. Undo those first, or use {call('remove')}."
        )
    _toggle(db, change)
    return f"Took back {_describe(change)}. {call('redo')} makes it again."


def redo(db: Database, number: int | None) -> str:
    change = _latest([change for change in changes(db) if change.is_undone], number, "redo")
    _toggle(db, change)
    return f"Made {_describe(change)} again."


def _latest(candidates: list[Change], number: int | None, verb: str) -> Change:
    matching = [change for change in candidates if number in (None, change.number)]
    if not matching:
        what = "nothing" if number is None else f"no change {number}"
        raise AssayError(f"There is {what} to {verb}. {call('history')} lists the changes.")
    return max(matching, key=lambda change: change.turn)


def _toggle(db: Database, change: Change) -> None:
    for other in changes(db):
        is_later = other.turn > change.turn and other.number > change.number
        if is_later and not other.is_undone and journal.overlap(db, change, other):
            raise AssayError(
                f"Since then, {_describe(other)} has touched the same runs or topics. Undo that first."
            )
    with updating_nuggets(db, change.operation.topic):
        journal.toggle(db, change)
    if runs := journal.orphans(db):
        raise AssayError(
            f"That would leave {some(runs)} with answers to topics that are gone. Undo the later changes first."
        )


def _describe(change: Change) -> str:
    return f"change {change.number} ({change.operation.action} {change.operation.subject})"
