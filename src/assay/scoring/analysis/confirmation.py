"""This module chooses the items to check next, so that a verdict rests on a checker's labels, not the judge's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from assay.data.releases import without_older_versions
from assay.data.snapshot import Snapshot
from assay.data.store.looks import Looks
from assay.data.store.queues import Focus, Queue, Task, add_queue, checks, tasks_in
from assay.data.units import unit_of
from assay.errors import AssayError, check_runs
from assay.records import ItemId
from assay.rubrics import Rubric
from assay.scoring.analysis.comparison import GATE_ALPHA, check_distinct, compare
from assay.scoring.analysis.sample import in_batches
from assay.scoring.checked_labels import RunPair, checked_pairs, checkers_labels, rounds_for
from assay.scoring.confirmation import PairCheck, can_be_checked
from assay.scoring.grid import Measure
from assay.scoring.logs import check_paired
from assay.scoring.measures import deciding_measures, find_measure
from assay.scoring.scores import score_study
from assay.scoring.stats.significance import ALPHA
from assay.wording import all_of, argument, call

ROUND_ITEMS, ROUND_TOPICS = 30, 6  # a round's size is limited by whichever of these allows more items


class CheckRequest(NamedTuple):
    """A check request says what is to be confirmed, and by whom."""

    pair: RunPair | None = None  # by default, the leader against each of its rivals
    measure: str | None = None  # by default, the measures that the verdict rests on
    checker: str | None = None  # a model's name; by default, people check
    person: str | None = None  # a named person is also asked for the items that others skipped


class CheckRound(NamedTuple):
    queue: int
    rubric: Rubric
    pair: RunPair
    tasks: list[Task]  # the tasks that the checker has not labelled yet


def next_round(snapshot: Snapshot, request: CheckRequest, limit: int | None = None) -> CheckRound | None:
    """Return the open round, or else draw a round of at most `limit` items. Return None if all is settled.

    Labels that the checker gave earlier count once their items are drawn, and are not asked for again.
    """
    measures = [find_measure(request.measure, snapshot)] if request.measure else deciding_measures(snapshot)
    checkable = [measure for measure in measures if can_be_checked(snapshot, measure)]
    if not checkable:
        name, rubric = measures[0].name, measures[0].rubric
        remedy = f"People can label its items with {call('sample', rubric)}."
        remedy = remedy if rubric else "No judge has a part in it."
        raise AssayError(f"{name} cannot be confirmed, as its labels are not on single answers. {remedy}")
    sample, corrected = call("sample", checkable[0].rubric), argument("corrected", True)
    for pair in _pairs_to_check(snapshot, request):
        check_paired(snapshot, pair, f"Have people label a sample with {sample}, and add {corrected}.")
        while due := _items_due(snapshot, pair, checkable, request):
            found = _open_round(snapshot, pair, *due, request)
            found = found or _draw_round(snapshot, pair, *due, request, limit)
            if found.tasks:
                return found._replace(tasks=found.tasks[:limit])
    return None


def labels_needed(snapshot: Snapshot, pair: RunPair, measures: Sequence[Measure]) -> int:
    """Return the size of the next round, which is 0 if there is nothing for people to check."""
    checkable = [measure for measure in measures if can_be_checked(snapshot, measure)]
    due = _items_due(snapshot, pair, checkable, CheckRequest())
    return len(due[1]) if due else 0


def skipped_items(snapshot: Snapshot, rubric: Rubric, request: CheckRequest) -> set[ItemId]:
    """Return the skipped items that this checker is not to be asked for again."""
    if request.checker or (request.person and request.person not in snapshot.names(rubric)):
        return set()
    skipped, digests = set(snapshot.people_by_text(rubric).failures), snapshot.items(rubric).digests
    if not request.person:
        return skipped
    own = {digests.get(key) for key in snapshot.label_set(rubric, request.person).failures}
    return {key for key in skipped if digests.get(key) in own}


def _pairs_to_check(snapshot: Snapshot, request: CheckRequest) -> Iterator[RunPair]:
    """Yield the pair that was checked last, and then the leader with each rival that labels could put behind it."""
    if request.pair:
        check_runs(request.pair, snapshot.answering_runs)
        check_distinct(*request.pair)
        yield request.pair
        return
    for queue in list(checks(snapshot.db).values())[-1:]:
        yield from checked_pairs(snapshot, queue)
    names = [request.measure] if request.measure else []
    scoring = score_study(without_older_versions(snapshot), names, with_checks=True)
    first, *others = (scoring.grids[measure.name] for measure in scoring.deciding)
    looks = Looks(snapshot.db, snapshot.where, is_read_only=True)  # nobody sees this comparison
    compared = compare(first, beside=others, looks=looks)
    leader, runner_up, *_ = compared.contenders(scoring.pasting)
    yield leader, runner_up
    provisional = (pair for pair in compared.pairs if pair.provisional)
    yield from ((leader, pair.other(leader)) for pair in provisional if leader in (pair.first, pair.second))


def _items_due(
    snapshot: Snapshot, pair: RunPair, measures: Sequence[Measure], request: CheckRequest
) -> tuple[Rubric, list[ItemId]] | None:
    """Return the next items to check. Measures on which the judge sees a gap come first, the cheapest first.

    Once one run is confirmed as ahead, only a measure that favours the other run can still change the verdict.
    """
    # A model that filled in people's sheets stands in for them. A model that was asked directly does not.
    stand_ins = {queue.checker or "" for queue in checks(snapshot.db).values() if not queue.is_closed}
    found = []
    for measure in measures:
        judged = snapshot.label_set(snapshot.rubric(measure.rubric or ""))
        if not judged.source:
            raise AssayError(f"There are no {measure.rubric} labels to confirm. Run {call('evaluate')}.")
        if judged.is_by_model:
            given = checkers_labels(snapshot, judged, [request.checker] if request.checker else stand_ins)
            found.append(PairCheck(snapshot, measure, judged, given, pair))
    found.sort(
        key=lambda c: (round(c.items_per_topic), not unit_of(c.rubric).is_whole_answer, c.state.judge_p)
    )
    states = {check: check.confirmation() for check in found}
    confirmed = {state.ahead for state in states.values() if state.p < ALPHA}
    for check in [check for check in found if check.state.judge_p < GATE_ALPHA] or found[:1]:
        if states[check].p < ALPHA or states[check].is_futile or check.runs[check.state.leader] in confirmed:
            continue
        size = max(ROUND_ITEMS, round(ROUND_TOPICS * check.items_per_topic))
        if keys := check.next_items(size, skipped_items(snapshot, check.rubric, request)):
            return check.rubric, keys
    return None


def _open_round(
    snapshot: Snapshot, pair: RunPair, rubric: Rubric, keys: list[ItemId], request: CheckRequest
) -> CheckRound | None:
    """Return the open round that still asks for one of these items. Only people's rounds stay open."""
    wanted = {snapshot.items(rubric).digests[key] for key in keys}
    for number, queue in rounds_for(snapshot, pair).items():
        is_open = queue.rubric == rubric.name and not (queue.is_closed or request.checker)
        tasks = [task for task in tasks_in(snapshot.db, number) if task.digest in wanted] if is_open else []
        if tasks:
            return CheckRound(number, rubric, pair, tasks)
    return None


def _draw_round(
    snapshot: Snapshot,
    pair: RunPair,
    rubric: Rubric,
    keys: list[ItemId],
    request: CheckRequest,
    limit: int | None,
) -> CheckRound:
    items, model = snapshot.items(rubric), request.checker
    labelled = (snapshot.label_set(rubric, model) if model else snapshot.people_by_text(rubric)).values
    unlabelled = {items.digests[key]: key for key in keys if key not in labelled}
    drawn = [*list(unlabelled.values())[:limit], *(key for key in keys if key in labelled)]
    queue = Queue(
        rubric.name,
        "check",
        None,
        f"to confirm the verdict on {all_of(pair)}",
        is_closed=bool(model),
        focus=Focus((request.measure,) if request.measure else (), pair=pair),
        answers=tuple(snapshot.run_digests[run] for run in pair),
        checker=model,
    )
    batches = in_batches(rubric, [items[key] for key in drawn], np.random.default_rng())
    number = add_queue(snapshot.db, queue, batches)
    tasks = [task for task in tasks_in(snapshot.db, number) if task.key not in labelled]
    return CheckRound(number, rubric, pair, tasks)
