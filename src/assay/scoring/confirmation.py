"""This module works out how far the check of a verdict on two runs has come, and which items to check next."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from assay.data.parts import Part
from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import ItemId, StoredLabel, digest_of
from assay.scoring.checked_labels import RunPair, differing_items, rounds_for, with_labels
from assay.scoring.corrected import item_weights
from assay.scoring.grid import Confirmation, Grid, Measure
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.missing import values_at_extremes
from assay.scoring.probabilities import by_probabilities
from assay.scoring.stats.arrays import TOLERANCE, Floats
from assay.scoring.stats.sequential import SequentialCheck


def can_be_checked(snapshot: Snapshot, measure: Measure) -> bool:
    """Return whether the measure has a bounded scale, and is made of labels that are each on one run's answer."""
    if not measure.rubric or measure.name == "AsPassageRank" or measure.rubric == snapshot.relevance.name:
        return False
    return unit_of(snapshot.rubric(measure.rubric)).scored_by == "mean" or measure.name == "ClaimF1"


class PairCheck:
    """A pair check tests two runs on one measure, from the judge's labels and the labels `given` by checkers."""

    def __init__(
        self,
        snapshot: Snapshot,
        measure: Measure,
        judged: LabelSet,
        given: Mapping[ItemId, StoredLabel],
        pair: RunPair,
    ) -> None:
        part = Part(snapshot, pair)
        self.rubric, self.runs = judged.rubric, part.answering_runs
        judged = part.own(judged)
        keys, self._no_text = differing_items(part, judged, pair), part.items(judged.rubric).no_text
        if isinstance(measure, LinearMeasure):  # for example, an okay nugget has no weight in V_strict
            weighted = {*item_weights(measure, part).keys, *self._no_text}
            keys = [key for key in keys if key in weighted]
        self.labels = {key: given[key] for key in keys if key in given}
        unchecked, self._unchecked = [key for key in keys if key not in given], defaultdict(list)
        for key in unchecked:
            self._unchecked[key.run, key.topic].append(key)

        grid = measure.grid(part, judged)
        grid.leave_out_absences(part)
        checked = with_labels(judged, self.labels, judged.soft)
        extremes = _normalised(grid, np.array(values_at_extremes(measure, part, checked, unchecked, grid)))
        extremes[:, grid.flags(part.unfinished)] = np.nan
        least, most = np.nan_to_num(extremes.min(0), nan=0), np.nan_to_num(extremes.max(0), nan=1)
        differs = grid.flags({(key.run, key.topic) for key in keys}).any(0)
        differs |= most.max(0) - least.min(0) > TOLERANCE
        differs &= ~np.isnan(extremes).all((0, 1))
        if grid.unasked is not None:
            differs &= ~grid.unasked.any(0)
        order, independent = _shuffled(snapshot, pair, grid.topics, np.flatnonzero(differs).tolist())
        self._topics, self.items_per_topic = [grid.topics[at] for at in order], len(keys) / max(len(order), 1)

        by_judge = np.array([grid.values, measure.grid(part, by_probabilities(judged)).values])
        hard, soft = np.where(np.isnan(grid.values), 0.5, _normalised(grid, by_judge))[..., order]
        rubrics = dict.fromkeys(queue.rubric for queue in rounds_for(snapshot, pair).values())
        turn = 1 + [*rubrics, measure.rubric].index(measure.rubric)
        self.state = SequentialCheck(hard, soft, least[:, order], most[:, order], independent, turn)

    def confirmation(self) -> Confirmation:
        p = self.state.p_values()
        ahead, is_complete = self.runs[int(p.argmin())] if p.min() < 1 else None, not self.next_items(1, ())
        return Confirmation(len(self.labels), float(p.min()), ahead, is_complete, self.state.is_futile)

    def next_items(self, most: int, skipped: Collection[ItemId]) -> list[ItemId]:
        """Return at most so many items to check before the next test, topic by topic."""
        for wanted in (self.state.wanted(), ~self.state.is_known):
            cells = ((self.runs[row], self._topics[column]) for column, row in np.argwhere(wanted.T).tolist())
            keys = (key for cell in cells for key in self._unchecked[cell])
            if due := [key for key in keys if key not in skipped and key not in self._no_text]:
                return due[:most]
        return []


def _normalised(grid: Grid, values: Floats) -> Floats:
    """Rescale the values from 0 for the worst to 1 for the best."""
    bottom, top = grid.bounds
    share = (values - bottom) / (top - bottom)
    return np.asarray(1 - share if grid.lower_is_better else share)


def _shuffled(
    snapshot: Snapshot, pair: RunPair, topics: list[str], columns: list[int]
) -> tuple[list[int], int]:
    """Shuffle the columns, with one topic of each conversation first. Also return the number of conversations.

    The two runs' answers are the seed, so a run that was fixed where the last check looked is checked elsewhere.
    """
    seed = sorted(snapshot.whole.run_digests[run] for run in pair)
    columns.sort(key=lambda at: digest_of([seed, topics[at]]))
    firsts: dict[str, int] = {}
    for at in columns:
        firsts.setdefault(snapshot.clusters.conversations.get(topics[at], topics[at]), at)
    return list(dict.fromkeys([*firsts.values(), *columns])), len(firsts)
