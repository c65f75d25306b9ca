"""Judges whether a passage answers a question."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from assay.judges.local.calibration import Features
from assay.judges.local.embedding import distinct_sentences, embeddings
from assay.judges.local.method import Method
from assay.judges.local.overlap import closest_sentences, term_recall
from assay.judges.local.profiles import JudgeProfile
from assay.models.local.reranker import relevance
from assay.records import Fields, Label
from assay.text.follow_ups import with_last_question
from assay.text.parsing import statements_in
from assay.text.terms import terms

MIN_LENGTH_TERMS, MAX_LENGTH_TERMS = 30, 100  # the calibration saw few passages outside this range
SHORT_PASSAGE_TERMS = 15  # shorter passages have their own weights in the calibration
MAX_CELLS = 8
# "Unrelated" drops a passage from nugget drafting, and "answers" is common but seldom the most probable class.
CLASS_WEIGHTS = (0.7, 1, 1, 1.4)


def examine(profile: JudgeProfile, items: Sequence[Fields]) -> list[tuple[Features, str]]:
    """Return each item's features, and the passage's sentence that is closest to the question."""
    pairs = [(_question(profile, item), item["passage"]) for item in items]
    texts = [[question, *distinct_sentences(passage)] for question, passage in pairs]
    embeddings((text for group in texts for text in group), profile.embedder)  # fills the cache in one batch
    logits, examined = relevance(pairs, profile.reranker).tolist(), list[tuple[Features, str]]()
    for (question, passage), group, logit in zip(pairs, texts, logits, strict=True):
        embedded, length = embeddings(group, profile.embedder), len(terms(passage))
        cosines = embedded[1:] @ embedded[0]
        logit = max([logit, *_cell_logits(profile, question, passage)])
        features = {
            "reranker": logit,
            "reranker_sure": max(logit, 0) ** 2,  # most retrieved passages score above 0
            "overlap": term_recall(question, [passage]),
            "overlap.sentence": term_recall(question, closest_sentences(question, passage)[:1]),
            "cosine": float(cosines.max()),
            "length": math.log(min(max(length, MIN_LENGTH_TERMS), MAX_LENGTH_TERMS)),
        }
        # The reranker takes a sentence or two that lack the question's own words to be about something else.
        if length < SHORT_PASSAGE_TERMS:
            features = {f"brief.{name}": value for name, value in features.items()}
        examined.append((features, group[1 + cosines.argmax()]))
    return examined


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    calibration, examined = profile.calibration("relevance"), examine(profile, items)
    return [replace(calibration.label(features, CLASS_WEIGHTS), evidence=best) for features, best in examined]


def _question(profile: JudgeProfile, item: Fields) -> str:
    """Return a follow-up question alone or with the previous question, whichever the passage matches better."""
    if not item.get("history"):
        return str(item["question"])
    both: list[str] = [item["question"], with_last_question(item["question"], item["history"])]
    return both[relevance([(question, item["passage"]) for question in both], profile.reranker).argmax()]


def _cell_logits(profile: JudgeProfile, question: str, passage: str) -> list[float]:
    """Score the closest cells one by one, since the reranker reads a whole table or JSON record poorly."""
    cells = [statement.alone for statement in statements_in(passage) if statement.kind in ("cell", "value")]
    closest = sorted(cells, key=lambda cell: -term_recall(question, [cell]))[:MAX_CELLS]
    return [float(logit) for logit in relevance([(question, cell) for cell in closest], profile.reranker)]


METHOD = Method(label, version=1, calibrations=("relevance",), models=("reranker", "embedder"))
