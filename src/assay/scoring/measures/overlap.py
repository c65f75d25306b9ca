"""How far an answer's words are those of its key. These need no judge."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from assay.data.snapshot import LabelSet, Snapshot
from assay.scoring.grid import Grid, Measure
from assay.text.terms import ARTICLES


def _tokens(text: str) -> list[str]:
    """As in SQuAD: lower case, with no punctuation and no articles."""
    return [word for word in re.sub(r"[^\w\s]|_", "", text.lower()).split() if word not in ARTICLES]


def _f1(key: list[str], answer: list[str]) -> float:
    return 2 * (Counter(key) & Counter(answer)).total() / (len(key) + len(answer) or 1)


@dataclass(frozen=True)
class Overlap:
    """The best of `compare(key's tokens, answer's tokens)` over a topic's keys."""

    name: str
    about: str
    compare: Callable[[list[str], list[str]], float]
    rubric = None

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        grid = Grid.of_zeros(
            self.name, snapshot.answering_runs, [t.id for t in snapshot.topics.values() if t.references]
        )
        for at, (run, topic) in grid.cells():
            if answer := snapshot.answers.get((run, topic)):
                given = _tokens(answer.text)
                grid.values[at] = max(
                    self.compare(_tokens(key), given) for key in snapshot.topics[topic].references
                )
                grid.judged[at] = grid.total[at] = 1
        return grid


MEASURES: list[Measure] = [
    Overlap(
        "ExactMatch",
        "The share of answers with exactly a key's words. For contrast only.",
        lambda k, a: k == a != [],
    ),
    Overlap("TokenF1", "The overlap of an answer's words with a key's. For contrast only.", _f1),
]
