"""Do two statements contradict each other? No public labels fit this, so it is the entailment model and rules."""

from collections.abc import Sequence

import numpy as np

from assay.judges.local.features import Features, Method
from assay.judges.local.vetoes import clashes
from assay.models.local.entailment import entailment
from assay.models.local.hub import ENTAILMENT
from assay.models.local.runtime import Array
from assay.records import Fields

ALIKE = 0.75  # the cosine below which two statements are not taken to be about one thing
SURE = 0.9  # of contradiction, in both directions


def suspects(texts: Sequence[str], vectors: Array, most: int) -> list[tuple[int, int]]:
    """The pairs worth a judge's look, likeliest first: nearly the same words, and yet not the same."""
    cosines = np.triu(vectors @ vectors.T, 1)
    close = sorted(zip(*np.nonzero(cosines >= ALIKE), strict=True), key=lambda pair: -cosines[pair])
    return [(int(a), int(b)) for a, b in close[: 50 * most] if clashes(texts[a], texts[b])][:most]


def contradiction(logits: Sequence[Array]) -> float:
    """The least chance of it, over a pair's two orders."""
    return min(float(np.exp(row[2] - np.logaddexp.reduce(row))) for row in logits)


def examine(items: Sequence[Fields]) -> list[Features]:
    pairs = [(item["statement"], item["other"]) for item in items]
    logits = entailment([*pairs, *(pair[::-1] for pair in pairs)])
    features = []
    for pair, *both in zip(pairs, logits, logits[len(pairs) :], strict=False):
        # The model also calls statements about two different things contradictory.
        why = contradiction(both) >= SURE and clashes(*pair)
        features.append(Features({}, "", reason=why or "", ruled=(int(bool(why)),), sure=0.6 if why else 0.9))
    return features


METHOD = Method(examine, (ENTAILMENT,), yes=1, batch_size=64)
