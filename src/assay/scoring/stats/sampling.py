"""Choosing which items people label."""

import numpy as np
from numpy.typing import NDArray

from assay.scoring.stats.intervals import Floats

Ints = NDArray[np.int64]

EVENLY = 0.05  # this share of a budget is spread over all items, so that each has a chance
DOUBT = 0.015  # added to a label's variance on a scale from 0 to 1, as a judge can be sure and wrong


def expected(probabilities: Floats, credit: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of each item's credit, by the judge's probabilities."""
    mean = probabilities @ credit
    return mean, np.maximum(probabilities @ credit**2 - mean**2, 0) + DOUBT * np.ptp(credit) ** 2


def chances(importance: Floats, budget: int) -> Floats:
    """Each item's chance of being drawn: in proportion to its importance, at most 1, and `budget` in all."""
    shares = (1 - EVENLY) * importance / (importance.sum() or 1) + EVENLY / len(importance)
    certain = np.zeros(len(shares), bool)
    while not certain.all():
        scaled = np.where(certain, 1, shares * (budget - certain.sum()) / shares[~certain].sum())
        if not (scaled[~certain] >= 1 - 1e-9).any():
            return scaled
        certain |= scaled >= 1 - 1e-9
    return np.ones(len(shares))


def draw(chance: Floats, answer: Ints, rng: np.random.Generator) -> Ints:
    """The positions of the items drawn, by systematic sampling.

    Items are lined up by `answer`, and at random within one, so that every run and topic gets its share.
    """
    order = np.lexsort((rng.random(len(chance)), answer))
    ends = np.cumsum(chance[order])
    points = rng.random() + np.arange(round(ends[-1]))
    return np.unique(order[np.minimum(np.searchsorted(ends, points, side="right"), len(order) - 1)])


def serving_order(group: Ints, rng: np.random.Generator) -> Ints:
    """Groups in random order, and each group's items together, so that any beginning is a random sample."""
    return np.lexsort((rng.random(len(group)), rng.permutation(group.max(initial=0) + 1)[group]))
