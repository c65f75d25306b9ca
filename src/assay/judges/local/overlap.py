"""How much of a claim's wording a text holds. Rare words weigh more, by their rank in a model's vocabulary."""

import math
from collections.abc import Iterable
from functools import lru_cache

from assay.models.local.hub import EMBEDDER
from assay.models.local.runtime import token_ids
from assay.text.parsing import segments
from assay.text.terms import STOP_WORDS, stem, terms, words

FIRST_WORD = 1996  # the vocabulary lists symbols, then words from the most common down
RAREST = 7.5
TYPICAL_TERM_WEIGHT = 5  # of one term


@lru_cache(maxsize=1024)
def term_weights(text: str) -> dict[str, float]:
    return {stem(word): _rarity(word) for word in words(text) if word not in STOP_WORDS}


def missing_weight(claim: str, texts: Iterable[str]) -> float:
    """Return the weight of the claim's terms that none of the texts has."""
    held = [term_weights(text) for text in texts]
    return sum(weight for term, weight in term_weights(claim).items() if not any(term in one for one in held))


def log_weight(weight: float) -> float:
    """Return a weight of terms on the scale of the calibrations, where each further term counts for less."""
    return math.log1p(weight / TYPICAL_TERM_WEIGHT)


def term_recall(claim: str, texts: Iterable[str]) -> float:
    """Return the share of the claim's terms, by weight, that the texts have. It is 1 for a claim with none."""
    return 1 - missing_weight(claim, texts) / (sum(term_weights(claim).values()) or 1)


def closest_sentences(claim: str, text: str) -> list[str]:
    """Return the text's sentences, items and rows as they are written, those with most of the claim's terms first."""
    weights, parts = term_weights(claim), _parts(text)
    return sorted(parts, key=lambda part: -sum(weights[term] for term in weights if term in parts[part]))


@lru_cache(maxsize=256)
def _parts(text: str) -> dict[str, set[str]]:
    """A row or an item has the terms of its headings too."""
    parts = ((text[part.start : part.end], part.in_context) for part in segments(text) if not part.is_heading)
    return {written: set(terms(in_context or written)) for written, in_context in parts} or {"": set()}


@lru_cache(maxsize=100_000)
def _rarity(word: str) -> float:
    ids = token_ids(EMBEDDER, word)
    return math.log(max(ids[0] - FIRST_WORD, 0) + 100) - 3 if len(ids) == 1 else RAREST
