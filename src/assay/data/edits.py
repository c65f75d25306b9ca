"""Removing, renaming and taking back. No label is deleted, and each counts whenever its text is there."""

from collections.abc import Collection, Sequence

from assay.data.snapshot import Snapshot
from assay.data.store import tables
from assay.data.store.changes import (
    Change,
    Operation,
    changes,
    orphans,
    overlap,
    recording,
    swap_names,
    toggle,
)
from assay.data.store.database import Database
from assay.data.texts import StudyTexts
from assay.data.topic_revisions import nuggets_following
from assay.data.units import unit_of
from assay.errors import AssayError, check_run_name, check_runs
from assay.progress import log
from assay.records import Cell, with_repeats
from assay.wording import counted, quoted, some


def remove(study: StudyTexts, runs: Sequence[str], topics: Sequence[str]) -> str:
    """Whole runs, and whole topics. Returns what went, in words."""
    if not (runs or topics):
        raise AssayError("Say what to remove, with --run NAME or --topic ID.")
    check_runs(runs, study.runs, "answers or rankings")
    named = {name: study.topics_named(name) for name in topics}
    for name, ids in named.items():
        if len(ids) != 1:
            cause = (
                f"topics {some(ids)} all ask {quoted(name)}" if ids else f"the study has no topic {name!r}"
            )
            raise AssayError(f"--topic: {cause}. Give its id; `assay export STUDY topics` lists them.")
    runs = list(dict.fromkeys(name for run in runs for name in with_repeats(run, study.runs)))
    if study.release in runs:
        raise AssayError(
            f"{study.release} is pinned as the release. Pin another run first, or run `assay pin STUDY --none`."
        )
    gone = {ids[0] for ids in named.values()}
    answers, rankings = (
        [(run, topic) for run, topic in cells if run in runs or topic in gone]
        for cells in (study.stored_answers, study.rankings)
    )
    subject = [*(f"run {run}" for run in runs), *(f"topic {id}" for id in sorted(gone))]
    with recording(study.db, Operation("remove", some(subject))) as operation:
        for shelf in (tables.SYSTEMS, tables.VERSIONS):
            shelf.remove(study.db, ([run] for run in runs))
        counts = take_out(study.db, answers, rankings, gone)
        operation.outcome = (
            f"Removed {some(counted(n, kind) for kind, n in counts.items() if n) or 'an empty run'}."
        )
    return f"{operation.outcome} Their labels are kept, and `assay undo` brings them back."


def take_out(
    db: Database,
    answers: Collection[Cell],
    rankings: Collection[Cell],
    topics: Collection[str] = (),
    *,
    is_quiet: bool = False,
) -> dict[str, int]:
    """With them go the topics that came with answers, and now have none."""
    tables.ANSWERS.remove(db, answers)
    tables.RANKINGS.remove(db, rankings)
    left = StudyTexts(db)
    bare = (
        {topic for _, topic in answers}
        - {topic for _, topic in (*left.stored_answers, *left.rankings)}
        - set(topics)
    )
    gone = {*topics, *(id for id in bare if left.published[id].from_answers)}
    if gone:
        tables.TOPICS.remove(db, ([id] for id in gone))
        tables.set_setting(db, "removed_topics", sorted(gone.union(tables.setting(db, "removed_topics", []))))
    if (staying := sorted(bare - gone)) and left.answers and not is_quiet:
        log.warning(f"No run answers {some(staying)} now. `assay remove STUDY --topic ID` drops a topic.")
    return {"topic": len(gone), "answer": len(answers), "ranking": len(rankings)}


def rename(snapshot: Snapshot, old: str, new: str) -> str:
    check_runs([old], snapshot.runs, "answers or rankings")
    check_run_name(new)
    names = [(run, new + run.removeprefix(old)) for run in with_repeats(old, snapshot.runs)]
    if taken := next((name for _, name in names if name in snapshot.runs), None):
        raise AssayError(f"There is already a run named {taken!r}. Rename that first, or remove it.")
    of_pairs = [rubric.name for rubric in snapshot.rubrics if unit_of(rubric).scored_by == "rating"]
    for pair in names:
        swap_names(snapshot.db, *pair, of_pairs)
    operation = Operation(
        "rename", f"{old} to {new}", f"{old} is now {new}.", names=names, pair_rubrics=of_pairs
    )
    with recording(snapshot.db, operation):
        return operation.outcome


def undo(db: Database, number: int | None) -> str:
    standing = [change for change in changes(db) if not change.is_undone]
    change = _chosen(standing, number, "undo")
    if change.operation.action not in ("remove", "reword") and change.turn < max(
        other.turn for other in standing
    ):
        raise AssayError(
            f"Later changes may rest on change {change.number}. Undo those first, or use `assay remove`."
        )
    _toggle(db, change, standing)
    return f"Took back {_in_words(change)}. `assay redo` makes it again."


def redo(db: Database, number: int | None) -> str:
    every = changes(db)
    change = _chosen([change for change in every if change.is_undone], number, "redo")
    _toggle(db, change, [other for other in every if not other.is_undone])
    return f"Made {_in_words(change)} again."


def _chosen(candidates: list[Change], number: int | None, verb: str) -> Change:
    if not (fitting := [change for change in candidates if number in (None, change.number)]):
        what = "nothing" if number is None else f"no change {number}"
        raise AssayError(f"There is {what} to {verb}. `assay history` lists the changes.")
    return max(fitting, key=lambda change: change.turn)


def _toggle(db: Database, change: Change, standing: list[Change]) -> None:
    since = (other for other in standing if other.turn > change.turn and other.number > change.number)
    if rival := next((other for other in since if overlap(db, change, other)), None):
        raise AssayError(
            f"Since then, {_in_words(rival)} has touched the same runs or topics. Undo that first."
        )
    with nuggets_following(db, change.operation.topic):
        toggle(db, change)
    if runs := orphans(db):
        raise AssayError(
            f"That would leave {some(runs)} with answers to topics that are gone. Undo the later changes first."
        )


def _in_words(change: Change) -> str:
    return f"change {change.number} ({change.operation.action} {change.operation.subject})"
