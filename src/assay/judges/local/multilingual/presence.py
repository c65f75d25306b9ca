"""Is a nugget in a passage? It is judged as it would be in an answer."""

from collections.abc import Sequence

from assay.judges.local.features import Features, Method
from assay.judges.local.multilingual.reading import MODELS, read_claims, texts_of
from assay.records import Fields


def examine(items: Sequence[Fields]) -> list[Features]:
    texts = (texts_of(item, "nugget", "passage") for item in items)
    return [found.features for found in read_claims([(nugget, [passage]) for nugget, passage in texts])]


METHOD = Method(examine, MODELS, yes=2, batch_size=32, fitted_as="assignment")
