"""This module lays out plots, which the templates draw as inline SVG."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

from assay.records import Score
from assay.report.leaderboard import Leaderboard

WIDTH, HEIGHT = 760, 440  # pixels
LEFT, RIGHT, TOP, BOTTOM = 60, WIDTH - 24, 16, HEIGHT - 52
MAX_NAMED_POINTS = 12
MAX_TICKS = 10
# A label goes on its point or on a ring around it, nearest first. The unit is the label's radius.
_OFFSETS = [0, *(cmath.rect(ring, step * math.pi / 6) for ring in (1.8, 3, 4.5, 6) for step in range(12))]


class Axis(NamedTuple):
    low: float
    high: float
    start: float  # the pixel of `low`
    end: float  # the pixel of `high`
    step: float

    @classmethod
    def around(cls, scores: Sequence[Score], start: float, end: float) -> "Axis":
        """Return an axis with round ends and ticks that covers the scores and their intervals."""
        values = [v for score in scores for v in (score.value, score.low, score.high) if v is not None]
        span = (max(values) - min(values)) or abs(max(values)) or 1
        power = 10 ** math.floor(math.log10(span / MAX_TICKS))
        step = next(power * times for times in (1, 2, 5, 10) if span / (power * times) <= MAX_TICKS)
        low = math.floor(round(min(values) / step, 6)) * step
        high = math.ceil(round(max(values) / step, 6)) * step
        low, high = (low, high) if low < high else (0, max(high, step * MAX_TICKS))
        return cls(low, high, start, end, step)

    def at(self, value: float | None) -> float:
        share = ((value or 0) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> dict[float, str]:
        decimals = max(-math.floor(math.log10(self.step)), 0)
        steps = range(round(self.low / self.step), round(self.high / self.step) + 1)
        return {count * self.step: f"{count * self.step:,.{decimals}f}" for count in steps}


class Point(NamedTuple):
    rank: str
    across: Score
    up: Score


class Scatter(NamedTuple):
    points: list[Point]
    x: Axis
    y: Axis

    @property
    def has_room(self) -> bool:
        """Return whether there are few enough points to show their names and intervals."""
        return len(self.points) <= MAX_NAMED_POINTS

    def labels(self) -> list[complex | None]:
        """Place each point's label, as x + yj, clear of other labels and points. None means that it does not fit."""
        radius = 14 if self.has_room else 10
        dots = [complex(self.x.at(point.across.value), self.y.at(point.up.value)) for point in self.points]
        placed: list[complex | None] = []
        for at, dot in enumerate(dots):
            taken = [(other, 1.4) for other in dots[:at] + dots[at + 1 :]] + [(p, 2.1) for p in placed if p]
            near = [(other, gap * radius) for other, gap in taken if abs(other - dot) < 9 * radius]
            places = (dot + radius * offset for offset in _OFFSETS)
            inside = (p for p in places if radius <= p.real <= WIDTH - radius and radius <= p.imag <= BOTTOM)
            free = (p for p in inside if all(abs(p - other) >= gap for other, gap in near))
            placed.append(next(free, None))
        return placed


def scatter(board: Leaderboard, across: str, up: str) -> Scatter | None:
    """Lay out a plot of two measures, with a point for each run that has a score on both."""
    scores = ((board.rank(run), board.find(run, across), board.find(run, up)) for run in board.runs)
    points = [Point(rank, x, y) for rank, x, y in scores if x and y and None not in (x.value, y.value)]
    if not points:
        return None
    _, xs, ys = zip(*points, strict=True)
    return Scatter(points, Axis.around(xs, LEFT, RIGHT), Axis.around(ys, BOTTOM, TOP))
