"""Caches sentence splits and embeddings, since the same questions and passages recur batch after batch."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from threading import Lock
from typing import Generic, TypeVar

import numpy as np
from cachetools import LRUCache

from assay.models.local.embeddings import embed
from assay.models.local.hub import Model
from assay.models.local.runtime import Array
from assay.text.sentences import split_sentences

Key = TypeVar("Key")
Value = TypeVar("Value")


class BatchCache(Generic[Key, Value]):
    """Keeps a model's recent outputs, and has it compute all the missing ones in one batch."""

    def __init__(self, size: int) -> None:
        self._values, self._lock = LRUCache[Key, Value](size), Lock()

    def get(self, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[Value]]) -> list[Value]:
        with self._lock:
            values = {key: self._values[key] for key in keys if key in self._values}
            missing = [key for key in dict.fromkeys(keys) if key not in values]
            values.update(zip(missing, compute(missing), strict=True))
            self._values.update(values)
        return [values[key] for key in keys]


_embeddings = BatchCache[tuple[Model, str], Array](20_000)


def embeddings(texts: Iterable[str], model: Model) -> Array:
    """Return a matrix with one unit-length embedding per text."""
    keys = [(model, text) for text in texts]
    return np.array(_embeddings.get(keys, lambda missing: embed([text for _, text in missing], model)))


@lru_cache(maxsize=256)
def distinct_sentences(text: str) -> tuple[str, ...]:
    """Return a text's sentences without repeats. An empty text gives one empty sentence."""
    return tuple(dict.fromkeys(split_sentences(text))) or ("",)
