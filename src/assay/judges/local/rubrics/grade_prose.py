"""Signals for an answer whose key is a name or an explanation, which no rule can judge."""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from statistics import median

import numpy as np

from assay.judges.local.checking import FOR_A_NUGGET, checks, grading_pair
from assay.judges.local.claims import checker_signals
from assay.judges.local.concluding import LEANS, MOST_READ, REJECTS, SETTLES, as_written
from assay.judges.local.embedding import Span, sentences_of
from assay.judges.local.evidence import pieces_of
from assay.judges.local.exact.names import places
from assay.judges.local.features import Features
from assay.judges.local.lexicons import rarities_of, token_weights
from assay.judges.local.matching import match
from assay.models.local.checker import CONTRADICTED, FULL, PARTIAL, check
from assay.models.local.runtime import Array
from assay.records import Fields
from assay.text.english import POINT_END
from assay.text.science.notation import plain
from assay.text.science.quantities import agrees, quantities
from assay.text.terms import plain_words, terms

ON_THE_SUBJECT = 0.6  # the cosine with the question from which an answer is surely about it
NEAR_KEY = 0.45  # and with the key, below which an answer that shares no term with it earns nothing
LONG_KEY = 20  # words; a key of this many, in several statements, is checked claim by claim
MOST_CLAIMS = 12
FEW_TERMS = 0.3  # of the key's; with fewer in the answer, a 5 rests on the checker alone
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


def is_explanation(item: Fields) -> bool:
    """Whether its keys are statements, and not names."""
    least = 4 if _EXPLAINS.search(item["question"]) else 7
    return median(len(key.split()) for key in item["references"]) >= least


def prose_features(item: Fields, written: str, references: list[str], spans: dict[str, Span]) -> Features:
    answer = as_written(written)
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
    # Names, statements and long keys are judged differently, so each kind has weights of its own.
    is_long = len(key.split()) >= LONG_KEY and len(pieces_of(key)) > 1
    kind = "long." if is_long else "statement." if is_explanation(item) else "name."
    if is_long:
        pairs = _claim_by_claim("key", key, written) | _claim_by_claim("answer", written, key)
        signals = {name: signals[name] for name in ("is", "key_in_answer", "tokens_in_key", "number_differs")}
        signals["length"] = math.log(min(max(len(answer.split()) / len(key.split()), 0.05), 1.5))
    else:
        keys = dict.fromkeys([key, *references] if kind == "statement." else [key])
        pairs = {f"key {at}": grading_pair(question.text, one, written) for at, one in enumerate(keys)}
    closeness = _closeness(item, sentences, key, spans)
    shares_term = any(places(term, answer) for term in set(terms(key)) - asked)
    is_far = kind != "name." and not shares_term and closeness["near_key"] < NEAR_KEY
    lowest, highest = 2 if closeness["near_question"] >= ON_THE_SUBJECT else 0, 2 if is_far else 4
    return Features(
        {kind + name: float(value) for name, value in signals.items()} | closeness,
        chosen[0].text if chosen[0].text in item["answer"] else "",
        pairs,
        ruled=tuple(range(lowest, highest + 1)) if (lowest, highest) != (0, 4) else (),
        sure=0.85 if is_far else 0.99,
        parts=[kind],
        is_unsettled=bool(lacking) or (kind == "name." and not _places(key, sentences[0].text, asked)),
    )


def _claim_by_claim(name: str, text: str, other: str) -> dict[str, tuple[str, str]]:
    claims = [piece.statement.alone for piece in pieces_of(text)][
        : MOST_CLAIMS if name == "key" else MOST_READ
    ]
    found = checks([(claim, [other]) for claim in claims], FOR_A_NUGGET)
    return {f"{name} {at}": (one.premise, one.claim) for at, one in enumerate(found)}


def with_checker(features: Sequence[Features]) -> list[Features]:
    rows = iter(check([pair for item in features for pair in item.pairs.values()]))
    return [_as_read(item, {name: next(rows) for name in item.pairs}) for item in features]


def _as_read(features: Features, rows: dict[str, Array]) -> Features:
    """Shared words alone never make an answer correct, and a 5 is settled only where the checker is sure of it."""
    [kind] = features.parts
    of_key, of_answer = (
        np.array([rows[n] for n in rows if n.startswith(side)]) for side in ("key", "answer")
    )
    made = np.exp(of_key[:, FULL])
    if kind == "long.":
        signals = {
            "long.claims_made": made.mean(),
            "long.claims_touched": np.exp(of_key[:, [FULL, PARTIAL]]).sum(1).mean(),
            "long.first_claim": made[0],
            "long.weakest_claim": made.min(),
            "long.count_made": math.log1p(made.sum()),
            "long.contradicted": np.exp(of_key[:, CONTRADICTED]).max(),
            "long.answer_in_key": np.exp(of_answer[:, FULL]).mean() if len(of_answer) else 0,
        }
    else:
        signals = checker_signals(of_key[made.argmax()], kind)
    is_reworded = features.signals[f"{kind}key_in_answer"] < FEW_TERMS
    whole, weakest = (made.mean(), made.min()) if kind == "long." else (made.max(), made.max())
    is_rejected = made.max() < REJECTS or (is_reworded and whole < LEANS)
    return features._replace(
        signals=features.signals | {name: float(value) for name, value in signals.items()},
        veto="it does not come to the key" if is_rejected else "",
        is_unsettled=features.is_unsettled or bool(weakest < SETTLES) or (is_reworded and kind != "name."),
    )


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
