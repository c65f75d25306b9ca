"""Paired randomisation tests over topics. Scores have a row for each run, and NaN where there is none."""

from typing import NamedTuple

import numpy as np

from assay.stats.intervals import Floats
from assay.stats.sampling import Ints

LEVEL = 0.05
SHUFFLES = 5000
_AT_ONCE = 2_000_000  # numbers in one batch of shuffles
_TIE = 1e-9


class Differences(NamedTuple):
    """First run less second, for each pair, over the topics that both have."""

    mean: Floats
    error: Floats  # the standard error; NaN for fewer than two topics
    wins: Ints
    ties: Ints
    losses: Ints

    @property
    def topics(self) -> Ints:
        return self.wins + self.ties + self.losses


def differences(scores: Floats, pairs: Ints) -> Differences:
    gaps = scores[pairs[:, 0]] - scores[pairs[:, 1]]
    wins, ties, losses = ((test).sum(1) for test in (gaps > _TIE, np.abs(gaps) <= _TIE, gaps < -_TIE))
    count = wins + ties + losses
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(gaps, 1) / count
        error = np.sqrt(np.nansum((gaps - mean[:, None]) ** 2, 1) / (count - 1) / count)
    return Differences(mean, error, wins, ties, losses)


def paired_p(scores: Floats, pairs: Ints, seed: int = 0) -> Floats:
    """Each pair's two-sided p, by swapping its runs on random topics; on all subsets of them, if they are few."""
    gaps = np.nan_to_num(scores[pairs[:, 0]] - scores[pairs[:, 1]])
    topics = gaps.shape[1]
    if is_exact := 2**topics <= 2 * SHUFFLES:
        swapped = (np.arange(2**topics)[:, None] >> np.arange(topics)) & 1
    else:
        swapped = np.random.default_rng(seed).integers(2, size=(SHUFFLES, topics))
    signs, size = 1.0 - 2 * swapped, max(_AT_ONCE // len(swapped), 1)
    as_large = [
        (np.abs(signs @ some.T) >= np.abs(some.sum(1)) - _TIE).sum(0)
        for some in np.split(gaps, range(size, len(gaps), size))
    ]
    return np.asarray((np.concatenate(as_large) + (not is_exact)) / (len(signs) + (not is_exact)))


def holm(p: Floats) -> Floats:
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def tukey_p(scores: Floats, pairs: Ints, seed: int = 0) -> Floats:
    """Randomised Tukey: how often the largest gap between any two runs is as large, once each topic's scores
    are dealt to the runs at random. It allows for all pairs at once.
    """
    runs, topics = scores.shape
    present = (~np.isnan(scores)).astype(float)
    root = np.sqrt(np.maximum(present @ present.T, 1))

    def gaps(tables: Floats) -> Floats:
        """From an array of topics, shuffles and runs."""
        # Over the topics that both have.
        sums = (present @ tables.reshape(topics, -1)).reshape(runs, -1, runs)
        return np.asarray(np.abs(sums - sums.transpose(2, 1, 0)) / root[:, None])

    rng, largest = np.random.default_rng(seed), []
    size = max(_AT_ONCE // (runs * max(topics, runs)), 1)
    for start in range(0, SHUFFLES, size):
        dealt = np.zeros((topics, min(size, SHUFFLES - start), runs))
        for topic, has in enumerate(present.T > 0):
            copies = np.broadcast_to(scores[has, topic], (dealt.shape[1], has.sum()))
            dealt[topic][:, slice(None) if has.all() else has] = rng.permuted(copies, axis=1)
        largest.append(
            np.ptp(dealt.sum(0), axis=1) / root[0, 0] if present.all() else gaps(dealt).max((0, 2))
        )
    seen = gaps(np.nan_to_num(scores.T)[:, None])[pairs[:, 0], 0, pairs[:, 1]]
    as_large = SHUFFLES - np.searchsorted(np.sort(np.concatenate(largest)), seen - _TIE)
    return np.asarray((1 + as_large) / (1 + SHUFFLES))


def least_p(topics: int, runs: int = 2, tests: int = 1) -> float:
    """About the smallest p there can be: with one run best and another worst on every topic."""
    return min(tests * float(runs * (runs - 1)) ** (1 - topics), 1.0) if topics else 1.0
