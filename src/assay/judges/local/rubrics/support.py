"""Does a passage back up a sentence?"""

from collections.abc import Sequence

from assay.judges.local.checking import FOR_SUPPORT, titled
from assay.judges.local.claims import examine_claims, with_checker, with_second_opinion
from assay.judges.local.features import Features, Method
from assay.models.local.hub import CHECKER, ENTAILMENT, VECTORS
from assay.records import Fields


def examine(items: Sequence[Fields]) -> list[Features]:
    pairs = [(item.get("in_context") or item["sentence"], titled(item)) for item in items]
    return [
        found if found.evidence in item["passage"] else found._replace(evidence="")
        for item, found in zip(items, examine_claims(pairs, FOR_SUPPORT), strict=True)
    ]


METHOD = Method(examine, (VECTORS, CHECKER), yes=2, batch_size=256, look_closer=with_checker, gate=0.05)
FAST = METHOD._replace(gate=0.2)
LARGE = METHOD._replace(look_closer=with_second_opinion, models=(*METHOD.models, ENTAILMENT), batch_size=64)
