"""This module warns when a run does much better on the questions that its team can see than on the held-out ones."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from assay.data.releases import current_runs, versions_by_system
from assay.data.snapshot import Snapshot
from assay.scoring.grid import Grid
from assay.scoring.stats.arrays import TOLERANCE, Flags, Floats
from assay.scoring.stats.significance import ALPHA
from assay.text.formatting import value_text

MIN_GAP = 0.1  # as a share of the measure's scale
SHUFFLES = 2000
MAX_WARNINGS = 3  # for each measure


def overfitting_notes(snapshot: Snapshot, grids: Sequence[Grid]) -> list[str]:
    """Name the runs that score, or have gained since their first version, far more on the visible questions."""
    bounded = [grid for grid in grids if snapshot.held_out and np.isfinite(grid.scale).all()]
    return [note for grid in bounded for note in _notes(snapshot, grid, ALPHA / len(bounded))]


def _notes(snapshot: Snapshot, grid: Grid, alpha: float) -> list[str]:
    is_held = np.array([topic in snapshot.held_out for topic in grid.topics])
    values = dict(zip(grid.runs, grid.values, strict=True))
    series = ([run for run in runs if run in values] for runs in versions_by_system(snapshot.whole).values())
    first_versions = {run: runs[0] for runs in series for run in runs[1:]}
    tests = []
    for run in filter(values.__contains__, reversed(current_runs(snapshot.whole))):
        tests.append((run, f"its {grid.measure}", values[run]))
        if first := first_versions.get(run):
            tests.append((run, f"its change in {grid.measure} since {first}", values[run] - values[first]))
    if not tests:
        return []
    rows = np.array([row for _, _, row in tests]) / (grid.scale[1] - grid.scale[0])
    notes: dict[str, str] = {}
    is_overfitted = are_overfitted(-rows if grid.lower_is_better else rows, is_held, grid, alpha)
    for run, what, row in compress(tests, is_overfitted):
        visible, held = (value_text(grid.measure, np.nanmean(row[part])) for part in (~is_held, is_held))
        notes.setdefault(
            run,
            f"Warning: {run} does much better on the questions in sight than on the held-out ones: {what} is "
            f"{visible} against {held}. If it was tuned on them, go by the held-out figure.",
        )
    return list(notes.values())[:MAX_WARNINGS]


def are_overfitted(rows: Floats, is_held: Flags, grid: Grid, alpha: float = ALPHA) -> Flags:
    """Return which rows of scores are far higher outside the held-out topics, by a max-T permutation test.

    Each permutation holds out as many other topics, or clusters of topics.
    """
    clusters = np.arange(len(is_held)) if grid.clusters is None else grid.clusters
    is_cluster_held = np.bincount(clusters, is_held) > 0
    rng, has_score, scores = np.random.default_rng(0), ~np.isnan(rows), np.nan_to_num(rows)

    def gaps(held: Flags) -> Floats:
        with np.errstate(invalid="ignore"):
            visible, hidden = (scores @ part / (has_score @ part) for part in (1.0 - held, 1.0 * held))
        return np.asarray(np.nan_to_num(visible - hidden))

    observed = gaps(is_held)
    is_large = observed >= MIN_GAP - TOLERANCE
    if not is_large.any():
        return is_large
    null = np.array([gaps(rng.permutation(is_cluster_held)[clusters]) for _ in range(SHUFFLES)])
    errors = np.maximum(null.std(0), TOLERANCE)
    as_large = ((null / errors).max(1)[:, None] >= observed / errors - TOLERANCE).sum(0)
    return np.asarray(is_large & ((as_large + 1) / (SHUFFLES + 1) < alpha))
