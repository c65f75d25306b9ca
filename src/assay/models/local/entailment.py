"""A large entailment model, as it was published: a second opinion beside the checker's."""

from collections.abc import Sequence

import numpy as np

from assay.models.local.classifier import classify
from assay.models.local.hub import ENTAILMENT
from assay.models.local.runtime import Array


def entailment(pairs: Sequence[tuple[str, str]]) -> list[float]:
    """For each (premise, claim), the log odds that the claim follows."""
    return [_log_odds(row) for row in classify(ENTAILMENT, pairs, claim_first=False, merit=_log_odds)]


def _log_odds(logits: Array) -> float:
    entails, *others = logits
    return float(entails - np.logaddexp.reduce(others))
