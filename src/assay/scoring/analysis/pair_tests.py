"""The p-values of pairs of runs on some measures: for luck, missing items, earlier looks and the judge's bias."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

import numpy as np

from assay.data.store.looks import LookHistory, look_key
from assay.scoring.grid import Confirmation, Differences, Grid, MissingItems
from assay.scoring.stats import significance as tests
from assay.scoring.stats.alpha_spending import critical_ratio, look_alpha, p_with_looks
from assay.scoring.stats.arrays import TOLERANCE, Flags, Floats, Ints

# This multiplies the p of a check that ran to its end, as the sequential test has had its chance too.
LAST_LOOK = 2


class Method(NamedTuple):
    """How pairs are tested. `Study.compare` describes the first three."""

    these_topics: bool = False
    fdr: bool = False
    seed: int = 0
    slices: int = 1  # the level holds over so many slices of the topics, of which this is one
    allow_for_missing: bool = True
    # A gate errs toward finding a gap, so its p is not multiplied by LAST_LOOK.
    is_gate: bool = False


class Look(NamedTuple):
    """One comparison of a pair on a measure. With `more` topics, the methods answer for the next."""

    topics: int
    leader: str
    seen: Mapping[int, str | None]  # the looks that users were shown, as the study has them
    family: int  # the pairs, measures and slices that are tested together

    def earlier(self, more: int = 0) -> list[int]:
        """Return the rising topics of the looks before the first at this many, but for those too small to err."""
        now = self.topics + more
        before = takewhile(lambda topics: topics != now, [*self.seen, self.topics])
        return list(dict.fromkeys(accumulate((n for n in before if tests.FEWEST_TOPICS <= n < now), max)))

    def level(self, more: int = 0) -> float:
        """Return the look's level. To name a winner again risks no new error, so that takes only the usual one."""
        earlier = self.earlier(more)
        was_won = self.leader in map(self.seen.get, earlier)
        return tests.ALPHA if was_won else look_alpha((*earlier, self.topics + more), self.family)


class Extremes(NamedTuple):
    """The differences that missing items could make, for the pairs that have any."""

    pairs: Ints  # their positions among all pairs
    least: Differences  # with those items against the first run
    reversed: Differences  # the second run less the first, with those items against the second


class PValues(NamedTuple):
    own: Floats  # of each pair alone
    adjusted: Floats  # for all pairs and measures, and for earlier looks


class Tested(NamedTuple):
    """One measure's pairs. Each array has an entry for each pair."""

    found: Differences  # by the labels
    missing: MissingItems | None
    extremes: Extremes | None
    judged_p: Floats  # for luck, on the items that were judged
    luck: PValues  # with each pair's missing items against its leader
    p: PValues  # which also allow for the judge, and decide
    allowance: Floats
    confirmations: list[Confirmation | None]
    looks: list[Look]


def likely_differences(grid: Grid, rows: Ints, found: Differences | None = None) -> Differences:
    """Return the differences by the judge's probabilities, if it gave any. `found` are those by its labels."""
    likely = grid.uncertainty.by_probabilities if grid.uncertainty else grid
    return found if found is not None and likely is grid else likely.contrasts(rows)


def tested(grids: Sequence[Grid], rows: Ints, method: Method, seen: LookHistory) -> list[Tested]:
    """Test the pairs on all the measures together, so that the chance of any false verdict stays the same."""
    found = [grid.contrasts(rows) for grid in grids]
    likely = [likely_differences(grid, rows, own) for grid, own in zip(grids, found, strict=True)]
    missing = [
        (grid.uncertainty.by_probabilities if grid.uncertainty else grid).missing()
        if method.allow_for_missing
        else None
        for grid in grids
    ]
    extremes = [_extremes(own, rows) for own in missing]
    family = len(grids) * len(rows) * method.slices
    looks = [_looks(*own, rows, seen, family) for own in zip(grids, found, extremes, strict=True)]
    levels = np.array([[look.level() for look in own] for own in looks])
    judged = worst = _p_values(grids, rows, likely, method, levels.ravel())
    at_worst = likely
    if any(extremes):
        at_worst = [_at_worst(own, ends) for own, ends in zip(likely, extremes, strict=True)]
        worst = _p_values(grids, rows, at_worst, method, levels.ravel())
    results = []
    for at, grid in enumerate(grids):
        means = np.array([differences[at].stats.mean for differences in (found, likely, at_worst)])
        points_one_way = (means > TOLERANCE).all(0) | (means < -TOLERANCE).all(0)
        judged_p = np.where(means[0] * means[1] > TOLERANCE**2, judged[at].adjusted, 1)
        luck = PValues(*np.where(points_one_way, np.maximum(judged[at], worst[at]), 1))
        by_judge = _allowing_for_judge(grid, rows, luck, means, method, levels[at])
        results.append(Tested(found[at], missing[at], extremes[at], judged_p, luck, *by_judge, looks[at]))
    return results


def _looks(
    grid: Grid, found: Differences, extremes: Extremes | None, rows: Ints, seen: LookHistory, family: int
) -> list[Look]:
    shared = found.stats.size.astype(int)
    if extremes:  # missing items have counted against the leader, so to supply them is no new look
        shared[extremes.pairs] = np.maximum(extremes.least.stats.size, extremes.reversed.stats.size)
    is_first_ahead = (found.stats.mean < 0) == grid.lower_is_better
    ordered = np.array(grid.runs, object)[np.where(is_first_ahead[:, None], rows, rows[:, ::-1])]
    return [
        Look(topics, ahead, seen.get(look_key(grid.measure, ahead, behind), {}), family)
        for topics, (ahead, behind) in zip(shared.tolist(), ordered.tolist(), strict=True)
    ]


def _allowing_for_judge(
    grid: Grid, rows: Ints, luck: PValues, means: Floats, method: Method, levels: Floats
) -> tuple[PValues, Floats, list[Confirmation | None]]:
    """A checker separates two runs with no allowance. Once it has contradicted the judge on them, it alone can."""
    if not grid.uncertainty:
        return luck, np.zeros(len(rows)), [None] * len(rows)
    allowance, known = grid.uncertainty.allowance(rows), grid.uncertainty.confirmations
    allowances = np.array([allowance, allowance * critical_ratio(levels)])  # a pair's own p is as at the gate
    p, allowance = tests.p_with_bias(np.array(luck), np.abs(means).min(0), allowances), allowances[1]
    confirmations = [
        known.get(frozenset((grid.runs[a], grid.runs[b]))) if known else None for a, b in rows.tolist()
    ]
    is_first_ahead: Flags = (means[0] < 0) == grid.lower_is_better
    for at, confirmation in enumerate(confirmations):
        if confirmation:
            ahead = grid.runs[rows[at, 0 if is_first_ahead[at] else 1]]
            by_checker = np.full(
                2, confirmation.p if confirmation.ahead == ahead and abs(means[0, at]) > TOLERANCE else 1.0
            )
            if confirmation.is_complete:
                last_look = luck.own[at], luck.adjusted[at] * (1 if method.is_gate else LAST_LOOK)
                by_checker = np.minimum(by_checker, last_look)
            p[:, at] = by_checker if confirmation.is_disputed else np.minimum(p[:, at], by_checker)
            if confirmation.is_complete or by_checker[1] < tests.ALPHA:
                allowance[at] = 0
    return PValues(*p), allowance, confirmations


def _extremes(missing: MissingItems | None, rows: Ints) -> Extremes | None:
    if missing is None or not len(at := np.flatnonzero(missing.runs[rows].any(1))):
        return None
    return Extremes(at, missing.least_differences(rows[at]), missing.least_differences(rows[at, ::-1]))


def _at_worst(found: Differences, extremes: Extremes | None) -> Differences:
    """Return the differences with each pair's missing items against the run that leads."""
    if not extremes:
        return found
    at, least, other = extremes
    is_first_higher = found.stats.mean[at] > 0
    gaps, least_p, mean = found.gaps.copy(), found.p_floor.copy(), found.stats.mean.copy()
    if least.gaps.size:  # unpaired logs have none
        gaps[at] = np.where(is_first_higher[:, None], least.gaps, -other.gaps)
    least_p[at] = np.where(is_first_higher, least.p_floor, other.p_floor)
    mean[at] = np.where(is_first_higher, least.stats.mean, -other.stats.mean)
    return Differences(gaps, found.stats._replace(mean=mean), least_p)


def _p_values(
    grids: Sequence[Grid], rows: Ints, found: Sequence[Differences], method: Method, levels: Floats
) -> list[PValues]:
    least_p = np.concatenate([own.p_floor for own in found])
    alone, is_unpaired = least_p, np.concatenate([grid.are_unpaired(rows) for grid in grids])
    if not method.these_topics:
        by_flips = np.concatenate([tests.paired_p(own.gaps, method.seed) for own in found])
        alone = np.where(is_unpaired, least_p, np.maximum(least_p, by_flips))
    if len(alone) == 1:
        adjusted = alone
    elif method.fdr:
        from scipy.stats import false_discovery_control

        adjusted = false_discovery_control(alone)
    elif method.these_topics or is_unpaired.any():
        adjusted = tests.holm(alone)
    else:
        adjusted = np.max([alone, tests.holm(least_p), tests.max_t_p(_stacked(grids, found), method.seed)], 0)
    adjusted = np.minimum(adjusted * method.slices, 1)
    if (levels < tests.ALPHA).any():
        bound = np.maximum(least_p, np.concatenate([tests.hoeffding_bound(own.gaps) for own in found]))
        adjusted = p_with_looks(adjusted, bound * len(alone) * method.slices, levels)
    return list(map(PValues, np.split(alone, len(grids)), np.split(adjusted, len(grids))))


def _stacked(grids: Sequence[Grid], found: Sequence[Differences]) -> Floats:
    """Return all the measures' gaps, with one column for each topic or cluster, so that they share each flip."""
    if len(grids) == 1:
        return found[0].gaps
    column: dict[str, int] = {}
    columns = [[column.setdefault(name, len(column)) for name in grid.cluster_ids] for grid in grids]
    stacked = np.zeros((len(grids), len(found[0].gaps), len(column)))
    for gaps, at, own in zip(stacked, columns, found, strict=True):
        gaps[:, at] = own.gaps
    return stacked.reshape(-1, len(column))
