"""Does a passage back up a sentence?"""

from collections.abc import Sequence

from assay.judges.local.claims import examine_claims
from assay.judges.local.features import Features, Method
from assay.models.local.hub import VECTORS
from assay.records import Fields


def examine(items: Sequence[Fields]) -> list[Features]:
    return examine_claims([(item["sentence"], item["passage"]) for item in items], most_sentences=3)


METHOD = Method(examine, (VECTORS,), yes=2, batch_size=48)
