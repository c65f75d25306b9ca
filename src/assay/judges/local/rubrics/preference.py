"""Which of two answers is better? Each signal is the first's less the second's, so their order cannot matter."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from assay.errors import AssayError
from assay.judges.local.embedding import embeddings, sentences_of
from assay.judges.local.method import Method
from assay.judges.local.profiles import Profile
from assay.judges.local.rubrics.fluency import writing
from assay.models.local.reranker import relevance
from assay.models.local.runtime import Array
from assay.records import Fields, Label, digest_of
from assay.text.terms import terms, words

TIE = 0.03  # probabilities this close to even are a tie

# Each criterion's other names, whose words may come in any order.
CRITERIA = {
    "overall": ("", "quality", "overall quality"),
    "coverage": ("completeness", "complete", "comprehensiveness", "breadth", "broad coverage"),
    "depth": ("detail", "coverage deep"),
    "relevance": ("relevant", "topicality", "correctness topical"),
}
_MARKERS = re.compile(r" ?\[[\d, ]+\]")


def criterion_of(item: Fields) -> str:
    written = " ".join(sorted(words(item.get("criterion", ""))))
    if known := next((name for name, others in CRITERIA.items() if written in (name, *others)), None):
        return known
    raise AssayError(
        f"The local judge cannot judge by {item['criterion']!r}. It knows {', '.join(CRITERIA)}. "
        "For any other criterion, use --judge openai:MODEL."
    )


def examine(profile: Profile, items: Sequence[Fields]) -> list[dict[str, float]]:
    answers = list(dict.fromkeys((item["question"], text) for item in items for text in _sides(item)))
    written, examined = dict(zip(answers, writing(profile, answers), strict=True)), []
    for item in items:
        first, second = _sides(item)
        one, other = (
            _merits(profile, item["question"], text)
            | written[item["question"], text]
            | {"holds_the_others_facts": _holds(profile, text, rival)}
            for text, rival in ((first, second), (second, first))
        )
        examined.append({f"{criterion_of(item)}.{name}": one[name] - other[name] for name in one})
    return examined


def label(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    labels = []
    for item, signals in zip(items, examine(profile, items), strict=True):
        first, second = _sides(item)
        if digest_of(first) == digest_of(second) or not (first and second):
            value = 1 + bool(first) - bool(second)
            labels.append(
                Label(value, tuple(np.eye(3)[value].tolist()), reason="They are the same, or one is empty.")
            )
        else:
            probabilities = profile.calibration("preference").probabilities(signals)
            lead = probabilities[2] - probabilities[0]
            labels.append(Label(1 if abs(lead) < 2 * TIE else 2 if lead > 0 else 0, probabilities))
    return labels


def _sides(item: Fields) -> list[str]:
    return [_MARKERS.sub("", item[side]).strip() for side in ("first", "second")]


@lru_cache(maxsize=2000)
def _merits(profile: Profile, question: str, answer: str) -> dict[str, float]:
    vectors, [asked] = _vectors(profile, answer), embeddings([question], profile.embedder)
    repeats = np.triu(vectors @ vectors.T, 1).max(0)
    merits = {
        "length": math.log1p(len(answer.split())),
        "terms": math.log1p(len(set(terms(answer)))),
        "facts": math.log1p((vectors @ asked).clip(0) @ (1 - repeats.clip(0.5, 1)) * 2),
        "redundancy": repeats.sum() / max(len(vectors) - 1, 1),
        "on_topic": (vectors @ asked).mean(),
        "relevance": relevance([(question, answer)], profile.reranker)[0],
        "listed": len(re.findall(r"(?:^|\s)(?:[-*•]|\d\.) ", answer)) >= 2,
    }
    return {name: float(value) for name, value in merits.items()}


def _holds(profile: Profile, answer: str, rival: str) -> float:
    """The rival's sentences serve as nuggets."""
    return float((_vectors(profile, rival) @ _vectors(profile, answer).T).max(1).mean())


def _vectors(profile: Profile, answer: str) -> Array:
    return embeddings(sentences_of(answer), profile.embedder)


METHOD = Method(
    label,
    version=1,
    models=("language_model", "reranker", "embedder"),
    calibrations=("preference",),
    is_multilingual=False,
    criterion_of=criterion_of,
)
