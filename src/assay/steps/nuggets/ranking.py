"""Which statements answer a question, and whether any does. The verifier reads the reranker's shortlist."""

from collections.abc import Sequence
from typing import NamedTuple

from assay.judges.local.calibration import Signals, log_odds
from assay.judges.local.claims import about_search
from assay.judges.local.embedding import embeddings
from assay.judges.local.overlap import share_held
from assay.judges.local.profiles import Profile
from assay.models.local.protocols import FULL, PARTIAL
from assay.models.local.reranker import relevance
from assay.steps.nuggets.facts import Fact

MOST_RERANKED = 200  # however many passages there are
FEW, MANY = 4, 20  # statements
FEWEST_READ, MOST_READ = (
    16,
    48,
)  # the verifier reads as many statements as the reranker likes, within these limits


class Ranking(NamedTuple):
    scores: dict[Fact, float]  # the probability that an answer needs it, the highest first
    answerable: float  # the probability that any of them answers the question
    is_broad: bool = False  # so many statements bear on the question that a good answer gives several


def rank(profile: Profile, question: str, facts: Sequence[Fact]) -> Ranking:
    if not facts:
        return Ranking({}, 0)
    signals = statement_signals(profile, question, facts)
    scores = {fact: profile.calibration("statement").probabilities(its)[1] for fact, its in signals.items()}
    is_broad = len(signals) >= MANY
    answerable = 1 if is_broad else profile.calibration("answerable").probabilities(topic_signals(signals))[1]
    return Ranking(dict(sorted(scores.items(), key=lambda entry: -entry[1])), answerable, is_broad)


def statement_signals(profile: Profile, question: str, facts: Sequence[Fact]) -> dict[Fact, Signals]:
    """Return the signals of the shortlisted facts. The verifier reads those in the order in which they are given."""
    vectors = embeddings([question, *(fact.in_context for fact in facts)], profile.embedder)
    cosines = dict(zip(facts, (vectors[1:] @ vectors[0]).tolist(), strict=True))
    near = sorted(facts, key=lambda fact: -cosines[fact])[:MOST_RERANKED]
    logits = dict(
        zip(
            near,
            relevance([(question, fact.in_context) for fact in near], profile.reranker).tolist(),
            strict=True,
        )
    )
    # Where no statement has the question's words, the reranker finds them all alike, and the embeddings do not.
    count = min(max(sum(logit > 0 for logit in logits.values()), FEWEST_READ), MOST_READ)
    shortlist = set(sorted(near, key=lambda fact: -logits[fact] - 10 * cosines[fact])[:count])
    read = [fact for fact in facts if fact in shortlist]
    [verdicts] = profile.verifier.verify([about_search(question, [f"{fact.alone}." for fact in read])])
    table = {
        "vital": [log_odds(verdict.probabilities[FULL]) for verdict in verdicts],
        "useful": [
            log_odds(verdict.probabilities[FULL] + verdict.probabilities[PARTIAL]) for verdict in verdicts
        ],
        "reranker": [logits[fact] for fact in read],
        "cosine": [cosines[fact] for fact in read],
        "overlap": [share_held(question, [fact.in_context]) for fact in read],
    }
    table |= {
        f"{name}_behind_best": [max(column) - value for value in column] for name, column in table.items()
    }
    return {fact: {name: column[at] for name, column in table.items()} for at, fact in enumerate(read)}


def topic_signals(signals: dict[Fact, Signals]) -> Signals:
    """The verifier ranks a sentence by those around it, and so says little where there are only a few."""
    names = ("vital", "useful", "reranker", "cosine", "overlap")
    kind = "few." if len(signals) <= FEW else ""
    return {kind + name: max(its[name] for its in signals.values()) for name in names} | {"few": bool(kind)}
