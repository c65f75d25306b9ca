"""Is a nugget in an answer?"""

from collections.abc import Sequence

from assay.judges.local.checking import FOR_A_NUGGET
from assay.judges.local.claims import examine_claims, with_checker, with_second_opinion
from assay.judges.local.features import Features, Method
from assay.models.local.hub import CHECKER, ENTAILMENT, VECTORS
from assay.records import Fields


def examine(items: Sequence[Fields]) -> list[Features]:
    return examine_claims([(item["nugget"], item["answer"]) for item in items], FOR_A_NUGGET)


METHOD = Method(examine, (VECTORS, CHECKER), yes=2, batch_size=512, look_closer=with_checker, gate=0.15)
FAST = METHOD._replace(gate=0.35)
LARGE = METHOD._replace(look_closer=with_second_opinion, models=(*METHOD.models, ENTAILMENT), batch_size=64)
