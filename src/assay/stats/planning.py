"""About how much more work would bring a standard error down to a goal."""

import math

WIDTH_IN_ERRORS = 2 * 1.96
GAP_IN_ERRORS = 1.96 + 0.84  # a difference this large is found at the 5% level four times in five


def more_labels(variance: float, allowed: float, labels: int, items: int) -> int | None:
    """The variance from sampling labels goes as 1/labels − 1/items. None if no number is enough."""
    if variance <= allowed:
        return 0
    if allowed < 0 or not 0 < labels < items:
        return None
    unit = variance / (1 / labels - 1 / items)
    return math.ceil(1 / (allowed / unit + 1 / items) - 1e-9) - labels


def more_topics(variance: float, allowed: float, topics: int) -> int | None:
    """For topics that are labelled as densely as these."""
    return max(math.ceil(topics * variance / allowed) - topics, 0) if allowed > 0 else None
