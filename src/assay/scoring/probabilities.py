"""This module reads a judge's probabilities, for sampling and for comparisons."""

from array import array
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from assay.data.snapshot import LabelSet
from assay.records import ItemId
from assay.scoring.stats.arrays import Floats, positions

# Soft labels raise the probabilities to this power, and normalise them. A judge's slight doubts follow an answer's
# style, and only its strong doubts follow errors.
SHARPNESS = 2
ASSUMED_CONFIDENCE = 0.8  # of a label that came with no probabilities
REVIEW_CONFIDENCE = 0.5  # of such a label that its judge marked for review


class SoftTable(Mapping[ItemId, Sequence[float]]):
    """A soft table holds soft labels in one array, since there can be millions."""

    def __init__(self, rows: dict[ItemId, int], table: Floats) -> None:
        self.rows, self.table = rows, table

    @classmethod
    def of(cls, soft: Mapping[ItemId, Sequence[float]], labels: int) -> "SoftTable":
        if isinstance(soft, cls):
            return soft
        return cls(positions(soft), np.reshape([*soft.values()], (-1, labels)))

    def __getitem__(self, key: ItemId) -> Sequence[float]:
        return tuple(self.table[self.rows[key]])

    def __iter__(self) -> Iterator[ItemId]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def by_probabilities(
    label_set: LabelSet, certain: Collection[ItemId] = (), sharpness: float = SHARPNESS
) -> LabelSet:
    """Return the label set with soft labels from the judge's probabilities, except on the `certain` items."""
    size = len(label_set.rubric.values)
    keys, flat = [], array("d")
    for key, probabilities in label_set.probabilities():
        if len(probabilities) == size and key not in certain:
            keys.append(key)
            flat.extend(probabilities)
    powers = np.reshape(flat, (-1, size)) ** sharpness
    soft = powers / np.maximum(powers.sum(1, keepdims=True), 1e-300)
    return replace(label_set, soft=SoftTable(positions(keys), soft), cache={})


def judge_probabilities(model: LabelSet, keys: Sequence[ItemId]) -> Floats:
    """Return a row for each item with the probability of each label, which is uniform where the model gave no label."""
    values = model.rubric.values
    table = np.full((len(keys), len(values)), 1 / len(values))
    for row, key in zip(table, keys, strict=True):
        if model.values.get(key) in values:
            label = model.labels[key].label
            confidence = REVIEW_CONFIDENCE if label.review else ASSUMED_CONFIDENCE
            other = (1 - confidence) / (len(values) - 1)
            row[:] = label.probabilities or np.where(np.equal(values, label.value), confidence, other)
    return table
