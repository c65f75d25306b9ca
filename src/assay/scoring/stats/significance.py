"""Paired sign-flip tests. `gaps` has a row of differences for each pair of runs, and 0 where a topic has none."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from assay.scoring.stats.arrays import TOLERANCE, Floats

ALPHA = 0.05
FEWEST_TOPICS = 6  # with fewer, no p is under LEVEL
PERMUTATIONS = 5000
MOST_FOR_EXACT = 13  # with up to this many topics that differ, every way to flip them is tried
_AT_ONCE = 500_000  # numbers in one batch of flips


def studentised(gaps: Floats) -> Floats:
    """Each row over the root of its sum of squares, which no flip changes. Its sum then rises with Student's t."""
    gaps = np.where(np.abs(gaps) > TOLERANCE, gaps, 0)
    return np.asarray(gaps / np.maximum(np.linalg.norm(gaps, axis=1, keepdims=True), TOLERANCE))


def paired_p(gaps: Floats, seed: int = 0) -> Floats:
    """Each pair's own two-sided p. It is the same whichever other pairs are tested with it."""
    parts = studentised(gaps)
    is_few = np.count_nonzero(parts, axis=1) <= MOST_FOR_EXACT
    # Ties take no part, so they go to the back and are cut off.
    few = np.take_along_axis(parts[is_few], np.argsort(parts[is_few] == 0, axis=1)[:, :MOST_FOR_EXACT], 1)
    p = np.ones(len(parts))
    p[is_few] = _as_large(few[:, few.any(0)], seed, of_largest=False)
    p[~is_few] = _as_large(parts[~is_few], seed, of_largest=False)
    return p


def max_t_p(gaps: Floats, seed: int = 0) -> Floats:
    """Westfall and Young's step-down: how often a flip gives any pair that is no clearer than this one so large a t.

    All pairs share each flip, so runs that are alike count as little more than one.
    """
    parts = studentised(gaps)
    order = np.argsort(np.abs(parts.sum(1)), kind="stable")
    shares = _as_large(parts[np.ix_(order, parts.any(0))], seed, of_largest=True)
    p = np.empty(len(parts))
    p[order] = np.maximum.accumulate(shares[::-1])[::-1]
    return p


def hoeffding_bound(gaps: Floats) -> Floats:
    """Return Hoeffding's upper bound on each pair's own p, which can be smaller than any that random flips give."""
    return np.asarray(2 * np.exp(-(studentised(gaps).sum(1) ** 2) / 2))


def holm(p: Floats) -> Floats:
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def least_p(topics: Floats) -> Floats:
    """That of a run which wins on every one of so many topics."""
    return np.minimum(2.0 ** (1 - topics), 1)


def p_with_bias(p: Floats, gaps: Floats, allowance: Floats) -> Floats:
    """Return p with the judge's bias as a second error, which is within the allowance 95 times in 100.

    The two errors add in quadrature. So a gap within the allowance is never significant, however small p was.
    """
    from scipy.special import ndtr, ndtri

    with np.errstate(divide="ignore", invalid="ignore"):
        squared = ndtri(p / 2) ** -2.0 + (allowance / gaps / ndtri(ALPHA / 2)) ** 2
        return np.where(allowance > 0, np.nan_to_num(2 * ndtr(-(squared**-0.5)), nan=1), p)


def alpha_with_bias(level: float, gap: float, allowance: float) -> float:
    """Return what p must be under, for `beyond_bias` to give one under `level`; or 0 if none would do."""
    from scipy.special import ndtr, ndtri

    if not allowance:
        return level
    squared = ndtri(level / 2) ** -2.0 - (allowance / max(abs(gap), TOLERANCE) / ndtri(ALPHA / 2)) ** 2
    return float(2 * ndtr(-(squared**-0.5))) if squared > 0 else 0.0


def consistent_interval(
    mean: Floats, ends: tuple[Floats, Floats], p: Floats, level: float
) -> tuple[Floats, Floats]:
    """An interval that leaves out 0 just where p is under `level`.

    Near the border the two can disagree. There the end toward 0 is put where that p implies.
    """
    from scipy.special import ndtri

    low, high = ends
    errors_from_zero = np.clip(-ndtri(p / 2), 1, 8)
    implied = mean * (1 + ndtri(level / 2) / errors_from_zero)
    disagree = ((low > 0) | (high < 0)) != (p < level)
    disagree &= ~np.isnan(low)
    return np.where(disagree & (mean > 0), implied, low), np.where(disagree & (mean < 0), implied, high)


def _as_large(parts: Floats, seed: int, *, of_largest: bool) -> Floats:
    """For each row, the share of flips whose sum is as far from 0: its own, or the largest up to that row."""
    if not parts.size:
        return np.ones(len(parts))
    seen, topics = np.abs(parts.sum(1)) - TOLERANCE, parts.shape[1]
    # Random flips are joined by the signs as they are, which keeps p valid and above 0.
    flips = 0 if topics <= MOST_FOR_EXACT else 1
    as_large = np.full(len(parts), flips)
    for signs in _signs(topics, seed, max(_AT_ONCE // max(parts.shape), 1)):
        sums = np.abs(signs @ parts.T)
        as_large += ((np.maximum.accumulate(sums, axis=1) if of_largest else sums) >= seen).sum(0)
        flips += len(signs)
    return np.asarray(as_large / flips)


def _signs(topics: int, seed: int, at_once: int) -> Iterator[Floats]:
    """Rows of 1 and -1. They are kept as bits, and are the same for any size of batch."""
    if topics <= MOST_FOR_EXACT:
        packed = _every_flip(topics)
    else:
        packed = np.random.default_rng(seed).integers(
            256, size=(PERMUTATIONS, -(-topics // 8)), dtype=np.uint8
        )
    for start in range(0, len(packed), at_once):
        yield 1.0 - 2.0 * np.unpackbits(packed[start : start + at_once], axis=1, count=topics)


@cache
def _every_flip(topics: int) -> np.ndarray:
    """Half of them will do, as flipping all the signs changes no sum's size."""
    return np.packbits((np.arange(2 ** (topics - 1))[:, None] >> np.arange(topics)) & 1, axis=1)
