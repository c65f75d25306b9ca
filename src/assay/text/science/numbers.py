"""Numbers in digits or in words, each with the precision that its spelling implies."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from assay.text.terms import words

SMALL_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
NUMBER_WORDS = {word: n for n, word in enumerate(SMALL_NUMBERS)} | {
    word: 10 * n for n, word in enumerate(TENS, 2)
}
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


class Number(NamedTuple):
    value: float
    step: float  # the place of its last significant digit; 0 for a fraction, which is exact
    is_whole: bool  # written as a count is: with no point, exponent or "million"
    start: int
    end: int


def numbers(text: str) -> Iterator[Number]:
    """Those in `text`, which has been through `plain`. Digits in a name, as in U-238 or H2O, are none."""
    for found in _NUMBER.finditer(text):
        over, under = (int(found[part] or 0) for part in ("over", "under"))
        if over > under >= 10 and math.gcd(over, under) > 1:
            continue  # 120/80 is two readings: as a fraction, it would have been reduced
        try:
            value, step, is_whole = _read(found)
        except (OverflowError, ZeroDivisionError):
            continue
        if math.isfinite(value) and math.isfinite(step):
            sign = -1 if found["sign"] not in (None, "+") else 1
            yield Number(sign * value, step, is_whole, *found.span())


def _read(found: re.Match[str]) -> tuple[float, float, bool]:
    if found["over"]:
        return int(found["whole"] or 0) + int(found["over"]) / int(found["under"]), 0, False
    if found["base"]:
        return float(found["base"]) ** int(found["power"]), 0, False
    if found["part"] or found["half"]:
        count = NUMBER_WORDS.get((found["count"] or "").casefold(), 1)
        return count / FRACTIONS.get((found["part"] or "").casefold(), 2), 0, False
    if found["words"]:
        value = _from_words(found["words"].casefold())
        return value, _last_place(f"{value:.0f}"), value < 1e6
    digits = re.sub(r" |,(?=\d{3})", "", found["digits"]).replace(",", ".")
    factor = 10.0 ** int((found["exponent"] or "0").replace(" ", ""))
    factor *= MULTIPLES.get((found["scale"] or "").casefold(), 1)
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
