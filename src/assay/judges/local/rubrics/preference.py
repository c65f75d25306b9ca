"""Judges which of two answers is better. Features are differences between the two, so their order has no effect."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from assay.errors import AssayError
from assay.judges.local.embedding import distinct_sentences, embeddings
from assay.judges.local.method import Method
from assay.judges.local.profiles import JudgeProfile
from assay.judges.local.rubrics import fluency
from assay.models.local.reranker import relevance
from assay.records import Fields, Label, digest_of
from assay.text.terms import terms, words
from assay.wording import argument

TIE_MARGIN = 0.06  # two answers tie if their probabilities of being better differ by less than this

# Each criterion has other names. Their words are sorted here, and the user may write them in any order.
CRITERIA = {
    "overall": ("", "quality", "overall quality"),
    "coverage": ("completeness", "complete", "comprehensiveness", "breadth", "broad coverage"),
    "depth": ("detail", "coverage deep"),
    "relevance": ("relevant", "topicality", "correctness topical"),
}
_CITATION_MARKER = re.compile(r" ?\[[\d, ]+\]")


def standard_criterion(criterion: str) -> str:
    """Return the name in CRITERIA for a user's criterion, or raise AssayError if there is none."""
    written = " ".join(sorted(words(criterion)))
    for name, other_names in CRITERIA.items():
        if written in (name, *other_names):
            return name
    raise AssayError(
        f"The local judge cannot judge by {criterion!r}. It knows {', '.join(CRITERIA)}. "
        f"For any other criterion, use {argument('judge', 'openai:MODEL')}."
    )


def examine(profile: JudgeProfile, items: Sequence[Fields]) -> list[dict[str, float]]:
    pairs = list(dict.fromkeys((item["question"], answer) for item in items for answer in _answers(item)))
    answers = [{"question": question, "answer": answer} for question, answer in pairs]
    style = dict(zip(pairs, fluency.examine(profile, answers), strict=True))
    by_answer = {pair: {**_content_features(profile, *pair), **style[pair]} for pair in pairs}
    examined = []
    for item in items:
        first, second = (by_answer[item["question"], answer] for answer in _answers(item))
        a, b = (embeddings(distinct_sentences(answer), profile.embedder) for answer in _answers(item))
        differences = {name: first[name] - second[name] for name in first}
        # Each answer's sentences serve as nuggets for the other.
        first_covers, second_covers = float((b @ a.T).max(1).mean()), float((a @ b.T).max(1).mean())
        differences["holds_the_others_facts"] = first_covers - second_covers
        criterion = standard_criterion(item.get("criterion", ""))
        examined.append({f"{criterion}.{name}": difference for name, difference in differences.items()})
    return examined


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    return [_label(profile, *pair) for pair in zip(items, examine(profile, items), strict=True)]


def _label(profile: JudgeProfile, item: Fields, features: dict[str, float]) -> Label:
    first, second = _answers(item)
    if digest_of(first) == digest_of(second) or not (first and second):
        value = 1 + bool(first) - bool(second)
        return Label(value, tuple(np.eye(3)[value].tolist()), reason="They are the same, or one is empty.")
    probabilities = profile.calibration("preference").probabilities(features)
    lead = probabilities[2] - probabilities[0]
    return Label(1 if abs(lead) < TIE_MARGIN else 2 if lead > 0 else 0, probabilities)


def _answers(item: Fields) -> list[str]:
    return [_CITATION_MARKER.sub("", item[side]).strip() for side in ("first", "second")]


@lru_cache(maxsize=2000)
def _content_features(profile: JudgeProfile, question: str, answer: str) -> dict[str, float]:
    embedded = embeddings(distinct_sentences(answer), profile.embedder)
    to_question = embedded @ embeddings([question], profile.embedder)[0]
    to_earlier = np.triu(embedded @ embedded.T, 1).max(0)  # each sentence's similarity to earlier ones
    features = {
        "length": math.log1p(len(answer.split())),
        "terms": math.log1p(len(set(terms(answer)))),
        "facts": math.log1p(to_question.clip(0) @ (1 - to_earlier.clip(0.5, 1)) * 2),
        "redundancy": to_earlier.sum() / max(len(embedded) - 1, 1),
        "on_topic": to_question.mean(),
        "relevance": relevance([(question, answer)], profile.reranker)[0],
        "listed": len(re.findall(r"(?:^|\s)(?:[-*•]|\d\.) ", answer)) >= 2,
    }
    return {name: float(value) for name, value in features.items()}


METHOD = Method(
    label,
    version=1,
    calibrations=("preference",),
    models=("language_model", "reranker", "embedder"),
    is_multilingual=False,
    check_criterion=standard_criterion,
)
