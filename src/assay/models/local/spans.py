"""Where a text answers a question, by a model that can also find that it does not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from assay.models.local.classifier import OVERLAP, session_of
from assay.models.local.hub import SPANS
from assay.models.local.runtime import Array, run, token_ids, tokenizer_of, windows
from assay.records import well_formed

START, STOP = 0, 2  # the tokens
QUESTION_TOKENS, TEXT_TOKENS, LONGEST_ANSWER = 64, 316, 40  # it was trained on 384 in all


class Span(NamedTuple):
    start: int  # in characters
    end: int
    odds: float  # the log odds of this answer against none


def answer_spans(pairs: Sequence[tuple[str, str]]) -> list[Span]:
    """The likeliest answer for each (question, text). A long text gets its best window's."""
    if not pairs:
        return []
    inputs, places = [], []
    for question, text in pairs:
        asked = (START, *token_ids(SPANS, question)[-QUESTION_TOKENS:], STOP, STOP)
        encoded = tokenizer_of(SPANS).encode(well_formed(text), add_special_tokens=False)
        ids, offsets = encoded.ids, encoded.offsets
        pieces = windows(list(range(len(ids))), TEXT_TOKENS, OVERLAP)
        inputs += [((*asked, *(ids[at] for at in piece), STOP), 0) for piece in pieces]
        places.append([[offsets[at] for at in piece] for piece in pieces])
    logits = iter(run(session_of(SPANS), inputs))
    return [
        max((_best(next(logits), offsets) for offsets in of_a_pair), key=lambda span: span.odds)
        for of_a_pair in places
    ]


def _best(logits: Array, offsets: Sequence[tuple[int, int]]) -> Span:
    """`logits` has a start's and an end's for each token. Those of the first token stand for no answer."""
    if not offsets:
        return Span(0, 0, -np.inf)
    starts, ends = logits[-len(offsets) - 1 : -1].T
    lengths = np.arange(len(offsets)) - np.arange(len(offsets))[:, None]
    merits = np.where((lengths >= 0) & (lengths < LONGEST_ANSWER), starts[:, None] + ends, -np.inf)
    first, last = divmod(int(merits.argmax()), len(offsets))
    return Span(offsets[first][0], offsets[last][1], float(merits.max() - logits[0].sum()))
