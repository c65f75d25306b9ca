"""How a claim's figures follow from those of a text: by another notation, by rounding, or by a step of arithmetic.

Whether the figure belongs to what the claim speaks of is left to the verifier.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, permutations
from typing import NamedTuple

from assay.judges.local.overlap import closest_sentences
from assay.text.science.notation import normalize_notation
from assay.text.science.quantities import MAX_ROUNDING_ERROR, PERCENT, Quantity, in_unit, quantities

MOST_OPERANDS = 8  # among more, nearly any figure is some sum of others by chance


class Figure(NamedTuple):
    text: str
    quantity: Quantity

    @property
    def value(self) -> float:
        return self.quantity.value

    @property
    def is_year(self) -> bool:
        return self.text.isdigit() and 1500 <= self.value < 2100


@lru_cache(maxsize=1024)
def figures_in(text: str) -> tuple[Figure, ...]:
    text = normalize_notation(text)
    return tuple({(q.value, q.unit): Figure(text[q.start : q.end], q) for q in quantities(text)}.values())


def figures_lacking(claim: str, texts: Sequence[str]) -> list[Figure]:
    """Return the claim's figures in digits that none of the texts gives."""
    if not any(map(str.isdigit, claim)):
        return []
    given = [figure for text in texts for figure in figures_in(text)]
    return [
        figure
        for figure in figures_in(claim.lstrip("0123456789.) ") if _is_numbered(claim) else claim)
        if any(map(str.isdigit, figure.text)) and not any(_is_written_alike(figure, other) for other in given)
    ]


def respelled(claim: str, texts: Sequence[str]) -> str:
    """Put the texts' figure in place of each that converts or rounds it, as 480 million for 0.48 billion."""
    for figure in figures_in(claim) if any(map(str.isdigit, claim)) else ():
        if not figure.text[0].isdigit() or any(figure.text in text for text in texts):
            continue
        same = (other for text in texts for other in figures_in(text) if _restates(figure, other))
        if claim.count(figure.text) == 1 and (other := next(same, None)):
            claim = claim.replace(figure.text, other.text)
    return claim


def workings(claims: Sequence[str], texts: Sequence[str], question: str) -> str:
    """Return a sentence for each of the claims' figures that the texts lack, and that one step of arithmetic gives.

    The operands are figures of the question, of the claims so far, and of the closest sentences of the texts.
    """
    sentences: list[str] = []
    for at, claim in enumerate(claims):
        for figure in figures_lacking(claim, [question, *texts, *sentences]):
            closest = closest_sentences(f"{question} {claim}", "\n\n".join(texts))[:2]
            sources = [*claims[at::-1], question, *closest]
            known = {one.value for text in (question, *texts, *sentences) for one in figures_in(text)}
            operands = {one.value: one for text in sources for one in figures_in(text) if one.value in known}
            for value, working in _results(list(operands.values())[:MOST_OPERANDS], figure):
                if not figure.is_year and _rounds_to(value, figure, least_digits=3):
                    sentences.append(f"{working} is {figure.text}.")
                    break
    return " ".join(sentences)


def _is_numbered(claim: str) -> bool:
    """Return whether it opens with the number of a list's item."""
    first = claim.split(maxsplit=1)[0]
    return first[:-1].isdigit() and first[-1] in ".)" and first != claim


def _is_written_alike(figure: Figure, other: Figure) -> bool:
    units = figure.quantity.unit, other.quantity.unit
    return figure.value == other.value and (units[0] == units[1] or not all(units))


def _restates(figure: Figure, other: Figure) -> bool:
    converted = in_unit(other.quantity, figure.quantity.unit)
    may_be_versions = "." in other.text and figure.text.rstrip("0") == other.text.rstrip("0")  # 3.10 and 3.1
    if not converted or figure.is_year or other.is_year or may_be_versions:
        return False
    is_count = figure.quantity.is_whole and not figure.quantity.unit and figure.value < 10_000
    return math.isclose(converted.value, figure.value) or (
        not is_count and _rounds_to(converted.value, figure, 3)
    )


def _results(operands: Sequence[Figure], wanted: Figure) -> Iterator[tuple[float, str]]:
    for count in (2, 3):
        for parts in combinations((one for one in operands if not one.is_year), count):
            if len({part.quantity.unit for part in parts}) == 1:
                yield (
                    sum(part.value for part in parts),
                    f"The total of {' and '.join(part.text for part in parts)}",
                )
    for first, second in permutations((one for one in operands if one.value not in (0, 1)), 2):
        is_alike = first.quantity.unit == second.quantity.unit and first.is_year == second.is_year
        if is_alike:
            yield first.value - second.value, f"The difference between {first.text} and {second.text}"
        if first.is_year or second.is_year or first.quantity.unit == PERCENT:
            continue
        if second.quantity.unit == PERCENT:
            part = first.value * second.value / 100
            yield part, f"{second.text} of {first.text}"
            yield first.value - part, f"{first.text} less {second.text}"
            yield first.value + part, f"{first.text} plus {second.text}"
        elif wanted.quantity.unit != PERCENT:
            yield first.value * second.value, f"{second.text} times {first.text}"
            yield first.value / second.value, f"{first.text} divided by {second.text}"
        elif is_alike:
            way = "rise" if second.value > first.value else "fall"
            yield abs(second.value / first.value - 1) * 100, f"The {way} from {first.text} to {second.text}"
            yield first.value / second.value * 100, f"{first.text} as a share of {second.text}"


def _rounds_to(value: float, figure: Figure, least_digits: int) -> bool:
    """A rounded result counts only with `least_digits`, as fewer would match too many by chance."""
    step = figure.quantity.step
    is_precise = abs(figure.value) >= 0.999 * step * 10 ** (least_digits - 1)
    most = min(step * 0.500001, abs(figure.value) * MAX_ROUNDING_ERROR) if is_precise else 0
    return math.isclose(value, figure.value) or abs(value - figure.value) <= most
