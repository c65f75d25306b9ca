"""This module estimates how many more labels or topics would reach a goal."""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from assay.scoring.stats.arrays import TOLERANCE, Floats
from assay.scoring.stats.prediction_powered import Population

Z_POWER = 0.84  # a margin of this many standard errors gives 80% power
MAX_TOPICS = 10_000_000
SIMULATIONS = 100
CORRELATED_SHARE = 0.5  # of one answer's labels; it is assumed, since a sample seldom has two of them


def more_labels(variance: float, allowed: float, labels: int, items: int) -> int | None:
    """Return how many more labels bring the variance down to `allowed`, or None if no number does.

    The variance from sampling is proportional to 1 / labels − 1 / items.
    """
    if variance <= allowed:
        return 0
    if allowed < 0 or not 0 < labels < items:
        return None
    unit_variance = variance / (1 / labels - 1 / items)
    return math.ceil(1 / (allowed / unit_variance + 1 / items) - TOLERANCE) - labels


def more_topics(topics: int, is_enough: Callable[[int], bool]) -> int | None:
    """Return the fewest further topics (at least 1) whose total satisfies `is_enough`, or None if no number does."""
    counts = range(topics + 1, MAX_TOPICS)
    return 1 + bisect_left(counts, True, key=is_enough) if is_enough(MAX_TOPICS) else None


def simulate_credit(
    weight: Floats, items: Population, total: float, variance: float, inflation: float
) -> Floats:
    """Simulate the credit that people would give every item, with a row for each simulation.

    Each row draws Σ weight × credit from a normal distribution with mean `total` and this `variance`, shifts the
    predictions to match it, and adds errors as large as those in the sample. The items' groups must be their answers.
    """
    rng, (bottom, top) = np.random.default_rng(0), items.scale
    start = np.where(items.known, items.observed, items.prediction)
    shift = rng.normal(total, variance**0.5, (SIMULATIONS, 1)) - weight @ start
    headroom = ~items.known * (np.where(shift * weight > 0, top, bottom) - start)
    max_shift = np.abs(headroom) @ np.abs(weight)
    mean = start + headroom * np.minimum(np.abs(shift) / np.maximum(max_shift[:, None], TOLERANCE), 1)
    # A label that is always at one end of the scale or the other has the largest possible variance.
    max_variance = np.maximum((start - bottom) * (top - start), TOLERANCE)
    share = ~items.known * np.minimum(max(inflation, 1) * items.variance / max_variance, 1)
    item_noise, answer_noise = rng.uniform(bottom, top, (2, *mean.shape))
    answer = np.unique(items.group, return_inverse=True)[1]
    noise = np.where(rng.random(mean.shape) < CORRELATED_SHARE, answer_noise[:, answer], item_noise)
    return np.asarray(mean + np.sqrt(share) * (np.where(noise < mean, top, bottom) - mean))
