"""How much of a claim a text holds, by shared terms and by similar tokens. No model reads the pair."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from assay.judges.local.embedding import Span
from assay.models.local.hub import VECTORS
from assay.models.local.runtime import Array, token_ids, tokenizer_of
from assay.text.english import STOP_WORDS
from assay.text.terms import stem, words

FIRST_WORD = 1996  # the vocabulary lists symbols, then words from the most common down
RAREST = 7.5
ALIKE = 0.7  # the cosine from which two tokens count as the same
LEAST_GAIN, LEAST_FURTHER_GAIN = 0.04, 0.012  # of cover; each sentence more costs the checker time
MOST_FURTHER = 12  # a sentence about a record may draw on this many of its values
RIVAL, MOST_RIVALS = 0.75, 4  # a sentence with this share of the best one's cover may be the one that counts


class Cover(NamedTuple):
    signals: dict[str, float]
    chosen: list[int]  # the sentences that cover the claim, best first
    further: list[int]  # those that add a little to them, and then their closest rivals


def match(claim: Span, sentences: Sequence[Span], most: int) -> Cover:
    """Compare a claim with the sentences of a text, and choose up to `most` of them as its evidence."""
    rarities = rarities_of(claim.text)
    held = np.array([[term in sentence.terms for term in rarities] for sentence in sentences], float)
    near = np.array([(claim.tokens @ sentence.tokens.T).max(1, initial=0) for sentence in sentences])

    # What every sentence mentions is the subject of the text, and says little about this claim.
    term_weights = _shares(np.array(list(rarities.values())) * (1.1 - held.mean(0)))
    token_shares = _shares(token_weights()[claim.ids] * (1.05 - near.mean(0)))

    cover = np.hstack([held, near])
    weights = np.concatenate([0.25 * term_weights, 0.75 * token_shares])
    merits = cover @ weights
    chosen = _extended([int(merits.argmax())], cover, weights, most, LEAST_GAIN)
    wider = _extended(chosen, cover, weights, MOST_FURTHER, LEAST_FURTHER_GAIN)
    rivals = [int(at) for at in np.argsort(-merits)[:MOST_RIVALS] if merits[at] >= RIVAL * merits.max()]
    further = wider[len(chosen) :] + [at for at in rivals if at not in wider]
    signals = {
        "terms_in_evidence": held[chosen].max(0) @ term_weights,
        "tokens_in_evidence": near[chosen].max(0) @ token_shares,
        "tokens_in_sentence": (near @ token_shares).max(),
        "unmatched": math.log1p(np.maximum(ALIKE - near.max(0), 0) @ token_weights()[claim.ids] / 5),
    }
    return Cover({name: float(value) for name, value in signals.items()}, chosen, further)


def _extended(chosen: list[int], cover: Array, weights: Array, most: int, least_gain: float) -> list[int]:
    chosen = list(chosen)
    while len(chosen) < most:
        gains = np.maximum(cover - cover[chosen].max(0), 0) @ weights
        if gains.max() < least_gain:
            break
        chosen.append(int(gains.argmax()))
    return chosen


def _shares(weights: Array) -> Array:
    return np.asarray(weights / (weights.sum() or 1))


@lru_cache(maxsize=4096)
def rarities_of(text: str) -> dict[str, float]:
    """Each term's weight. Rank in the vocabulary stands in for frequency, which would need a corpus."""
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
