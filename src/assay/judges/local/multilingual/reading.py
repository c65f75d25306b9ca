"""Does a text make a claim, in whatever languages the two are? An entailment model reads the closest statements."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from assay.judges.local.embedding import read
from assay.judges.local.evidence import Evidence, Room, evidence_for
from assay.judges.local.features import Features
from assay.judges.local.lexicons import MULTILINGUAL
from assay.judges.local.workings import workings
from assay.models.local.entailment import CONTRADICTED, ENTAILED, inference
from assay.models.local.hub import MULTILINGUAL_ENTAILMENT, MULTILINGUAL_VECTORS
from assay.models.local.language import ENGLISH, UNSPACED, language_of, languages_in
from assay.models.local.runtime import Array
from assay.records import Fields
from assay.text.numerals import fenced, with_plain_figures
from assay.text.reading import as_prose

MODELS = (MULTILINGUAL_VECTORS, MULTILINGUAL_ENTAILMENT)
ROOM, UNSPACED_ROOM = Room(90, 60), Room(6)  # with no spaces, a statement counts as one word
BORNE_OUT = 0.8  # by the closest statement alone. More statements can mislead the model, and take longer
OF_WORDING = ("terms_in_evidence", "tokens_in_evidence", "tokens_in_sentence", "unmatched", "new_terms")


class Text(NamedTuple):
    text: str
    language: str

    @property
    def plain(self) -> str:
        return with_plain_figures(self.text, self.language)

    @property
    def for_rules(self) -> str:
        return self.plain if self.language == ENGLISH else fenced(self.plain)

    def part(self, text: str) -> "Text":
        """Models do lapse into English for a sentence."""
        return Text(text, ENGLISH if language_of(text) == ENGLISH else self.language)


class Reading(NamedTuple):
    chances: Array  # of ENTAILED, NEUTRAL and CONTRADICTED
    signals: dict[str, float]
    quote: str  # the closest statement, verbatim
    is_across: bool  # that statement is in another language than the claim

    @property
    def doubt(self) -> str:
        """Why no amount of shared wording makes it a "yes", if none does."""
        if self.signals["other_figure"]:
            return "the evidence does not give the claim's figure"
        if self.chances.argmax() == CONTRADICTED:
            return "the evidence contradicts the claim"
        return "" if self.chances.argmax() == ENTAILED else "the evidence does not make the whole claim"

    @property
    def features(self) -> Features:
        return Features(by_kind(self.signals, is_across=self.is_across), self.quote, veto=self.doubt)


def by_kind(signals: dict[str, float], *, is_across: bool) -> dict[str, float]:
    """Across languages there is no shared wording to go by, so the other signals have weights of their own."""
    if is_across:
        return {
            f"across.{name}": float(v) for name, v in (signals | {"is": 1}).items() if name not in OF_WORDING
        }
    return {name: float(value) for name, value in signals.items()}


def texts_of(item: Fields, *names: str) -> list[Text]:
    """Those of these fields, each with its language. An English item is read too, for the fit."""
    languages, values = languages_in(item), (item[name] for name in names)
    texts = (text for value in values for text in ([value] if isinstance(value, str) else value))
    return [Text(text, languages.get(text, ENGLISH)) for text in texts]


def log_odds(chance: float) -> float:
    chance = min(max(chance, 0.002), 0.998)
    return math.log(chance / (1 - chance))


def read_claims(claims: Sequence[tuple[Text, Sequence[Text]]]) -> list[Reading]:
    """For each claim and the texts that may make it."""
    found = [_evidence(claim, sources) for claim, sources in claims]
    alone, together = (
        [_pair(claim, texts[at]) for (claim, _), (_, texts) in zip(claims, found, strict=True)]
        for at in (0, 1)
    )
    chances = np.exp(inference([pair for pair, _ in alone]))
    further = [
        at for at, row in enumerate(chances) if row[ENTAILED] < BORNE_OUT and together[at] != alone[at]
    ]
    for at, row in zip(further, np.exp(inference([together[at][0] for at in further])), strict=True):
        chances[at] = max(row, chances[at], key=lambda row: row[ENTAILED])
    readings = []
    for (claim, sources), (evidence, (closest, premise)), row, (_, unexplained) in zip(
        claims, found, chances, together, strict=True
    ):
        spans = read([claim.text, closest.text], MULTILINGUAL)
        held = {term for source in sources for term in MULTILINGUAL.terms(source.text)}
        new = sum(weight for term, weight in MULTILINGUAL.rarities(claim.text).items() if term not in held)
        signals = evidence.signals | {
            "new_terms": math.log1p(new / 5),
            "closeness": float(spans[claim.text].vector @ spans[closest.text].vector),
            "entailed": log_odds(row[ENTAILED]),
            "contradicted": float(row[CONTRADICTED]),
            "figure_unexplained": float(unexplained),
            "other_figure": float(
                unexplained and bool(workings(closest.for_rules, claim.for_rules).unexplained)
            ),
        }
        readings.append(Reading(row, signals, evidence.quote, premise.language != claim.language))
    return readings


def _evidence(claim: Text, sources: Sequence[Text]) -> tuple[Evidence, tuple[Text, Text]]:
    """With its closest statement and its premise, in the language of the text that has that statement."""
    room = UNSPACED_ROOM if any(source.language in UNSPACED for source in sources) else ROOM
    texts = [source.text for source in sources]
    [evidence] = evidence_for([(claim.text, texts)], room, MULTILINGUAL)
    # In a table, a figure would lead to the row that has it, whichever row the claim is about.
    if evidence.chosen[0].statement.kind in ("cell", "value") and re.search(r"\d", claim.text):
        [by_name] = evidence_for([(re.sub(r"\d[\d.,]*", "", claim.text), texts)], room, MULTILINGUAL)
        row = by_name.chosen[0].statement.context
        chosen = [
            piece
            for piece in dict.fromkeys(by_name.chosen + evidence.chosen)
            if piece.statement.context == row
        ]
        evidence = Evidence(evidence.signals, as_prose(piece.statement for piece in chosen), chosen)
    language = next((source.language for source in sources if evidence.quote in source.text), claim.language)
    return evidence, (Text(evidence.closest, language), Text(evidence.premise, language))


def _pair(claim: Text, premise: Text) -> tuple[tuple[str, str], bool]:
    """What the model reads; and whether the claim has a figure that the premise does not lead to."""
    worked = workings(claim.for_rules, premise.for_rules)
    return (" ".join([premise.plain, *worked.sentences]), claim.plain), worked.unexplained > 0
