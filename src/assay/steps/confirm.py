"""Have the items that decide a verdict checked, round by round, until the verdict is settled."""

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
from assay.records import Fields, JudgeVersion, Label
from assay.rubrics import Rubric
from assay.scoring.analysis.confirmation import CheckRequest, CheckRound, next_round, skipped_items
from assay.scoring.analysis.sheets import write_tasks
from assay.steps.assess.people import checked_name
from assay.steps.assess.queues import recount_item
from assay.steps.evaluate import own_judges
from assay.wording import all_of, argument, call, counted

DEFAULT_MODEL_BUDGET = 500  # items

Ask = Callable[[Rubric, Fields], int | None]
"""An `Ask` shows a person an item and returns their label, or None for a skip. It raises EOFError to stop."""


class CheckCounts(NamedTuple):
    labelled: int = 0  # items labelled in this call
    waiting: int = 0  # items in the current round; 0 once nothing is left to check
    failed: int = 0


def queue_round(db: Database, request: CheckRequest, budget: int | None, sheet: Path | None) -> CheckCounts:
    """Queue the next round in the app, and also write it to `sheet` if one is given."""
    if sheet:
        check_ending(sheet)
    with db.transaction():
        snapshot = Snapshot(db)
        found = next_round(snapshot, request, budget)
        if found and sheet:
            write_tasks(snapshot, found.rubric, [(task, task.key) for task in found.tasks], sheet)
    return CheckCounts(waiting=len(found.tasks) if found else 0)


def ask_person(db: Database, request: CheckRequest, budget: int | None, ask: Ask, name: str) -> CheckCounts:
    """Ask a person for labels, one item at a time, and store each label as soon as it is given."""
    name, asked, labelled = checked_name(db, name), 0, 0
    request = request._replace(person=name)
    while (found := _draw_round(db, request, budget, asked)) and asked != budget:
        rubric = found.rubric
        items, person = Snapshot(db).items(rubric), JudgeVersion(name, rubric.name, False)
        log.info(f"This round has {counted(len(found.tasks), 'item')}, to compare {all_of(found.pair)}.")
        for done, task in enumerate(found.tasks):
            log.info(f"Item {done + 1:,} of {len(found.tasks):,}.")
            try:
                value = ask(rubric, items[task.key].fields)
            except EOFError:
                return CheckCounts(labelled, len(found.tasks) - done)
            if value is not None and value not in rubric.values:
                raise AssayError(f"{value!r} is not a label of {rubric.name}. Choose from {rubric.values}.")
            with db.transaction():
                if value is None:
                    labels.set_skipped(db, person, task.key, task.digest, is_skipped=True)
                else:
                    labels.add_label(db, person, task.key, task.digest, Label(value))
                recount_item(db, rubric.name, task.key)
            asked, labelled = asked + 1, labelled + (value is not None)
    snapshot = Snapshot(db)
    rubrics = map(snapshot.rubric, {queue.rubric for queue in checks(db).values()})
    if skipped := sum(len(skipped_items(snapshot, rubric, request)) for rubric in rubrics):
        remedy = f"To ask someone else for those that the verdict needs, run {call('confirm', by='NAME')}."
        log.warning(f"{name} has skipped {counted(skipped, 'item')}, and a skip confirms nothing. {remedy}")
    return CheckCounts(labelled, len(found.tasks) if found else 0)


def ask_model(db: Database, request: CheckRequest, budget: int | None, judge: Judge) -> CheckCounts:
    """Have a stronger model check rounds of items. Stop after a round with failures, which the next call retries."""
    snapshot = Snapshot(db)
    if judge.name in own_judges(snapshot, snapshot.rubrics) or judge.name.partition("+")[0] in LOCAL_JUDGES:
        raise AssayError(
            f"{judge.name} cannot confirm this verdict, because it shares the errors of the study's judge or is no "
            f"stronger. Name a stronger model, as in {argument('judge', 'openai:MODEL')}, or name none and label "
            "the items yourself."
        )
    request, budget, labelled = request._replace(checker=judge.name), budget or DEFAULT_MODEL_BUDGET, 0
    while (found := _draw_round(db, request, budget, labelled)) and labelled < budget:
        tally = judge_study(Snapshot(db), found.rubric, judge, only={task.digest for task in found.tasks})
        checked = max(len(found.tasks) - tally.failed, 0)
        labelled += checked
        log.info(f"{found.rubric.name}: {judge.name} checked {counted(checked, 'item')}.")
        if tally.failed:
            return CheckCounts(labelled, tally.failed, tally.failed)
    return CheckCounts(labelled, len(found.tasks) if found else 0)


def _draw_round(db: Database, request: CheckRequest, budget: int | None, spent: int) -> CheckRound | None:
    with db.transaction():
        return next_round(Snapshot(db), request, budget - spent if budget and budget > spent else None)
