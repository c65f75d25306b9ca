"""Where things go on a plot. The templates draw them, as inline SVG."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

from assay.records import Score

WIDTH, HEIGHT = 760, 440
LEFT, RIGHT, TOP, BOTTOM = 60, WIDTH - 24, 16, HEIGHT - 52
MOST_NAMED = 12
MOST_TICKS = 10
# Where a point's label may go, nearest first: on the point, or on a ring around it. The unit is a label's radius.
_OFFSETS = [0, *(cmath.rect(ring, step * math.pi / 6) for ring in (1.8, 3, 4.5, 6) for step in range(12))]


class Axis(NamedTuple):
    low: float
    high: float
    start: float  # in pixels
    end: float
    step: float = 0.1

    @classmethod
    def around(cls, scores: Sequence[Score], start: float, end: float) -> "Axis":
        values = [v for score in scores for v in (score.value, score.low, score.high) if v is not None]
        span = (max(values) - min(values)) or abs(max(values)) or 1
        power = 10 ** math.floor(math.log10(span / MOST_TICKS))
        step = next(power * times for times in (1, 2, 5, 10) if span / (power * times) <= MOST_TICKS)
        low, high = (
            math.floor(round(min(values) / step, 6)) * step,
            math.ceil(round(max(values) / step, 6)) * step,
        )
        return (
            cls(low, high, start, end, step)
            if low < high
            else cls(0, max(high, step * MOST_TICKS), start, end, step)
        )

    def at(self, value: float | None) -> float:
        return round(
            self.start + ((value or 0) - self.low) / (self.high - self.low) * (self.end - self.start), 1
        )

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
        """For names and intervals; with many runs they would hide each other."""
        return len(self.points) <= MOST_NAMED

    def labels(self) -> list[complex | None]:
        """Place each point's label, as x + yj, where it covers no other label or point. A crowd may leave no place."""
        radius = 14 if self.has_room else 10
        dots = [complex(self.x.at(p.across.value), self.y.at(p.up.value)) for p in self.points]
        placed: list[complex | None] = []
        for at, dot in enumerate(dots):
            taken = [(other, 1.4) for other in dots[:at] + dots[at + 1 :]] + [(p, 2.1) for p in placed if p]
            near = [(other, gap * radius) for other, gap in taken if abs(other - dot) < 9 * radius]
            places = (dot + radius * offset for offset in _OFFSETS)
            inside = (p for p in places if radius <= p.real <= WIDTH - radius and radius <= p.imag <= BOTTOM)
            placed.append(
                next((p for p in inside if all(abs(p - other) >= gap for other, gap in near)), None)
            )
        return placed


def scatter(points: Sequence[Point]) -> Scatter | None:
    shown = [point for point in points if point.across.value is not None and point.up.value is not None]
    if not shown:
        return None
    x, y = (
        Axis.around([p.across for p in shown], LEFT, RIGHT),
        Axis.around([p.up for p in shown], BOTTOM, TOP),
    )
    return Scatter(shown, x, y)
