"""Whether a question asks for one fact or for several, by a regression on the vectors of its words."""

from functools import cache, lru_cache
from importlib.resources import files

import msgspec
import numpy as np

from assay.judges.local.checking import asked
from assay.judges.local.embedding import read
from assay.models.local.runtime import Array

OPENING = 3  # tokens, which say what kind of question it is
SURELY_BROAD = 0.8


def vector_of(question: str) -> Array:
    """A hurried user leaves the question mark out, so it must make no difference."""
    span = read([text := asked(question).rstrip("?.") + "?"])[text]
    return np.concatenate([span.tokens[0], span.tokens[:OPENING].mean(0), span.tokens[-1], span.vector])


@lru_cache(maxsize=1024)
def breadth(question: str) -> float:
    """The chance that it asks for several."""
    *weights, bias = fitted()
    return float(1 / (1 + np.exp(-(vector_of(question) @ weights + bias))))


@cache
def fitted() -> list[float]:
    """The weights, and last the bias."""
    return msgspec.json.decode(files(__package__).joinpath("breadth.json").read_bytes(), type=list[float])
