"""This module decides the verdict, as data with no prose. `report.verdict` puts it into words."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from assay.data.releases import versions_by_system
from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.data.store.queues import samples
from assay.errors import AssayError
from assay.records import Score
from assay.rubrics import Rubric
from assay.scoring.analysis.comparison import Compared, Pair, compare
from assay.scoring.analysis.confirmation import labels_needed
from assay.scoring.analysis.plan import Need, need_to_separate
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.measures import primary_measure
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.scores import Scoring, score_study
from assay.scoring.stats.arrays import TOLERANCE

# These measures follow an answer's wording and not its truth, so they are no reason to choose a run.
STYLE_MEASURES = ("Length", "ExactMatch", "TokenF1", "Pourpre")

Outcome = Literal[
    "too little data",
    "winner",
    "people's winner",  # corrected by people's labels there is a winner, which the model's labels do not show
    "people object",  # people's labels put another run above the leader
    "people unsure",  # people's labels neither confirm nor refute the model's winner
    "regression",  # a system's newest version is worse than an earlier version
    "unscored runs",  # a run that has no score yet could still be the best
    "missing items",  # missing items could decide between the leader and a rival
    "trade",  # each run is ahead on a different measure
    "provisional",  # the gap is significant, but the judge's bias could explain it
    "no clear winner",
]
NextStep = Literal[
    "settle",  # check the items that decide a provisional verdict
    "confirm",  # check the items behind a gap that only the judge has seen
    "sample",
    "sample more",
    "see people's labels",
    "see failures",
    "add data",
    "read changes",
    "read diff",
]


class VerdictDecision(NamedTuple):
    """This record holds what was decided about two runs or more."""

    outcome: Outcome
    winner: str | None  # the run that is better than every other, unless people's labels cast doubt on that
    leader: str  # the run that the comparison favours, whether or not it wins
    runner_up: str  # the run against which the leader's case is weakest
    pair: Pair  # the leader and the runner-up
    rivals: list[str]  # the runs that the leader is not shown to be better than
    tied: list[str]  # the rivals that have the leader's scores
    undecided: list[str]  # the rivals that missing items could put ahead
    by_people: Compared | None  # the comparison by people's labels, if they have a say in a model's verdict
    preferred_by_people: list[str]  # the runs that people's labels put above the leader
    strengths: dict[str, list[str]]  # the other measures on which the leader, or the runner-up, is far ahead
    is_regression: bool  # the runner-up is a system's newest version, and the leader an earlier version
    is_checked: bool  # some items were labelled to confirm this pair
    is_corrected: bool  # the scores are corrected by a sample of people's labels
    step: NextStep
    items_to_check: int  # in the next round, if the step is to settle or to confirm


class Correction(NamedTuple):
    """A correction holds one measure's scores by a model's labels alone, and as corrected by people's."""

    measure: LinearMeasure
    uncorrected: Scoring
    corrected: Scoring
    compared: Compared | None  # by the corrected scores; None with fewer than two runs


class Analysis:
    """An analysis computes each of the comparisons that a verdict rests on, and computes it only once.

    `ranking` has the runs in the leaderboard's order, and `shown` the measures that the reader sees.
    """

    def __init__(self, snapshot: Snapshot, scoring: Scoring, ranking: list[str], shown: list[str]) -> None:
        self.snapshot, self.scoring, self._ranking, self._shown = snapshot, scoring, ranking, shown
        self.measure = scoring.measures[0]
        self.grid = scoring.grids[self.measure.name]

    @cached_property
    def compared(self) -> Compared | None:
        """Return the same comparison as `Study.compare` makes, and record it as a look."""
        if not self.scoring.has_verdict or len(self.grid.scored_runs) < 2:
            return None
        others = [self.scoring.grids[measure.name] for measure in self.scoring.deciding[1:]]
        return compare(self.grid, beside=others, looks=self.snapshot.looks)

    @cached_property
    def contenders(self) -> list[str]:
        """Return the compared runs in the leaderboard's order, but with the run that the verdict favours first."""
        return self.compared.contenders(self.scoring.pasting, self._ranking) if self.compared else []

    @cached_property
    def rivals(self) -> list[str]:
        """Return the runs that the first contender is not shown to be better than."""
        if not self.compared:
            return []
        leader, *others = self.contenders
        return [run for run in others if self.compared.pair(leader, run).better != leader]

    @cached_property
    def need(self) -> Need | None:
        """Return what it would take to separate the leader from its closest rival, if that can be estimated."""
        runs = (self.contenders[0], self.rivals[0]) if self.rivals else None
        if self.compared and runs and not self.compared.pair(*runs).better:
            with suppress(AssayError):
                return need_to_separate(self.grid, self.compared, runs)
        return None

    @cached_property
    def corrections(self) -> list[Correction]:
        """Correct the scores of each rubric whose sample people have begun to label, unless that is done already."""
        snapshot, found = self.snapshot, []
        if any(isinstance(grid, CorrectedGrid) for grid in self.scoring.grids.values()):
            return []
        for measure in sampled_measures(snapshot):
            if not snapshot.label_set(snapshot.rubric(measure.rubric), PEOPLE).source:
                continue
            if isinstance(self.measure, LinearMeasure) and self.measure.rubric == measure.rubric:
                measure = self.measure
            used = self.scoring.label_sets.get(measure.rubric)
            by = used.source.name if used and used.source and used.is_by_model else None
            corrected = score_study(snapshot, [measure.name], by=by, corrected=True)
            grid = corrected.grids[measure.name]
            compared = compare(grid, looks=snapshot.looks) if len(grid.scored_runs) > 1 else None
            uncorrected = score_study(snapshot, [measure.name], by=by)
            found.append(Correction(measure, uncorrected, corrected, compared))
        return found

    @cached_property
    def label_sets(self) -> dict[str, LabelSet]:
        """Return the labels behind each topic's scores, by rubric. In a corrected score, people's come first."""
        snapshot, scoring = self.snapshot, self.scoring
        found = {r.name: scoring.label_sets.get(r.name) or snapshot.label_set(r) for r in snapshot.rubrics}
        return found | {name: snapshot.with_people(found[name]) for name in scoring.corrected}

    @cached_property
    def labels_by(self) -> str | None:
        """Return the `by` argument that selects the verdict's labels, or None if they are the default."""
        used = self.scoring.label_sets.get(self.measure.rubric or "")
        if not (used and used.source) or used.source == self.snapshot.label_set(used.rubric).source:
            return None
        return used.source.name if used.source.name in self.snapshot.names(used.rubric) else PEOPLE

    @cached_property
    def _means(self) -> dict[tuple[str, str], Score]:
        scores = (score for grid in self.scoring.grids.values() for score in grid.mean_scores())
        return {(score.run_id, score.measure): score for score in scores}

    def decide(self, compared: Compared) -> VerdictDecision:
        """Decide the verdict, given `self.compared`."""
        leader, rivals = self.contenders[0], self.rivals
        # A verdict is only as strong as the leader's weakest pair.
        others = rivals or self.contenders[1:]
        runner_up = min(others, key=lambda run: compared.pair(leader, run).provisional == leader)
        regression = None if compared.winner else self._regression(compared)
        if regression:
            (leader, runner_up), rivals = regression, []
        pair = compared.pair(leader, runner_up)
        is_checked = any(one.checked for one in compared.on_each_measure(pair))
        is_provisional = any(one.provisional for one in compared.on_each_measure(pair)) and not pair.better
        rubric = self.measure.rubric
        has_people = bool(rubric and self.snapshot.label_set(self.snapshot.rubric(rubric), PEOPLE).source)
        is_corrected = has_people and isinstance(self.grid, CorrectedGrid)
        people = self._by_people(leader) if has_people and self.grid.uncertainty and not is_checked else None
        winner = None if people and people.winner != leader else compared.winner
        preferred = _better_than(people, leader) if people else []
        left_open = set(compared.undecided)
        undecided = [run for run in rivals if compared.pair(leader, run) in left_open]
        outcomes: dict[Outcome, object] = {  # the first that holds is the outcome
            "too little data": all(one.low is None for one in compared.pairs),
            "winner": winner,
            "people's winner": people and people.is_corrected and people.winner,
            "people object": preferred,
            "people unsure": people and compared.winner,
            "regression": regression and pair.better,
            "unscored runs": compared.unscored and not rivals,
            "missing items": undecided,
            "trade": pair.is_trade,
            "provisional": pair.provisional,
            "no clear winner": True,
        }
        is_judged = self.scoring.grids[pair.measure].uncertainty
        is_unconfirmed = is_provisional or (is_judged and compared.is_apart(pair) and not pair.is_confirmed)
        to_check = 0
        # A confirmation checks the default labels of paired runs, so it cannot settle a verdict on any others.
        if is_unconfirmed and not (people or is_corrected or self.labels_by or pair.is_unpaired):
            to_check = labels_needed(self.snapshot.whole, (leader, runner_up), self.scoring.deciding)
        steps: dict[NextStep, object] = {  # the first that holds is the next step
            "sample more": people and people.is_corrected and not people.winner,
            "see people's labels": people,
            "settle": to_check and is_provisional,
            "confirm": to_check,
            "sample": is_provisional,
            "see failures": pair.is_unpaired,
            "add data": rivals and not (pair.is_trade or is_checked or pair in left_open),
            "read changes": is_corrected,  # a diff would show the model's labels alone
            "read diff": True,
        }
        return VerdictDecision(
            next(outcome for outcome, holds in outcomes.items() if holds),
            winner,
            leader,
            runner_up,
            pair,
            rivals,
            [run for run in rivals if self._is_tied(compared, leader, run)],
            undecided,
            people,
            preferred,
            {leader: self._strengths(leader, runner_up), runner_up: self._strengths(runner_up, leader)},
            bool(regression),
            is_checked,
            is_corrected,
            next(step for step, holds in steps.items() if holds),
            to_check,
        )

    def _regression(self, compared: Compared) -> tuple[str, str] | None:
        """Return an earlier version that is ahead of its system's newest version, and that newest version."""
        systems = versions_by_system(self.snapshot) if self.snapshot.has_named_systems else {}
        for system, (*earlier, newest) in systems.items():
            for run in self.contenders if system and newest in self.contenders else ():
                pair = compared.pair(run, newest) if run in earlier else None
                if pair and run in (pair.better, pair.provisional):
                    return run, newest
        return None

    def _by_people(self, leader: str) -> Compared | None:
        """Compare the runs by people's labels: as a correction if a sample drew them, and otherwise alone.

        Labels that no sample drew cannot confirm anything, so they count only if they object to the leader.
        Allowing for the items that people left out would silence that objection.
        """
        name = self.measure.name
        for correction in self.corrections:
            if correction.measure.name == name and correction.compared:
                return correction.compared
        grid = score_study(self.snapshot, [name], by=PEOPLE).grids[name]
        alone = compare(grid, allow_for_missing=False) if len(grid.scored_runs) > 1 else None
        return alone if alone and _better_than(alone, leader) else None

    def _is_tied(self, compared: Compared, leader: str, run: str) -> bool:
        """Return whether the run has the leader's scores, on the topics that the two share."""
        pairs = compared.on_each_measure(compared.pair(leader, run))
        if self.grid.unasked is not None:
            return all(pair.difference is not None and abs(pair.difference) <= TOLERANCE for pair in pairs)
        scores = ([self._means.get((one, pair.measure)) for one in (run, leader)] for pair in pairs)
        return all(a and b and abs((a.value or 0) - (b.value or 0)) <= TOLERANCE for a, b in scores)

    def _strengths(self, run: str, other: str) -> list[str]:
        """Return the non-deciding measures on which the run's whole interval is better than the other's.

        This is not a test, and only selects what is worth mentioning.
        """
        ignored, found = {*STYLE_MEASURES, *(measure.name for measure in self.scoring.deciding)}, []
        for name in self._shown:
            grid = self.scoring.grids[name]
            own, others = self._means.get((run, name)), self._means.get((other, name))
            if name in ignored or not (own and others):
                continue
            is_unscored = np.isnan(grid.values[[grid.runs.index(run), grid.runs.index(other)]])
            is_comparable = (is_unscored[0] == is_unscored[1]).all() or grid.is_unpaired(run, other)
            lower, higher = (own, others) if grid.lower_is_better else (others, own)
            is_clear = lower.high is not None and higher.low is not None and lower.high < higher.low
            if is_comparable and is_clear:
                found.append(name)
        return found


def correctable_measures(snapshot: Snapshot, rubrics: Sequence[Rubric]) -> list[LinearMeasure]:
    """Return the primary measures of these rubrics that a sample of people's labels can correct."""
    measures = [primary_measure(snapshot, rubric) for rubric in rubrics]
    return [measure for measure in measures if isinstance(measure, LinearMeasure)]


def sampled_measures(snapshot: Snapshot) -> list[LinearMeasure]:
    return correctable_measures(snapshot, [r for r in snapshot.rubrics if samples(snapshot.db, r.name)])


def _better_than(compared: Compared, run: str) -> list[str]:
    pairs = (pair for pair in compared.pairs if run in (pair.first, pair.second))
    return [pair.better for pair in pairs if pair.better and pair.better != run]
