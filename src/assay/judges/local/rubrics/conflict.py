"""Do two statements contradict each other? No public labels fit this, so the checker's word is taken as it is."""

from collections.abc import Sequence

import numpy as np

from assay.judges.local.clashes import clashes
from assay.judges.local.features import Features, Method
from assay.models.local.checker import CONTRADICTED, FULL, check
from assay.models.local.hub import CHECKER
from assay.models.local.runtime import Array
from assay.records import Fields

ALIKE = 0.75  # the cosine below which two statements are not taken to be about one thing
SURE = 0.5


def suspects(texts: Sequence[str], vectors: Array, most: int) -> list[tuple[int, int]]:
    """The pairs worth a judge's look, likeliest first: nearly the same words, and yet not the same."""
    cosines = np.triu(vectors @ vectors.T, 1)
    close = sorted(zip(*np.nonzero(cosines >= ALIKE), strict=True), key=lambda pair: -cosines[pair])
    return [(int(a), int(b)) for a, b in close[: 50 * most] if clashes(texts[a], texts[b])][:most]


def conflicts(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """For each pair, how it conflicts; empty if it does not. Statements about two different things never do."""
    chances = np.exp(check([*pairs, *(pair[::-1] for pair in pairs)])).reshape(2, len(pairs), 4).max(0)
    # Where one statement says more than the other, the checker sees the contradiction in one direction only.
    is_conflict = (chances[:, CONTRADICTED] >= SURE) & (chances[:, FULL] < SURE)
    return [clashes(*pair) if is_so else "" for pair, is_so in zip(pairs, is_conflict, strict=True)]


def examine(items: Sequence[Fields]) -> list[Features]:
    return [
        Features({}, "", reason=why, ruled=(int(bool(why)),), sure=0.6 if why else 0.9)
        for why in conflicts([(item["statement"], item["other"]) for item in items])
    ]


METHOD = Method(examine, (CHECKER,), yes=1, batch_size=64)
