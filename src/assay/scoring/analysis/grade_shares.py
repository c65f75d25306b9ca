"""How many of each grade people would give a run, estimated from a sample of theirs."""

from collections import Counter

import numpy as np

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.records import ItemId
from assay.rubrics.rubric import DeclaredMeasure
from assay.scoring.corrected import corrected_grid
from assay.scoring.measures.linear import mean_of
from assay.scoring.stats.arrays import TOLERANCE, Floats

SCALINGS = 500  # rounds of proportional fitting
FLOOR = 0.001  # of a group's unknown grades, so that no count starts at 0, where scaling would leave it


class GradeShares:
    """`correct` has each run's corrected share of 5s, with its interval for exactly these topics."""

    def __init__(self, snapshot: Snapshot, model: LabelSet) -> None:
        self._grades = model.rubric.values[::-1]
        self._by_people = snapshot.label_set(model.rubric, PEOPLE).values
        credits = (tuple(float(value == grade) for value in model.rubric.values) for grade in self._grades)
        shares = (mean_of(model.rubric, DeclaredMeasure("Share", "", credit, "higher")) for credit in credits)
        grids = [corrected_grid(share, snapshot, model) for share in shares]
        self._estimates = np.array([grid.estimates for grid in grids])  # by grade, run and topic
        self._runs = grids[0].runs
        self._column = {topic: column for column, topic in enumerate(grids[0].topics)}
        self.correct = {score.run_id: score for score in grids[0].mean_scores(these_topics=True)}
        self.notes = grids[0].notes

    def counts(self, run: str, groups: list[list[str]]) -> list[tuple[float, ...]]:
        """For each group of the run's answered topics, 5s first. Topics with no estimate are in no count.

        No count is under what people did give. The groups' estimates are noisy, and so are scaled to add up to
        those of all topics. There, each grade is estimated by itself, and the lower ones share out what 5s leave.
        """
        known, estimated, sizes = map(
            np.array, zip(*(self._of(run, topics) for topics in groups), strict=True)
        )
        unknown = sizes - known.sum(1)
        in_all = np.maximum((estimated - known).sum(0), 0)
        fives, lower = min(in_all[0], unknown.sum()), in_all[1:] + TOLERANCE
        totals = np.append(fives, (unknown.sum() - fives) * lower / lower.sum())
        rest = np.maximum(estimated - known, 0) + FLOOR * unknown[:, None]
        for _ in range(SCALINGS):
            rest *= totals / np.maximum(rest.sum(0), TOLERANCE)
            rest *= (unknown / np.maximum(rest.sum(1), TOLERANCE))[:, None]
        return list(map(tuple, (known + rest).round(6).tolist()))

    def by_topic(self, run: str, topics: list[str]) -> Floats:
        """Return the run's estimates, with a row for each grade and a column for each topic."""
        return np.asarray(
            self._estimates[:, self._runs.index(run), [self._column[topic] for topic in topics]]
        )

    def _of(self, run: str, topics: list[str]) -> tuple[list[int], Floats, int]:
        """People's counts, the estimated ones, and how many topics have an estimate."""
        estimates = self.by_topic(run, topics)
        given = Counter(self._by_people.get(ItemId(topic, run)) for topic in topics)
        return (
            [given[grade] for grade in self._grades],
            np.nansum(estimates, 1),
            (~np.isnan(estimates[0])).sum(),
        )
