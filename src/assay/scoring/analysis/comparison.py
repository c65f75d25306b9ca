"""This module finds which runs can be told apart. Ranks, verdicts, plans and gates all rest on `compare`."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, compress, repeat
from typing import NamedTuple

import numpy as np

from assay.data.parts import Slice
from assay.data.store.looks import Looks, look_key
from assay.errors import AssayError, check_runs
from assay.records import Score
from assay.scoring.analysis.pair_tests import Look, PairTestOptions, PairTests, leading_first, run_pair_tests
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Grid
from assay.scoring.stats.arrays import Floats, Ints
from assay.scoring.stats.intervals import MeanStats
from assay.scoring.stats.significance import ALPHA, consistent_interval, least_p
from assay.wording import argument, call

GATE_ALPHA = 2 * ALPHA  # a gate's test is one-sided at 5%, which is two-sided at 10%
# These are for each of two measures, and for each of three or more, so that equal runs still pass nine times in ten.
SHARED_GATE_ALPHAS = (0.08, 0.053)


class Pair(NamedTuple):
    """A pair holds the result of comparing two runs."""

    measure: str  # where there are several, the measure with the strongest result
    first: str
    second: str
    difference: float | None  # first minus second, over the topics that both have
    low: float | None  # the 95% interval, which excludes 0 exactly when one run is better on this measure
    high: float | None
    p: float  # adjusted for all tested pairs, for earlier looks, and for the judge's bias
    better: str | None  # None if the two cannot be told apart
    wins: int
    ties: int
    losses: int
    provisional: str | None = None  # the run that is significantly ahead, unless the judge's bias explains it
    allowance: float = 0  # the largest difference that the judge's bias could cause
    checked: int = 0  # the number of items that were labelled to confirm this pair
    is_confirmed: bool = False  # those labels alone show that one run is better
    is_trade: bool = False  # each run is ahead on a different measure
    is_unpaired: bool = False  # the runs are logs of different questions, so only their means are compared
    topics: int = 0  # that the two share, including topics with missing items
    earlier_looks: int = 0  # earlier verdicts on fewer topics, which this verdict allows for

    def other(self, run: str) -> str:
        return self.second if run == self.first else self.first


@dataclass(frozen=True)
class Compared:
    """This record holds the outcome of `compare` as data, which `report.comparison` puts into words."""

    scores: list[Score]  # best first
    pairs: list[Pair]
    leaders: list[str | None]  # for each unseparated pair, the run that a gate's one-sided test finds better
    looks: list[Look]  # one for each pair
    pair_alpha: float  # roughly what a pair's raw p must be under, to be significant among all these pairs
    options: PairTestOptions
    is_corrected: bool
    has_missing_items: bool
    unscored: list[str]  # runs that have no score only because their items are missing
    unsampled: list[str]  # runs that cannot be tested, because no labelled sample covers all their items
    too_few: tuple[int, str] | None  # such as (4, "topic"), if that is too few for any significant result
    undecided: list[Pair]  # the judged items would separate these, but the missing items could reverse that
    disjoint: list[Pair]  # these have scores on none of the same topics
    fragile: list[Pair]  # these are separated by a gap so small that rare, unseen failures could undo it
    by_measure: Sequence["Compared"] = ()  # each measure alone, if the verdict rests on several

    @property
    def each_measure(self) -> Sequence["Compared"]:
        return self.by_measure or [self]

    @property
    def measures(self) -> list[str]:
        return [compared.pairs[0].measure for compared in self.each_measure]

    @cached_property
    def _positions(self) -> dict[frozenset[str], int]:
        return {frozenset((pair.first, pair.second)): at for at, pair in enumerate(self.pairs)}

    @cached_property
    def ranks(self) -> dict[str, tuple[int, int]]:
        """Return each run's best and worst plausible rank, or nothing unless all pairs were tested."""
        runs = [score.run_id for score in self.scores]
        if len(self._positions) < math.comb(len(runs), 2):
            return {}
        wins = Counter(pair.better for pair in self.pairs)
        losses = Counter(pair.other(pair.better) for pair in self.pairs if pair.better)
        return {run: (1 + losses[run], len(runs) + len(self.unscored) - wins[run]) for run in runs}

    @cached_property
    def winner(self) -> str | None:
        """Return the run that is better than every other, if there is one."""
        return next((run for run, (_, worst) in self.ranks.items() if worst == 1), None)

    @cached_property
    def leads(self) -> dict[Pair, str]:
        """Return the leading run of each pair that only a gate's one-sided test would separate."""
        leaders = zip(self.pairs, self.leaders, strict=True)
        return {pair: run for pair, run in leaders if run and not pair.provisional}

    def pair(self, one: str, other: str) -> Pair:
        return self.pairs[self.position(one, other)]

    def position(self, one: str, other: str) -> int:
        return self._positions[frozenset((one, other))]

    def on_each_measure(self, pair: Pair) -> list[Pair]:
        at = self.position(pair.first, pair.second)
        return [compared.pairs[at] for compared in self.by_measure] or [pair]

    def ahead(self, position: int) -> str | None:
        """Return the run of a pair that is better, is provisionally better, or leads."""
        return self.pairs[position].better or self.pairs[position].provisional or self.leaders[position]

    def is_apart(self, pair: Pair) -> bool:
        """Return whether either run of the pair is ahead in any sense, on any measure."""
        return bool(pair.better or pair.provisional or pair.is_trade or pair in self.leads)

    def contenders(self, last: Collection[str] = (), order: Sequence[str] = ()) -> list[str]:
        """Return the compared runs, headed by the run that the fewest are ahead of.

        The others follow in `order`, or else by the first measure. The runs in `last` come at the end.
        """
        ahead = zip(self.pairs, map(self.ahead, range(len(self.pairs))), strict=True)
        defeats = Counter(pair.other(run) for pair, run in ahead if run)
        wins = Counter(pair.better for pair in self.pairs)
        scored = dict.fromkeys(score.run_id for score in self.scores)
        runs = sorted((run for run in order or scored if run in scored), key=lambda run: run in last)
        leader = min(runs, key=lambda run: (run in last, defeats[run], wins[run] < len(runs) - 1))
        return sorted(runs, key=lambda run: run != leader)


def compare(
    grid: Grid,
    named: Sequence[tuple[str, str]] = (),
    *,
    beside: Sequence[Grid] = (),
    these_topics: bool = False,
    fdr: bool = False,
    seed: int = 0,
    alpha: float = ALPHA,
    slices: int = 1,
    allow_for_missing: bool = True,
    is_gate: bool = False,
    looks: Looks | None = None,
) -> Compared:
    """Compare all pairs of runs, or only the `named` pairs. `PairTestOptions` describes the options.

    A pair is separated only if it would still be with all its missing items counted against the leading run.
    With other measures `beside` the first, a run is better if it is better on one measure and behind on none.
    Pass `looks` when a user will see the verdict, so that it allows for earlier looks and is recorded as one.
    """
    options = PairTestOptions(these_topics, fdr, seed, alpha, slices, allow_for_missing, is_gate)
    runs = [score.run_id for score in _best_first(grid, these_topics)]
    _check_request(grid, runs, named, options)
    row_of = {run: row for row, run in enumerate(grid.runs)}
    names = dict.fromkeys(named) or combinations(runs, 2)
    rows = np.array([(row_of[first], row_of[second]) for first, second in names], np.int64)
    grids = [grid, *beside]
    looks = None if these_topics else looks  # a claim about exactly these topics is never repeated on more
    results = run_pair_tests(grids, rows, options, looks.seen if looks else {})
    tests, significant = len(grids) * len(rows), sum(int((one.p.adjusted < alpha).sum()) for one in results)
    pair_alpha = alpha * max(significant, 1) / tests if fdr else alpha / max(tests - significant, 1)
    by_measure = [
        _on_one_measure(own, rows, result, options, pair_alpha / slices, gate_alpha(len(grids)))
        for own, result in zip(grids, results, strict=True)
    ]
    if looks:
        shown = (pair for compared in by_measure for pair in compared.pairs)
        looks.add([(look_key(p.measure, p.first, p.second), p.topics, p.better) for p in shown])
    return _combined(by_measure) if beside else by_measure[0]


def compare_slices(
    whole: Compared,
    grids: Mapping[Slice, Sequence[Grid]],
    *,
    these_topics: bool,
    fdr: bool,
    seed: int,
    looks: Looks | None = None,
) -> dict[Slice, Compared]:
    """Compare the same pairs within each slice in which both runs have a score. A slice has a grid per measure."""
    wanted = {}
    for part, (grid, *_) in grids.items():
        scored = set(grid.scored_runs)
        pairs = [(pair.first, pair.second) for pair in whole.pairs if {pair.first, pair.second} <= scored]
        if pairs:
            wanted[part] = pairs
    within = partial(compare, these_topics=these_topics, fdr=fdr, seed=seed, slices=len(wanted))
    return {
        part: within(grids[part][0], pairs, beside=grids[part][1:], looks=looks and looks.within(str(part)))
        for part, pairs in wanted.items()
    }


def gate_alpha(measures: int) -> float:
    """Return the two-sided significance level at which a gate tests each of this many deciding measures."""
    return GATE_ALPHA if measures == 1 else SHARED_GATE_ALPHAS[measures > 2]


def check_distinct(first: str, second: str) -> None:
    if first == second:
        raise AssayError(f"{first} is paired with itself. Name two runs.")


def _check_request(
    grid: Grid, runs: list[str], named: Sequence[tuple[str, str]], options: PairTestOptions
) -> None:
    if len(runs) < 2:
        remedy = f"{call('status')} shows what is missing."
        raise AssayError(f"A comparison needs two runs with a score on {grid.measure}. {remedy}")
    check_runs((run for pair in named for run in pair), runs, f"a {grid.measure} score")
    for pair in named:
        check_distinct(*pair)
    if options.these_topics and not isinstance(grid, CorrectedGrid):
        remedy = f"Add {argument('corrected', True)}."
        raise AssayError(f"On exactly these topics, only the sampling of labels is uncertain. {remedy}")
    if options.seed < 0:
        raise AssayError("Give a seed of 0 or more.")


def _best_first(grid: Grid, these_topics: bool) -> list[Score]:
    sign = -1 if grid.lower_is_better else 1
    scored = (score for score in grid.mean_scores(these_topics=these_topics) if score.value is not None)
    standing = dict(zip(grid.runs, grid.standings().round(12), strict=True))
    return sorted(scored, key=lambda score: (-sign * standing[score.run_id], score.run_id))


def _on_one_measure(
    grid: Grid, rows: Ints, tested: PairTests, options: PairTestOptions, pair_alpha: float, lead_alpha: float
) -> Compared:
    stats, (raw_p, p), alpha = tested.differences.stats, tested.p, options.alpha
    pairs = _pairs(grid, rows, tested, options, pair_alpha)
    has_lead = ~(p < alpha) & (raw_p < lead_alpha) & (not options.these_topics)
    scores = _best_first(grid, options.these_topics)
    scored = {score.run_id for score in scores}
    incomplete = compress(grid.runs, tested.missing.runs if tested.missing else ())
    unsampled = []
    if isinstance(grid, CorrectedGrid):  # shared text needs no label, so only untested pairs count
        untested = np.unique(rows[np.isnan(stats.measurement_error.variance)])
        unsampled = [grid.runs[row] for row in untested if grid.ppi.unreached[row]]
    units = int(stats.size.max()), "topic"
    if grid.clusters is not None:
        units = int(grid.clusters.max()) + 1, grid.cluster_name
    is_undecided = (tested.judged_p < alpha) & (alpha <= np.minimum(tested.p_without_bias, p))
    # The test sees only these topics. The gate's interval also allows for rare failures that they did not include.
    low, high = stats.interval(GATE_ALPHA / 2)
    fragile = compress(pairs, (p < alpha) & (low < 0) & (high > 0) & (not options.these_topics))
    return Compared(
        scores,
        pairs,
        np.where(has_lead, leading_first(grid, rows, tested.differences)[:, 0], np.array(None)).tolist(),
        tested.looks,
        pair_alpha,
        options,
        is_corrected=isinstance(grid, CorrectedGrid),
        has_missing_items=bool(tested.extremes),
        unscored=[run for run in incomplete if run not in scored],
        unsampled=unsampled,
        too_few=units if not options.these_topics and least_p(np.array(units[0])) >= ALPHA else None,
        undecided=[pairs[at] for at in tested.extremes.pairs if is_undecided[at]] if tested.extremes else [],
        disjoint=list(compress(pairs, stats.size == 0)),
        fragile=[pair for pair in fragile if not pair.checked],
    )


def _pairs(
    grid: Grid, rows: Ints, tested: PairTests, options: PairTestOptions, pair_alpha: float
) -> list[Pair]:
    """Build the pairs column by column, because 500 runs have 124,750 of them."""

    def interval(stats: MeanStats, alphas: Floats) -> tuple[Floats, Floats]:
        if options.these_topics:
            return stats.measurement_error.interval(stats.mean, alphas / 2)
        return stats.interval(alphas / 2)

    stats, p, alpha, checks = tested.differences.stats, tested.p.adjusted, options.alpha, tested.confirmations
    alphas = pair_alpha * (tested.alphas / ALPHA)
    low, high = interval(stats, alphas)
    if tested.extremes:
        at, against_first, against_second = tested.extremes
        low[at] = np.minimum(low[at], interval(against_first.stats, alphas[at])[0])
        high[at] = np.maximum(high[at], -interval(against_second.stats, alphas[at])[0])
    checked = np.array([check.checked for check in checks])
    # Once checks have begun, the corrected scores may be far apart before the checked items alone can show it.
    is_ahead = (tested.p_without_bias < alpha) | ((checked > 0) & ((low > 0) | (high < 0)))
    is_settled = (p < alpha) | [check.is_complete or check.is_futile for check in checks]
    is_confirmed = (p < alpha) & [check.is_complete or check.p < alpha for check in checks]
    below, above = np.hypot([stats.mean - low, high - stats.mean], tested.allowance)
    ends = stats.mean - below, stats.mean + above
    low, high = consistent_interval(stats.mean, ends, np.where(checked, p.clip(0, 2 * alpha), p), alpha)
    figures = np.array([stats.mean, low, high]).clip(*stats.scale)
    ahead, nothing = leading_first(grid, rows, tested.differences)[:, 0], np.array(None)
    columns = (
        *np.array(grid.runs, object)[rows.T],
        *np.where(np.isnan(figures), nothing, figures),
        p,
        np.where(p < alpha, ahead, nothing),
        *grid.tally(rows).T,
        np.where(is_ahead & ~is_settled, ahead, nothing),
        tested.allowance,
        checked,
        is_confirmed,
        np.zeros(len(rows), bool),
        grid.are_unpaired(rows),
        np.array([look.topics for look in tested.looks]),
        np.array([len(look.earlier()) for look in tested.looks]),
    )
    return list(map(Pair, repeat(grid.measure), *(column.tolist() for column in columns)))


def _combined(by_measure: Sequence[Compared]) -> Compared:
    """Take each pair from the first measure with the strongest result. If measures disagree, the pair is a trade."""

    def strength(at: int, compared: Compared) -> tuple[bool, ...]:
        pair = compared.pairs[at]
        return pair.is_confirmed, bool(pair.better), bool(pair.provisional), bool(compared.leaders[at])

    pairs, leaders = [], []
    for at in range(len(by_measure[0].pairs)):
        strongest = max(by_measure, key=partial(strength, at))
        pair, leader = strongest.pairs[at], strongest.leaders[at]
        if len({compared.ahead(at) for compared in by_measure} - {None}) > 1:
            pair, leader = pair._replace(better=None, provisional=None, is_trade=True), None
        pairs.append(pair)
        leaders.append(leader)
    left_open = {(pair.first, pair.second) for compared in by_measure for pair in compared.undecided}
    undecided = [p for p in pairs if (p.first, p.second) in left_open and not (p.better or p.provisional)]
    return replace(by_measure[0], pairs=pairs, leaders=leaders, undecided=undecided, by_measure=by_measure)
