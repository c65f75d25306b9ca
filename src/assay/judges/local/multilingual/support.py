"""Does a passage back up a sentence?"""

from collections.abc import Sequence

from assay.judges.local.checking import as_claim, titled
from assay.judges.local.features import Features, Method
from assay.judges.local.multilingual.reading import MODELS, read_claims, texts_of
from assay.records import Fields


def examine(items: Sequence[Fields]) -> list[Features]:
    claims = []
    for item in items:
        sentence, passage = texts_of(item, "sentence", "passage")
        claim = sentence._replace(text=as_claim(item.get("in_context") or sentence.text))
        claims.append((claim, [passage._replace(text=titled(item))]))
    return [
        found.features if found.quote in item["passage"] else found.features._replace(evidence="")
        for item, found in zip(items, read_claims(claims), strict=True)
    ]


METHOD = Method(examine, MODELS, yes=2, batch_size=32)
