"""How far a mean over topics could move on other topics like them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RESAMPLES = 4000
TAIL = 0.025


def bootstrap_interval(values: Floats) -> tuple[float, float] | None:
    """The 95% interval of the mean, by resampling; None for fewer than two values."""
    count = len(values)
    if count < 2:
        return None
    low, high = np.quantile(_resampling_weights(count) @ np.sort(values), interval_ends(count))
    mean = values.mean()  # rounding alone could otherwise put the mean of equal values outside
    return float(min(max(low, values.min()), mean)), float(max(min(high, values.max()), mean))


def interval_ends(count: int) -> tuple[float, float]:
    """The quantiles of resampled values that bound a 95% interval over `count` topics.

    Plain percentiles are too narrow for few topics, so they are widened to match Student's t (Hesterberg's
    expanded percentile interval).
    """
    from scipy.special import ndtr, stdtrit

    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, TAIL))
    return tail, 1 - tail


@lru_cache(maxsize=4)
def _resampling_weights(count: int) -> Floats:
    """Seeded, so that an interval is the same every time."""
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), size=RESAMPLES)
    return draws / np.float64(count)
