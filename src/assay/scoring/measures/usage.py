"""What answers took: time, money and tokens. Lower is better, so silence is left out."""

from dataclasses import dataclass

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.scoring.grid import Differences, Grid
from assay.scoring.stats.arrays import Floats, Ints
from assay.scoring.stats.intervals import TAIL, MeanStats, MeasurementError, mean_stats

SHARE = 0.95
FEWEST = 72  # topics; with fewer, the highest value is under the 95th percentile more often than TAIL


class UsageGrid(Grid):
    def stats(self) -> MeanStats:
        """Such figures have long tails, so a topic unlike those seen may take twice their worst, plus their range."""
        spread = super().stats()
        return spread._replace(unseen_most=3 * spread.most - spread.least)

    def notes_on_left_out(self) -> list[str]:
        runs = self._runs_with_unscored_topics()
        return [f"Left out: answers that are empty or have no figure, in {runs}."] if runs else []


class PercentileGrid(UsageGrid):
    """A run's score is the 95th percentile of its topics' values. The interval is from order statistics."""

    def stats(self) -> MeanStats:
        return _of_percentiles(self.values, super().stats())

    def with_values(self, values: Floats) -> Grid:
        return PercentileGrid(**vars(super().with_values(values)))

    def differences(self, pairs: Ints) -> Differences:
        """The test counts each run's answers above the two runs' joint percentile, which no swap of answers moves."""
        first, second = self.values[pairs[:, 0]], self.values[pairs[:, 1]]
        both = np.where(np.isnan(first + second), np.nan, [first, second])
        cut = _percentiles(np.hstack(list(both)))[:, None]
        gaps = (both[0] > cut).astype(float) - (both[1] > cut)
        rows, count = both.reshape(2 * len(pairs), -1), len(pairs)
        each = _of_percentiles(rows, mean_stats(rows, self.scale, self.clusters))
        known = each.measurement_error.of_gaps(np.arange(2 * count).reshape(2, count).T)
        spread = mean_stats(both[0] - both[1], (-np.inf, np.inf), self.clusters)
        return Differences(
            self.to_flip(gaps),
            _known_only(spread, each.mean[:count] - each.mean[count:], known),
            np.zeros(count),
        )

    def notes_on_left_out(self) -> list[str]:
        notes = super().notes_on_left_out()
        if any(0 < count < FEWEST for count in super().stats().effective_size):
            notes.append(f"A 95th percentile has an interval only from {FEWEST} independent topics on.")
        return notes


def _percentiles(values: Floats) -> Floats:
    return np.array(
        [np.quantile(seen, SHARE) if len(seen := row[~np.isnan(row)]) else np.nan for row in values]
    )


def _of_percentiles(values: Floats, of_mean: MeanStats) -> MeanStats:
    """The ends are the values at the ranks that the binomial distribution gives, for as many independent topics."""
    from scipy.special import ndtri

    percentile, ends = _percentiles(values), np.full((len(values), 2), np.nan)
    for row, count in enumerate(of_mean.effective_size.astype(int)):
        if count >= FEWEST:
            from scipy.stats import binom  # slow to load, and most studies have too few topics

            ranks = binom.ppf([TAIL, 1 - TAIL], count, SHARE) + np.array([0, 1])
            ends[row] = np.nanquantile(
                values[row], (ranks - 0.5).clip(max=count) / count, method="inverted_cdf"
            )
    reaches, squared = np.abs(ends.T - percentile), ndtri(TAIL) ** 2
    nearer = reaches.min(0)
    # As the variance and the growths at which a KnownError reaches just that far each way.
    down, up = (reaches**2 - nearer**2) / np.maximum(reaches, 1e-300) / squared
    return _known_only(
        of_mean, percentile, MeasurementError(nearer**2 / squared, np.full(len(values), np.inf), down, up)
    )


def _known_only(spread: MeanStats, value: Floats, known: MeasurementError) -> MeanStats:
    return MeanStats(
        spread.effective_size, value, 0 * value, value, value, value, value, spread.scale, known, spread.size
    )


@dataclass(frozen=True)
class UsageMeasure:
    name: str
    field: str  # of an answer's Usage
    about: str
    is_percentile: bool = False
    rubric: None = None

    def has_material(self, snapshot: Snapshot) -> bool:
        return any(getattr(answer.usage, self.field) is not None for answer in snapshot.answers.values())

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        kind = PercentileGrid if self.is_percentile else UsageGrid
        grid = kind.of_zeros(self.name, snapshot.answering_runs, list(snapshot.topics))
        grid.scale = 0, np.inf
        for at, ids in grid.cells():
            value = getattr(answer.usage, self.field) if (answer := snapshot.answers.get(ids)) else None
            grid.values[at] = np.nan if value is None else value
            grid.judged[at], grid.total[at] = value is not None, 1
        grid.prefer_lower(snapshot)
        return grid


MEASURES = [
    measure
    for name, field, what in (
        ("Latency", "seconds", "Seconds for an answer"),
        ("Cost", "cost", "The cost of an answer, in the currency that it was given in"),
        ("Tokens", "tokens", "Tokens read and written for an answer"),
    )
    for measure in (
        UsageMeasure(name, field, f"{what}, on average. Lower is better."),
        UsageMeasure(
            f"{name}_p95", field, f"{what}, at the 95th percentile. Lower is better.", is_percentile=True
        ),
    )
]
