"""The unit that follows a number. pint is asked only for single names, so it never evaluates a user's text."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from assay.text.terms import STOP_WORDS

if TYPE_CHECKING:
    from pint import UnitRegistry

Unit = tuple[tuple[str, int], ...]
"""pint's names, each with its power. Empty for a plain number."""

MOST_FACTORS = 6

# pint knows these as units, but after a number they are nearly always ordinary words.
_WORDS = STOP_WORDS - {"s"} | set(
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
_JOINT = re.compile(r" ?(/) ?| (per) |[·*]| ")
_POWERS = {"square": 2, "sq": 2, "sq.": 2, "squared": 2, "cubic": 3, "cubed": 3}


class Reading(NamedTuple):
    unit: Unit
    end: int


@cache
def registry() -> "UnitRegistry[Any]":
    from pint import UnitRegistry

    return UnitRegistry()


def read_unit(text: str, start: int) -> Reading:
    """The unit that begins at `start`, as in `km/s`, `per second`, `1/cm` or `atoms per cubic centimetre`."""
    factors: list[tuple[str, int]] = []
    end, sign = start, 1
    at = start + bool(text[start : start + 1] in (" ", "-"))
    if opening := re.compile(r"1? ?/ ?|per (?!cent\b)").match(text, at):
        at, sign = opening.end(), -1
    elif not _factor(text, at) and (things := re.compile(r"[^\W\d_]{1,30}(?: ?/ ?| per )").match(text, at)):
        at, sign = things.end(), -1
    is_loose = False
    while len(factors) < MOST_FACTORS and (factor := _factor(text, at)):
        name, power, stop = factor
        if is_loose and power == 1 and stop - at > 2:  # in "5 kg tons of" the unit has ended
            break
        factors.append((name, sign * power))
        end = stop
        if not (joint := _JOINT.match(text, end)):
            break
        at, sign, is_loose = joint.end(), -1 if joint[1] or joint[2] else sign, joint[0] == " "
    return Reading(tuple(factors), end)


def convert(value: float, unit: Unit, to: Unit) -> float | None:
    """None where the two measure different things."""
    import numpy as np
    from pint import PintError

    if unit == to:
        return value
    for source, target in _readings(unit, to):
        try:
            with np.errstate(all="ignore"):  # decibels overflow
                return float(registry().convert(value, source, target))
        except (PintError, ArithmeticError, ValueError):
            continue
    return None


@lru_cache(maxsize=4096)  # an answer may hold thousands of numbers, and pint is slow to say no
def _readings(unit: Unit, to: Unit) -> list[tuple[Any, Any]]:
    """Of the two, those in which they measure the same thing."""
    from pint import PintError

    found = []
    for pair in dict.fromkeys(((unit, to), (_in_everyday_sense(unit), _in_everyday_sense(to)))):
        with suppress(PintError, ArithmeticError, ValueError):
            source, target = map(_container, pair)
            found += [(source, target)] if source.dimensionality == target.dimensionality else []
    return found


def _in_everyday_sense(unit: Unit) -> Unit:
    """A bare C or F beside a temperature is no coulomb or farad, and Mb beside bits is no megabarn."""
    names = {"coulomb": "degree_Celsius", "farad": "degree_Fahrenheit"}
    return tuple((names.get(name, name.replace("barn", "bit")), power) for name, power in unit)


def _container(unit: Unit) -> Any:
    product = registry().Unit("")
    for name, power in unit:
        product *= registry().Unit(name) ** power
    return product


def _factor(text: str, at: int) -> tuple[str, int, int] | None:
    """A unit's name, its power and its end. The longest run of words wins, as in `electron volts`."""
    if not (found := _NAME.match(text, at)):
        return None
    ends = [found.start(3) + word.end() for word in re.finditer(r"[- ]\w+", found[3])]
    for end in (*reversed(ends), found.end(2)):
        if name := _known(text[found.start(2) : end]):
            power = _POWERS.get(found[1], 1)
            if raised := _POWER.match(text, end):
                power, end = power * (_POWERS.get(raised[3]) or int(raised[1] or raised[2])), raised.end()
            return None if text[end : end + 1].isdigit() or not power else (name, power, end)
    return None


@lru_cache(maxsize=4096)
def _known(written: str) -> str | None:
    lower = written.lower()
    name = _SPELLINGS.get(lower if len(lower) > 1 else written) or written.replace("-", "_").replace(" ", "_")
    if (
        written in _WORDS
        or (len(written) > 2 and lower.removesuffix("s") in _WORDS)
        or lower in ("as", "has")
    ):
        return None
    for spelling in (name, name.lower()) if len(name) > 3 else (name,):
        if candidates := registry().parse_unit_name(spelling):
            prefix, unit, _ = candidates[0]
            # pint takes any word ending in s for a plural, so that "days" and "gas" are both units to it.
            is_symbol_with_s = len(spelling) <= 4 and spelling.endswith("s") and prefix and unit != "second"
            return None if is_symbol_with_s else _full_name(spelling)
    return None


def _full_name(spelling: str) -> str | None:
    from pint import PintError

    try:
        return registry().get_name(spelling)
    except PintError:  # it splits "mdegC" into prefix and unit, yet such scales take no prefix
        return None
