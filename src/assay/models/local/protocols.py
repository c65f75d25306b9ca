"""What the local judge asks of a model that checks claims."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

FULL, PARTIAL, ABSENT, CONTRADICTED, NO_CLAIM, DECLINES = range(6)


class ClaimRequest(NamedTuple):
    """Claims to check against some texts. They read each other, as the sentences of one answer do."""

    texts: tuple[str, ...]
    claims: tuple[str, ...]
    prefix: str = ""  # what stands before the texts, in each window of them
    question: str | None = None  # what the claims reply to, where they are the sentences of an answer


class ClaimVerdict(NamedTuple):
    """A verifier's finding on one claim."""

    probabilities: tuple[float, ...]  # of FULL, PARTIAL, ABSENT, CONTRADICTED, NO_CLAIM and DECLINES
    wrong_tokens: tuple[tuple[int, int, float], ...] = ()  # the start, end and probability of each likely one

    @property
    def p_claim(self) -> float:
        """The probability that it claims anything, as a courtesy or a refusal does not."""
        return sum(self.probabilities[:NO_CLAIM])

    @property
    def p_unsupported(self) -> float:
        """The probability that it claims something which the texts do not back up."""
        return sum(self.probabilities[PARTIAL : CONTRADICTED + 1])


class Verifier(Hashable, Protocol):
    @property
    def id(self) -> str:
        """The weights and their revision, which are part of a judge's fingerprint."""

    def verify(self, requests: Sequence[ClaimRequest]) -> list[list[ClaimVerdict]]:
        """Return a verdict on each claim of each request. It does not depend on the other requests."""


def of_best_window(verdicts: Sequence[ClaimVerdict]) -> ClaimVerdict:
    """Return the verdict of the window that backs a claim best. If none does, one that speaks of it counts."""
    return min(verdicts, key=lambda verdict: verdict.p_unsupported + verdict.probabilities[ABSENT] / 10)
