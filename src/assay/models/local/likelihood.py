"""How surprising each token of a text is to a small language model."""

from collections.abc import Sequence

import numpy as np

from assay.models.local.hub import LANGUAGE_MODEL
from assay.models.local.runtime import Array, run, token_ids, tokenizer_of, windows
from assay.models.local.sessions import session_of

WINDOW, OVERLAP = 320, 48


def negative_log_likelihoods(texts: Sequence[Sequence[str]]) -> list[list[Array]]:
    """For each sentence of each text, its tokens' negative log-likelihoods, given the sentences before it."""
    if not texts:
        return []
    start = tokenizer_of(LANGUAGE_MODEL).token_to_id("<|endoftext|>")
    ids = [
        [token_ids(LANGUAGE_MODEL, f" {sentence}" if at else sentence) for at, sentence in enumerate(text)]
        for text in texts
    ]
    pieces = [
        windows([token for sentence in text for token in sentence] or [start], WINDOW, OVERLAP)
        for text in ids
    ]
    outputs = iter(
        run(session_of(LANGUAGE_MODEL), [((start, *piece), 0) for parts in pieces for piece in parts])
    )
    found = []
    for sentences, parts in zip(ids, pieces, strict=True):
        whole = np.concatenate([next(outputs)[OVERLAP if at else 0 :] for at in range(len(parts))])
        found.append(np.split(whole, np.cumsum([len(sentence) for sentence in sentences]))[:-1])
    return found
