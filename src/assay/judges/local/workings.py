"""How a claim's figures follow from those of its evidence. A small model cannot do sums, so they are done for it.

Whether a sum is the one that the claim speaks of is left to the checker, which reads these sentences too.
"""

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import chain, combinations, permutations
from typing import NamedTuple

from assay.text.english import FALL, RISE
from assay.text.science.notation import plain
from assay.text.science.quantities import Quantity, in_unit, quantities

MOST_FIGURES = 8  # of the evidence; among more, nearly any figure is some sum of others by chance
LOOSEST = 0.05  # rounding moves a figure by no more than this share of it
PERCENT, MINUTES = (("percent", 1),), (("minute", 1),)

_DIGITS = re.compile(r"\d+(?:[.,]\d+)*(?: (?:thousand|million|billion|trillion))?")
_YEAR = re.compile(r"(?<![\d.,])(?:1[5-9]|20)\d\d(?!\d)")
_PHRASE = re.compile(r"(?:(?!\. |[,;] (?:and|but|from|up|down) |; | (?:and|against|versus|vs) ).)+")
_POWER = re.compile(r"\b10(?:\^|\*\*)(-?\d\d?)\b")
_HAS_FIGURE = re.compile(r"\d|\b(?:thousand|[mb]illion|trillion)\b")
_DECADE = re.compile(r"\b(1[5-9]\d|20\d)0['’]?s\b")
_FRACTION = re.compile(r"\b(?:half|(?:third|quarter|fifth|tenth)s?)\b", re.IGNORECASE)
_TWELVE_HOURS = re.compile(r"\b(1[0-2]|0?\d)(?::(\d\d))? ?([ap])\.?m\b", re.IGNORECASE)
_TIME = re.compile(r"\b(\d\d?):(\d\d?)\b(?! ?[ap]\.?m\b)", re.IGNORECASE)


class Figure(NamedTuple):
    text: str
    quantity: Quantity
    year: str = ""  # that it is for, if its phrase names one

    @property
    def value(self) -> float:
        return self.quantity.value


class Workings(NamedTuple):
    sentences: tuple[str, ...] = ()
    unexplained: int = 0  # the claim's figures that the evidence neither gives nor leads to


def workings(claim: str, evidence: str) -> Workings:
    if not _HAS_FIGURE.search(claim) and not _FRACTION.search(claim):
        return Workings()
    given = figures_in(evidence)
    sentences = [*_times(claim, evidence), *_times(evidence, claim), *_decades(claim, evidence)]
    way = bool(RISE.search(claim)) - bool(FALL.search(claim))
    claimed = figures_in(_DECADE.sub("", _TWELVE_HOURS.sub("", claim)))
    unexplained = sum(not re.search(rf"\b{decade}\d(?!\d)", evidence) for decade in _DECADE.findall(claim))
    for figure in claimed:
        if any(_is_written_alike(figure, other) for other in given):
            continue
        others = [other for other in claimed if other != figure]
        found = chain(_explanations(figure, given, others, way), _durations(figure, evidence))
        if sentence := next(found, ""):
            sentences.append(sentence)
        else:
            unexplained += bool(re.search(r"\d", figure.text))
    return Workings(tuple(dict.fromkeys(sentences)), unexplained)


def without_powers(text: str) -> str:
    """The checker takes `10^12` for 1012, or for 12."""
    return _POWER.sub(lambda power: f"{Decimal(10) ** int(power[1]):,f}", text)


@lru_cache(maxsize=1024)
def figures_in(text: str) -> tuple[Figure, ...]:
    text = plain(text)
    distinct = {
        (q.value, q.unit): Figure(text[q.start : q.end], q, _year_at(text, q.start)) for q in quantities(text)
    }
    return tuple(distinct.values())


def _year_at(text: str, place: int) -> str:
    phrase = next((found[0] for found in _PHRASE.finditer(text) if found.end() > place), "")
    years: list[str] = _YEAR.findall(phrase)
    return years[0] if len(years) == 1 else ""


def _is_written_alike(figure: Figure, other: Figure) -> bool:
    units = figure.quantity.unit, other.quantity.unit
    digits = [_DIGITS.findall(one.text) for one in (figure, other)]
    is_alike = (not all(digits) or digits[0] == digits[1]) and (units[0] == units[1] or not all(units))
    return figure.value == other.value and is_alike


def _times(by_twelve: str, by_twenty_four: str) -> Iterator[str]:
    written = {(int(time[1]) % 24, int(time[2])): time[0] for time in _TIME.finditer(by_twenty_four)}
    for time in _TWELVE_HOURS.finditer(by_twelve):
        hour = int(time[1]) % 12 + (12 if time[3] in "pP" else 0)
        if same := written.get((hour, int(time[2] or 0))):
            yield f"{same} is {time[0]}."


def _decades(claim: str, evidence: str) -> Iterator[str]:
    for decade in _DECADE.finditer(claim):
        if year := re.search(rf"\b{decade[1]}\d\b(?!['’]s)", evidence):
            yield f"{year[0]} is in the {decade[0]}."


def _durations(figure: Figure, evidence: str) -> Iterator[str]:
    claimed = in_unit(figure.quantity, MINUTES) if figure.quantity.unit else None
    for start, end in combinations([*_TIME.finditer(evidence)][:MOST_FIGURES], 2):
        minutes = (int(end[1]) - int(start[1])) * 60 + int(end[2]) - int(start[2])
        if claimed and math.isclose(claimed.value, minutes):
            yield f"From {start[0]} to {end[0]} is {figure.text}."


def _explanations(
    figure: Figure, given: Sequence[Figure], claimed: Sequence[Figure], way: int
) -> Iterator[str]:
    """The simplest first. `way` is 1 where the claim speaks of a rise, and -1 where of a fall."""
    is_year = _YEAR.fullmatch(figure.text)
    is_fraction = _FRACTION.search(figure.text) and not figure.quantity.unit and figure.value < 1
    if is_fraction:
        figure = figure._replace(
            quantity=figure.quantity._replace(value=figure.value * 100, unit=PERCENT, step=1)
        )
    for other in given:
        converted = in_unit(other.quantity, figure.quantity.unit)
        if converted and math.isclose(converted.value, figure.value):
            yield f"{other.text} is {figure.text}."
        elif converted and not is_year and _rounds_to(converted.value, figure, least_digits=1):
            yield f"{other.text} is about {figure.text}."
    if is_year or not (is_fraction or re.search(r"\d", figure.text)):
        return
    amounts = [one for one in given if not _YEAR.fullmatch(one.text) and one.value]
    years = [one for one in given if _YEAR.fullmatch(one.text)]
    if len(amounts) <= MOST_FIGURES:
        results = _shares(amounts, way) if figure.quantity.unit == PERCENT else _products(amounts, claimed)
        for value, working in (*_sums(amounts, figure, way), *results):
            if _rounds_to(value, figure, least_digits=2):
                yield f"{working} {figure.text}."
    for first, second in combinations(years[:MOST_FIGURES], 2):
        if figure.quantity.unit == (("year", 1),) and abs(first.value - second.value) == figure.value:
            yield f"The time between {first.text} and {second.text} is {figure.text}."


def _sums(amounts: Sequence[Figure], wanted: Figure, way: int) -> Iterator[tuple[float, str]]:
    for unit in dict.fromkeys(one.quantity.unit for one in amounts):
        if wanted.quantity.unit and unit != wanted.quantity.unit:
            continue
        alike = [one for one in amounts if one.quantity.unit == unit]
        for first, second in combinations(alike, 2):
            gap, change = abs(first.value - second.value), _change_in_time(first, second)
            if not (way and change):
                yield gap, f"The difference between {first.text} and {second.text} is"
            elif way == change:
                yield gap, _from_to(*sorted((first, second), key=lambda one: one.year))
        for count in dict.fromkeys((2, 3, len(alike))):
            for parts in combinations(alike, max(count, 2)):
                listed, total = " and ".join(part.text for part in parts), sum(part.value for part in parts)
                yield total, f"The total of {listed} is"


def _shares(amounts: Sequence[Figure], way: int) -> Iterator[tuple[float, str]]:
    for first, second in permutations(amounts, 2):
        if first.quantity.unit == second.quantity.unit != PERCENT:
            change = _change_in_time(first, second)
            if not (way and change) or (way == change and first.year < second.year):
                yield abs(second.value / first.value - 1) * 100, _from_to(first, second)
            yield first.value / second.value * 100, f"{first.text} as a share of {second.text} is"


def _change_in_time(one: Figure, other: Figure) -> int:
    """1 for a rise, -1 for a fall, and 0 unless they are for two years. Reports often give the later year first."""
    if not (one.year and other.year) or one.year == other.year:
        return 0
    return 1 if (one.year < other.year) == (one.value < other.value) else -1


def _from_to(first: Figure, second: Figure) -> str:
    return f"From {first.text} to {second.text} is a {'rise' if second.value > first.value else 'fall'} of"


def _products(amounts: Sequence[Figure], claimed: Sequence[Figure]) -> Iterator[tuple[float, str]]:
    """A factor may be the claim's own, as in "three seats cost $87"."""
    factors = [*amounts, *(one for one in claimed if one.value and not _YEAR.fullmatch(one.text))]
    for first in amounts:
        for second in factors:
            if first == second or first.quantity.unit == PERCENT or 1 in (first.value, second.value):
                continue
            if second.quantity.unit == PERCENT:
                part = first.value * second.value / 100
                yield part, f"{second.text} of {first.text} is"
                yield first.value - part, f"{first.text} less {second.text} is"
                yield first.value + part, f"{first.text} plus {second.text} is"
            else:
                yield first.value * second.value, f"{second.text} times {first.text} is"
                yield first.value / second.value, f"{first.text} divided by {second.text} is"


def _rounds_to(value: float, figure: Figure, least_digits: int) -> bool:
    """A rounded result counts only with `least_digits`, as one digit would match too many by chance."""
    step = figure.quantity.step
    is_precise = abs(figure.value) >= 0.999 * step * 10 ** (least_digits - 1)
    most = min(step * 0.500001, abs(figure.value) * LOOSEST) if is_precise else 0
    return math.isclose(value, figure.value) or abs(value - figure.value) <= most
