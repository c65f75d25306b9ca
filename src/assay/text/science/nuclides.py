"""Elements and nuclides in any spelling: `Cs-133`, `133Cs`, `^133Cs`, `caesium 133`, `deuterium`."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_OTHER_NAMES = {"caesium": "Cs", "aluminium": "Al", "sulphur": "S", "wolfram": "W"}
_OWN_NAMES = {"protium": 1, "deuterium": 2, "deuteron": 2, "tritium": 3, "triton": 3}
_ALSO_WORDS = frozenset({"He", "In", "As", "At", "I", "No", "Be", "Am"})
_MENTION = re.compile(
    r"(?<![\w.])(?:(?P<raised>\^|\[)?(?P<before>\d{1,3})(?P<m>m(?=[\]A-Z-]))?[\]-]?|\^(?P<apart>\d{1,3}) )?"
    r"(?P<name>[A-Za-z]{1,14})(?![A-Za-z])"
    r"(?:(?P<joint> ?[-–] ?| |)(?P<after>\d{1,3})(?P<isomer>m)?(?!\w|[.,]\d))?(?!\w)"
)


class Nuclide(NamedTuple):
    symbol: str
    mass: int  # 0 for the element as a whole
    is_isomer: bool
    start: int
    end: int
    by_symbol: bool  # as against by name
    is_certain: bool  # `40K` may be a temperature, and `In 200` the start of a sentence

    @property
    def identity(self) -> tuple[str, int, bool]:
        return self.symbol, self.mass, self.is_isomer


def nuclides(text: str) -> Iterator[Nuclide]:
    """Those in `text`, which has been through `plain`."""
    numbers, symbols = _table()
    for found in _MENTION.finditer(text):
        name, start = found["name"], found.start()
        lower = name.lower()
        if mass := _OWN_NAMES.get(lower.removesuffix("s"), 0):
            yield Nuclide("H", mass, False, *found.span("name"), False, True)
            continue
        is_tied = bool(found["joint"] and found["joint"] != " ")
        by_symbol = lower not in symbols
        symbol = symbols.get(lower) or (name.capitalize() if is_tied else name)
        if symbol not in numbers:
            continue
        mass = int(found["before"] or found["apart"] or found["after"] or 0)
        is_formula = by_symbol and found["joint"] == "" and mass < 10  # H2, O3
        if numbers[symbol] <= mass <= 3 * numbers[symbol] + 6 and not is_formula:
            is_marked = is_tied or bool(found["raised"] or found["apart"]) or not by_symbol
            is_certain = is_marked or (len(name) == 2 and name not in _ALSO_WORDS) or found["joint"] == ""
            is_isomer = bool(found["m"] or found["isomer"])
            yield Nuclide(symbol, mass, is_isomer, start, found.end(), by_symbol, is_certain)
        elif not by_symbol or (name == symbol and not (is_formula or is_tied or _is_word(text, found))):
            yield Nuclide(symbol, 0, False, *found.span("name"), by_symbol, not by_symbol)


def _is_word(text: str, found: re.Match[str]) -> bool:
    """A unit after its number, or an English word that goes on into a sentence."""
    if found["before"] or re.search(r"[\d°] ?$", text[max(found.start() - 2, 0) : found.start()]):
        return True
    goes_on = re.compile(r"(?:,? (?!is\b|stands\b|or\b|and\b)|')[a-z\d]").match(text, found.end("name"))
    return found["name"] in _ALSO_WORDS and bool(goes_on)


@cache
def _table() -> tuple[dict[str, int], dict[str, str]]:
    """Atomic numbers by symbol, and symbols by name."""
    from periodictable import elements

    real = [element for element in elements if element.number]
    return {e.symbol: e.number for e in real}, {e.name: e.symbol for e in real} | _OTHER_NAMES
