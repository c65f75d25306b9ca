"""Have the items that decide a verdict checked, round by round, until it is settled."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from assay.data.formats.sheets import check_ending
from assay.data.snapshot import Snapshot
from assay.data.store import labels
from assay.data.store.database import Database
from assay.data.store.queues import checks
from assay.errors import AssayError
from assay.judges.jobs.study_job import judge_study
from assay.judges.local.judge import LOCAL_JUDGES
from assay.judges.protocol import Judge
from assay.progress import log
from assay.records import LEARNED, Fields, JudgeVersion, Label
from assay.rubrics import Rubric
from assay.scoring.analysis.confirmation import CheckRequest, Round, next_round, skipped_items
from assay.scoring.analysis.sheets import write_tasks
from assay.steps.assess.people import checked_name
from assay.steps.assess.queues import recount_item
from assay.wording import all_of, counted

MODELS_BUDGET = 500  # items, where none is given

Ask = Callable[[Rubric, Fields], int | None]
"""Shows a person one item, and returns their label, or None for a skip. It raises `EOFError` when they stop."""


class Progress(NamedTuple):
    labelled: int = 0  # in this call
    waiting: int = 0  # items of the round that is under way; 0 once nothing is left to check
    failed: int = 0


def queue_round(db: Database, request: CheckRequest, budget: int | None, sheet: Path | None) -> Progress:
    """Leave the next round in the app, and in the `sheet` if one is named."""
    if sheet:
        check_ending(sheet)
    with db.transaction():
        found = next_round(snapshot := Snapshot(db), request, budget)
        if found and sheet:
            write_tasks(snapshot, found.rubric, [(task, task.key) for task in found.tasks], sheet)
    return Progress(waiting=len(found.tasks) if found else 0)


def ask_person(db: Database, request: CheckRequest, budget: int | None, ask: Ask, name: str) -> Progress:
    """Each label is stored as it is given."""
    name, asked, labelled = checked_name(db, name), 0, 0
    request = request._replace(person=name)
    while (found := _round(db, request, budget, asked)) and asked != budget:
        items, person = Snapshot(db).items(found.rubric), JudgeVersion(name, found.rubric.name, False)
        log.info(f"A round of {counted(len(found.tasks), 'item')}, for {all_of(found.pair)}.")
        for done, task in enumerate(found.tasks):
            log.info(f"Item {done + 1:,} of {len(found.tasks):,}.")
            try:
                value = ask(found.rubric, items[task.key].fields)
            except EOFError:
                return Progress(labelled, len(found.tasks) - done)
            if value is not None and value not in found.rubric.values:
                raise AssayError(
                    f"{value!r} is no label of {found.rubric.name}. Choose from {found.rubric.values}."
                )
            with db.transaction():
                if value is None:
                    labels.set_skipped(db, person, task.key, task.digest, is_skipped=True)
                else:
                    labels.add_label(db, person, task.key, task.digest, Label(value))
                recount_item(db, found.rubric.name, task.key)
            asked, labelled = asked + 1, labelled + (value is not None)
    snapshot = Snapshot(db)
    rubrics = {queue.rubric for queue in checks(db).values()}
    if skipped := sum(len(skipped_items(snapshot, snapshot.rubric(one), request)) for one in rubrics):
        log.warning(
            f"{name} has skipped {counted(skipped, 'item')}. A skipped item confirms nothing. Someone else is asked "
            "for any that the verdict needs, with `assay confirm STUDY --by NAME`."
        )
    return Progress(labelled, len(found.tasks) if found else 0)


def ask_model(db: Database, request: CheckRequest, budget: int | None, judge: Judge) -> Progress:
    """It stops after a round with failures, which the next call tries again."""
    _check_is_another(Snapshot(db), judge)
    request, budget, labelled = request._replace(checker=judge.name), budget or MODELS_BUDGET, 0
    while (found := _round(db, request, budget, labelled)) and labelled < budget:
        tally = judge_study(Snapshot(db), found.rubric, judge, only={task.digest for task in found.tasks})
        checked = max(len(found.tasks) - tally.failed, 0)
        labelled += checked
        log.info(f"{found.rubric.name}: {judge.name} checked {counted(checked, 'item')}.")
        if tally.failed:
            return Progress(labelled, tally.failed, tally.failed)
    return Progress(labelled, len(found.tasks) if found else 0)


def _round(db: Database, request: CheckRequest, budget: int | None, spent: int) -> Round | None:
    with db.transaction():
        return next_round(Snapshot(db), request, budget - spent if budget and budget > spent else None)


def _check_is_another(snapshot: Snapshot, judge: Judge) -> None:
    """A judge would only repeat its own errors, and the local ones share theirs."""
    own = {name.removesuffix(LEARNED) for rubric in snapshot.rubrics if (name := snapshot.own_judge(rubric))}
    if judge.name in own or judge.name.partition("+")[0] in LOCAL_JUDGES:
        raise AssayError(
            f"{judge.name} cannot confirm this verdict, as it shares the errors of the study's judge or is no "
            "stronger. Name a stronger model, as in --judge openai:MODEL, or leave out --judge and check yourself."
        )
