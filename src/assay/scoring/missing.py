"""This module bounds how far a run's scores could move if its missing items were known.

An item is missing if the judge failed on it or has not reached it, if its passage has no text, or if the call to the
system failed. Judges and systems tend to fail on bad answers, so a missing item cannot be taken to be like the others.
"""

from dataclasses import replace

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import ItemId, Label, StoredLabel
from assay.scoring.checked_labels import with_labels
from assay.scoring.corrected import CorrectedGrid, corrected_from, overridden_by_people
from assay.scoring.grid import Differences, Grid, Measure, MissingItems, absences
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.stats.arrays import TOLERANCE, Floats, Ints, positions


def missing_from(
    measure: Measure, snapshot: Snapshot, label_set: LabelSet | None, grid: Grid
) -> MissingItems | None:
    """Return what the items that are missing from a measure's grid could change, or None if nothing is missing."""
    unlabelled, shifts = [], np.zeros((2, *grid.values.shape))
    if label_set and isinstance(grid, CorrectedGrid):  # its estimate covers every item that has a text
        shifts = _shifts_from_skips(snapshot, label_set, grid)
        label_set = overridden_by_people(snapshot, label_set)
        unlabelled = [key for key in snapshot.items(label_set.rubric).no_text if key not in label_set.given]
    elif label_set:
        unlabelled = _unlabelled(snapshot, label_set)
    failed = grid.flags(absences(snapshot, of_rankings=grid.is_of_rankings)[0])
    silent = grid.flags(snapshot.silent if grid.lower_is_better else ()) & np.isnan(grid.values)
    if not (unlabelled or failed.any() or silent.any() or shifts.any()):
        return None
    extremes = []
    if label_set and unlabelled:
        extremes = values_at_extremes(measure, snapshot, label_set, unlabelled, grid)
    limits = np.array([pick.reduce([grid.values, *extremes]) for pick in (np.fmin, np.fmax)])
    if isinstance(grid, CorrectedGrid):  # a topic's estimate moves by as much as its labels could
        moved = grid.estimates + np.nan_to_num(limits - grid.values)
        limits = np.where(np.isnan(moved), limits, moved + shifts)
    # Where the scale has no top, as for latency, the worst case is twice the highest value plus the range.
    lowest, highest = (pick.reduce(grid.values, None, initial=np.nan) for pick in (np.fmin, np.fmax))
    ends = np.where(np.isfinite(grid.scale), grid.scale, [lowest, 3 * highest - lowest])
    limits[:, failed] = ends[:, None]
    limits[1, silent] = ends[1]  # where lower is better, an empty answer is left out, but must not win
    if grid.unasked is not None:
        limits[:, grid.unasked] = np.nan
    return missing_within(grid, limits)


def missing_within(grid: Grid, limits: Floats) -> MissingItems | None:
    """Return what a grid's missing items could change, given the lowest and the highest possible value of each cell."""
    has_missing = (~np.isclose(limits[0], limits[1], rtol=0, atol=TOLERANCE, equal_nan=True)).any(1)
    at_limits = grid.with_values(np.vstack(list(limits)))
    at_limits.unpaired = None if grid.unpaired is None else np.tile(grid.unpaired, (2, 2))

    def least_differences(pairs: Ints) -> Differences:
        gaps, stats, p_floor = at_limits.contrasts(pairs + np.array([0, len(grid.runs)]))
        if isinstance(grid, CorrectedGrid):
            error = grid.contrasts(pairs).stats.measurement_error
            stats, p_floor = stats._replace(measurement_error=error), error.p(stats.mean)
        return Differences(gaps, stats, p_floor)

    return MissingItems(has_missing, least_differences) if has_missing.any() else None


def _shifts_from_skips(snapshot: Snapshot, label_set: LabelSet, grid: CorrectedGrid) -> Floats:
    """Return how the grid would move if the drawn items that people skipped were all worst, and were all best."""
    shifts = np.zeros((2, *grid.values.shape))
    items, skips = grid.population, snapshot.people_by_text(label_set.rubric).failures
    is_skipped = items.pending & [key in skips for key in grid.weights.keys]
    rows = np.unique(items.run[is_skipped])
    for shift, end in zip(shifts, items.scale, strict=True) if len(rows) else ():
        observed = np.where(is_skipped, end, items.observed)
        filled = corrected_from(grid.weights, replace(items, observed=observed))
        shift[rows] = np.nan_to_num(filled.estimates - grid.estimates)[rows]
    return shifts


def _unlabelled(snapshot: Snapshot, label_set: LabelSet) -> list[ItemId]:
    """Return the items that lack a label, and should have one."""
    items = snapshot.items(label_set.rubric)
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
    """Return the grid's values as they would be with the `unknown` items at either end of the scale."""
    values = label_set.rubric.values
    ends, faults = (values[0], values[-1]), set[ItemId]()
    if isinstance(measure, LinearMeasure):
        ends = values[np.argmin(measure.credit)], values[np.argmax(measure.credit)]
        faults = measure.faults(snapshot, label_set)
    low, high = (StoredLabel(ItemId(""), "", Label(value), "", False) for value in ends)
    results = []
    for usual, opposite in ((low, high), (high, low)):
        labels = {key: opposite if key in faults else usual for key in unknown}
        filled = measure.grid(snapshot, with_labels(label_set, labels, label_set.soft))
        column = positions(filled.topics)  # with more labels, a grid may have more topics
        results.append(filled.values[:, [column[topic] for topic in grid.topics]])
    return results
