"""Alpha spending limits false verdicts when a pair is tested again as topics are added. Each test is a look."""

from functools import lru_cache

import numpy as np
import scipy

from assay.scoring.stats.arrays import Floats
from assay.scoring.stats.significance import ALPHA, p_of, z_of

LATER_ALPHA = 0.01  # what all looks after the first add to the probability of a false verdict
HALF_SPENT_LOOKS = 3  # so many later looks spend half of LATER_ALPHA
BIN_EDGES = np.linspace(-1, 1, 129)  # for the numerical integration
MAX_CORRELATION = 0.995  # closer looks would need finer bins, and a lower correlation is conservative


def look_alpha(topics: tuple[int, ...], tests: int = 1) -> float:
    """Return the significance level of the last look, given the rising number of topics at each look."""
    if len(topics) < 2:
        return ALPHA
    for looks in range(len(topics)):  # filling the cache in order keeps the recursion shallow
        edges, _ = _unrejected(topics[: looks + 1], tests)
    return min(float(tests * p_of(-edges[0])), ALPHA)


@lru_cache(maxsize=4096)
def _unrejected(topics: tuple[int, ...], tests: int) -> tuple[Floats, Floats]:
    """Return the bin edges and the probabilities of z at the last look, for equal runs that no look has separated."""
    normal_cdf = scipy.special.ndtr
    if len(topics) == 1:
        edges = BIN_EDGES * z_of(ALPHA / tests)
        return edges, np.diff(normal_cdf(edges))
    edges, mass = _unrejected(topics[:-1], tests)
    later_looks = np.array([len(topics) - 2, len(topics) - 1])
    before, now = LATER_ALPHA / tests * later_looks / (later_looks + HALF_SPENT_LOOKS)
    correlation = min((topics[-2] / topics[-1]) ** 0.5, MAX_CORRELATION)
    means, sigma = correlation * (edges[1:] + edges[:-1]) / 2, (1 - correlation**2) ** 0.5
    critical = scipy.optimize.brentq(lambda z: before + mass @ p_of((z - means) / sigma) - now, 0, 20)
    edges = BIN_EDGES * critical
    return edges, np.diff(normal_cdf((edges[:, None] - means) / sigma) @ mass)


def critical_ratio(alphas: Floats) -> Floats:
    """Return the critical z-score of each significance level, as a multiple of the usual one."""
    return z_of(alphas) / z_of(ALPHA)


def p_with_looks(p: Floats, bound: Floats, alphas: Floats) -> Floats:
    """Rescale p-values so that each is under ALPHA exactly where it was under its own look's level.

    Random sign flips give no p-value below 1 / PERMUTATIONS, so lower levels are tested with its upper `bound`.
    """
    rescaled = p_of(z_of(np.minimum(p, bound)) / critical_ratio(alphas))
    return np.where(alphas < ALPHA, np.maximum(p, rescaled), p)
