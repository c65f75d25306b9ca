"""Does a text make a claim? Assignment, presence and support all come down to this."""

from collections.abc import Sequence

import numpy as np

from assay.judges.local.checking import as_claim, checks, grading_pair
from assay.judges.local.evidence import Room
from assay.judges.local.features import Features
from assay.models.local.checker import ABSENT, CONTRADICTED, FULL, KINDS, PARTIAL, Kind, check, kinds
from assay.models.local.entailment import entailment
from assay.models.local.runtime import Array

MAY_BE_A_CLAIM = 0.05  # a claim that is let through unread does more harm than a courtesy that is read
FOR_A_MISSING_FIGURE = 0.8  # how sure the checker must be, as it half takes a near figure for a rounded one


def examine_claims(pairs: Sequence[tuple[str, str]], room: Room) -> list[Features]:
    """For each (claim, text)."""
    found = checks([(as_claim(claim), [text]) for claim, text in pairs], room)
    return [Features(one.signals, one.quote, {"": (one.premise, one.claim)}) for one in found]


def with_checker(features: Sequence[Features]) -> list[Features]:
    return [
        item._replace(signals=item.signals | checker_signals(row), veto=_doubt(np.exp(row), item.signals))
        for item, row in zip(features, check([item.pairs[""] for item in features]), strict=True)
    ]


def with_second_opinion(features: Sequence[Features]) -> list[Features]:
    odds = entailment([item.pairs[""] for item in features])
    return [
        item._replace(signals=item.signals | {"entailed": log_odds})
        for item, log_odds in zip(with_checker(features), odds, strict=True)
    ]


def checker_signals(row: Array, prefix: str = "") -> dict[str, float]:
    """Log odds, from the checker's log probabilities."""
    nothing = np.logaddexp(row[ABSENT], row[CONTRADICTED])
    return {
        f"{prefix}made": float(row[FULL] - np.logaddexp(row[PARTIAL], nothing)),
        f"{prefix}made_in_part": float(row[PARTIAL] - nothing),
    }


def comes_to(question: str, keys: Sequence[str], answer: str) -> list[float]:
    """For each key, the checker's probability that the answer comes to it."""
    pairs = [grading_pair(question, key, answer) for key in keys]
    return [float(chance) for chance in np.exp(check(pairs)[:, FULL])]


def kinds_of(sentences: Sequence[str]) -> list[Kind]:
    claim = KINDS.index("claim")
    return [KINDS[claim if row[claim] >= MAY_BE_A_CLAIM else row.argmax()] for row in kinds(sentences)]


def _doubt(chances: Array, signals: dict[str, float]) -> str:
    """No amount of shared wording makes a "yes", unless that is the checker's likeliest answer."""
    if chances.argmax() == FULL:
        is_sure_enough = chances[FULL] >= FOR_A_MISSING_FIGURE or not signals["figure_unexplained"]
        return "" if is_sure_enough else "the evidence does not give the claim's figure"
    if chances.argmax() == CONTRADICTED:
        return "the evidence contradicts the claim"
    return "the evidence does not make the whole claim"
