"""A comparison must allow for a model judge: for its probabilities, its bias, and what checks of its labels found."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import ItemId, digest_of
from assay.scoring.bias import answer_distances, largest_bias, unpaired_distances
from assay.scoring.checked_labels import CheckedLabels
from assay.scoring.confirmation import PairCheck, can_be_checked
from assay.scoring.grid import Confirmation, Grid, Measure
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.measures.rating import POINTS, RatingGrid
from assay.scoring.measures.references import CLAIM_F1
from assay.scoring.probabilities import by_probabilities
from assay.scoring.stats.arrays import Flags, Floats, Ints
from assay.scoring.stats.intervals import MeasurementError


@dataclass(eq=False, repr=False)
class JudgeUncertainty:
    """A judge's uncertainty goes with each grid of its labels. Each part is computed when a comparison needs it."""

    snapshot: Snapshot
    measure: Measure
    grid: Grid
    label_set: LabelSet
    checked: CheckedLabels | None
    rescore: Callable[[LabelSet], Grid]  # it scores the same measure from other labels

    @cached_property
    def by_probabilities(self) -> Grid:
        """Return the same measure from the judge's probabilities, if the measure can use soft labels."""
        if isinstance(self.measure, LinearMeasure) or self.measure is CLAIM_F1:
            label_set = by_probabilities(self.label_set, self.checked.given if self.checked else ())
            if label_set.soft or self.label_set.soft:
                grid = replace(self.rescore(label_set), uncertainty=self)
                # The soft labels are large, and only missing items have any further use for them.
                return grid if grid.missing() else replace(grid, find_missing=None)
        return self.grid

    @cached_property
    def by_labels(self) -> Grid:
        """Return the same measure, with the most probable label on each item that the checks corrected by estimate."""
        if not (self.checked and self.checked.corrected.soft):
            return self.grid
        one_hot = np.eye(len(self.label_set.rubric.values)).tolist()
        soft = {key: one_hot[np.argmax(estimate)] for key, estimate in self.checked.corrected.soft.items()}
        return replace(self.rescore(replace(self.label_set, soft=soft, cache={})), uncertainty=self)

    @cached_property
    def confirmations(self) -> dict[frozenset[str], Confirmation]:
        """Return the state of the check of each pair of runs that has checked items, under any rubric."""
        confirmations, checked = {}, self.checked
        if checked and can_be_checked(self.snapshot, self.measure):
            for pair in filter(set(self.grid.scored_runs).issuperset, checked.pairs):
                runs = min(pair), max(pair)
                check = PairCheck(self.snapshot, self.measure, checked.judged, checked.given, runs)
                confirmations[pair] = check.confirmation()._replace(is_disputed=checked.pairs[pair])
        return confirmations

    def allowance(self, pairs: Ints) -> Floats:
        """Return the largest gap that the judge's bias could make between the runs of each pair."""
        if self.grid.is_of_rankings or not self.label_set.source:
            return np.zeros(len(pairs))
        share = largest_bias(self.label_set.source.name) * self._distances[*pairs.T]
        if isinstance(self.grid, RatingGrid):  # at this gap, a run's win rate is a half plus that share
            return np.asarray(POINTS * np.log((0.5 + share) / (0.5 - share)))
        return np.asarray(share * self._span)

    def measurement_error(self) -> MeasurementError:
        """Return the error of each run's score that comes from correcting it by only a few checked items."""
        variances = self.checked.variances if self.checked else {}
        variance = np.array([variances.get(run, 0.0) for run in self.grid.runs]) * self._span**2
        return MeasurementError.none(len(variance))._replace(variance=variance)

    def shared_faults(self, pairs: Ints) -> Flags | None:
        """Return, for each side, pair and topic, whether a fault there is only in text that the other run also has."""
        if self._faults is None:
            return None
        is_flagged, is_shared = self._faults
        shared = np.array([is_shared[*pairs.T], is_shared[*pairs.T[::-1]]])
        # If one answer's only fault is shared, any doubt about the unflagged other answer is about the same sentence.
        return np.asarray(shared | (shared[::-1] & ~is_flagged[pairs.T])) if shared.any() else None

    @property
    def _span(self) -> float:
        bottom, top = self.grid.scale
        return top - bottom if math.isfinite(top - bottom) else 0

    @cached_property
    def _distances(self) -> Floats:
        grid, paired = self.grid, answer_distances(self.snapshot, self.grid.runs, self.grid.topics)
        if grid.unpaired is None:
            return paired
        return np.where(grid.unpaired, unpaired_distances(self.snapshot, grid.runs, set(grid.topics)), paired)

    @cached_property
    def _faults(self) -> tuple[Flags, Flags] | None:
        """Return which answers the judge flagged, and which of their faults are shared; or None if none are shared.

        The second array says, by run, other run and topic, whether the other run's answer has the same passages and
        every sentence that the judge marked.
        """
        rubric, grid, labels = self.label_set.rubric, self.grid, self.label_set
        is_of_faults = rubric.marks and rubric.lower_is_better and grid.lower_is_better
        if not (is_of_faults and unit_of(rubric).is_whole_answer):
            return None
        flagged = (key for key, value in labels.values.items() if value > rubric.values[0])
        is_flagged = grid.flags([(key.run, key.topic) for key in flagged])
        is_shared = np.zeros((len(grid.runs), *grid.values.shape), bool)
        checked = self.checked.given if self.checked else {}
        for column in np.flatnonzero(is_flagged.any(0)):
            keys = (ItemId(grid.topics[column], run) for run in grid.runs)
            rows_with, marked = defaultdict(set), {}  # the first is keyed by passages and sentence
            for row, key in enumerate(keys):
                answer = self.snapshot.answers.get((key.run, key.topic))
                if answer and key not in checked:
                    for sentence in answer.sentences:
                        rows_with[answer.references, digest_of(sentence.text)].add(row)
                    marks = labels.labels[key].label.marks if is_flagged[row, column] else ()
                    marked[row] = [rows_with[answer.references, digest_of(text)] for _, text in marks]
            for row, holders in marked.items():
                if holders:
                    is_shared[row, list(set.intersection(*holders) - {row}), column] = True
        return (is_flagged, is_shared) if is_shared.any() else None
