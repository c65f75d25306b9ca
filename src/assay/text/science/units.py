"""Reads and converts the unit after a number. pint is given only single names, so it never evaluates a user's text."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from assay.text.terms import STOP_WORDS

if TYPE_CHECKING:
    from pint import UnitRegistry

PhysicalUnit = tuple[tuple[str, int], ...]
"""A unit is a product of pint's unit names, each with its power. It is empty for a plain number."""

MAX_FACTORS = 6

# pint knows these as units, but after a number they are nearly always ordinary words.
_ORDINARY_WORDS = STOP_WORDS - {"s"} | set(
    """count point turn particle molecule hand rod chain link bag cup dot line perch quarter peak pin pixel
        cycle revolution atom electron proton neutron mass no not up down e x st nd rd th ct cable pace
        part gamma alpha dash shake fifth shot firkin barrel stere grade pi mile_per character""".split()  # noqa: SIM905
)
_SPELLINGS = {
    "%": "percent", "per cent": "percent", "percentage": "percent", "pct": "percent", "y": "year", "yrs": "year",
    "hrs": "hour", "mo": "month", "mos": "month", "wk": "week", "wks": "week",
    "°": "degree", "°c": "degC", "° c": "degC", "°f": "degF", "° f": "degF", "°k": "kelvin",
    "degrees c": "degC", "degrees f": "degF", "degrees celsius": "degC", "degrees centigrade": "degC",
    "degrees fahrenheit": "degF", "degrees kelvin": "kelvin", "parts per million": "ppm", "sec": "second",
    "atomic mass units": "amu", "electronvolt": "eV", "electronvolts": "eV", "rem": "rem", "mrem": "millirem",
}  # fmt: skip
_NAME = re.compile(r"(?:(square|cubic|sq\.?) )?(%|°? ?[^\W\d_]{1,30}|°)((?:[- ][^\W\d_]{1,20}){0,2})")
_POWER = re.compile(r"\^([-+]?\d)(?!\d)|([23]|-[123])(?![\w.])| (squared|cubed)\b")
_POWER_WORDS = {"square": 2, "sq": 2, "sq.": 2, "squared": 2, "cubic": 3, "cubed": 3}
_OPERATOR = re.compile(r" ?(/) ?| (per) |[·*]| ")
_PER = re.compile(r"1? ?/ ?|per (?!cent\b)")
_NOUN_PER = re.compile(r"[^\W\d_]{1,30}(?: ?/ ?| per )")


def read_unit(text: str, start: int) -> tuple[PhysicalUnit, int]:
    """Return the unit that begins at `start`, such as `km/s`, `1/cm` or `atoms per cubic centimetre`, and its end."""
    factors: list[tuple[str, int]] = []
    offset = start + text.startswith((" ", "-"), start)
    per = _PER.match(text, offset) or (None if _factor(text, offset) else _NOUN_PER.match(text, offset))
    offset, sign = (per.end(), -1) if per else (offset, 1)
    end, after_space = start, False
    while len(factors) < MAX_FACTORS and (factor := _factor(text, offset)):
        name, power, stop = factor
        if after_space and power == 1 and stop - offset > 2:  # in "5 kg tons of", the unit ends after "kg"
            break
        factors.append((name, sign * power))
        end, operator = stop, _OPERATOR.match(text, stop)
        if not operator:
            break
        offset, after_space = operator.end(), operator[0] == " "
        sign = -1 if operator[1] or operator[2] else sign
    return tuple(factors), end


def convert(value: float, unit: PhysicalUnit, to: PhysicalUnit) -> float | None:
    """Convert a value to another unit. Return None if the dimensions differ."""
    import numpy as np
    from pint import PintError

    if unit == to:
        return value
    for source, target in _compatible_senses(unit, to):
        with suppress(PintError, ArithmeticError, ValueError), np.errstate(all="ignore"):  # decibels overflow
            return float(_registry().convert(value, source, target))
    return None


@cache
def _registry() -> "UnitRegistry[Any]":
    from pint import UnitRegistry

    return UnitRegistry()


@lru_cache(maxsize=4096)  # an answer may hold thousands of numbers, and pint is slow to refuse a conversion
def _compatible_senses(unit: PhysicalUnit, to: PhysicalUnit) -> list[tuple[Any, Any]]:
    """Return two units as pairs of pint units, in their literal and their everyday sense, if the dimensions match."""
    from pint import PintError

    pairs = []
    for pair in dict.fromkeys(((unit, to), (_everyday_sense(unit), _everyday_sense(to)))):
        with suppress(PintError, ArithmeticError, ValueError):
            source, target = map(_pint_unit, pair)
            if source.dimensionality == target.dimensionality:
                pairs.append((source, target))
    return pairs


def _everyday_sense(unit: PhysicalUnit) -> PhysicalUnit:
    """Read a bare C or F as degrees, not coulombs or farads, and Mb as megabits, not megabarns."""
    names = {"coulomb": "degree_Celsius", "farad": "degree_Fahrenheit"}
    return tuple((names.get(name, name.replace("barn", "bit")), power) for name, power in unit)


def _pint_unit(unit: PhysicalUnit) -> Any:
    product = _registry().Unit("")
    for name, power in unit:
        product *= _registry().Unit(name) ** power
    return product


def _factor(text: str, start: int) -> tuple[str, int, int] | None:
    """Return the name, power and end of the unit at `start`. The longest name wins, as in `electron volts`."""
    match = _NAME.match(text, start)
    if not match:
        return None
    ends = [match.start(3) + word.end() for word in re.finditer(r"[- ]\w+", match[3])]
    for end in (*reversed(ends), match.end(2)):
        if name := _pint_name(text[match.start(2) : end]):
            power = _POWER_WORDS.get(match[1], 1)
            if exponent := _POWER.match(text, end):
                power *= _POWER_WORDS.get(exponent[3]) or int(exponent[1] or exponent[2])
                end = exponent.end()
            return None if text[end : end + 1].isdigit() or not power else (name, power, end)
    return None


@lru_cache(maxsize=4096)
def _pint_name(written: str) -> str | None:
    from pint import PintError

    lower = written.lower()
    is_word = written in _ORDINARY_WORDS or (len(written) > 2 and lower.removesuffix("s") in _ORDINARY_WORDS)
    if is_word or lower in ("as", "has"):
        return None
    name = _SPELLINGS.get(lower if len(lower) > 1 else written) or re.sub("[- ]", "_", written)
    for spelling in (name, name.lower()) if len(name) > 3 else (name,):
        if candidates := _registry().parse_unit_name(spelling):
            prefix, unit, _ = candidates[0]
            # pint takes any word that ends in s for a plural, so it accepts "gas" as well as "days".
            is_false_plural = len(spelling) <= 4 and spelling.endswith("s") and prefix and unit != "second"
            try:
                return None if is_false_plural else _registry().get_name(spelling)
            except PintError:  # it splits "mdegC" into prefix and unit, although such scales take no prefix
                return None
    return None
