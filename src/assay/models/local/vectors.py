"""Vectors for sentences and for their tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from assay.models.local.hub import VECTORS, Model
from assay.models.local.runtime import Array, framed, run, token_ids, windows
from assay.models.local.sessions import session_of

WIDTH = 384
WINDOW = 254  # the model was trained on short text
TEXTS_AT_ONCE = 512  # token vectors are large, so `embed` holds few at a time


class Encoded(NamedTuple):
    vector: Array  # of the whole text; unit length
    ids: Array  # of its tokens
    tokens: Array  # a unit vector for each token, in its context


def embed(texts: Sequence[str], model: Model = VECTORS) -> Array:
    """One unit vector for each text. A long text gets the mean of its windows."""
    starts = range(0, len(texts), TEXTS_AT_ONCE)
    vectors = [
        text.vector for start in starts for text in encode(texts[start : start + TEXTS_AT_ONCE], model)
    ]
    return np.array(vectors, np.float32).reshape(len(texts), WIDTH)


def encode(texts: Sequence[str], model: Model = VECTORS) -> list[Encoded]:
    if not texts:
        return []
    ids = [token_ids(model, text) for text in texts]
    pieces = [windows(of_a_text, WINDOW) for of_a_text in ids]
    outputs = iter(
        run(session_of(model), [framed(model, piece) for of_a_text in pieces for piece in of_a_text])
    )
    encoded = []
    for own_ids, own_pieces in zip(ids, pieces, strict=True):
        states = [next(outputs) for _ in own_pieces]
        tokens = np.concatenate([state[1:-1] for state in states])
        encoded.append(Encoded(_unit(np.concatenate(states).mean(0)), np.array(own_ids, int), _unit(tokens)))
    return encoded


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
