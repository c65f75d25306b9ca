"""Is a nugget in an answer?"""

from collections.abc import Sequence

from assay.judges.local.checking import FOR_A_NUGGET
from assay.judges.local.claims import examine_claims, with_checker
from assay.judges.local.features import Features, Method
from assay.models.local.hub import CHECKER, VECTORS
from assay.records import Fields


def examine(items: Sequence[Fields]) -> list[Features]:
    return examine_claims([(item["nugget"], item["answer"]) for item in items], FOR_A_NUGGET)


METHOD = Method(examine, (VECTORS, CHECKER), yes=2, batch_size=128, look_closer=with_checker, gate=0.15)
FAST = METHOD._replace(gate=0.35)
