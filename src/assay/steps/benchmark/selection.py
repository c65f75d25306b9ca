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

KINDS = ("long-form", "definition", "list", "ambiguous")
SCATTERED = 0.3  # relevant passages with a lower mean cosine seem to be on several things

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
    closed_book: float | None  # its score with no passages
    one_passage: float | None  # the largest share of its vital nuggets in one passage


class Criteria(NamedTuple):
    size: int
    closed_book: str | None  # a run that had no passages
    easy: float  # the closed-book score from which a topic is dropped
    keep: Collection[str]
    drop: Collection[str]
    kinds: Mapping[str, str]


def select(snapshot: Snapshot, criteria: Criteria) -> list[Decision]:
    _check(snapshot, criteria)
    scores = _closed_book_scores(snapshot, criteria.closed_book) if criteria.closed_book else {}
    presence, relevance = map(snapshot.label_set, (snapshot.rubric("presence"), snapshot.relevance))
    decisions, open_topics = {}, []
    for topic in snapshot.topics.values():
        said = criteria.kinds.get(topic.id)
        kind, why = (said, "as you said") if said else _kind(snapshot, topic, relevance)
        score, (share, passage) = scores.get(topic.id), _best_passage(snapshot, topic.id, presence)
        if topic.id in (*criteria.keep, *criteria.drop):
            reason = "You kept it." if topic.id in criteria.keep else "You dropped it."
        elif score is not None and score >= criteria.easy:
            reason = f"{criteria.closed_book} scores {score:.2f} with no passages."
        elif share == 1:
            reason = f"Passage {passage} holds all its vital nuggets."
        else:
            reason = ""
            open_topics.append(topic.id)
        tagged = f"{reason} It is {kind}: {why}.".strip()
        decisions[topic.id] = Decision(
            topic.id, topic.question, kind, topic.id in criteria.keep, tagged, score, share
        )
    taken = Counter(decision.kind for decision in decisions.values() if decision.chosen)
    left = sorted((decisions[topic] for topic in open_topics), key=_ease)
    while left and taken.total() < criteria.size:
        left.remove(best := min(left, key=lambda decision: taken[decision.kind]))
        taken[best.kind] += 1
        decisions[best.topic] = best._replace(
            chosen=True, reason=f"Number {taken[best.kind]} of its kind by hardness. {best.reason}"
        )
    for decision in left:
        decisions[decision.topic] = decision._replace(
            reason=f"Harder ones took its kind's places. {decision.reason}"
        )
    return list(decisions.values())


def _ease(decision: Decision) -> float:
    """An unknown is no sign of hardness."""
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
    """`Correct` where a topic has a key, and otherwise `V_strict`."""
    scores: dict[str, float] = {}
    for measure in (find_measure(name, snapshot) for name in ("V_strict", "Correct")):
        grid = measure.grid(snapshot, snapshot.label_set(snapshot.rubric(measure.rubric or "")))
        scores |= {
            s.topic_id: s.value
            for s in grid.topic_scores()
            if s.run_id == run and s.judged and s.value is not None
        }
    if not scores:
        raise AssayError(f"{run} has no scores yet. Run `assay eval STUDY --also presence`.")
    return scores


def _best_passage(snapshot: Snapshot, topic: str, presence: LabelSet) -> tuple[float | None, str]:
    vital, shares = snapshot.vital_of(topic), []
    for name in snapshot.pool.get(topic, ()):
        labels = [presence.values.get(ItemId(topic, "", part, name)) for part in vital]
        if set(labels) - {None}:
            shares.append((labels.count(2) / len(labels), name))
    return max(shares) if shares else (None, "")


def _kind(snapshot: Snapshot, topic: Topic, relevance: LabelSet) -> tuple[str, str]:
    given = next((value.lower() for name, value in topic.facets.items() if name.lower() == "kind"), "")
    question = " ".join(topic.question.lower().split())
    if given in KINDS:
        return given, "its facet says so"
    if len(terms(question)) <= 2 and not _ASKS.search(question):
        return "ambiguous", "it is a few words that ask nothing"
    relevant = [
        p.text
        for name in snapshot.pool.get(topic.id, ())
        if relevance.values.get(ItemId(topic.id, passage=name), 0) >= 2 and (p := snapshot.passage(name))
    ]
    if len(relevant) >= 4 and _cohesion(relevant[:20]) < SCATTERED:
        return "ambiguous", "its relevant passages are about different things"
    if _DEFINITION.search(question) and not _LIST.search(question):
        return "definition", "it asks what something is"
    if asks_for_several(question) or (
        _LIST.search(question) and not question.startswith(("why", "what causes"))
    ):
        return "list", "it asks for several things"
    return "long-form", "it asks for an explanation"


def _cohesion(texts: list[str]) -> float:
    from assay.models.local.embeddings import embed

    vectors = embed(texts)
    return float((vectors @ vectors.T)[np.triu_indices(len(texts), 1)].mean())
