"""How right is an answer, given its key? Rules judge yes, no and figures, and an entailment model judges the rest."""

import math
import re
from collections.abc import Sequence

import numpy as np

from assay.judges.local import exact
from assay.judges.local.checking import as_claim, asked
from assay.judges.local.embedding import read
from assay.judges.local.evidence import Room, evidence_for
from assay.judges.local.exact.match import CORRECT, PARTLY, UNSURE, WRONG, Match, said
from assay.judges.local.explaining import explain_grade
from assay.judges.local.features import Features, Method
from assay.judges.local.lexicons import MULTILINGUAL
from assay.judges.local.multilingual import declining, kinds
from assay.judges.local.multilingual.reading import UNSPACED_ROOM, Text, by_kind, log_odds, texts_of
from assay.judges.local.workings import figures_in, workings
from assay.models.local.entailment import CONTRADICTED, ENTAILED, inference
from assay.models.local.language import UNSPACED
from assay.models.local.runtime import Array
from assay.records import NO_ANSWER, Fields
from assay.text.english import NO_ANSWER_KEY
from assay.text.science.quantities import Quantity, agrees
from assay.text.terms import plain_words

MOST_KEYS = 2  # of many references, the nearest are read
SHORT_KEY = 5  # words; a key of so few with a figure in it asks for that figure
ROOM, LONG = Room(110), 800  # the second in characters, as not all scripts have spaces
LIKELY, SETTLES = 0.85, 0.9
ON_THE_SUBJECT = 0.6  # a cosine


def examine(items: Sequence[Fields]) -> list[Features]:
    features = []
    for item in items:
        question, answer, *keys = texts_of(item, "question", "answer", "references")
        answer, *keys = (text._replace(text=as_claim(text.text)) for text in (answer, *keys))
        spans = read([text.text for text in (answer, *keys)], MULTILINGUAL)
        keys.sort(key=lambda key: -float(spans[key.text].vector @ spans[answer.text].vector))
        graded = [_against(question, key, answer) for key in keys[:MOST_KEYS]]
        best = max(graded, key=lambda one: (one[0].ruled == (CORRECT - 1,), not one[0].ruled, one[1]))[0]
        features.append(best if best.evidence in item["answer"] else best._replace(evidence=""))
    return features


def _against(question: Text, key: Text, answer: Text) -> tuple[Features, float]:
    """With the model's probability that the answer comes to this key."""
    room = UNSPACED_ROOM if answer.language in UNSPACED else ROOM
    [evidence] = evidence_for([(key.text, [answer.text])], room, MULTILINGUAL)
    is_long = len(answer.text) > LONG
    told, opening = Text(evidence.premise, answer.language) if is_long else answer, asked(question.plain)
    given = " ".join([opening, told.plain, *workings(key.for_rules, told.for_rules).sentences])
    meant = f"{opening} {key.plain}"
    forward, bare, back = np.exp(inference([(given, meant), (given, key.plain), (meant, given)]))
    spans = read([question.text, key.text, evidence.closest], MULTILINGUAL)
    of_question, of_key = (
        float(spans[text.text].vector @ spans[evidence.closest].vector) for text in (question, key)
    )
    signals = evidence.signals | {
        "entailed": log_odds(forward[ENTAILED]),
        "entailed_alone": log_odds(bare[ENTAILED]),
        "entails_back": log_odds(back[ENTAILED]),
        "contradicted": float(forward[CONTRADICTED]),
        "near_question": min(of_question, ON_THE_SUBJECT),
        "near_key": of_key,
        "key_length": math.log1p(min(len(key.text), 120)),
    }
    chance = float(max(forward[ENTAILED], bare[ENTAILED]))
    features = Features(by_kind(signals, is_across=key.language != answer.language), evidence.quote)
    if match := _by_rule(question, key, answer, (forward + bare) / 2):
        ruled = (match.grade - 1,) if match.grade else (0, 1, 2)
        return features._replace(reason=match.reason, ruled=ruled, sure=match.sure), chance
    is_unsettled = float(min(forward[ENTAILED], bare[ENTAILED])) < SETTLES or bool(
        _figures(question, key, answer)[1]
    )
    return features._replace(
        veto="it does not come to the key" if chance < 0.5 else "", is_unsettled=is_unsettled
    ), chance


def _by_rule(question: Text, key: Text, answer: Text, chances: Array) -> Match | None:
    if not plain_words(answer.text):
        return Match(1, "It gives no answer to the question that was put.")
    declines = declining.declines(question.text, answer.text)
    if _has_no_answer(question, key):
        if declines:
            return Match(CORRECT, "It declines to answer, as the key does.", LIKELY)
        return Match(WRONG, "It gives an answer, where the key says that there is none to be had.", UNSURE)
    if declines:
        return Match(None, "It declines to answer.", LIKELY)
    if verdict := kinds.verdict_of(key.text):
        return _by_verdict(question, *verdict, answer, chances)
    if _figures(question, key, answer)[0]:
        return _by_figures(question, key, answer, chances)
    if not re.search(r"[^\W\d_]{2}", key.text) and key.text.isascii():  # an option's letter, or a formula
        match = exact.check(question.plain, key.plain.removesuffix("."), answer.plain)
        return match._replace(sure=UNSURE) if match and len(answer.text.split()) > SHORT_KEY else match
    if plain_words(key.text) == plain_words(answer.text):
        return Match(CORRECT, f"It is the key, {said(key.text.removesuffix('.'))}.", 0.99)
    return None


def _has_no_answer(question: Text, key: Text) -> bool:
    if key.text == NO_ANSWER or NO_ANSWER_KEY.fullmatch(key.text):
        return True
    return len(plain_words(key.text)) > 1 and declining.declines(question.text, key.text)


def _by_verdict(question: Text, is_yes: bool, explanation: str, answer: Text, chances: Array) -> Match | None:
    """An answer with no plain yes or no is read for whether it affirms what was asked."""
    if verdict := kinds.verdict_of(answer.text):
        says_yes, sure = verdict[0], SETTLES
    elif explanation:
        return None
    else:
        [asked_about] = np.exp(inference([(answer.plain, question.plain.strip("¿?？ ") + ".")]))
        if asked_about.argmax() not in (ENTAILED, CONTRADICTED):
            return Match(WRONG, "It says neither yes nor no.", UNSURE)
        says_yes, sure = asked_about.argmax() == ENTAILED, UNSURE
    if says_yes != is_yes:
        return Match(WRONG, f"It says {'yes' if says_yes else 'no'}, and the key does not.", sure)
    if explanation and verdict and verdict[1] and chances[CONTRADICTED] >= SETTLES:
        return Match(PARTLY, "It gives the key's yes or no, but goes against the rest of it.", UNSURE)
    return Match(CORRECT, f"It says {'yes' if is_yes else 'no'}, as the key does.", sure)


def _figures(
    question: Text, key: Text, answer: Text
) -> tuple[list[Quantity], list[Quantity], list[Quantity]]:
    """The key's that the question does not give; those of them that the answer lacks; and the answer's others."""
    given, meant, told = (
        [figure.quantity for figure in figures_in(text.for_rules)] for text in (question, key, answer)
    )
    wanted = [one for one in meant if not any(_is_same(one, other) for other in given)]
    lacking = [one for one in wanted if not any(_is_same(one, other) for other in told)]
    return (
        wanted,
        lacking,
        [one for one in told if not any(_is_same(other, one) for other in (*given, *meant))],
    )


def _is_same(key: Quantity, given: Quantity) -> bool:
    """A unit that the rules do not know is the model's to read."""
    if not (key.unit and given.unit):
        key, given = key._replace(unit=()), given._replace(unit=())
    return agrees(key, given, exactly=key.is_whole and key.unit == given.unit)


def _hangs_on_a_mark(question: Text, key: Text, answer: Text) -> bool:
    """Mexico writes 1,250 for Spain's 1.250, and a key may come from a spreadsheet that is set to English."""

    def swapped(text: Text) -> Text:
        return text._replace(text=re.sub(r"(?<=\d)[.,](?=\d)", lambda mark: ",."[mark[0] == ","], text.text))

    return any(
        not _figures(question, *texts)[1] for texts in ((swapped(key), answer), (key, swapped(answer)))
    )


def _by_figures(question: Text, key: Text, answer: Text, chances: Array) -> Match | None:
    wanted, lacking, others = _figures(question, key, answer)
    if lacking == wanted and others:
        if _hangs_on_a_mark(question, key, answer):
            return Match(
                WRONG, "It has the key's figure if a comma or a point is read the other way.", UNSURE
            )
        return Match(
            WRONG, f"It has another figure than the key, {said(key.text.removesuffix('.'))}.", LIKELY
        )
    if lacking or len(key.text.split()) > SHORT_KEY:
        return None
    if chances[CONTRADICTED] >= (0.5 if others else SETTLES):
        return Match(WRONG, "It mentions the key's figure, but does not give it as its answer.", UNSURE)
    is_settled = chances[ENTAILED] >= (SETTLES if others else 0.5)
    return Match(
        CORRECT,
        f"It has the figure of the key, {said(key.text.removesuffix('.'))}.",
        SETTLES if is_settled else UNSURE,
    )


METHOD = Method(
    examine,
    declining.MODELS,
    yes=4,
    batch_size=16,
    explain=explain_grade,
    borrowed=kinds.fitted,
)
