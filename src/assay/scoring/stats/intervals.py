"""How far a mean over topics could move on other topics like them. docs/statistics.md has the reasons."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.scoring.stats.arrays import TOLERANCE, Floats, Groups, sums_by

Scale = tuple[float, float]  # the lowest and the highest score that there can be; infinite where none is

TAIL = 0.025
EXTRA_TOPIC = (
    0.75  # for yes-or-no scores, 1 would give Clopper and Pearson's interval, and 0.5 about the mid-p one
)
UNSEEN = 0.05  # a kind of topic is allowed for while all the topics could have missed it this often
LEAST_SIZE = 0.01  # of a beta variable; a few conversations of unequal length can vary by more than any does


class MeasurementError(NamedTuple):
    """An error that is known apart from the topics' spread, such as from the sampling of labels.

    Where events are rare, the variance depends on the truth. So, as in Wilson's interval, each end goes by the
    variance that there would be if it were the truth.
    """

    variance: Floats
    df: Floats
    growth_down: Floats  # of the variance, for each unit that the truth lies below the estimate
    growth_up: Floats

    @classmethod
    def none(cls, size: int) -> "MeasurementError":
        return cls(np.zeros(size), np.full(size, np.inf), np.zeros(size), np.zeros(size))

    def interval(self, mean: Floats, tail: float | Floats = TAIL) -> tuple[Floats, Floats]:
        from scipy.special import ndtri, stdtrit

        squared = stdtrit(self.df, tail) ** 2 * self.variance
        down, up = (ndtri(tail) ** 2 * growth / 2 for growth in (self.growth_down, self.growth_up))
        return mean - down - np.sqrt(down**2 + squared), mean + up + np.sqrt(up**2 + squared)

    def p(self, mean: Floats) -> Floats:
        """Two-sided, that the truth is 0. With no error, any difference is certain."""
        from scipy.special import stdtr

        variance = self.variance + np.abs(mean) * np.where(mean > 0, self.growth_down, self.growth_up)
        with np.errstate(invalid="ignore", divide="ignore"):
            p = 2 * stdtr(self.df, -np.abs(mean) / np.sqrt(variance))
        return np.where((np.abs(mean) > TOLERANCE) & ~np.isnan(p), p, 1)

    def of_gaps(self, pairs: NDArray[np.int64]) -> "MeasurementError":
        """For the first of each pair less the second, whose errors are independent."""
        variance, down, up = (by_run[pairs] for by_run in (self.variance, self.growth_down, self.growth_up))
        shares = (variance + TOLERANCE**2) / (variance + TOLERANCE**2).sum(1, keepdims=True)
        return MeasurementError(
            variance.sum(1),
            self.df[pairs].min(1),
            shares[:, 0] * down[:, 0] + shares[:, 1] * up[:, 1],
            shares[:, 0] * up[:, 0] + shares[:, 1] * down[:, 1],
        )

    def times(self, factor: Floats) -> "MeasurementError":
        return MeasurementError(
            self.variance * factor, self.df, self.growth_down * factor, self.growth_up * factor
        )


class MeanStats(NamedTuple):
    """What the topics show of several means. Each array has an entry for each mean."""

    effective_size: (
        Floats  # independent ones; of conversations, as many of equal length as would tell as much
    )
    mean: Floats
    variance: Floats  # of one topic's value
    least: Floats  # of the values seen
    most: Floats
    unseen_least: Floats  # what a topic unlike those seen could give
    unseen_most: Floats
    scale: Scale
    measurement_error: MeasurementError
    size: Floats  # the topics, each turn of a conversation counted

    @property
    def standard_error(self) -> Floats:
        return np.sqrt(
            np.fmax(self.variance / np.maximum(self.effective_size, 1), self.measurement_error.variance)
        )

    def interval(self, tail: float | Floats = TAIL) -> tuple[Floats, Floats]:
        """Each end is the farthest of Student's, of one for skewed scores, and of room for what was not seen.

        The ends are NaN for fewer than two topics.
        """
        from scipy.special import stdtrit

        count = np.where(self.effective_size > 1, self.effective_size, np.nan)
        half = stdtrit(count - 1, 1 - tail) * np.sqrt(self.variance / count)
        known_low, known_high = self.measurement_error.interval(self.mean, tail)
        mean, unseen_share = self.mean.clip(*self.scale), 1 - UNSEEN ** (1 / count)
        # Topics that were not seen, and labels that were not drawn, are independent causes of error.
        down = np.hypot(unseen_share * np.minimum(self.unseen_least - mean, 0), known_low - self.mean)
        up = np.hypot(unseen_share * np.maximum(self.unseen_most - mean, 0), known_high - self.mean)
        lows = (self.mean - half, self._skewed_end(self.least, tail), mean - down)
        highs = (self.mean + half, self._skewed_end(self.most, 1 - tail), mean + up)
        return np.min(lows, 0).clip(*self.scale), np.max(highs, 0).clip(*self.scale)

    def with_topics(self, count: int) -> "MeanStats":
        """As it would be with that many topics like these, labelled as densely."""
        return self._replace(
            effective_size=count * (self.effective_size / np.maximum(self.size, 1)),
            measurement_error=self.measurement_error.times(self.size / count),
            size=np.full(len(self.size), float(count)),
        )

    def with_entries(self, at: NDArray[np.bool_], other: "MeanStats") -> "MeanStats":
        """Return a copy that has the other's entries at these places."""

        def merged(own: Any, others: Any) -> Any:
            if isinstance(own, MeasurementError):
                return MeasurementError(*map(merged, own, others))
            if isinstance(own, np.ndarray):
                own = own.copy()
                own[at] = others
            return own

        return MeanStats(*map(merged, self, other))

    def _skewed_end(self, extreme: Floats, quantile: float | Floats) -> Floats:
        """Of the mean under random (Dirichlet) weights, with a further topic at `extreme`, as a beta variable."""
        from scipy.special import betaincinv

        weight, span = self.effective_size + EXTRA_TOPIC, self.most - self.least
        mean = self.mean + (extreme - self.mean) * EXTRA_TOPIC / weight
        squares = (
            (self.effective_size - 1) * self.variance
            + self.effective_size * (self.mean - mean) ** 2
            + EXTRA_TOPIC * (extreme - mean) ** 2
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            share = (mean - self.least) / span
            size = share * (1 - share) * span**2 * weight * (weight + 1) / squares - 1
            size = np.maximum(size, LEAST_SIZE)
            end = self.least + span * betaincinv(share * size, (1 - share) * size, quantile)
        return np.where(span > TOLERANCE, end, self.mean)


def _units(values: Floats, groups: Groups) -> tuple[Floats, Floats]:
    """The mean of each independent unit, and how many topics it has."""
    sizes = (~np.isnan(values)).astype(float)
    if groups is None:
        return values, sizes
    sizes = sums_by(groups, sizes)
    return sums_by(groups, values) / np.where(sizes > 0, sizes, np.nan), sizes


def mean_stats(values: Floats, scale: Scale, groups: Groups = None) -> MeanStats:
    """From a row of topics' values for each mean, with NaN where there is none.

    With `groups`, the mean's variance is the bias-reduced cluster-robust one (Bell and McCaffrey, 2002), and the count
    is Kish's effective one. Where each topic stands alone, these are the usual ones.
    """
    units, sizes = _units(values, groups)
    turns = sizes.sum(1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, count = np.nansum(values, 1) / turns, turns**2 / np.maximum((sizes**2).sum(1), 1)
        squares = (units - mean[:, None]) ** 2
        if groups is None:
            variance = np.nansum(squares, 1) / np.where(count > 1, count - 1, np.nan)
        else:
            shares = sizes / turns[:, None]
            variance = np.nansum(shares**2 * squares / (1 - shares), 1) * np.where(count > 1, count, np.nan)
    least, most = (pick.reduce(units, 1, initial=np.nan) for pick in (np.fmin, np.fmax))
    bottom, top = scale
    unseen_least = np.where(np.isfinite(bottom), bottom, mean)
    unseen_most = np.where(np.isfinite(top), top, 2 * mean - unseen_least)  # with no top, as far up as down
    known = MeasurementError.none(len(mean))
    return MeanStats(count, mean, variance, least, most, unseen_least, unseen_most, scale, known, turns)


def difference_stats(gaps: Floats, means: Floats, scale: Scale, groups: Groups = None) -> MeanStats:
    """From a row of differences for each pair of runs, and a row with the two runs' mean scores.

    On a topic unlike those seen, one run gets an end of the scale while the other does as usual. Where the
    differences are mostly one value, they say little of how large others can be, and so that goes up to the
    whole scale.
    """
    bottom, top = scale
    spread, (units, sizes) = mean_stats(gaps, (bottom - top, top - bottom), groups), _units(gaps, groups)
    common = (np.zeros(len(gaps)), spread.least, spread.most)
    alike = np.max([(sizes * (np.abs(units - value[:, None]) <= TOLERANCE)).sum(1) for value in common], 0)

    def reach(ahead: Floats, behind: Floats) -> Floats:
        reaches = np.array(
            [ahead - bottom, top - behind, alike / np.maximum(spread.size, 1) * (top - bottom)]
        )
        return np.asarray(np.where(np.isfinite(reaches), reaches, 0).max(0))

    first, second = means.T
    return spread._replace(unseen_least=-reach(second, first), unseen_most=reach(first, second))
