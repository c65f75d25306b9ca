"""This module draws the items that people label, with unequal inclusion probabilities."""

import numpy as np
import scipy

from assay.scoring.stats.arrays import TOLERANCE, Flags, Floats, Ints

UNIFORM_SHARE = 0.05  # this share of a budget is spread evenly, so that every item can be drawn
VARIANCE_FLOOR = 0.015  # added to a label's variance (on a scale of 0 to 1), as a confident judge can err
STEERING_ALPHA = 0.01  # for each side of the test in `is_steered`


def credit_moments(probabilities: Floats, credit: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the variance of each item's credit, given the probability of each label."""
    mean = probabilities @ credit
    return mean, np.maximum(probabilities @ credit**2 - mean**2, 0) + VARIANCE_FLOOR * np.ptp(credit) ** 2


def inclusion_probabilities(importance: Floats, budget: int) -> Floats:
    """Return probabilities that are proportional to importance, are at most 1, and add up to `budget`."""
    shares = (1 - UNIFORM_SHARE) * importance / (importance.sum() or 1) + UNIFORM_SHARE / len(importance)
    certain = np.zeros(len(shares), bool)
    while not certain.all():
        scaled = np.where(certain, 1, shares * (budget - certain.sum()) / shares[~certain].sum())
        if not (scaled[~certain] >= 1 - TOLERANCE).any():
            return scaled
        certain |= scaled >= 1 - TOLERANCE
    return np.ones(len(shares))


def draw(inclusion: Floats, answer: Ints, rng: np.random.Generator) -> Ints:
    """Return the positions of a systematic sample. Items are sorted by `answer`, so each answer gets its share."""
    order = np.lexsort((rng.random(len(inclusion)), answer))
    ends = np.cumsum(inclusion[order])
    points = rng.random() + np.arange(round(ends[-1]))
    return np.unique(order[np.minimum(np.searchsorted(ends, points, side="right"), len(order) - 1)])


def draw_texts(
    importance: Floats, text: Ints, run: Ints, answer: Ints, budget: int, rng: np.random.Generator
) -> tuple[Ints, Floats, Ints]:
    """Draw each distinct text at most once, by its importance to all the items that have it.

    Returns:
        The position of the item that represents each text, each text's inclusion probability, and the drawn positions.
    """
    _, first, text = np.unique(text, return_index=True, return_inverse=True)
    inclusion = inclusion_probabilities(np.sqrt(np.bincount(text, importance**2)), min(budget, len(first)))
    # In a fixed order, a test set that alternates easy and hard questions could give a sample of only one kind.
    rank = rng.permutation(answer.max() + 1)[answer]
    drawn = draw(inclusion, (run * (answer.max() + 1) + rank)[first], rng)
    # A label is stored with one item. Choosing it from a random answer gives no run more than its share.
    order = np.argsort(rank, kind="stable")
    representatives = order[np.unique(text[order], return_index=True)[1]]
    return representatives, inclusion, representatives[drawn]


def is_steered(inclusion: Floats, is_drawn: Flags, is_kept: Flags) -> bool:
    """Test whether a run kept so few, or so many, of the drawn items that it must have been edited in view of them.

    Such a sample is biased: once the errors that it found are fixed, what is left of it shows no errors.
    """
    drawn, kept = int(is_drawn.sum()), int((is_drawn & is_kept).sum())
    share = min(inclusion[is_kept].sum() / inclusion.sum(), 1)
    return bool(scipy.special.bdtr([kept, drawn - kept], drawn, [share, 1 - share]).min() < STEERING_ALPHA)


def serving_order(group: Ints, rng: np.random.Generator) -> Ints:
    """Shuffle the groups and keep each group's items together, so that every prefix is a random sample."""
    return np.lexsort((rng.random(len(group)), rng.permutation(group.max(initial=0) + 1)[group]))
