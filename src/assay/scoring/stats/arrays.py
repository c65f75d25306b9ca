"""Scores on uneven sets of topics: where a question has several copies, or runs were asked different ones."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Groups = NDArray[np.int64] | None  # each topic's conversation, numbered from 0; None where all stand alone
TOLERANCE = 1e-9


def merged_copies(values: Floats, copies: Groups) -> Floats:
    """Put the mean of a question's copies in the column of the first, and NaN in the others, so that it weighs once."""
    if copies is None:
        return values
    counts = sums_by(copies, (~np.isnan(values)).astype(float))
    merged = np.full(values.shape, np.nan)
    merged[:, np.unique(copies, return_index=True)[1]] = sums_by(copies, values) / np.where(
        counts, counts, np.nan
    )
    return merged


def leads(values: Floats, others: Floats) -> Floats:
    """Return, for each row of `values` and each of `others`, the sum of its leads on the topics that both have."""
    has_own, has_other = (~np.isnan(values)).astype(float), (~np.isnan(others)).astype(float)
    return np.asarray(np.nan_to_num(values) @ has_other.T - has_own @ np.nan_to_num(others).T)


def runs_ahead(values: Floats) -> Ints:
    """Return, for each run, how many others have the higher mean on the topics that the two share."""
    return np.asarray((leads(values, values) > TOLERANCE).sum(0))


def sums_by(groups: NDArray[np.int64], values: Floats) -> Floats:
    """Each row's sum over each group of its columns."""
    size = int(groups.max(initial=-1)) + 1
    sums = [np.bincount(groups, row, size) for row in np.nan_to_num(values)]
    return np.array(sums, float).reshape(len(values), size)


def numbered(values: Iterable[object]) -> Ints:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)
