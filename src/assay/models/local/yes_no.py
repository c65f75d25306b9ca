"""Whether a passage answers a question, put in words to a model that follows instructions."""

from collections.abc import Sequence

import numpy as np

from assay.models.local.classifier import CLAIM_WINDOW, LONGEST, OVERLAP, session_of
from assay.models.local.hub import READER
from assay.models.local.runtime import Array, run, token_ids, windows

PROMPT = "Passage:", "Query:", "Does the passage answer the query? Answer yes or no."
END = 1  # the token


def answers(pairs: Sequence[tuple[str, str]]) -> Array:
    """The log odds of "yes" for each (question, passage). Long text gets its best window's."""
    if not pairs:
        return np.empty(0)
    before, between, after = (token_ids(READER, part) for part in PROMPT)
    prompts = [
        [
            ((*before, *piece, *between, *part, *after, END), 0)
            for part in windows(token_ids(READER, question), CLAIM_WINDOW)
            for piece in windows(token_ids(READER, passage), LONGEST - len(part), OVERLAP)
        ]
        for question, passage in pairs
    ]
    odds = (
        yes - no
        for [[yes, no]] in run(session_of(READER), [one for of_a_pair in prompts for one in of_a_pair])
    )
    return np.array([max(next(odds) for _ in of_a_pair) for of_a_pair in prompts])
