"""How right is an answer, given its key? Rules judge exact keys, and fitted signals judge prose."""

import re
from collections.abc import Sequence

from assay.judges.local import exact, finding
from assay.judges.local.concluding import as_written, by_exact_key, declines
from assay.judges.local.embedding import read, sentences_of
from assay.judges.local.exact.amounts import Amount
from assay.judges.local.exact.match import CORRECT, UNSURE, WRONG, Match, said
from assay.judges.local.explaining import explain_grade
from assay.judges.local.features import Features, Method
from assay.judges.local.refusing import refusal_in
from assay.judges.local.rubrics.grade_prose import (
    ON_THE_SUBJECT,
    closest_keys,
    is_explanation,
    prose_features,
    with_checker,
)
from assay.records import NO_ANSWER, Fields
from assay.text.conclusions import Conclusion, conclusion_of
from assay.text.english import NO_ANSWER_KEY
from assay.text.responses import is_echo, own_answer
from assay.text.science.notation import plain
from assay.text.science.quantities import quantities
from assay.text.terms import plain_words, terms

SHORTEST_REFUSAL = 3  # words; a shorter key, such as "Unknown", may be a title
SHORTEST_STATEMENT = 4  # words; after fewer ("A metal, e.g. zinc"), the example may be what was asked for

_SIGN = re.compile(r"[<>≤≥≠]|(?<!\w)-(?=\w)|(?<=\w)[-+#]+(?!\w)")
_FOR_EXAMPLE = r"(?:e\.g\b\.?|for example|for instance)"
_EXAMPLE = re.compile(rf" \({_FOR_EXAMPLE}[^()]*\)|[,;] {_FOR_EXAMPLE},? (?:[^.,;]|\.\d)+(?=\.?$)")
_PLACEHOLDER = re.compile(r"`+[a-z][^`\n]* [A-Z_]{2,}\b[^`\n]*`+\.?")


def examine(items: Sequence[Fields]) -> list[Features]:
    items = [{**item, "references": _with_and_without_examples(item["references"])} for item in items]
    conclusions = [_conclusion(item) for item in items]
    findings = [_by_rule(item, conclusion) for item, conclusion in zip(items, conclusions, strict=True)]
    closest = [
        [] if match and match.grade else closest_keys(item, conclusion.onward)
        for item, conclusion, match in zip(items, conclusions, findings, strict=True)
    ]
    spans = read(
        text
        for item, conclusion, references in zip(items, conclusions, closest, strict=True)
        if references
        for text in (
            item["question"],
            item.get("domain", ""),
            *references,
            *sentences_of(as_written(conclusion.onward)),
        )
    )
    features = []
    for item, (_, answer), match, references in zip(items, conclusions, findings, closest, strict=True):
        examined = prose_features(item, answer, references, spans) if references else Features({}, "")
        if match:
            ruled = (match.grade - 1,) if match.grade else _below_partly(item, answer, examined)
            examined = Features(
                examined.signals, examined.evidence, reason=match.reason, ruled=ruled, sure=match.sure
            )
        features.append(examined)
    return features


def _with_and_without_examples(keys: Sequence[str]) -> list[str]:
    """An answer need not repeat the example that a key's statement comes with."""
    bare = (_EXAMPLE.sub("", key) for key in keys)
    return list(dict.fromkeys([*keys, *(key for key in bare if len(key.split()) >= SHORTEST_STATEMENT)]))


def _conclusion(item: Fields) -> Conclusion:
    """Where an explanation is wanted, all of the answer counts."""
    answer = own_answer(item["question"], item["answer"])
    conclusion = conclusion_of(answer)
    return conclusion._replace(onward=answer) if is_explanation(item) else conclusion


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


def _by_rule(item: Fields, conclusion: Conclusion) -> Match | None:
    question, references, answer = item["question"], item["references"], as_written(conclusion.onward)
    same = next((key for key in references if plain_words(key) == plain_words(answer) != []), None)
    # Signs and case are lost among words, and an exact key's own rule has seen them.
    if same and not exact.check(question, same, answer):
        if _SIGN.findall(plain(same)) != _SIGN.findall(plain(answer)):
            return Match(WRONG, f"It has other signs than the key, {said(same)}.", UNSURE)
        return Match(CORRECT, f"It is the key, {said(same)}.", 0.99)
    if not plain_words(answer) and not re.search("[∞∅]", answer):
        return Match(1, "It gives no answer to the question that was put.")
    if not same and (refused := _by_refusal(question, references[0], conclusion.onward)):
        return refused
    if all(lacking := [_lacking_code(key, answer) for key in references]):
        return Match(WRONG, f"It lacks {said(lacking[0])} of the key's code.", UNSURE)
    if any(not lack and _PLACEHOLDER.fullmatch(key) for key, lack in zip(references, lacking, strict=True)):
        return Match(CORRECT, "It has the key's code, with its placeholders filled in.", UNSURE)
    findings = [found for key in references if (found := by_exact_key(question, key, conclusion))]
    best = max(findings, key=lambda found: (found.grade or 0, found.sure), default=None)
    if best and best.grade == CORRECT:
        return best
    if is_echo(question, answer) and all(set(terms(key)) - set(terms(question)) for key in references):
        is_whole = 2 * len(set(terms(answer))) > len(set(terms(question)))
        return Match(
            1 if is_whole and len(plain_words(answer)) > 3 else 3,
            "It only repeats words of the question.",
            0.7,
        )
    return best if 2 * len(findings) >= len(references) else None


def _lacking_code(key: str, answer: str) -> str:
    """Code is exact, but for its placeholders."""
    code = re.fullmatch(r"`+([^`\n]+)`+\.?", key.strip())
    parts = (part for part in re.findall(r"[\w-]+", code[1] if code else "") if not part.isupper())
    return next((part for part in parts if part.casefold() not in answer.casefold()), "")


def _by_refusal(question: str, key: str, answer: str) -> Match | None:
    """A key may say that there is no answer to be had. Otherwise, declining earns nothing."""
    if (
        key != NO_ANSWER
        and not NO_ANSWER_KEY.fullmatch(key)
        and (len(key.split()) < SHORTEST_REFUSAL or not declines(key))
    ):
        return Match(None, "It declines to answer.", 0.9) if declines(answer) else None
    if declines(answer):
        return Match(CORRECT, "It declines to answer, as the key does.", 0.9)
    if (refusal := refusal_in(question, answer)).declines:
        return Match(
            CORRECT, "It declines to answer, as the key does, but goes on to claim other things.", UNSURE
        )
    return Match(
        WRONG,
        "It gives an answer, where the key says that there is none to be had.",
        UNSURE if refusal.evidence else 0.85,
    )


METHOD = Method(
    examine,
    finding.MODELS,
    yes=4,
    batch_size=64,
    look_closer=with_checker,
    gate=0.02,
    explain=explain_grade,
    borrowed=finding.numbers,
)
