"""Where a measure changed over a series of versions. docs/versions.md has the method."""

from collections.abc import Sequence
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from assay.scoring.analysis.comparison import compare
from assay.scoring.grid import Grid
from assay.scoring.stats.arrays import TOLERANCE, Floats
from assay.text.formatting import decimals_of

DISTANCE_GROWTH = 1.5  # from one distance between tested versions to the next
MOST_AROUND = 20  # versions on each side of a significant pair, which help to locate its change
SLIDE_PENALTY = 2  # a slide must fit this many times better than a single step
LEAST_RELATIVE_CHANGE = 0.1  # of a measure with no top, such as latency, which any load on the machine moves


class ChangePoint(NamedTuple):
    measure: str
    before: str  # the last version at the old level
    began: str
    ended: str  # the first version at the new level; the same as `began` unless the change was gradual
    old: float  # the mean score at each level
    new: float
    is_worse: bool
    is_exact: bool  # `before` and `began` alone differ significantly; else the place is an estimate
    topics: list[str]  # those that moved the same way, the furthest first


class _Stretch(NamedTuple):
    """Two versions that differ, by their positions."""

    first: int
    last: int
    is_worse: bool


def change_points(grid: Grid, versions: Sequence[str]) -> list[ChangePoint]:
    """Return the changes among these runs, which are in order of time. Any false one has a probability of 5%."""
    scored = set(grid.scored_runs)
    runs = [run for run in versions if run in scored]
    stretches, found = _stretches(grid, runs) if len(runs) > 1 else [], []
    start = 0
    for at, stretch in enumerate(stretches):
        end = stretches[at + 1].first if at + 1 < len(stretches) else len(runs) - 1
        start, end = max(start, stretch.first - MOST_AROUND), min(end, stretch.last + MOST_AROUND)
        within = stretch._replace(first=stretch.first - start, last=stretch.last - start)
        found.append(_located(grid, runs[start : end + 1], within))
        start = runs.index(found[-1].ended)
    return list(filter(_is_sizeable, found)) if grid.scale == (0, np.inf) else found


def _is_sizeable(change: ChangePoint) -> bool:
    """Return whether an amount has changed by a tenth, and in the digits that are shown of its interval."""
    least = max(LEAST_RELATIVE_CHANGE * change.old, 10.0 ** -decimals_of(change.measure, change.old))
    return abs(change.new - change.old) >= least


def _stretches(grid: Grid, runs: list[str]) -> list[_Stretch]:
    """Test pairs of versions at growing distances, and keep the closest significant pairs that do not overlap."""
    longest = len(runs) - 1
    distances = sorted({min(round(DISTANCE_GROWTH**power), longest) for power in range(longest + 1)[:30]})
    places = [(first, first + distance) for distance in distances for first in range(len(runs) - distance)]
    pairs = compare(grid, [(runs[first], runs[last]) for first, last in places]).pairs
    closest: list[_Stretch] = []
    for (first, last), pair in zip(places, pairs, strict=True):
        if pair.better and all(last <= other.first or other.last <= first for other in closest):
            closest.append(_Stretch(first, last, pair.better == pair.first))
    joined: list[_Stretch] = []
    for stretch in sorted(closest):
        if joined and _is_one_slide(joined[-1], stretch):
            stretch = stretch._replace(first=joined.pop().first)
        joined.append(stretch)
    return joined


def _is_one_slide(one: _Stretch, other: _Stretch) -> bool:
    lengths = one.last - one.first, other.last - other.first
    return one.is_worse == other.is_worse and min(lengths) > 1 and other.first - one.last < min(lengths)


def _located(grid: Grid, runs: list[str], stretch: _Stretch) -> ChangePoint:
    """Describe the one change among these runs, on the topics that the stretch's two ends share, if they share any.

    A run that was not asked all of those topics is passed over.
    """
    rows, ends = np.array([grid.runs.index(run) for run in runs]), [stretch.first, stretch.last]
    is_shared = ~np.isnan(grid.values[rows[ends]]).any(0)
    is_kept = np.ones(len(rows), bool) if grid.unasked is None else ~(grid.unasked[rows] & is_shared).any(1)
    is_adjacent = stretch.last - stretch.first == 1
    first, last = is_kept.cumsum()[ends] - 1
    stretch = stretch._replace(first=first, last=last)
    rows, runs = rows[is_kept], list(compress(runs, is_kept))
    values, scores = np.where(is_shared, grid.values[rows], np.nan), grid.means()[0][rows]
    if is_shared.any() and not is_shared.all():
        on_shared = grid.with_values(values).means()[0]
        scores = np.where(np.isnan(on_shared), scores, on_shared)
    sign = 1 if stretch.is_worse == grid.lower_is_better else -1
    before, ended = _best_fit(sign * scores, stretch)
    known = np.ma.masked_invalid(values)
    moves = sign * (known[ended:].mean(0) - known[: before + 1].mean(0)).filled(0)
    # Each move weighs by its size in the typical one, so that the noise of other topics counts for little.
    typical = np.average(moves, weights=moves.clip(0)) if moves.max() > TOLERANCE else np.inf
    hit = [at for at in np.argsort(-moves, kind="stable") if moves[at] > typical / 2]
    return ChangePoint(
        grid.measure,
        *(runs[before], runs[before + 1], runs[ended]),
        float(scores[: before + 1].mean()),
        float(scores[ended:].mean()),
        stretch.is_worse,
        is_adjacent,
        [grid.topics[at] for at in hit],
    )


def _best_fit(scores: Floats, stretch: _Stretch) -> tuple[int, int]:
    """Return where a rise starts and ends: the step, or the slide between two levels, that fits by least squares."""
    if stretch.last - stretch.first == 1:
        return stretch.first, stretch.last
    places, centred = np.arange(len(scores)), scores - scores.mean()

    def misfit(ends: tuple[int, int]) -> float:
        shape = np.interp(places, ends, (0, 1))
        shape -= shape.mean()
        squares = centred @ centred - max(centred @ shape, 0) ** 2 / (shape @ shape)
        return float(round(squares, 12) * (SLIDE_PENALTY if ends[1] - ends[0] > 1 else 1))

    every = combinations(range(len(scores)), 2)
    return min((ends for ends in every if ends[0] < stretch.last and stretch.first < ends[1]), key=misfit)
