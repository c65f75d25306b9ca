"""This module computes confidence intervals for means over topics, and for differences of such means."""

from typing import NamedTuple

import numpy as np
import scipy

from assay.scoring.stats.arrays import TOLERANCE, Floats, Groups, Ints, means_by

Scale = tuple[float, float]  # the lowest and the highest possible score; infinite where there is no bound

TAIL = 0.025  # the probability beyond each end of a 95% interval
PSEUDO_TOPICS = 0.75  # for binary scores, 1 gives the Clopper-Pearson interval, and 0.5 about the mid-p one
UNSEEN = 0.05  # intervals allow for any kind of topic that the sample would miss with this probability
MIN_CONCENTRATION = 0.01  # a few clusters of unequal size can vary more than any beta distribution does


class MeasurementError(NamedTuple):
    """Measurement error is a mean's error from sources other than the choice of topics, such as sampling labels.

    Where events are rare, the variance depends on the true mean. So, as in Wilson's interval, each end of an interval
    uses the variance that there would be if that end were the true mean.
    """

    variance: Floats
    df: Floats  # degrees of freedom
    growth_down: Floats  # the rise in variance for each unit that the true mean lies below the estimate
    growth_up: Floats

    @classmethod
    def none(cls, size: int) -> "MeasurementError":
        return cls(np.zeros(size), np.full(size, np.inf), np.zeros(size), np.zeros(size))

    @classmethod
    def from_margins(cls, margins: Floats) -> "MeasurementError":
        """Return the error whose 95% interval reaches `margins[0]` below each mean, and `margins[1]` above it."""
        nearer, z_squared = margins.min(0), scipy.special.ndtri(TAIL) ** 2
        down, up = (margins**2 - nearer**2) / np.maximum(margins, TOLERANCE) / z_squared
        return cls(nearer**2 / z_squared, np.full(len(nearer), np.inf), down, up)

    def interval(self, mean: Floats, tail: float | Floats = TAIL) -> tuple[Floats, Floats]:
        squared = scipy.special.stdtrit(self.df, tail) ** 2 * self.variance
        down, up = scipy.special.ndtri(tail) ** 2 * np.array([self.growth_down, self.growth_up]) / 2
        return mean - down - np.sqrt(down**2 + squared), mean + up + np.sqrt(up**2 + squared)

    def p(self, mean: Floats) -> Floats:
        """Return the two-sided p-value for a true mean of 0. With no error, any other mean has a p-value of 0."""
        variance = self.variance + np.abs(mean) * np.where(mean > 0, self.growth_down, self.growth_up)
        with np.errstate(invalid="ignore", divide="ignore"):
            p = 2 * scipy.special.stdtr(self.df, -np.abs(mean) / np.sqrt(variance))
        return np.where((np.abs(mean) > TOLERANCE) & ~np.isnan(p), p, 1)

    def of_gaps(self, pairs: Ints) -> "MeasurementError":
        """Return the error of each pair's first mean minus its second, taking their errors to be independent."""
        variance, df, down, up = (by_run[pairs] for by_run in self)
        first, second = ((variance + TOLERANCE**2) / (variance + TOLERANCE**2).sum(1, keepdims=True)).T
        growths = first * down[:, 0] + second * up[:, 1], first * up[:, 0] + second * down[:, 1]
        return MeasurementError(variance.sum(1), df.min(1), *growths)

    def times(self, factor: Floats) -> "MeasurementError":
        growths = self.growth_down * factor, self.growth_up * factor
        return MeasurementError(self.variance * factor, self.df, *growths)


class MeanStats(NamedTuple):
    """Each array holds one summary statistic, with an entry for each of several means over topics."""

    effective_size: Floats  # the number of independent topics that would give as much information
    mean: Floats
    variance: Floats  # of one topic's value
    lowest: Floats  # of the observed values
    highest: Floats
    unseen_lowest: Floats  # the value that a topic unlike the observed ones could have
    unseen_highest: Floats
    scale: Scale
    measurement_error: MeasurementError
    size: Floats  # the number of topics

    @property
    def standard_error(self) -> Floats:
        over_topics = self.variance / np.maximum(self.effective_size, 1)
        return np.sqrt(np.fmax(over_topics, self.measurement_error.variance))

    def interval(self, tail: float | Floats = TAIL) -> tuple[Floats, Floats]:
        """Return the ends of each confidence interval, which are NaN for fewer than two topics.

        Each end is the farthest of three: Student's, one for skewed scores, and one for unseen kinds of topic.
        """
        count = np.where(self.effective_size > 1, self.effective_size, np.nan)
        half = scipy.special.stdtrit(count - 1, 1 - tail) * np.sqrt(self.variance / count)
        measured_low, measured_high = self.measurement_error.interval(self.mean, tail)
        mean, unseen_share = self.mean.clip(*self.scale), 1 - UNSEEN ** (1 / count)
        # Unseen topics and measurement error are independent, so they add in quadrature.
        down = np.hypot(unseen_share * np.minimum(self.unseen_lowest - mean, 0), measured_low - self.mean)
        up = np.hypot(unseen_share * np.maximum(self.unseen_highest - mean, 0), measured_high - self.mean)
        lows = (self.mean - half, self._skewed_end(self.lowest, tail), mean - down)
        highs = (self.mean + half, self._skewed_end(self.highest, 1 - tail), mean + up)
        return np.min(lows, 0).clip(*self.scale), np.max(highs, 0).clip(*self.scale)

    def with_topics(self, count: int) -> "MeanStats":
        """Return the statistics to expect from `count` topics like these, with as many labels per topic."""
        return self._replace(
            effective_size=count * (self.effective_size / np.maximum(self.size, 1)),
            measurement_error=self.measurement_error.times(self.size / count),
            size=np.full(len(self.size), float(count)),
        )

    def _skewed_end(self, extreme: Floats, quantile: float | Floats) -> Floats:
        """Return a quantile of the mean's Bayesian bootstrap (as a beta variable), with a pseudo-topic at `extreme`."""
        count, span = self.effective_size, self.highest - self.lowest
        weight = count + PSEUDO_TOPICS
        mean = self.mean + (extreme - self.mean) * PSEUDO_TOPICS / weight
        squares = (count - 1) * self.variance + count * (self.mean - mean) ** 2
        squares += PSEUDO_TOPICS * (extreme - mean) ** 2
        with np.errstate(invalid="ignore", divide="ignore"):
            share = (mean - self.lowest) / span
            concentration = share * (1 - share) * span**2 * weight * (weight + 1) / squares - 1
            a, b = np.array([share, 1 - share]) * np.maximum(concentration, MIN_CONCENTRATION)
            end = self.lowest + span * scipy.special.betaincinv(a, b, quantile)
        return np.where(span > TOLERANCE, end, self.mean)


def _cluster_means(values: Floats, clusters: Groups) -> tuple[Floats, Floats]:
    return (values, 1.0 * ~np.isnan(values)) if clusters is None else means_by(clusters, values)


def mean_stats(values: Floats, scale: Scale, clusters: Groups = None) -> MeanStats:
    """Summarise each row of per-topic values, in which NaN marks a topic with no value.

    With `clusters`, the variance is the bias-reduced cluster-robust one (Bell and McCaffrey, 2002), and the effective
    sample size is Kish's.
    """
    units, sizes = _cluster_means(values, clusters)
    size = sizes.sum(1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, count = np.nansum(values, 1) / size, size**2 / np.maximum((sizes**2).sum(1), 1)
        squares = (units - mean[:, None]) ** 2
        if clusters is None:
            variance = np.nansum(squares, 1) / np.where(count > 1, count - 1, np.nan)
        else:
            shares = sizes / size[:, None]
            variance = np.nansum(shares**2 * squares / (1 - shares), 1) * np.where(count > 1, count, np.nan)
    lowest, highest = (pick.reduce(units, 1, initial=np.nan) for pick in (np.fmin, np.fmax))
    bottom = np.where(np.isfinite(scale[0]), scale[0], mean)
    top = np.where(np.isfinite(scale[1]), scale[1], 2 * mean - bottom)  # if unbounded, as far up as down
    no_error = MeasurementError.none(len(mean))
    return MeanStats(count, mean, variance, lowest, highest, bottom, top, scale, no_error, size)


def difference_stats(gaps: Floats, means: Floats, scale: Scale, clusters: Groups = None) -> MeanStats:
    """Summarise each pair's row of per-topic differences. `means` has a row with the pair's two scores.

    On an unseen kind of topic, one run may score an end of the scale while the other scores as usual. Differences
    that are mostly one value say little about how large others can be, so there the bound grows to the whole scale.
    """
    bottom, top = scale
    stats = mean_stats(gaps, (bottom - top, top - bottom), clusters)
    units, sizes = _cluster_means(gaps, clusters)
    common = (np.zeros(len(gaps)), stats.lowest, stats.highest)
    ties = np.max([(sizes * (np.abs(units - value[:, None]) <= TOLERANCE)).sum(1) for value in common], 0)

    def largest_lead(ahead: Floats, behind: Floats) -> Floats:
        bounds = np.array([ahead - bottom, top - behind, ties / np.maximum(stats.size, 1) * (top - bottom)])
        return np.asarray(np.where(np.isfinite(bounds), bounds, 0).max(0))

    return stats._replace(unseen_lowest=-largest_lead(*means.T[::-1]), unseen_highest=largest_lead(*means.T))
