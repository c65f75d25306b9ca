"""Claims, refusals, courtesies and questions, in whatever language an item is."""

from collections.abc import Sequence

from assay.judges.local import claims, concluding
from assay.judges.local.multilingual import declining, kinds
from assay.models.local.checker import Kind
from assay.models.local.language import languages_in
from assay.records import Fields


def kinds_in(item: Fields, sentences: Sequence[str]) -> list[Kind]:
    return kinds.kinds_of(sentences) if languages_in(item) else claims.kinds_of(sentences)


def is_refusal(item: Fields) -> bool:
    """Of its `answer`, to its `question`."""
    if languages_in(item):
        return declining.declines(item["question"], item["answer"])
    return concluding.declines(item["answer"])
