"""Measures that are a weighted mean of the credit that each label earns."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import product, repeat
from operator import itemgetter

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import ItemId
from assay.rubrics.rubric import DeclaredMeasure, Rubric
from assay.scoring.grid import Grid
from assay.scoring.stats.intervals import Floats, Scale
from assay.scoring.stats.sampling import Ints

CREDIT = (0.0, 0.5, 1.0)
STRICT_CREDIT = (0.0, 0.0, 1.0)


@dataclass
class Weights:
    """How much each item counts within its answer's score."""

    topics: list[str]  # those that the measure covers
    items: dict[ItemId, float]
    scales: dict[tuple[str, str], float] = field(default_factory=dict)  # by run and topic; 1 if absent
    notes: list[str] = field(default_factory=list)


Weigh = Callable[[Snapshot, Collection[ItemId], Collection[ItemId]], Weights]
"""Given the items that are judged, and those set aside."""


@dataclass(frozen=True)
class LinearMeasure:
    """score = scale × Σ weight × credit / Σ weight, over an answer's judged items.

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
        if self.weigh not in label_set.weighed:  # a measure and its strict twin weigh alike
            label_set.weighed[self.weigh] = _weighed(snapshot, label_set, self.weigh)
        weights, cells, labels, weight = label_set.weighed[self.weigh]
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, weights.topics)
        judged = labels >= 0
        credit = np.array(self.credit, float)[
            np.searchsorted(label_set.rubric.values, labels).clip(max=len(self.credit) - 1)
        ]
        weight = weight * judged

        def by_cell(amounts: np.ndarray | None) -> np.ndarray:
            return np.bincount(cells, amounts, minlength=grid.values.size).reshape(grid.values.shape)

        grid.total, grid.judged = by_cell(None), by_cell(judged).astype(np.int64)
        scale = np.array([weights.scales.get(ids, 1.0) for _, ids in grid.cells()]).reshape(grid.values.shape)
        with np.errstate(invalid="ignore"):
            mean = by_cell(weight * credit) / by_cell(weight)
        grid.values = np.where(grid.total > 0, scale * mean, 0.0)
        grid.notes, grid.scale = list(weights.notes), self.scale
        if self.lower_is_better:
            grid.values[grid.total == 0] = np.nan
            grid.prefer_lower(snapshot)
        return grid


def _weighed(snapshot: Snapshot, label_set: LabelSet, weigh: Weigh) -> tuple[Weights, Ints, Ints, Floats]:
    """Each item's cell in the grid, its label (-1 for none) and its weight."""
    labels = label_set.values
    weights = weigh(
        snapshot, labels, () if labels is label_set.given else label_set.given.keys() - labels.keys()
    )
    cell_of = {
        (topic, run): n for n, (run, topic) in enumerate(product(snapshot.answering_runs, weights.topics))
    }
    items, weights.items = weights.items, {}
    cells = np.fromiter(map(cell_of.__getitem__, map(itemgetter(0, 1), items)), np.int64)
    return (
        weights,
        cells,
        np.fromiter(map(labels.get, items, repeat(-1)), np.int64),
        np.fromiter(items.values(), np.float64),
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
