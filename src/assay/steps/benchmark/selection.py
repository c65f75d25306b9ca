"""Choose hard topics of several kinds, as the TREC RAG track does, with a reason for each decision."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.errors import AssayError, check_runs
from assay.records import ItemId, Topic
from assay.scoring.measures import find_measure
from assay.text.responses import asks_for_several
from assay.text.terms import terms
from assay.wording import call

KINDS = ("long-form", "definition", "list", "ambiguous")
MIN_COHESION_COSINE = 0.3  # relevant passages with a lower mean cosine seem to be about different things

_DEFINITION = re.compile(
    r"\b(?:define|definition|meaning of|meant by|stands? for)\b|^what (?:does|do) .* mean\b"
    r"|^(?:what|who) (?:is|are|was|'s) (?:an? |the )?(?:(?!of\b|in\b|between\b)[\w'-]+ ?){1,3}\W*$"
)
_LIST = re.compile(
    r"\b(?:examples|types|kinds|ways|steps|tips|symptoms|benefits|causes|sources|factors|reasons)\b"
)
_ASKS = re.compile(r"\b(?:what|why|how|when|where|who|which|is|are|does|do|can|should|explain|describe)\b")


class Decision(NamedTuple):
    topic: str
    question: str
    kind: str
    chosen: bool
    reason: str
    closed_book: float | None  # the score of a run that had no passages
    one_passage: float | None  # the largest share of its vital nuggets in one passage


class Criteria(NamedTuple):
    size: int
    closed_book: str | None  # the name of a run that had no passages
    easy: float  # the closed-book score at or above which a topic is dropped
    keep: Collection[str]
    drop: Collection[str]
    kinds: Mapping[str, str]


def select(snapshot: Snapshot, criteria: Criteria) -> list[Decision]:
    _check(snapshot, criteria)
    scores = _closed_book_scores(snapshot, criteria.closed_book) if criteria.closed_book else {}
    presence, relevance = map(snapshot.label_set, (snapshot.rubric("presence"), snapshot.relevance))
    decisions, candidates = {}, []
    for topic in snapshot.topics.values():
        id, given_kind = topic.id, criteria.kinds.get(topic.id)
        kind, why = (given_kind, "as you said") if given_kind else _kind(snapshot, topic, relevance)
        score, (share, passage), reason = scores.get(id), _best_passage(snapshot, id, presence), ""
        if id in criteria.keep or id in criteria.drop:
            reason = "You kept it. " if id in criteria.keep else "You dropped it. "
        elif score is not None and score >= criteria.easy:
            reason = f"{criteria.closed_book} scores {score:.2f} with no passages. "
        elif share == 1:
            reason = f"Passage {passage} holds all its vital nuggets. "
        else:
            candidates.append(id)
        reason += f"It is {kind}: {why}."
        decisions[id] = Decision(id, topic.question, kind, id in criteria.keep, reason, score, share)
    taken = Counter(decision.kind for decision in decisions.values() if decision.chosen)
    left = sorted((decisions[id] for id in candidates), key=_ease)
    while left and taken.total() < criteria.size:
        best = min(left, key=lambda decision: taken[decision.kind])
        left.remove(best)
        taken[best.kind] += 1
        reason = f"Number {taken[best.kind]} of its kind by difficulty. {best.reason}"
        decisions[best.topic] = best._replace(chosen=True, reason=reason)
    for rest in left:
        decisions[rest.topic] = rest._replace(reason=f"Harder topics of its kind were chosen. {rest.reason}")
    return list(decisions.values())


def _ease(decision: Decision) -> float:
    """Add up the two signs that a topic is easy. A sign that was not measured counts as easy."""
    return sum(1 if share is None else share for share in (decision.closed_book, decision.one_passage))


def _check(snapshot: Snapshot, criteria: Criteria) -> None:
    if unknown := {*criteria.keep, *criteria.drop, *criteria.kinds} - snapshot.topics.keys():
        raise AssayError(f"There is no topic {min(unknown)!r}. Check the id.")
    if both := set(criteria.keep) & set(criteria.drop):
        raise AssayError(f"Topic {min(both)} is both kept and dropped. Choose one.")
    if set(criteria.kinds.values()) - set(KINDS) or criteria.size < 1 or not snapshot.topics:
        raise AssayError(f"Add topics, give a count of 1 or more, and choose kinds from {', '.join(KINDS)}.")
    check_runs([criteria.closed_book], snapshot.answering_runs)


def _closed_book_scores(snapshot: Snapshot, run: str) -> dict[str, float]:
    """Return a run's score on each topic: `Correct` if the topic has a reference answer, or else `V_strict`."""
    scores: dict[str, float] = {}
    for measure in (find_measure(name, snapshot) for name in ("V_strict", "Correct")):
        grid = measure.grid(snapshot, snapshot.label_set(snapshot.rubric(measure.rubric or "")))
        judged = (score for score in grid.topic_scores() if score.run_id == run and score.judged)
        scores |= {score.topic_id: score.value for score in judged if score.value is not None}
    if not scores:
        raise AssayError(f"{run} has no scores yet. Run {call('evaluate', also='presence')}.")
    return scores


def _best_passage(snapshot: Snapshot, topic: str, presence: LabelSet) -> tuple[float | None, str]:
    """Return the largest share of a topic's vital nuggets that one passage holds, and that passage's id."""
    vital, shares = snapshot.vital_of(topic), []
    for name in snapshot.pool.get(topic, ()):
        labels = [presence.values.get(ItemId(topic, "", part, name)) for part in vital]
        if set(labels) - {None}:
            shares.append((labels.count(2) / len(labels), name))
    return max(shares, default=(None, ""))


def _kind(snapshot: Snapshot, topic: Topic, relevance: LabelSet) -> tuple[str, str]:
    given = next((value.lower() for name, value in topic.facets.items() if name.lower() == "kind"), "")
    question = " ".join(topic.question.lower().split())
    if given in KINDS:
        return given, "its facet says so"
    if len(terms(question)) <= 2 and not _ASKS.search(question):
        return "ambiguous", "it is a few words that ask nothing"
    pool = snapshot.pool.get(topic.id, ())
    ids = (id for id in pool if relevance.values.get(ItemId(topic.id, passage=id), 0) >= 2)
    relevant = [passage.text for passage in map(snapshot.passage, ids) if passage]
    if len(relevant) >= 4 and _cohesion(relevant[:20]) < MIN_COHESION_COSINE:
        return "ambiguous", "its relevant passages are about different things"
    if _DEFINITION.search(question) and not _LIST.search(question):
        return "definition", "it asks what something is"
    asks_why = question.startswith(("why", "what causes"))
    if asks_for_several(question) or (_LIST.search(question) and not asks_why):
        return "list", "it asks for several things"
    return "long-form", "it asks for an explanation"


def _cohesion(texts: list[str]) -> float:
    from assay.models.local.embeddings import embed

    embedded = embed(texts)
    return float((embedded @ embedded.T)[np.triu_indices(len(texts), 1)].mean())
