"""Numbers with their units, and whether two are the same."""

import math
import re
from typing import NamedTuple

from assay.text.science.nuclides import nuclides
from assay.text.science.numbers import numbers
from assay.text.science.units import Unit, convert, read_unit

PERCENT: Unit = (("percent", 1),)
LOOSEST = 0.05  # a key's last digit allows no more than this share of its value
LOOSEST_ROUND = 0.02  # nor this, where it ends in zeros that may well be significant

_BOUNDS = {
    1: r"(?:more|greater|higher|larger|longer) than|over|above|at least|exceed(?:s|ing)?|>=?|≥",
    -1: r"(?:less|fewer|lower|smaller|shorter) than|under|below|at most|up to|<=?|≤",
}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?:{'|'.join(MONTHS)})(?:[a-z]{{0,4}}(?:ary|ber)|ch|il|e|y|ust|t?\.?)"
_DAY = re.compile(rf"\b{MONTH} (\d\d?)\b(?=[ ,.]*(?:\d|$))|\b(\d\d?) {MONTH}(?= \d|\W*$)", re.IGNORECASE)
_ASKED_UNIT = re.compile(
    r"\b(?:in(?: units of)?|how many|number of|what(?: is the)?(?= percent))(?= )", re.IGNORECASE
)


class Quantity(NamedTuple):
    value: float
    step: float  # the place of its last significant digit
    is_whole: bool
    start: int
    end: int
    unit: Unit
    bound: int  # 1 after "more than", -1 after "less than"


def quantities(text: str) -> list[Quantity]:
    """Those in `text`, which has been through `plain`."""
    found: list[Quantity] = []
    named = {
        at for nuclide in nuclides(text) if nuclide.is_certain for at in range(nuclide.start, nuclide.end)
    }
    named |= {day.start(day.lastindex or 0) for day in _DAY.finditer(text)}
    for number in numbers(text):
        if number.start in named or (found and number.start < found[-1].end):
            continue
        unit, end = read_unit(text, number.end)
        if unit == (("picometer", 1),) and number.is_whole and number.value <= 12:  # more likely an hour
            unit, end = (), number.end
        if not unit and re.compile(r"'?[^\W\d_]").match(text, end):  # 1930s, 5th, 3D
            continue
        before = text[max(number.start - 80, found[-1].end if found else 0) : number.start]
        bound = next(
            (way for way, words in _BOUNDS.items() if re.search(rf"(?i)(?<!\w)(?:{words}) ?$", before)), 0
        )
        found.append(Quantity(number.value, number.step, number.is_whole, number.start, end, unit, bound))
    return found


def asked_unit(question: str) -> Unit:
    """The unit that the question wants its answer in: "in m/s", "how many days", "what percentage"."""
    units = (read_unit(question, found.end()).unit for found in _ASKED_UNIT.finditer(question))
    return next(filter(None, units), ())


def in_unit(quantity: Quantity, unit: Unit) -> Quantity | None:
    value, next_value = (
        convert(v, quantity.unit, unit) for v in (quantity.value, quantity.value + quantity.step)
    )
    if value is None or next_value is None:
        return None
    return quantity._replace(value=value, step=abs(next_value - value), unit=unit)


def agrees(key: Quantity, given: Quantity, *, exactly: bool = False) -> bool:
    """Whether one rounds to the other. An answer of one figure must be right to three: 3e8 for 2.998e8."""
    if (converted := in_unit(given, key.unit)) is None:
        return False
    gap = abs(converted.value - key.value)
    if math.isclose(converted.value, key.value, rel_tol=1e-9):
        return True
    if exactly:
        return False
    most = abs(key.value) * (LOOSEST_ROUND if key.is_whole and key.step > 1 else LOOSEST)
    step = converted.step if abs(given.value) >= 9.999 * given.step else converted.step / 100
    return gap <= min(max(key.step, step) * 0.500001, most)
