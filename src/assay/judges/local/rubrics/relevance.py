"""Does a passage answer a question?"""

import math
from collections.abc import Sequence

from assay.judges.local.embedding import read, sentences_of
from assay.judges.local.features import Features, Method
from assay.judges.local.lexicons import rarities_of
from assay.judges.local.matching import match
from assay.models.local.hub import READER, RERANKER, VECTORS, Model
from assay.models.local.reranker import relevance
from assay.models.local.yes_no import answers
from assay.records import Fields
from assay.text.follow_ups import with_last_question
from assay.text.reading import statements_in
from assay.text.terms import terms

SHORTEST, LONGEST = 30, 100  # in terms; the fitted passages say little about lengths outside these
MOST_CELLS = 8
BRIEF, ON_THE_SUBJECT = 20, 0.45  # in terms, and as a cosine
# "Unrelated" drops a passage from nugget drafting; and "answers" is common, though seldom the likeliest.
LEANING = (0.7, 1, 1, 1.4)


def examine(items: Sequence[Fields]) -> list[Features]:
    pairs = best_pairs(items)
    spans = read(text for question, passage in pairs for text in (question, *sentences_of(passage)))
    features = []
    for (question, passage), logit in zip(pairs, relevance(pairs).tolist(), strict=True):
        sentences = [spans[sentence] for sentence in sentences_of(passage)]
        matched, chosen, _ = match(spans[question], sentences, 2)
        logit = max([logit, *of_cells(question, passage)])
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


def best_pairs(items: Sequence[Fields], model: Model = RERANKER) -> list[tuple[str, str]]:
    """A follow-up is read alone, or after the question before it, whichever the passage fits better."""

    def pair(item: Fields) -> tuple[str, str]:
        alone = item["question"], item["passage"]
        if not item.get("history"):
            return alone
        both = [alone, (with_last_question(item["question"], item["history"]), item["passage"])]
        return both[int(relevance(both, model).argmax())]

    return list(map(pair, items))


def of_cells(question: str, passage: str, model: Model = RERANKER) -> list[float]:
    """The reranker makes little of a table or a record, and much of one cell that is spelled out."""
    cells = [statement.alone for statement in statements_in(passage) if statement.kind in ("cell", "value")]
    asked = set(terms(question))
    nearest = sorted(cells, key=lambda cell: -len(asked & set(terms(cell))))[:MOST_CELLS]
    return [float(logit) for logit in relevance([(question, cell) for cell in nearest], model)]


def examine_closely(items: Sequence[Fields]) -> list[Features]:
    odds = answers(best_pairs(items)).tolist()
    return [
        features._replace(signals=features.signals | {"reader": log_odds})
        for features, log_odds in zip(examine(items), odds, strict=True)
    ]


METHOD = Method(examine, (RERANKER, VECTORS), yes=2, batch_size=32, leaning=LEANING)
LARGE = METHOD._replace(examine=examine_closely, models=(*METHOD.models, READER), batch_size=16)
