"""The check of one verdict: two runs, one measure, and the items that could decide between them."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from assay.data.parts import Part
from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import Cell, ItemId, StoredLabel, digest_of
from assay.scoring.checked_labels import RunPair, differing_items, rounds_for
from assay.scoring.corrected import item_weights
from assay.scoring.grid import Confirmation, Grid, Measure
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.missing import values_at_extremes
from assay.scoring.probabilities import by_probabilities
from assay.scoring.stats.arrays import TOLERANCE, Floats
from assay.scoring.stats.sequential import SequentialCheck


def can_be_checked(snapshot: Snapshot, measure: Measure) -> bool:
    """Return whether each of the measure's labels is on one run's answer, and its scale has two ends."""
    if not measure.rubric or measure.name == "AsPassageRank" or measure.rubric == snapshot.relevance.name:
        return False
    return unit_of(snapshot.rubric(measure.rubric)).scored_by == "mean" or measure.name == "ClaimF1"


class PairCheck:
    def __init__(
        self,
        snapshot: Snapshot,
        measure: Measure,
        judged: LabelSet,
        given: Mapping[ItemId, StoredLabel],
        pair: RunPair,
    ) -> None:
        part = Part(snapshot, pair)
        self.measure, self.rubric, self.runs = measure, judged.rubric, part.answering_runs
        judged = part.own(judged)
        keys, self._no_text = differing_items(part, judged, pair), part.items(judged.rubric).no_text
        if isinstance(measure, LinearMeasure):  # an okay nugget has no weight in V_strict
            weighed = {*item_weights(measure, part).keys, *self._no_text}
            keys = [key for key in keys if key in weighed]
        self.labels = {key: given[key] for key in keys if key in given}
        self._unchecked: dict[Cell, list[ItemId]] = {}
        for key in keys:
            if key not in given:
                self._unchecked.setdefault((key.run, key.topic), []).append(key)

        grid = measure.grid(part, judged)
        grid.leave_out_absences(part)
        checked = replace(
            judged, given=judged.given | {k: one.label.value for k, one in self.labels.items()}, cache={}
        )
        unchecked = [key for key in keys if key not in given]
        extremes = _goodness(grid, np.array(values_at_extremes(measure, part, checked, unchecked, grid)))
        extremes[:, grid.flags(part.unfinished)] = np.nan
        least, most = np.nan_to_num(extremes.min(0), nan=0), np.nan_to_num(extremes.max(0), nan=1)
        is_asked = np.ones(len(grid.topics), bool) if grid.unasked is None else ~grid.unasked.any(0)
        differs = is_asked & ~np.isnan(extremes).all((0, 1))
        differs &= grid.flags({(key.run, key.topic) for key in keys}).any(0) | (
            most.max(0) - least.min(0) > TOLERANCE
        )
        order, independent = _in_random_order(snapshot, pair, grid, np.flatnonzero(differs).tolist())
        self._topics = [grid.topics[at] for at in order]
        by_labels, likely = (
            np.where(np.isnan(grid.values), 0.5, _goodness(grid, values))
            for values in (grid.values, measure.grid(part, by_probabilities(judged)).values)
        )
        rubrics = list(
            dict.fromkeys([*(q.rubric for q in rounds_for(snapshot, pair).values()), measure.rubric])
        )
        self.state = SequentialCheck(
            by_labels[:, order],
            likely[:, order],
            least[:, order],
            most[:, order],
            independent,
            turn=1 + rubrics.index(measure.rubric),
        )
        self.items_per_topic = len(keys) / max(len(order), 1)

    def confirmation(self) -> Confirmation:
        p = self.state.p_values()
        is_complete = not self.next_items(1, ())
        ahead = self.runs[int(p.argmin())] if p.min() < 1 else None
        return Confirmation(len(self.labels), float(p.min()), ahead, is_complete, self.state.is_futile)

    def next_items(self, most: int, skipped: Collection[ItemId]) -> list[ItemId]:
        """Return the items to check before the next look, topic by topic."""
        for wanted in (self.state.wanted(), ~self.state.is_known):
            cells = ((self.runs[row], self._topics[column]) for column, row in np.argwhere(wanted.T).tolist())
            keys = (key for cell in cells for key in self._unchecked.get(cell, ()))
            if due := [key for key in keys if key not in skipped and key not in self._no_text]:
                return due[:most]
        return []


def _goodness(grid: Grid, values: Floats) -> Floats:
    """Return the values from 0 for the worst to 1 for the best."""
    bottom, top = grid.bounds
    share = (values - bottom) / (top - bottom)
    return np.asarray(1 - share if grid.lower_is_better else share)


def _in_random_order(
    snapshot: Snapshot, pair: RunPair, grid: Grid, columns: list[int]
) -> tuple[list[int], int]:
    """Shuffle the columns, and bring one topic of each conversation to the front. Also return how many those are.

    The seed is the two runs' answers. So a run that was mended where the last check looked is checked elsewhere.
    """
    seed = sorted(snapshot.whole.run_digests[run] for run in pair)
    columns.sort(key=lambda at: digest_of([seed, grid.topics[at]]))
    firsts: dict[str, int] = {}
    for at in columns:
        firsts.setdefault(snapshot.clusters[0].get(grid.topics[at], grid.topics[at]), at)
    return list(dict.fromkeys([*firsts.values(), *columns])), len(firsts)
