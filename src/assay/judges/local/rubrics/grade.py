"""How right is an answer, given its key? Rules judge exact keys, and fitted signals judge prose."""

from collections.abc import Sequence

from msgspec.structs import replace

from assay.judges.local import exact
from assay.judges.local.embedding import read, sentences_of
from assay.judges.local.exact.amounts import Amount
from assay.judges.local.exact.match import CORRECT, Match, said
from assay.judges.local.features import Features, Method
from assay.judges.local.rubrics.grade_prose import (
    DIFFERS,
    ON_THE_SUBJECT,
    closest_keys,
    combine,
    prose_features,
)
from assay.models.local.hub import VECTORS
from assay.records import Fields, Label
from assay.text.responses import is_echo, own_answer
from assay.text.science.notation import plain
from assay.text.science.quantities import quantities
from assay.text.terms import plain_words, terms

LEAST_CONFIDENCE = 0.6  # below it, a grade is marked for an expert

_REASONS = {
    1: "It is nonsense, or outside the field.",
    2: "It is within the field, but not about the question.",
    3: "It is about the question, but does not say what the key says.",
    4: "It says part of what the key says.",
    5: "It says what the key says.",
}


def examine(items: Sequence[Fields]) -> list[Features]:
    answers = [own_answer(item["question"], item["answer"]) for item in items]
    findings = [_by_rule(item, answer) for item, answer in zip(items, answers, strict=True)]
    closest = [
        [] if match and match.grade else closest_keys(item, answer)
        for item, answer, match in zip(items, answers, findings, strict=True)
    ]
    spans = read(
        text
        for item, answer, references in zip(items, answers, closest, strict=True)
        if references
        for text in (item["question"], item.get("domain", ""), *references, *sentences_of(answer))
    )
    features = []
    for item, answer, match, references in zip(items, answers, findings, closest, strict=True):
        examined = prose_features(item, answer, references, spans) if references else Features({}, "")
        if match:
            ruled = (match.grade - 1,) if match.grade else _below_partly(item, answer, examined)
            examined = examined._replace(pairs={}, veto="", reason=match.reason, ruled=ruled, sure=match.sure)
        features.append(examined)
    return features


def _below_partly(item: Fields, answer: str, features: Features) -> tuple[int, ...]:
    if features.signals["near_question"] >= ON_THE_SUBJECT:
        return (2,)
    # A few words that are no value, where a value was asked for, are not even a wrong one.
    wants_value = all(
        isinstance(part, Amount) for part in exact.parts_of(item["question"], item["references"][0])
    )
    if wants_value and len(answer.split()) <= 3 and quantities(plain(answer)):
        return (2,)
    return (0, 1) if wants_value and not features.signals["shares_term"] else (0, 1, 2)


def explain(item: Fields, label: Label) -> Label:
    is_only_near = label.value == 4 and label.reason == DIFFERS
    reason = "It is near the key, but does not say all of it" if is_only_near else label.reason
    reason = reason or _REASONS[label.value]
    reason = reason[0].upper() + reason[1:].removesuffix(".") + "."
    if item.get("open") and label.value in (2, 3, 4):
        return replace(label, reason=f"{reason} The question is open, so it may still be right.", review=True)
    chance = label.probabilities[label.value - 1] if label.probabilities else 0
    return replace(label, reason=reason, review=is_only_near or chance < LEAST_CONFIDENCE)


def _by_rule(item: Fields, answer: str) -> Match | None:
    question, references = item["question"], item["references"]
    findings = [found for key in references if (found := exact.check(question, key, answer))]
    best = max(findings, key=lambda found: (found.grade or 0, found.sure), default=None)
    if best and best.grade == CORRECT:
        return best
    same = next((key for key in references if plain_words(key) == plain_words(answer) != []), None)
    # Signs and case are lost among words, and an exact key's own rule has seen them.
    if same and not exact.check(question, same, answer):
        return Match(CORRECT, f"It is the key, {said(same)}.", 0.99)
    if not plain_words(answer):
        return Match(1, "It gives no answer to the question that was put.")
    if is_echo(question, answer) and all(set(terms(key)) - set(terms(question)) for key in references):
        is_whole = 2 * len(set(terms(answer))) > len(set(terms(question)))
        return Match(
            1 if is_whole and len(plain_words(answer)) > 3 else 3,
            "It only repeats words of the question.",
            0.7,
        )
    return best if 2 * len(findings) >= len(references) else None


METHOD = Method(examine, (VECTORS,), yes=4, batch_size=64, gate=0.04, combine=combine, explain=explain)
