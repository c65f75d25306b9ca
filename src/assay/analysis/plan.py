"""About how many more labels, or more topics, would separate two runs or narrow an interval."""

from typing import NamedTuple

import numpy as np

from assay.errors import AssayError, check_runs, some
from assay.measures.corrected import CorrectedGrid
from assay.measures.grid import Grid
from assay.stats import planning


class Need(NamedTuple):
    """Either remedy is enough by itself. None means that no amount of it would do."""

    measure: str
    goal: str
    interval: str  # "these topics" or "topics like these"
    width: float  # of the 95% interval now
    more_labels: int | None
    more_topics: int | None


def needs(grid: Grid, runs: list[str], width: float | None, pair: tuple[str, str] | None) -> list[Need]:
    if (width is None) == (pair is None) or (width is not None and not 0 < width < np.inf):
        raise AssayError("Give one goal: --width with a number above 0, or --pair with two runs.")
    check_runs([*runs, *(pair or ())], grid.runs, f"a {grid.measure} score")
    groups = [list(pair)] if pair else [[run] for run in runs or grid.runs]
    return [need for group in groups for need in _needs(grid, group, width)]


def _needs(grid: Grid, group: list[str], width: float | None) -> list[Need]:
    rows = [grid.runs.index(run) for run in group]
    values = grid.values[rows[0]] - (grid.values[rows[1]] if width is None else 0)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        raise AssayError(
            f"Planning needs scores of {some(group)} on two topics or more. Add topics, or judge them."
        )
    if isinstance(grid, CorrectedGrid) and grid.found.unreached[rows].any():
        raise AssayError(
            f"Planning needs a labelled sample of {some(group)} to go on. Draw one with `assay sample`."
        )
    allowed = (
        values.mean() / planning.GAP_IN_ERRORS if width is None else width / planning.WIDTH_IN_ERRORS
    ) ** 2
    goal = f"tell {group[0]} from {group[1]}" if width is None else f"{group[0]} within a width of {width:g}"
    of_labels = float(grid.label_variance[rows].sum())
    of_all = max(float(values.var(ddof=1)) / len(values), of_labels)
    labels, items = int(grid.judged[rows].sum()), int(grid.usable[rows].sum())
    kinds = [("topics like these", of_all, planning.more_topics(of_all, allowed, len(values)))]
    kinds += [("these topics", of_labels, None)] if isinstance(grid, CorrectedGrid) else []
    return [
        Need(
            grid.measure,
            goal,
            kind,
            planning.WIDTH_IN_ERRORS * variance**0.5,
            planning.more_labels(of_labels, allowed - (variance - of_labels), labels, items),
            topics,
        )
        for kind, variance, topics in kinds
    ]
