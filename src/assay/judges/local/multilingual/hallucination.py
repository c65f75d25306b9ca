"""Does an answer say something that its passages do not? It goes by the worst of each signal among its claims."""

from collections.abc import Sequence

from assay.judges.local.checking import claims_made
from assay.judges.local.explaining import explain_marks
from assay.judges.local.features import Features, Method
from assay.judges.local.multilingual import kinds
from assay.judges.local.multilingual.reading import (
    MODELS,
    OF_WORDING,
    Reading,
    by_kind,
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
        made = claims_made(item["question"], answer.text, kinds.kinds_of)
        quotes.append([piece.quote for piece in made.values()])
        claims += [(answer.part(claim), passages) for claim in made]
    readings = iter(read_claims(claims))
    return [_weighed(of_item, [next(readings) for _ in of_item]) for of_item in quotes]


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
    features = Features(by_kind(signals, is_across=not within), "", marks=tuple(dict.fromkeys(marks)))
    return features._replace(ruled=(1,), sure=BY_A_FIGURE) if signals["other_figure"] else features


METHOD = Method(examine, MODELS, yes=1, batch_size=8, explain=explain_marks, borrowed=kinds.fitted)
