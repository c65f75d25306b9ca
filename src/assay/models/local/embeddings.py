"""Embed texts with a small sentence-embedding model."""

from collections.abc import Sequence

import numpy as np

from assay.models.local.hub import EMBEDDER, Model
from assay.models.local.runtime import Array, framed, run, token_ids, windows
from assay.models.local.sessions import session_of

DIMENSIONS = 384
WINDOW_TOKENS = 254  # the model was trained on short text
TEXTS_AT_ONCE = 512  # the model gives an embedding for each token, so few are held at a time


def embed(texts: Sequence[str], model: Model = EMBEDDER) -> Array:
    """Return a normalised embedding for each text. A long text gets the mean of its windows."""
    means = np.empty((len(texts), DIMENSIONS), np.float32)
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        batch = texts[start : start + TEXTS_AT_ONCE]
        pieces = [windows(token_ids(model, text), WINDOW_TOKENS) for text in batch]
        states = iter(run(session_of(model), [framed(model, piece) for some in pieces for piece in some]))
        for row, some in enumerate(pieces, start):
            means[row] = np.concatenate([next(states) for _ in some]).mean(0)
    return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))
