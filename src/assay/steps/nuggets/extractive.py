"""Draft nuggets with no chat model: pick, from the passages' own statements, those that matter most."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assay.models.source import source_digest
from assay.records import Nugget, Passage, well_formed
from assay.steps.nuggets.statements import SHORT, statements
from assay.text.english import NEGATION
from assay.text.sentences import split_sentences
from assay.text.terms import terms, words

Array = NDArray[Any]

MAX_NUGGETS = 20
VITAL_SHARE = 0.6  # as in NIST assessors' lists
SHORTLIST = 200  # statements that the reranker reads, however many passages there are
OFF_TOPIC = 0.1  # the cosine with the question below which a statement is left out
RELATED = 0.5  # the cosine above which two statements start to back each other, or to repeat each other
SAME = 0.85  # the cosine above which they are one fact, unless a number or a negation differs

_NUMBER = re.compile(
    r"\d.*|zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)"
    r"teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|half|twice|hundred|thousand|[mb]illion|trillion"
)


def settings() -> dict[str, Any]:
    """All that a draft depends on besides its arguments. Loads no model."""
    from assay.models.local.hub import RERANKER, VECTORS

    return {"method": "extractive", "code": source_digest(__name__), "models": [str(VECTORS), str(RERANKER)]}


def draft(
    question: str, passages: Sequence[tuple[Passage, int]], start: Sequence[Nugget] = ()
) -> list[Nugget]:
    """Nuggets for `question`, most important first, from relevant passages and their labels (1 to 3).

    The nuggets in `start` come first, unchanged, and only facts that they lack are added, up to
    `MAX_NUGGETS` in all. The order of `passages` makes no difference.
    """
    from assay.models.local.vectors import embed

    passages = [(Passage(passage.id, well_formed(passage.text)), label) for passage, label in passages]
    found = _gather(passages)
    if not found or len(start) >= MAX_NUGGETS:
        return list(start)
    texts = list(found)
    vectors = embed(texts)
    importance = _importance(question, found, vectors, _spread(passages))

    sources: list[tuple[str, ...]] = []
    chosen: list[str] = []
    repetition = np.zeros(len(texts))
    covered = np.zeros(len(texts), bool)

    def cover(text: str, vector: Array) -> list[int]:
        """Count `text` as said. Returns the statements that are the same fact."""
        cosines = vectors @ vector
        same = [int(i) for i in np.flatnonzero(cosines > RELATED) if _same_fact(text, texts[i], cosines[i])]
        covered[same] = True
        np.maximum(repetition, _closeness(cosines), out=repetition)
        return same

    for nugget, vector in zip(start, embed([nugget.text for nugget in start]), strict=True):
        cover(nugget.text, vector)
    while len(start) + len(chosen) < MAX_NUGGETS:
        # A repeat keeps a little worth: if it is not covered, its number or negation differs.
        gain = np.where(covered, 0, importance * (1 - repetition).clip(0.1))
        best = int(gain.argmax())
        if gain[best] <= 0:
            break
        same = [best, *cover(texts[best], vectors[best])]
        chosen.append(texts[best])
        sources.append(tuple(dict.fromkeys(source for i in same for source in found[texts[i]])))

    vital = math.ceil(VITAL_SHARE * (len(start) + len(chosen))) - sum(nugget.vital for nugget in start)
    return [*start, *(Nugget(text, rank < vital, sources[rank]) for rank, text in enumerate(chosen))]


def _gather(passages: Sequence[tuple[Passage, int]]) -> dict[str, dict[str, int]]:
    """Each distinct statement, with the ids and labels of the passages that make it, best first."""
    found: dict[str, dict[str, int]] = {}
    wordings: dict[tuple[str, ...], str] = {}
    for passage, label in sorted(passages, key=lambda pair: (-pair[1], pair[0].id)):
        for text in statements(passage.text):
            found.setdefault(wordings.setdefault(tuple(words(text)), text), {})[passage.id] = label
    return found


def _importance(
    question: str, found: dict[str, dict[str, int]], vectors: Array, spread: Counter[str]
) -> Array:
    """Agreement × label × salience × brevity × relevance to the question; 0 off the shortlist."""
    from assay.models.local.reranker import relevance
    from assay.models.local.vectors import embed

    texts = list(found)
    asked = set(terms(question))
    labels = np.array([max(sources.values()) for sources in found.values()])
    brevity = np.array([min(1, SHORT / len(text.split())) for text in texts])
    salience = np.array([_salience(set(terms(text)) - asked, spread) for text in texts])
    prior = (1 + _agreement(found, vectors)) * labels.clip(1) * (salience * brevity) ** 2

    nearness = vectors @ embed([question])[0]
    shortlist = np.argsort(-prior * nearness, kind="stable")[:SHORTLIST]
    shortlist = shortlist[nearness[shortlist] > OFF_TOPIC]
    logits = relevance([(question, texts[i]) for i in shortlist])
    importance = np.zeros(len(texts))
    # The reranker is sure of itself on whole passages, but one fact seldom answers a question: soften it.
    importance[shortlist] = prior[shortlist] / (1 + np.exp(-logits / 4))
    return importance


def _spread(passages: Sequence[tuple[Passage, int]]) -> Counter[str]:
    """How many passages use each term. A sentence that several of them hold counts once."""
    spread: Counter[str] = Counter()
    seen: set[str] = set()
    for passage in sorted((passage for passage, _ in passages), key=lambda passage: passage.id):
        fresh = set(split_sentences(passage.text)) - seen
        spread.update({term for sentence in fresh for term in terms(sentence)})
        seen |= fresh
    return spread


def _salience(news: set[str], spread: Counter[str]) -> float:
    """How widely used the terms are that a statement adds to the question. Fewer than three tell little."""
    return math.fsum(math.log1p(spread[term]) for term in news) / max(len(news), 3)


def _agreement(found: dict[str, dict[str, int]], vectors: Array) -> Array:
    """How many other passages say something like each statement.

    A statement speaks only for the first passage that has it, so overlapping segments of one document, and
    pages copied from each other, do not vouch for themselves.
    """
    speakers = np.array([next(iter(sources)) for sources in found.values()])
    agreement = np.zeros(len(found))
    for speaker in np.unique(speakers):
        backing = _closeness((vectors @ vectors[speakers == speaker].T).max(axis=1))
        agreement += backing * [speaker not in sources for sources in found.values()]
    return agreement


def _closeness(cosines: Array) -> Array:
    """From 0 for statements that are merely on one subject, to 1 for those that say the same."""
    return np.asarray(((cosines - RELATED) / (SAME - RELATED)).clip(0, 1))


def _same_fact(said: str, other: str, cosine: float) -> bool:
    """Vectors hardly see numbers and negations, so those are compared as words."""
    alike = cosine >= SAME or set(terms(other)) <= set(terms(said))
    return alike and _particulars(said) == _particulars(other)


def _particulars(text: str) -> tuple[set[str], bool]:
    numbers = {word.replace(",", "") for word in words(text) if _NUMBER.fullmatch(word)}
    return numbers, bool(NEGATION.search(text))
