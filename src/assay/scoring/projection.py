"""What labelling the rest of a study could make of a corrected score, or of the difference of two."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from assay.scoring.corrected import CorrectedGrid
from assay.scoring.stats.arrays import Floats, merged_copies
from assay.scoring.stats.intervals import MeanStats, Scale, mean_stats
from assay.scoring.stats.planning import completions


class Projection(NamedTuple):
    values: Floats  # a row for each way that the labels could turn out, and a column for each topic
    stats: MeanStats  # of each row
    sampled: int  # the texts that bear on it, and have a sampled label
    unlabelled: int  # and those that have none


def project_labelling(grid: CorrectedGrid, rows: list[int], variance: float, scale: Scale) -> Projection:
    """Simulate one run's score, or the first of two less the second, whose labels leave it this `variance` now."""
    from scipy import sparse

    shares, items = grid.shares, grid.population
    sign = np.zeros(len(grid.runs))
    sign[rows] = (1, -1)[: len(rows)]
    estimates = sign[rows] @ merged_copies(grid.estimates, grid.copies)[rows]
    offsets, (at, _) = sign[rows] @ shares.offsets[rows], shares.in_common(rows)
    is_scored, items = ~np.isnan(offsets), replace(items, group=shares.cells).only(at)
    _, first, text = np.unique(
        at if items.text is None else items.text, return_index=True, return_inverse=True
    )
    texts = items.only(first)
    in_topics = sparse.csr_array(
        (sign[items.run] * shares.in_question[at], (shares.questions[at], text)), (len(offsets), len(first))
    )
    weight, total = in_topics.sum(0) / is_scored.sum(), float(np.nanmean(estimates - offsets))
    credit = completions(weight, texts, total, variance, grid.ppi.inflation, np.random.default_rng(0))
    values = offsets + credit @ in_topics.T
    at_stake = weight.round(12) != 0
    sampled, unlabelled = (int((at_stake & flags).sum()) for flags in (texts.sampled, ~texts.known))
    return Projection(values, mean_stats(values, scale, grid.clusters), sampled, unlabelled)
