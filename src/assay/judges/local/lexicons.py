"""How much each word and token of a claim weighs. A model's vocabulary tells, where frequency would need a corpus."""

import json
import math
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from assay.models.local.hub import MULTILINGUAL_VECTORS, VECTORS, Model
from assay.models.local.runtime import Array, token_ids, tokenizer_of
from assay.text.english import STOP_WORDS
from assay.text.terms import stem, terms, words

FIRST_WORD = 1996  # the English vocabulary lists symbols, then words from the most common down
RAREST = 7.5
COMMON = 7  # the surprisal of a language's commonest words, among all the languages of a vocabulary
STEM = 5  # letters, which stand for a word in any language


class Lexicon(NamedTuple):
    model: Model  # of vectors
    terms: Callable[[str], list[str]]
    rarities: Callable[[str], dict[str, float]]  # of a text's terms
    token_weights: Callable[[], Array]


@lru_cache(maxsize=4096)
def rarities_of(text: str) -> dict[str, float]:
    """Each English term's weight, by its rank in the vocabulary."""
    ids = {word: token_ids(VECTORS, word) for word in words(text) if word not in STOP_WORDS}
    return {stem(word): _rarity(tokens[0]) if len(tokens) == 1 else RAREST for word, tokens in ids.items()}


def _rarity(token_id: int) -> float:
    return math.log(max(token_id - FIRST_WORD, 0) + 100) - 3


@cache
def token_weights() -> Array:
    vocabulary = tokenizer_of(VECTORS).get_vocab()
    weights = np.zeros(len(vocabulary))
    for token, token_id in vocabulary.items():
        if token.removeprefix("##").isalnum() and token not in STOP_WORDS:
            weights[token_id] = _rarity(token_id) * (0.5 if token.startswith("##") else 1)
    return weights


@lru_cache(maxsize=256)
def _beginnings(text: str) -> list[str]:
    return [word[:STEM] for word in words(text)]


@lru_cache(maxsize=4096)
def _surprisals_of(text: str) -> dict[str, float]:
    of_word = {word: _surprisals()[token_ids(MULTILINGUAL_VECTORS, word)].sum() for word in words(text)}
    return {word[:STEM]: min(float(surprisal), RAREST) for word, surprisal in of_word.items()}


@cache
def _surprisals() -> Array:
    with MULTILINGUAL_VECTORS.reading("tokenizer.json") as path:
        vocabulary = json.loads(Path(path).read_bytes())["model"]["vocab"]
    weights = [
        max(-score - COMMON, 0.2) if any(map(str.isalnum, token)) else 0 for token, score in vocabulary
    ]
    return np.minimum(weights, RAREST)


ENGLISH = Lexicon(VECTORS, terms, rarities_of, token_weights)
MULTILINGUAL = Lexicon(MULTILINGUAL_VECTORS, _beginnings, _surprisals_of, _surprisals)
