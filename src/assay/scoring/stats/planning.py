"""About how much more work would reach a goal."""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from assay.scoring.stats.arrays import TOLERANCE, Floats
from assay.scoring.stats.prediction_powered import Population

Z_POWER = 0.84  # a goal that is met with this many standard errors to spare is met four times in five
MOST_TOPICS = 10_000_000
COMPLETIONS = 100
# A sample seldom has two labels of one answer to compare, so this share of them is taken to turn out alike.
TOGETHER = 0.5


def more_labels(variance: float, allowed: float, labels: int, items: int) -> int | None:
    """The variance from sampling labels goes as 1/labels − 1/items. None if no number is enough."""
    if variance <= allowed:
        return 0
    if allowed < 0 or not 0 < labels < items:
        return None
    unit = variance / (1 / labels - 1 / items)
    return math.ceil(1 / (allowed / unit + 1 / items) - 1e-9) - labels


def more_topics(topics: int, is_enough: Callable[[int], bool]) -> int | None:
    """For a goal that `topics` have not reached: at least 1, or None if no number is enough."""
    counts = range(topics + 1, MOST_TOPICS)
    return 1 + bisect_left(counts, True, key=is_enough) if is_enough(MOST_TOPICS) else None


def completions(
    weight: Floats,
    items: Population,
    total: float,
    variance: float,
    inflation: float,
    rng: np.random.Generator,
) -> Floats:
    """Simulate the credit that people would give each item, in a row for each way that labelling could turn out.

    Σ weight × credit has the mean `total` and about that `variance`. The guesses are moved to meet it, and a label is
    drawn about each, as far off as those in the sample were. The items' groups are their answers.
    """
    bottom, top = items.scale
    guess = np.where(items.known, items.observed, items.guess)
    wanted = rng.normal(total, variance**0.5, (COMPLETIONS, 1)) - weight @ guess
    room = ~items.known * (np.where(wanted * weight > 0, top, bottom) - guess)
    reach = np.abs(room) @ np.abs(weight)
    mean = guess + room * np.minimum(np.abs(wanted) / np.maximum(reach[:, None], TOLERANCE), 1)
    # A label at one end of the scale or the other has the most variance that there can be.
    most = np.maximum((guess - bottom) * (top - guess), TOLERANCE)
    share = ~items.known * np.minimum(max(inflation, 1) * items.variance / most, 1)
    own, of_answers = rng.uniform(bottom, top, (2, *mean.shape))
    answer = np.unique(items.group, return_inverse=True)[1]
    luck = np.where(rng.random(mean.shape) < TOGETHER, of_answers[:, answer], own)
    ends = np.where(luck < mean, top, bottom)
    return np.asarray(mean + np.sqrt(share) * (ends - mean))
