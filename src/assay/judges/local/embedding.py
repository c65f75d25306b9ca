"""Sentences and their embeddings, each worked out once."""

from collections.abc import Iterable
from functools import lru_cache
from threading import Lock

import numpy as np
from cachetools import LRUCache

from assay.models.local.embeddings import embed
from assay.models.local.hub import Model
from assay.models.local.runtime import Array
from assay.text.sentences import split_sentences

_remembered: LRUCache[tuple[Model, str], Array] = LRUCache(20_000)
_lock = Lock()


def embeddings(texts: Iterable[str], model: Model) -> Array:
    """Return a row for each text. Recent ones are kept, as questions and passages come back batch after batch."""
    texts = list(texts)
    with _lock:
        found = {text: _remembered[model, text] for text in texts if (model, text) in _remembered}
        new = [text for text in dict.fromkeys(texts) if text not in found]
        found.update(zip(new, embed(new, model), strict=True))
        _remembered.update({(model, text): found[text] for text in new})
    return np.array([found[text] for text in texts])


@lru_cache(maxsize=256)
def sentences_of(text: str) -> tuple[str, ...]:
    """Return the distinct sentences of a text. An empty text has one, which is empty."""
    return tuple(dict.fromkeys(split_sentences(text))) or ("",)
