"""Compute the likelihood of each token of a text under a small language model."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from assay.models.local.hub import LANGUAGE_MODEL
from assay.models.local.runtime import Array, run, token_ids, tokenizer_of, windows
from assay.models.local.sessions import session_of

WINDOW_TOKENS, OVERLAP_TOKENS = 320, 48


def negative_log_likelihoods(texts: Sequence[Sequence[str]]) -> list[list[Array]]:
    """Return the tokens' negative log-likelihoods for each sentence of each text, given the sentences before it."""
    if not texts:
        return []
    start = tokenizer_of(LANGUAGE_MODEL).token_to_id("<|endoftext|>")
    ids = [
        [token_ids(LANGUAGE_MODEL, f" {sentence}" if at else sentence) for at, sentence in enumerate(text)]
        for text in texts
    ]
    pieces = [windows(list(chain(*text)) or [start], WINDOW_TOKENS, OVERLAP_TOKENS) for text in ids]
    inputs = [((start, *piece), 0) for parts in pieces for piece in parts]
    outputs = iter(run(session_of(LANGUAGE_MODEL), inputs))
    found = []
    for sentences, parts in zip(ids, pieces, strict=True):
        whole = np.concatenate([next(outputs)[OVERLAP_TOKENS if at else 0 :] for at in range(len(parts))])
        found.append(np.split(whole, np.cumsum([len(sentence) for sentence in sentences]))[:-1])
    return found
