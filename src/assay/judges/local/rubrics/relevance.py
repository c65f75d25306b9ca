"""Does a passage answer a question?"""

import math
from collections.abc import Sequence

from assay.judges.local.calibration import Features
from assay.judges.local.embedding import embeddings, sentences_of
from assay.judges.local.method import Method
from assay.judges.local.overlap import closest_sentences, term_recall
from assay.judges.local.profiles import Profile
from assay.models.local.reranker import relevance
from assay.records import Fields, Label
from assay.text.follow_ups import with_last_question
from assay.text.parsing import statements_in
from assay.text.terms import terms

SHORTEST, LONGEST = 30, 100  # in terms; the fitted passages say little about lengths outside these
BRIEF = 15  # in terms; shorter passages have weights of their own
MOST_CELLS = 8
# "Unrelated" drops a passage from nugget drafting; and "answers" is common, though seldom the likeliest.
CLASS_WEIGHTS = (0.7, 1, 1, 1.4)


def examine(profile: Profile, items: Sequence[Fields]) -> list[tuple[Features, str]]:
    """Return each item's signals, and the passage's sentence that is closest to the question."""
    pairs = [(_question_for(profile, item), item["passage"]) for item in items]
    embeddings(
        (text for asked, passage in pairs for text in (asked, *sentences_of(passage))), profile.embedder
    )
    examined: list[tuple[Features, str]] = []
    for (question, passage), logit in zip(pairs, relevance(pairs, profile.reranker).tolist(), strict=True):
        vectors = embeddings([question, *sentences_of(passage)], profile.embedder)
        cosines = vectors[1:] @ vectors[0]
        logit = max([logit, *_of_cells(profile, question, passage)])
        signals = {
            "reranker": logit,
            "reranker_sure": max(logit, 0)
            ** 2,  # most of what is retrieved scores above 0, so the top tells most
            "overlap": term_recall(question, [passage]),
            "overlap.sentence": term_recall(question, closest_sentences(question, passage)[:1]),
            "cosine": float(cosines.max()),
            "length": math.log(min(max(len(terms(passage)), SHORTEST), LONGEST)),
        }
        # The reranker takes a sentence or two that lack the question's own words to be about something else.
        if len(terms(passage)) < BRIEF:
            signals = {f"brief.{name}": value for name, value in signals.items()}
        examined.append((signals, sentences_of(passage)[cosines.argmax()]))
    return examined


def label(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    calibration, labels = profile.calibration("relevance"), []
    for signals, closest in examine(profile, items):
        probabilities = calibration.probabilities(signals)
        labels.append(Label(calibration.choose(probabilities, CLASS_WEIGHTS), probabilities, closest))
    return labels


def _question_for(profile: Profile, item: Fields) -> str:
    """A follow-up is read alone, or after the question before it, whichever the passage fits better."""
    if not item.get("history"):
        return str(item["question"])
    both: list[str] = [item["question"], with_last_question(item["question"], item["history"])]
    return both[relevance([(question, item["passage"]) for question in both], profile.reranker).argmax()]


def _of_cells(profile: Profile, question: str, passage: str) -> list[float]:
    """The reranker makes little of a table or a record, and much of one cell that is spelled out."""
    cells = [statement.alone for statement in statements_in(passage) if statement.kind in ("cell", "value")]
    nearest = sorted(cells, key=lambda cell: -term_recall(question, [cell]))[:MOST_CELLS]
    return [float(logit) for logit in relevance([(question, cell) for cell in nearest], profile.reranker)]


METHOD = Method(label, version=1, models=("reranker", "embedder"), calibrations=("relevance",))
