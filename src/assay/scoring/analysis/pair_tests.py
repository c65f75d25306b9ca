"""P-values of pairs are adjusted here for multiple tests, missing items, earlier looks and the judge's bias."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, takewhile
from typing import NamedTuple

import numpy as np

from assay.data.store.looks import LookHistory, look_key
from assay.scoring.grid import Confirmation, Differences, Grid, MissingItems
from assay.scoring.stats import significance as tests
from assay.scoring.stats.alpha_spending import critical_ratio, look_alpha, p_with_looks
from assay.scoring.stats.arrays import TOLERANCE, Floats, Ints

# When a confirmation runs to its end, the pair has had two tests, the sequential and the final. This multiplies p.
LAST_LOOK = 2


class PairTestOptions(NamedTuple):
    """These options say how pairs are tested. `Study.compare` describes the first three."""

    these_topics: bool
    fdr: bool
    seed: int
    alpha: float  # the probability of any false verdict; with `fdr`, the expected share of false verdicts
    slices: int  # alpha is shared among this many slices of the topics
    allow_for_missing: bool
    is_gate: bool  # a gate errs toward finding a gap, so it leaves out the LAST_LOOK factor


class Look(NamedTuple):
    """A look is one comparison of a pair on one measure. Given `more` topics, its methods describe the next look."""

    topics: int
    leader: str
    history: Mapping[int, str | None]  # the winner of each look that users have seen, by its number of topics
    family_size: int  # the number of tests that are made together

    def earlier(self, more: int = 0) -> tuple[int, ...]:
        """Return the increasing topic counts of earlier looks. Looks too small to be significant do not count."""
        return _earlier_looks((*self.history, self.topics), self.topics + more)

    def alpha(self, more: int = 0) -> float:
        """Return this look's significance level. Naming the same winner again risks no new error, so costs none."""
        earlier = self.earlier(more)
        if not earlier or self.leader in map(self.history.get, earlier):
            return tests.ALPHA
        return look_alpha((*earlier, self.topics + more), self.family_size)


class Extremes(NamedTuple):
    """Extremes are the most unfavourable differences that missing items could cause."""

    pairs: Ints  # the positions of the pairs that have missing items
    against_first: Differences  # first run minus second, if all missing items went against the first
    against_second: Differences  # second run minus first, if they all went against the second


class PValues(NamedTuple):
    raw: Floats  # for each pair alone
    adjusted: Floats  # for all pairs, measures and earlier looks


class PairTests(NamedTuple):
    """This record holds the test results on one measure, with an entry for each pair."""

    differences: Differences  # computed from the labels
    missing: MissingItems | None
    extremes: Extremes | None
    looks: list[Look]
    alphas: Floats  # of those looks
    judged_p: Floats  # ignores missing items and the judge's bias
    p_without_bias: Floats  # counts each pair's missing items against its leader
    p: PValues  # also allows for the judge's bias, and decides the verdict
    allowance: Floats
    confirmations: list[Confirmation]


def by_probabilities(grid: Grid) -> Grid:
    """Return the grid scored from the judge's probabilities, or the grid itself if there are none."""
    return grid.uncertainty.by_probabilities if grid.uncertainty else grid


def run_pair_tests(
    grids: Sequence[Grid], rows: Ints, options: PairTestOptions, history: LookHistory
) -> list[PairTests]:
    """Test the pairs on all measures as one family. `rows` holds the grid rows of each pair's two runs."""
    family_size = len(grids) * len(rows) * options.slices
    observed, expected, missing, extremes, looks = [], [], [], [], []
    for grid in grids:
        soft = by_probabilities(grid)
        observed.append(grid.contrasts(rows))
        expected.append(observed[-1] if soft is grid else soft.contrasts(rows))
        missing.append(soft.missing() if options.allow_for_missing else None)
        extremes.append(_extremes(missing[-1], rows))
        looks.append(_looks(grid, rows, observed[-1], extremes[-1], history, family_size))
    alphas = np.array([[look.alpha() for look in of_measure] for of_measure in looks])
    worst_case = list(map(_worst_case, expected, extremes))
    judged_p = _p_values(grids, rows, expected, options, alphas.ravel())
    worst_p = _p_values(grids, rows, worst_case, options, alphas.ravel()) if any(extremes) else judged_p
    results = []
    for at, grid in enumerate(grids):
        means = np.array([differences[at].stats.mean for differences in (observed, expected, worst_case)])
        signs_agree = (means > TOLERANCE).all(0) | (means < -TOLERANCE).all(0)
        judged = np.where(means[0] * means[1] > TOLERANCE**2, judged_p[at].adjusted, 1)
        p = PValues(*np.where(signs_agree, np.maximum(judged_p[at], worst_p[at]), 1))
        inputs = observed[at], missing[at], extremes[at], looks[at], alphas[at]
        with_bias = _allow_for_judge(grid, rows, p, means, alphas[at], options.is_gate)
        results.append(PairTests(*inputs, judged, p.adjusted, *with_bias))
    return results


def leading_first(grid: Grid, rows: Ints, differences: Differences) -> np.ndarray:
    """Return the names of each pair's two runs, with the better-scoring run first."""
    is_first_ahead = (differences.stats.mean < 0) == grid.lower_is_better
    return np.array(grid.runs, object)[np.where(is_first_ahead[:, None], rows, rows[:, ::-1])]


@lru_cache(maxsize=1024)
def _earlier_looks(counts: tuple[int, ...], now: int) -> tuple[int, ...]:
    before = takewhile(lambda count: count != now, counts)
    return tuple(dict.fromkeys(accumulate((n for n in before if tests.FEWEST_TOPICS <= n < now), max)))


def _looks(
    grid: Grid, rows: Ints, observed: Differences, extremes: Extremes | None, history: LookHistory, size: int
) -> list[Look]:
    shared = observed.stats.size.astype(int)
    if extremes:  # missing items already count against the leader, so supplying them is not a new look
        at, against_first, against_second = extremes
        shared[at] = np.maximum(against_first.stats.size, against_second.stats.size)
    no_looks: dict[int, str | None] = {}
    return [
        Look(topics, ahead, history.get(look_key(grid.measure, ahead, behind), no_looks), size)
        for topics, ahead, behind in zip(shared.tolist(), *leading_first(grid, rows, observed).T, strict=True)
    ]


def _allow_for_judge(
    grid: Grid, rows: Ints, without_bias: PValues, means: Floats, alphas: Floats, is_gate: bool
) -> tuple[PValues, Floats, list[Confirmation]]:
    """Return the p-values with the judge's bias, the allowance for that bias, and each pair's confirmation.

    A checker's labels need no allowance. Once they have contradicted the judge on a pair, only they can separate it.
    """
    confirmations = [Confirmation()] * len(rows)
    if not grid.uncertainty:
        return without_bias, np.zeros(len(rows)), confirmations
    base = grid.uncertainty.allowance(rows)
    allowance = base * critical_ratio(alphas)  # the raw p keeps the base allowance, to match the gate's
    p = tests.p_with_bias(np.array(without_bias), np.abs(means).min(0), np.array([base, allowance]))
    checked = grid.uncertainty.confirmations
    for at, pair in enumerate(rows.tolist() if checked else ()):
        runs = [grid.runs[row] for row in pair]
        check = checked.get(frozenset(runs))
        if not check:
            continue
        confirmations[at], gap = check, means[0, at]
        ahead = runs[0] if (gap < 0) == grid.lower_is_better else runs[1]
        checker_p = np.full(2, check.p if check.ahead == ahead and abs(gap) > TOLERANCE else 1.0)
        if check.is_complete:
            final_p = without_bias.raw[at], without_bias.adjusted[at] * (1 if is_gate else LAST_LOOK)
            checker_p = np.minimum(checker_p, final_p)
        p[:, at] = checker_p if check.is_disputed else np.minimum(p[:, at], checker_p)
        if check.is_complete or checker_p[1] < tests.ALPHA:
            allowance[at] = 0
    return PValues(*p), allowance, confirmations


def _extremes(missing: MissingItems | None, rows: Ints) -> Extremes | None:
    if missing is None or not missing.runs[rows].any():
        return None
    at = np.flatnonzero(missing.runs[rows].any(1))
    return Extremes(at, missing.least_differences(rows[at]), missing.least_differences(rows[at, ::-1]))


def _worst_case(differences: Differences, extremes: Extremes | None) -> Differences:
    """Return the differences with each pair's missing items counted against the run that has the higher score."""
    if not extremes:
        return differences
    at, first, second = extremes
    is_first_higher = differences.stats.mean[at] > 0
    gaps, p_floor, mean = differences.gaps.copy(), differences.p_floor.copy(), differences.stats.mean.copy()
    if first.gaps.size:  # unpaired logs have no per-topic gaps
        gaps[at] = np.where(is_first_higher[:, None], first.gaps, -second.gaps)
    p_floor[at] = np.where(is_first_higher, first.p_floor, second.p_floor)
    mean[at] = np.where(is_first_higher, first.stats.mean, -second.stats.mean)
    return Differences(gaps, differences.stats._replace(mean=mean), p_floor)


def _p_values(
    grids: Sequence[Grid], rows: Ints, measured: list[Differences], options: PairTestOptions, alphas: Floats
) -> list[PValues]:
    raw = floor = np.concatenate([differences.p_floor for differences in measured])
    is_unpaired = np.concatenate([grid.are_unpaired(rows) for grid in grids])
    if not options.these_topics:
        by_flips = np.concatenate([tests.paired_p(one.gaps, options.seed) for one in measured])
        raw = np.where(is_unpaired, floor, np.maximum(floor, by_flips))
    if len(raw) == 1:
        adjusted = raw
    elif options.fdr:
        from scipy.stats import false_discovery_control

        adjusted = false_discovery_control(raw)
    elif options.these_topics or is_unpaired.any():
        adjusted = tests.holm(raw)
    else:
        adjusted = np.max([raw, tests.holm(floor), tests.max_t_p(_stacked(grids, measured), options.seed)], 0)
    adjusted = np.minimum(adjusted * options.slices, 1)
    if (alphas < tests.ALPHA).any():
        bound = np.concatenate([tests.hoeffding_bound(differences.gaps) for differences in measured])
        adjusted = p_with_looks(adjusted, np.maximum(floor, bound) * len(raw) * options.slices, alphas)
    return list(map(PValues, np.split(raw, len(grids)), np.split(adjusted, len(grids))))


def _stacked(grids: Sequence[Grid], measured: Sequence[Differences]) -> Floats:
    """Stack all measures' gaps with one column for each topic or cluster, so that they share each sign flip."""
    if len(grids) == 1:
        return measured[0].gaps
    column_of: dict[str, int] = {}
    columns = [[column_of.setdefault(name, len(column_of)) for name in grid.cluster_ids] for grid in grids]
    stacked = np.zeros((len(grids), len(measured[0].gaps), len(column_of)))
    for gaps, at, differences in zip(stacked, columns, measured, strict=True):
        gaps[:, at] = differences.gaps
    return stacked.reshape(-1, len(column_of))
