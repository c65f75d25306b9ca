"""Alpha spending, for a pair that is tested again as topics are added. docs/statistics.md has the method."""

from functools import lru_cache

import numpy as np

from assay.scoring.stats.arrays import Floats
from assay.scoring.stats.significance import ALPHA

LATER_ERROR = 0.01  # what all later looks together add to the probability of a false verdict
HALF_SPENT = 3  # the number of later looks that spend half of that
CELL_EDGES = np.linspace(-1, 1, 129)  # of the numerical integration
MOST_CORRELATION = 0.995  # closer looks would need finer cells, and a lower correlation errs on the safe side


def look_alpha(topics: tuple[int, ...], tests: int = 1) -> float:
    """Return the level of the last of some looks, given the rising number of topics at each. The first has LEVEL."""
    if len(topics) < 2:
        return ALPHA
    from scipy.special import ndtr

    for looks in range(len(topics)):  # in order, so that the recursion ends at once in the cache
        edges, _ = _unrejected(topics[: looks + 1], tests)
    return min(float(2 * tests * ndtr(edges[0])), ALPHA)


@lru_cache(maxsize=4096)
def _unrejected(topics: tuple[int, ...], tests: int) -> tuple[Floats, Floats]:
    """Return a histogram of z between the last look's critical values, for equal runs that no look has separated."""
    from scipy.optimize import brentq
    from scipy.special import ndtr, ndtri

    if len(topics) == 1:
        edges = -CELL_EDGES * ndtri(ALPHA / tests / 2)
        return edges, np.diff(ndtr(edges))
    edges, mass = _unrejected(topics[:-1], tests)
    spent = [
        LATER_ERROR / tests * later / (later + HALF_SPENT) for later in (len(topics) - 2, len(topics) - 1)
    ]
    correlation = min((topics[-2] / topics[-1]) ** 0.5, MOST_CORRELATION)
    means, deviation = correlation * (edges[1:] + edges[:-1]) / 2, (1 - correlation**2) ** 0.5
    critical = brentq(lambda z: spent[0] + 2 * mass @ ndtr((means - z) / deviation) - spent[1], 0, 20)
    edges = CELL_EDGES * critical
    return edges, np.diff(ndtr((edges[:, None] - means) / deviation) @ mass)


def critical_ratio(levels: Floats) -> Floats:
    """Return how many times the usual critical value each level's is."""
    from scipy.special import ndtri

    return np.asarray(ndtri(levels / 2) / ndtri(ALPHA / 2))


def p_with_looks(p: Floats, bound: Floats, levels: Floats) -> Floats:
    """Return a p that is under LEVEL just where the given one is under its look's level.

    Random flips give no p below one in their number. An upper `bound` on p reaches the levels that are lower.
    """
    from scipy.special import ndtr, ndtri

    later = 2 * ndtr(ndtri(np.minimum(p, bound) / 2) / critical_ratio(levels))
    return np.where(levels < ALPHA, np.maximum(p, later), p)
