"""Why vital nuggets were missed: was the fact never retrieved, or retrieved and not used?"""

from dataclasses import dataclass

import numpy as np

from assay.data.snapshot import Labelling, Snapshot
from assay.records import Answer, Key, digest_of
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.nuggets import nugget_topics

THERE = 2


def fault_of(answer: Answer, nugget: str, presence: Labelling) -> str:
    """For a nugget, given by its digest, that the answer missed."""
    labels = [presence.values.get(Key(answer.topic, "", nugget, name)) for name in answer.references]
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

    def grid(self, study: Snapshot, labelling: Labelling | None) -> Grid:
        assert labelling is not None
        assigned = study.labelling_like(labelling, study.rubric("assignment")).values
        vital = {
            t: [digest_of(n.text) for n in study.nuggets[t].nuggets if n.vital]
            for t in nugget_topics(study)[0]
        }
        grid = Grid.of_zeros(self.name, study.answering_runs, [topic for topic in vital if vital[topic]])
        for at, (run, topic) in grid.cells():
            if not (answer := study.answers.get((run, topic))):
                continue
            labels = {
                part: assigned[key] for part in vital[topic] if (key := Key(topic, run, part)) in assigned
            }
            faults = [fault_of(answer, part, labelling) for part, label in labels.items() if label != THERE]
            grid.total[at], grid.judged[at] = len(vital[topic]), len(labels)
            grid.values[at] = faults.count(self.fault) / len(labels) if labels else np.nan
        grid.prefer_lower(study)
        return grid


MEASURES: list[Measure] = [
    FaultShare(
        "Retrieval", "The share of vital nuggets that were missed, and are in none of the run's references."
    ),
    FaultShare("Generation", "The share of vital nuggets that were missed, although a reference holds them."),
    FaultShare("Unknown", "The share that were missed where a reference has no text."),
]
