"""Score how well a passage answers a question, with a cross-encoder."""

from collections.abc import Sequence

import numpy as np

from assay.models.local.hub import RERANKER, Model
from assay.models.local.runtime import Array, Tokens, framed, run, token_ids, windows
from assay.models.local.sessions import session_of

INPUT_TOKENS, QUESTION_TOKENS, OVERLAP_TOKENS = 512, 160, 64


def relevance(pairs: Sequence[tuple[str, str]], model: Model = RERANKER) -> Array:
    """Return a logit for each question and passage, from about -11 to 11.

    A long pair is split into windows. Its score is the minimum over question windows of the best passage window.
    """
    grids = [_windows(model, token_ids(model, question), token_ids(model, text)) for question, text in pairs]
    inputs = [tokens for grid in grids for row in grid for tokens in row]
    logits = iter(run(session_of(model), inputs) if inputs else ())
    scores = [min(max(next(logits).item() for _ in row) for row in grid) for grid in grids]
    return np.array(scores, np.float32)


def _windows(model: Model, question: list[int], passage: list[int]) -> list[list[Tokens]]:
    budget = INPUT_TOKENS - len(framed(model, [], [])[0])
    parts = [question] if len(question) + len(passage) <= budget else windows(question, QUESTION_TOKENS)
    return [
        [framed(model, part, one) for one in windows(passage, budget - len(part), OVERLAP_TOKENS)]
        for part in parts
    ]
