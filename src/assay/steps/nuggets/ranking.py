"""Which statements answer a question, and whether any does. The verifier reads the reranker's shortlist."""

from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from assay.judges.local.calibration import Features, log_odds
from assay.judges.local.claims import answer_request, search_request, sentences_in
from assay.judges.local.embedding import embeddings
from assay.judges.local.overlap import TYPICAL_TERM_WEIGHT, log_weight, missing_weight, term_recall
from assay.judges.local.profiles import Profile
from assay.models.local.protocols import ABSENT, FULL, PARTIAL
from assay.models.local.reranker import relevance
from assay.steps.nuggets.facts import Fact
from assay.steps.nuggets.from_answers import quorum

MOST_RERANKED, MOST_READ = 60, 16  # statements, however many passages there are
FEW = 4  # statements
# A question is broad if this many statements have this cosine with it, and most runs answer in this many sentences.
MANY, ON_THE_SUBJECT, LONG_ANSWER = 25, 0.4, 5


class Ranking(NamedTuple):
    scores: dict[Fact, float]  # the probability that an answer needs it, the highest first
    answerable: float  # the probability that any of them answers the question
    is_broad: bool = False  # a good answer gives several of them


def rank(profile: Profile, question: str, facts: Sequence[Fact], answers: Sequence[str] = ()) -> Ranking:
    if not facts:
        return Ranking({}, 0)
    signals = statement_signals(profile, question, facts, answers)
    if _is_broad(profile, question, facts, answers):
        return Ranking(_scores(profile, signals), 1, is_broad=True)
    _, answerable = profile.calibration("answerable").probabilities(topic_signals(profile, question, signals))
    return Ranking(_scores(profile, signals), answerable)


def _is_broad(profile: Profile, question: str, facts: Sequence[Fact], answers: Sequence[str]) -> bool:
    if answers and median_low(len(sentences_in(answer)) for answer in answers) < LONG_ANSWER:
        return False
    return sum(cosine >= ON_THE_SUBJECT for cosine in _cosines(profile, question, facts).values()) >= MANY


def _scores(profile: Profile, signals: dict[Fact, Features]) -> dict[Fact, float]:
    scores = {fact: profile.calibration("statement").probabilities(its)[1] for fact, its in signals.items()}
    return dict(sorted(scores.items(), key=lambda entry: -entry[1]))


def statement_signals(
    profile: Profile, question: str, facts: Sequence[Fact], answers: Sequence[str] = ()
) -> dict[Fact, Features]:
    """Return the signals of the shortlisted facts. The verifier reads those in the order in which they are given."""
    cosines = _cosines(profile, question, facts)
    used = {fact: _use_by_runs(fact, question, answers) for fact in facts}
    prior = {fact: 10 * cosines[fact] + 3 * used[fact]["used"] for fact in facts}
    near = sorted(facts, key=lambda fact: -prior[fact])[:MOST_RERANKED]
    pairs = [(question, fact.in_context) for fact in near]
    logits = dict(zip(near, relevance(pairs, profile.reranker).tolist(), strict=True))
    # Where no statement has the question's words, the reranker finds them all alike, and the embeddings do not.
    shortlist = set(sorted(near, key=lambda fact: -logits[fact] - prior[fact])[:MOST_READ])
    read = [fact for fact in facts if fact in shortlist]
    [verdicts] = profile.verifier.verify([search_request(question, [f"{fact.alone}." for fact in read])])
    table = {
        "vital": [log_odds(verdict.probabilities[FULL]) for verdict in verdicts],
        "useful": [
            log_odds(verdict.probabilities[FULL] + verdict.probabilities[PARTIAL]) for verdict in verdicts
        ],
        "reranker": [logits[fact] for fact in read],
        "cosine": [cosines[fact] for fact in read],
        "overlap": [term_recall(question, [fact.in_context]) for fact in read],
        "used": [used[fact]["used"] for fact in read],
        "share_used": [used[fact]["share_used"] for fact in read],
    }
    table |= {
        f"{name}_behind_best": [max(column) - value for value in column] for name, column in table.items()
    }
    return {fact: {name: column[at] for name, column in table.items()} for at, fact in enumerate(read)}


def _cosines(profile: Profile, question: str, facts: Sequence[Fact]) -> dict[Fact, float]:
    vectors = embeddings([question, *(fact.in_context for fact in facts)], profile.embedder)
    return dict(zip(facts, (vectors[1:] @ vectors[0]).tolist(), strict=True))


def _use_by_runs(fact: Fact, question: str, answers: Sequence[str]) -> Features:
    """Return the weight and the share of the fact's terms, beyond the question's, that a quorum of runs uses.

    A wrong answer mostly draws on the same statement as a right one. No single run has a say.
    """
    new = missing_weight(fact.alone, [question])
    used = sorted(new - missing_weight(fact.alone, [question, answer]) for answer in answers)
    weight = used[-quorum(len(used))] if len(used) > 1 else 0
    return {"used": log_weight(weight), "share_used": weight / (new + TYPICAL_TERM_WEIGHT)}


def topic_signals(profile: Profile, question: str, signals: dict[Fact, Features]) -> Features:
    """Return what tells whether any statement answers the question.

    The verifier ranks a sentence by those around it, and so says little where there are only a few. But given the
    question as a claim, it tells whether the best statements speak of what is asked.
    """
    best = " ".join(fact.in_context for fact in list(_scores(profile, signals))[:2])
    [[verdict]] = profile.verifier.verify([answer_request(question, best, question)])
    highest = {name: max(its[name] for its in signals.values()) for name in ("vital", "reranker", "cosine")}
    is_few = len(signals) <= FEW
    return highest | {
        "vital": 0 if is_few else highest["vital"],
        "few": is_few,
        "question_absent": log_odds(verdict.probabilities[ABSENT]),
    }
