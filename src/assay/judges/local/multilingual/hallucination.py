"""Does an answer say something that its passages do not?

It does unless `support` would give full credit to a claim with the worst of each signal among the answer's claims.
"""

from collections.abc import Sequence

from assay.judges.local.calibration import MULTILINGUAL, Calibration, calibration_of
from assay.judges.local.checking import claims_made
from assay.judges.local.evidence import Piece
from assay.judges.local.explaining import explain_marks
from assay.judges.local.features import Features, Method
from assay.judges.local.multilingual import kinds
from assay.judges.local.multilingual.reading import (
    MODELS,
    OF_WORDING,
    Reading,
    Text,
    by_kind,
    log_odds,
    read_claims,
    texts_of,
)
from assay.models.local.entailment import CONTRADICTED, ENTAILED
from assay.records import Fields

WORSE_IF_HIGHER = ("unmatched", "new_terms", "contradicted", "figure_unexplained", "other_figure")
OFFENDING = 0.5  # the doubt from which a statement is marked; the worst one always is
BY_A_FIGURE = 0.75  # how sure it is where a claim has one figure, and its evidence another

NO_CLAIM = Features({}, "", reason="The answer claims nothing.", ruled=(0,), sure=0.9)


def examine(items: Sequence[Fields]) -> list[Features]:
    quotes, claims = [], []
    for item in items:
        answer, *passages = texts_of(item, "answer", "passages")
        made = _claims(item["question"], answer)
        quotes.append([piece.quote for piece in made.values()])
        claims += [(answer.part(claim), passages) for claim in made]
    readings = iter(read_claims(claims))
    return [_weighed(of_item, [next(readings) for _ in of_item]) for of_item in quotes]


def _claims(question: str, answer: Text) -> dict[str, Piece]:
    """With its number in words, a terse answer can pass for a courtesy."""
    return claims_made(
        question, answer.text, lambda said: kinds.kinds_of([answer.part(text).plain for text in said])
    )


def _of_support() -> Calibration:
    return calibration_of("support", MULTILINGUAL, 3)


def _weighed(quotes: list[str], readings: list[Reading]) -> Features:
    if not readings:
        return NO_CLAIM
    within, signals = [reading for reading in readings if not reading.is_across], {}
    for name in readings[0].signals:
        counted = within if within and name in OF_WORDING else readings
        signals[name] = (max if name in WORSE_IF_HIGHER else min)(
            reading.signals[name] for reading in counted
        )
    doubts = [1 if reading.signals["other_figure"] else 1 - reading.chances[ENTAILED] for reading in readings]
    marks = [
        ("contradicted" if reading.chances.argmax() == CONTRADICTED else "unsupported", quote)
        for quote, reading, doubt in zip(quotes, readings, doubts, strict=True)
        if doubt >= min(OFFENDING, max(doubts))
    ]
    *_, supported = _of_support().first.chances(by_kind(signals, is_across=not within))
    features = Features({"supported": log_odds(supported)}, "", marks=tuple(dict.fromkeys(marks)))
    if signals["other_figure"]:
        return features._replace(ruled=(1,), sure=BY_A_FIGURE)
    is_entailed = not any(reading.doubt for reading in readings)
    return features._replace(is_unsettled=is_entailed != bool(supported >= _of_support().cut))


def _borrowed() -> object:
    return kinds.fitted(), _of_support()


METHOD = Method(examine, MODELS, yes=1, batch_size=8, explain=explain_marks, borrowed=_borrowed)
