"""The difference between two scores that have no topic in common. docs/statistics.md has the method."""

import numpy as np

from assay.scoring.stats.arrays import TOLERANCE, Floats, Ints
from assay.scoring.stats.intervals import TAIL, MeanStats, MeasurementError
from assay.scoring.stats.significance import least_p


def unpaired_test(
    runs: MeanStats, scores: tuple[Floats, Floats, Floats], pairs: Ints
) -> tuple[MeanStats, Floats]:
    """Return the spread of each pair's first score less its second, and its p, from each run's score and interval.

    The two intervals are combined as in Newcombe's method, so what they allow for carries over: clusters, few
    topics, skew and rare events. At other levels than 95%, the wider of Student's and Wilson's forms counts.
    """
    from scipy.special import ndtri, stdtr, stdtrit

    mean, low, high = (by_run[pairs] for by_run in scores)
    below, above = mean - low, high - mean
    reaches = np.array([np.hypot(below[:, 0], above[:, 1]), np.hypot(above[:, 0], below[:, 1])])
    nearer, squared = reaches.min(0), ndtri(TAIL) ** 2
    down, up = (reaches**2 - nearer**2) / np.maximum(reaches, TOLERANCE) / squared
    known = MeasurementError(nearer**2 / squared, np.full(len(pairs), np.inf), down, up)
    topics, turns = runs.effective_size[pairs].min(1), runs.size[pairs].min(1)
    error = np.maximum(nearer / stdtrit(topics - 1, 1 - TAIL), TOLERANCE)
    gap, span = mean[:, 0] - mean[:, 1], runs.scale[1] - runs.scale[0]
    p = np.fmax(known.p(gap), 2 * stdtr(topics - 1, -np.abs(gap) / error))
    p = np.maximum(p, least_p(topics))  # as in the paired test, a handful of topics shows nothing
    return MeanStats(topics, gap, topics * error**2, gap, gap, gap, gap, (-span, span), known, turns), p
