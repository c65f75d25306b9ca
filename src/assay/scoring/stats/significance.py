"""This module tests differences between runs, and corrects for multiple comparisons and for a judge's bias.

`gaps` always has a row of per-topic differences for each pair of runs, with 0 where a topic has no difference.
"""

from functools import cache

import numpy as np
import scipy
from numpy.typing import NDArray

from assay.scoring.stats.arrays import TOLERANCE, Floats, Ints
from assay.scoring.stats.intervals import TAIL, MeanStats, MeasurementError

ALPHA = 0.05
FEWEST_TOPICS = 6  # with fewer, no p-value is under ALPHA
PERMUTATIONS = 5000
MAX_EXACT_TOPICS = 13  # if no more topics than this differ, the test enumerates every sign flip
_BLOCK_SIZE = 250_000  # the most numbers in one block of flips or of their sums


def studentised(gaps: Floats) -> Floats:
    """Divide each row by its norm, which no sign flip changes. The row's sum then rises with Student's t."""
    gaps = np.where(np.abs(gaps) > TOLERANCE, gaps, 0)
    return np.asarray(gaps / np.maximum(np.linalg.norm(gaps, axis=1, keepdims=True), TOLERANCE))


def paired_p(gaps: Floats, seed: int = 0) -> Floats:
    """Return each pair's two-sided p-value from a sign-flip test. It does not depend on the other pairs."""
    terms = studentised(gaps)
    is_exact = np.count_nonzero(terms, axis=1) <= MAX_EXACT_TOPICS
    nonzero_first = np.argsort(terms[is_exact] == 0, axis=1)[:, :MAX_EXACT_TOPICS]
    exact = np.take_along_axis(terms[is_exact], nonzero_first, 1)
    p = np.ones(len(terms))
    p[is_exact] = _tail_shares(exact[:, exact.any(0)], seed, running_max=False)
    p[~is_exact] = _tail_shares(terms[~is_exact], seed, running_max=False)
    return p


def max_t_p(gaps: Floats, seed: int = 0) -> Floats:
    """Return p-values adjusted by Westfall and Young's step-down max-T method.

    All pairs share each sign flip, so runs that are alike count as little more than one test.
    """
    terms = studentised(gaps)
    order = np.argsort(np.abs(terms.sum(1)), kind="stable")
    shares = _tail_shares(terms[np.ix_(order, terms.any(0))], seed, running_max=True)
    p = np.empty(len(terms))
    p[order] = np.maximum.accumulate(shares[::-1])[::-1]
    return p


def _tail_shares(terms: Floats, seed: int, *, running_max: bool) -> Floats:
    """Return, for each row, the share of sign flips whose absolute sum is at least the observed one.

    With `running_max`, a flip counts if its sum for this row, or for any earlier row, is that large.
    """
    if not terms.size:
        return np.ones(len(terms))
    observed, topics = np.abs(terms.sum(1, keepdims=True)) - TOLERANCE, terms.shape[1]
    if topics <= MAX_EXACT_TOPICS:
        flips, identity = _all_flips(topics), 0
    else:  # counting the observed signs as one more flip keeps the p-value valid, and above 0
        shape = PERMUTATIONS, -(-topics // 8)
        flips, identity = np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8), 1
    counts, flips_at_once = np.full(len(terms), identity), max(_BLOCK_SIZE // topics, 1)
    for first_flip in range(0, len(flips), flips_at_once):
        signs = 1.0 - 2.0 * np.unpackbits(flips[first_flip:][:flips_at_once], axis=1, count=topics)
        largest, rows_at_once = np.zeros(len(signs)), _BLOCK_SIZE // len(signs)
        for start in range(0, len(terms), rows_at_once):
            rows = slice(start, start + rows_at_once)
            sums = np.abs(terms[rows] @ signs.T)
            for row in sums if running_max else ():  # this is faster than `accumulate` along the first axis
                largest = np.maximum(largest, row, out=row)
            counts[rows] += np.count_nonzero(sums >= observed[rows], axis=1)
    return np.asarray(counts / (len(flips) + identity))


@cache
def _all_flips(topics: int) -> NDArray[np.uint8]:
    """Return half of all sign flips as packed bits. The other half give the same absolute sums."""
    return np.packbits((np.arange(2 ** (topics - 1))[:, None] >> np.arange(topics)) & 1, axis=1)


def hoeffding_bound(gaps: Floats) -> Floats:
    """Return an upper bound on each pair's p-value. It can be smaller than any p-value from random flips."""
    return np.asarray(2 * np.exp(-(studentised(gaps).sum(1) ** 2) / 2))


def least_p(topics: Floats) -> Floats:
    """Return the p-value of a run that wins on every topic, which is the smallest that so many topics can give."""
    return np.minimum(2.0 ** (1 - topics), 1)


def holm(p: Floats) -> Floats:
    """Adjust p-values for multiple comparisons by Holm's method."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def unpaired_test(runs: MeanStats, scores: tuple[Floats, ...], pairs: Ints) -> tuple[MeanStats, Floats]:
    """Return the statistics and the p-value of each pair's difference, for runs that share no topic.

    `scores` holds the runs' means and the ends of their intervals. Newcombe's method combines the intervals, so
    clusters, skew and rare events carry over. At other levels than 95%, the wider of Student's and Wilson's form holds.
    """
    mean, low, high = (by_run[pairs].T for by_run in scores)
    margins = np.hypot(mean - low, (high - mean)[::-1])
    error = MeasurementError.from_margins(margins)
    count, size = runs.effective_size[pairs].min(1), runs.size[pairs].min(1)
    standard_error = np.maximum(margins.min(0) / scipy.special.stdtrit(count - 1, 1 - TAIL), TOLERANCE)
    gap, span = mean[0] - mean[1], runs.scale[1] - runs.scale[0]
    p = np.fmax(error.p(gap), 2 * scipy.special.stdtr(count - 1, -np.abs(gap) / standard_error))
    stats = MeanStats(count, gap, count * standard_error**2, gap, gap, gap, gap, (-span, span), error, size)
    return stats, np.maximum(p, least_p(count))  # as in the paired test, a handful of topics shows nothing


def z_of(p: float | Floats) -> Floats:
    """Return the positive z-score that has this two-sided p-value."""
    return np.asarray(-scipy.special.ndtri(p / 2))


def p_of(z: float | Floats) -> Floats:
    """Return the two-sided p-value of a positive z-score."""
    return np.asarray(2 * scipy.special.ndtr(-z))


def p_with_bias(p: Floats, gaps: Floats, allowance: Floats) -> Floats:
    """Adjust p-values for the judge's bias, taken as a second normal error whose 95% bound is `allowance`.

    The two errors add in quadrature, so a gap within the allowance is never significant, however small p was.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        relative_variance = z_of(p) ** -2.0 + (allowance / gaps / z_of(ALPHA)) ** 2
        return np.where(allowance > 0, np.nan_to_num(p_of(relative_variance**-0.5), nan=1), p)


def alpha_with_bias(alpha: float, gap: float, allowance: float) -> float:
    """Return the unadjusted p-value that `p_with_bias` would turn into `alpha`, or 0 if none is small enough."""
    if not allowance:
        return alpha
    relative_variance = z_of(alpha) ** -2.0 - (allowance / max(abs(gap), TOLERANCE) / z_of(ALPHA)) ** 2
    return float(p_of(relative_variance**-0.5)) if relative_variance > 0 else 0.0


def consistent_interval(
    mean: Floats, ends: tuple[Floats, Floats], p: Floats, alpha: float
) -> tuple[Floats, Floats]:
    """Return intervals that exclude 0 exactly where `p` is under `alpha`.

    Near that threshold, an interval and its test can disagree. The end nearer to 0 then moves to where `p` implies.
    """
    low, high = ends
    implied = mean * (1 - z_of(alpha) / np.clip(z_of(p), 1, 8))
    disagrees = (((low > 0) | (high < 0)) != (p < alpha)) & ~np.isnan(low)
    return np.where(disagrees & (mean > 0), implied, low), np.where(disagrees & (mean < 0), implied, high)
