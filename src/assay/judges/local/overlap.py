"""Measures how many of a claim's terms a text contains. Rare words weigh more, by their rank in a vocabulary."""

import math
from collections.abc import Iterable
from functools import lru_cache

from assay.models.local.hub import EMBEDDER
from assay.models.local.runtime import token_ids
from assay.text.parsing import segments
from assay.text.terms import STOP_WORDS, stem, terms, words

FIRST_WORD_ID = 1996  # the vocabulary lists symbols first, and then words from the most common down
RARE_TERM_WEIGHT = 7.5  # for a word that is not in the vocabulary
TYPICAL_TERM_WEIGHT = 5


@lru_cache(maxsize=1024)
def term_weights(text: str) -> dict[str, float]:
    return {stem(word): _rarity(word) for word in words(text) if word not in STOP_WORDS}


def missing_weight(claim: str, texts: Iterable[str]) -> float:
    """Return the total weight of the claim's terms that none of the texts contains."""
    present = [term_weights(text) for text in texts]
    return sum(weight for term, weight in term_weights(claim).items() if all(term not in p for p in present))


def log_weight(weight: float) -> float:
    """Compress a total weight of terms into a feature, so that each further term counts for less."""
    return math.log1p(weight / TYPICAL_TERM_WEIGHT)


def term_recall(claim: str, texts: Iterable[str]) -> float:
    """Return the weighted fraction of the claim's terms that the texts contain. It is 1 if the claim has no terms."""
    return 1 - missing_weight(claim, texts) / (sum(term_weights(claim).values()) or 1)


def closest_sentences(claim: str, text: str) -> list[str]:
    """Return the text's sentences, list items and table rows as written, sorted by their overlap with the claim."""
    weights, parts = term_weights(claim), _terms_by_segment(text)
    return sorted(parts, key=lambda part: -sum(weights[term] for term in weights if term in parts[part]))


@lru_cache(maxsize=256)
def _terms_by_segment(text: str) -> dict[str, set[str]]:
    """Return each segment's terms, including those of its headings."""
    claims = (part for part in segments(text) if not part.is_heading)
    return {part.text: set(terms(part.in_context or part.text)) for part in claims} or {"": set()}


@lru_cache(maxsize=100_000)
def _rarity(word: str) -> float:
    ids = token_ids(EMBEDDER, word)
    return math.log(max(ids[0] - FIRST_WORD_ID, 0) + 100) - 3 if len(ids) == 1 else RARE_TERM_WEIGHT
