"""Does a passage answer a question?"""

from collections.abc import Sequence

from assay.judges.local.embedding import read, sentences_of
from assay.judges.local.features import Features, Method
from assay.judges.local.lexicons import MULTILINGUAL
from assay.judges.local.multilingual.reading import texts_of
from assay.judges.local.rubrics.relevance import LEANING, best_pairs, of_cells
from assay.models.local.hub import MULTILINGUAL_RERANKER, MULTILINGUAL_VECTORS
from assay.models.local.language import ENGLISH
from assay.models.local.reranker import relevance
from assay.records import Fields


def examine(items: Sequence[Fields]) -> list[Features]:
    pairs, features = best_pairs(items, MULTILINGUAL_RERANKER), []
    spans = read(
        (text for question, passage in pairs for text in (question, *sentences_of(passage))), MULTILINGUAL
    )
    for item, (question, passage), logit in zip(
        items, pairs, relevance(pairs, MULTILINGUAL_RERANKER).tolist(), strict=True
    ):
        logit = max([logit, *of_cells(question, passage, MULTILINGUAL_RERANKER)])
        cosines = {text: float(spans[text].vector @ spans[question].vector) for text in sentences_of(passage)}
        signals = {"reranker": logit, "reranker_above_0": max(logit, 0), "cosine": max(cosines.values())}
        # The reranker is less sure in other languages than in English, and less still across two.
        asked, told = (text.language for text in texts_of(item, "question", "passage"))
        signals |= {"not_english": float({asked, told} != {ENGLISH}), "across": float(asked != told)}
        features.append(Features(signals, max(cosines, key=cosines.__getitem__)))
    return features


METHOD = Method(examine, (MULTILINGUAL_RERANKER, MULTILINGUAL_VECTORS), yes=2, batch_size=32, leaning=LEANING)
