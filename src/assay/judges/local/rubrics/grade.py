"""Grades an answer against its reference answers. Bare values are compared, and the verifier reads everything else."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from assay.judges.local import claims
from assay.judges.local.calibration import Features
from assay.judges.local.embedding import distinct_sentences, embeddings
from assay.judges.local.method import Method, map_by_group
from assay.judges.local.overlap import closest_sentences, term_recall, term_weights
from assay.judges.local.profiles import JudgeProfile
from assay.judges.local.rubrics import declining
from assay.judges.local.values import compare_values, gives_value, with_option_text
from assay.models.local.protocols import FULL
from assay.records import NO_ANSWER, Fields, Label
from assay.rubrics.rubric import REVIEW_THRESHOLD
from assay.text.final_answers import NO_ANSWER_REFERENCE, final_answer, reference_result
from assay.text.responses import own_answer
from assay.text.terms import has_words, list_items, plain_words, terms
from assay.wording import at_fault, quoted

MAX_REFERENCES = 3  # the verifier reads only those with the most overlap with the answer
MAX_LIST_ITEMS = 8  # of a reference answer that is a list
SHORT_REFERENCE_WORDS = 7
UNANSWERABLE_THRESHOLD = 0.6  # above 0.5, since wrongly taking a reference to decline reverses the grades

COMPARISONS = {"equal": (5, "equals"), "part": (4, "is only part of"), "different": (3, "is not")}
REASONS = {
    1: "It is nonsense, or outside the field.",
    2: "It is within the field, but not about the question.",
    3: "It is about the question, but does not say what the reference answer says.",
    4: "It says part of what the reference answer says.",
    5: "It says what the reference answer says.",
}


class CheckedAnswer(NamedTuple):
    reference: str  # the reference answer that the answer comes closest to
    answer: str  # without thinking or invented questions
    features: Features
    wrong_words: tuple[str, ...]  # the phrases of the reference that the answer does not match


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    def label_group(is_unanswerable: bool, group: list[Fields]) -> Iterable[Label]:
        if is_unanswerable:
            return map(_from_declining, declining.label(profile, group))
        examined = zip(group, examine(profile, group), strict=True)
        return (_flag_if_open(item, _graded(profile, item, checked)) for item, checked in examined)

    pairs = [(item["question"], item["references"][0]) for item in items]
    return map_by_group(label_group, items, are_unanswerable(profile, pairs))


def are_unanswerable(profile: JudgeProfile, pairs: Sequence[tuple[str, str]]) -> list[bool]:
    """Return, for each (question, reference answer), whether the reference says that the question has no answer."""
    result = {pair: pair[1] == NO_ANSWER or bool(NO_ANSWER_REFERENCE.fullmatch(pair[1])) for pair in pairs}
    # A reference of a word or two, such as "Unknown", may be a title, so the verifier is not asked.
    undecided = [pair for pair in result if not result[pair] and len(plain_words(pair[1])) > 2]
    items = [{"question": question, "answer": reference} for question, reference in undecided]
    for pair, declines in zip(undecided, declining.label(profile, items), strict=True):
        result[pair] = (declines.probabilities or ())[1] >= UNANSWERABLE_THRESHOLD
    return [result[pair] for pair in pairs]


def examine(profile: JudgeProfile, items: Sequence[Fields]) -> list[CheckedAnswer | Label]:
    """Return each item's label where it can be computed, and otherwise the features for its best reference."""
    computed, to_verify = [], []
    for item in items:
        question, answer = item["question"], own_answer(item["question"], item["answer"])
        references = list(dict.fromkeys(map(reference_result, item["references"])))
        computed.append(_computed_label(profile, question, references, answer))
        closest = sorted(references, key=lambda reference: -term_recall(reference, [answer]))[:MAX_REFERENCES]
        to_verify.append([] if computed[-1] else [(question, reference, answer) for reference in closest])
    checked = _verify(profile, [triple for triples in to_verify for triple in triples])
    return [
        known or max((next(checked) for _ in triples), key=lambda candidate: candidate.features["full"])
        for known, triples in zip(computed, to_verify, strict=True)
    ]


def closeness(profile: JudgeProfile, item: Fields, reference: str, answer: str) -> Features:
    """Return the features that separate grades 1, 2 and 3. If the item has no domain, its question stands in."""
    question = item["question"]
    embedded = embeddings([question, reference, item.get("domain") or question], profile.embedder)
    similarity = embeddings(distinct_sentences(answer), profile.embedder) @ embedded.T
    to_question, to_reference, to_domain = similarity.max(0).clip(max=0.6).tolist()
    return {
        "near_question": to_question,
        "near_key": to_reference,
        "near_field": to_domain,
        "near_subject": max(to_question, to_reference),
        "shares_term": float(not set(terms(answer)).isdisjoint(terms(f"{question} {reference}"))),
        "brief": float(len(answer.split()) <= 3),
    }


def _computed_label(
    profile: JudgeProfile, question: str, references: Sequence[str], answer: str
) -> Label | None:
    """Grade an answer that is a bare value, or ends in a marked one, against references that are bare values."""
    stated = final_answer(answer)
    by_comparison = {
        compare_values(reference, stated, question, is_english=profile.is_english): reference
        for reference in reversed(references)
    }
    # A reference that the answer may match in other words takes priority over one that it plainly differs from.
    best = min(by_comparison, key=("equal", "unknown", "part", "different").index)
    if best != "unknown":
        value, verb = COMPARISONS[best]
        reason = f"{quoted(stated)} {verb} the reference answer, {quoted(by_comparison[best])}."
    elif not has_words(answer):
        value, reason = 1, "It gives no answer to the question that was put."
    else:
        return None
    return Label(value, tuple(float(grade == value) for grade in REASONS), reason=reason)


def _verify(profile: JudgeProfile, triples: Sequence[tuple[str, str, str]]) -> Iterator[CheckedAnswer]:
    """Check each (question, reference, answer) against the claims that are made from its reference."""
    requests = [
        [
            claims.with_arithmetic(profile, claims.answer_request(question, answer, c))
            for c in _claims(question, ref)
        ]
        for question, ref, answer in triples
    ]
    verdicts = iter(claims.verify_each(profile, [request for group in requests for request in group]))
    for (question, reference, answer), group in zip(triples, requests, strict=True):
        verdict, as_only_answer, *item_verdicts = (next(verdicts) for _ in group)
        included = [item_verdict.probabilities[FULL] for item_verdict in item_verdicts]
        features = claims.verdict_features(verdict)
        features |= {
            "not_only": features["full"] - claims.verdict_features(as_only_answer)["full"],
            "some_items": max(included, default=0) - min(included, default=0),
            "overlap": _overlap(question, reference, answer),
            "key_length": math.log1p(min(len(reference.split()), 60)),
            "value_lacking": float(profile.is_english and gives_value(reference, answer, question) is False),
        }
        wrong = claims.wrong_words(group[0].claims[0], verdict, after=len(claims.reference_claim("")))
        yield CheckedAnswer(reference, answer, features, wrong)


def _claims(question: str, reference: str) -> list[str]:
    """Return the claims to verify: the reference, the reference as the only answer, and each item if it is a list.

    The second is needed because the verifier accepts a short reference that an answer only mentions among guesses.
    """
    text = with_option_text(reference, question)
    claim, is_short = claims.reference_claim(text), len(reference.split()) <= SHORT_REFERENCE_WORDS
    items = [f"The answer includes {item}." for item in list_items(reference)[:MAX_LIST_ITEMS]]
    return [claim, f"The only answer given is {text}." if is_short else claim, *items]


def _overlap(question: str, reference: str, answer: str) -> float:
    """Return the weighted share of the reference's terms that the answer has. Terms from the question count little."""
    asked, present, rarity = set(terms(question)), set(terms(answer)), term_weights(reference)
    weights = {term: rarity[term] * (0.15 if term in asked else 1) for term in rarity}
    return sum(weight for term, weight in weights.items() if term in present) / (sum(weights.values()) or 1)


def _from_declining(declined: Label) -> Label:
    """Grade an answer to an unanswerable question, where declining is correct."""
    p_answers, p_declines = declined.probabilities or ()
    if declined.value:
        value, reason = 5, "It declines to answer, as the reference answer does."
    else:
        value, reason = 3, "It gives an answer, where the reference answer says that there is none."
    is_unsure = max(p_answers, p_declines) < REVIEW_THRESHOLD
    return Label(value, (0, 0, p_answers, 0, p_declines), reason=reason, review=is_unsure)


def _graded(profile: JudgeProfile, item: Fields, checked: CheckedAnswer | Label) -> Label:
    """Grade an answer by two calibrations: one for wrong, partly right or right, and one for grades 1, 2 and 3."""
    if isinstance(checked, Label):
        return checked
    reference, answer, features, wrong_words = checked
    correctness = profile.calibration("grade").label(features)
    p_wrong, *p_credited = correctness.probabilities or ()
    if_wrong = profile.calibration("closeness").probabilities(closeness(profile, item, reference, answer))
    probabilities = (*(p_wrong * share for share in if_wrong), *p_credited)
    value = 3 + correctness.value if correctness.value else 1 + int(np.argmax(if_wrong))
    reason, lacks_value = REASONS[value], features["value_lacking"] > 0
    if value == 3 and lacks_value:
        reason = f"It does not give the reference answer's value, {quoted(reference)}."
    elif value in (3, 4):
        reason += at_fault(wrong_words, "Not matched in the reference answer")
    evidence = closest_sentences(reference, answer)[0]
    is_unsure = probabilities[value - 1] < REVIEW_THRESHOLD or (value == 5 and lacks_value)
    return Label(value, probabilities, evidence if evidence in item["answer"] else "", reason, is_unsure)


def _flag_if_open(item: Fields, graded: Label) -> Label:
    if not (item.get("open") and graded.value in (2, 3, 4)):
        return graded
    reason = f"{graded.reason} The question is open, so it may still be right."
    return replace(graded, reason=reason, review=True)


METHOD = Method(
    label,
    version=1,
    calibrations=("grade", "closeness", "declining"),
    models=("verifier", "embedder"),
    batch_size=64,
)
