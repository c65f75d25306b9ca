"""Whether a run fell from its baseline, and how far it may have."""

from typing import Literal, NamedTuple

import numpy as np

from assay.analysis.comparison import GATE_LEVEL, Pair, compare
from assay.analysis.plan import topics_to_separate
from assay.measures.grid import Differences, Grid
from assay.stats import planning

Ruling = Literal["pass", "worse", "inconclusive"]

FEWEST_TOPICS = 5  # with fewer, even a loss on every one could be luck


class Fall(NamedTuple):
    verdict: Ruling
    pair: Pair  # the run first; its p is two-sided, and its interval is for one side at a time
    seen: float | None  # negative for a gain
    possible: float | None  # the largest that is not ruled out, at 95%
    more_topics: int | None  # that would settle an inconclusive one

    @property
    def p(self) -> float:
        """One-sided, of a fall that was seen."""
        return self.pair.p / 2


def fall_of(grid: Grid, run: str, baseline: str, max_drop: float | None, seed: int = 0) -> Fall:
    """With `max_drop`, a pass needs proof that the fall is no larger. Without, only no proof of a fall."""
    compared = compare(grid, [(run, baseline)], level=GATE_LEVEL, seed=seed)
    (pair,) = compared.pairs
    seen, possible = pair.difference, pair.high
    if not grid.lower_is_better:
        seen, possible = (None if gain is None else -gain for gain in (pair.difference, pair.low))
    if max_drop is not None and possible is not None and possible <= max_drop:
        return Fall("pass", pair, seen, possible, None)
    if pair.better == baseline:
        return Fall("worse", pair, seen, possible, None)
    if max_drop is None and compared.can_tell and possible is not None:
        return Fall("pass", pair, seen, possible, None)
    found = grid.differences(np.array([[grid.runs.index(run), grid.runs.index(baseline)]]))
    if max_drop is None:
        more = max(FEWEST_TOPICS - int(found.spread.topics[0]), 0) or None
    else:
        more = None if possible is None else _topics_to_settle(found, max_drop, grid.lower_is_better)
    return Fall("inconclusive", pair, seen, possible, more)


def _topics_to_settle(found: Differences, max_drop: float, lower_is_better: bool) -> int | None:
    """To pass, if the fall that was seen is within `max_drop`; and else to show that the run is worse."""
    sign = 1 if lower_is_better else -1
    if sign * found.spread.mean[0] >= max_drop:
        return topics_to_separate(found, GATE_LEVEL)

    def would_pass(count: int) -> bool:
        spread = found.spread.with_topics(count)
        possible = max(sign * end[0] for end in spread.interval(GATE_LEVEL / 2))
        return bool(possible + planning.SPARE_ERRORS * spread.error[0] <= max_drop)

    return planning.more_topics(int(found.spread.topics[0]), would_pass)
