"""These statistics measure agreement between judges. A label is a position on its scale; NaN means too little data."""

import numpy as np
import scipy

from assay.scoring.stats.arrays import Floats, Ints


def confusion(first: Ints, second: Ints, labels: int, weights: Floats | None = None) -> Floats:
    """Return the confusion matrix, with a row for each of the first judge's labels."""
    return np.bincount(first * labels + second, weights, labels**2).reshape(labels, labels).astype(float)


def kappa(table: Floats, *, weighted: bool = False) -> float:
    """Return Cohen's kappa for a confusion matrix, with quadratic weights if `weighted`."""
    steps = np.subtract.outer(np.arange(len(table)), np.arange(len(table)))
    cost = steps**2 if weighted else steps != 0
    expected = (np.outer(table.sum(1), table.sum(0)) * cost).sum() / max(table.sum(), 1)
    return float(1 - (table * cost).sum() / expected) if expected else np.nan


def alpha(counts: Ints, weights: Floats | None = None) -> float:
    """Return Krippendorff's ordinal alpha. `counts` says how many judges gave each item each label."""
    is_shared = counts.sum(1) >= 2
    counts = counts[is_shared]
    weighted = counts if weights is None else counts * weights[is_shared, None]
    totals = weighted.sum(0)
    ranks = np.cumsum(totals) - totals / 2
    cost = np.subtract.outer(ranks, ranks) ** 2
    coincidences = (weighted / (counts.sum(1, keepdims=True) - 1)).T @ counts
    expected = totals @ cost @ totals / max(totals.sum() - 1, 1)
    return float(1 - (coincidences * cost).sum() / expected) if expected else np.nan


def tau(first: Floats, second: Floats) -> float:
    """Return Kendall's tau-b over the positions where both arrays have a value."""
    both = np.array([first, second])[:, ~np.isnan(first + second)].round(12)
    return float(scipy.stats.kendalltau(*both)[0]) if both.shape[1] >= 2 else np.nan


def clustered_slope(x: Floats, y: Floats, cluster: Ints, weights: Floats) -> tuple[float, float]:
    """Return the slope of y on x through the origin, and the half-width of its cluster-robust 95% interval."""
    weighted = weights * x
    if not weighted.any():
        return np.nan, np.nan
    slope, count = weighted @ y / (weighted @ x), len(np.unique(cluster))
    residuals = weighted * (y - slope * x)
    sums = np.bincount(cluster, residuals)
    # With few clusters the robust variance can be too small, so that of independent items is its floor.
    error = np.sqrt(max(sums @ sums, residuals @ residuals) * count / max(count - 1, 1)) / (weighted @ x)
    return float(slope), float(scipy.special.stdtrit(count - 1, 0.975) * error)
