"""Is a nugget in an answer?"""

from collections.abc import Sequence

from assay.judges.local.claims import examine_claims
from assay.judges.local.features import Features, Method
from assay.models.local.hub import VECTORS
from assay.records import Fields


def examine(items: Sequence[Fields]) -> list[Features]:
    return examine_claims([(item["nugget"], item["answer"]) for item in items], most_sentences=2)


METHOD = Method(examine, (VECTORS,), yes=2, batch_size=128, gate=0.28)
