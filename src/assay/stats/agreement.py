"""How far judges agree. A label is its position on the scale. NaN means that there is too little to tell."""

import numpy as np

from assay.stats.intervals import Floats
from assay.stats.sampling import Ints


def confusion(first: Ints, second: Ints, labels: int) -> Ints:
    return np.bincount(first * labels + second, minlength=labels**2).reshape(labels, labels)


def kappa(table: Ints, *, weighted: bool = False) -> float:
    """Cohen's. Weighted, a disagreement costs the square of its size."""
    steps = np.subtract.outer(np.arange(len(table)), np.arange(len(table)))
    cost = steps**2 if weighted else steps != 0
    by_luck = (np.outer(table.sum(1), table.sum(0)) * cost).sum() / max(table.sum(), 1)
    return float(1 - (table * cost).sum() / by_luck) if by_luck else np.nan


def alpha(counts: Ints) -> float:
    """Krippendorff's, for ordered labels. `counts` says how many judges gave each item each label."""
    counts = counts[counts.sum(1) >= 2]
    totals = counts.sum(0)
    ranks = np.cumsum(totals) - totals / 2
    cost = np.subtract.outer(ranks, ranks) ** 2
    together = (counts / (counts.sum(1, keepdims=True) - 1)).T @ counts
    by_luck = totals @ cost @ totals / max(totals.sum() - 1, 1)
    return float(1 - (together * cost).sum() / by_luck) if by_luck else np.nan


def tau(first: Floats, second: Floats) -> float:
    """Kendall's tau-b, over the places where both have a value."""
    from scipy.stats import kendalltau

    both = ~np.isnan(first + second)
    return float(kendalltau(first[both].round(12), second[both].round(12))[0]) if both.sum() >= 2 else np.nan


def clustered_slope(x: Floats, y: Floats, cluster: Ints) -> tuple[float, float]:
    """The slope of y on x through the origin, and half its 95% interval, as items of one topic err together."""
    from scipy.special import stdtrit

    if not x.any():
        return np.nan, np.nan
    slope, count = x @ y / (x @ x), len(np.unique(cluster))
    sums = np.bincount(cluster, x * (y - slope * x))
    error = np.sqrt(sums @ sums * count / max(count - 1, 1)) / (x @ x)
    return float(slope), float(stdtrit(count - 1, 0.975) * error)
