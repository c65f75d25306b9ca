"""A formula is a measure that a function computes. To add a measure, write a formula.

Write the function in the module of this package that fits its subject, with its formula as the docstring, and add a
`Formula` to that module's `MEASURES`:

    def sentence_count(snapshot: Snapshot) -> Grid:
        '''Sentences = the number of sentences in the answer.'''
        return answer_grid(snapshot, lambda answer: len(answer.sentences), scale=(0, np.inf))

    MEASURES = [..., Formula("Sentences", "Sentences in an answer, on average.", None, sentence_count)]

It can then be named wherever a measure can, and gets its intervals, comparisons and gates. To score it by default, give
it `shown_if`, or list it in its rubric's `measures`. A weighted mean of labels should be a `LinearMeasure` instead,
since a sample of people's labels can correct that.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Answer
from assay.scoring.grid import Grid, Measure
from assay.scoring.stats.intervals import Scale
from assay.wording import some


@dataclass(frozen=True)
class Formula(Measure):
    """A formula's `compute` function takes the snapshot, and also the labels if the measure has a rubric."""

    compute: Callable[..., Grid]

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        grid = self.compute(snapshot, label_set) if self.rubric else self.compute(snapshot)
        grid.measure = self.name
        return grid


class AnswerScore(NamedTuple):
    """An answer's score comes with the number of its items that were judged, and the number that it has."""

    value: float  # NaN for no score
    judged: int = 1
    total: int = 1


ZERO, UNKNOWN, NOT_APPLICABLE = AnswerScore(0, 0, 0), AnswerScore(np.nan, 0, 1), AnswerScore(np.nan, 0, 0)


def answer_grid(
    snapshot: Snapshot,
    score: Callable[[Answer], AnswerScore | float | None],
    topics: Iterable[str] | None = None,
    notes: Iterable[str] = (),
    *,
    unanswered: AnswerScore = ZERO,
    scale: Scale = (0, 1),
    lower_is_better: bool = False,
    cls: type[Grid] = Grid,
) -> Grid:
    """Score each answer to these topics, by default all of them. `score` returns None where it cannot tell."""
    grid = cls.of_zeros("", snapshot.answering_runs, list(snapshot.topics if topics is None else topics))
    grid.notes, grid.scale = list(notes), scale
    for at, cell in grid.cells():
        result = score(snapshot.answers[cell]) if cell in snapshot.answers else unanswered
        if not isinstance(result, AnswerScore):
            result = UNKNOWN if result is None else AnswerScore(result)
        grid.values[at], grid.judged[at], grid.total[at] = result
    if lower_is_better:
        grid.prefer_lower(snapshot)
    return grid


def mean_or_nan(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else np.nan


def not_scored(topics: Sequence[str], reason: str) -> list[str]:
    """Return a note that names the topics, if there are any. `reason` follows the words "Topics with"."""
    return [f"Topics with {reason} are not scored: {some(topics)}."] if topics else []
