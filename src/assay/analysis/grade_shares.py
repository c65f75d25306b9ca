"""How many of each grade people would give a run, estimated from a sample of theirs."""

from dataclasses import replace

import numpy as np

from assay.measures.corrected import corrected_grid
from assay.measures.grades import CORRECT
from assay.measures.grid import Grid
from assay.snapshot import Labelling, Snapshot
from assay.stats.intervals import Floats


class GradeShares:
    def __init__(self, study: Snapshot, model: Labelling) -> None:
        each_grade = [replace(CORRECT, credit=tuple(row)) for row in np.eye(len(CORRECT.credit))[::-1]]
        self._grids = [corrected_grid(measure, study, model) for measure in each_grade]
        self._column = {topic: column for column, topic in enumerate(self._grids[0].topics)}
        self.notes = self._grids[0].notes
        self.correct = {score.run_id: score for score in self._grids[0].mean_scores(these_topics=True)}

    def counts(self, run: str, topics: list[str], graded: int) -> tuple[float, ...]:
        """Of 5s first. Each is estimated by itself, so the lower grades share out what the 5s leave."""
        fives, *lower = (
            max(self._mean(grid, run, topics), 0) * self._scored(run, topics) for grid in self._grids
        )
        fives, weights = min(fives, graded), np.array(lower) + 1e-12
        return tuple(np.round([fives, *(graded - fives) * weights / weights.sum()], 9).tolist())

    def ungraded(self, run: str, topics: list[str]) -> int:
        return len(topics) - self._scored(run, topics)

    def _scored(self, run: str, topics: list[str]) -> int:
        return len(self._estimates(self._grids[0], run, topics))

    def _mean(self, grid: Grid, run: str, topics: list[str]) -> float:
        """Over all topics, it is the run's score to the last digit."""
        if not len(estimates := self._estimates(grid, run, topics)):
            return 0
        return float(
            grid.means()[0][grid.runs.index(run)] if len(topics) == len(grid.topics) else estimates.mean()
        )

    def _estimates(self, grid: Grid, run: str, topics: list[str]) -> Floats:
        estimates = grid.estimates[grid.runs.index(run), [self._column[topic] for topic in topics]]
        return np.asarray(estimates[~np.isnan(estimates)])
