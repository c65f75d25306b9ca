"""Any classifier of a text and one claim, as a verifier."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from assay.models.local.protocols import (
    DECLINES,
    NO_CLAIM,
    ClaimRequest,
    ClaimVerdict,
    Verifier,
    of_best_window,
)
from assay.text.parsing import parse

BRIEF = 4  # words; so few say something only together with their question
SHORTEST_CLAUSE = 3  # words

_CLAUSE_END = re.compile(r"[;,，；] ?| (?:and|but|while|because) ")


class Entailment(NamedTuple):
    entailed: float
    contradicted: float  # 0 for a model that knows only yes and no


class PairClassifier(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def max_tokens(self) -> int:
        """The most tokens of a text and a claim together."""

    def length_of(self, text: str) -> int: ...

    def classify(self, pairs: Sequence[tuple[str, str]]) -> list[Entailment]:
        """Return the probabilities for each (text, claim)."""


class PairwiseVerifier:
    """A classifier takes every sentence for a claim. So `sentence_reader` says which of an answer's are none."""

    def __init__(self, classifier: PairClassifier, sentence_reader: Verifier) -> None:
        self._classifier, self._sentence_reader = classifier, sentence_reader

    @property
    def id(self) -> str:
        return f"{self._classifier.id}, with {self._sentence_reader.id}"

    def verify(self, requests: Sequence[ClaimRequest]) -> list[list[ClaimVerdict]]:
        of_answers = [request for request in requests if request.question is not None]
        kinds = iter(self._sentence_reader.verify(of_answers))
        verified = []
        for request in requests:
            verdicts = [self._verdict(request, claim) for claim in request.claims]
            if request.question is not None:
                verdicts = list(map(_unless_no_claim, verdicts, next(kinds)))
            verified.append(verdicts)
        return verified

    def _verdict(self, request: ClaimRequest, claim: str) -> ClaimVerdict:
        """A claim is partly made where one of its clauses is made."""
        claim = " ".join(statement.alone for statement in parse(claim)) or claim
        if request.question and len(claim.split()) <= BRIEF:
            claim = f"{request.question} {claim}"
        whole = self._best(request, claim)
        clauses = [part for part in _CLAUSE_END.split(claim) if len(part.split()) >= SHORTEST_CLAUSE]
        full, _, absent, contradicted, *_ = whole.probabilities
        if full >= 0.5 or len(clauses) < 2:
            return whole
        share = max(self._best(request, clause).probabilities[0] for clause in clauses)
        return ClaimVerdict(
            (full, (1 - full) * share, absent * (1 - share), contradicted * (1 - share), 0, 0)
        )

    def _best(self, request: ClaimRequest, claim: str) -> ClaimVerdict:
        found = self._classifier.classify([(window, claim) for window in self._windows(request, claim)])
        return of_best_window([ClaimVerdict((yes, 0, max(1 - yes - no, 0), no, 0, 0)) for yes, no in found])

    def _windows(self, request: ClaimRequest, claim: str) -> list[str]:
        """Return all of the texts, in as few windows of whole statements as fit beside the claim."""
        length_of = self._classifier.length_of
        budget = self._classifier.max_tokens - length_of(claim) - length_of(request.prefix)
        windows, used = [[request.prefix]], 0
        for statement in (one.alone for text in request.texts for one in parse(text) if one.is_claim):
            length = length_of(statement) + 1
            if used and used + length > budget:
                windows.append([request.prefix])
                used = 0
            windows[-1].append(statement)
            used += length
        return [" ".join(window).strip() for window in windows]


def _unless_no_claim(verdict: ClaimVerdict, kind: ClaimVerdict) -> ClaimVerdict:
    no_claim, declines = kind.probabilities[NO_CLAIM], kind.probabilities[DECLINES]
    return ClaimVerdict(
        (*(p * (1 - no_claim - declines) for p in verdict.probabilities[:NO_CLAIM]), no_claim, declines)
    )
