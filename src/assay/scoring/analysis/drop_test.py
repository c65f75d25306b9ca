"""Whether a run fell from its baseline, and how far it may have."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from assay.scoring.analysis.comparison import GATE_LEVEL, SHARED_GATE_LEVELS, Pair, compare
from assay.scoring.analysis.plan import topics_to_separate
from assay.scoring.grid import Differences, Grid
from assay.scoring.stats import planning
from assay.scoring.stats.arrays import TOLERANCE
from assay.scoring.stats.intervals import MeanStats

Ruling = Literal["pass", "worse", "inconclusive"]

# Beside a baseline, the release is there for slow slides, which grow until any level finds them. It is tested at the
# lowest that a gate uses, so that it adds few false alarms.
RELEASE_LEVEL = min(SHARED_GATE_LEVELS)
FEWEST_TOPICS = 6  # with fewer, a run that lost on all but one would pass
FEWEST_BROKEN = 4  # topics that fail a run if none got better, although one in 16 equal runs could do that


class Fall(NamedTuple):
    verdict: Ruling
    pair: Pair  # the run first; its p is two-sided, and its interval is for one side at a time
    seen: float | None  # negative for a gain
    possible: float | None  # the largest that is not ruled out, at 95%
    more_topics: int | None  # that would settle an inconclusive one
    cause: Literal["missing", "provisional", "broken", "few topics"] | None = None  # of an inconclusive one
    with_bias: float = 0  # `possible`, with the judge's bias even where a `max_drop` goes by its labels alone

    @property
    def p(self) -> float:
        """One-sided, of a fall that was seen."""
        return self.pair.p / 2


def check_drop(
    grid: Grid,
    run: str,
    baseline: str,
    max_drop: float | None,
    seed: int = 0,
    *,
    allow_for_missing: bool = True,
    level: float = GATE_LEVEL,
) -> Fall:
    """With `max_drop`, a pass needs proof that the fall is no larger. Without, only no proof of a fall."""
    compared = compare(grid, [(run, baseline)], level=level, seed=seed, allow_for_missing=allow_for_missing)
    (pair,) = compared.pairs
    found = grid.contrasts(np.array([[grid.runs.index(run), grid.runs.index(baseline)]]))
    sign, topics = 1 if grid.lower_is_better else -1, int(found.stats.size[0])
    if pair.difference is None or pair.low is None or pair.high is None:
        return Fall("inconclusive", pair, None, None, None)
    # A test can find a small gain that rare failures, not seen yet, would undo. It does not rule out a fall.
    possible = _largest_fall(found.stats, sign)
    with_bias = max(possible, sign * pair.low, sign * pair.high)
    if compared.incomplete or max_drop is None or not pair.allowance:
        possible = with_bias
    fall = Fall("pass", pair, sign * pair.difference + 0.0, possible, None, with_bias=with_bias)
    if max_drop is not None and possible <= max_drop:
        return fall
    if pair.better == baseline:
        return fall._replace(verdict="worse")
    if compared.incomplete and possible > 0:
        return fall._replace(verdict="inconclusive", cause="missing")
    is_beyond_bias = sign * pair.difference > pair.allowance
    if pair.provisional == baseline and is_beyond_bias:
        return fall._replace(verdict="inconclusive", cause="provisional")
    if max_drop is not None:
        return fall._replace(verdict="inconclusive", more_topics=_topics_to_settle(found, max_drop, sign))
    if (units := found.stats.effective_size[0]) < FEWEST_TOPICS - TOLERANCE:
        more = math.ceil(topics * (FEWEST_TOPICS / units - 1) - TOLERANCE)
        return fall._replace(verdict="inconclusive", more_topics=more, cause="few topics")
    if pair.losses >= FEWEST_BROKEN and not pair.wins and is_beyond_bias:
        return fall._replace(verdict="inconclusive", cause="broken")
    return fall


def last_passing_version(grids: Sequence[Grid], versions: Sequence[str], level: float = GATE_LEVEL) -> str:
    """Return the newest version that did not fall, on any measure, from the last one before it that did not.

    If the baseline were simply the last version, one that had failed would pass on a second try.
    """

    def has_fallen(grid: Grid, run: str, baseline: str) -> bool:
        if not {run, baseline} <= set(grid.scored_runs):
            return baseline in grid.scored_runs
        fall = check_drop(grid, run, baseline, None, level=level)
        return fall.verdict != "pass" or grid.unscored_topics(run) > grid.unscored_topics(baseline)

    sound, *later = versions
    for run in later:
        if not any(has_fallen(grid, run, sound) for grid in grids):
            sound = run
    return sound


def _largest_fall(spread: MeanStats, sign: int) -> float:
    return max(sign * float(end[0]) for end in spread.interval(GATE_LEVEL / 2))


def _topics_to_settle(found: Differences, max_drop: float, sign: int) -> int | None:
    """To pass, if the fall that was seen is within `max_drop`; and else to show that the run is worse."""
    if sign * found.stats.mean[0] >= max_drop:
        return topics_to_separate(found, GATE_LEVEL)

    def would_pass(count: int) -> bool:
        spread = found.stats.with_topics(count)
        return bool(_largest_fall(spread, sign) + planning.Z_POWER * spread.standard_error[0] <= max_drop)

    return planning.more_topics(int(found.stats.size[0]), would_pass)
