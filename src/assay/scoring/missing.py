"""How far a run's scores could move if its missing items were known.

An item is missing if the judge failed on it or has not reached it, if its passage has no text, or if the call to the
system failed. Judges and systems tend to fail on bad answers, so a missing item cannot be taken to be like the others.
"""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import ItemId, Label, StoredLabel
from assay.scoring.corrected import CorrectedGrid, corrected_from
from assay.scoring.grid import Differences, Grid, Measure, MissingItems, absences
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.stats.arrays import TOLERANCE, Floats, Ints


def missing_from(
    measure: Measure, snapshot: Snapshot, label_set: LabelSet | None, grid: Grid
) -> MissingItems | None:
    """Return what is missing from the measure's grid, or None if nothing is."""
    failed = grid.flags(absences(snapshot, of_rankings=grid.is_of_rankings)[0])
    is_corrected = isinstance(grid, CorrectedGrid)
    if label_set and is_corrected:
        given = label_set.given | snapshot.people_by_text(label_set.rubric).given
        own = {key: given[key] for key in snapshot.items(label_set.rubric) if key in given}
        label_set = LabelSet(label_set.rubric, label_set.source, own)
    unlabelled = _unlabelled(snapshot, label_set, is_corrected) if label_set else []
    silent = grid.flags(snapshot.silent if grid.lower_is_better else ()) & np.isnan(grid.values)
    shifts = _shifts_by_skips(snapshot, label_set, grid)
    if not (unlabelled or failed.any() or silent.any() or shifts.any()):
        return None
    filled = [grid.values]
    if label_set and unlabelled:
        filled += values_at_extremes(measure, snapshot, label_set, unlabelled, grid)
    limits = np.array([np.fmin.reduce(filled), np.fmax.reduce(filled)])
    if is_corrected:  # a topic's estimate moves by as much as its labels could
        moved = grid.estimates + np.nan_to_num(limits - grid.values)
        limits = np.where(np.isnan(moved), limits, moved + shifts)
    ends = _ends_of_scale(grid)
    limits[:, failed] = ends[:, None]
    limits[1, silent] = ends[1]  # where lower is better, silence is left out of a score, but must not win
    if grid.unasked is not None:
        limits[:, grid.unasked] = np.nan
    return missing_within(grid, limits)


def missing_within(grid: Grid, limits: Floats) -> MissingItems | None:
    """Return what is missing from a grid, given the least and the most that each of its cells could be."""
    is_open = (~np.isclose(limits[0], limits[1], rtol=0, atol=TOLERANCE, equal_nan=True)).any(1)
    at_limits, offset = grid.with_values(np.vstack(list(limits))), np.array([0, len(grid.runs)])
    at_limits.unpaired = None if grid.unpaired is None else np.tile(grid.unpaired, (2, 2))

    def least_differences(pairs: Ints) -> Differences:
        found = at_limits.contrasts(pairs + offset)
        if not isinstance(grid, CorrectedGrid):
            return found
        known = grid.contrasts(pairs).stats.measurement_error
        return Differences(
            found.gaps, found.stats._replace(measurement_error=known), known.p(found.stats.mean)
        )

    return MissingItems(is_open, least_differences) if is_open.any() else None


def _shifts_by_skips(snapshot: Snapshot, label_set: LabelSet | None, grid: Grid) -> Floats:
    """Return how a corrected grid would move if the drawn items that people skipped were all worst, and all best."""
    shifts = np.zeros((2, *grid.values.shape))
    if not (label_set and isinstance(grid, CorrectedGrid)):
        return shifts
    items, skips = grid.population, snapshot.people_by_text(label_set.rubric).failures
    is_skipped = (items.drawn_in >= 0) & ~items.known & [key in skips for key in grid.shares.keys]
    if not is_skipped.any():
        return shifts
    rows = np.unique(items.run[is_skipped])
    for shift, end in zip(shifts, items.scale, strict=True):
        filled = corrected_from(
            grid.shares, replace(items, observed=np.where(is_skipped, end, items.observed))
        )
        shift[rows] = np.nan_to_num(filled.estimates - grid.estimates)[rows]
    return shifts


def _unlabelled(snapshot: Snapshot, label_set: LabelSet, is_corrected: bool) -> list[ItemId]:
    """Return the items that lack a label, and should have one."""
    items = snapshot.items(label_set.rubric)
    if is_corrected:  # the estimate covers all the others
        return [key for key in items.no_text if key not in label_set.given]
    if label_set.was_judged_here:
        return [key for key in items if key not in label_set.given]
    if label_set.rubric == snapshot.relevance:
        return []  # in qrels, an unjudged passage is not relevant
    # People, or a judge that ran elsewhere, may have been given only some of the topics.
    assessed = {key.topic for key in (*label_set.given, *label_set.failures) if key not in items.empty}
    return [key for key in items if key.topic in assessed and key not in label_set.given]


def values_at_extremes(
    measure: Measure, snapshot: Snapshot, label_set: LabelSet, unknown: list[ItemId], grid: Grid
) -> list[Floats]:
    """Return the grid's values as they would be with these items at either end of the scale."""
    return [
        _on_topics_of(grid, measure.grid(snapshot, _with_labels(label_set, labels)))
        for labels in _extreme_labels(measure, snapshot, label_set, unknown)
    ]


def _extreme_labels(
    measure: Measure, snapshot: Snapshot, label_set: LabelSet, unlabelled: list[ItemId]
) -> Iterator[dict[ItemId, int]]:
    """Yield the labels that would make the scores lowest, and those that would make them highest."""
    values = label_set.rubric.values
    least, most, faults = values[0], values[-1], set[ItemId]()
    if isinstance(measure, LinearMeasure):
        least, most = values[int(np.argmin(measure.credit))], values[int(np.argmax(measure.credit))]
        faults = measure.faults(snapshot, label_set)
    for usual, opposite in ((least, most), (most, least)):
        yield {key: opposite if key in faults else usual for key in unlabelled}


def _with_labels(label_set: LabelSet, values: Mapping[ItemId, int]) -> LabelSet:
    stored = {value: StoredLabel(ItemId(""), "", Label(value), "", False) for value in set(values.values())}
    labels = ChainMap({key: stored[value] for key, value in values.items()}, cast(Any, label_set.labels))
    soft = {key: spread for key, spread in label_set.soft.items() if key not in values}
    return LabelSet(label_set.rubric, label_set.source, {**label_set.given, **values}, labels, soft=soft)


def _on_topics_of(grid: Grid, other: Grid) -> Floats:
    """Return the other grid's values on this one's topics. With more labels, it may have more."""
    column = {topic: at for at, topic in enumerate(other.topics)}
    return other.values[:, [column[topic] for topic in grid.topics]]


def _ends_of_scale(grid: Grid) -> Floats:
    """Return the ends of the scale. Where it has no top, as for latency, that is twice the most seen plus the range."""
    least, most = (pick.reduce(grid.values, None, initial=np.nan) for pick in (np.fmin, np.fmax))
    return np.where(np.isfinite(grid.scale), grid.scale, [least, 3 * most - least])
