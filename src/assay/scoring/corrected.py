"""A linear measure's scores as people would give them: the model's predictions, corrected by sampled labels."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import ItemId
from assay.scoring.draws import draws_of, numbered
from assay.scoring.grid import Differences, Grid
from assay.scoring.learned import guesses_of
from assay.scoring.measures.linear import LinearMeasure, turned
from assay.scoring.stats.intervals import Floats, KnownError, Spread, spread_of
from assay.scoring.stats.learning import indicators
from assay.scoring.stats.prediction_powered import Estimate, Flags, Population, apart, estimate
from assay.scoring.stats.sampling import Ints, expected
from assay.wording import counted, some

MOSTLY_APART = (
    0.05  # two runs that share less of their text are taken to err independently, which is the safe side
)


class Shares(NamedTuple):
    """How much each item that can be judged counts in its answer's score."""

    grid: Grid  # with its counts of items, and only the offsets for values
    keys: list[ItemId]
    cells: Ints  # each item's place in the flattened grid
    weights: Floats
    is_fault: Flags

    @property
    def runs(self) -> Ints:
        return self.cells // max(len(self.grid.topics), 1)

    @property
    def in_mean(self) -> Floats:
        """Each item's weight in its run's mean over topics."""
        return np.asarray(self.weights / (~np.isnan(self.grid.values)).sum(1)[self.runs])


@dataclass
class CorrectedGrid(Grid):
    """`judged` counts people's labels that enter the estimate.

    A topic's value is by people's labels where it has them, and else by the model's.
    """

    found: Estimate = field(kw_only=True)
    population: Population = field(kw_only=True)
    # For each topic. One label stands for many, so these may lie off the scale.
    unbiased: Floats = field(kw_only=True)
    items: Ints = field(kw_only=True)  # for each run, those that can be judged
    waiting: Ints = field(kw_only=True)  # and those drawn, but not labelled
    offsets: Floats = field(kw_only=True)  # the part of each run's score that no label bears on

    @property
    def estimates(self) -> Floats:
        return self.unbiased

    @property
    def usable(self) -> Ints:
        return self.items

    @property
    def label_variance(self) -> Floats:
        return self.found.error.variance

    def has_score(self, row: int) -> bool:
        """The model's labels give one too, and they are not in `judged`."""
        scored = ~np.isnan(self.unbiased[row])
        return bool(self.total[row, scored].any() or (scored.any() and scored.all()))

    def spread(self) -> Spread:
        """Topics' estimates differ by the luck of the labels too, so their spread covers both."""
        return super().spread()._replace(known=self.found.error)

    def means(self, *, these_topics: bool = False) -> tuple[Floats, Floats, Floats]:
        mean, low, high = super().means()
        found = self.found
        mean = mean.clip(found.low, found.high)
        if these_topics:
            return mean, found.low, found.high
        return mean, np.minimum(low, found.low), np.maximum(high, found.high)

    def differences(self, pairs: Ints) -> Differences:
        """Few labels can all happen to agree with a biased judge, so a difference must outweigh their luck too."""
        gaps, spread, _ = super().differences(pairs)
        error = _error_of_gaps(self.found, pairs)
        scores = self.spread().mean - self.offsets
        for at, (found, gap) in self._where_they_differ(pairs).items():
            for of_all, of_pair in zip(error, _error_of_gaps(found, np.array([[0, 1]])), strict=True):
                of_all[at] = of_pair[0]
            # What else sets the scores apart, such as a limit that held one back, is no evidence.
            error.variance[at] += (scores[pairs[at, 0]] - scores[pairs[at, 1]] - gap) ** 2
        return Differences(gaps, spread._replace(known=error), error.p(spread.mean))

    def _where_they_differ(self, pairs: Ints) -> dict[int, tuple[Estimate, float]]:
        """For each pair of runs that share text, their estimate from the rest alone, and its gap."""
        items, differing = self.population, {}
        if items.text is None or np.bincount(items.text).max() == 1:
            return {}
        of_runs = indicators(items.run).T.tocsr()
        of_runs.resize((len(self.runs), len(items.run)))
        texts = of_runs.multiply(items.weight) @ indicators(items.text)
        shared = (texts @ (texts > 0).T).toarray()[pairs[:, 0], pairs[:, 1]]
        for at in np.flatnonzero(shared >= MOSTLY_APART).tolist():
            rest = apart(items, of_runs[pairs[at]].indices, pairs[at, 0])
            found = estimate(rest, 2)
            differing[at] = found, -float(np.diff(rest.by_run(rest.weight * found.credit, 2))[0])
        return differing


def _error_of_gaps(found: Estimate, pairs: Ints) -> KnownError:
    return found.error.times(np.where(found.unreached, np.nan, 1)).of_gaps(pairs)


def shares_of(measure: LinearMeasure, snapshot: Snapshot) -> Shares:
    rubric = snapshot.rubric(measure.rubric)
    usable = snapshot.items(rubric).digests.keys() - snapshot.items(rubric).no_text
    weights = measure.weigh(snapshot, usable, ())
    grid = weights.blank_grid(measure, snapshot.answering_runs)
    cell_of = {ids: number for number, (_, ids) in enumerate(grid.cells())}
    keys = [key for key in weights.items if key in usable]
    cells = np.array([cell_of[key.run, key.topic] for key in keys], np.int64)
    item_weights = np.array([weights.items[key] for key in keys])
    scales = np.array([weights.scales.get((key.run, key.topic), 1.0) for key in keys])
    wanted = np.array([cell_of[key.run, key.topic] for key in weights.items], np.int64)
    grid.total = np.bincount(wanted, minlength=len(cell_of)).reshape(grid.values.shape)
    sums = np.bincount(cells, item_weights, len(cell_of))
    grid.values[(grid.total > 0) & (sums.reshape(grid.values.shape) == 0)] = np.nan
    grid.leave_out(snapshot.unfinished)
    if measure.lower_is_better:
        grid.values[grid.total == 0] = np.nan
        grid.prefer_lower(snapshot)
    return Shares(grid, keys, cells, scales * item_weights / sums[cells], weights.are_faults(keys))


def population_of(snapshot: Snapshot, model: LabelSet, shares: Shares, credit: Floats) -> Population:
    rubric, keys = model.rubric, shares.keys
    items, people = snapshot.items(rubric), snapshot.label_set(rubric, PEOPLE)
    credit_of = dict(zip(rubric.values, credit, strict=True))
    observed, stated = (
        np.array([credit[0] if k in items.empty else credit_of.get(labels.get(k, -1), np.nan) for k in keys])
        for labels in (people.values, model.values)
    )
    drawn = draws_of(snapshot, rubric, keys)
    guess, variance = expected(guesses_of(snapshot, model).of(keys), credit)
    scale = float(credit.min()), float(credit.max())
    guess, observed, stated = (turned(each, shares.is_fault, scale) for each in (guess, observed, stated))
    return Population(
        run=shares.runs,
        group=numbered(map(unit_of(rubric).batch, keys)),
        weight=shares.in_mean,
        guess=guess,
        variance=variance,
        observed=observed,
        chance=drawn.chance,
        drawn_in=drawn.round,
        scale=scale,
        stated=stated,
        scope=drawn.scope,
        text=numbered((key.topic, items.digests[key]) for key in keys),
    )


def estimated(shares: Shares, population: Population) -> CorrectedGrid:
    grid = shares.grid
    found, offsets = (
        estimate(population, len(grid.runs)),
        np.nan_to_num(spread_of(grid.values, grid.scale).mean),
    )
    found = found._replace(low=found.low + offsets, high=found.high + offsets)

    def by_cell(amounts: Floats) -> Floats:
        return np.bincount(shares.cells, amounts, grid.values.size).reshape(grid.values.shape).astype(float)

    unbiased = grid.values + by_cell(shares.weights * found.credit)
    # An estimate that the labels rule out is moved to the nearest that they allow, for differences as for scores.
    mean = spread_of(unbiased, grid.scale).mean
    unbiased += (mean.clip(found.low, found.high) - mean)[:, None]
    is_waiting = (population.drawn_in >= 0) & np.isnan(population.observed)
    return CorrectedGrid(
        **vars(replace(grid, judged=by_cell(found.used.astype(float)).astype(np.int64))),
        found=found,
        population=population,
        unbiased=unbiased,
        offsets=offsets,
        items=np.bincount(shares.runs, minlength=len(grid.runs)),
        waiting=np.bincount(shares.runs[is_waiting], minlength=len(grid.runs)),
    )


def corrected_grid(measure: LinearMeasure, snapshot: Snapshot, model: LabelSet) -> Grid:
    shares, people = shares_of(measure, snapshot), snapshot.label_set(model.rubric, PEOPLE)
    if not (keys := shares.keys):
        return shares.grid
    population = population_of(snapshot, model, shares, np.array(measure.credit, float))
    grid = estimated(shares, population)
    grid.values = measure.grid(snapshot, snapshot.with_people(model)).values
    used = [
        keys[at]
        for at in np.flatnonzero(grid.found.used)
        if keys[at] not in snapshot.items(model.rubric).empty
    ]
    if uncorrected := np.flatnonzero(~np.isin(grid.runs, list({key.run for key in used}))).tolist():
        grid.unbiased[uncorrected] = measure.grid(snapshot, model).values[uncorrected]
    is_known = ~np.isnan(population.observed)
    waiting = [keys[at] for at in np.flatnonzero((population.drawn_in >= 0) & ~is_known)]
    anchored = sum(people.labels[key].post_edited for key in used)
    unused = int((is_known & ~grid.found.used).sum())
    grid.notes = grid.notes + _notes(grid, grid.found, people, waiting, anchored, unused)
    return grid


def _notes(
    grid: Grid, found: Estimate, people: LabelSet, waiting: list[ItemId], anchored: int, unused: int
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
