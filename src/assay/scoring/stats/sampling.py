"""Choosing which items people label."""

import numpy as np
from numpy.typing import NDArray

from assay.scoring.stats.arrays import Floats, Ints

EVENLY = 0.05  # this share of a budget is spread over all items, so that each has a chance
DOUBT = 0.015  # added to a label's variance on a scale from 0 to 1, as a judge can be sure and wrong
STEERED = (
    0.01  # the most often that changes which ignore a draw may be taken to follow it, in either direction
)


def credit_moments(probabilities: Floats, credit: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of each item's credit, by the judge's probabilities."""
    mean = probabilities @ credit
    return mean, np.maximum(probabilities @ credit**2 - mean**2, 0) + DOUBT * np.ptp(credit) ** 2


def inclusion_probabilities(importance: Floats, budget: int) -> Floats:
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


def draw_texts(
    importance: Floats, text: Ints, run: Ints, answer: Ints, budget: int, rng: np.random.Generator
) -> tuple[Ints, Floats, Ints]:
    """Draw each text at most once, by its importance to all the items that have it.

    A run's answers are lined up at random. In a fixed order, a sample of every other question would take all the easy
    ones, or none, from a test set that alternates them with hard ones.

    Returns:
        For each text, the position of the item that it is asked as, and its chance; and the positions of those drawn.
    """
    _, first, text = np.unique(text, return_index=True, return_inverse=True)
    chance = inclusion_probabilities(np.sqrt(np.bincount(text, importance**2)), min(budget, len(first)))
    place = rng.permutation(answer.max() + 1)[answer]
    drawn = draw(chance, (run * (answer.max() + 1) + place)[first], rng)
    # A label is stored with one item. That is in a random one of the answers, so that no run gets more than its share.
    order = np.argsort(place, kind="stable")
    asked = order[np.unique(text[order], return_index=True)[1]]
    return asked, chance, asked[drawn]


def is_steered(chance: Floats, is_drawn: NDArray[np.bool_], is_kept: NDArray[np.bool_]) -> bool:
    """Whether a run kept so few, or so many, of the drawn items that it must have been changed in the light of them.

    Once the errors that a sample found are fixed, what is left of the sample says that there are none.
    """
    from scipy.special import bdtr

    drawn, kept = int(is_drawn.sum()), int((is_drawn & is_kept).sum())
    share = min(chance[is_kept].sum() / chance.sum(), 1)
    return bool(min(bdtr(kept, drawn, share), bdtr(drawn - kept, drawn, 1 - share)) < STEERED)


def serving_order(group: Ints, rng: np.random.Generator) -> Ints:
    """Groups in random order, and each group's items together, so that any beginning is a random sample."""
    return np.lexsort((rng.random(len(group)), rng.permutation(group.max(initial=0) + 1)[group]))
