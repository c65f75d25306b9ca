"""Measures that need no judge."""

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.nuggets import nugget_topics
from assay.text.terms import STOP_WORDS, stem, terms, words


class Pourpre:
    """The mean over nuggets of |nugget's terms ∩ answer's terms| / |nugget's terms|."""

    name, rubric = "Pourpre", None
    about = (
        "The share of each nugget's terms that the answer holds, averaged over nuggets. It needs no judge."
    )

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        topics, notes = nugget_topics(snapshot)
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, topics)
        grid.notes = notes
        # A nugget such as "The Who" has no content words, and is matched by all its words.
        wanted = {t: [set(terms(n.text) or words(n.text)) for n in snapshot.nuggets_of(t)] for t in topics}
        for at, (run, topic) in grid.cells():
            if answer := snapshot.answers.get((run, topic)):
                held = (said := set(words(answer.text))) | set(map(stem, said - STOP_WORDS))
                grid.values[at] = np.mean(
                    [len(nugget & held) / (len(nugget) or 1) for nugget in wanted[topic]]
                )
                grid.judged[at] = grid.total[at] = len(wanted[topic])
        return grid


class Length:
    name, rubric = "Length", None
    about = "Words in an answer, averaged over the topics that the run answered. Longer answers hold more nuggets."

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, list(snapshot.topics))
        grid.scale = 0, np.inf
        for at, ids in grid.cells():
            answer = snapshot.answers.get(ids)
            grid.values[at] = len(answer.text.split()) if answer else np.nan
            grid.judged[at] = grid.total[at] = answer is not None
        return grid


MEASURES: list[Measure] = [Pourpre(), Length()]
