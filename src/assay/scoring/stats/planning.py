"""About how much more work would reach a goal."""

import math
from bisect import bisect_left
from collections.abc import Callable

SPARE_ERRORS = 0.84  # a goal that is met with this many standard errors to spare is met four times in five
MOST_TOPICS = 10_000_000


def more_labels(variance: float, allowed: float, labels: int, items: int) -> int | None:
    """The variance from sampling labels goes as 1/labels − 1/items. None if no number is enough."""
    if variance <= allowed:
        return 0
    if allowed < 0 or not 0 < labels < items:
        return None
    unit = variance / (1 / labels - 1 / items)
    return math.ceil(1 / (allowed / unit + 1 / items) - 1e-9) - labels


def more_topics(topics: int, is_enough: Callable[[int], bool]) -> int | None:
    """For a goal that `topics` have not reached: at least 1, or None if no number is enough."""
    counts = range(topics + 1, MOST_TOPICS)
    return 1 + bisect_left(counts, True, key=is_enough) if is_enough(MOST_TOPICS) else None
