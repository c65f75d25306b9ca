"""Keys that are an element, a nuclide or a chemical formula."""

import re

from assay.judges.local.values.comparison import Comparison
from assay.text.science.nuclides import Nuclide, nuclides
from assay.text.terms import terms

# "Mercury", "Lead" and "I" are elements only where the question is about such things.
_CHEMICAL = re.compile(
    r"\b(?:symbol|element|isotope|nuclide|nucleus|atom|metal|gas|radio\w+)s?\b", re.IGNORECASE
)
_FORMULA = re.compile(r"(?=.*\d)(?:[A-Z][a-z]?\d*|\((?:[A-Z][a-z]?\d*)+\)\d+)+")


def compare(key: str, answer: str, question: str) -> Comparison | None:
    wanted, given = _bare(key, question), _bare(answer, question)
    if wanted and given:
        if wanted.mass and not given.mass and wanted.symbol == given.symbol:
            return "part"
        return "equal" if _is_same(wanted, given, question) else "different"
    return "different" if _FORMULA.fullmatch(key) and _FORMULA.fullmatch(answer) else None


def gives(key: str, text: str, question: str) -> bool | None:
    wanted = _bare(key, question)
    return any(_is_same(wanted, given, question) for given in nuclides(text)) if wanted else None


def _bare(text: str, question: str) -> Nuclide | None:
    found = list(nuclides(text))
    if len(found) != 1 or terms(f"{text[: found[0].start]} {text[found[0].end :]}"):
        return None
    return found[0] if (found[0].mass and found[0].is_certain) or _CHEMICAL.search(question) else None


def _is_same(key: Nuclide, given: Nuclide, question: str) -> bool:
    if key.mass:
        return given.identity == key.identity
    wants_symbol = key.by_symbol and "symbol" in question.lower()
    return given.symbol == key.symbol and (given.by_symbol or not wants_symbol)
