"""A linear measure is a weighted mean of the credit that each label earns."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from itertools import product, repeat
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import Cell, ItemId
from assay.rubrics.rubric import DeclaredMeasure, Rubric
from assay.scoring.grid import Grid, Measure
from assay.scoring.probabilities import SoftTable
from assay.scoring.stats.arrays import Flags, Floats, Ints, positions
from assay.scoring.stats.intervals import Scale

ROUNDING_ERROR = 1e-12  # what may be left where an offset cancels
CREDIT = (0.0, 0.5, 1.0)
STRICT_CREDIT = (0.0, 0.0, 1.0)

ItemIds = Collection[ItemId]


@dataclass
class Weights:
    """A measure's `weigh` function returns the weight of each item within its answer's score."""

    topics: list[str]  # the topics that the measure covers
    items: dict[ItemId, float]
    notes: list[str] = field(default_factory=list)
    scales: dict[Cell, float] = field(default_factory=dict)  # 1 where absent
    offsets: dict[Cell, float] = field(default_factory=dict)  # 0 where absent
    faults: set[ItemId] = field(default_factory=set)  # items that earn their weight by being absent

    def arrays(self, runs: list[str]) -> tuple[Ints, Floats, Flags]:
        """Return each item's position in the flattened grid, its weight, and whether it is a fault."""
        cell_of = positions((topic, run) for run, topic in product(runs, self.topics))
        cells = np.fromiter(map(cell_of.__getitem__, map(itemgetter(0, 1), self.items)), np.int64)
        faults = map(self.faults.__contains__, self.items) if self.faults else repeat(False)
        is_fault = np.fromiter(faults, bool, len(cells))
        return cells, np.fromiter(self.items.values(), float), is_fault


class _LabelledItems(NamedTuple):
    """A measure caches its items' weights and labels as arrays, with an entry for each item."""

    weights: Weights  # without its `items`, to save memory
    cells: Ints
    weight: Floats
    is_fault: Flags
    labels: Ints  # -1 for none
    soft: tuple[Ints, Floats]  # the positions of the items that have soft labels, and their probabilities


@dataclass(frozen=True)
class LinearMeasure(Measure):
    """score = offset + scale × Σ weight × credit / Σ weight, over an answer's judged items.

    An item with no label is in neither sum, so it moves the score neither way. An answer with no items, and a topic
    with no answer, score 0, unless lower is better.
    """

    rubric: str
    credit: tuple[float, ...]  # for each label, lowest first
    weigh: partial[Weights]  # it takes the snapshot, the judged items, and the items that were set aside
    lower_is_better: bool = False

    @property
    def scale(self) -> Scale:
        return float(min(self.credit)), float(max(self.credit))

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        assert label_set is not None
        weights, cells, weight, is_fault, labels, (has_soft, soft) = self._labelled(snapshot, label_set)
        on_scale = np.searchsorted(label_set.rubric.values, labels)
        credit = np.array(self.credit, float).take(on_scale, mode="clip")
        credit[has_soft] = soft @ self.credit
        weight = weight * (labels >= 0)
        grid = self.grid_of_offsets(snapshot, weights, cells)
        grid.judged = grid.sum_by_cell(cells, labels >= 0).astype(np.int64)
        with np.errstate(invalid="ignore"):
            earned = grid.sum_by_cell(cells, weight * self.earned(credit, is_fault))
            mean = earned / grid.sum_by_cell(cells, weight)
        grid.values += np.where(grid.total > 0, grid.array_of(weights.scales, 1) * mean, 0.0)
        grid.values[np.abs(grid.values) < ROUNDING_ERROR] = 0
        if self.lower_is_better:
            grid.prefer_lower(snapshot)
        return grid

    def grid_of_offsets(self, snapshot: Snapshot, weights: Weights, cells: Ints) -> Grid:
        """Return a grid that counts the items, and whose values are the part of each score that no label affects."""
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, weights.topics)
        grid.values, grid.total = grid.array_of(weights.offsets), grid.sum_by_cell(cells).astype(np.int64)
        if self.lower_is_better:
            grid.values[grid.total == 0] = np.nan
        bottom, top = self.scale
        grid.notes, grid.scale = list(weights.notes), (bottom + min(weights.offsets.values(), default=0), top)
        return grid

    def earned(self, credit: Floats, is_fault: Flags) -> Floats:
        """Reverse the credit of faults, which earn their weight by being absent."""
        return np.where(is_fault, sum(self.scale) - credit, credit)

    def faults(self, snapshot: Snapshot, label_set: LabelSet) -> set[ItemId]:
        return self._labelled(snapshot, label_set).weights.faults

    def _labelled(self, snapshot: Snapshot, label_set: LabelSet) -> _LabelledItems:
        key = self.weigh.func, self.weigh.args  # a measure and its strict variant share their weights
        if key not in label_set.cache:
            labels, soft = label_set.values, SoftTable.of(label_set.soft, len(self.credit))
            set_aside = () if labels is label_set.given else label_set.given.keys() - labels.keys()
            weights = self.weigh(snapshot, labels, set_aside)
            rows = np.fromiter(map(soft.rows.get, weights.items if soft else (), repeat(-1)), np.int64)
            label_set.cache[key] = _LabelledItems(
                weights,
                *weights.arrays(snapshot.answering_runs),
                np.fromiter(map(labels.get, weights.items, repeat(-1)), np.int64),
                (np.flatnonzero(rows >= 0), soft.table[rows[rows >= 0]]),
            )
            weights.items = {}
        labelled: _LabelledItems = label_set.cache[key]
        return labelled


def mean_of(rubric: Rubric, declared: DeclaredMeasure) -> LinearMeasure:
    """Return the measure in which every item of the rubric has the same weight."""
    lower, credit = rubric.prefers_lower(declared), rubric.credit(declared)
    about = f"The mean {'credit' if declared.credit else 'label'}: {rubric.task}"
    if credit == (0, 1):
        about = f'The share of "{rubric.labels[1].name}": {rubric.task}'
    about = declared.about or (f"{about} Lower is better." if lower else about)
    weigh = partial(_equal_weights, rubric, lower or rubric.lower_is_better)
    return LinearMeasure(declared.name, about, rubric.name, credit, weigh, lower)


def _equal_weights(rubric: Rubric, skips_empty: bool, snapshot: Snapshot, *_: ItemIds) -> Weights:
    """Weigh all items equally. `skips_empty` leaves out empty texts, whose lowest label would be a good score."""
    items = snapshot.items(rubric)
    written = (key for key in items if key not in items.empty and (key.run, key.topic) not in snapshot.silent)
    return Weights(unit_of(rubric).topics(snapshot), dict.fromkeys(written if skips_empty else items, 1.0))
