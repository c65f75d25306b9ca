"""A linear measure's scores as people would give them: the model's predictions, corrected by sampled labels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from assay.data.items import Items
from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import ItemId
from assay.scoring.grid import Differences, Grid
from assay.scoring.learned import predict_human_labels
from assay.scoring.measures.linear import LinearMeasure, turned
from assay.scoring.sample_rounds import Draws, draws_of
from assay.scoring.stats.arrays import Flags, Floats, Ints, merged_copies, numbered, sums_by
from assay.scoring.stats.intervals import MeanStats, MeasurementError, mean_stats
from assay.scoring.stats.learning import indicators
from assay.scoring.stats.prediction_powered import Estimate, Population, apart, estimate
from assay.scoring.stats.sampling import credit_moments
from assay.wording import counted, some

MOSTLY_APART = (
    0.05  # two runs that share less of their text are taken to err independently, which is the safe side
)


class ItemWeights(NamedTuple):
    """How much each item that can be judged counts in its answer's score."""

    grid: Grid  # with its counts of items, and only the offsets for values
    keys: list[ItemId]
    cells: Ints  # each item's place in the flattened grid
    weights: Floats
    is_fault: Flags

    @property
    def runs(self) -> Ints:
        return self.cells // max(len(self.grid.topics), 1)

    def texts(self, items: Items, steered: Collection[str]) -> Ints:
        """Number the items so that copies, which share an estimate and cancel in a difference, share a number.

        A steered run has no copies in others, since the sample itself decided which text it shares with them.
        """
        return numbered(
            (items.digests[key], is_fault, key.run in steered and key.run)
            for key, is_fault in zip(self.keys, self.is_fault.tolist(), strict=True)
        )

    @property
    def offsets(self) -> Floats:
        """The part of each run's score on each question that no label bears on, or NaN where it has no score."""
        return merged_copies(self.grid.values, self.grid.copies)

    @property
    def questions(self) -> Ints:
        """Each item's column in `offsets`: its topic, or the first topic that asks the same."""
        topics, copies = self.cells % max(len(self.grid.topics), 1), self.grid.copies
        return topics if copies is None else np.unique(copies, return_index=True)[1][copies[topics]]

    @property
    def in_question(self) -> Floats:
        """Each item's weight in its run's score on its question."""
        if (copies := self.grid.copies) is None:
            return self.weights
        scored = sums_by(copies, (~np.isnan(self.grid.values)).astype(float))
        return np.asarray(self.weights / np.maximum(scored[self.runs, copies[self.questions]], 1))

    @property
    def in_mean(self) -> Floats:
        """Each item's weight in its run's mean over questions."""
        return np.asarray(self.in_question / (~np.isnan(self.offsets)).sum(1)[self.runs])

    def in_common(self, rows: Sequence[int]) -> tuple[Ints, Floats]:
        """Return these runs' items on the questions that all of them have, and each one's weight in that mean."""
        is_common = np.asarray(~np.isnan(self.offsets[list(rows)]).any(0))
        at = np.flatnonzero(np.isin(self.runs, rows) & is_common[self.questions])
        return at, self.in_question[at] / max(is_common.sum(), 1)


@dataclass
class CorrectedGrid(Grid):
    """`judged` counts people's labels that enter the estimate.

    A topic's value is by people's labels where it has them, and else by the model's.
    """

    ppi: Estimate = field(kw_only=True)
    shares: ItemWeights = field(kw_only=True)
    population: Population = field(kw_only=True)
    # For each topic. One label stands for many, so these may lie off the scale.
    unbiased: Floats = field(kw_only=True)
    items: Ints = field(kw_only=True)  # for each run, those that can be judged
    waiting: Ints = field(kw_only=True)  # and those drawn, but not labelled

    @property
    def estimates(self) -> Floats:
        return self.unbiased

    def has_score(self, row: int) -> bool:
        """The model's labels give one too, and they are not in `judged`."""
        scored = ~np.isnan(self.unbiased[row])
        return bool(self.total[row, scored].any() or (scored.any() and scored.all()))

    def stats(self) -> MeanStats:
        """Topics' estimates differ by the luck of the labels too, so their spread covers both."""
        return super().stats()._replace(measurement_error=self.ppi.error)

    def means(self, *, these_topics: bool = False) -> tuple[Floats, Floats, Floats]:
        mean, low, high = super().means()
        found = self.ppi
        mean = mean.clip(found.low, found.high)
        if these_topics:
            return mean, found.low, found.high
        return mean, np.minimum(low, found.low), np.maximum(high, found.high)

    def differences(self, pairs: Ints) -> Differences:
        """Few labels can all happen to agree with a biased judge, so a difference must outweigh their luck too."""
        gaps, spread, _ = super().differences(pairs)
        error = _error_of_gaps(self.ppi, pairs)
        for at in np.flatnonzero(self._need_own_estimate(pairs) & (spread.size > 0)):
            found, gap = self._where_they_differ(pairs[at])
            for of_all, of_pair in zip(error, _error_of_gaps(found, np.array([[0, 1]])), strict=True):
                of_all[at] = of_pair[0]
            # What else sets the scores apart, such as a limit that held one back, is no evidence.
            error.variance[at] += (spread.mean[at] - gap) ** 2
        return Differences(gaps, spread._replace(measurement_error=error), error.p(spread.mean))

    def _need_own_estimate(self, pairs: Ints) -> Flags:
        """Return which pairs share text, or only some topics, so that their scores' errors are not their gap's."""
        items, is_scored = self.population, ~np.isnan(self.shares.offsets)
        is_uneven = np.asarray((is_scored[pairs[:, 0]] != is_scored[pairs[:, 1]]).any(1))
        if items.text is None or np.bincount(items.text).max() == 1:
            return is_uneven
        of_runs = indicators(items.run).T.tocsr()
        of_runs.resize((len(self.runs), len(items.run)))
        texts = of_runs.multiply(items.weight) @ indicators(items.text)
        shared = (texts @ (texts > 0).T).toarray()[pairs[:, 0], pairs[:, 1]]
        return np.asarray(is_uneven | (shared >= MOSTLY_APART))

    def _where_they_differ(self, pair: Ints) -> tuple[Estimate, float]:
        """Estimate two runs on the topics that both have, without the text that they share. Also return that gap."""
        at, weight = self.shares.in_common(pair.tolist())
        rest = apart(replace(self.population.only(at), weight=weight), pair[0])
        found = estimate(rest, 2)
        first, second = rest.by_run(rest.weight * found.credit, 2)
        return found, float(first - second + np.nanmean(np.subtract(*self.shares.offsets[pair])))


def _error_of_gaps(found: Estimate, pairs: Ints) -> MeasurementError:
    return found.error.times(np.where(found.unreached, np.nan, 1)).of_gaps(pairs)


def item_weights(measure: LinearMeasure, snapshot: Snapshot) -> ItemWeights:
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
    grid.leave_out_absences(snapshot)
    grid.group_topics(snapshot)
    if measure.lower_is_better:
        grid.values[grid.total == 0] = np.nan
        grid.prefer_lower(snapshot)
    return ItemWeights(grid, keys, cells, scales * item_weights / sums[cells], weights.are_faults(keys))


def population_of(
    snapshot: Snapshot, model: LabelSet, shares: ItemWeights, drawn: Draws, credit: Floats
) -> Population:
    rubric, keys = model.rubric, shares.keys
    items, people = snapshot.items(rubric), snapshot.people_by_text(rubric)
    credit_of = dict(zip(rubric.values, credit, strict=True))
    observed, stated = (
        np.array([credit[0] if k in items.empty else credit_of.get(labels.get(k, -1), np.nan) for k in keys])
        for labels in (people.values, model.values)
    )
    guess, variance = credit_moments(predict_human_labels(snapshot, model).of(keys), credit)
    scale = float(credit.min()), float(credit.max())
    guess, observed, stated = (turned(each, shares.is_fault, scale) for each in (guess, observed, stated))
    return Population(
        run=shares.runs,
        group=numbered(map(unit_of(rubric).batch, keys)),
        weight=shares.in_mean,
        guess=guess,
        variance=variance,
        observed=observed,
        chance=drawn.inclusion,
        drawn_in=drawn.round,
        scale=scale,
        stated=stated,
        scope=drawn.scope,
        text=shares.texts(items, drawn.steered),
    )


def corrected_from(shares: ItemWeights, population: Population) -> CorrectedGrid:
    grid = shares.grid
    found, offsets = (
        estimate(population, len(grid.runs)),
        np.nan_to_num(mean_stats(shares.offsets, grid.scale).mean),
    )
    found = found._replace(low=found.low + offsets, high=found.high + offsets)

    def by_cell(amounts: Floats) -> Floats:
        return np.bincount(shares.cells, amounts, grid.values.size).reshape(grid.values.shape).astype(float)

    unbiased = grid.values + by_cell(shares.weights * found.credit)
    # An estimate that the labels rule out is moved to the nearest that they allow, for differences as for scores.
    mean = mean_stats(merged_copies(unbiased, grid.copies), grid.scale).mean
    unbiased += (mean.clip(found.low, found.high) - mean)[:, None]
    is_waiting = (population.drawn_in >= 0) & np.isnan(population.observed)
    return CorrectedGrid(
        **vars(replace(grid, judged=by_cell(found.used.astype(float)).astype(np.int64))),
        ppi=found,
        shares=shares,
        population=population,
        unbiased=unbiased,
        items=np.bincount(shares.runs, minlength=len(grid.runs)),
        waiting=np.bincount(shares.runs[is_waiting], minlength=len(grid.runs)),
    )


def corrected_grid(measure: LinearMeasure, snapshot: Snapshot, model: LabelSet) -> Grid:
    shares, people = item_weights(measure, snapshot), snapshot.people_by_text(model.rubric)
    if not (keys := shares.keys):
        return shares.grid
    drawn = draws_of(snapshot, model.rubric, keys)
    population = population_of(snapshot, model, shares, drawn, np.array(measure.credit, float))
    grid = corrected_from(shares, population)
    given = model.given | {
        key: people.given[key] for key in snapshot.items(model.rubric) if key in people.given
    }
    grid.values = measure.grid(snapshot, LabelSet(model.rubric, model.source, given)).values
    used = [
        keys[at] for at in np.flatnonzero(grid.ppi.used) if keys[at] not in snapshot.items(model.rubric).empty
    ]
    if uncorrected := np.flatnonzero(~np.isin(grid.runs, list({key.run for key in used}))).tolist():
        by_model = measure.grid(snapshot, model)
        by_model.leave_out_absences(snapshot)
        grid.unbiased[uncorrected] = by_model.values[uncorrected]
    waiting = [keys[at] for at in population.distinct((population.drawn_in >= 0) & ~population.known)]
    anchored = len({people.labels[key].digest for key in used if people.labels[key].post_edited})
    unused = len(population.distinct(population.known)) - len(population.distinct(grid.ppi.used))
    grid.notes = grid.notes + _notes(grid, grid.ppi, people, waiting, anchored, unused)
    if steered := [run for run in grid.runs if run in drawn.steered]:
        grid.notes.append(
            f"The answers of {some(steered, 3)} were changed just where a sample had drawn, so what is left of that "
            "sample is not typical of them. Its labels count there only for their own items."
        )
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
