"""Why vital nuggets were missed: was the fact never retrieved, or retrieved and not used?"""

from dataclasses import dataclass

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import NO_ANSWER, Answer, ItemId, digest_of
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.nuggets import THERE, with_vital_nuggets


def fault_of(answer: Answer, nugget: str, presence: LabelSet) -> str:
    """For a nugget, given by its digest, that the answer missed."""
    if nugget == digest_of(NO_ANSWER):  # it should have declined
        return "Generation"
    labels = [presence.values.get(ItemId(answer.topic, "", nugget, name)) for name in answer.references]
    return "Generation" if THERE in labels else "Unknown" if None in labels else "Retrieval"


@dataclass(frozen=True)
class FaultShare:
    """Vital nuggets missed for this reason / vital nuggets. With V_strict, the three add up to 1."""

    fault: str
    about: str
    rubric = "presence"

    @property
    def name(self) -> str:
        return f"{self.fault}Fault"

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        assert label_set is not None
        assigned = snapshot.label_set_like(label_set, snapshot.rubric("assignment")).values
        vital = {topic: snapshot.vital_of(topic) for topic in with_vital_nuggets(snapshot)[0]}
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, list(vital))
        for at, (run, topic) in grid.cells():
            if not (answer := snapshot.answers.get((run, topic))):
                continue
            labels = {
                part: assigned[key] for part in vital[topic] if (key := ItemId(topic, run, part)) in assigned
            }
            faults = [fault_of(answer, part, label_set) for part, label in labels.items() if label != THERE]
            grid.total[at], grid.judged[at] = len(vital[topic]), len(labels)
            grid.values[at] = faults.count(self.fault) / len(labels) if labels else np.nan
        grid.prefer_lower(snapshot)
        return grid


MEASURES: list[Measure] = [
    FaultShare(
        "Retrieval", "The share of vital nuggets that were missed, and are in none of the run's references."
    ),
    FaultShare("Generation", "The share of vital nuggets that were missed, although a reference holds them."),
    FaultShare("Unknown", "The share that were missed where a reference has no text."),
]
