"""These types connect the local judge to a model that checks claims."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

FULL, PARTIAL, ABSENT, CONTRADICTED, NO_CLAIM, DECLINES = range(6)


class ClaimRequest(NamedTuple):
    """A request has claims to check against texts. Each claim is read in the context of the others."""

    texts: tuple[str, ...]
    claims: tuple[str, ...]
    prefix: str = ""  # put before the texts in each window
    question: str | None = None  # set if the claims are the sentences of an answer to it


class ClaimVerdict(NamedTuple):
    """A verdict says how well the texts support one claim."""

    probabilities: tuple[float, ...]  # of FULL, PARTIAL, ABSENT, CONTRADICTED, NO_CLAIM and DECLINES
    wrong_tokens: tuple[tuple[int, int, float], ...] = ()  # start, end and probability of being wrong

    @property
    def p_claim(self) -> float:
        """Return the probability that the sentence is a claim, and not a courtesy or a refusal."""
        return sum(self.probabilities[:NO_CLAIM])

    @property
    def p_unsupported(self) -> float:
        """Return the probability that the sentence claims something which the texts do not entail."""
        return sum(self.probabilities[PARTIAL : CONTRADICTED + 1])


class Verifier(Hashable, Protocol):
    @property
    def id(self) -> str:
        """Identify the weights and their revision, for a judge's fingerprint."""

    def verify(self, requests: Sequence[ClaimRequest]) -> list[list[ClaimVerdict]]:
        """Return a verdict on each claim of each request. Requests do not affect each other."""


def of_best_window(verdicts: Sequence[ClaimVerdict]) -> ClaimVerdict:
    """Return the verdict of the window that best supports a claim, breaking ties in favour of one that mentions it."""
    return min(verdicts, key=lambda verdict: verdict.p_unsupported + verdict.probabilities[ABSENT] / 10)
