"""Text as the local judge reads it: sentences with their terms and vectors, each worked out once."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from assay.judges.local.lexicons import ENGLISH, Lexicon
from assay.models.local.hub import Model
from assay.models.local.runtime import Array
from assay.models.local.vectors import encode
from assay.text.sentences import sentence_spans

MOST_WORDS = 60  # scraped lists and tables run on with no full stop
MOST_TOKENS_KEPT = 100_000  # 150 MB of vectors

_WORD = re.compile(r"\S{1,100}")


class Span(NamedTuple):
    text: str  # verbatim
    terms: tuple[str, ...]
    vector: Array
    ids: Array
    tokens: Array


_kept: dict[Model, dict[str, Span]] = {}


def read(texts: Iterable[str], lexicon: Lexicon = ENGLISH) -> dict[str, Span]:
    """Each text as one span. Recent spans are kept, as nuggets and passages come back batch after batch."""
    wanted, kept = dict.fromkeys(texts), _kept.setdefault(lexicon.model, {})
    spans = {text: span for text in wanted if (span := kept.pop(text, None))}
    new = [text for text in wanted if text not in spans]
    for text, encoded in zip(new, encode(new, lexicon.model), strict=True):
        spans[text] = Span(text, tuple(lexicon.terms(text)), *encoded)
    kept.update(spans)
    excess = sum(len(span.ids) + 1 for span in list(kept.values())) - MOST_TOKENS_KEPT
    for text in list(kept):
        if excess <= 0:
            break
        if span := kept.pop(text, None):
            excess -= len(span.ids) + 1
    return spans


@lru_cache(maxsize=256)
def sentences_of(text: str) -> tuple[str, ...]:
    """The distinct sentences of `text`, the longest cut into even pieces. Empty text has one, empty."""
    pieces = (piece for start, end in sentence_spans(text) for piece in even_pieces(text[start:end]))
    return tuple(dict.fromkeys(pieces)) or ("",)


def even_pieces(sentence: str) -> Iterator[str]:
    """Of `MOST_WORDS` at most, each verbatim."""
    found = list(_WORD.finditer(sentence))
    count = -(-len(found) // MOST_WORDS)
    for number in range(count):
        first, last = found[len(found) * number // count], found[len(found) * (number + 1) // count - 1]
        yield sentence[first.start() : last.end()]
