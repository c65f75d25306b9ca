"""Which statements are worth holding against each other: those in nearly the same words, and yet not the same."""

import re

from assay.text.english import CLAUSE_END, DENIAL
from assay.text.terms import terms, words

NEARLY_ALL = 0.75  # the share of terms that the two must have in common

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_OPPOSITES = [
    tuple(set(terms(side)) for side in line.split("|"))
    for line in (
        "increase raise rise grow boost higher more greater larger | "
        "decrease reduce lower fall shrink less fewer smaller",
        "safe harmless beneficial good help improve healthy | unsafe dangerous harmful bad harm worsen unhealthy",
        "legal allow permit possible true effective | illegal ban prohibit impossible false ineffective",
        "cause promote | prevent inhibit",
        "always common often | rare seldom rarely",
        "faster longer hotter warmer earlier | slower shorter colder cooler later",
    )
]


def clashes(first: str, second: str) -> str:
    """How two statements in nearly the same words differ, if in a way that could be a contradiction."""
    one, other = (
        {term for term in terms(DENIAL.sub("", text)) if not term[0].isdigit()} for text in (first, second)
    )
    if len(one & other) < max(NEARLY_ALL * min(len(one), len(other)), 2):
        return ""
    names = [{word.lower() for word in re.findall(r"(?<= )[A-Z]\w+", text)} for text in (first, second)]
    if names[0] - set(words(second)) and names[1] - set(words(first)):
        return ""  # they are about two things
    if _denies(first, second) or _denies(second, first):
        return "One is the denial of the other."
    years = [set(_YEAR.findall(text)) for text in (first, second)]
    figures = [_numbers_in(text) - its_years for text, its_years in zip((first, second), years, strict=True)]
    if years[0] != years[1] and all(years) and all(figures):
        return ""  # figures for two years
    if _numbers_differ(first, second) and _numbers_differ(second, first):
        return "The numbers differ."
    is_opposed = any(
        one & a and other & b and not (one & b or other & a)
        for pair in _OPPOSITES
        for a, b in (pair, pair[::-1])
    )
    return "They say the opposite." if is_opposed else ""


def _numbers_in(text: str) -> set[str]:
    return set(_NUMBER.findall(_THOUSANDS.sub("", text)))


def _denies(text: str, other: str) -> bool:
    """Whether `text` has more denials amid the words that they share than `other` has anywhere."""
    shared, count = set(terms(other)), 0
    for clause in CLAUSE_END.split(text):
        for found in DENIAL.finditer(clause):
            before, after = terms(clause[: found.start()]), terms(clause[found.end() :])
            count += bool(shared.intersection(after[:2]) and (not before or shared.intersection(before[-2:])))
    return count > len(DENIAL.findall(other))


def _numbers_differ(claim: str, evidence: str) -> bool:
    """Each has a number that the other lacks. The claim may round."""
    claimed, given = _numbers_in(claim), _numbers_in(evidence)
    claimed, given = claimed - given, given - claimed
    return bool(given) and any(not any(_rounds_to(other, one) for other in given) for one in claimed)


def _rounds_to(exact: str, rough: str) -> bool:
    if _YEAR.fullmatch(rough):
        return False
    whole, _, fraction = rough.partition(".")
    unit = 10.0 ** (-len(fraction) if fraction else min(len(whole) - len(whole.rstrip("0")), 300))
    return abs(float(exact) - float(rough)) <= min(unit / 2, float(rough) / 20)
