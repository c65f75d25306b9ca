"""Rank statements by how well they answer a question, and estimate whether any of them does."""

from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from assay.judges.local.calibration import Features, log_odds
from assay.judges.local.claims import answer_request, search_request, sentences_in
from assay.judges.local.embedding import embeddings
from assay.judges.local.overlap import TYPICAL_TERM_WEIGHT, log_weight, missing_weight, term_recall
from assay.judges.local.profiles import JudgeProfile
from assay.models.local.protocols import ABSENT, FULL, PARTIAL
from assay.models.local.reranker import relevance
from assay.steps.nuggets.facts import Fact

MAX_RERANKED, MAX_VERIFIED = 60, 16  # statements, however many passages there are
FEW_STATEMENTS = 4
# A question is broad if this many statements have this cosine with it, and most runs answer in this many sentences.
BROAD_STATEMENTS, BROAD_COSINE, BROAD_SENTENCES = 25, 0.4, 5


class FactRanking(NamedTuple):
    scores: dict[Fact, float]  # the probability that an answer needs each fact, the highest first
    answerable: float  # the probability that any fact answers the question
    is_broad: bool = False  # a good answer gives several of the facts


def quorum(runs: int) -> int:
    """Return how many runs must agree: over half, and all of three, because one may simply repeat its passages."""
    return max(runs // 2 + 1, min(runs, 3), 2)


def rank(
    profile: JudgeProfile, question: str, facts: Sequence[Fact], answers: Sequence[str] = ()
) -> FactRanking:
    if not facts:
        return FactRanking({}, 0)
    features = statement_features(profile, question, facts, answers)
    are_long = not answers or median_low(len(sentences_in(answer)) for answer in answers) >= BROAD_SENTENCES
    cosines = _cosines(profile, question, facts).values() if are_long else ()
    if sum(cosine >= BROAD_COSINE for cosine in cosines) >= BROAD_STATEMENTS:
        return FactRanking(_scores(profile, features), 1, is_broad=True)
    of_topic = topic_features(profile, question, features)
    _, answerable = profile.calibration("answerable").probabilities(of_topic)
    return FactRanking(_scores(profile, features), answerable)


def statement_features(
    profile: JudgeProfile, question: str, facts: Sequence[Fact], answers: Sequence[str] = ()
) -> dict[Fact, Features]:
    """Return the features of the facts on the reranker's shortlist. The verifier reads those in their given order."""
    cosines = _cosines(profile, question, facts)
    used = {fact: _use_by_runs(fact, question, answers) for fact in facts}
    prior = {fact: 10 * cosines[fact] + 3 * used[fact]["used"] for fact in facts}
    near = sorted(facts, key=lambda fact: -prior[fact])[:MAX_RERANKED]
    pairs = [(question, fact.in_context) for fact in near]
    logits = dict(zip(near, relevance(pairs, profile.reranker).tolist(), strict=True))
    # Where no statement has the question's words, the reranker scores them all alike, but the embeddings do not.
    shortlist = set(sorted(near, key=lambda fact: -logits[fact] - prior[fact])[:MAX_VERIFIED])
    verified = [fact for fact in facts if fact in shortlist]
    [verdicts] = profile.verifier.verify([search_request(question, [f"{fact.alone}." for fact in verified])])
    rows = {
        fact: {
            "vital": log_odds(verdict.probabilities[FULL]),
            "useful": log_odds(verdict.probabilities[FULL] + verdict.probabilities[PARTIAL]),
            "reranker": logits[fact],
            "cosine": cosines[fact],
            "overlap": term_recall(question, [fact.in_context]),
            **used[fact],
        }
        for fact, verdict in zip(verified, verdicts, strict=True)
    }
    best = {name: max(row[name] for row in rows.values()) for name in rows[verified[0]]}
    return {fact: row | {f"{n}_behind_best": best[n] - row[n] for n in best} for fact, row in rows.items()}


def topic_features(profile: JudgeProfile, question: str, features: dict[Fact, Features]) -> Features:
    """Return the features that predict whether any statement answers the question.

    The verifier ranks a sentence against its neighbours, so it says little where there are only a few. But with the
    question as its claim, it tells whether the best statements are about what was asked.
    """
    best = " ".join(fact.in_context for fact in list(_scores(profile, features))[:2])
    [[verdict]] = profile.verifier.verify([answer_request(question, best, question)])
    highest = {name: max(row[name] for row in features.values()) for name in ("vital", "reranker", "cosine")}
    is_few, absent = len(features) <= FEW_STATEMENTS, log_odds(verdict.probabilities[ABSENT])
    return highest | {"vital": 0 if is_few else highest["vital"], "few": is_few, "question_absent": absent}


def _scores(profile: JudgeProfile, features: dict[Fact, Features]) -> dict[Fact, float]:
    scores = {fact: profile.calibration("statement").probabilities(row)[1] for fact, row in features.items()}
    return dict(sorted(scores.items(), key=lambda entry: -entry[1]))


def _cosines(profile: JudgeProfile, question: str, facts: Sequence[Fact]) -> dict[Fact, float]:
    embedded = embeddings([question, *(fact.in_context for fact in facts)], profile.embedder)
    return dict(zip(facts, (embedded[1:] @ embedded[0]).tolist(), strict=True))


def _use_by_runs(fact: Fact, question: str, answers: Sequence[str]) -> Features:
    """Return the weight and the share of the fact's terms, beyond the question's, that a quorum of runs uses.

    Wrong answers mostly draw on the same statement as right ones, and no single run can move these features.
    """
    new = missing_weight(fact.alone, [question])
    used = sorted(new - missing_weight(fact.alone, [question, answer]) for answer in answers)
    weight = used[-quorum(len(used))] if len(used) > 1 else 0
    return {"used": log_weight(weight), "share_used": weight / (new + TYPICAL_TERM_WEIGHT)}
