"""The nugget F-score of the TREC question-answering tracks (Voorhees, Overview of the TREC 2003 QA track)."""

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import ItemId, digest_of
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.nuggets import THERE, with_vital_nuggets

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
            held = {part: label == THERE for part, label in labels.items() if label is not None}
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
MEASURES: list[Measure] = [NUGGET_F]
