"""Measures that are a weighted mean of the credit that each label earns."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import product, repeat
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import ItemId
from assay.rubrics.rubric import DeclaredMeasure, Rubric
from assay.scoring.grid import Grid
from assay.scoring.stats.arrays import Flags, Floats, Ints
from assay.scoring.stats.intervals import Scale

ROUNDING = 1e-12  # what is left where an offset cancels
CREDIT = (0.0, 0.5, 1.0)
STRICT_CREDIT = (0.0, 0.0, 1.0)


@dataclass
class Weights:
    """How much each item counts within its answer's score."""

    topics: list[str]  # those that the measure covers
    items: dict[ItemId, float]
    scales: dict[tuple[str, str], float] = field(default_factory=dict)  # by run and topic; 1 if absent
    notes: list[str] = field(default_factory=list)
    faults: set[ItemId] = field(default_factory=set)  # items whose credit runs the other way
    offsets: dict[tuple[str, str], float] = field(default_factory=dict)  # by run and topic; 0 if absent

    def are_faults(self, keys: Collection[ItemId]) -> Flags:
        return (
            np.fromiter(map(self.faults.__contains__, keys), bool)
            if self.faults
            else np.zeros(len(keys), bool)
        )

    def blank_grid(self, measure: "LinearMeasure", runs: list[str]) -> Grid:
        """Its values are the offsets."""
        grid = Grid.of_zeros(measure.name, runs, self.topics)
        for at, ids in grid.cells() if self.offsets else ():
            grid.values[at] = self.offsets.get(ids, 0)
        bottom, top = measure.scale
        grid.notes, grid.scale = list(self.notes), (bottom + min(self.offsets.values(), default=0), top)
        return grid


class _Weighed(NamedTuple):
    """Each array has an entry for each item."""

    weights: Weights
    cells: Ints  # in the flattened grid
    labels: Ints  # -1 for none
    weight: Floats
    is_fault: Flags
    soft: tuple[Ints, Floats]  # the positions of the items that count by their probabilities, and those


def turned(credit: Floats, is_fault: Flags, scale: Scale) -> Floats:
    """A fault earns its weight by being absent."""
    return np.where(is_fault, sum(scale) - credit, credit)


Weigh = Callable[[Snapshot, Collection[ItemId], Collection[ItemId]], Weights]
"""Given the items that are judged, and those set aside."""


@dataclass(frozen=True)
class LinearMeasure:
    """score = offset + scale × Σ weight × credit / Σ weight, over an answer's judged items.

    An item with no label is in neither sum, so it moves the score neither way. An answer with no items,
    and a topic with no answer, score 0, unless lower is better.
    """

    name: str
    rubric: str
    about: str
    credit: tuple[float, ...]  # for each label, lowest first
    weigh: Weigh
    lower_is_better: bool = False

    @property
    def scale(self) -> Scale:
        return float(min(self.credit)), float(max(self.credit))

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        assert label_set is not None
        weights, cells, labels, weight, is_fault, (softened, soft) = self._weighed(snapshot, label_set)
        grid: Grid = weights.blank_grid(self, snapshot.answering_runs)
        judged = labels >= 0
        credit = np.array(self.credit, float)[
            np.searchsorted(label_set.rubric.values, labels).clip(max=len(self.credit) - 1)
        ]
        credit[softened] = soft @ self.credit
        weight = weight * judged

        def by_cell(amounts: np.ndarray | None) -> np.ndarray:
            return np.bincount(cells, amounts, minlength=grid.values.size).reshape(grid.values.shape)

        grid.total, grid.judged = by_cell(None), by_cell(judged).astype(np.int64)
        scale = np.array([weights.scales.get(ids, 1.0) for _, ids in grid.cells()]).reshape(grid.values.shape)
        with np.errstate(invalid="ignore"):
            mean = by_cell(weight * turned(credit, is_fault, self.scale)) / by_cell(weight)
        grid.values += np.where(grid.total > 0, scale * mean, 0.0)
        grid.values[np.abs(grid.values) < ROUNDING] = 0
        if self.lower_is_better:
            grid.values[grid.total == 0] = np.nan
            grid.prefer_lower(snapshot)
        return grid

    def faults(self, snapshot: Snapshot, label_set: LabelSet) -> set[ItemId]:
        """Return the items whose credit runs the other way."""
        return self._weighed(snapshot, label_set).weights.faults

    def _weighed(self, snapshot: Snapshot, label_set: LabelSet) -> _Weighed:
        if self.weigh not in label_set.cache:  # a measure and its strict twin weigh alike
            label_set.cache[self.weigh] = _weighed(snapshot, label_set, self.weigh)
        weighed: _Weighed = label_set.cache[self.weigh]
        return weighed


def _weighed(snapshot: Snapshot, label_set: LabelSet, weigh: Weigh) -> _Weighed:
    labels = label_set.values
    weights = weigh(
        snapshot, labels, () if labels is label_set.given else label_set.given.keys() - labels.keys()
    )
    cell_of = {
        (topic, run): n for n, (run, topic) in enumerate(product(snapshot.answering_runs, weights.topics))
    }
    items, weights.items = weights.items, {}
    cells = np.fromiter(map(cell_of.__getitem__, map(itemgetter(0, 1), items)), np.int64)
    soft = label_set.soft
    softened = {at: soft[key] for at, key in enumerate(items) if key in soft} if soft else {}
    probabilities = np.array(list(softened.values()), float).reshape(-1, len(label_set.rubric.values))
    return _Weighed(
        weights,
        cells,
        np.fromiter(map(labels.get, items, repeat(-1)), np.int64),
        np.fromiter(items.values(), np.float64),
        weights.are_faults(items),
        (np.fromiter(softened, np.int64), probabilities),
    )


def mean_of(rubric: Rubric, declared: DeclaredMeasure) -> LinearMeasure:
    """A measure in which every item weighs the same."""
    lower = rubric.prefers_lower(declared)
    about = f"The mean {'credit' if declared.credit else 'label'}: {rubric.task}"
    if rubric.credit(declared) == (0, 1):
        about = f'The share of "{rubric.labels[1].name}": {rubric.task}'
    about = declared.about or (f"{about} Lower is better." if lower else about)
    weigh = _Evenly(rubric, skips_empty=lower or rubric.lower_is_better)
    return LinearMeasure(declared.name, rubric.name, about, rubric.credit(declared), weigh, lower)


@dataclass(frozen=True)
class _Evenly:
    rubric: Rubric
    skips_empty: bool  # empty text has the lowest label, which must not earn it a good score

    def __call__(
        self, snapshot: Snapshot, judged: Collection[ItemId], set_aside: Collection[ItemId]
    ) -> Weights:
        items = snapshot.items(self.rubric)
        said = (
            key for key in items if key not in items.empty and (key.run, key.topic) not in snapshot.silent
        )
        keys = said if self.skips_empty else items
        return Weights(unit_of(self.rubric).topics(snapshot), dict.fromkeys(keys, 1.0))
