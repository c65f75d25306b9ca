"""`hf:MODEL`: a classifier of the user's choice, for the rubrics that check a claim. Its word is taken as it is."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from assay.errors import AssayError
from assay.judges.local.checking import as_claim, asked, claims_made, titled
from assay.judges.local.evidence import Piece, pieces_of
from assay.judges.local.explaining import explain_marks
from assay.judges.local.judge import LocalJudge
from assay.judges.local.sentence_kinds import kinds_in
from assay.judges.protocol import Judge
from assay.models.local.any_classifier import Classifier
from assay.models.source import source_digest
from assay.records import Fields, Label, answers_in
from assay.rubrics import Rubric
from assay.text.reading import as_prose
from assay.text.terms import terms
from assay.wording import all_of

RUBRICS = ("assignment", "presence", "support", "hallucination")
BRIEF = 12  # words; so few say something only together with their question
SHORTEST_PART = 3  # words

_PART_END = re.compile(r"[;,，；] ?| (?:and|but|while|because) ")


class Checked(NamedTuple):
    made: float
    denied: float
    quote: str  # the closest statement of the premise that counted, verbatim


class ClassifierJudge(Judge):
    is_general = True

    def __init__(self, model: str) -> None:
        self._name, self._classifier = f"hf:{model}", Classifier(model)
        self._local = LocalJudge()

    @property
    def name(self) -> str:
        return self._name

    def deputy_for(self, rubric: Rubric) -> Judge:
        return self if rubric.name in RUBRICS else self._local

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        if rubric.name not in RUBRICS:
            raise AssayError(
                f"{self.name} checks claims, so it can apply {all_of(RUBRICS)}, and not {rubric.name}. "
                "Use --judge local or --judge openai:MODEL for that."
            )
        return self._classifier.identity | {"code": source_digest(__name__)}

    def batch_size(self, rubric: Rubric) -> int:
        return 4 if rubric.marks else 16

    def judge(self, rubric: Rubric, items: Sequence[Fields]) -> list[Label]:
        if rubric.marks:  # it asks which of an answer's sentences are at fault
            return list(map(self._hallucination, items))
        claims = [_claim_of(item) for item in items]
        checked = self._checked(claims)
        parts = [
            [(part, texts) for part in _parts_of(claim)] if found.made < 0.5 else []
            for (claim, texts), found in zip(claims, checked, strict=True)
        ]
        of_parts, labels = iter(self._checked([part for its in parts for part in its])), []
        for item, found, its_parts in zip(items, checked, parts, strict=True):
            partly = (1 - found.made) * max((next(of_parts).made for _ in its_parts), default=0)
            chances = (max(1 - found.made - partly, 0), partly, found.made)
            value = 2 if found.made >= 0.5 else int(partly > chances[0])
            quote = found.quote if found.quote in (item.get("answer") or item["passage"]) else ""
            labels.append(
                Label(
                    value, chances, quote, "the evidence contradicts the claim" if found.denied >= 0.5 else ""
                )
            )
        return labels

    def _hallucination(self, item: Fields) -> Label:
        """As likely as its worst claim is not made."""
        claims = claims_made(item["question"], item["answer"], partial(kinds_in, item))
        checked = self._checked([(claim, item["passages"]) for claim in claims])
        worst = min((found.made for found in checked), default=1)
        marks = tuple(
            ("contradicted" if found.denied >= 0.5 else "unsupported", piece.quote)
            for piece, found in zip(claims.values(), checked, strict=True)
            if found.made < 0.5
        )
        return explain_marks(
            item, Label(int(worst < 0.5), (worst, 1 - worst), marks=tuple(dict.fromkeys(marks)))
        )

    def _checked(self, claims: Sequence[tuple[str, Sequence[str]]]) -> list[Checked]:
        """For each claim and its texts, by the premise that makes it most surely."""
        premises = [self._premises(claim, texts) for claim, texts in claims]
        pairs = [
            (premise, claim) for (claim, _), its in zip(claims, premises, strict=True) for premise in its
        ]
        odds = iter(self._classifier.odds(pairs))
        return [max(Checked(*next(odds), quote) for quote in its.values()) for its in premises]

    def _premises(self, claim: str, texts: Sequence[str]) -> dict[str, str]:
        """All of the texts, in windows that fit; and their closest statement alone, as more misleads some."""
        wanted, room = set(terms(claim)), self._classifier.room - self._classifier.length_of(claim)

        def closest(pieces: Sequence[Piece]) -> Piece:
            return max(pieces, key=lambda piece: len(wanted.intersection(terms(piece.statement.alone))))

        if not (pieces := [piece for text in texts for piece in pieces_of(text)]):
            return {"": ""}
        windows, used = [[closest(pieces)], []], 0
        for piece in pieces:
            length = self._classifier.length_of(piece.statement.alone) + 1
            if used + length > room and windows[-1]:
                windows.append([])
                used = 0
            windows[-1].append(piece)
            used += length
        return {as_prose(piece.statement for piece in window): closest(window).quote for window in windows}


def _claim_of(item: Fields) -> tuple[str, list[str]]:
    if "sentence" in item:
        return as_claim(item.get("in_context") or item["sentence"]), [titled(item)]
    if "answer" not in item:
        return as_claim(item["nugget"]), [item["passage"]]
    question, answer = item["question"], item["answer"]
    needs_question = len(answer.split()) <= BRIEF or answers_in(item["nugget"], question)
    return as_claim(item["nugget"]), [asked(question), answer] if needs_question else [answer]


def _parts_of(claim: str) -> list[str]:
    parts = [part for part in _PART_END.split(claim) if len(part.split()) >= SHORTEST_PART]
    return parts if len(parts) > 1 else []
