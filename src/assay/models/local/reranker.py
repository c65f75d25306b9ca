"""How well a passage answers a question."""

from collections.abc import Sequence

import numpy as np

from assay.models.local.classifier import classify
from assay.models.local.hub import RERANKER, Model
from assay.models.local.runtime import Array


def relevance(pairs: Sequence[tuple[str, str]], model: Model = RERANKER) -> Array:
    """A logit for each (question, passage), from about -11 to 11. A long passage gets its best window's."""
    logits = classify(model, pairs, claim_first=True, merit=lambda logit: float(logit[0]))
    return np.array(logits, np.float32).reshape(len(pairs))
