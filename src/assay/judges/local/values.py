"""Compares exact values: options, dates and times, substances, amounts and formulas.

These are computed, because no model is reliable on them. Only a bare value, with no other words, is compared. The
verifier decides whether a longer answer means a value that it mentions.
"""

import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache

from dateutil.parser import parse as parse_date

from assay.judges.local.expressions import Comparison, compare_expressions, compare_sets
from assay.text.responses import options_in
from assay.text.science.notation import normalize_notation
from assay.text.science.nuclides import Nuclide, nuclides
from assay.text.science.quantities import (
    MULTIPLES,
    PERCENT,
    Quantity,
    agrees,
    asked_unit,
    in_unit,
    quantities,
)
from assay.text.terms import plain_words, terms

MAX_VALUE_CHARS = 300

_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}
_OPTION_LETTERS = re.compile(
    r"[ (\[\"']*(?i:options? )?([A-Ja-j](?:[ ,;/&()]+(?:(?:and|or)[ (]+)?[A-Ja-j])*|[A-J]{2,9})[ )\]\"']*"
)
_OPTION_WITH_TEXT = re.compile(r"\(?([A-Ja-j])[).:] (.+)")

# Without a month's name, a colon or three fields, dateutil would take any number for a date.
_LOOKS_LIKE_A_DATE = re.compile(r"(?=.*\d).*(?:[A-Za-z]{3}|\d:\d\d|\d ?[AaPp]\.?[Mm]\b|\d([-/.])\d+\1\d)")
_DATE_FIELDS = ("year", "month", "day", "hour", "minute")
# A field that comes out the same with both defaults was given by the text.
_DEFAULT_DATES = (datetime(2004, 1, 1, 1, 0), datetime(2008, 3, 3, 3, 0))

# "Mercury", "Lead" and "I" are elements only if the question is about chemistry or physics.
_ABOUT_CHEMISTRY = re.compile(
    r"\b(?:symbol|element|isotope|nuclide|nucleus|atom|metal|gas|radio\w+)s?\b", re.IGNORECASE
)
_CHEMICAL_FORMULA = re.compile(r"(?=.*\d)(?:[A-Z][a-z]?\d*|\((?:[A-Z][a-z]?\d*)+\)\d+)+")

_QUALIFIERS = frozenset(terms("approximately approx roughly around exactly circa usd eur gbp dollar euro"))
_NUMBERED_THINGS = frozenset(terms("version release section clause"))
# The dollar is missing, since normalize_notation takes its sign for a LaTeX delimiter.
_CURRENCIES = {"€": "eur", "£": "gbp", "¥": "jpy"}
_CALCULATION = re.compile(r"(?:[^,A-Za-z]|\b[A-Za-z]\b)+")
_ASKED_SCALE = re.compile(r"\bin (?:[A-Z]{3} |\w+ of )?(thousand|million|billion)s\b", re.IGNORECASE)


def compare_values(reference: str, answer: str, question: str = "", *, is_english: bool = True) -> Comparison:
    """Compare an answer with a reference answer. The result is "unknown" unless each is one bare value.

    The question supplies what a value leaves out, such as its unit or the options that it chooses among. Other
    languages write numbers and dates differently, so only options are compared in those.
    """
    if max(len(reference), len(answer)) > MAX_VALUE_CHARS:
        return "unknown"
    texts = _normalized(reference), _normalized(answer), _normalized(question)
    if texts[0] and texts[0] == texts[1]:
        return "equal"
    if not is_english:
        return _compare_options(*texts) or "unknown"
    results = (compare(*texts) for compare in KINDS.values())
    return compare_expressions(reference, answer) or next(filter(None, results), None) or "unknown"


def gives_value(reference: str, text: str, question: str = "") -> bool | None:
    """Return whether a text mentions the reference's value, or None if that is not a bare amount or nuclide."""
    reference, text, question = map(_normalized, (reference, text, question))
    if nuclide := _bare_nuclide(reference, question):
        return any(_is_same_nuclide(nuclide, given, question) for given in nuclides(text))
    if amount := bare_amount(reference, question):
        return any(_is_same_amount(amount, given, question) for given in quantities(text))
    return None


def with_option_text(reference: str, question: str) -> str:
    """Add each option's text to a reference answer that consists of option letters. Any other is unchanged."""
    options = options_in(question)
    letters = sorted(_chosen_options(reference, options))
    return " and ".join(f"{letter}) {options[letter]}" for letter in letters) or reference


def bare_amount(text: str, question: str) -> Quantity | None:
    """Return the text's only quantity, if all its other words are qualifiers or come from the question."""
    found = quantities(text)
    if len(found) != 1:
        return None
    [amount], before = found, text[: found[0].start]
    rest = f"{before} {text[amount.end :]}"
    other_terms = set(terms(rest)) - {*terms(question), *_QUALIFIERS}
    if other_terms or "not" in terms(rest) or set(rest) & set("?:^/+*-√π"):
        return None
    # Python 3.10 is not Python 3.1, and section 4.12 is not close to section 4.1.
    is_named = set(terms(before)) - _QUALIFIERS or _NUMBERED_THINGS.intersection(terms(question))
    return None if is_named and "." in amount.text and not amount.unit else amount


@lru_cache(maxsize=1024)
def _normalized(text: str) -> str:
    return normalize_notation(text).strip().rstrip(".!;, ")


def _compare_options(reference: str, answer: str, question: str) -> Comparison | None:
    if reference.lower() in _BOOLEANS and answer.lower() in _BOOLEANS:
        return "equal" if _BOOLEANS[reference.lower()] == _BOOLEANS[answer.lower()] else "different"
    options = options_in(question)
    wanted, given = _chosen_options(reference, options), _chosen_options(answer, options)
    return compare_sets(len(wanted), len(given), len(wanted & given)) if wanted and given else None


def _chosen_options(text: str, options: dict[str, str]) -> set[str]:
    """Return the letters that a text such as `B`, `(b)`, `A, C and D`, `ACD`, `B) Whale` or `Whale` chooses."""
    by_words = {tuple(plain_words(option)): letter for letter, option in options.items()}
    if letter := by_words.get(tuple(plain_words(text))):
        return {letter}
    if match := _OPTION_WITH_TEXT.fullmatch(text):
        return {match[1].upper()} if by_words.get(tuple(plain_words(match[2]))) == match[1].upper() else set()
    match = _OPTION_LETTERS.fullmatch(text)
    letters = set(re.sub(r"and|or|\W", "", match[1] if match else "").upper())
    return letters if letters <= options.keys() else set()


def _compare_dates(reference: str, answer: str, question: str) -> Comparison | None:
    """Compare two dates or times. Return None if the answer is less precise, or day and month are ambiguous."""
    results: set[Comparison | None] = set()
    for wanted in _date_readings(reference):
        for given in _date_readings(answer):
            differs = any(wanted[field] != given[field] for field in wanted.keys() & given.keys())
            results.add("different" if differs else "equal" if wanted.keys() <= given.keys() else None)
    return results.pop() if len(results) == 1 else None


def _date_readings(text: str) -> list[dict[str, int]]:
    """Return the date and time fields that a text gives, read with the month first and with the day first."""
    if not _LOOKS_LIKE_A_DATE.match(text):
        return []
    readings = []
    for day_first in (False,) if text[:4].isdigit() else (False, True):
        try:
            a, b = (parse_date(text, default=d, dayfirst=day_first, ignoretz=True) for d in _DEFAULT_DATES)
        except (ValueError, OverflowError):
            return []
        given = [field for field in _DATE_FIELDS if getattr(a, field) == getattr(b, field)]
        readings.append({field: getattr(a, field) for field in given})
    return readings if readings[0].keys() & {"month", "hour"} else []


def _compare_substances(reference: str, answer: str, question: str) -> Comparison | None:
    wanted, given = _bare_nuclide(reference, question), _bare_nuclide(answer, question)
    if not (wanted and given):
        return "different" if all(map(_CHEMICAL_FORMULA.fullmatch, (reference, answer))) else None
    if wanted.mass and not given.mass and wanted.symbol == given.symbol:
        return "part"
    return "equal" if _is_same_nuclide(wanted, given, question) else "different"


def _bare_nuclide(text: str, question: str) -> Nuclide | None:
    found = list(nuclides(text))
    if len(found) != 1 or terms(f"{text[: found[0].start]} {text[found[0].end :]}"):
        return None
    return found[0] if (found[0].mass and found[0].is_certain) or _ABOUT_CHEMISTRY.search(question) else None


def _is_same_nuclide(wanted: Nuclide, given: Nuclide, question: str) -> bool:
    if wanted.mass:
        return given.identity == wanted.identity
    needs_symbol = wanted.by_symbol and "symbol" in question.lower()
    return given.symbol == wanted.symbol and (given.by_symbol or not needs_symbol)


def _compare_amounts(reference: str, answer: str, question: str) -> Comparison | None:
    """Compare two amounts. Return None if their units are incompatible, since "4 g" may mean "4 g per day"."""
    calculation, _, result = answer.rpartition("=")
    if "=" not in reference and _CALCULATION.fullmatch(calculation):
        answer = result
    wanted, given = bare_amount(reference, question), bare_amount(answer, f"{question} {reference}")
    if not (wanted and given) or wanted.bound != given.bound or _currencies(reference) != _currencies(answer):
        return None
    if _is_same_amount(wanted, given, question):
        return "equal"
    if bool(wanted.unit) != bool(given.unit) and terms(f"{reference[wanted.end :]} {answer[given.end :]}"):
        return None  # the words that follow may give the unit, as in "$49 a month"
    unit = wanted.unit or asked_unit(question)
    if unit and not given.unit and wanted.value == given.value:
        return None if unit == PERCENT or _ASKED_SCALE.search(question) else "part"
    return None if unit and given.unit and not in_unit(given, unit) else "different"


def _currencies(text: str) -> set[str]:
    return {code for sign, code in _CURRENCIES.items() if sign in text or code in text.lower()}


def _is_same_amount(wanted: Quantity, given: Quantity, question: str) -> bool:
    """Return whether two amounts agree, exactly if they are counts. The question supplies a missing unit or scale."""
    asked = asked_unit(question)
    unit = wanted.unit or asked
    in_question = ((quantity.value, quantity.unit) for quantity in quantities(question))
    if given.unit != unit and (given.value, given.unit) in in_question:
        return False  # the answer only repeats what the question asks to have converted
    is_count = wanted.is_whole and wanted.step <= 100 and ("how many" in question.lower() or not unit)
    with_units = wanted._replace(unit=unit or given.unit), given._replace(unit=given.unit or asked)
    readings = [(wanted, given), with_units]
    if scale := _ASKED_SCALE.search(question):
        # For a question "in USD millions", the reference 1577.00 means 1,577 million, and its zeros are only a format.
        factor, decimals = MULTIPLES[scale[1].lower()], len(f"{wanted.value:f}".rstrip("0").partition(".")[2])
        scaled = wanted._replace(value=wanted.value * factor, step=factor / 10**decimals, is_whole=False)
        readings.append((scaled, given))
    return any(agrees(a, b, exactly=is_count and a.is_whole and a.unit == b.unit) for a, b in readings)


# Each takes a reference answer, an answer and their question, and returns None unless both are values of its kind.
KINDS: dict[str, Callable[[str, str, str], Comparison | None]] = {
    "options": _compare_options,
    "dates": _compare_dates,
    "substances": _compare_substances,
    "amounts": _compare_amounts,
}
