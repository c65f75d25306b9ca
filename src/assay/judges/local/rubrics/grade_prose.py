"""Signals for an answer whose key is a name or an explanation, which no rule can judge."""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from statistics import median

import numpy as np

from assay.judges.local.embedding import Span, sentences_of
from assay.judges.local.exact.match import is_denied, is_guess, pieces
from assay.judges.local.exact.names import places
from assay.judges.local.features import Features, with_entailment
from assay.judges.local.matching import RAREST, match, rarities_of, token_weights
from assay.models.local.runtime import Array
from assay.records import Fields
from assay.text.english import POINT_END
from assay.text.responses import asks_for_several
from assay.text.science.notation import plain
from assay.text.science.quantities import agrees, quantities
from assay.text.terms import plain_words, terms

ON_THE_SUBJECT = 0.6  # the cosine with the question from which an answer is surely about it
NEAR_KEY = 0.45  # and with the key, below which an answer that shares no term with it earns nothing
NEEDED = "needed."  # the name of a pair whose claim must follow, if the answer is to be correct
DIFFERS = "it does not say what the key says"
CLEARLY, CLEARLY_IN_CONTEXT = 1, 3  # log odds of entailment: bare, and behind the question
HARDLY = 0.2  # of the key's terms, by rarity
MOST_KEYS = 3  # of many references, those with the most words in common are read closely

_EXPLAINS = re.compile(
    r"\b(?:why|explain|describe|circumstances|conditions|difference)\b|\bhow (?:do|does|can|is|are)\b", re.I
)
_DENIAL = re.compile(r"\b(?:not|no|never|neither|cannot|without|none)\b|n['’^]t\b", re.IGNORECASE)


def closest_keys(item: Fields, answer: str) -> list[str]:
    held, asked = set(terms(answer)), set(terms(item["question"]))

    def closeness(key: str) -> tuple[bool, float]:
        return bool(_places(key, answer, asked)), _share(key, held, asked) + _likeness(key, answer) / 2

    return sorted(item["references"], key=closeness, reverse=True)[:MOST_KEYS]


def prose_features(item: Fields, answer: str, references: list[str], spans: dict[str, Span]) -> Features:
    question, asked = spans[item["question"]], set(terms(item["question"]))
    sentences = [spans[sentence] for sentence in sentences_of(answer)]
    matches = {key: match(spans[key], sentences, 2) for key in references}
    stated = {key: _places(key, answer, asked) for key in references}
    held = set(terms(answer))
    key = max(
        references,
        key=lambda k: (bool(stated[k]), matches[k].signals["tokens_in_evidence"] + _share(k, held, asked)),
    )
    chosen = [sentences[position] for position in matches[key].chosen]
    evidence = " ".join(sentences[position].text for position in sorted(matches[key].chosen))
    tokens, ids = np.vstack([span.tokens for span in chosen]), np.hstack([span.ids for span in chosen])
    fresh = token_weights()[ids] * np.where(np.isin(ids, question.ids), 0.1, 1)
    nearest = (tokens @ spans[key].tokens.T).max(1, initial=0)
    wanted, given = (quantities(plain(text)) for text in (key, evidence))
    lacking = [
        q for q in wanted if not any(agrees(q, other, exactly=q.is_whole and not q.unit) for other in given)
    ]
    extra = [
        q
        for q in given
        if not any(agrees(other, q) for other in (*wanted, *quantities(plain(question.text))))
    ]
    signals = matches[key].signals | {
        "is": 1.0,
        "clause_in_answer": max(_share(clause, held, asked) for clause in POINT_END.split(key)),
        "stated": bool(stated[key]),
        "key_in_answer": max(_share(k, held, asked) for k in references),
        "answer_in_key": _share(evidence, {term for k in item["references"] for term in terms(k)}, asked),
        "all_in_key": held - asked <= set(terms(key)),
        "tokens_in_key": nearest @ fresh / (fresh.sum() or 1),
        "spelling": max(_likeness(k, chosen[0].text) for k in references),
        "like_key": max(spans[k].vector @ span.vector for k in references for span in chosen),
        "number_lacking": bool(lacking),
        "number_differs": bool(lacking and extra),
        "denial_differs": bool(_DENIAL.search(key)) != bool(_DENIAL.search(evidence)),
        "length": math.log1p(min(len(answer.split()), 40)),
        "key_length": math.log1p(min(len(key.split()), 20)),
    }
    # Names and explanations are judged differently, so each kind of key has weights of its own.
    is_statement = median(len(k.split()) for k in item["references"]) >= (
        4 if _EXPLAINS.search(question.text) else 7
    )
    kind = "statement." if is_statement else "name."
    framed = [text if is_statement else f"{question.text.rstrip('?')}? {text}" for text in (evidence, key)]
    pairs = {kind: (framed[0], framed[1]), f"{kind}back.": (framed[1], framed[0])}
    fresh_terms = set(terms(key)) - asked
    shared = {term for term in fresh_terms if places(term, answer)}
    is_short_form = shared and not held - asked - set(terms(key))
    # In an expert's field, two terms may differ by one letter.
    is_misspelt = signals["spelling"] >= 0.8 and not item.get("domain")
    if not (is_statement or shared == fresh_terms or is_short_form or is_misspelt):
        # Behind a shared question, any plausible answer seems to entail any other. On general knowledge
        # that often is a right answer which the key left out; in an expert's field the models cannot tell.
        pairs[NEEDED if item.get("domain") else "bare."] = evidence, key
    closeness = _closeness(item, sentences, key, spans)
    lowest = 2 if closeness["near_question"] >= ON_THE_SUBJECT else 0
    highest = 2 if is_statement and not shared and signals["like_key"] < NEAR_KEY else 4
    return Features(
        {kind + name: float(value) for name, value in signals.items()} | closeness,
        chosen[0].text if chosen[0].text in item["answer"] else "",
        pairs if highest == 4 else {},
        _doubt(item, key, answer, stated[key], any(q.unit for q in lacking) and any(q.unit for q in extra)),
        ruled=tuple(range(lowest, highest + 1)) if (lowest, highest) != (0, 4) else (),
        sure=0.99 if highest == 4 else 0.85,
    )


def combine(features: Features, logits: Sequence[Array]) -> Features:
    """An answer in other words than an expert's key has to entail it, and without that is not even partly right."""
    features = with_entailment(features, logits)
    signals = features.signals
    if NEEDED not in features.pairs or (
        signals[f"{NEEDED}entails"] >= CLEARLY and signals["name.entails"] >= CLEARLY_IN_CONTEXT
    ):
        return features
    features = features._replace(veto=DIFFERS)
    if (
        signals["name.key_in_answer"] < HARDLY
        and max(signals["name.entails"], signals["name.back.entails"]) < 0
    ):
        return features._replace(ruled=tuple(at for at in features.ruled or range(3) if at < 3), sure=0.85)
    return features


def _doubt(item: Fields, key: str, answer: str, stated: list[tuple[int, int]], quantity_differs: bool) -> str:
    if quantity_differs:
        return "it gives another quantity than the key does"
    if stated and not _DENIAL.search(key) and all(is_denied(answer, *at) for at in stated):
        return "it denies the key"
    jargon = {term for term, rarity in rarities_of(key).items() if rarity >= RAREST and term.isalpha()}
    if item.get("domain") and len(jargon) == len(terms(key)) == 1 and not places(min(jargon), answer):
        return "it does not use the key's term"
    first, asked = sentences_of(answer)[0], set(terms(item["question"]))
    named = re.search(
        r"\b(?:is|are|was|were) (?:called |known as )?((?:[\w-]+ ){0,3}[\w-]+)(?:[,.]|$)", first
    )
    is_restated = named and len(asked & set(terms(first[: named.start()]))) >= 0.75 * len(asked) > 0
    if named and is_restated and stated and stated[0][0] > len(first) and terms(named[1]):
        return "it gives another answer, and mentions the key only in passing"
    listed = pieces(answer)
    is_list = len(listed) > 3 and all(len(piece.split()) <= 2 for piece in listed) and len(pieces(key)) == 1
    is_scattered = is_list and not asks_for_several(item["question"]) and len(item["references"]) == 1
    if stated and " or " not in key and (is_scattered or all(is_guess(answer, *at) for at in stated)):
        return "it offers several guesses, and so gives none"
    return ""


def _closeness(item: Fields, sentences: list[Span], key: str, spans: dict[str, Span]) -> dict[str, float]:
    """What tells 3, 2 and 1 apart. Without a domain, the question and the key stand in for it."""
    subject = [spans[item["question"]], spans[key]]
    field = [spans[item["domain"]]] if item.get("domain") else subject
    tokens, ids = np.vstack([span.tokens for span in sentences]), np.hstack([span.ids for span in sentences])
    weights = token_weights()[ids] / (token_weights()[ids].sum() or 1)
    near = {
        name: (tokens @ np.vstack([span.tokens for span in others]).T).max(1, initial=0) @ weights
        for name, others in (("tokens_near_subject", subject), ("tokens_near_field", field + subject))
    }
    cosines = {
        name: min(
            max(float(sentence.vector @ other.vector) for sentence in sentences for other in others),
            ON_THE_SUBJECT,
        )
        for name, others in (("near_question", subject[:1]), ("near_key", subject[1:]), ("near_field", field))
    }
    shares_term = any(set(sentence.terms) & set(other.terms) for sentence in sentences for other in subject)
    return (
        cosines
        | {name: min(float(value), 0.6) for name, value in near.items()}
        | {"shares_term": float(shares_term)}
    )


def _places(key: str, answer: str, asked: set[str]) -> list[tuple[int, int]]:
    """Where the answer has the key's terms in their order, with little between them."""
    wanted = terms(key)
    if not wanted or len(wanted) > 8 or set(wanted) <= asked:
        return []
    found = places(wanted[0], answer)
    for term in wanted[1:]:
        after = places(term, answer)
        found = [(start, stop) for start, end in found for begin, stop in after if 0 <= begin - end <= 10][
            :50
        ]
    return found


def _share(text: str, held: set[str], asked: set[str]) -> float:
    """Of the text's terms, by rarity. Those that the question gave count little."""
    weights = {term: weight * (0.15 if term in asked else 1) for term, weight in rarities_of(text).items()}
    return sum(weight for term, weight in weights.items() if term in held) / (sum(weights.values()) or 1)


def _likeness(key: str, answer: str) -> float:
    first, second = ("".join(plain_words(text))[:200] for text in (key, answer))
    longest = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    return sum(block.size for block in longest if block.size > 2) / max(min(len(first), 2 * len(second)), 4)
