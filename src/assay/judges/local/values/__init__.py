"""Exact values: numbers, quantities, dates, times, nuclides, formulas and the letters of options.

These are computed, as no model can be trusted with them. Whether an answer means a value that it mentions is for
the verifier to read.
"""

from collections.abc import Callable
from functools import lru_cache

from assay.judges.local.values import amounts, dates, expressions, options, substances
from assay.judges.local.values.comparison import Comparison
from assay.text.science.notation import normalize_notation

LONGEST = 300  # characters of a bare value

# Each takes a key, an answer and their question. It returns None unless both are bare values of its kind.
KINDS: dict[str, Callable[[str, str, str], Comparison | None]] = {
    "options": options.compare,
    "dates": dates.compare,
    "substances": substances.compare,
    "amounts": amounts.compare,
}


def compare_values(
    reference: str, candidate: str, question: str = "", *, is_english: bool = True
) -> Comparison:
    """Compare two texts that are each one bare value. Anything else is unknown.

    The question supplies what a value leaves unsaid, such as its unit or the options that it chooses among.
    Other languages write figures and dates in other ways, so there only the letters of options are compared.
    """
    if max(len(reference), len(candidate)) > LONGEST:
        return "unknown"
    key, answer, asked = map(_normalised, (reference, candidate, question))
    if key and key == answer:
        return "equal"
    if not is_english:
        return options.compare(key, answer, asked) or "unknown"
    results = (compare(key, answer, asked) for compare in KINDS.values())
    return expressions.compare(reference, candidate) or next(filter(None, results), None) or "unknown"


def gives_value(reference: str, text: str, question: str = "") -> bool | None:
    """Return whether a text anywhere gives the reference's value; or None, unless that is a bare amount or nuclide."""
    key, text, question = map(_normalised, (reference, text, question))
    is_given = substances.gives(key, text, question)
    return amounts.gives(key, text, question) if is_given is None else is_given


@lru_cache(maxsize=1024)
def _normalised(text: str) -> str:
    return normalize_notation(text).strip().rstrip(".!;, ")
