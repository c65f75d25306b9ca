"""Which of two answers is better? Each signal is the first's less the second's, so their order cannot matter."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from assay.errors import AssayError
from assay.judges.local.embedding import read, sentences_of
from assay.judges.local.features import Features, Method
from assay.judges.local.rubrics.fluency import writing
from assay.models.local.hub import LANGUAGE, RERANKER, VECTORS
from assay.models.local.reranker import relevance
from assay.models.local.runtime import Array
from assay.records import Fields, digest_of
from assay.text.terms import terms

TIE = 0.03  # chances this close to even are a tie

CRITERIA = {
    "overall": r"|overall|quality|overall quality|quality overall",
    "coverage": r"coverage|completeness|complete|comprehensiveness|breadth|coverage broad|broad coverage",
    "depth": r"depth|detail|coverage deep|deep coverage",
    "relevance": r"relevance|relevant|topicality|correctness topical|topical correctness",
}
_MARKERS = re.compile(r" ?\[[\d, ]+\]")


def criterion_of(item: Fields) -> str:
    written = " ".join(re.findall(r"[a-z]+|[^\W_]", item.get("criterion", "").lower()))
    if known := next((name for name, pattern in CRITERIA.items() if re.fullmatch(pattern, written)), None):
        return known
    raise AssayError(
        f"The local judge cannot judge by {item['criterion']!r}. It knows {', '.join(CRITERIA)}. "
        "For any other criterion, use --judge openai:MODEL."
    )


def examine(items: Sequence[Fields]) -> list[Features]:
    sides = [[_MARKERS.sub("", item[side]).strip() for side in ("first", "second")] for item in items]
    criteria = [criterion_of(item) for item in items]
    answers = list(
        dict.fromkeys(
            (item["question"], text) for item, both in zip(items, sides, strict=True) for text in both
        )
    )
    written = dict(zip(answers, writing(answers), strict=True))
    features = []
    for item, (first, second), criterion in zip(items, sides, criteria, strict=True):
        if digest_of(first) == digest_of(second) or not (first and second):
            position = 1 + bool(first) - bool(second)
            features.append(
                Features({}, "", reason="They are the same, or one is empty.", ruled=(position,), sure=0.99)
            )
            continue
        one, other = (
            _merits(item["question"], side_text)
            | written[item["question"], side_text]
            | {"holds_the_others_facts": _holds(side_text, rival)}
            for side_text, rival in ((first, second), (second, first))
        )
        features.append(Features({f"{criterion}.{name}": one[name] - other[name] for name in one}, ""))
    return features


@lru_cache(maxsize=2000)
def _merits(question: str, answer: str) -> dict[str, float]:
    vectors, asked = _vectors(answer), read([question])[question].vector
    repeats = np.triu(vectors @ vectors.T, 1).max(0)
    merits = {
        "length": math.log1p(len(answer.split())),
        "terms": math.log1p(len(set(terms(answer)))),
        "facts": math.log1p((vectors @ asked).clip(0) @ (1 - repeats.clip(0.5, 1)) * 2),
        "redundancy": repeats.sum() / max(len(vectors) - 1, 1),
        "on_topic": (vectors @ asked).mean(),
        "relevance": relevance([(question, answer)])[0],
        "listed": len(re.findall(r"(?:^|\s)(?:[-*•]|\d\.) ", answer)) >= 2,
    }
    return {name: float(value) for name, value in merits.items()}


def _holds(answer: str, rival: str) -> float:
    """The rival's sentences serve as nuggets."""
    return float((_vectors(rival) @ _vectors(answer).T).max(1).mean())


def _vectors(answer: str) -> Array:
    spans = read(sentences_of(answer))
    return np.array([spans[sentence].vector for sentence in sentences_of(answer)])


def choose(chances: Array) -> int:
    second, _, first = chances
    return 1 if abs(first - second) < 2 * TIE else 2 if first > second else 0


METHOD = Method(
    examine, (LANGUAGE, RERANKER, VECTORS), yes=2, batch_size=32, choose=choose, criterion_of=criterion_of
)
