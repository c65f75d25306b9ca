"""Sub-narrative coverage, from TREC RAG 2025."""

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import ItemId, digest_of
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.nuggets import PRESENT
from assay.wording import counted, some


class Coverage:
    """Sub-narratives with a nugget that is there in full / sub-narratives.

    One with an unjudged nugget is in neither count. To keep it where another nugget is there would raise the score.
    """

    name, rubric = "Coverage", "assignment"
    about = (
        "The share of the question's sub-narratives of which the answer holds at least one nugget in full."
    )

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        assert label_set is not None
        parts = {
            topic: [
                [digest_of(n.text) for n in nuggets] for nuggets in snapshot.sub_narratives[topic].values()
            ]
            for topic in snapshot.topics
            if topic in snapshot.sub_narratives
        }
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, list(parts))
        for at, (run, topic) in grid.cells():
            if (run, topic) in snapshot.answers:
                labels = [
                    [label_set.values.get(ItemId(topic, run, p)) for p in group] for group in parts[topic]
                ]
                covered = [PRESENT in group for group in labels if None not in group]
                grid.total[at] = sum(map(len, labels))
                grid.judged[at] = sum(label is not None for group in labels for label in group)
                grid.values[at] = np.mean(covered or np.nan)
        if without := sorted(snapshot.topics.keys() - parts.keys()):
            grid.notes.append(f"Not scored, having no sub-narratives: {some(without)}.")
        if unmapped := sum(len(snapshot.nuggets_of(t)) - sum(map(len, parts[t])) for t in parts):
            grid.notes.append(f"Not counted, having no sub-narrative: {counted(unmapped, 'nugget')}.")
        return grid


COVERAGE = Coverage()
MEASURES: list[Measure] = [COVERAGE]
