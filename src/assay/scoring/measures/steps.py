"""How many searches and tool calls an answer took. Lower is better, so silence is left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Answer, Step
from assay.scoring.grid import Grid
from assay.scoring.measures.usage import UsageGrid
from assay.scoring.stats.intervals import MeanStats


def runs_with_steps(snapshot: Snapshot) -> set[str]:
    """Return the runs that record steps anywhere in the study. In those, an answer with no record took none."""
    return {answer.run for answer in snapshot.whole.answers.values() if answer.steps is not None}


def step_rows(
    snapshot: Snapshot, answer: Answer | None, *, by_id: bool = False
) -> list[dict[str, Any]] | None:
    """Return the answer's steps with their results, or None if it records none. `by_id` gives documents as ids."""
    if not answer or answer.steps is None:
        return None

    def result(step: Step, name: str) -> str:
        text = passage.text if (passage := snapshot.passage(name)) else name
        data = text.removeprefix(step.result_prefix)
        return name if by_id and data == text else data

    return [
        {
            "kind": s.kind,
            "name": s.name,
            "input": s.input,
            "result": [result(s, name) for name in s.passages] if s.has_outcome else None,
            "error": s.error,
        }
        for s in answer.steps
    ]


def _repeats(steps: Sequence[Step]) -> int:
    """Count the steps that ask again for what an earlier one got. A retry after a failure is no repeat."""
    succeeded, count = set(), 0
    for step in steps:
        count += (step.kind, step.name, step.input) in succeeded
        if not step.error:
            succeeded.add((step.kind, step.name, step.input))
    return count


class CountGrid(UsageGrid):
    def stats(self) -> MeanStats:
        """A run in which none was seen may still have one on another topic."""
        spread = super().stats()
        return spread._replace(unseen_most=np.maximum(spread.unseen_most, spread.most + 1))


@dataclass(frozen=True)
class StepCount:
    name: str
    counted: str
    count: Callable[[Sequence[Step]], int]
    usual: int = 0  # it is shown unasked only where some answer has more
    rubric: None = None

    @property
    def about(self) -> str:
        return f"{self.counted} for an answer, on average. Lower is better."

    def has_material(self, snapshot: Snapshot) -> bool:
        return any(self.count(a.steps) > self.usual for a in snapshot.answers.values() if a.steps)

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        grid = CountGrid.of_zeros(self.name, snapshot.answering_runs, list(snapshot.topics))
        grid.scale, recording = (0, np.inf), runs_with_steps(snapshot)
        for at, (run, topic) in grid.cells():
            answer = snapshot.answers.get((run, topic)) if run in recording else None
            grid.values[at] = self.count(answer.steps or ()) if answer else np.nan
            grid.judged[at], grid.total[at] = answer is not None, 1
        grid.prefer_lower(snapshot)
        return grid


MEASURES = [
    StepCount("ToolCalls", "Calls to tools", lambda steps: sum(step.kind == "tool" for step in steps)),
    StepCount("Searches", "Searches", lambda steps: sum(step.kind == "search" for step in steps), usual=1),
    StepCount("FailedCalls", "Failed calls and searches", lambda steps: sum(bool(s.error) for s in steps)),
    StepCount("RepeatedCalls", "Repeated calls and searches", _repeats),
]
