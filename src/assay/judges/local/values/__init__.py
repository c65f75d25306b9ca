"""Exact values: numbers, quantities, dates, times, nuclides, formulas and the letters of options.

These are computed, as no model can be trusted with them. Whether an answer means a value that it mentions is for
the verifier to read.
"""

from collections.abc import Callable
from functools import lru_cache

from assay.judges.local.values import amounts, dates, expressions, options, substances
from assay.judges.local.values.comparison import Comparison
from assay.text.numerals import with_plain_figures
from assay.text.science.notation import plain

LONGEST = 300  # characters of a bare value

# Each takes a key, an answer and their question. It returns None unless both are bare values of its kind.
KINDS: dict[str, Callable[[str, str, str], Comparison | None]] = {
    "options": options.compare,
    "dates": dates.compare,
    "substances": substances.compare,
    "amounts": amounts.compare,
}


def compare_values(reference: str, candidate: str, question: str = "", language: str = "en") -> Comparison:
    """Compare two texts that are each one bare value. Anything else is unknown.

    The question supplies what a value leaves unsaid, such as its unit or the options that it chooses among.
    """
    if max(len(reference), len(candidate)) > LONGEST:
        return "unknown"
    key, answer, asked = (_normalised(text, language) for text in (reference, candidate, question))
    if key and key == answer:
        return "equal"
    results = (compare(key, answer, asked) for compare in KINDS.values())
    comparison = expressions.compare(reference, candidate) or next(filter(None, results), None) or "unknown"
    # In other languages, a figure's separators and its unit are read less surely.
    return comparison if comparison == "equal" or language == "en" else "unknown"


def gives_value(reference: str, text: str, question: str = "", language: str = "en") -> bool | None:
    """Return whether a text anywhere gives the reference's value; or None, unless that is a bare amount or nuclide."""
    key, text, question = (_normalised(one, language) for one in (reference, text, question))
    is_given = substances.gives(key, text, question)
    return amounts.gives(key, text, question) if is_given is None else is_given


@lru_cache(maxsize=1024)
def _normalised(text: str, language: str) -> str:
    return plain(with_plain_figures(text, language)).strip().rstrip(".!;, ")
