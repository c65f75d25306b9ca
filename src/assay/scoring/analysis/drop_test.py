"""A gate tests whether a run's score dropped from its baseline's, and bounds the size of the drop."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from assay.scoring.analysis.comparison import GATE_ALPHA, SHARED_GATE_ALPHAS, Pair, compare
from assay.scoring.analysis.plan import topics_to_separate
from assay.scoring.grid import Differences, Grid
from assay.scoring.stats import planning
from assay.scoring.stats.arrays import TOLERANCE
from assay.scoring.stats.intervals import MeanStats

# When there is also a baseline, the release only has to catch slow declines, which grow until any test finds them.
# So it is tested at the gate's lowest level, and adds few false alarms.
RELEASE_ALPHA = min(SHARED_GATE_ALPHAS)
MIN_TOPICS_TO_PASS = 6  # with fewer, a run that lost on all topics but one would pass
MIN_LOSSES_TO_STOP = 4  # with no win, these stop a run, although 1 in 16 equal runs could have them


class Drop(NamedTuple):
    """A drop holds the result of testing a run against its baseline."""

    verdict: Literal["pass", "worse", "inconclusive"]
    pair: Pair  # the run is first and the baseline second; its p is two-sided
    observed: float | None  # negative for a gain
    possible: float | None  # the largest drop that is not ruled out at 95%
    possible_with_bias: float = 0  # includes the judge's bias, which `possible` leaves out under a `max_drop`
    more_topics: int | None = None  # the number that would settle an inconclusive test
    cause: Literal["missing", "provisional", "only losses", "few topics"] | None = None  # if inconclusive


def check_drop(
    grid: Grid,
    run: str,
    baseline: str,
    max_drop: float | None,
    seed: int = 0,
    *,
    allow_for_missing: bool = True,
    alpha: float = GATE_ALPHA,
) -> Drop:
    """Test the run. With `max_drop`, it passes if any larger drop is ruled out; without, if no drop is shown."""
    compared = compare(
        grid, [(run, baseline)], alpha=alpha, seed=seed, allow_for_missing=allow_for_missing, is_gate=True
    )
    (pair,) = compared.pairs
    if pair.difference is None or pair.low is None or pair.high is None:
        return Drop("inconclusive", pair, None, None)
    differences = grid.contrasts(np.array([[grid.runs.index(run), grid.runs.index(baseline)]]))
    sign = 1 if grid.lower_is_better else -1
    # Even a significant gain does not rule out a drop, as rare failures that were not seen yet could undo it.
    possible = _largest_drop(differences.stats, sign)
    with_bias = max(possible, sign * pair.low, sign * pair.high)
    if compared.has_missing_items or max_drop is None or not pair.allowance:
        possible = with_bias
    passed = Drop("pass", pair, sign * pair.difference + 0.0, possible, with_bias)
    inconclusive = passed._replace(verdict="inconclusive")
    is_beyond_bias = sign * pair.difference > pair.allowance
    if max_drop is not None and possible <= max_drop:
        return passed
    if pair.better == baseline:
        return passed._replace(verdict="worse")
    if compared.has_missing_items and possible > 0:
        return inconclusive._replace(cause="missing")
    if pair.provisional == baseline and is_beyond_bias:
        return inconclusive._replace(cause="provisional")
    if max_drop is not None:
        return inconclusive._replace(more_topics=_topics_to_settle(differences, max_drop, sign))
    topics, effective = int(differences.stats.size[0]), differences.stats.effective_size[0]
    if effective < MIN_TOPICS_TO_PASS - TOLERANCE:
        more = math.ceil(topics * (MIN_TOPICS_TO_PASS / effective - 1) - TOLERANCE)
        return inconclusive._replace(more_topics=more, cause="few topics")
    if pair.losses >= MIN_LOSSES_TO_STOP and not pair.wins and is_beyond_bias:
        return inconclusive._replace(cause="only losses")
    return passed


def last_passing_version(grids: Sequence[Grid], versions: Sequence[str], alpha: float = GATE_ALPHA) -> str:
    """Return the newest version that passed, on every measure, against the last version that passed before it.

    If the baseline were simply the previous version, a version that had failed would pass on a second try.
    """

    def passes(grid: Grid, run: str, baseline: str) -> bool:
        if not {run, baseline} <= set(grid.scored_runs):
            return baseline not in grid.scored_runs
        drop = check_drop(grid, run, baseline, None, alpha=alpha)
        return drop.verdict == "pass" and grid.unscored_topics(run) <= grid.unscored_topics(baseline)

    baseline, *later = versions
    for run in later:
        if all(passes(grid, run, baseline) for grid in grids):
            baseline = run
    return baseline


def _largest_drop(stats: MeanStats, sign: int) -> float:
    return max(sign * float(end[0]) for end in stats.interval(GATE_ALPHA / 2))


def _topics_to_settle(differences: Differences, max_drop: float, sign: int) -> int | None:
    """Return how many more topics would give a pass, or show the run is worse if it dropped beyond `max_drop`."""
    if sign * differences.stats.mean[0] >= max_drop:
        return topics_to_separate(differences, lambda more: GATE_ALPHA)

    def would_pass(count: int) -> bool:
        stats = differences.stats.with_topics(count)
        return bool(_largest_drop(stats, sign) + planning.Z_POWER * stats.standard_error[0] <= max_drop)

    return planning.more_topics(int(differences.stats.size[0]), would_pass)
