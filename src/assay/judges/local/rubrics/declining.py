"""Does an answer decline to answer?"""

from collections.abc import Sequence

from assay.judges.local import finding
from assay.judges.local.features import Features, Method
from assay.judges.local.refusing import refusal_in
from assay.records import Fields


def examine(items: Sequence[Fields]) -> list[Features]:
    found = (refusal_in(item["question"], item["answer"]) for item in items)
    return [
        Features({}, one.evidence, reason=one.reason, ruled=(int(one.declines),), sure=one.sure)
        for one in found
    ]


METHOD = Method(examine, finding.MODELS, yes=1, batch_size=32, borrowed=finding.numbers)
