"""Scores, intervals and p, written the same way in every table and message."""


def decimals_of(measure: str) -> int:
    """For the ends of an interval."""
    return 0 if measure in ("Rating", "Rating_lc") else 2


def interval_text(low: float | None, high: float | None, decimals: int = 2) -> str:
    """With more decimals where rounding would hide its width."""
    if low is None or high is None:
        return ""
    while low != high and decimals < 6 and round(low, decimals) == round(high, decimals):
        decimals += 1
    return f" [{number_text(low, decimals)}, {number_text(high, decimals)}]"


def number_text(value: float | None, decimals: int = 3) -> str:
    return "–" if value is None else f"{value:.{0 if abs(value) >= 100 else decimals}f}"


def p_text(p: float) -> str:
    return f"{p:.4f}" if p >= 0.0001 else "<0.0001"
