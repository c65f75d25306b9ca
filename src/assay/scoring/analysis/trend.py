"""This module finds where a measure changed over a series of versions. docs/statistics.md has the method."""

from collections.abc import Sequence
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from assay.scoring.analysis.comparison import compare
from assay.scoring.grid import Grid
from assay.scoring.stats.arrays import TOLERANCE, Floats
from assay.text.formatting import decimals_of

DISTANCE_GROWTH = 1.5  # from one distance between tested versions to the next
CONTEXT_VERSIONS = 20  # versions on each side of a significant pair, which help to locate its change
RAMP_PENALTY = 2  # a gradual change must fit this many times better than a single step
MIN_RELATIVE_CHANGE = 0.1  # for an unbounded measure such as latency, which any load on the machine moves


class ChangePoint(NamedTuple):
    measure: str
    before: str  # the last version at the old level
    began: str
    ended: str  # the first version at the new level; the same as `began` unless the change was gradual
    old: float  # the mean score at each level
    new: float
    is_worse: bool
    is_exact: bool  # `before` and `began` alone differ significantly; else the place is an estimate
    topics: list[str]  # the topics that moved the same way, the largest move first


class _VersionRange(NamedTuple):
    """A range holds the positions of two versions that differ significantly."""

    first: int
    last: int
    is_worse: bool


def change_points(grid: Grid, versions: Sequence[str]) -> list[ChangePoint]:
    """Return the changes among runs that are in order of time. The probability of any false change is 5%."""
    scored = set(grid.scored_runs)
    runs = [run for run in versions if run in scored]
    ranges, found = _significant_ranges(grid, runs) if len(runs) > 1 else [], []
    start = 0
    for at, span in enumerate(ranges):
        end = ranges[at + 1].first if at + 1 < len(ranges) else len(runs) - 1
        start, end = max(start, span.first - CONTEXT_VERSIONS), min(end, span.last + CONTEXT_VERSIONS)
        within = span._replace(first=span.first - start, last=span.last - start)
        found.append(_locate_change(grid, runs[start : end + 1], within))
        start = runs.index(found[-1].ended)
    return list(filter(_is_sizeable, found)) if grid.scale == (0, np.inf) else found


def _is_sizeable(change: ChangePoint) -> bool:
    """Return whether a value has changed by at least a tenth, and by enough to show in the printed digits."""
    least = max(MIN_RELATIVE_CHANGE * change.old, 10.0 ** -decimals_of(change.measure, change.old))
    return abs(change.new - change.old) >= least


def _significant_ranges(grid: Grid, runs: list[str]) -> list[_VersionRange]:
    """Test pairs of versions at growing distances, and keep the closest significant pairs that do not overlap."""
    longest = len(runs) - 1
    distances = sorted({min(round(DISTANCE_GROWTH**power), longest) for power in range(longest + 1)[:30]})
    places = [(first, first + distance) for distance in distances for first in range(len(runs) - distance)]
    pairs = compare(grid, [(runs[first], runs[last]) for first, last in places]).pairs
    closest: list[_VersionRange] = []
    for (first, last), pair in zip(places, pairs, strict=True):
        if pair.better and all(last <= other.first or other.last <= first for other in closest):
            closest.append(_VersionRange(first, last, pair.better == pair.first))
    joined: list[_VersionRange] = []
    for span in sorted(closest):
        if joined and _is_one_ramp(joined[-1], span):
            span = span._replace(first=joined.pop().first)
        joined.append(span)
    return joined


def _is_one_ramp(one: _VersionRange, other: _VersionRange) -> bool:
    lengths = one.last - one.first, other.last - other.first
    return one.is_worse == other.is_worse and min(lengths) > 1 and other.first - one.last < min(lengths)


def _locate_change(grid: Grid, runs: list[str], span: _VersionRange) -> ChangePoint:
    """Describe the one change among these runs, on the topics that the span's two ends share, if they share any.

    A run that was not asked all of those topics is passed over.
    """
    rows, ends = np.array([grid.runs.index(run) for run in runs]), [span.first, span.last]
    is_shared = ~np.isnan(grid.values[rows[ends]]).any(0)
    is_kept = np.ones(len(rows), bool) if grid.unasked is None else ~(grid.unasked[rows] & is_shared).any(1)
    is_adjacent = span.last - span.first == 1
    first, last = is_kept.cumsum()[ends] - 1
    span = span._replace(first=first, last=last)
    rows, runs = rows[is_kept], list(compress(runs, is_kept))
    values, scores = np.where(is_shared, grid.values[rows], np.nan), grid.means()[0][rows]
    if is_shared.any() and not is_shared.all():
        on_shared = grid.with_values(values).means()[0]
        scores = np.where(np.isnan(on_shared), scores, on_shared)
    sign = 1 if span.is_worse == grid.lower_is_better else -1
    before, ended = _best_fit(sign * scores, span)
    known = np.ma.masked_invalid(values)
    moves = sign * (known[ended:].mean(0) - known[: before + 1].mean(0)).filled(0)
    # The typical move is weighted by size, so that noise on the other topics counts for little.
    typical = np.average(moves, weights=moves.clip(0)) if moves.max() > TOLERANCE else np.inf
    hit = [at for at in np.argsort(-moves, kind="stable") if moves[at] > typical / 2]
    levels = float(scores[: before + 1].mean()), float(scores[ended:].mean())
    versions, topics = (runs[before], runs[before + 1], runs[ended]), [grid.topics[at] for at in hit]
    return ChangePoint(grid.measure, *versions, *levels, span.is_worse, is_adjacent, topics)


def _best_fit(scores: Floats, span: _VersionRange) -> tuple[int, int]:
    """Return where a rise starts and ends: the step, or the ramp between two levels, that fits by least squares."""
    if span.last - span.first == 1:
        return span.first, span.last
    places, centred = np.arange(len(scores)), scores - scores.mean()

    def squared_error(ends: tuple[int, int]) -> float:
        shape = np.interp(places, ends, (0, 1))
        shape -= shape.mean()
        squares = centred @ centred - max(centred @ shape, 0) ** 2 / (shape @ shape)
        return float(round(squares, 12) * (RAMP_PENALTY if ends[1] - ends[0] > 1 else 1))

    every = combinations(range(len(scores)), 2)
    return min((ends for ends in every if ends[0] < span.last and span.first < ends[1]), key=squared_error)
