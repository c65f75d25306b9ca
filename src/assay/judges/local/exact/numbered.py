"""Keys that are dates, times, or names with a number such as Charles II. Their words are alike whichever is meant."""

import re
from typing import NamedTuple

from assay.judges.local.exact.match import (
    CORRECT,
    SURE,
    UNSURE,
    WRONG,
    Match,
    has_alternative,
    is_denied,
    said,
)
from assay.text.science.numbers import numbers
from assay.text.science.quantities import MONTH, MONTHS
from assay.text.terms import terms

_MONTH = f"(?P<month>{MONTH})"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{3,4})"
_DATES = [
    re.compile(rf"\b{form}(?!\w)", re.IGNORECASE)
    for form in (
        rf"{_DAY} (?:of )?{_MONTH}(?: ?,? {_YEAR})?",
        rf"{_MONTH}(?: {_DAY})?(?: ?,? {_YEAR})?",
        r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)",
    )
]
_DIGITS = re.compile(r"\b(\d\d?)([./-])(\d\d?)\2(\d{4})\b")
_TIME = re.compile(r"\b(?P<hour>[012]?\d)(?: ?(?P<half>[ap])\.?m|:(?P<minutes>[0-5]\d))\b", re.IGNORECASE)
_ASKS_LENGTH = re.compile(
    r"\b(?:(?:wave)?length|radius|diameter|distance|size|how (?:long|wide|far))\b", re.I
)
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()  # noqa: SIM905
_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
_ROMAN = {"X" * (number // 10) + _UNITS[number % 10]: number for number in range(1, 40)}
_NUMERAL = re.compile(
    rf"\b(?:(?i:{'|'.join(_ORDINALS)})|\d\d?(?:st|nd|rd|th)|(?<=\w )[IVX]+(?!\. [A-Z]|'))\b"
)


class Date(NamedTuple):
    text: str
    parts: dict[str, int]

    @classmethod
    def of(cls, key: str) -> "Date | None":
        return next((cls(key, parts) for parts, span in _dates(key) if span == (0, len(key))), None)

    def find(self, answer: str) -> Match | None:
        """None where it gives less than the key does, as that may be all that was asked."""
        given = [(parts, span) for parts, span in _dates(answer) if not is_denied(answer, *span)]
        given += self._in_digits(answer)
        for parts, span in given:
            if self.parts.items() <= parts.items() and not has_alternative(answer, *span):
                is_ambiguous = sum(span == other for _, other in given) > 1
                reason = f"It gives the key's date, {said(self.text)}."
                return Match(CORRECT, reason, UNSURE if is_ambiguous else SURE, answer[slice(*span)])
        if given and all(
            any(self.parts.get(name, n) != n for name, n in parts.items()) for parts, _ in given
        ):
            return Match(
                WRONG, f"{said(answer[slice(*given[0][1])])} is not the key's {said(self.text)}.", 0.9
            )
        return None

    def _in_digits(self, answer: str) -> list[tuple[dict[str, int], tuple[int, int]]]:
        """With points the day comes first. With slashes, 03/09/1954 is both 9 March and 3 September."""
        dates = []
        for found in _DIGITS.finditer(answer):
            first, second, year = int(found[1]), int(found[3]), int(found[4])
            orders = {(first, second)} if found[2] == "." else {(first, second), (second, first)}
            dates += [
                ({"day": day, "month": month, "year": year}, found.span())
                for day, month in sorted(orders)
                if month <= 12
            ]
        return dates


class Hour(NamedTuple):
    """A full hour, by either clock. Times with minutes are in one notation already."""

    text: str
    hour: float

    @classmethod
    def of(cls, question: str, key: str) -> "Hour | None":
        found = _TIME.fullmatch(key)
        is_length = key.endswith(" pm") and _ASKS_LENGTH.search(question)  # in picometres
        return cls(key, _hour_of(found)) if found and _hour_of(found) % 1 == 0 and not is_length else None

    def find(self, answer: str) -> Match | None:
        given = [found for found in _TIME.finditer(answer) if not is_denied(answer, *found.span())]
        for found in given:
            if _hour_of(found) == self.hour and not has_alternative(answer, *found.span()):
                return Match(CORRECT, f"It gives the key's time, {said(self.text)}.", mention=found[0])
        if not given:
            return None
        # "5:00" may be in the afternoon.
        earlier = self.text if self.hour < 12 else given[0][0]
        is_ambiguous = ":" in earlier and abs(_hour_of(given[0]) - self.hour) == 12
        reason = f"{said(given[0][0])} is not the key's {said(self.text)}."
        return Match(WRONG, reason, UNSURE if is_ambiguous else SURE)


def _hour_of(found: re.Match[str]) -> float:
    if found["minutes"]:
        return int(found["hour"]) % 24 + int(found["minutes"]) / 60
    return int(found["hour"]) % 12 + 12 * (found["half"] in "pP")


class Numbered(NamedTuple):
    text: str
    name: frozenset[str]  # its terms, less the question's
    number: int

    @classmethod
    def of(cls, question: str, key: str) -> "Numbered | None":
        found = _numerals(key)
        if len(found) != 1 or len(key.split()) > 4:
            return None
        number, start, end = found[0]
        name = set(terms(f"{key[:start]} {key[end:]}"))
        # "3 apples" is an amount, and "Type 3" a name.
        is_name = name and (
            _NUMERAL.fullmatch(key, start, end) or (start and key[0].isupper() and end == len(key))
        )
        return cls(key, frozenset(name - set(terms(question))), number) if is_name and number < 40 else None

    def find(self, answer: str) -> Match | None:
        key_terms = set(terms(self.text))
        beside = [
            (number, start, end)
            for number, start, end in _numerals(answer)
            if key_terms & {*terms(answer[:start][-30:])[-1:], *terms(answer[end : end + 30])[:1]}
        ]
        hits = [span for number, *span in beside if number == self.number]
        if beside and not hits:
            return Match(WRONG, f"It has another number than the key, {said(self.text)}.", 0.9)
        is_given = any(not (is_denied(answer, *at) or has_alternative(answer, *at)) for at in hits)
        if is_given and len(hits) == len(beside) and self.name <= set(terms(answer)):
            return Match(CORRECT, f"It gives the key, {said(self.text)}.", 0.9)
        return None


def _dates(text: str) -> list[tuple[dict[str, int], tuple[int, int]]]:
    """Each with a month, and a day or a year."""
    dates: list[tuple[dict[str, int], tuple[int, int]]] = []
    taken: set[int] = set()
    for found in (found for form in _DATES for found in form.finditer(text)):
        parts = {
            name: int(part) if part.isdecimal() else MONTHS.index(part[:3].casefold()) + 1
            for name, part in found.groupdict().items()
            if part
        }
        if len(parts) > 1 and found.start() not in taken:
            dates.append((parts, found.span()))
            taken.update(range(*found.span()))
    return dates


def _numerals(text: str) -> list[tuple[int, int, int]]:
    """Each whole number, ordinal and Roman numeral, with its start and end."""
    ordinals = {word: number for number, word in enumerate(_ORDINALS, 1)}
    found = [
        (
            int(numeral[0][:-2])
            if numeral[0][0].isdecimal()
            else _ROMAN.get(numeral[0]) or ordinals.get(numeral[0].lower(), 0),
            *numeral.span(),
        )
        for numeral in _NUMERAL.finditer(text)
    ]
    found += [
        (int(n.value), n.start, n.end)
        for n in numbers(text)
        if n.is_whole and not text[n.end : n.end + 1].isalpha()
    ]
    return [numeral for numeral in found if numeral[0]]
