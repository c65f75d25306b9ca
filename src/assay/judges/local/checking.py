"""What the checker is given to read, for each kind of item. Its training is made by the same functions."""

from collections.abc import Sequence
from typing import NamedTuple

from assay.judges.local.evidence import Piece, evidence_for, excerpt, pieces_of
from assay.judges.local.workings import workings
from assay.text.reading import as_prose, read, statements_in

FRAGMENT = 4  # words; so few say something only together with their question
# The most words of each kind of premise. The checker's time grows with them.
NUGGET_WORDS, SUPPORT_WORDS, SOURCE_WORDS = 70, 110, 90
QUESTION_WORDS, ANSWER_WORDS = 45, 110


class Check(NamedTuple):
    signals: dict[str, float]  # those that cost little
    quote: str
    premise: str
    claim: str


def checks(claims: Sequence[tuple[str, Sequence[str]]], most_words: int) -> list[Check]:
    """For each claim and the texts that may make it."""
    found = []
    for (claim, _), evidence in zip(claims, evidence_for(claims, most_words), strict=True):
        worked = workings(claim, evidence.premise)
        signals = evidence.signals | {"figure_unexplained": float(worked.unexplained > 0)}
        found.append(Check(signals, evidence.quote, " ".join([evidence.premise, *worked.sentences]), claim))
    return found


def as_claim(text: str) -> str:
    """A nugget, a sentence or a key, without its markup."""
    return as_prose(statements_in(text) or read(text))


def claims_in(question: str, answer: str) -> dict[str, Piece]:
    """Each statement of an answer as it reads alone, with the piece that it stands for."""
    claims = {}
    for piece in pieces_of(answer):
        statement = piece.statement
        is_fragment = not statement.context and len(statement.text.split()) <= FRAGMENT
        claims[f"{asked(question)} {statement.alone}".strip() if is_fragment else statement.alone] = piece
        if statement.text.endswith("?"):  # an answer may put its own questions, as a list of FAQs does
            question = statement.text
    return claims


def asked(question: str) -> str:
    """A long question keeps both ends: it may open or close with what it asks."""
    said = question.split()
    if len(said) > QUESTION_WORDS:
        said = [*said[: QUESTION_WORDS // 3], "…", *said[-2 * QUESTION_WORDS // 3 :]]
    return " ".join(said) + ("?" if said and said[-1][-1].isalnum() else "")


def grading_pair(question: str, key: str, answer: str) -> tuple[str, str]:
    """Does the answer come to the key? A long answer is cut to its ends, and to what it says of the key."""
    statements = [piece.statement for piece in pieces_of(answer)]
    said = as_prose(statements)
    if len(said.split()) > ANSWER_WORDS:
        [evidence] = evidence_for([(key, [answer])], ANSWER_WORDS // 3)
        about_key = [at for at, statement in enumerate(statements) if statement.text in evidence.premise]
        last = len(statements) - 1
        said = excerpt(statements, [*about_key[-1:], last, 0, *about_key, *range(last, 0, -1)], ANSWER_WORDS)
    return f"Question: {asked(question)} Answer: {said}", f"The answer is: {as_claim(key)}"


def part_pair(question: str, part: str, answer: str) -> tuple[str, str]:
    """Is one item of a key's list among what the answer gives?"""
    return grading_pair(question, part, answer)[0], f"The answer includes: {as_claim(part)}"
