"""Works out how a claim's numbers follow from a text's: by another notation, by rounding, or by one operation.

The verifier still decides whether a number belongs to what the claim is about.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, permutations

from assay.judges.local.overlap import closest_sentences
from assay.text.science.notation import normalize_notation
from assay.text.science.quantities import PERCENT, Quantity, in_unit, quantities, rounding_error

MAX_OPERANDS = 8  # with more, nearly any number is a sum of others by accident


def missing_numbers(claim: str, texts: Sequence[str]) -> list[Quantity]:
    """Return the numbers that the claim writes in digits and none of the texts gives."""
    if not _has_digits(claim):
        return []
    first = claim.split(maxsplit=1)[0]
    if first[:-1].isdigit() and first[-1] in ".)" and first != claim:  # the number of a list item
        claim = claim.lstrip("0123456789.) ")
    given, claimed = _numbers_in(texts), [number for number in _numbers(claim) if _has_digits(number.text)]
    return [number for number in claimed if not any(_is_same(number, other) for other in given)]


def in_source_notation(claim: str, texts: Sequence[str]) -> str:
    """Replace each converted or rounded number in a claim with the texts' own, as 0.48 billion with 480 million."""
    for number in _numbers(claim) if _has_digits(claim) else ():
        is_new = number.text[0].isdigit() and not any(number.text in text for text in texts)
        if is_new and claim.count(number.text) == 1:
            originals = (other.text for other in _numbers_in(texts) if _restates(number, other))
            claim = claim.replace(number.text, next(originals, number.text))
    return claim


def derivations(claims: Sequence[str], texts: Sequence[str], question: str) -> str:
    """Return a sentence of arithmetic for each claimed number that the texts lack but one operation gives.

    The operands come from the claims so far, the question, and the texts' closest sentences.
    """
    sentences: list[str] = []
    for index, claim in enumerate(claims):
        for wanted in missing_numbers(claim, [question, *texts, *sentences]):
            if _is_year(wanted):
                continue
            closest = closest_sentences(f"{question} {claim}", "\n\n".join(texts))[:2]
            known = {number.value for number in _numbers_in([question, *texts, *sentences])}
            nearby = _numbers_in([*claims[index::-1], question, *closest])
            operands = list({number.value: number for number in nearby if number.value in known}.values())
            for value, description in _operations(operands[:MAX_OPERANDS], wanted):
                if _rounds_to(value, wanted):
                    sentences.append(f"{description} is {wanted.text}.")
                    break
    return " ".join(sentences)


@lru_cache(maxsize=1024)
def _numbers(text: str) -> tuple[Quantity, ...]:
    distinct = {(number.value, number.unit): number for number in quantities(normalize_notation(text))}
    return tuple(distinct.values())


def _numbers_in(texts: Iterable[str]) -> list[Quantity]:
    return [number for text in texts for number in _numbers(text)]


def _has_digits(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_year(number: Quantity) -> bool:
    return number.text.isdigit() and 1500 <= number.value < 2100


def _is_same(one: Quantity, other: Quantity) -> bool:
    return one.value == other.value and (one.unit == other.unit or not (one.unit and other.unit))


def _restates(number: Quantity, original: Quantity) -> bool:
    converted = in_unit(original, number.unit)
    # Version 3.10 is not version 3.1.
    may_be_versions = "." in original.text and number.text.rstrip("0") == original.text.rstrip("0")
    if not converted or _is_year(number) or _is_year(original) or may_be_versions:
        return False
    is_count = number.is_whole and not number.unit and number.value < 10_000
    return math.isclose(converted.value, number.value) if is_count else _rounds_to(converted.value, number)


def _rounds_to(value: float, number: Quantity) -> bool:
    """Return whether a value equals or rounds to a number. Rounding to under three digits would match too much."""
    has_three_digits = abs(number.value) >= 0.999 * number.step * 100
    tolerance = rounding_error(number.value, number.step) if has_three_digits else 0
    return math.isclose(value, number.value, abs_tol=tolerance)


def _operations(operands: Sequence[Quantity], wanted: Quantity) -> Iterator[tuple[float, str]]:
    """Yield the result and the description of each operation that could give the wanted number."""
    for count in (2, 3):
        for parts in combinations((operand for operand in operands if not _is_year(operand)), count):
            if len({part.unit for part in parts}) == 1:
                yield sum(part.value for part in parts), f"The total of {' and '.join(p.text for p in parts)}"
    for a, b in permutations((operand for operand in operands if operand.value not in (0, 1)), 2):
        is_same_kind = a.unit == b.unit and _is_year(a) == _is_year(b)
        if is_same_kind:
            yield a.value - b.value, f"The difference between {a.text} and {b.text}"
        if _is_year(a) or _is_year(b) or a.unit == PERCENT:
            continue
        if b.unit == PERCENT:
            part = a.value * b.value / 100
            yield part, f"{b.text} of {a.text}"
            yield a.value - part, f"{a.text} less {b.text}"
            yield a.value + part, f"{a.text} plus {b.text}"
        elif wanted.unit != PERCENT:
            yield a.value * b.value, f"{b.text} times {a.text}"
            yield a.value / b.value, f"{a.text} divided by {b.text}"
        elif is_same_kind:
            direction = "rise" if b.value > a.value else "fall"
            yield abs(b.value / a.value - 1) * 100, f"The {direction} from {a.text} to {b.text}"
            yield a.value / b.value * 100, f"{a.text} as a share of {b.text}"
