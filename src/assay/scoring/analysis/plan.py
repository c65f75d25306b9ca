"""About how many more labels, or more topics, would separate two runs or narrow an interval."""

from typing import NamedTuple

import numpy as np

from assay.errors import AssayError, check_runs
from assay.scoring.analysis.comparison import Compared, compare
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Differences, Grid
from assay.scoring.stats import planning
from assay.scoring.stats.intervals import TIE
from assay.scoring.stats.significance import studentised
from assay.wording import some

LIKE_THESE, THESE = "topics like these", "these topics"


class Need(NamedTuple):
    """Either remedy is enough by itself. 0 means that the goal is reached, and None that no amount would do."""

    measure: str
    goal: str
    interval: str  # "these topics" or "topics like these"
    width: float  # of the 95% interval now
    more_labels: int | None
    more_topics: int | None


def needs(grid: Grid, runs: list[str], width: float | None, pair: tuple[str, str] | None) -> list[Need]:
    if (width is None) == (pair is None) or (width is not None and not 0 < width < np.inf):
        raise AssayError("Give one goal: --width with a number above 0, or --pair with two runs.")
    scored = grid.scored_runs
    if not scored:
        raise AssayError(
            f"No run has a {grid.measure} score to plan from. `assay status` shows what is missing."
        )
    check_runs([*runs, *(pair or ())], scored, f"a {grid.measure} score")
    kinds = [LIKE_THESE, THESE] if isinstance(grid, CorrectedGrid) else [LIKE_THESE]
    if pair is None:
        return [_to_narrow(grid, run, width or 0, kind) for run in runs or scored for kind in kinds]
    if pair[0] == pair[1]:
        raise AssayError(f"{pair[0]} is paired with itself. Name two runs.")
    return [to_separate(grid, compare(grid, these_topics=kind == THESE), pair, kind) for kind in kinds]


def to_separate(grid: Grid, compared: Compared, runs: tuple[str, str], kind: str = LIKE_THESE) -> Need:
    """Among all the pairs in `compared`."""
    rows = [grid.runs.index(run) for run in runs]
    found = grid.differences(np.array([rows]))
    _check(grid, rows, found.spread.turns[0])
    pair = next(pair for pair in compared.pairs if {pair.first, pair.second} == set(runs))
    labels: int | None = 0
    topics: int | None = 0
    if not pair.better:
        allowed = (found.spread.mean[0] / _errors_needed(compared.pair_level)) ** 2
        labels = _more_labels(grid, rows, 0 if kind == THESE else found.spread.error[0] ** 2, allowed)
        topics = topics_to_separate(found, compared.pair_level)
    width = (pair.high or 0) - (pair.low or 0)
    goal = f"tell {runs[0]} from {runs[1]}"
    return Need(grid.measure, goal, kind, width, labels, None if kind == THESE else topics)


def can_plan(grid: Grid, runs: tuple[str, str]) -> bool:
    """Whether `to_separate` has enough to go on."""
    rows = [grid.runs.index(run) for run in runs]
    try:
        _check(grid, rows, grid.differences(np.array([rows])).spread.turns[0])
    except AssayError:
        return False
    return True


def topics_to_separate(found: Differences, level: float) -> int | None:
    """How many more, for one pair. The test's statistic grows with the root of their number."""
    from scipy.special import ndtri

    topics = int(found.spread.turns[0])
    errors_now = min(abs(studentised(found.gaps).sum()), -ndtri(found.least_p[0] / 2))
    if errors_now <= TIE:
        return None
    needed = _errors_needed(level)
    return planning.more_topics(topics, lambda count: errors_now * (count / topics) ** 0.5 >= needed)


def _errors_needed(level: float) -> float:
    from scipy.special import ndtri

    return float(planning.SPARE_ERRORS - ndtri(level / 2))


def _to_narrow(grid: Grid, run: str, goal: float, kind: str) -> Need:
    row, spread = grid.runs.index(run), grid.spread()
    _check(grid, [row], spread.topics[row])
    _, low, high = grid.means(these_topics=kind == THESE)
    width = float(high[row] - low[row])

    def is_narrow(count: int) -> bool:
        low, high = spread.with_topics(count).interval()
        return bool(high[row] - low[row] <= goal)

    labels: int | None = 0
    topics: int | None = 0
    if width > goal:
        error = spread.known.variance[row] ** 0.5 if kind == THESE else spread.error[row]
        labels = _more_labels(grid, [row], error**2, (error * goal / width) ** 2)
        topics = planning.more_topics(int(spread.turns[row]), is_narrow)
    text = f"{run} within a width of {goal:g}"
    return Need(grid.measure, text, kind, width, labels, None if kind == THESE else topics)


def _more_labels(grid: Grid, rows: list[int], variance: float, allowed: float) -> int | None:
    """For a goal that is not reached. Labels take away only their own part of `variance`."""
    of_labels = float(grid.label_variance[rows].sum())
    labels, items = int(grid.judged[rows].sum()), int(grid.usable[rows].sum())
    return planning.more_labels(of_labels, allowed - max(variance - of_labels, 0), labels, items) or None


def _check(grid: Grid, rows: list[int], topics: float) -> None:
    runs = some(grid.runs[row] for row in rows)
    if topics < 2 or np.isnan(grid.means()[1][rows]).any():
        raise AssayError(
            f"Planning needs scores of {runs} on two topics or more, with an interval. Add topics, or judge them."
        )
    if isinstance(grid, CorrectedGrid) and grid.found.unreached[rows].any():
        raise AssayError(
            f"Planning needs a labelled sample of {runs} to go on. Draw one with `assay sample`."
        )
