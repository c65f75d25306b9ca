"""A judge's probabilities, as comparisons use them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from assay.data.snapshot import LabelSet
from assay.records import ItemId
from assay.scoring.stats.arrays import Floats

# Probabilities are raised to this power, and scaled to add up to 1 again. A judge's slight doubts go with an answer's
# style, and its strong ones with errors.
SHARPNESS = 2


def by_probabilities(
    label_set: LabelSet, certain: Collection[ItemId] = (), sharpness: float = SHARPNESS
) -> LabelSet:
    """Return the labels so that each counts by the judge's probabilities, unless it is one of the `certain`."""
    size = len(label_set.rubric.values)
    given = {
        key: own for key, own in label_set.probabilities().items() if key not in certain and len(own) == size
    }
    powers = np.array(list(given.values())).reshape(-1, size) ** sharpness
    soft = powers / np.maximum(powers.sum(1, keepdims=True), 1e-300)
    return replace(label_set, soft=dict(zip(given, soft.tolist(), strict=True)), cache={})


STATED = 0.8  # the chance taken for a label that came with no probabilities
DOUBTFUL = 0.5  # and for one that its judge marked for an expert


def judge_probabilities(model: LabelSet, keys: Sequence[ItemId]) -> Floats:
    """For each item, the chance of each label. Where the model gave none, all are alike."""
    values = model.rubric.values
    table = np.full((len(keys), len(values)), 1 / len(values))
    for row, key in zip(table, keys, strict=True):
        if model.values.get(key) in values:
            label = model.labels[key].label
            if label.probabilities:
                row[:] = label.probabilities
            else:
                sure = DOUBTFUL if label.review else STATED
                row[:] = (1 - sure) / (len(values) - 1)
                row[values.index(label.value)] = sure
    return table
