"""Whether one text follows from another."""

from collections.abc import Sequence

import numpy as np

from assay.models.local.classifier import classify, config_of
from assay.models.local.hub import ENTAILMENT
from assay.models.local.runtime import Array

CLASSES = ("entailment", "neutral", "contradiction")


def entailment(pairs: Sequence[tuple[str, str]]) -> Array:
    """Logits in the order of CLASSES for each (premise, claim).

    A long premise counts by the window that entails most, and a long claim by the one that is entailed least.
    """
    if not pairs:
        return np.empty((0, len(CLASSES)), np.float32)
    columns = {name.lower(): int(column) for column, name in config_of(ENTAILMENT)["id2label"].items()}
    order = [columns[name] for name in CLASSES]

    def merit(logits: Array) -> float:
        return float(logits[order[0]] - np.logaddexp.reduce(logits))

    return np.array(classify(ENTAILMENT, pairs, claim_first=False, merit=merit))[:, order]
