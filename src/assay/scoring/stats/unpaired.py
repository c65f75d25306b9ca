"""The difference between two scores that have no topic in common. docs/statistics.md has the method."""

import numpy as np

from assay.scoring.stats.intervals import TAIL, TIE, Floats, KnownError, Spread
from assay.scoring.stats.sampling import Ints


def spread_of_unpaired(runs: Spread, scores: tuple[Floats, Floats, Floats], pairs: Ints) -> Spread:
    """Return the spread of each pair's first score less its second, given each run's score and interval.

    The two intervals are combined as in Newcombe's method, so what they allow for carries over: clusters, few
    topics, skew and rare events. The result is held as a known error that reaches just as far each way.
    """
    from scipy.special import ndtri, stdtrit

    mean, low, high = (by_run[pairs] for by_run in scores)
    below, above = mean - low, high - mean
    reaches = np.array([np.hypot(below[:, 0], above[:, 1]), np.hypot(above[:, 0], below[:, 1])])
    squares, topics = (high - low) ** 2 + TIE, runs.topics[pairs]
    freedom = squares.sum(1) ** 2 / (squares**2 / np.maximum(topics - 1, 1)).sum(1)  # Welch's
    nearer = reaches.min(0)
    down, up = (reaches**2 - nearer**2) / np.maximum(reaches, TIE) / ndtri(TAIL) ** 2
    known = KnownError((nearer / stdtrit(freedom, TAIL)) ** 2, freedom, down, up)
    gap, span = mean[:, 0] - mean[:, 1], runs.scale[1] - runs.scale[0]
    turns = runs.turns[pairs].min(1)
    return Spread(topics.min(1), gap, 0 * gap, gap, gap, gap, gap, (-span, span), known, turns)
