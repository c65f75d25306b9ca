"""Whether a run does much better on the questions that its team can see than on those that are held out."""

from collections.abc import Sequence

import numpy as np

from assay.data.releases import current_runs, versions_by_system
from assay.data.snapshot import Snapshot
from assay.scoring.grid import Grid
from assay.scoring.stats.arrays import TOLERANCE, Flags, Floats
from assay.scoring.stats.significance import ALPHA
from assay.text.formatting import value_text

LEAST_GAP = 0.1  # of the measure's scale
SHUFFLES = 2000
MOST_NAMED = 3


def overfitting_notes(snapshot: Snapshot, grids: Sequence[Grid]) -> list[str]:
    """Name the runs that score, or have gained since the first version, far more on the questions in sight."""
    held_out = snapshot.held_out
    bounded = [grid for grid in grids if held_out and np.isfinite(grid.scale).all()]
    return [note for grid in bounded for note in _notes(snapshot, grid, held_out, ALPHA / len(bounded))]


def _notes(snapshot: Snapshot, grid: Grid, held_out: set[str], level: float) -> list[str]:
    is_held = np.array([topic in held_out for topic in grid.topics])
    values = dict(zip(grid.runs, grid.values, strict=True))
    cases: list[tuple[str, str | None]] = []
    series = ([run for run in runs if run in values] for runs in versions_by_system(snapshot.whole).values())
    first_versions = {run: runs[0] for runs in series for run in runs[1:]}
    for run in (run for run in reversed(current_runs(snapshot.whole)) if run in values):
        cases += [(run, None), (run, first_versions[run])] if run in first_versions else [(run, None)]
    if not cases:
        return []
    rows = np.array([values[run] - (values[first] if first else 0) for run, first in cases])
    oriented = (-rows if grid.lower_is_better else rows) / (grid.scale[1] - grid.scale[0])
    notes: dict[str, str] = {}
    for (run, first), row, is_ahead in zip(
        cases, rows, are_overfitted(oriented, is_held, grid, level), strict=True
    ):
        if is_ahead:
            seen, held = (value_text(grid.measure, np.nanmean(row[part])) for part in (~is_held, is_held))
            what = f"its change in {grid.measure} since {first}" if first else f"its {grid.measure}"
            notes.setdefault(
                run,
                f"Warning: {run} does much better on the questions in sight than on the held-out ones: {what} is "
                f"{seen} against {held}. If it was tuned on them, go by the held-out figure.",
            )
    return list(notes.values())[:MOST_NAMED]


def are_overfitted(rows: Floats, is_held: Flags, grid: Grid, level: float = ALPHA) -> Flags:
    """Return which rows of scores are far higher outside the held-out topics, by a permutation test on all at once.

    Each shuffle holds out as many other topics, or clusters of them. A row counts if few shuffles give any row so
    large a standardised gap.
    """
    clusters = np.arange(len(is_held)) if grid.clusters is None else grid.clusters
    of_clusters = np.bincount(clusters, is_held) > 0
    rng, has_score, known = np.random.default_rng(0), ~np.isnan(rows), np.nan_to_num(rows)

    def gaps(held: Flags) -> Floats:
        with np.errstate(invalid="ignore"):
            seen_mean, held_mean = ((known @ part) / (has_score @ part) for part in (1.0 - held, 1.0 * held))
        return np.asarray(np.nan_to_num(seen_mean - held_mean))

    seen = gaps(is_held)
    if not (seen >= LEAST_GAP - TOLERANCE).any():
        return np.zeros(len(rows), bool)
    shuffled = np.array([gaps(rng.permutation(of_clusters)[clusters]) for _ in range(SHUFFLES)])
    errors = np.maximum(shuffled.std(0), TOLERANCE)
    as_large = ((shuffled / errors).max(1)[:, None] >= seen / errors - TOLERANCE).sum(0)
    return np.asarray((seen >= LEAST_GAP - TOLERANCE) & ((as_large + 1) / (SHUFFLES + 1) < level))
