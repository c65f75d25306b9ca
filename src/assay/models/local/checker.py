"""assay's own trained model. It has a head for each of two questions; docs/checker.md is its card."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from assay.models.local.classifier import LONGEST, classify, session_of
from assay.models.local.hub import CHECKER
from assay.models.local.runtime import Array, framed, run, token_ids

Kind = Literal["claim", "refusal", "courtesy", "question"]

KINDS: tuple[Kind, ...] = get_args(Kind)
FULL, PARTIAL, ABSENT, CONTRADICTED = range(4)
HEADS = {"check": slice(0, 4), "kind": slice(4, 8)}  # columns of the output


def check(pairs: Sequence[tuple[str, str]]) -> Array:
    """For each (premise, claim), the log probabilities of FULL, PARTIAL, ABSENT and CONTRADICTED."""
    logits = classify(CHECKER, pairs, claim_first=False, merit=lambda row: _of("check", [row])[0, FULL])
    return _of("check", logits)


def kinds(sentences: Sequence[str]) -> Array:
    """For each sentence, the probabilities of KINDS."""
    inputs = [framed(CHECKER, token_ids(CHECKER, sentence)[:LONGEST]) for sentence in sentences]
    outputs = run(session_of(CHECKER), inputs) if inputs else []
    return np.asarray(np.exp(_of("kind", [output[0] for output in outputs])))


def _of(head: str, outputs: Sequence[Array]) -> Array:
    """One head's log probabilities, a row for each output."""
    logits = np.array([output[HEADS[head]] for output in outputs]).reshape(-1, 4)
    return np.asarray(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
