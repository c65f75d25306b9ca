"""Does a passage answer a question?"""

import math
from collections.abc import Sequence

from assay.judges.local.embedding import read, sentences_of
from assay.judges.local.features import Features, Method
from assay.judges.local.matching import match, rarities_of
from assay.models.local.hub import READER, RERANKER, VECTORS
from assay.models.local.reranker import relevance
from assay.models.local.yes_no import answers
from assay.records import Fields
from assay.text.terms import terms

SHORTEST, LONGEST = 30, 100  # in terms; the fitted passages say little about lengths outside these
BRIEF, ON_THE_SUBJECT = 20, 0.45  # in terms, and as a cosine
# "Unrelated" drops a passage from nugget drafting; and "answers" is common, though seldom the likeliest.
LEANING = (0.7, 1, 1, 1.4)


def examine(items: Sequence[Fields]) -> list[Features]:
    pairs = [(item["question"], item["passage"]) for item in items]
    spans = read(text for question, passage in pairs for text in (question, *sentences_of(passage)))
    features = []
    for (question, passage), logit in zip(pairs, relevance(pairs).tolist(), strict=True):
        sentences = [spans[sentence] for sentence in sentences_of(passage)]
        matched, chosen, _ = match(spans[question], sentences, 2)
        rarities, held = rarities_of(question), terms(passage)
        signals = {
            "reranker": logit,
            # Most of what is retrieved scores above 0, so the top tells most.
            "reranker_sure": max(logit, 0) ** 2,
            "terms_in_text": sum(rarities[term] for term in rarities if term in held)
            / (sum(rarities.values()) or 1),
            "tokens_in_evidence": matched["tokens_in_evidence"],
            "cosine": max(float(sentence.vector @ spans[question].vector) for sentence in sentences),
            "length": math.log(min(max(len(held), SHORTEST), LONGEST)),
        }
        # The reranker takes a sentence or two that lack the question's own words to be about something else.
        is_related = len(held) < BRIEF and signals["cosine"] >= ON_THE_SUBJECT and logit < 0
        ruled = (1, 2, 3) if is_related else ()
        features.append(Features(signals, sentences[chosen[0]].text, ruled=ruled, sure=0.7))
    return features


def examine_closely(items: Sequence[Fields]) -> list[Features]:
    odds = answers([(item["question"], item["passage"]) for item in items]).tolist()
    return [
        features._replace(signals=features.signals | {"reader": log_odds})
        for features, log_odds in zip(examine(items), odds, strict=True)
    ]


METHOD = Method(examine, (RERANKER, VECTORS), yes=2, batch_size=32, leaning=LEANING)
LARGE = METHOD._replace(examine=examine_closely, models=(*METHOD.models, READER), batch_size=16)
