"""What a comparison must know of a model judge: its probabilities, its bias, and the checks of its labels."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import ItemId, digest_of
from assay.scoring.bias import answer_distances, largest_bias, unpaired_unlikeness
from assay.scoring.checked_labels import CheckedLabels
from assay.scoring.confirmation import PairCheck, can_be_checked
from assay.scoring.grid import Confirmation, Grid, Measure
from assay.scoring.measures.claim_f1 import ClaimF1
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.measures.rating import POINTS, Rating
from assay.scoring.probabilities import by_probabilities
from assay.scoring.stats.arrays import Flags, Floats, Ints
from assay.scoring.stats.intervals import MeasurementError


class ModelJudging:
    """Each part is worked out when a comparison first asks for it. `grid_of` scores the measure by other labels."""

    def __init__(
        self,
        snapshot: Snapshot,
        measure: Measure,
        grid: Grid,
        label_set: LabelSet,
        checked: CheckedLabels | None,
        grid_of: Callable[[LabelSet], Grid],
    ) -> None:
        self._snapshot, self._measure, self._grid = snapshot, measure, grid
        self._label_set, self._checked, self._grid_of = label_set, checked, grid_of

    @cached_property
    def by_probabilities(self) -> Grid:
        if not isinstance(self._measure, LinearMeasure | ClaimF1):
            return self._grid
        label_set = by_probabilities(self._label_set, self._checked.given if self._checked else ())
        if not (label_set.soft or self._label_set.soft):
            return self._grid
        return replace(self._grid_of(label_set), uncertainty=self)

    @cached_property
    def by_labels(self) -> Grid:
        if not (self._checked and (estimates := self._checked.corrected.soft)):
            return self._grid
        certain = np.eye(len(self._label_set.rubric.values)).tolist()
        soft = {key: certain[np.argmax(estimate)] for key, estimate in estimates.items()}
        return replace(self._grid_of(replace(self._label_set, soft=soft, cache={})), uncertainty=self)

    @cached_property
    def confirmations(self) -> dict[frozenset[str], Confirmation]:
        found: dict[frozenset[str], Confirmation] = {}
        if self._checked and can_be_checked(self._snapshot, self._measure):
            judged, given = self._checked.judged, self._checked.given
            for pair, is_disputed in self._checked.pairs.items():
                if pair <= set(self._grid.scored_runs):
                    check = PairCheck(self._snapshot, self._measure, judged, given, (min(pair), max(pair)))
                    found[pair] = check.confirmation()._replace(is_disputed=is_disputed)
        return found

    def allowance(self, pairs: Ints) -> Floats:
        source = self._label_set.source
        if self._grid.is_of_rankings or not source:
            return np.zeros(len(pairs))
        share = largest_bias(source.name) * self._unlikeness[*pairs.T]
        if isinstance(self._measure, Rating):
            # This is the gap at which one run wins that much more than half of the time.
            return np.asarray(POINTS * np.log((0.5 + share) / (0.5 - share)))
        return np.asarray(share * self._range)

    def shared_faults(self, pairs: Ints) -> Flags | None:
        if self._faults is None:
            return None
        is_flagged, is_shared = self._faults
        shared = np.array([is_shared[*pairs.T], is_shared[*pairs.T[::-1]]])
        # Beside an answer whose only fault cancels, the judge's doubt of an unflagged one is about the same sentence.
        return np.asarray(shared | (shared[::-1] & ~is_flagged[pairs.T])) if shared.any() else None

    def measurement_error(self) -> MeasurementError:
        variances = self._checked.variances if self._checked else {}
        variance = np.array([variances.get(run, 0.0) for run in self._grid.runs]) * self._range**2
        return MeasurementError.none(len(variance))._replace(variance=variance)

    @property
    def _range(self) -> float:
        bottom, top = self._grid.scale
        return top - bottom if math.isfinite(top - bottom) else 0

    @cached_property
    def _unlikeness(self) -> Floats:
        snapshot, grid = self._snapshot, self._grid
        paired = answer_distances(snapshot, grid.runs, grid.topics)
        if grid.unpaired is None:
            return paired
        return np.where(grid.unpaired, unpaired_unlikeness(snapshot, grid.runs, set(grid.topics)), paired)

    @cached_property
    def _faults(self) -> tuple[Flags, Flags] | None:
        """Which answers are flagged, by run and topic; and by run, other run and topic, whether the other has
        the same passages and every sentence that the judge marked.
        """
        rubric, grid, label_set = self._label_set.rubric, self._grid, self._label_set
        if not (
            rubric.marks
            and rubric.lower_is_better
            and grid.lower_is_better
            and unit_of(rubric).is_whole_answer
        ):
            return None
        is_flagged = np.zeros(grid.values.shape, bool)
        is_shared = np.zeros((len(grid.runs), *grid.values.shape), bool)
        checked = self._checked.given if self._checked else {}
        for column, topic in enumerate(grid.topics):
            keys = [ItemId(topic, run) for run in grid.runs]
            is_flagged[:, column] = [label_set.values.get(key, 0) > rubric.values[0] for key in keys]
            if not is_flagged[:, column].any():
                continue
            rows_with: dict[tuple[tuple[str, ...], str], set[int]] = {}  # by passages and sentence
            for row, key in enumerate(keys):
                if key not in checked and (answer := self._snapshot.answers.get((key.run, topic))):
                    for sentence in answer.sentences:
                        rows_with.setdefault((answer.references, digest_of(sentence.text)), set()).add(row)
            for row in np.flatnonzero(is_flagged[:, column]).tolist():
                if keys[row] not in checked and (marks := label_set.labels[keys[row]].label.marks):
                    passages = self._snapshot.answers[grid.runs[row], topic].references
                    holders = (rows_with.get((passages, digest_of(sentence)), set()) for _, sentence in marks)
                    is_shared[row, list(set.intersection(*holders) - {row}), column] = True
        return (is_flagged, is_shared) if is_shared.any() else None
