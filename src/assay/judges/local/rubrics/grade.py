"""How right is an answer, given its key? Bare values are compared, and the verifier reads everything else."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from assay.judges.local.calibration import Features
from assay.judges.local.claims import (
    answer_request,
    reference_claim,
    verdict_signals,
    with_figures,
    wrong_words,
)
from assay.judges.local.embedding import embeddings, sentences_of
from assay.judges.local.method import Method
from assay.judges.local.overlap import closest_sentences, term_recall, term_weights
from assay.judges.local.profiles import Profile
from assay.judges.local.rubrics import declining
from assay.judges.local.values import compare_values, gives_value
from assay.judges.local.values.options import with_option_text
from assay.models.local.protocols import FULL
from assay.records import NO_ANSWER, Fields, Label
from assay.rubrics.rubric import REVIEW_THRESHOLD
from assay.text.final_answers import NO_ANSWER_REFERENCE, final_answer, reference_result
from assay.text.responses import own_answer
from assay.text.terms import has_words, list_items, plain_words, terms
from assay.wording import at_fault, quoted

WRONG = 0  # the calibration's class for the grades 1 to 3. The next two are the grades 4 and 5
MOST_KEYS = 3  # of many references, those with the most words in common with the answer are read
KEY_DECLINES = 0.6  # the probability from which a key is taken to decline; an error would reverse the grades
SHORT_KEY = 7  # words
MOST_ITEMS = 8  # of a key that is a list

COMPARISONS = {"equal": (5, "equals"), "part": (4, "is only part of"), "different": (3, "is not")}
REASONS = {
    1: "It is nonsense, or outside the field.",
    2: "It is within the field, but not about the question.",
    3: "It is about the question, but does not say what the key says.",
    4: "It says part of what the key says.",
    5: "It says what the key says.",
}


class Examined(NamedTuple):
    key: str  # the one that the answer comes closest to
    answer: str  # without thinking, and without questions of its own
    signals: Features
    wrong_words: tuple[str, ...]  # of the key


def examine(profile: Profile, items: Sequence[Fields]) -> list[Examined | Label]:
    """Return a label where it can be computed, and otherwise what the verifier makes of the answer."""
    computed, to_read = [], []
    for item in items:
        question, keys = item["question"], list(dict.fromkeys(map(reference_result, item["references"])))
        answer = own_answer(question, item["answer"])
        computed.append(_computed(profile, question, keys, answer))
        closest = sorted(keys, key=lambda key: -term_recall(key, [answer]))[:MOST_KEYS]
        to_read.append([] if computed[-1] else [(question, key, answer) for key in closest])
    read = _read(profile, [one for some in to_read for one in some])
    return [
        found or max((next(read) for _ in some), key=lambda one: one.signals["full"])
        for found, some in zip(computed, to_read, strict=True)
    ]


def _computed(profile: Profile, question: str, keys: Sequence[str], answer: str) -> Label | None:
    """Compare an answer that is a bare value, or closes on a marked one, with keys that are bare values."""
    stated = final_answer(answer)
    key_by_comparison = {
        compare_values(key, stated, question, is_english=profile.is_english): key for key in reversed(keys)
    }
    # A key that the answer may equal in other words stands before one that it plainly differs from.
    comparison = min(key_by_comparison, key=("equal", "unknown", "part", "different").index)
    if comparison != "unknown":
        value, verb = COMPARISONS[comparison]
        reason = f"{quoted(stated)} {verb} the key, {quoted(key_by_comparison[comparison])}."
    elif not has_words(answer):
        value, reason = 1, "It gives no answer to the question that was put."
    else:
        return None
    return Label(value, tuple(float(grade == value) for grade in REASONS), reason=reason)


def _read(profile: Profile, triples: Sequence[tuple[str, str, str]]) -> Iterator[Examined]:
    """For each question, key and answer, have the verifier check the claims that `_claims` makes of the key."""
    claims = [_claims(question, key) for question, key, _ in triples]
    requests = [
        with_figures(profile, answer_request(question, answer, claim))
        for (question, _, answer), some in zip(triples, claims, strict=True)
        for claim in some
    ]
    checked = zip(requests, profile.verifier.verify(requests), strict=True)
    for (question, key, answer), some in zip(triples, claims, strict=True):
        (request, [verdict]), (_, [as_only_answer]), *items = (next(checked) for _ in some)
        included = [of_item.probabilities[FULL] for _, [of_item] in items]
        signals = verdict_signals(verdict)
        signals |= {
            "not_only": signals["full"] - verdict_signals(as_only_answer)["full"],
            "some_items": max(included, default=0) - min(included, default=0),
            "overlap": _overlap(question, key, answer),
            "key_length": math.log1p(min(len(key.split()), 60)),
            "value_lacking": float(profile.is_english and gives_value(key, answer, question) is False),
        }
        in_key = tuple(token for token in verdict.wrong_tokens if token[1] > len(reference_claim("")))
        yield Examined(
            key, answer, signals, wrong_words(request.claims[0], verdict._replace(wrong_tokens=in_key))
        )


def _claims(question: str, key: str) -> list[str]:
    """Return the key, the key as the only answer, and each item of a key that is a list.

    The verifier readily finds a short key that an answer names in another role, or among several guesses.
    """
    written_out = with_option_text(key, question)
    as_only = (
        f"The only answer given is {written_out}."
        if len(key.split()) <= SHORT_KEY
        else reference_claim(written_out)
    )
    return [
        reference_claim(written_out),
        as_only,
        *(f"The answer includes {item}." for item in list_items(key)[:MOST_ITEMS]),
    ]


def _overlap(question: str, key: str, answer: str) -> float:
    """What the question gives counts little, as any answer may repeat it."""
    asked, held = set(terms(question)), set(terms(answer))
    weights = {term: weight * (0.15 if term in asked else 1) for term, weight in term_weights(key).items()}
    return sum(weight for term, weight in weights.items() if term in held) / (sum(weights.values()) or 1)


def closeness(profile: Profile, item: Fields, key: str, answer: str) -> Features:
    """Return what tells the grades 1, 2 and 3 apart. Without a domain, the question and the key stand in for it."""
    subject = [item["question"], key]
    vectors = embeddings(
        [*subject, item.get("domain") or item["question"], *sentences_of(answer)], profile.embedder
    )
    near_question, near_key, near_field = (vectors[3:] @ vectors[:3].T).max(0).clip(max=0.6).tolist()
    return {
        "near_question": near_question,
        "near_key": near_key,
        "near_field": near_field,
        "near_subject": max(near_question, near_key),
        "shares_term": float(not set(terms(answer)).isdisjoint(terms(" ".join(subject)))),
        "brief": float(len(answer.split()) <= 3),
    }


def label(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    has_none = are_unanswerable(profile, [(item["question"], item["references"][0]) for item in items])
    unanswerable, keyed = (
        [item for item, so in zip(items, has_none, strict=True) if so == it] for it in (True, False)
    )
    by_refusal = map(_by_refusal, declining.label(profile, unanswerable))
    by_key = (
        _if_open(item, examined if isinstance(examined, Label) else _graded(profile, item, examined))
        for item, examined in zip(keyed, examine(profile, keyed), strict=True)
    )
    return [next(by_refusal if so else by_key) for so in has_none]


def are_unanswerable(profile: Profile, keyed: Sequence[tuple[str, str]]) -> list[bool]:
    """Return, for each question and key, whether the key says that there is no answer to be had."""
    is_named = {key: key == NO_ANSWER or bool(NO_ANSWER_REFERENCE.fullmatch(key)) for _, key in keyed}
    # A key of a word or two, such as "Unknown", may be a title.
    to_read = [(question, key) for question, key in keyed if not is_named[key] and len(plain_words(key)) > 2]
    labels = declining.label(profile, [{"question": question, "answer": key} for question, key in to_read])
    declines = {
        pair
        for pair, found in zip(to_read, labels, strict=True)
        if (found.probabilities or ())[1] >= KEY_DECLINES
    }
    return [is_named[key] or (question, key) in declines for question, key in keyed]


def _by_refusal(refusal: Label) -> Label:
    answers, declines = refusal.probabilities or ()
    reason = "It declines to answer, as the key does."
    if not refusal.value:
        reason = "It gives an answer, where the key says that there is none to be had."
    is_unsure = max(answers, declines) < REVIEW_THRESHOLD
    return Label(5 if refusal.value else 3, (0, 0, answers, 0, declines), reason=reason, review=is_unsure)


def _graded(profile: Profile, item: Fields, examined: Examined) -> Label:
    calibration = profile.calibration("grade")
    wrong, *credited = correctness = calibration.probabilities(examined.signals)
    of_wrong = profile.calibration("closeness").probabilities(
        closeness(profile, item, examined.key, examined.answer)
    )
    probabilities = (*(wrong * share for share in of_wrong), *credited)
    chosen = calibration.choose(correctness)
    value = 1 + int(np.argmax(of_wrong)) if chosen == WRONG else 3 + chosen
    evidence = closest_sentences(examined.key, examined.answer)[0]
    reason = REASONS[value]
    if value == 3 and examined.signals["value_lacking"]:
        reason = f"It does not give the key's value, {quoted(examined.key)}."
    elif value in (3, 4):
        reason += at_fault(examined.wrong_words, "Not matched in the key")
    is_unsure = probabilities[value - 1] < REVIEW_THRESHOLD or (
        value == 5 and examined.signals["value_lacking"] > 0
    )
    return Label(value, probabilities, evidence if evidence in item["answer"] else "", reason, is_unsure)


def _if_open(item: Fields, graded: Label) -> Label:
    if item.get("open") and graded.value in (2, 3, 4):
        return replace(
            graded, reason=f"{graded.reason} The question is open, so it may still be right.", review=True
        )
    return graded


METHOD = Method(
    label,
    version=1,
    models=("verifier", "embedder"),
    calibrations=("grade", "closeness", "declining"),
    batch_size=64,
)
