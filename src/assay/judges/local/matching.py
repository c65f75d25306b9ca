"""How much of a claim a text holds, by shared terms and by similar tokens. No model reads the pair."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from assay.judges.local.embedding import Span
from assay.judges.local.lexicons import ENGLISH, Lexicon
from assay.models.local.runtime import Array

ALIKE = 0.7  # the cosine from which two tokens count as the same
LEAST_GAIN, LEAST_FURTHER_GAIN = 0.04, 0.012  # of cover; each sentence more costs the checker time
MOST_FURTHER = 12  # a sentence about a record may draw on this many of its values
RIVAL, MOST_RIVALS = 0.75, 4  # a sentence with this share of the best one's cover may be the one that counts


class Cover(NamedTuple):
    signals: dict[str, float]
    chosen: list[int]  # the sentences that cover the claim, best first
    further: list[int]  # those that add a little to them, and then their closest rivals


def match(claim: Span, sentences: Sequence[Span], most: int, lexicon: Lexicon = ENGLISH) -> Cover:
    """Compare a claim with the sentences of a text, and choose up to `most` of them as its evidence."""
    rarities, of_tokens = lexicon.rarities(claim.text), lexicon.token_weights()[claim.ids]
    held = np.array([[term in sentence.terms for term in rarities] for sentence in sentences], float)
    near = np.array([(claim.tokens @ sentence.tokens.T).max(1, initial=0) for sentence in sentences])

    # What every sentence mentions is the subject of the text, and says little about this claim.
    term_weights = _shares(np.array(list(rarities.values())) * (1.1 - held.mean(0)))
    token_shares = _shares(of_tokens * (1.05 - near.mean(0)))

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
        "unmatched": math.log1p(np.maximum(ALIKE - near.max(0), 0) @ of_tokens / 5),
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
