"""What the checker is given to read, for each kind of item. Its training is made by the same functions."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from assay.judges.local.evidence import Piece, Room, evidence_for, excerpt, pieces_of
from assay.judges.local.workings import figures_in, without_powers, workings
from assay.models.local.checker import Kind
from assay.records import Fields
from assay.text.reading import as_prose, read, statements_in
from assay.text.terms import word_count, words

FRAGMENT = 4  # words; so few say something only together with their question
FOR_A_NUGGET, FOR_SUPPORT, FOR_A_SOURCE = Room(62, 30), Room(110), Room(90)
QUESTION_WORDS, ANSWER_WORDS = 45, 110

# In shorter ones, such as "March" or "mW", case carries meaning.
_LONG_WORD = re.compile(r"\b[A-Za-z][a-z]{5,}\b")


class Check(NamedTuple):
    signals: dict[str, float]  # those that cost little
    quote: str
    premise: str
    claim: str


def checks(claims: Sequence[tuple[str, Sequence[str]]], room: Room) -> list[Check]:
    """For each claim and the texts that may make it."""
    found = []
    for (claim, _), evidence in zip(claims, evidence_for(claims, room), strict=True):
        worked = workings(claim, evidence.premise)
        signals = evidence.signals | {"figure_unexplained": float(worked.unexplained > 0)}
        premise = " ".join([evidence.premise, *worked.sentences])
        if worked.unexplained:
            premise, claim = without_powers(premise), without_powers(claim)
        found.append(Check(signals, evidence.quote, premise, _cased_as_in(premise, claim)))
    return found


def _cased_as_in(premise: str, claim: str) -> str:
    """A capital cuts a rare word into other tokens, and the checker then takes it for another word."""
    held = set(_LONG_WORD.findall(premise))

    def respelled(found: re.Match[str]) -> str:
        other = found[0][0].swapcase() + found[0][1:]
        return other if other in held and found[0] not in held else found[0]

    return _LONG_WORD.sub(respelled, claim)


def _figures_as_in(answer: str, key: str) -> str:
    """The checker cannot tell that 4.2 million is 4,200,000."""
    for figure, given in product(figures_in(key), figures_in(answer)):
        is_same = figure.quantity.unit == given.quantity.unit and math.isclose(figure.value, given.value)
        if is_same and key.count(figure.text) == 1 and all(re.match(r"\d", f.text) for f in (figure, given)):
            key = key.replace(figure.text, given.text)
    return key


def as_claim(text: str) -> str:
    """A nugget, a sentence or a key, without its markup."""
    return as_prose(statements_in(text) or read(text))


def titled(item: Fields) -> str:
    """The title is a heading over all of the passage. A record has to stay as it is, to be read as one."""
    title, passage = " ".join(item.get("title", "").split()), item["passage"]
    is_record = any(statement.kind == "value" for statement in read(passage))
    return (
        f"# {title}\n\n{passage}"
        if title and not is_record and not passage.startswith(f"# {title}")
        else passage
    )


def claims_in(question: str, answer: str) -> dict[str, Piece]:
    """Each statement of an answer as it reads alone, with the piece that it stands for."""
    claims = {}
    for piece in pieces_of(answer):
        statement = piece.statement
        is_fragment = not statement.context and word_count(statement.text) <= FRAGMENT
        claims[f"{asked(question)} {statement.alone}".strip() if is_fragment else statement.alone] = piece
        if statement.text.endswith("?"):  # an answer may put its own questions, as a list of FAQs does
            question = statement.text
    return claims


def claims_made(
    question: str, answer: str, kinds_of: Callable[[Sequence[str]], list[Kind]]
) -> dict[str, Piece]:
    """Those that are no refusal, courtesy or question."""
    pieces = claims_in(question, answer)
    kinds = kinds_of([piece.statement.text for piece in pieces.values()])
    return {
        claim: piece
        for (claim, piece), kind in zip(pieces.items(), kinds, strict=True)
        if kind == "claim" and words(claim)
    }


def asked(question: str) -> str:
    """A long question keeps both ends: it may open or close with what it asks."""
    said = question.split()
    if len(said) > QUESTION_WORDS:
        said = [*said[: QUESTION_WORDS // 3], "…", *said[-2 * QUESTION_WORDS // 3 :]]
    return " ".join(said) + ("?" if said and said[-1][-1].isalnum() else "")


def _said_of(key: str, answer: str) -> str:
    """A long answer is cut to its ends, and to what it says of the key."""
    statements = [piece.statement for piece in pieces_of(answer)]
    said = as_prose(statements)
    if len(said.split()) > ANSWER_WORDS:
        [evidence] = evidence_for([(key, [answer])], Room(ANSWER_WORDS // 3))
        about_key = [at for at, statement in enumerate(statements) if statement.text in evidence.premise]
        last = len(statements) - 1
        wanted = [*about_key[-1:], last, 0, *about_key]
        said = excerpt(statements, wanted, range(last, 0, -1), Room(ANSWER_WORDS))
    return said


def _as_premise(question: str, said: str) -> str:
    return f"Question: {asked(question)} Answer: {said}"


def grading_pair(question: str, key: str, answer: str) -> tuple[str, str]:
    """Does the answer come to the key?"""
    said = _said_of(key, answer)
    claim = _figures_as_in(said, _cased_as_in(said, as_claim(key)))
    return _as_premise(question, said), f"The answer is: {claim}"


def part_pair(question: str, part: str, answer: str) -> tuple[str, str]:
    """Is one item of a key's list among what the answer gives?"""
    premise = _as_premise(question, _said_of(part, answer))
    return premise, f"The answer includes: {_cased_as_in(premise, as_claim(part))}"
