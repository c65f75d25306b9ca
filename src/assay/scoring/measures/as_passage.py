"""Where an answer would rank, were it a passage."""

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import ItemId, Label
from assay.scoring.grid import Grid, Measure


class AsPassageRank:
    """1 + the pooled passages that are judged more relevant than the answer + half of those judged equally so."""

    name, rubric = "AsPassageRank", "as_passage"
    about = "Where the answer would rank among the topic's judged passages. Lower is better."

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        assert label_set is not None
        passages = snapshot.label_set_like(label_set, snapshot.rubric("relevance"))
        # Chances break ties between equal labels, if both sides have them.
        labels = [found.labels[key].label for found in (label_set, passages) for key in found.values]
        merit = _expected if all(label.probabilities for label in labels) else lambda label: label.value
        pools: dict[str, list[float]] = {}
        for key in passages.values:
            pools.setdefault(key.topic, []).append(merit(passages.labels[key].label))
        grid = Grid.of_zeros(
            self.name, snapshot.answering_runs, [topic for topic in snapshot.topics if topic in pools]
        )
        for at, (run, topic) in grid.cells():
            pool, key = np.array(pools[topic]), ItemId(topic, run)
            grid.total[at], grid.judged[at] = (run, topic) in snapshot.answers, key in label_set.values
            grid.values[at] = np.nan if grid.total[at] else len(pool) + 1
            if key in label_set.values:
                of_answer = merit(label_set.labels[key].label)
                grid.values[at] = 1 + (pool > of_answer).sum() + (pool == of_answer).sum() / 2
        # Silence takes the last place here, so it need not be left out.
        grid.lower_is_better, grid.scale = True, (1, 1 + max(map(len, pools.values()), default=1))
        grid.notes = (
            [f"A pool has {np.mean([len(pool) for pool in pools.values()]):.0f} judged passages on average."]
            if pools
            else []
        )
        return grid


def _expected(label: Label) -> float:
    return sum(value * chance for value, chance in enumerate(label.probabilities or ()))


MEASURES: list[Measure] = [AsPassageRank()]
