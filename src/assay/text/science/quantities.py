"""Finds numbers in digits or in words, with their precision and unit, and tells whether two quantities agree."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from assay.text.science.nuclides import nuclides
from assay.text.science.units import PhysicalUnit, convert, read_unit
from assay.text.terms import words

PERCENT: PhysicalUnit = (("percent", 1),)
MAX_ROUNDING_ERROR = 0.05  # relative to the reference value, however few digits that has
MAX_ROUNDING_ERROR_OF_ZEROS = 0.02  # for a whole number whose trailing zeros may be significant

SMALL_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
NUMBER_WORDS = dict(zip([*SMALL_NUMBERS, *TENS], [*range(20), *range(20, 100, 10)], strict=True))
MULTIPLES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
FRACTIONS = {
    "half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "seventh": 7, "eighth": 8,
    "ninth": 9, "tenth": 10, "twelfth": 12, "sixteenth": 16, "hundredth": 100, "thousandth": 1000,
}  # fmt: skip

_WORD, _SCALE, _PART = (
    "|".join(sorted(names, key=len, reverse=True)) for names in (NUMBER_WORDS, MULTIPLES, FRACTIONS)
)
_BELOW_HUNDRED = rf"(?:(?:{'|'.join(TENS)})[- ](?:{'|'.join(SMALL_NUMBERS[1:10])})|{_WORD})\b"
_NUMBER = re.compile(
    rf"""
    (?<![\w^.])(?<![^\W\d]-)(?<!\d[/:,])
    (?P<sign>(?<![\w)])[-+]|(?:minus|negative)[ ])?
    (?:
        (?:(?P<whole>\d{{1,6}})[ ])?(?P<over>\d{{1,12}})[ ]?/[ ]?(?P<under>\d{{1,12}})(?:th)?(?![\d/]|\.\d)
      | (?P<base>\d{{1,6}})\^(?P<power>[-+]?\d{{1,3}})(?![\d^])
      | (?P<digits>\d{{1,3}}(?:,\d{{3}}){{1,9}}(?!\d)(?:\.\d{{1,60}})?
          | \d{{1,3}}(?:[ ]\d{{3}}){{1,9}}(?![\d.,]?\d)(?<=00)
          | \d{{1,60}}(?:\.\d{{1,60}}|,\d{{1,2}}(?![\d,]))? | \.\d{{1,60}})
        (?:\(\d{{1,3}}\))?  # the uncertainty of the last digits
        (?:(?:[ ]?e[ ]?|[ ]?[x×*·][ ]?10(?:[ ]?\^[ ]?|[ ]?(?=[-+]\d)))(?P<exponent>[-+]?[ ]?\d{{1,3}}))?
        (?![\d^]|[.:/]\d)
        (?:[ ]?(?:±|\+/-)[ ]?[\d.,]{{0,20}}\d)?
        (?:[ ](?P<scale>{_SCALE})\b)?
      | (?:(?P<count>an?|{_WORD})[- ])(?P<part>{_PART})s?\b(?![- ]li[fv]e)
      | (?P<half>half)\b(?![- ]li[fv]e)(?:[ ]an?\b)?
      | (?P<words>(?:{_BELOW_HUNDRED}|a(?=[ ](?:{_SCALE})))
          (?:[ ](?:{_SCALE})\b(?:(?:[ ]and|,(?<=thousand,))?[ ]{_BELOW_HUNDRED})?){{0,6}})
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_BOUNDS = {
    1: r"(?:more|greater|higher|larger|longer) than|over|above|at least|exceed(?:s|ing)?|>=?|≥",
    -1: r"(?:less|fewer|lower|smaller|shorter) than|under|below|at most|up to|<=?|≤",
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,4}(?:ary|ber)|ch|il|e|y|ust|t?\.?)"
_DAY = re.compile(rf"\b{_MONTH} (\d\d?)\b(?=[ ,.]*(?:\d|$))|\b(\d\d?) {_MONTH}(?= \d|\W*$)", re.IGNORECASE)
_ASKS_FOR_A_UNIT = re.compile(
    r"\b(?:in(?: units of)?|how many|number of|what(?: is the)?(?= percent))(?= )", re.IGNORECASE
)


class Quantity(NamedTuple):
    value: float
    step: float  # the place value of its last significant digit; 0 for a fraction, which is exact
    is_whole: bool  # written like a count, with no decimal point, exponent or "million"
    start: int
    end: int
    text: str
    unit: PhysicalUnit = ()
    bound: int = 0  # 1 after "more than", -1 after "less than"


def numbers(text: str) -> Iterator[Quantity]:
    """Yield the numbers in normalised text, without units. The digits of a name, as in U-238 or H2O, are skipped."""
    for match in _NUMBER.finditer(text):
        over, under = (int(match[part] or 0) for part in ("over", "under"))
        if over > under >= 10 and math.gcd(over, under) > 1:
            continue  # 120/80 is two readings: a fraction would have been reduced
        try:
            value, step, is_whole = _parse_number(match)
        except (OverflowError, ZeroDivisionError):
            continue
        if math.isfinite(value) and math.isfinite(step):
            sign = 1 if match["sign"] in (None, "+") else -1
            yield Quantity(sign * value, step, is_whole, *match.span(), match[0])


def quantities(text: str) -> list[Quantity]:
    """Return the numbers with their units, in a text that has been through `normalize_notation`.

    A nuclide's mass number and a date's day are not quantities.
    """
    skipped = {day.start(day.lastindex or 0) for day in _DAY.finditer(text)}
    skipped.update(*(range(nuclide.start, nuclide.end) for nuclide in nuclides(text) if nuclide.is_certain))
    found: list[Quantity] = []
    for number in numbers(text):
        previous_end = found[-1].end if found else 0
        if number.start in skipped or number.start < previous_end:
            continue
        unit, end = read_unit(text, number.end)
        if unit == (("picometer", 1),) and number.is_whole and number.value <= 12:  # "5 pm" is a time
            unit, end = (), number.end
        if not unit and re.match(r"'?[^\W\d_]", text[end : end + 2]):  # 1930s, 5th, 3D
            continue
        before = text[max(number.start - 80, previous_end) : number.start]
        signs = (sign for sign in _BOUNDS if re.search(rf"(?i)(?<!\w)(?:{_BOUNDS[sign]}) ?$", before))
        found.append(number._replace(end=end, text=text[number.start : end], unit=unit, bound=next(signs, 0)))
    return found


def asked_unit(question: str) -> PhysicalUnit:
    """Return the unit that a question asks for, as in "in m/s", "how many days" or "what percentage"."""
    units = (read_unit(question, match.end())[0] for match in _ASKS_FOR_A_UNIT.finditer(question))
    return next(filter(None, units), ())


def in_unit(quantity: Quantity, unit: PhysicalUnit) -> Quantity | None:
    """Convert a quantity and its precision to another unit. Return None if the dimensions differ."""
    value = convert(quantity.value, quantity.unit, unit)
    next_value = convert(quantity.value + quantity.step, quantity.unit, unit)
    if value is None or next_value is None:
        return None
    return quantity._replace(value=value, step=abs(next_value - value), unit=unit)


def rounding_error(value: float, step: float, limit: float = MAX_ROUNDING_ERROR) -> float:
    """Return how far rounding to a multiple of `step` may have moved a value, up to the fraction `limit` of it."""
    return min(step * 0.500001, abs(value) * limit)


def agrees(reference: Quantity, given: Quantity, *, exactly: bool = False) -> bool:
    """Return whether one quantity rounds to the other. A one-digit answer must be right to three, as 3e8 is for c."""
    converted = in_unit(given, reference.unit)
    if converted is None:
        return False
    is_equal = math.isclose(converted.value, reference.value, rel_tol=1e-9)
    if is_equal or exactly:
        return is_equal
    limit = MAX_ROUNDING_ERROR_OF_ZEROS if reference.is_whole and reference.step > 1 else MAX_ROUNDING_ERROR
    step = converted.step if abs(given.value) >= 9.999 * given.step else converted.step / 100
    tolerance = rounding_error(reference.value, max(reference.step, step), limit)
    return abs(converted.value - reference.value) <= tolerance


def _parse_number(match: re.Match[str]) -> tuple[float, float, bool]:
    """Return a Quantity's `value`, `step` and `is_whole`, ignoring the sign."""
    if match["over"]:
        return int(match["whole"] or 0) + int(match["over"]) / int(match["under"]), 0, False
    if match["base"]:
        return float(match["base"]) ** int(match["power"]), 0, False
    if match["part"] or match["half"]:
        count = NUMBER_WORDS.get((match["count"] or "").casefold(), 1)
        return count / FRACTIONS.get((match["part"] or "").casefold(), 2), 0, False
    if match["words"]:
        value = _from_words(match["words"])
        return value, _last_place(f"{value:.0f}"), value < 1e6
    digits = re.sub(r" |,(?=\d{3})", "", match["digits"]).replace(",", ".")
    factor = 10.0 ** int((match["exponent"] or "0").replace(" ", ""))
    factor *= MULTIPLES.get((match["scale"] or "").casefold(), 1)
    return float(digits) * factor, _last_place(digits) * factor, factor == 1 and "." not in digits


def _last_place(digits: str) -> float:
    whole, point, decimals = digits.partition(".")
    return 10.0 ** (-len(decimals) if point else min(len(whole) - len(whole.rstrip("0")), len(whole) - 1))


def _from_words(phrase: str) -> float:
    total, group = 0.0, 0.0
    for word in words(phrase):
        scale = MULTIPLES.get(word)
        if scale is None:
            group += NUMBER_WORDS.get(word, word == "a")
        elif scale <= 100:
            group *= scale
        else:
            total, group = total + (group or 1) * scale, 0
    return total + group
