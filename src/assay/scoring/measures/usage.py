"""These measures give the time, money and tokens that answers took, as a mean or a percentile. Lower is better."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np
import scipy

from assay.data.snapshot import Snapshot
from assay.records import Answer
from assay.scoring.grid import Differences, Grid, Measure
from assay.scoring.measures.formula import UNKNOWN, Formula, answer_grid
from assay.scoring.stats.arrays import Floats, Ints
from assay.scoring.stats.intervals import TAIL, MeanStats, MeasurementError, mean_stats

QUANTILE = 0.95
MIN_PERCENTILE_TOPICS = 72  # with fewer, the highest value is below the true quantile more often than TAIL


class UsageGrid(Grid):
    def stats(self) -> MeanStats:
        """Allow for long tails: an unseen topic may take twice the highest observed value, plus the observed range."""
        stats = super().stats()
        return stats._replace(unseen_highest=3 * stats.highest - stats.lowest)


class PercentileGrid(UsageGrid):
    """A run's score is the 95th percentile of its topics' values, with an interval from order statistics."""

    def stats(self) -> MeanStats:
        of_means = super().stats()
        return _only_error(of_means, *_percentiles_with_error(self.values, of_means.effective_size))

    def with_values(self, values: Floats) -> Grid:
        return PercentileGrid(**vars(super().with_values(values)))

    def differences(self, pairs: Ints) -> Differences:
        """Compare how many answers each run has above the pair's joint percentile, which no swap of answers moves."""
        sides, count = self.values[pairs.T], len(pairs)
        sides[:, np.isnan(sides).any(0)] = np.nan
        first_above, second_above = sides > _percentiles(np.hstack(list(sides)))[:, None]
        rows = sides.reshape(2 * count, -1)
        effective_sizes = mean_stats(rows, self.scale, self.clusters).effective_size
        percentile, error = _percentiles_with_error(rows, effective_sizes)
        stats = _only_error(
            mean_stats(sides[0] - sides[1], (-np.inf, np.inf), self.clusters),
            percentile[:count] - percentile[count:],
            error.of_gaps(np.arange(2 * count).reshape(2, count).T),
        )
        return Differences(self.to_flip(1.0 * first_above - second_above), stats, np.zeros(count))


def _percentiles(values: Floats) -> Floats:
    """Return each row's 95th percentile, ignoring NaN. Rows with equally many values are computed together."""
    ordered, counts, result = np.sort(values), (~np.isnan(values)).sum(1), np.full(len(values), np.nan)
    for count in np.unique(counts[counts > 0]):
        result[counts == count] = np.quantile(ordered[counts == count, :count], QUANTILE, axis=1)
    return result


def _percentiles_with_error(values: Floats, effective_sizes: Floats) -> tuple[Floats, MeasurementError]:
    """Return each row's percentile, with an error from the order statistics that the binomial distribution gives."""
    percentile, sizes = _percentiles(values), effective_sizes.astype(int)
    ends = np.full((2, len(values)), np.nan)
    for size in np.unique(sizes[sizes >= MIN_PERCENTILE_TOPICS]):
        cumulative = scipy.special.bdtr(np.arange(size + 1), size, QUANTILE)  # scipy.stats is slow to import
        ranks = np.searchsorted(cumulative, [TAIL, 1 - TAIL]) + np.array([0, 1])
        quantiles = (ranks - 0.5).clip(max=size) / size
        rows = sizes == size
        ends[:, rows] = np.nanquantile(values[rows], quantiles, axis=1, method="inverted_cdf")
    return percentile, MeasurementError.from_margins(np.abs(ends - percentile))


def _only_error(stats: MeanStats, value: Floats, error: MeasurementError) -> MeanStats:
    """Return statistics for these values in which `error` is the only uncertainty."""
    count, size = stats.effective_size, stats.size
    return MeanStats(count, value, 0 * value, value, value, value, value, stats.scale, error, size)


def usage_grid(cls: type[UsageGrid], amount: Callable[[Answer], float | None], snapshot: Snapshot) -> Grid:
    """Return a grid of the amount that each answer used. Empty answers and unknown amounts are left out."""
    return answer_grid(snapshot, amount, unanswered=UNKNOWN, scale=(0, np.inf), lower_is_better=True, cls=cls)


def _is_recorded(amount: Callable[[Answer], float | None], snapshot: Snapshot) -> bool:
    return any(amount(answer) is not None for answer in snapshot.answers.values())


MEASURES: list[Measure] = [
    Formula(
        name + suffix,
        f"{what}, {how}. Lower is better.",
        None,
        partial(usage_grid, kind, amount),
        shown_if=partial(_is_recorded, amount),
    )
    for name, amount, what in (
        ("Latency", attrgetter("usage.seconds"), "Seconds for an answer"),
        ("Cost", attrgetter("usage.cost"), "The cost of an answer, in the currency that it was given in"),
        ("Tokens", attrgetter("usage.tokens"), "Tokens read and written for an answer"),
    )
    for suffix, how, kind in (
        ("", "on average", UsageGrid),
        ("_p95", "at the 95th percentile", PercentileGrid),
    )
]
