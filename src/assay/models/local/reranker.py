"""How well a passage answers a question."""

from collections.abc import Sequence

import numpy as np

from assay.models.local.hub import RERANKER, Model
from assay.models.local.runtime import Array, Tokens, framed, run, token_ids, windows
from assay.models.local.sessions import session_of

POSITIONS, QUESTION_WINDOW, OVERLAP = 512, 160, 64  # tokens


def relevance(pairs: Sequence[tuple[str, str]], model: Model = RERANKER) -> Array:
    """Return a logit for each question and passage, from about -11 to 11.

    Where they are too long, each window of the question takes the passage's best window, and the weakest counts.
    """
    grids = [_windows(model, token_ids(model, question), token_ids(model, text)) for question, text in pairs]
    logits = iter(
        run(session_of(model), [one for grid in grids for row in grid for one in row]) if pairs else ()
    )
    return np.array(
        [min(max(next(logits).item() for _ in row) for row in grid) for grid in grids], np.float32
    )


def _windows(model: Model, question: list[int], passage: list[int]) -> list[list[Tokens]]:
    budget = POSITIONS - len(framed(model, [], [])[0])
    parts = [question] if len(question) + len(passage) <= budget else windows(question, QUESTION_WINDOW)
    return [
        [framed(model, part, one) for one in windows(passage, budget - len(part), OVERLAP)] for part in parts
    ]
