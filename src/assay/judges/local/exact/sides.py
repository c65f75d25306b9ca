"""Numbers that count from a point, where a word says to which side: 44 BC, 34° S, a fall of 2%."""

import re

from assay.text.english import FALL
from assay.text.science.quantities import Quantity

_ANGLE = r"(?:°|degrees)[\d.′'\" ]*"
_SIDES = {
    "BC": re.compile(r"\d ?B\.?C(?:\.?E)?\b", re.IGNORECASE),
    "AD": re.compile(r"\d ?(?:A\.?D|C\.?E)\b|\bA\.?D\.? \d", re.IGNORECASE),
    **{
        way: re.compile(rf"{_ANGLE}(?:{way[0].upper()}|(?i:{way}))\b")
        for way in ("north", "south", "east", "west")
    },
}
_FALL_BEFORE = re.compile(rf"(?:{FALL.pattern})(?: (?:by|of|about|around|roughly))* [$€£]?$", re.IGNORECASE)
_IN_BRACKETS = re.compile(r"[$€£]?\([$€£]?[\d.,]+%?\)(?: ?(?:%|[a-z]+))?\.?")


def side_in(text: str) -> str:
    """Empty where none is named."""
    return next((side for side, named in _SIDES.items() if named.search(text)), "")


def signed(text: str, quantity: Quantity) -> Quantity:
    """Negative if it is said to be a fall, or stands alone in brackets as in accounts."""
    is_fall = _FALL_BEFORE.search(text[: quantity.start][-60:]) or _IN_BRACKETS.fullmatch(text)
    is_fall = is_fall or FALL.match(text[quantity.end :].lstrip())
    return quantity._replace(value=-abs(quantity.value)) if is_fall else quantity
