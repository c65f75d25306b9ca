"""Finds elements and nuclides in any spelling: `Cs-133`, `133Cs`, `^133Cs`, `caesium 133`, `deuterium`."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_OTHER_NAMES = {"caesium": "Cs", "aluminium": "Al", "sulphur": "S", "wolfram": "W"}
_HYDROGEN_MASSES = {"protium": 1, "deuterium": 2, "deuteron": 2, "tritium": 3, "triton": 3}
_ALSO_WORDS = frozenset({"He", "In", "As", "At", "I", "No", "Be", "Am"})
_MENTION = re.compile(
    r"(?<![\w.])(?:(?P<raised>\^|\[)?(?P<before>\d{1,3})(?P<m>m(?=[\]A-Z-]))?[\]-]?|\^(?P<apart>\d{1,3}) )?"
    r"(?P<name>[A-Za-z]{1,14})(?![A-Za-z])"
    r"(?:(?P<joint> ?[-–] ?| |)(?P<after>\d{1,3})(?P<isomer>m)?(?!\w|[.,]\d))?(?!\w)"
)
_REST_OF_A_SENTENCE = re.compile(r"(?:,? (?!is\b|stands\b|or\b|and\b)|')[a-z\d]")


class Nuclide(NamedTuple):
    symbol: str
    mass: int  # 0 for the element as a whole
    is_isomer: bool
    start: int
    end: int
    by_symbol: bool  # written as its symbol, not its name
    is_certain: bool  # `40K` may be a temperature, and `In 200` the start of a sentence

    @property
    def identity(self) -> tuple[str, int, bool]:
        return self.symbol, self.mass, self.is_isomer


def nuclides(text: str) -> Iterator[Nuclide]:
    """Yield the elements and nuclides in a text that has been through `normalize_notation`."""
    atomic_numbers, symbols = _periodic_table()
    for match in _MENTION.finditer(text):
        name = match["name"]
        if mass := _HYDROGEN_MASSES.get(name.lower().removesuffix("s")):
            yield Nuclide("H", mass, False, *match.span("name"), by_symbol=False, is_certain=True)
            continue
        has_hyphen, by_symbol = match["joint"] not in (None, "", " "), name.lower() not in symbols
        symbol = symbols.get(name.lower()) or (name.capitalize() if has_hyphen else name)
        if symbol not in atomic_numbers:
            continue
        mass = int(match["before"] or match["apart"] or match["after"] or 0)
        is_formula = by_symbol and match["joint"] == "" and mass < 10  # H2, O3
        if atomic_numbers[symbol] <= mass <= 3 * atomic_numbers[symbol] + 6 and not is_formula:
            is_marked = has_hyphen or bool(match["raised"] or match["apart"]) or not by_symbol
            is_certain = is_marked or (len(name) == 2 and name not in _ALSO_WORDS) or match["joint"] == ""
            is_isomer = bool(match["m"] or match["isomer"])
            yield Nuclide(symbol, mass, is_isomer, *match.span(), by_symbol, is_certain)
        elif not by_symbol or (name == symbol and not (is_formula or has_hyphen or _is_unit_or_word(match))):
            yield Nuclide(symbol, 0, False, *match.span("name"), by_symbol, is_certain=not by_symbol)


def _is_unit_or_word(match: re.Match[str]) -> bool:
    if match["before"] or re.search(r"[\d°] ?$", match.string[max(match.start() - 2, 0) : match.start()]):
        return True
    return match["name"] in _ALSO_WORDS and bool(_REST_OF_A_SENTENCE.match(match.string, match.end("name")))


@cache
def _periodic_table() -> tuple[dict[str, int], dict[str, str]]:
    """Return the atomic numbers by symbol, and the symbols by element name."""
    from periodictable import elements

    real = [element for element in elements if element.number]
    return {e.symbol: e.number for e in real}, {e.name: e.symbol for e in real} | _OTHER_NAMES
