"""Which of some statements answers a question, and whether any does. Four models each read a part of that."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec
import numpy as np

from assay.judges.local.breadth import breadth
from assay.judges.local.breadth import fitted as fitted_breadth
from assay.judges.local.calibration import Regression
from assay.judges.local.checking import asked
from assay.judges.local.claims import comes_to
from assay.judges.local.embedding import read
from assay.judges.local.lexicons import token_weights
from assay.models.local.checker import ABSENT, CONTRADICTED, FULL, check
from assay.models.local.hub import CHECKER, RERANKER, SPANS, VECTORS
from assay.models.local.reranker import relevance
from assay.models.local.spans import Span, answer_spans
from assay.text.english import WHY_QUESTION, YES_OR_NO_QUESTION
from assay.text.terms import terms, words

MODELS = (VECTORS, RERANKER, SPANS, CHECKER)
MOST_RANKED, MOST_READ = 120, 8  # statements, by the reranker and by the slower models
LOWEST_ODDS = -25
CLEAR_GAP = 0.5  # between the probabilities of yes and of no
LITTLE_ELSE = 4  # terms; a yes or no counts as one

_CODE = re.compile(r"\b[A-Za-z]+-?\d+\w*")  # such as an error's or a product's
_LIMIT = re.compile(
    r"(?:\b(?:below|above|under|over|up to|at least|at most|every|within|before|after|until|not) )+$",
    re.IGNORECASE,
)


class Candidate(NamedTuple):
    position: int  # among the statements that were given
    answer: str  # the words in it that answer best
    signals: dict[str, float]

    @property
    def merit(self) -> float:
        """The log odds that it is the statement sought, if there is one."""
        return _log_odds("statement", self.signals)


class Finding(NamedTuple):
    candidates: list[Candidate]  # the best first
    relevance: dict[int, float]  # the reranker's logits, by position

    @property
    def chance(self) -> float:
        """That the statements answer the question."""
        return float(fitted()["answerable"].chances(self.signals)[1]) if self.candidates else 0.0

    @property
    def signals(self) -> dict[str, float]:
        best = self.candidates[:3]
        return best[0].signals | {"best_span": max(candidate.signals["span"] for candidate in best)}


def find(question: str, statements: Sequence[str], before: Sequence[str] = ()) -> Finding:
    """`before` has, for each statement, the sentences that lead up to it."""
    candidates, logits = examine(question, statements, before or [""] * len(statements))
    return Finding(sorted(candidates, key=lambda candidate: -candidate.merit), logits)


def examine(
    question: str, statements: Sequence[str], before: Sequence[str]
) -> tuple[list[Candidate], dict[int, float]]:
    question = asked(question)
    spans = read([question, *statements])
    cosines = np.array([spans[text].vector @ spans[question].vector for text in statements])
    ranked = np.argsort(-cosines, kind="stable")[:MOST_RANKED].tolist()
    logits = dict(zip(ranked, relevance([(question, statements[at]) for at in ranked]).tolist(), strict=True))
    # The reranker is lost where the question has none of the statement's words, and the vectors are not.
    chosen = list(dict.fromkeys([*sorted(ranked, key=lambda at: -logits[at])[: MOST_READ - 2], *ranked]))[
        :MOST_READ
    ]
    texts = [statements[at] for at in chosen]
    found = _spans(question, texts, [before[at] for at in chosen])
    weights = token_weights()[spans[question].ids]
    candidates, broad = [], breadth(question)
    for at, text, span, row in zip(chosen, texts, found, check([(t, question) for t in texts]), strict=True):
        near = (spans[question].tokens @ spans[text].tokens.T).max(1, initial=0)
        signals = {
            "reranker": logits[at],
            "behind": logits[at] - max(logits.values()),
            "span": max(span.odds, LOWEST_ODDS),
            "settles": np.logaddexp(row[FULL], row[CONTRADICTED]) - row[ABSENT],
            "cosine": cosines[at],
            "least_matched": near[weights > 0].min(initial=1),
            "decides": abs(_lean(question, text)) - CLEAR_GAP if YES_OR_NO_QUESTION.match(question) else 0,
            "asks_why": bool(WHY_QUESTION.match(question)),  # a reason seldom repeats what it explains
            "breadth": broad,
            # No one statement answers a broad question, so the signals weigh otherwise there.
            "broad_reranker": broad * max(logits.values()),
            "broad_cosine": broad * cosines.max(),
            "broad_span": broad * max(span.odds, LOWEST_ODDS),
            "code_lacking": not set(words(" ".join(_CODE.findall(question)))) <= set(words(text)),
        }
        candidates.append(
            Candidate(at, with_its_limit(text, span), {n: float(v) for n, v in signals.items()})
        )
    return candidates, logits


def _spans(question: str, texts: Sequence[str], before: Sequence[str]) -> list[Span]:
    """Each text is read alone, and after what leads up to it, which may name what it speaks of."""
    with_leads = [f"{lead} {text}".lstrip() for lead, text in zip(before, texts, strict=True)]
    # In one call, so that a text with no lead is read only once.
    found = answer_spans([(question, text) for text in (*texts, *with_leads)])
    alone, led = found[: len(texts)], found[len(texts) :]
    best = []
    for lead, own, other in zip(before, alone, led, strict=True):
        start = len(lead) + 1
        is_better = lead and other.start >= start and other.odds > own.odds
        best.append(Span(other.start - start, other.end - start, other.odds) if is_better else own)
    return best


def yes_or_no(question: str, statement: str) -> str:
    """Which of the two the statement comes to, if either."""
    lean = _lean(question, statement)
    return "" if abs(lean) < CLEAR_GAP else "Yes" if lean > 0 else "No"


def _lean(question: str, statement: str) -> float:
    yes, no = comes_to(question, ["Yes", "No"], statement)
    return yes - no


def says_much_else(question: str, statement: str, answer: str) -> bool:
    """Whether an answer could be right, and yet leave out much of the statement."""
    return len(set(terms(statement)) - set(terms(f"{question} {answer}"))) + (not answer) > LITTLE_ELSE


def with_its_limit(text: str, span: Span) -> str:
    """The model finds "25 °C" in "below 25 °C", which is another answer."""
    limit = _LIMIT.search(text[: span.start]) if span.end > span.start else None
    return text[limit.start() if limit else span.start : span.end].strip(" .,")


def numbers() -> object:
    """All that was fitted, for a fingerprint."""
    return [fitted(), fitted_breadth()]


def _log_odds(name: str, signals: dict[str, float]) -> float:
    no, yes = np.log(fitted()[name].chances(signals).clip(1e-12))
    return float(yes - no)


@cache
def fitted() -> dict[str, Regression]:
    return msgspec.json.decode(
        files(__package__).joinpath("finding.json").read_bytes(), type=dict[str, Regression]
    )
