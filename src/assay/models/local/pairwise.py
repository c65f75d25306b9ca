"""Turn a classifier of (text, claim) pairs into a verifier."""

import re
from collections.abc import Sequence

from assay.models.local.protocols import FULL, NO_CLAIM, ClaimRequest, ClaimVerdict, Verifier, of_best_window
from assay.models.local.runtime import packed
from assay.models.local.transformers_classifier import Classifier
from assay.text.parsing import parse, statements_in

MAX_FRAGMENT_WORDS = 4  # a claim this short has meaning only together with its question
MIN_CLAUSE_WORDS = 3

_CLAUSE_END = re.compile(r"[;,，；] ?| (?:and|but|while|because) ")


class PairwiseVerifier:
    """A classifier treats every sentence as a claim, so `claim_detector` finds an answer's courtesies and refusals."""

    def __init__(self, classifier: Classifier, claim_detector: Verifier) -> None:
        self._classifier, self._claim_detector = classifier, claim_detector

    @property
    def id(self) -> str:
        return f"{self._classifier.id}, with {self._claim_detector.id}"

    def verify(self, requests: Sequence[ClaimRequest]) -> list[list[ClaimVerdict]]:
        answers = [request for request in requests if request.question is not None]
        detected = iter(self._claim_detector.verify(answers))
        verified = []
        for request in requests:
            statements = [statement.alone for text in request.texts for statement in statements_in(text)]
            sized = [(statement, self._classifier.length_of(statement) + 1) for statement in statements]
            verdicts = [self._verdict(request, sized, claim) for claim in request.claims]
            if request.question is not None:
                verdicts = list(map(_with_non_claims, verdicts, next(detected)))
            verified.append(verdicts)
        return verified

    def _verdict(self, request: ClaimRequest, statements: list[tuple[str, int]], claim: str) -> ClaimVerdict:
        """Check a claim against (statement, tokens) pairs. It is partly entailed if one of its clauses is entailed."""
        classifier, prefix = self._classifier, request.prefix

        def check(hypothesis: str) -> ClaimVerdict:
            budget = classifier.max_tokens - classifier.length_of(hypothesis) - classifier.length_of(prefix)
            windows = (" ".join([prefix, *window]).strip() for window in packed(statements, budget) or [[]])
            found = classifier.classify([(window, hypothesis) for window in windows])
            verdicts = [ClaimVerdict((yes, 0, max(1 - yes - no, 0), no, 0, 0)) for yes, no in found]
            return of_best_window(verdicts)

        claim = " ".join(statement.alone for statement in parse(claim)) or claim
        if request.question and len(claim.split()) <= MAX_FRAGMENT_WORDS:
            claim = f"{request.question} {claim}"
        whole = check(claim)
        clauses = [part for part in _CLAUSE_END.split(claim) if len(part.split()) >= MIN_CLAUSE_WORDS]
        full, _, absent, contradicted, *_ = whole.probabilities
        if full >= 0.5 or len(clauses) < 2:
            return whole
        best = max(check(clause).probabilities[FULL] for clause in clauses)
        return ClaimVerdict((full, (1 - full) * best, absent * (1 - best), contradicted * (1 - best), 0, 0))


def _with_non_claims(verdict: ClaimVerdict, detected: ClaimVerdict) -> ClaimVerdict:
    no_claim, declines = detected.probabilities[NO_CLAIM:]
    scaled = (p * (1 - no_claim - declines) for p in verdict.probabilities[:NO_CLAIM])
    return ClaimVerdict((*scaled, no_claim, declines))
