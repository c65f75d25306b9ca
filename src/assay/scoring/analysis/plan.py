"""About how many more labels, or more topics, would separate two runs or narrow an interval."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from assay.data.store.looks import Looks
from assay.errors import AssayError, check_runs
from assay.scoring.analysis.comparison import ON_DIFFERENT_QUESTIONS, Compared, compare
from assay.scoring.analysis.pair_tests import Look, likely_differences
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Differences, Grid
from assay.scoring.projection import Projection, project_labelling
from assay.scoring.stats import planning
from assay.scoring.stats.arrays import TOLERANCE
from assay.scoring.stats.significance import ALPHA, alpha_with_bias, paired_p, studentised
from assay.wording import some

LIKE_THESE, THESE = "topics like these", "these topics"
# Labels are offered only where labelling everything would reach a width, or separate a pair, this often.
SURE_OF_WIDTH, POWER = 0.95, 0.8


class Need(NamedTuple):
    """Either remedy is enough by itself. 0 means that the goal is reached, and None that no amount would do."""

    measure: str
    goal: str
    interval: str  # "these topics" or "topics like these"
    width: float  # of the 95% interval now
    more_labels: int | None
    more_topics: int | None


def estimate_needs(
    grid: Grid, runs: list[str], width: float | None, pair: tuple[str, str] | None, looks: Looks | None = None
) -> list[Need]:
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
    compared = {kind: compare(grid, these_topics=kind == THESE, looks=looks) for kind in kinds}
    return [need_to_separate(grid, compared[kind], pair, kind) for kind in kinds]


def need_to_separate(grid: Grid, compared: Compared, runs: tuple[str, str], kind: str = LIKE_THESE) -> Need:
    """Among all the pairs in `compared`."""
    rows = [grid.runs.index(run) for run in runs]
    found = grid.contrasts(np.array([rows]))
    _check(grid, rows, found.stats.size[0])
    at = next(at for at, pair in enumerate(compared.pairs) if {pair.first, pair.second} == set(runs))
    pair = compared.pairs[at]
    labels: int | None = 0
    topics: int | None = 0
    if not pair.better:
        higher_first = rows if found.stats.mean[0] > 0 else rows[::-1]
        labels, topics = _work_to_separate(grid, higher_first, compared.pair_level, compared.looks[at], kind)
    width = (pair.high or 0) - (pair.low or 0)
    goal = f"tell {runs[0]} from {runs[1]}{ON_DIFFERENT_QUESTIONS * pair.is_unpaired}"
    return Need(grid.measure, goal, kind, width, labels, None if kind == THESE else topics)


def _work_to_separate(
    grid: Grid, rows: list[int], pair_level: float, look: Look, kind: str
) -> tuple[int | None, int | None]:
    """Return the labels and the topics for a pair with the higher score first. Missing items count against that."""
    pair, missing = np.array([rows]), grid.missing()
    is_whole = missing is None or not missing.runs[rows].any()
    found = missing.least_differences(pair) if missing and not is_whole else likely_differences(grid, pair)
    allowance = (
        grid.uncertainty.allowance(pair)[0] if grid.uncertainty else 0
    )  # more topics do not shrink its bias

    def level(more: int) -> float:
        return alpha_with_bias(pair_level * look.level(more) / ALPHA, found.stats.mean[0], allowance)

    if found.stats.mean[0] <= TOLERANCE:
        return None, None
    labels = _labels_to_separate(grid, rows, found, level(0), kind) if is_whole or kind == THESE else None
    return labels, topics_to_separate(found, level)


def can_plan(grid: Grid, runs: tuple[str, str]) -> bool:
    """Whether `need_to_separate` has enough to go on."""
    rows = [grid.runs.index(run) for run in runs]
    try:
        _check(grid, rows, grid.contrasts(np.array([rows])).stats.size[0])
    except AssayError:
        return False
    return True


def topics_to_separate(found: Differences, level: float | Callable[[int], float]) -> int | None:
    """Return how many more one pair needs, at a level that may depend on that. The statistic grows with their root."""
    from scipy.special import ndtri

    topics = int(found.stats.size[0])
    errors_now = -ndtri(found.p_floor[0] / 2)
    if found.gaps.size:  # unpaired logs have none
        errors_now = min(abs(studentised(found.gaps).sum()), errors_now)
    if errors_now <= TOLERANCE:
        return None

    def is_enough(count: int) -> bool:
        needed = _errors_needed(level(count - topics) if callable(level) else level)
        return bool(errors_now * (count / topics) ** 0.5 >= needed)

    return planning.more_topics(topics, is_enough)


def _errors_needed(level: float) -> float:
    from scipy.special import ndtri

    return float(planning.Z_POWER - ndtri(level / 2))


def _to_narrow(grid: Grid, run: str, goal: float, kind: str) -> Need:
    row, spread = grid.runs.index(run), grid.stats()
    _check(grid, [row], spread.effective_size[row])
    _, low, high = grid.means(these_topics=kind == THESE)
    width = float(high[row] - low[row])

    def is_narrow(count: int) -> bool:
        low, high = spread.with_topics(count).interval()
        return bool(high[row] - low[row] <= goal)

    labels: int | None = 0
    topics: int | None = 0
    if width > goal:
        labels = _labels_to_narrow(grid, row, width, goal, kind)
        topics = planning.more_topics(int(spread.size[row]), is_narrow)
    text = f"{run} within a width of {goal:g}"
    return Need(grid.measure, text, kind, width, labels, None if kind == THESE else topics)


def _labels_to_narrow(grid: Grid, row: int, width: float, goal: float, kind: str) -> int | None:
    """Labels take away only their own part of the width. The rest is that of the interval with every item labelled."""
    if not isinstance(grid, CorrectedGrid):
        return None
    spread = grid.stats()
    future = project_labelling(grid, [row], spread.measurement_error.variance[row], spread.scale)
    least, error = 0.0, spread.measurement_error
    if kind == LIKE_THESE:
        low, high = future.stats.interval()
        least = float(np.quantile(high - low, SURE_OF_WIDTH))
        error = error._replace(df=np.minimum(error.df, spread.effective_size - 1))
    if least > goal:
        return None
    low, high = error.interval(spread.mean)  # the ends of the scale may hide some of it now
    of_labels = max(width**2 - least**2, (high[row] - low[row]) ** 2)
    # The labels' variance is an estimate, now and once there are more.
    margin = 1 + planning.Z_POWER * (4 / spread.measurement_error.df[row]) ** 0.5
    return _more_labels(future, margin * of_labels, goal**2 - least**2)


def _labels_to_separate(
    grid: Grid, rows: list[int], found: Differences, level: float, kind: str
) -> int | None:
    """For topics like these, the test must separate the runs once every item is labelled, which few topics forbid."""
    gap, variance = found.stats.mean[0], found.stats.measurement_error.variance[0]
    if not isinstance(grid, CorrectedGrid) or grid.are_unpaired(np.array([rows]))[0]:
        return None
    if np.isnan(variance):  # no sample has reached the text on which they differ
        return project_labelling(grid, rows, 0, found.stats.scale).unlabelled if kind == THESE else None
    future, allowed = (
        project_labelling(grid, rows, variance, found.stats.scale),
        (gap / _errors_needed(level)) ** 2,
    )
    if kind == LIKE_THESE:
        spread = future.stats
        is_separated = (paired_p(grid.to_flip(future.values)) < level) & (spread.mean > 0)
        if is_separated.mean() < POWER:
            return None
        allowed -= np.mean(spread.standard_error**2)
    # As in the test, the variance is that which there would be if the runs were equal.
    return _more_labels(
        future, variance + gap * found.stats.measurement_error.growth_down[0], max(allowed, 0)
    )


def _more_labels(future: Projection, variance: float, allowed: float) -> int | None:
    """For a goal that is not reached."""
    if not future.unlabelled:
        return None
    more = planning.more_labels(variance, allowed, future.sampled, future.sampled + future.unlabelled)
    return future.unlabelled if more is None else max(more, 1)


def _check(grid: Grid, rows: list[int], topics: float) -> None:
    runs = some(grid.runs[row] for row in rows)
    if topics < 2 or np.isnan(grid.means()[1][rows]).any():
        raise AssayError(
            f"Planning needs scores of {runs} on two topics or more, with an interval. Add topics, or judge them."
        )
    if isinstance(grid, CorrectedGrid) and grid.ppi.unreached[rows].any():
        raise AssayError(
            f"Planning needs a labelled sample of {runs} to go on. Draw one with `assay sample`."
        )
