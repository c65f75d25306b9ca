"""How many of each grade people would give a run, estimated from a sample of theirs."""

from collections import Counter
from dataclasses import replace

import numpy as np

from assay.measures.corrected import corrected_grid
from assay.measures.grades import CORRECT
from assay.records import Key
from assay.snapshot import PEOPLE, Labelling, Snapshot
from assay.stats.intervals import TIE


class GradeShares:
    """`correct` has each run's corrected share of 5s, with its interval for exactly these topics."""

    def __init__(self, study: Snapshot, model: Labelling) -> None:
        self._grades = model.rubric.values[::-1]
        self._by_people = study.labelling(model.rubric, PEOPLE).values
        credits = (tuple(float(value == grade) for value in model.rubric.values) for grade in self._grades)
        grids = [corrected_grid(replace(CORRECT, credit=credit), study, model) for credit in credits]
        self._estimates = np.array([grid.estimates for grid in grids])  # by grade, run and topic
        self._runs = grids[0].runs
        self._column = {topic: column for column, topic in enumerate(grids[0].topics)}
        self.correct = {score.run_id: score for score in grids[0].mean_scores(these_topics=True)}
        self.notes = grids[0].notes

    def counts(self, run: str, answered: list[str]) -> tuple[float, ...]:
        """On those of these topics that have an estimate, and of 5s first.

        No count is under what people did give. Each is estimated by itself, so the lower grades share out what
        the 5s leave.
        """
        estimates = self._estimates[:, self._runs.index(run), [self._column[topic] for topic in answered]]
        given = Counter(self._by_people.get(Key(topic, run)) for topic in answered)
        known = np.array([given[grade] for grade in self._grades])
        unknown = (~np.isnan(estimates[0])).sum() - known.sum()
        beyond = np.maximum(np.nansum(estimates, 1) - known, 0)
        fives, lower = min(beyond[0], unknown), beyond[1:] + TIE
        return tuple((known + np.append(fives, (unknown - fives) * lower / lower.sum())).round(6).tolist())
