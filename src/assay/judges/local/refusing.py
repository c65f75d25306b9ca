"""Does an answer decline? It does if some of it refuses, and the rest does not answer the question after all."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from assay.judges.local.evidence import pieces_of
from assay.judges.local.finding import find
from assay.models.local.checker import FULL, KINDS, Kind, check, kinds
from assay.text.english import DENIAL, YES_OR_NO_QUESTION

OPENING, MOST_READ = 4, 12  # clauses; a refusal further in is a caveat, unless it closes the answer
SURE, LIKELY, UNSURE = 0.95, 0.85, 0.6
REFUSES = 0.25  # the checker's probability that a clause is a refusal
# And that it finds its sources silent. To "Does the invoice list taxes?", "It does not list them" is an answer.
SILENT, SILENT_ON_YES_OR_NO = 0.5, 0.8
SHORTEST_SILENCE = 5  # words

_TURN = re.compile(r"(?<=\w)(?:,? but|, (?:although|though|so)|;|,? however,) ")
_VERDICT = re.compile(r"(?:yes|no|nope|none|never)\W*", re.IGNORECASE)
_SILENCES = ("The documents do not say.", "This is not mentioned.", "The information is not given.")


class Refusal(NamedTuple):
    declines: bool
    sure: float
    evidence: str = ""
    reason: str = ""


def refusal_in(question: str, answer: str) -> Refusal:
    clauses = [
        (_as_sentence(part), piece)
        for piece in pieces_of(answer)
        for part in _TURN.split(piece.statement.text)
    ]
    if len(clauses) > MOST_READ:
        clauses = clauses[: MOST_READ - 1] + clauses[-1:]
    texts = [text for text, _ in clauses]
    opening, middle, closing = texts[:OPENING], texts[OPENING:-1], texts[OPENING:][-1:]
    at_the_ends = _kinds(question, opening + closing)
    if "refusal" not in at_the_ends:
        return Refusal(False, SURE, reason="Nothing in it declines to answer.")
    read = [*at_the_ends[:OPENING], *_kinds(question, middle), *at_the_ends[OPENING:]]
    refusing = clauses[read.index("refusal")][1].quote
    if not (claims := [clause for clause, kind in zip(clauses, read, strict=True) if kind == "claim"]):
        return Refusal(True, LIKELY, refusing, "It declines to answer.")
    found = find(question, [piece.statement._replace(text=text).alone for text, piece in claims])
    sure = min(max(found.chance, 1 - found.chance, UNSURE), LIKELY)
    if found.chance < 0.5:
        return Refusal(
            True, sure, refusing, "It declines, and what else it says does not answer the question."
        )
    _, answering = claims[found.candidates[0].position]
    return Refusal(False, sure, answering.quote, "It declines in part, but gives an answer all the same.")


def _kinds(question: str, clauses: Sequence[str]) -> list[Kind]:
    needed = SILENT_ON_YES_OR_NO if YES_OR_NO_QUESTION.match(question) else SILENT
    found: list[Kind] = []
    for clause, row in zip(clauses, kinds(clauses), strict=True):
        if _VERDICT.fullmatch(clause):
            found.append("claim")
        elif row[KINDS.index("refusal")] >= REFUSES or _silence(clause) >= needed:
            found.append("refusal")
        else:
            found.append(KINDS[row.argmax()])
    return found


def _silence(clause: str) -> float:
    # A clause of a few words, such as "Not on Sundays", is too little for the checker to go by.
    if not DENIAL.search(clause) or clause.startswith("No,") or len(clause.split()) < SHORTEST_SILENCE:
        return 0.0
    return float(np.exp(check([(clause, silence) for silence in _SILENCES])[:, FULL]).mean())


def _as_sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:] + ("." if clause[-1:].isalnum() else "")
