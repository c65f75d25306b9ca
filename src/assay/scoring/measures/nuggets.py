"""How much of what a good answer should say an answer says."""

from collections.abc import Collection
from functools import partial

from assay.data.snapshot import Snapshot
from assay.records import ItemId, digest_of
from assay.scoring.measures.linear import CREDIT, STRICT_CREDIT, LinearMeasure, Weights
from assay.wording import some

THERE = 2  # the label of a nugget that a text holds in full


def nugget_topics(snapshot: Snapshot) -> tuple[list[str], list[str]]:
    """Return the topics that have nuggets to score by, and a note that names those that have none."""
    doubtful = set(snapshot.thought_unanswerable)
    topics = [topic for topic in snapshot.topics if snapshot.nuggets_of(topic) and topic not in doubtful]
    without = sorted(snapshot.topics.keys() - set(topics) - doubtful)
    return topics, [f"Not scored, having no nuggets: {some(without)}."] if without else []


def with_vital_nuggets(snapshot: Snapshot) -> tuple[list[str], list[str]]:
    """The topics that have a vital nugget, and notes that name the others."""
    topics, notes = nugget_topics(snapshot)
    if without := [topic for topic in topics if not snapshot.vital_of(topic)]:
        notes.append(f"Not scored, having no vital nugget: {some(without)}.")
    return [topic for topic in topics if snapshot.vital_of(topic)], notes


def _weigh(
    okay: float, snapshot: Snapshot, judged: Collection[ItemId], set_aside: Collection[ItemId]
) -> Weights:
    """A vital nugget weighs 1, and any other `okay`."""
    topics, notes = nugget_topics(snapshot) if okay else with_vital_nuggets(snapshot)
    weights = {
        t: {digest_of(n.text): 1.0 if n.vital else okay for n in snapshot.nuggets_of(t)} for t in topics
    }
    items = {
        key: weight
        for key in snapshot.items(snapshot.rubric("assignment"))
        if (weight := weights.get(key.topic, {}).get(key.part))
    }
    return Weights(topics, items, notes=notes)


MEASURES = [
    LinearMeasure(
        letter + ending, "assignment", f"The share of {which} that the answer holds{how}.", credit, weigh
    )
    for letter, which, weigh in (
        ("V", "the vital nuggets", partial(_weigh, 0.0)),
        ("A", "all nuggets", partial(_weigh, 1.0)),
        ("W", "the nuggets, okay ones at half weight,", partial(_weigh, 0.5)),
    )
    for ending, how, credit in (
        ("_strict", " in full", STRICT_CREDIT),
        ("", ", with half credit for partly there", CREDIT),
    )
]
