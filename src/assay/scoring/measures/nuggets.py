"""How much of what a good answer should say an answer says."""

from collections.abc import Collection
from functools import partial

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import ItemId, digest_of
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.linear import CREDIT, STRICT_CREDIT, LinearMeasure, Weights
from assay.wording import some

PRESENT = 2  # the label of a nugget that a text holds in full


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


MEASURES: list[Measure] = [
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


ALLOWANCE = 100  # characters other than white space, for each nugget that an answer holds
BETA = 2  # the tracks had 3, at which a paste of short passages beats a run that is mostly right


def f_score(recall: float, matched: float, length: int) -> float:
    """F = (β² + 1) × precision × recall / (β² × precision + recall), with precision = min(1, allowance / length)."""
    precision = min(1, ALLOWANCE * matched / max(length, 1))
    return (BETA**2 + 1) * precision * recall / (BETA**2 * precision + recall) if recall else 0.0


class NuggetF:
    name, rubric = "NuggetF", "assignment"
    about = (
        "The share of the vital nuggets that the answer holds, less a charge for words that hold no nugget."
    )

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        assert label_set is not None
        topics, notes = with_vital_nuggets(snapshot)
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, topics)
        grid.notes = notes
        listed = {t: {digest_of(n.text): n.vital for n in snapshot.nuggets_of(t)} for t in topics}
        for at, (run, topic) in grid.cells():
            if not (answer := snapshot.answers.get((run, topic))):
                continue
            labels = {part: label_set.values.get(ItemId(topic, run, part)) for part in listed[topic]}
            held = {part: label == PRESENT for part, label in labels.items() if label is not None}
            grid.total[at], grid.judged[at] = len(labels), len(held)
            vital = [is_held for part, is_held in held.items() if listed[topic][part]]
            if not vital:
                grid.values[at] = np.nan
                continue
            # A nugget with no label is taken to be like the others. A refusal may be as long as it likes.
            matched = sum(held.values()) * len(labels) / len(held)
            length = 0 if snapshot.nuggets[topic].finds_no_answer else len("".join(answer.text.split()))
            grid.values[at] = f_score(sum(vital) / len(vital), matched, length)
        return grid


NUGGET_F = NuggetF()
MEASURES.append(NUGGET_F)
