"""This module defines the array types of the statistics, and operations that group arrays."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Groups = Ints | None  # each topic's group, numbered from 0; None if every topic is a group of its own
Matrix = Any  # a SciPy sparse array with a row for each item

TOLERANCE = 1e-9  # scores that differ by less are equal

_T = TypeVar("_T")


def numbered(values: Iterable[object]) -> Ints:
    """Encode values as integers from 0, in order of first appearance."""
    numbers: dict[object, int] = {}
    return np.fromiter((numbers.setdefault(value, len(numbers)) for value in values), np.int64)


def positions(values: Iterable[_T]) -> dict[_T, int]:
    return {value: position for position, value in enumerate(values)}


def evenly_spaced(values: list[_T], limit: int) -> list[_T]:
    """Return at most `limit` of the values, taken at equal steps."""
    return values[:: -(-len(values) // limit) or 1]


def indicators(numbers: Ints) -> Matrix:
    """Return the one-hot encoding of the numbers."""
    starts = np.arange(len(numbers) + 1, dtype=np.int32)
    return scipy.sparse.csr_array((np.ones(len(numbers)), numbers.astype(np.int32), starts))


def map_arrays(function: Callable[..., Any], *records: _T) -> _T:
    """Apply a function to the corresponding arrays of nested named tuples. Other fields come from the first."""
    first: Any = records[0]
    if hasattr(first, "_fields"):
        fields = zip(*cast(Any, records), strict=True)
        return cast(_T, first._make(map_arrays(function, *field) for field in fields))
    return cast(_T, function(*records) if isinstance(first, np.ndarray) else first)


def sums_by(groups: Ints, values: Floats | Flags) -> Floats:
    """Sum each row over each group of its columns, counting NaN as 0."""
    size = int(groups.max(initial=-1)) + 1
    sums = [np.bincount(groups, row, size) for row in np.nan_to_num(values)]
    return np.array(sums, float).reshape(len(values), size)


def means_by(groups: Ints, values: Floats) -> tuple[Floats, Floats]:
    """Return each row's mean over each group of its columns, and the number of values in that mean."""
    counts = sums_by(groups, ~np.isnan(values))
    return sums_by(groups, values) / np.where(counts, counts, np.nan), counts


def merged_copies(values: Floats, copies: Groups) -> Floats:
    """Put the mean of a question's copies in the column of the first, and NaN in the others, so that it counts once."""
    if copies is None:
        return values
    merged = np.full(values.shape, np.nan)
    merged[:, np.unique(copies, return_index=True)[1]] = means_by(copies, values)[0]
    return merged


def leads(values: Floats, others: Floats) -> Floats:
    """Sum the differences between each row of `values` and each row of `others`, over the topics that both have."""
    has_own, has_other = (~np.isnan(values)).astype(float), (~np.isnan(others)).astype(float)
    return np.asarray(np.nan_to_num(values) @ has_other.T - has_own @ np.nan_to_num(others).T)


def runs_ahead(values: Floats) -> Ints:
    """Count, for each run, the other runs that have a higher mean on the topics that the two share."""
    return np.asarray((leads(values, values) > TOLERANCE).sum(0))
