"""Formats scores, intervals and p-values, so that they look the same in every table and message."""

import math


def decimals_of(measure: str, size: float | None = None) -> int:
    """Return the decimals to show in a measure's interval. A cost can be far below a cent, so its `size` decides."""
    if measure in ("Cost", "Cost_p95") and size:
        return min(max(1 - math.floor(math.log10(abs(size))), 2), 9)
    return 0 if measure in ("Rating", "Rating_lc", "Tokens", "Tokens_p95") else 2


def value_text(measure: str, value: float | None) -> str:
    """Format a score. The report's script shows these texts, and formats no score itself."""
    decimals = max(decimals_of(measure, value) + 1, 1 if measure.startswith("Tokens") else 3)
    return number_text(value, 0 if measure == "Length" else decimals)


def change_texts(measure: str, old: float, new: float) -> tuple[str, str]:
    """Format two scores, with more decimals where rounding would hide that they differ."""
    before, after = value_text(measure, old), value_text(measure, new)
    while before == after and old != new:
        decimals = len(before.partition(".")[2]) + 1
        before, after = f"{old:.{decimals}f}", f"{new:.{decimals}f}"
    return before, after


def interval_text(low: float | None, high: float | None, decimals: int = 2) -> str:
    """Format an interval as ` [low, high]`, with more decimals where rounding would hide its width."""
    if low is None or high is None:
        return ""
    while low != high and decimals < 6 and round(low, decimals) == round(high, decimals):
        decimals += 1
    return f" [{number_text(low, decimals)}, {number_text(high, decimals)}]"


def number_text(value: float | None, decimals: int = 3) -> str:
    return "–" if value is None else f"{value:.{0 if abs(value) >= 100 else decimals}f}"


def p_text(p: float) -> str:
    return f"{p:.4f}" if p >= 0.0001 else "<0.0001"
