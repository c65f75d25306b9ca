"""Means that can be compared although the runs have scores on different topics."""

import numpy as np

from assay.scoring.stats.intervals import Floats


def topic_adjustments(values: Floats) -> Floats:
    """Return what to add to each run's mean, to allow for how hard its topics were.

    `values` has a row for each run, with NaN where it has no score. They are fitted by least squares as a run's effect
    plus a topic's. The adjusted means of two runs alone differ by their mean difference on the topics that they share.
    """
    has_score = ~np.isnan(values)
    scores = np.nan_to_num(values)
    weights = has_score / np.maximum(has_score.sum(0), 1)
    means = scores.sum(1) / np.maximum(has_score.sum(1), 1)
    normal = np.diag(has_score.sum(1)) - weights @ has_score.T
    leads = (has_score * (scores - (weights * scores).sum(0))).sum(1)
    return np.asarray(np.linalg.pinv(normal, rtol=1e-10, hermitian=True) @ (leads - normal @ means))
