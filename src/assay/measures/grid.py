"""A measure's values for every run and topic, and the scores that follow from them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from assay.errors import counted, some
from assay.records import Score
from assay.snapshot import Labelling, Snapshot
from assay.stats.intervals import Floats, bootstrap_interval

Counts = NDArray[np.int64]

MEAN = "all"


@dataclass
class Grid:
    """Each array has a row for each run and a column for each topic."""

    measure: str
    runs: list[str]
    topics: list[str]
    values: Floats  # NaN where there was something to judge and none of it was judged
    judged: Counts
    total: Counts
    notes: list[str] = field(default_factory=list)
    is_count: bool = False  # such as NumRet, which is summed over topics
    lower_is_better: bool = False

    @classmethod
    def of_zeros(cls, measure: str, runs: list[str], topics: list[str]) -> "Grid":
        shape = len(runs), len(topics)
        return cls(
            measure, runs, topics, np.zeros(shape), np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        )

    def cells(self) -> Iterator[tuple[tuple[int, int], tuple[str, str]]]:
        """Each cell's index, and its run and topic."""
        for row, run in enumerate(self.runs):
            for column, topic in enumerate(self.topics):
                yield (row, column), (run, topic)

    def leave_out(self, cells: Collection[tuple[str, str]]) -> None:
        for at in (at for at, ids in self.cells() if ids in cells) if cells else ():
            self.values[at], self.total[at] = np.nan, 1

    @property
    def label_variance(self) -> Floats:
        """For each run, the variance of its mean that comes from labelling only a sample."""
        return np.zeros(len(self.runs))

    @property
    def usable(self) -> Counts:
        """For each run, the items that can be judged."""
        return np.asarray(self.judged.sum(1))

    def has_score(self, row: int) -> bool:
        """Zeros for unanswered topics are no score of a run whose answers were never judged."""
        scored = ~np.isnan(self.values[row])
        return bool(scored.any() and (self.judged[row].any() or scored.all()))

    def topic_scores(self) -> Iterator[Score]:
        for at, (run, topic) in self.cells():
            value = None if np.isnan(self.values[at]) else float(self.values[at])
            yield Score(
                run, topic, self.measure, value, None, None, int(self.judged[at]), int(self.total[at])
            )

    def mean_scores(self, *, these_topics: bool = False) -> Iterator[Score]:
        for row, run in enumerate(self.runs):
            values = self.values[row][~np.isnan(self.values[row])]
            judged, total = int(self.judged[row].sum()), int(self.total[row].sum())
            value = low = high = None
            if self.has_score(row):
                values = values * len(values) if self.is_count else values
                value = float(values.mean())
                low, high = (value, value) if these_topics else bootstrap_interval(values) or (None, None)
            yield Score(run, MEAN, self.measure, value, low, high, judged, total)

    def gaps(self) -> list[str]:
        """A note on the topics that leave a run's mean, if any do."""
        missing = np.isnan(self.values).sum(axis=1)
        runs = [f"{run} ({count})" for run, count in zip(self.runs, missing, strict=True) if count]
        where = f"{counted(int(missing.sum()), 'topic')} with nothing judged"
        return [f"Left out of their run's mean: {where}, in {some(runs, 3)}."] if runs else []


class Measure(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def rubric(self) -> str | None:
        """The rubric whose labels it needs."""

    @property
    def about(self) -> str:
        """What it measures, in a sentence."""

    def grid(self, study: Snapshot, labelling: Labelling | None) -> Grid: ...
