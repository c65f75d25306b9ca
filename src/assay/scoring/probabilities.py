"""A judge's probabilities, as comparisons use them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from assay.data.snapshot import LabelSet
from assay.records import ItemId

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
