"""Which items to check next, so that a verdict rests on a checker's labels and not on the judge's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from assay.data.releases import without_older_versions
from assay.data.snapshot import Snapshot
from assay.data.store.queues import Focus, Queue, Task, add_queue, checks, tasks_in
from assay.data.units import unit_of
from assay.errors import AssayError, check_runs
from assay.records import ItemId
from assay.rubrics import Rubric
from assay.scoring.analysis.comparison import GATE_LEVEL, compare
from assay.scoring.analysis.sample import in_batches
from assay.scoring.checked_labels import RunPair, checked_pairs, checkers_labels, rounds_for
from assay.scoring.confirmation import PairCheck, can_be_checked
from assay.scoring.grid import Measure
from assay.scoring.logs import check_paired
from assay.scoring.measures import deciding_measures, find_measure
from assay.scoring.scores import score_study
from assay.scoring.stats.significance import ALPHA
from assay.wording import all_of

ROUND_ITEMS, ROUND_TOPICS = 30, 6  # a round has at most the larger of these


class CheckRequest(NamedTuple):
    """What is to be confirmed, and by whom."""

    pair: RunPair | None = None  # by default the leader and each of its rivals
    measure: str | None = None  # by default those that the verdict rests on
    checker: str | None = None  # a model's name; by default people check
    # The person who checks is asked for the items that others skipped. With no name, nobody is asked for those.
    person: str | None = None


class Round(NamedTuple):
    queue: int
    rubric: Rubric
    pair: RunPair
    tasks: list[Task]  # those that the checker has yet to label


class _Due(NamedTuple):
    check: PairCheck
    keys: list[ItemId]


def next_round(snapshot: Snapshot, request: CheckRequest, most: int | None = None) -> Round | None:
    """Return the round that is under way, or else draw one of at most `most` items; or None if all is settled.

    Labels that the checker has given before count once they are drawn, and are not asked for again.
    """
    measures = _measures(snapshot, request.measure)
    for pair in _pairs(snapshot, request):
        remedy = f"Have people label a sample with `assay sample STUDY {measures[0].rubric}`, and give --corrected."
        check_paired(snapshot, pair, remedy)
        while due := _due(snapshot, pair, measures, request):
            found = _under_way(snapshot, pair, due, request) or _drawn(snapshot, pair, due, request, most)
            if found.tasks:
                return found._replace(tasks=found.tasks[:most])
    return None


def labels_needed(snapshot: Snapshot, pair: RunPair, measures: Sequence[Measure]) -> int:
    """Return how many items the next round would have, which is 0 if there is nothing for people to check."""
    checkable = [measure for measure in measures if can_be_checked(snapshot, measure)]
    due = _due(snapshot, pair, checkable, CheckRequest())
    return len(due.keys) if due else 0


def skipped_items(snapshot: Snapshot, rubric: Rubric, request: CheckRequest) -> set[ItemId]:
    """Return the items that have no label, and that this checker is not asked for again."""
    if request.checker or (request.person and request.person not in snapshot.names(rubric)):
        return set()
    skipped, digests = set(snapshot.people_by_text(rubric).failures), snapshot.items(rubric).digests
    if not request.person:
        return skipped
    own = {digests.get(key) for key in snapshot.label_set(rubric, request.person).failures}
    return {key for key in skipped if digests.get(key) in own}


def _measures(snapshot: Snapshot, name: str | None) -> list[Measure]:
    measures = [find_measure(name, snapshot)] if name else deciding_measures(snapshot)
    if checkable := [measure for measure in measures if can_be_checked(snapshot, measure)]:
        return checkable
    remedy = f"People can label its items with `assay sample STUDY {measures[0].rubric}`."
    raise AssayError(
        f"{measures[0].name} cannot be confirmed, as it is not made of labels on single answers. "
        f"{remedy if measures[0].rubric else 'No judge has a part in it.'}"
    )


def _pairs(snapshot: Snapshot, request: CheckRequest) -> Iterator[RunPair]:
    """Yield the pair that was checked last, and then the leader with each rival that labels could put behind it."""
    if request.pair:
        check_runs(request.pair, snapshot.answering_runs)
        if request.pair[0] == request.pair[1]:
            raise AssayError(f"{request.pair[0]} is paired with itself. Name two runs.")
        yield request.pair
        return
    for queue in list(checks(snapshot.db).values())[-1:]:
        yield from checked_pairs(snapshot, queue)
    names = [request.measure] if request.measure else []
    scoring = score_study(without_older_versions(snapshot), names, with_checks=True)
    first, *others = (scoring.grids[measure.name] for measure in scoring.deciding)
    compared = compare(first, beside=others, looks=snapshot.looks)
    leader, runner_up, *_ = compared.contenders(scoring.pasting)
    yield leader, runner_up
    for pair in compared.pairs:
        if leader in (pair.first, pair.second) and pair.provisional:
            yield leader, pair.other(leader)


def _due(
    snapshot: Snapshot, pair: RunPair, measures: Sequence[Measure], request: CheckRequest
) -> _Due | None:
    """Check the measures on which the judge sees a gap, the quickest first.

    Once one run is confirmed as ahead, only a measure that favours the other can still change the verdict.
    """
    found = sorted(
        _pair_checks(snapshot, pair, measures, request.checker),
        key=lambda check: (
            round(check.items_per_topic),
            not unit_of(check.rubric).is_whole_answer,
            check.state.judge_p,
        ),
    )
    states = {check: check.confirmation() for check in found}
    confirmed = {state.ahead for state in states.values() if state.p < ALPHA}
    with_gap = [check for check in found if check.state.judge_p < GATE_LEVEL]
    for check in with_gap or found[:1]:
        state = states[check]
        if state.p < ALPHA or state.is_futile or check.runs[check.state.leader] in confirmed:
            continue
        most = max(ROUND_ITEMS, round(ROUND_TOPICS * check.items_per_topic))
        if keys := check.next_items(most, skipped_items(snapshot, check.rubric, request)):
            return _Due(check, keys)
    return None


def _pair_checks(
    snapshot: Snapshot, pair: RunPair, measures: Sequence[Measure], checker: str | None
) -> Iterator[PairCheck]:
    # A model that filled in people's sheets stands for them. One that `confirm` asked itself does not.
    in_peoples_place = {queue.checker or "" for queue in checks(snapshot.db).values() if not queue.is_closed}
    for measure in measures:
        judged = snapshot.label_set(snapshot.rubric(measure.rubric or ""))
        if not judged.source:
            raise AssayError(
                f"There are no {measure.rubric} labels to confirm. Run `assay eval STUDY` first."
            )
        if judged.is_by_model:
            given = checkers_labels(snapshot, judged, [checker] if checker else in_peoples_place)
            yield PairCheck(snapshot, measure, judged, given, pair)


def _under_way(snapshot: Snapshot, pair: RunPair, due: _Due, request: CheckRequest) -> Round | None:
    """Return people's open round that still wants one of these items. A model's rounds are never open."""
    rubric = due.check.rubric
    wanted = {snapshot.items(rubric).digests[key] for key in due.keys}
    for number, queue in rounds_for(snapshot, pair).items():
        is_open = queue.rubric == rubric.name and not (queue.is_closed or request.checker)
        if is_open and (tasks := [task for task in tasks_in(snapshot.db, number) if task.digest in wanted]):
            return Round(number, rubric, pair, tasks)
    return None


def _drawn(snapshot: Snapshot, pair: RunPair, due: _Due, request: CheckRequest, most: int | None) -> Round:
    rubric, items = due.check.rubric, snapshot.items(due.check.rubric)
    checker = (
        snapshot.label_set(rubric, request.checker) if request.checker else snapshot.people_by_text(rubric)
    )
    unlabelled = {items.digests[key]: key for key in due.keys if key not in checker.values}
    keys = [*list(unlabelled.values())[:most], *(key for key in due.keys if key in checker.values)]
    queue = Queue(
        rubric.name,
        "check",
        None,
        f"to confirm the verdict on {all_of(pair)}",
        is_closed=bool(request.checker),
        focus=Focus((request.measure,) if request.measure else (), pair=pair),
        answers=tuple(snapshot.run_digests[run] for run in pair),
        checker=request.checker,
    )
    batches = in_batches(rubric, [items[key] for key in keys], np.random.default_rng())
    number = add_queue(snapshot.db, queue, batches)
    tasks = [task for task in tasks_in(snapshot.db, number) if task.key not in checker.values]
    return Round(number, rubric, pair, tasks)
