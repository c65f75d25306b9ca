"""This module estimates how many more labels or topics would separate two runs, or narrow an interval."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from assay.data.store.looks import Looks
from assay.errors import AssayError, check_runs
from assay.scoring.analysis.comparison import Compared, check_distinct, compare
from assay.scoring.analysis.pair_tests import Look, by_probabilities
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Differences, Grid
from assay.scoring.projection import Projection, project_labelling
from assay.scoring.stats import planning
from assay.scoring.stats.arrays import TOLERANCE
from assay.scoring.stats.significance import ALPHA, alpha_with_bias, paired_p, studentised
from assay.wording import argument, call, some

LIKE_THESE, THESE = "topics like these", "these topics"
ON_DIFFERENT_QUESTIONS = ", on different questions"
# More labels are suggested only if labelling everything would reach the width, or separate the pair, this often.
WIDTH_CONFIDENCE, POWER = 0.95, 0.8


class Need(NamedTuple):
    """Either amount alone would reach the goal. 0 means that it is met, and None that no amount would do."""

    measure: str
    goal: str
    interval: str  # "these topics" or "topics like these"
    width: float  # of the 95% interval now
    more_labels: int | None
    more_topics: int | None


def estimate_needs(
    grid: Grid, runs: list[str], width: float | None, pair: tuple[str, str] | None, looks: Looks | None = None
) -> list[Need]:
    """Return what it takes to narrow each run's interval to `width`, or else to separate `pair`."""
    if (width is None) == (pair is None) or (width is not None and not 0 < width < np.inf):
        raise AssayError(f"Give one goal: {argument('width')} above 0, or {argument('pair')} with two runs.")
    scored = grid.scored_runs
    if not scored:
        raise AssayError(f"No run has a {grid.measure} score to plan from. {call('status')} shows why.")
    check_runs([*runs, *(pair or ())], scored, f"a {grid.measure} score")
    scopes = [LIKE_THESE, THESE] if isinstance(grid, CorrectedGrid) else [LIKE_THESE]
    if pair is None:
        return [_need_to_narrow(grid, run, width or 0, scope) for run in runs or scored for scope in scopes]
    check_distinct(*pair)
    compared = {scope: compare(grid, these_topics=scope == THESE, looks=looks) for scope in scopes}
    return [need_to_separate(grid, compared[scope], pair, scope) for scope in scopes]


def need_to_separate(grid: Grid, compared: Compared, runs: tuple[str, str], scope: str = LIKE_THESE) -> Need:
    """Return what it takes to separate two runs among all the pairs in `compared`."""
    rows = [grid.runs.index(run) for run in runs]
    stats = grid.contrasts(np.array([rows])).stats
    _check_plannable(grid, rows, stats.size[0])
    at = compared.position(*runs)
    pair = compared.pairs[at]
    goal = f"tell {runs[0]} from {runs[1]}{ON_DIFFERENT_QUESTIONS if pair.is_unpaired else ''}"
    width = (pair.high or 0) - (pair.low or 0)
    need = Need(grid.measure, goal, scope, width, 0, None if scope == THESE else 0)
    if pair.better:
        return need
    higher_first = rows if stats.mean[0] > 0 else rows[::-1]
    labels, topics = _amounts_to_separate(grid, higher_first, compared.pair_alpha, compared.looks[at], scope)
    return need._replace(more_labels=labels, more_topics=None if scope == THESE else topics)


def topics_to_separate(differences: Differences, alpha_after: Callable[[int], float]) -> int | None:
    """Return how many more topics would separate one pair, given the significance level after adding that many.

    The z statistic is assumed to grow with the square root of the number of topics.
    """
    from scipy.special import ndtri

    topics, z = int(differences.stats.size[0]), -ndtri(differences.p_floor[0] / 2)
    if differences.gaps.size:  # unpaired logs have no per-topic gaps
        z = min(abs(studentised(differences.gaps).sum()), z)
    if z <= TOLERANCE:
        return None
    return planning.more_topics(
        topics, lambda count: z * (count / topics) ** 0.5 >= _z_needed(alpha_after(count - topics))
    )


def _z_needed(alpha: float) -> float:
    from scipy.special import ndtri

    return float(planning.Z_POWER - ndtri(alpha / 2))


def _amounts_to_separate(
    grid: Grid, rows: list[int], pair_alpha: float, look: Look, scope: str
) -> tuple[int | None, int | None]:
    """Return the labels and the topics needed. The higher-scoring run is first, and missing items count against it."""
    pair, missing = np.array([rows]), grid.missing()
    missing = missing if missing and missing.runs[rows].any() else None
    differences = missing.least_differences(pair) if missing else by_probabilities(grid).contrasts(pair)
    gap = differences.stats.mean[0]
    if gap <= TOLERANCE:
        return None, None
    allowance = grid.uncertainty.allowance(pair)[0] if grid.uncertainty else 0  # topics do not shrink it

    def alpha_after(more: int) -> float:
        return alpha_with_bias(pair_alpha * look.alpha(more) / ALPHA, gap, allowance)

    labels = None
    if isinstance(grid, CorrectedGrid) and not grid.are_unpaired(pair)[0] and (scope == THESE or not missing):
        labels = _labels_to_separate(grid, rows, differences, alpha_after(0), scope)
    return labels, topics_to_separate(differences, alpha_after)


def _labels_to_separate(
    grid: CorrectedGrid, rows: list[int], differences: Differences, alpha: float, scope: str
) -> int | None:
    stats = differences.stats
    gap, variance = stats.mean[0], stats.measurement_error.variance[0]
    if np.isnan(variance):  # no sample covers the text on which the runs differ
        return project_labelling(grid, rows, 0, stats.scale).unlabelled if scope == THESE else None
    future, allowed = project_labelling(grid, rows, variance, stats.scale), (gap / _z_needed(alpha)) ** 2
    if scope == LIKE_THESE:  # with few topics, even labelling every item may not separate the runs
        is_separated = (paired_p(grid.to_flip(future.values)) < alpha) & (future.stats.mean > 0)
        if is_separated.mean() < POWER:
            return None
        allowed -= np.mean(future.stats.standard_error**2)
    # The test uses the variance under the null hypothesis, so the plan does too.
    return _more_labels(future, variance + gap * stats.measurement_error.growth_down[0], max(allowed, 0))


def _need_to_narrow(grid: Grid, run: str, goal: float, scope: str) -> Need:
    row, stats = grid.runs.index(run), grid.stats()
    _check_plannable(grid, [row], stats.effective_size[row])
    _, low, high = grid.means(these_topics=scope == THESE)
    width = float(high[row] - low[row])
    text = f"{run} within a width of {goal:g}"
    need = Need(grid.measure, text, scope, width, 0, None if scope == THESE else 0)
    if width <= goal:
        return need

    def is_narrow(count: int) -> bool:
        low, high = stats.with_topics(count).interval()
        return bool(high[row] - low[row] <= goal)

    return need._replace(
        more_labels=_labels_to_narrow(grid, row, width, goal, scope)
        if isinstance(grid, CorrectedGrid)
        else None,
        more_topics=None if scope == THESE else planning.more_topics(int(stats.size[row]), is_narrow),
    )


def _labels_to_narrow(grid: CorrectedGrid, row: int, width: float, goal: float, scope: str) -> int | None:
    """Return the labels needed. They remove only their own part of the width, and not the part due to topics."""
    stats = grid.stats()
    error, narrowest = stats.measurement_error, 0.0
    future = project_labelling(grid, [row], error.variance[row], stats.scale)
    # The labels' variance is only an estimate, both now and once there are more labels.
    margin = 1 + planning.Z_POWER * (4 / error.df[row]) ** 0.5
    if scope == LIKE_THESE:
        low, high = future.stats.interval()
        narrowest = float(np.quantile(high - low, WIDTH_CONFIDENCE))
        error = error._replace(df=np.minimum(error.df, stats.effective_size - 1))
    if narrowest > goal:
        return None
    low, high = error.interval(stats.mean)  # the ends of the scale may hide part of the width now
    due_to_labels = max(width**2 - narrowest**2, (high[row] - low[row]) ** 2)
    return _more_labels(future, margin * due_to_labels, goal**2 - narrowest**2)


def _more_labels(future: Projection, variance: float, allowed: float) -> int | None:
    if not future.unlabelled:
        return None
    more = planning.more_labels(variance, allowed, future.sampled, future.sampled + future.unlabelled)
    return future.unlabelled if more is None else max(more, 1)


def _check_plannable(grid: Grid, rows: list[int], topics: float) -> None:
    runs = some(grid.runs[row] for row in rows)
    if topics < 2 or np.isnan(grid.means()[1][rows]).any():
        raise AssayError(
            f"Planning needs scores of {runs} on two topics or more, with an interval. Add topics, or judge them."
        )
    if isinstance(grid, CorrectedGrid) and grid.ppi.unreached[rows].any():
        raise AssayError(f"Planning needs a labelled sample of {runs}. Draw one with {call('sample')}.")
