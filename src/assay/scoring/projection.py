"""This module simulates what a corrected score, or a difference of two, would be once every item had a label."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from assay.scoring.corrected import CorrectedGrid
from assay.scoring.stats.arrays import Floats, merged_copies
from assay.scoring.stats.intervals import MeanStats, Scale, mean_stats
from assay.scoring.stats.planning import simulate_credit


class Projection(NamedTuple):
    values: Floats  # a row for each simulation, and a column for each topic
    stats: MeanStats  # of each row
    sampled: int  # the number of texts that affect the result, and have a sampled label
    unlabelled: int  # and the number that have no label


def project_labelling(grid: CorrectedGrid, rows: list[int], variance: float, scale: Scale) -> Projection:
    """Simulate one run's score, or the first of two minus the second, whose present variance from labels is given."""
    weights, sign = grid.weights, np.zeros(len(grid.runs))
    sign[rows] = (1, -1)[: len(rows)]
    estimates = sign[rows] @ merged_copies(grid.estimates, grid.copies)[rows]
    offsets, (at, _) = sign[rows] @ weights.offsets[rows], weights.in_common(rows)
    items = replace(grid.population, group=weights.cells).only(at)
    text = at if items.text is None else items.text
    _, first, text = np.unique(text, return_index=True, return_inverse=True)
    entries = sign[items.run] * weights.in_question[at], (weights.questions[at], text)
    in_topics, texts = scipy.sparse.csr_array(entries, (len(offsets), len(first))), items.only(first)
    weight, total = in_topics.sum(0) / (~np.isnan(offsets)).sum(), float(np.nanmean(estimates - offsets))
    values = offsets + simulate_credit(weight, texts, total, variance, grid.ppi.inflation) @ in_topics.T
    matters = weight.round(12) != 0
    sampled, unlabelled = int((matters & texts.sampled).sum()), int((matters & ~texts.known).sum())
    return Projection(values, mean_stats(values, scale, grid.clusters), sampled, unlabelled)
