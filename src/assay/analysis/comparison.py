"""Which runs can be told apart on a measure."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from assay.errors import AssayError, check_runs, counted, some
from assay.measures.corrected import CorrectedGrid
from assay.measures.grid import Grid
from assay.records import Score
from assay.stats import significance as tests
from assay.stats.intervals import Floats
from assay.stats.sampling import Ints


class Pair(NamedTuple):
    measure: str
    first: str
    second: str
    difference: float | None  # first less second, over the topics that both have
    low: float | None  # the 95% interval for this pair on its own
    high: float | None
    p: float  # allowing for all the pairs that were tested
    better: str | None  # None where the two cannot be told apart
    wins: int
    ties: int
    losses: int


class Compared(NamedTuple):
    scores: list[Score]  # best first
    pairs: list[Pair]
    method: str
    warnings: list[str]
    can_tell: bool  # false where there are too few topics for any result to be significant


def compare(
    grid: Grid, named: Sequence[tuple[str, str]] = (), *, these_topics: bool = False, seed: int = 0
) -> Compared:
    """All pairs of runs, or only those named."""
    from scipy.special import stdtr, stdtrit

    sign = -1 if grid.lower_is_better else 1
    scored = [score for score in grid.mean_scores(these_topics=these_topics) if score.value is not None]
    scored.sort(key=lambda score: (-sign * (score.value or 0), score.run_id))
    runs = [score.run_id for score in scored]
    _check(grid, runs, named, these_topics, seed)
    rows = [grid.runs.index(run) for run in runs]
    values = grid.values[rows]
    wanted = list(dict.fromkeys(named)) or combinations(runs, 2)
    position = {run: at for at, run in enumerate(runs)}
    pairs = np.array([(position[first], position[second]) for first, second in wanted], np.int64)
    found = tests.differences(values, pairs)
    sampling_error = np.sqrt(grid.label_variance[rows][pairs].sum(1))
    error, freedom = (
        np.fmax(found.error, sampling_error),
        np.where(found.topics > 1, found.topics - 1, np.nan),
    )
    if isinstance(grid, CorrectedGrid) and these_topics:
        error, freedom = sampling_error, grid.found.freedom[rows][pairs].min(1)
        with np.errstate(invalid="ignore", divide="ignore"):
            p = tests.holm(np.nan_to_num(2 * stdtr(freedom, -np.abs(found.mean) / error), nan=1))
        method, least = (
            "t tests on the sampling of labels, for exactly these topics, with Holm's correction",
            0.0,
        )
    else:
        p, method, least = _over_topics(grid, values, pairs, bool(named), seed)
    warnings = []
    if isinstance(grid, CorrectedGrid) and (unreached := grid.found.unreached[rows] > 0).any():
        p[unreached[pairs].any(1)], error[unreached[pairs].any(1)] = 1, np.nan
        warnings.append(
            f"Not tested, as no labelled sample reaches all their items: {some(np.array(runs)[unreached], 3)}."
        )
    if least >= tests.LEVEL:
        warnings.append(
            f"Warning: with {counted(len(grid.topics), 'topic')}, no difference can be significant. Add topics."
        )
    half = stdtrit(freedom, 0.975) * error
    wins, losses = (found.wins, found.losses)[::sign]
    results = []
    for at, (a, b) in enumerate(pairs):
        gap, low, high = (
            None if np.isnan(v) else float(v) for v in found.mean[at] + np.array([0, -half[at], half[at]])
        )
        better = runs[a if sign * found.mean[at] > 0 else b] if p[at] < tests.LEVEL else None
        counts = int(wins[at]), int(found.ties[at]), int(losses[at])
        results.append(Pair(grid.measure, runs[a], runs[b], gap, low, high, float(p[at]), better, *counts))
    return Compared(scored, results, method, warnings, least < tests.LEVEL)


def _over_topics(
    grid: Grid, values: Floats, pairs: Ints, is_named: bool, seed: int
) -> tuple[Floats, str, float]:
    runs, topics = values.shape
    if is_named or runs == 2:
        method = "paired randomisation tests over topics" + ", with Holm's correction" * (len(pairs) > 1)
        return (
            tests.holm(tests.paired_p(values, pairs, seed)),
            method,
            tests.least_p(topics, tests=len(pairs)),
        )
    p, least = tests.tukey_p(values, pairs, seed), tests.least_p(topics, runs)
    if grid.label_variance.any():  # Tukey takes runs to be equally noisy, which those with few labels are not
        p, least = np.maximum(p, tests.paired_p(values, pairs, seed)), tests.least_p(topics)
    return p, "the randomised Tukey test over topics, which allows for all pairs at once", least


def _check(
    grid: Grid, runs: list[str], named: Sequence[tuple[str, str]], these_topics: bool, seed: int
) -> None:
    if len(runs) < 2:
        raise AssayError(
            f"A comparison needs two runs with a score on {grid.measure}. `assay status` shows what is missing."
        )
    for first, second in named:
        check_runs([first, second], runs, f"a {grid.measure} score")
        if first == second:
            raise AssayError(f"{first} is paired with itself. Name two runs.")
    if these_topics and not isinstance(grid, CorrectedGrid):
        raise AssayError(
            "On exactly these topics, only a sample of labels is uncertain. Give --corrected too."
        )
    if seed < 0:
        raise AssayError("Give a seed of 0 or more.")
