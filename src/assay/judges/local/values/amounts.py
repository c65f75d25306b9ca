"""Keys that are one number, with or without a unit."""

import re

from assay.judges.local.values.comparison import Comparison
from assay.text.science.quantities import (
    MULTIPLES,
    PERCENT,
    Quantity,
    agrees,
    asked_unit,
    in_unit,
    quantities,
)
from assay.text.terms import terms

_ROUGHLY = frozenset(terms("approximately approx roughly around exactly circa usd eur gbp dollar euro"))
_NUMBERED = frozenset(terms("version release section clause"))
_CURRENCIES = {"€": "eur", "£": "gbp", "¥": "jpy"}
_ONLY_WORKING = re.compile(r"(?:[^,A-Za-z]|\b[A-Za-z]\b)+")
_ASKED_SCALE = re.compile(r"\bin (?:[A-Z]{3} |\w+ of )?(thousand|million|billion)s\b", re.IGNORECASE)


def compare(key: str, answer: str, question: str) -> Comparison | None:
    """Units that cannot be converted are unknown, as "4 g" and "4 g per day" are for a daily dose."""
    if "=" not in key and _ONLY_WORKING.fullmatch(answer.rpartition("=")[0]):
        answer = answer.rpartition("=")[2]  # a chain of equations comes to its last
    wanted, given = bare_amount(key, question), bare_amount(answer, f"{question} {key}")
    if not (wanted and given) or wanted.bound != given.bound or _currencies(key) != _currencies(answer):
        return None
    if _equals(wanted, given, question):
        return "equal"
    if bool(wanted.unit) != bool(given.unit) and (terms(key[wanted.end :]) or terms(answer[given.end :])):
        return None  # those words may give the unit, as in "$49 a month"
    unit = wanted.unit or asked_unit(question)
    if unit and not given.unit and wanted.value == given.value:
        return None if unit == PERCENT or _ASKED_SCALE.search(question) else "part"
    return None if unit and given.unit and not in_unit(given, unit) else "different"


def gives(key: str, text: str, question: str) -> bool | None:
    wanted = bare_amount(key, question)
    return any(_equals(wanted, given, question) for given in quantities(text)) if wanted else None


def bare_amount(text: str, question: str) -> Quantity | None:
    """Return the text's one quantity, if it has no other words than the question's."""
    found = quantities(text)
    if len(found) != 1:
        return None
    rest = f"{text[: found[0].start]} {text[found[0].end :]}"
    is_bare = set(terms(rest)) <= {*terms(question), *_ROUGHLY} and not set(rest) & set("?:^/+*-√π")
    return (
        found[0]
        if is_bare and "not" not in terms(rest) and not _is_a_name(found[0], text, question)
        else None
    )


def _is_a_name(amount: Quantity, text: str, question: str) -> bool:
    """Python 3.10 is not Python 3.1, nor is section 4.12 nearly section 4.1."""
    is_named = set(terms(text[: amount.start])) - _ROUGHLY or _NUMBERED.intersection(terms(question))
    return "." in text[amount.start : amount.end] and not amount.unit and bool(is_named)


def _currencies(text: str) -> set[str]:
    """Return those other than the dollar, whose sign `plain` takes for LaTeX's."""
    return {code for sign, code in _CURRENCIES.items() if sign in text or code in text.lower()}


def _equals(key: Quantity, given: Quantity, question: str) -> bool:
    """A count must be exact. A unit or a scale that one of the two leaves unsaid is taken from the question."""
    asked = asked_unit(question)
    if given.unit != (key.unit or asked) and any(
        given[:1] == q[:1] and given.unit == q.unit for q in quantities(question)
    ):
        return False  # it is what the question asks to have converted
    is_count = (
        key.is_whole and key.step <= 100 and ("how many" in question.lower() or not (key.unit or asked))
    )
    readings = [
        (key, given),
        (key._replace(unit=key.unit or asked), given._replace(unit=given.unit or asked)),
    ]
    if not (key.unit or asked):
        readings.append((key._replace(unit=given.unit), given))
    if scale := _ASKED_SCALE.search(question):
        # To a question "in USD millions", the key 1577.00 is 1,577 million, and its cents are only a format.
        factor, decimals = MULTIPLES[scale[1].lower()], len(f"{key.value:f}".rstrip("0").partition(".")[2])
        readings.append(
            (key._replace(value=key.value * factor, step=factor / 10**decimals, is_whole=False), given)
        )
    return any(
        agrees(one, other, exactly=is_count and one.is_whole and one.unit == other.unit)
        for one, other in readings
    )
