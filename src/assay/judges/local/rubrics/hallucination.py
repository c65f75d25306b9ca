"""Does an answer say something that its passages do not? The checker reads each statement beside its evidence."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from assay.judges.local.checking import FOR_A_SOURCE, Check, checks, claims_in
from assay.judges.local.claims import kinds_of
from assay.judges.local.embedding import read
from assay.judges.local.evidence import Piece
from assay.judges.local.explaining import explain_marks
from assay.judges.local.features import Features, Method
from assay.judges.local.lexicons import rarities_of
from assay.judges.local.rubrics.conflict import conflicts, suspects
from assay.models.local.checker import CONTRADICTED, FULL, check
from assay.models.local.entailment import entailment
from assay.models.local.hub import CHECKER, ENTAILMENT, VECTORS
from assay.models.local.runtime import Array
from assay.records import Fields
from assay.text.terms import terms, words

SHORTEST_PASTE = 30  # words; a shorter passage may be quoted in order to deny it
MOST_SUSPECTS = 2  # pairs of an answer's own sentences that are checked against each other
BORNE_OUT = 0.8  # a statement with this probability does no harm, so nobody need ask whether it is a claim
OFFENDING = 0.5  # the doubt from which a statement is marked; the worst one always is
PLAINLY_UNSUPPORTED = 0.95  # one such statement is enough, however many sound ones stand around it

NO_CLAIM = Features({}, "", reason="The answer claims nothing.", ruled=(0,), sure=0.97)


class Claim(NamedTuple):
    piece: Piece
    check: Check
    new_terms: float  # the weight of those that no passage has


def examine(items: Sequence[Fields]) -> list[Features]:
    features = []
    for item in items:
        pieces = claims_in(item["question"], _without_pastes(item["answer"], item["passages"]))
        pieces = {
            claim: piece
            for claim, piece in pieces.items()
            if words(piece.statement.text) and not _is_copied_code(piece, item["passages"])
        }
        found = checks([(claim, item["passages"]) for claim in pieces], FOR_A_SOURCE)
        held = set(terms(" ".join([item["question"], *item["passages"]])))
        claims = [
            Claim(piece, one, _new_terms(piece, held))
            for piece, one in zip(pieces.values(), found, strict=True)
        ]
        features.append(Features({}, "", parts=claims) if claims else NO_CLAIM)
    return features


def _without_pastes(answer: str, passages: Sequence[str]) -> str:
    """A passage that is given back whole says just what it says."""
    for passage in passages:
        if len(passage.split()) >= SHORTEST_PASTE:
            answer = answer.replace(passage.strip(), "\n\n")
    return answer


def _new_terms(piece: Piece, held: set[str]) -> float:
    return sum(weight for term, weight in rarities_of(piece.statement.text).items() if term not in held)


def _is_copied_code(piece: Piece, passages: Sequence[str]) -> bool:
    """Code is exact, so it needs no reading if each of its lines stands in a passage."""
    if piece.statement.kind != "code":
        return False
    source = " ".join(" ".join(passages).split())
    lines = (" ".join(line.removeprefix("$ ").split()) for line in piece.statement.text.split("\n"))
    return all(re.search(rf"(?<![\w-]){re.escape(line)}(?![\w-])", source) for line in lines if line)


def with_checker(features: Sequence[Features]) -> list[Features]:
    claims: list[Claim] = [claim for item in features for claim in item.parts]
    chances = np.exp(check([(claim.check.premise, claim.check.claim) for claim in claims]))
    doubted = np.flatnonzero(chances[:, FULL] < BORNE_OUT)
    is_claim = np.ones(len(claims), bool)
    is_claim[doubted] = [
        kind == "claim" for kind in kinds_of([_in_words(claims[at].piece) for at in doubted])
    ]
    weighed, start = [], 0
    for item in features:
        own = [at for at in range(start, start + len(item.parts)) if is_claim[at]]
        weighed.append(_weighed([claims[at] for at in own], chances[own]))
        start += len(item.parts)
    return weighed


def with_second_opinion(features: Sequence[Features]) -> list[Features]:
    weighed = []
    for item in with_checker(features):
        if odds := entailment([(claim.check.premise, claim.check.claim) for claim in item.parts]):
            share = sum(1 / (1 + math.exp(-one)) for one in odds) / len(odds)
            item = item._replace(signals=item.signals | {"least_entailed": min(odds), "entailed": share})
        weighed.append(item)
    return weighed


def _in_words(piece: Piece) -> str:
    """A cell as a sentence, by which "Price: Not stated" declines, and "Parking: Not included" claims."""
    column, _, value = piece.statement.text.partition(": ")
    return (
        f"{column} is {value.lower()}." if piece.statement.kind == "cell" and value else piece.statement.text
    )


def _weighed(claims: list[Claim], chances: Array) -> Features:
    if not claims:
        return NO_CLAIM
    doubts = (1 - chances[:, FULL]).clip(1e-4, 1 - 1e-4)
    unexplained = [claim.check.signals["figure_unexplained"] for claim in claims]
    signals = {
        "worst_claim": math.log(doubts.max() / (1 - doubts.max())),
        "mean_doubt": float(doubts.mean()),
        "doubted_new_terms": math.log1p(doubts @ [claim.new_terms for claim in claims] / 5),
        "doubted_figure": float((doubts * unexplained).max()),
    }
    marks = [
        ("contradicted" if row.argmax() == CONTRADICTED else "unsupported", claim.piece.quote)
        for claim, row, doubt in zip(claims, chances, doubts, strict=True)
        if doubt >= min(OFFENDING, doubts.max())
    ]
    marks += [("self-contradiction", claim.piece.quote) for claim in _clashing(claims)]
    ruled = (1,) if doubts.max() >= PLAINLY_UNSUPPORTED else ()
    return Features(signals, "", parts=claims, ruled=ruled, sure=0.9, marks=tuple(dict.fromkeys(marks)))


def _clashing(claims: list[Claim]) -> list[Claim]:
    """A table's cells are alike by design, so only sentences are held against each other."""
    said = {claim.check.claim: claim for claim in claims if claim.piece.statement.kind == "sentence"}
    texts, spans = list(said), read(said)
    vectors = np.array([spans[text].vector for text in texts])
    pairs = [(texts[a], texts[b]) for a, b in (suspects(texts, vectors, MOST_SUSPECTS) if texts else ())]
    return [said[text] for pair, why in zip(pairs, conflicts(pairs), strict=True) if why for text in pair]


METHOD = Method(
    examine, (VECTORS, CHECKER), yes=1, batch_size=32, look_closer=with_checker, explain=explain_marks
)
LARGE = METHOD._replace(look_closer=with_second_opinion, models=(*METHOD.models, ENTAILMENT), batch_size=8)
