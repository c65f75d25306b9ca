"""Why vital nuggets were missed: was the fact never retrieved, or retrieved and not used?"""

from dataclasses import dataclass

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import NO_ANSWER, Answer, ItemId, digest_of
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.nuggets import PRESENT, with_vital_nuggets

FAULT_WORDS = {"Retrieval": "never retrieved", "Generation": "retrieved but not used"}


class Diagnosis:
    """A fault is "Retrieval", "Generation" or "Unknown". The results of tools count as retrieved.

    It goes by the labels of the judge of `like`, where that has any, and else by the study's own.
    """

    def __init__(self, snapshot: Snapshot, like: LabelSet | None = None) -> None:
        rubrics = snapshot.rubric("presence"), snapshot.rubric("assignment")
        self._snapshot = snapshot
        self._presence, self._assigned = (
            like
            if like and like.rubric == rubric
            else snapshot.label_set_like(like or LabelSet(rubric), rubric)
            for rubric in rubrics
        )
        answers = snapshot.whole.answers.values()
        self._open_runs = {answer.run for answer in answers if answer.references or answer.steps is not None}

    def of_nugget(self, answer: Answer, nugget: str) -> str:
        """Return the fault for a vital nugget, given by its digest, that the answer missed."""
        if nugget == digest_of(NO_ANSWER):  # it should have declined
            return "Generation"
        if answer.run not in self._open_runs:  # it does not say what it retrieved
            return "Unknown"
        labels = [self._presence.values.get(ItemId(answer.topic, "", nugget, p)) for p in answer.references]
        if PRESENT in labels:
            return "Generation"
        is_recorded = all(step.has_outcome for step in answer.steps or ())
        return "Retrieval" if None not in labels and is_recorded else "Unknown"

    def of_answer(self, answer: Answer) -> dict[str, str]:
        """Return, by its digest, the fault for each vital nugget that has a label; "" if it was not missed."""
        keys = (ItemId(answer.topic, answer.run, part) for part in self._snapshot.vital_of(answer.topic))
        labels = self._assigned.values
        return {
            key.part: "" if labels[key] == PRESENT else self.of_nugget(answer, key.part)
            for key in keys
            if key in labels
        }

    def missed(self, run: str, topic: str) -> dict[str, str]:
        """Return, for the text of each fact that the run missed for a known reason, that reason in words."""
        answer = self._snapshot.answers.get((run, topic))
        faults = self.of_answer(answer) if answer and self._presence.source else {}
        return {
            self._snapshot.nugget_texts[part]: FAULT_WORDS[fault]
            for part, fault in faults.items()
            if fault in FAULT_WORDS and part != digest_of(NO_ANSWER)
        }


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
        diagnosis = Diagnosis(snapshot, label_set)
        vital = {topic: snapshot.vital_of(topic) for topic in with_vital_nuggets(snapshot)[0]}
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, list(vital))
        for at, (run, topic) in grid.cells():
            if not (answer := snapshot.answers.get((run, topic))):
                continue
            faults = list(diagnosis.of_answer(answer).values())
            grid.total[at], grid.judged[at] = len(vital[topic]), len(faults)
            grid.values[at] = faults.count(self.fault) / len(faults) if faults else np.nan
        grid.prefer_lower(snapshot)
        return grid


MEASURES: list[Measure] = [
    FaultShare(
        "Retrieval", "The share of vital nuggets that were missed, and are in none of the run's references."
    ),
    FaultShare("Generation", "The share of vital nuggets that were missed, although a reference holds them."),
    FaultShare("Unknown", "The share that were missed where the study lacks some of what the run retrieved."),
]
