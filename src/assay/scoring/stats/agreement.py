"""How far judges agree. A label is its position on the scale. NaN means that there is too little to tell."""

import numpy as np

from assay.scoring.stats.arrays import Floats, Ints


def confusion(first: Ints, second: Ints, labels: int, weights: Floats | None = None) -> Floats:
    return np.bincount(first * labels + second, weights, labels**2).reshape(labels, labels).astype(float)


def kappa(table: Floats, *, weighted: bool = False) -> float:
    """Cohen's. Weighted, a disagreement costs the square of its size."""
    steps = np.subtract.outer(np.arange(len(table)), np.arange(len(table)))
    cost = steps**2 if weighted else steps != 0
    by_luck = (np.outer(table.sum(1), table.sum(0)) * cost).sum() / max(table.sum(), 1)
    return float(1 - (table * cost).sum() / by_luck) if by_luck else np.nan


def alpha(counts: Ints, weights: Floats | None = None) -> float:
    """Krippendorff's, for ordered labels. `counts` says how many judges gave each item each label."""
    is_shared = counts.sum(1) >= 2
    counts = counts[is_shared]
    weighted = counts if weights is None else counts * weights[is_shared, None]
    totals = weighted.sum(0)
    ranks = np.cumsum(totals) - totals / 2
    cost = np.subtract.outer(ranks, ranks) ** 2
    together = (weighted / (counts.sum(1, keepdims=True) - 1)).T @ counts
    by_luck = totals @ cost @ totals / max(totals.sum() - 1, 1)
    return float(1 - (together * cost).sum() / by_luck) if by_luck else np.nan


def tau(first: Floats, second: Floats) -> float:
    """Kendall's tau-b, over the places where both have a value."""
    from scipy.stats import kendalltau

    both = ~np.isnan(first + second)
    return float(kendalltau(first[both].round(12), second[both].round(12))[0]) if both.sum() >= 2 else np.nan


def clustered_slope(x: Floats, y: Floats, cluster: Ints, weights: Floats) -> tuple[float, float]:
    """The slope of y on x through the origin, and half its 95% interval, as items of one topic err together."""
    from scipy.special import stdtrit

    if not (weighted := weights * x).any():
        return np.nan, np.nan
    slope, count = weighted @ y / (weighted @ x), len(np.unique(cluster))
    errors = weighted * (y - slope * x)
    sums = np.bincount(cluster, errors)
    # Few topics can happen to err alike, so it is never taken to be surer than for independent items.
    error = np.sqrt(max(sums @ sums, errors @ errors) * count / max(count - 1, 1)) / (weighted @ x)
    return float(slope), float(stdtrit(count - 1, 0.975) * error)
