"""This module corrects a model's scores on a linear measure, by prediction-powered inference from people's labels."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from assay.data.items import Items
from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import ItemId
from assay.scoring.grid import Differences, Grid
from assay.scoring.learned import predict_human_labels
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.sample_rounds import Draws, draws_of
from assay.scoring.stats.arrays import Flags, Floats, Ints, indicators, merged_copies, numbered, sums_by
from assay.scoring.stats.intervals import MeanStats, MeasurementError, mean_stats
from assay.scoring.stats.prediction_powered import Estimate, Population, estimate, unshared_weights
from assay.scoring.stats.sampling import credit_moments
from assay.wording import call, counted, some

MIN_SHARED_TEXT = 0.05  # two runs that share less are taken to have independent errors, which is conservative


class ItemWeights(NamedTuple):
    """Item weights say how much each item that can be judged counts in its answer's score."""

    grid: Grid  # it counts the items, and its values are the measure's offsets
    keys: list[ItemId]
    cells: Ints  # each item's position in the flattened grid
    weights: Floats
    is_fault: Flags

    @property
    def runs(self) -> Ints:
        return self.cells // max(len(self.grid.topics), 1)

    def texts(self, items: Items, steered: Collection[str]) -> Ints:
        """Number the items so that copies of a text, which share an estimate, share a number.

        A steered run has no copies in other runs, since the sample itself decided which text it shares with them.
        """
        pairs = zip(self.keys, self.is_fault.tolist(), strict=True)
        return numbered((items.digests[key], fault, key.run in steered and key.run) for key, fault in pairs)

    @property
    def offsets(self) -> Floats:
        """Return the part of each run's score on each question that no label affects, or NaN where it has no score."""
        return merged_copies(self.grid.values, self.grid.copies)

    @property
    def questions(self) -> Ints:
        """Return each item's column in `offsets`, which is that of the first topic with its question."""
        topics, copies = self.cells % max(len(self.grid.topics), 1), self.grid.copies
        return topics if copies is None else np.unique(copies, return_index=True)[1][copies[topics]]

    @property
    def in_question(self) -> Floats:
        """Return each item's weight in its run's score on its question."""
        if self.grid.copies is None:
            return self.weights
        scored = sums_by(self.grid.copies, ~np.isnan(self.grid.values))
        return np.asarray(self.weights / np.maximum(scored[self.runs, self.grid.copies[self.questions]], 1))

    @property
    def in_mean(self) -> Floats:
        """Return each item's weight in its run's mean over questions."""
        return np.asarray(self.in_question / (~np.isnan(self.offsets)).sum(1)[self.runs])

    def in_common(self, rows: Sequence[int]) -> tuple[Ints, Floats]:
        """Return these runs' items on the questions that all of them have, and each item's weight in that mean."""
        is_common = np.asarray(~np.isnan(self.offsets[list(rows)]).any(0))
        at = np.flatnonzero(np.isin(self.runs, rows) & is_common[self.questions])
        return at, self.in_question[at] / max(is_common.sum(), 1)


@dataclass
class CorrectedGrid(Grid):
    """A corrected grid estimates the scores that people would give. `judged` counts their labels that it uses.

    `values` are for display: they use people's labels where there are any, and the model's elsewhere.
    """

    _: KW_ONLY
    ppi: Estimate
    weights: ItemWeights
    population: Population
    unbiased: Floats  # for each cell; one label represents many, so these can lie outside the scale
    items: Ints  # for each run, the number of items that can be judged
    waiting: Ints  # and the number that were drawn, but have no label

    @property
    def estimates(self) -> Floats:
        return self.unbiased

    @property
    def has_score(self) -> Flags:
        """Return which runs have a score. The model's labels alone give one, although `judged` does not count them."""
        is_scored = ~np.isnan(self.unbiased)
        return np.asarray((self.total * is_scored).any(1) | (is_scored.any(1) & is_scored.all(1)))

    def stats(self) -> MeanStats:
        return super().stats()._replace(measurement_error=self.ppi.error)

    def means(self, *, these_topics: bool = False) -> tuple[Floats, Floats, Floats]:
        (mean, low, high), ppi = super().means(), self.ppi
        mean = mean.clip(ppi.low, ppi.high)
        if these_topics:
            return mean, ppi.low, ppi.high
        return mean, np.minimum(low, ppi.low), np.maximum(high, ppi.high)

    def differences(self, pairs: Ints) -> Differences:
        """Return differences that must also outweigh the error from sampling labels, which may miss a judge's bias."""
        gaps, stats, _ = super().differences(pairs)
        error = _error_of_gaps(self.ppi, pairs)
        for at in np.flatnonzero(self._need_joint_estimate(pairs) & (stats.size > 0)):
            joint_error, gap = self._joint_estimate(pairs[at])
            for of_all, of_pair in zip(error, joint_error, strict=True):
                of_all[at] = of_pair[0]
            # Anything else that sets the scores apart, such as the clipping of one of them, is not evidence.
            error.variance[at] += (stats.mean[at] - gap) ** 2
        return Differences(gaps, stats._replace(measurement_error=error), error.p(stats.mean))

    def _need_joint_estimate(self, pairs: Ints) -> Flags:
        """Return which pairs share text, or only some topics, so that their runs' errors do not simply add."""
        items, is_scored = self.population, ~np.isnan(self.weights.offsets)
        is_uneven = np.asarray((is_scored[pairs[:, 0]] != is_scored[pairs[:, 1]]).any(1))
        if items.text is None or np.bincount(items.text).max() == 1:
            return is_uneven
        of_runs = indicators(items.run).T.tocsr()
        of_runs.resize((len(self.runs), len(items.run)))
        texts = of_runs.multiply(items.weight) @ indicators(items.text)
        return np.asarray(is_uneven | ((texts @ (texts > 0).T).toarray()[*pairs.T] >= MIN_SHARED_TEXT))

    def _joint_estimate(self, pair: Ints) -> tuple[MeasurementError, float]:
        """Return the error and the size of two runs' gap, on their common topics and without their common text."""
        at, weight = self.weights.in_common(pair.tolist())
        items = self.population.only(at)
        assert items.text is not None
        side = (items.run != pair[0]).astype(np.int64)
        weight = unshared_weights(weight, side, items.text)
        items = replace(items, run=side, weight=weight).only(np.flatnonzero(weight > 0))
        ppi = estimate(items, 2)
        first, second = items.sum_by_run(items.weight * ppi.credit, 2)
        offset = np.nanmean(np.subtract(*self.weights.offsets[pair]))
        return _error_of_gaps(ppi, np.array([[0, 1]])), float(first - second + offset)


def _error_of_gaps(ppi: Estimate, pairs: Ints) -> MeasurementError:
    return ppi.error.times(np.where(ppi.unreached, np.nan, 1)).of_gaps(pairs)


def item_weights(measure: LinearMeasure, snapshot: Snapshot) -> ItemWeights:
    """Return the weights that the items would have if every item that has a text were judged."""
    items = snapshot.items(snapshot.rubric(measure.rubric))
    judgeable = items.digests.keys() - items.no_text
    weights = measure.weigh(snapshot, judgeable, ())
    cells, weight, is_fault = weights.arrays(snapshot.answering_runs)
    grid = measure.grid_of_offsets(snapshot, weights, cells)
    is_kept = np.fromiter(map(judgeable.__contains__, weights.items), bool)
    cells, weight = cells[is_kept], weight[is_kept]
    sums = grid.sum_by_cell(cells, weight)
    grid.values[(grid.total > 0) & (sums == 0)] = np.nan
    grid.leave_out_absences(snapshot)
    grid.group_topics(snapshot)
    if measure.lower_is_better:
        grid.prefer_lower(snapshot)
    weight = grid.array_of(weights.scales, 1).ravel()[cells] * weight / sums.ravel()[cells]
    return ItemWeights(grid, list(compress(weights.items, is_kept)), cells, weight, is_fault[is_kept])


def _population(
    measure: LinearMeasure, snapshot: Snapshot, model: LabelSet, weights: ItemWeights, draws: Draws
) -> Population:
    rubric, keys, credit = model.rubric, weights.keys, np.array(measure.credit, float)
    items, credit_of = snapshot.items(rubric), dict(zip(rubric.values, credit, strict=True))

    def credit_by(label_set: LabelSet) -> Floats:
        labels = (rubric.values[0] if key in items.empty else label_set.values.get(key, -1) for key in keys)
        given = [credit_of.get(label, np.nan) for label in labels]
        return measure.earned(np.array(given), weights.is_fault)

    prediction, variance = credit_moments(predict_human_labels(snapshot, model).of(keys), credit)
    return Population(
        run=weights.runs,
        group=numbered(map(unit_of(rubric).batch, keys)),
        weight=weights.in_mean,
        prediction=measure.earned(prediction, weights.is_fault),
        variance=variance,
        observed=credit_by(snapshot.people_by_text(rubric)),
        inclusion=draws.inclusion,
        drawn_in=draws.round,
        scale=measure.scale,
        stated=credit_by(model),
        stratum=draws.stratum,
        text=weights.texts(items, draws.steered),
    )


def corrected_from(weights: ItemWeights, population: Population) -> CorrectedGrid:
    """Estimate every run's score, and spread each estimate over the run's topics."""
    grid, runs = weights.grid, len(weights.grid.runs)
    ppi, offsets = estimate(population, runs), np.nan_to_num(mean_stats(weights.offsets, grid.scale).mean)
    ppi = ppi._replace(low=ppi.low + offsets, high=ppi.high + offsets)
    unbiased = grid.values + grid.sum_by_cell(weights.cells, weights.weights * ppi.credit)
    # An estimate that the known labels rule out moves to the nearest possible value, for differences as for scores.
    mean = mean_stats(merged_copies(unbiased, grid.copies), grid.scale).mean
    return CorrectedGrid(
        **vars(replace(grid, judged=grid.sum_by_cell(weights.cells, ppi.used).astype(np.int64))),
        ppi=ppi,
        weights=weights,
        population=population,
        unbiased=unbiased + (mean.clip(ppi.low, ppi.high) - mean)[:, None],
        items=np.bincount(weights.runs, minlength=runs),
        waiting=np.bincount(weights.runs[population.pending], minlength=runs),
    )


def overridden_by_people(snapshot: Snapshot, model: LabelSet) -> LabelSet:
    """Return the model's labels, with people's on every text that they labelled, in whichever run."""
    people = snapshot.people_by_text(model.rubric).given
    given = model.given | {key: people[key] for key in snapshot.items(model.rubric) if key in people}
    return LabelSet(model.rubric, model.source, given)


def corrected_grid(measure: LinearMeasure, snapshot: Snapshot, model: LabelSet) -> Grid:
    """Score the measure as people would, from the model's labels and the samples that people have labelled."""
    weights, empty = item_weights(measure, snapshot), snapshot.items(model.rubric).empty
    if not weights.keys:
        return weights.grid
    draws = draws_of(snapshot, model.rubric, weights.keys)
    grid = corrected_from(weights, _population(measure, snapshot, model, weights, draws))
    grid.values = measure.grid(snapshot, overridden_by_people(snapshot, model)).values
    used = [key for key in compress(weights.keys, grid.ppi.used) if key not in empty]
    is_uncorrected = ~np.isin(grid.runs, list({key.run for key in used}))
    if is_uncorrected.any():
        by_model = measure.grid(snapshot, model)
        by_model.leave_out_absences(snapshot)
        grid.unbiased[is_uncorrected] = by_model.values[is_uncorrected]
    grid.notes = [*grid.notes, *_notes(grid, snapshot.people_by_text(model.rubric), used, draws.steered)]
    return grid


def _notes(grid: CorrectedGrid, people: LabelSet, used: list[ItemId], steered: set[str]) -> Iterator[str]:
    items = grid.population
    pending = [grid.weights.keys[at] for at in items.distinct(items.pending)]
    skipped = sum(key in people.failures or key in people.labels for key in pending)
    if runs := some(compress(grid.runs, grid.ppi.unreached), 3):
        yield (
            f"No labelled sample reaches some items of {runs}. There the model is uncorrected, and the interval "
            f"allows for any label. Draw a sample with {call('sample', people.rubric.name)}, and label it."
        )
    if len(pending) > skipped:
        yield f"Still to label: {counted(len(pending) - skipped, 'drawn item')}."
    if skipped:
        yield f"Non-response: {counted(skipped, 'drawn item')} skipped, and taken to be like the others."
    if unused := len(items.distinct(items.known)) - len(items.distinct(grid.ppi.used)):
        yield f"Not used, as no sample drew them: {counted(unused, 'label')}."
    if anchored := len({people.labels[key].digest for key in used if people.labels[key].post_edited}):
        yield f"Made with the model's label in view, and so perhaps biased toward it: {counted(anchored, 'label')}."
    if runs := some(filter(steered.__contains__, grid.runs), 3):
        yield (
            f"The answers of {runs} were changed just where a sample had drawn, so what is left of that "
            "sample is not typical of them. In those runs, each of its labels counts only for its own item."
        )
