"""Entailment models as they were published: a large one for a second opinion, and one for many languages."""

from collections.abc import Sequence

import numpy as np

from assay.models.local.classifier import classify
from assay.models.local.hub import ENTAILMENT, MULTILINGUAL_ENTAILMENT
from assay.models.local.runtime import Array

ENTAILED, NEUTRAL, CONTRADICTED = range(3)


def inference(pairs: Sequence[tuple[str, str]]) -> Array:
    """For each (premise, claim) in any language, the log probabilities of ENTAILED, NEUTRAL and CONTRADICTED."""
    logits = np.reshape(classify(MULTILINGUAL_ENTAILMENT, pairs, claim_first=False, merit=_log_odds), (-1, 3))
    return np.asarray(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


def entailment(pairs: Sequence[tuple[str, str]]) -> list[float]:
    """For each (premise, claim), the log odds that the claim follows."""
    return [_log_odds(row) for row in classify(ENTAILMENT, pairs, claim_first=False, merit=_log_odds)]


def _log_odds(logits: Array) -> float:
    entails, *others = logits
    return float(entails - np.logaddexp.reduce(others))
