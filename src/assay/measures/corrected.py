"""A linear measure's scores as people would give them: the model's predictions, corrected by sampled labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from assay.errors import counted, some
from assay.measures.grid import Grid
from assay.measures.linear import LinearMeasure
from assay.records import Key, Score
from assay.rubrics import Rubric
from assay.snapshot import PEOPLE, Labelling, Snapshot
from assay.stats.intervals import Floats
from assay.stats.prediction_powered import Estimate, Population, estimate
from assay.stats.sampling import Ints, expected
from assay.store import queues

STATED = 0.8  # the chance taken for a label that came with no probabilities
DOUBTFUL = 0.5  # and for one that its judge marked for an expert


class Shares(NamedTuple):
    """How much each item that can be judged counts in its answer's score."""

    grid: Grid  # with its counts of items, and no values yet
    keys: list[Key]
    cells: Ints  # each item's place in the flattened grid
    weights: Floats

    @property
    def runs(self) -> Ints:
        return self.cells // max(len(self.grid.topics), 1)

    @property
    def in_mean(self) -> Floats:
        """Each item's weight in its run's mean over topics."""
        return np.asarray(self.weights / (~np.isnan(self.grid.values)).sum(1)[self.runs])


@dataclass
class CorrectedGrid(Grid):
    """`judged` counts people's labels that enter the estimate. A single topic's value may lie off the scale."""

    found: Estimate = field(kw_only=True)
    scale: tuple[float, float] = field(kw_only=True)
    items: Ints = field(kw_only=True)  # for each run, those that can be judged
    waiting: Ints = field(kw_only=True)  # and those drawn, but not labelled

    @property
    def usable(self) -> Ints:
        return self.items

    @property
    def label_variance(self) -> Floats:
        return self.found.variance

    def has_score(self, row: int) -> bool:
        return not np.isnan(self.values[row]).all()

    def mean_scores(self, *, these_topics: bool = False) -> Iterator[Score]:
        found = self.found
        for row, score in enumerate(super().mean_scores()):
            if score.value is None:
                yield score
                continue
            low, high = float(found.low[row]), float(found.high[row])
            value = min(max(score.value, low), high)
            if not these_topics:
                if score.low is None or score.high is None:
                    yield replace(score, value=value)
                    continue
                # Topics' estimates differ by the luck of the labels too, so resampling them covers both.
                low, high = (
                    max(min(score.low, low), min(self.scale[0], 0)),
                    min(max(score.high, high), self.scale[1]),
                )
            yield replace(score, value=value, low=low, high=high)


def shares_of(measure: LinearMeasure, study: Snapshot) -> Shares:
    rubric = study.rubric(measure.rubric)
    usable = study.items(rubric).digests.keys() - study.items(rubric).no_text
    weights = measure.weigh(study, usable, ())
    grid = Grid.of_zeros(measure.name, study.answering_runs, weights.topics)
    cell_of = {ids: number for number, (_, ids) in enumerate(grid.cells())}
    keys = [key for key in weights.items if key in usable]
    cells = np.array([cell_of[key.run, key.topic] for key in keys], np.int64)
    own = np.array([weights.items[key] for key in keys])
    scales = np.array([weights.scales.get((key.run, key.topic), 1.0) for key in keys])
    wanted = np.array([cell_of[key.run, key.topic] for key in weights.items], np.int64)
    grid.total = np.bincount(wanted, minlength=len(cell_of)).reshape(grid.values.shape)
    sums = np.bincount(cells, own, len(cell_of))
    grid.values[(grid.total > 0) & (sums.reshape(grid.values.shape) == 0)] = np.nan
    grid.leave_out(study.unfinished)
    grid.notes, grid.lower_is_better = weights.notes, measure.lower_is_better
    return Shares(grid, keys, cells, scales * own / sums[cells])


def predictions(model: Labelling, keys: Sequence[Key]) -> Floats:
    """For each item, the chance of each label. Where the model gave none, all are alike."""
    values = model.rubric.values
    table = np.full((len(keys), len(values)), 1 / len(values))
    for row, key in zip(table, keys, strict=True):
        if model.values.get(key) in values:
            verdict = model.labels[key].verdict
            if verdict.probabilities:
                row[:] = verdict.probabilities
            else:
                sure = DOUBTFUL if verdict.review else STATED
                row[:] = (1 - sure) / (len(values) - 1)
                row[values.index(verdict.label)] = sure
    return table


def batch_of(rubric: Rubric, key: Key) -> tuple[str, ...]:
    """Items with the same batch share their longest text, and are served together."""
    if rubric.varies == "nugget":
        return key.topic, key.run, key.passage
    return (key.topic, key.passage) if rubric.varies == "sentence" and key.passage else tuple(key)


def numbered(values: Iterable[object]) -> Ints:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)


def corrected_grid(measure: LinearMeasure, study: Snapshot, model: Labelling) -> Grid:
    rubric, shares = model.rubric, shares_of(measure, study)
    keys, grid, credit = shares.keys, shares.grid, np.array(measure.credit, float)
    if not keys:
        return grid
    items, people = study.items(rubric), study.labelling(rubric, PEOPLE)
    credit_of = dict(zip(rubric.values, credit, strict=True))
    observed = np.array(
        [credit[0] if k in items.empty else credit_of.get(people.values.get(k, -1), np.nan) for k in keys]
    )
    rounds = list(queues.samples(study.db, rubric.name))
    place = {(key, items.digests[key]): at for at, key in enumerate(keys)}
    chance, drawn_in = np.zeros((len(rounds), len(keys))), np.full(len(keys), -1)
    probabilities = predictions(model, keys)
    for number, queue in reversed(list(enumerate(rounds))):  # an item keeps the prediction of its first round
        for framed in queues.frame_of(study.db, queue):
            if (at := place.get((framed.key, framed.digest))) is not None:
                chance[number, at], probabilities[at] = framed.chance, framed.probabilities
        for task in queues.tasks_in(study.db, queue):
            if (at := place.get((task.key, task.digest))) is not None:
                drawn_in[at] = number
    predicted, variance = expected(probabilities, credit)
    scale = float(credit.min()), float(credit.max())
    kin = [
        numbered(key.topic for key in keys),
        numbered((key.topic, key.passage or key.part) for key in keys),
    ]
    batches = numbered(batch_of(rubric, key) for key in keys)
    population = Population(
        shares.runs, kin, batches, shares.in_mean, predicted, variance, observed, chance, drawn_in, scale
    )
    found = estimate(population, len(grid.runs))

    def by_cell(amounts: Floats) -> Floats:
        return np.bincount(shares.cells, amounts, grid.values.size).reshape(grid.values.shape).astype(float)

    grid.values += by_cell(shares.weights * found.credit)
    grid.judged = by_cell(found.used.astype(float)).astype(np.int64)
    is_waiting = (drawn_in >= 0) & np.isnan(observed)
    waiting = [keys[at] for at in np.flatnonzero(is_waiting)]
    anchored = sum(
        key in people.labels and people.labels[key].post_edited
        for key, u in zip(keys, found.used, strict=True)
        if u
    )
    grid.notes = grid.notes + _notes(
        grid, found, people, waiting, anchored, int((~np.isnan(observed) & ~found.used).sum())
    )
    counts = [np.bincount(shares.runs[mask], minlength=len(grid.runs)) for mask in (slice(None), is_waiting)]
    return CorrectedGrid(**vars(grid), found=found, scale=scale, items=counts[0], waiting=counts[1])


def _notes(
    grid: Grid, found: Estimate, people: Labelling, waiting: list[Key], anchored: int, unused: int
) -> list[str]:
    skipped = sum(key in people.failures or key in people.labels for key in waiting)
    unreached = [run for run, count in zip(grid.runs, found.unreached, strict=True) if count]
    notes = [
        (unreached, f"No labelled sample reaches some items of {some(unreached, 3)}. There the model is uncorrected, "
            "and the interval allows for any label. Draw with `assay sample`, and label."),
        (len(waiting) - skipped, f"Still to label: {counted(len(waiting) - skipped, 'drawn item')}."),
        (skipped, f"Non-response: {counted(skipped, 'drawn item')} skipped, and taken to be like the others."),
        (unused, f"Not used, as no sample drew them: {counted(unused, 'label')}."),
        (anchored, f"Made with the model's label in view, so perhaps leaning its way: {counted(anchored, 'label')}."),
    ]  # fmt: skip
    return [note for holds, note in notes if holds]
