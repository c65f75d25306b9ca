"""These measures count the searches and tool calls that an answer took. Lower is better."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from assay.data.snapshot import Snapshot
from assay.records import Answer, Step
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.formula import Formula
from assay.scoring.measures.usage import UsageGrid, usage_grid
from assay.scoring.stats.intervals import MeanStats


def runs_with_steps(snapshot: Snapshot) -> set[str]:
    """Return the runs that record steps anywhere in the study. In those, an answer with no record took no steps."""
    return {answer.run for answer in snapshot.whole.answers.values() if answer.steps is not None}


def step_rows(
    snapshot: Snapshot, answer: Answer | None, *, by_id: bool = False
) -> list[dict[str, Any]] | None:
    """Return the answer's steps with their results, or None if it records none. `by_id` gives documents as ids."""
    if not answer or answer.steps is None:
        return None

    def result(step: Step, name: str) -> str:
        passage = snapshot.passage(name)
        text = passage.text if passage else name
        data = text.removeprefix(step.result_prefix)
        return name if by_id and data == text else data

    def row(s: Step) -> dict[str, Any]:
        found = [result(s, name) for name in s.passages] if s.has_outcome else None
        return {"kind": s.kind, "name": s.name, "input": s.input, "result": found, "error": s.error}

    return list(map(row, answer.steps))


def repeated_calls(steps: Sequence[Step]) -> int:
    """RepeatedCalls = the number of steps that repeat a successful earlier one. A retry is not a repeat."""
    succeeded, count = set(), 0
    for step in steps:
        count += (step.kind, step.name, step.input) in succeeded
        if not step.error:
            succeeded.add((step.kind, step.name, step.input))
    return count


class CountGrid(UsageGrid):
    def stats(self) -> MeanStats:
        """Allow for an unseen topic with one step more than any observed, even in a run where all counts are 0."""
        stats = super().stats()
        return stats._replace(unseen_highest=np.maximum(stats.unseen_highest, stats.highest + 1))


def _step_count(name: str, what: str, count: Callable[[Sequence[Step]], int], usual: int = 0) -> Measure:
    """Make a measure that is shown by default only if some answer has more than the `usual` count."""

    def compute(snapshot: Snapshot) -> Grid:
        runs = runs_with_steps(snapshot)
        return usage_grid(CountGrid, lambda a: count(a.steps or ()) if a.run in runs else None, snapshot)

    def has_unusual_count(snapshot: Snapshot) -> bool:
        return any(count(answer.steps) > usual for answer in snapshot.answers.values() if answer.steps)

    about = f"{what} for an answer, on average. Lower is better."
    return Formula(name, about, None, compute, shown_if=has_unusual_count)


MEASURES = [
    _step_count("ToolCalls", "Calls to tools", lambda steps: sum(step.kind == "tool" for step in steps)),
    _step_count("Searches", "Searches", lambda steps: sum(step.kind == "search" for step in steps), usual=1),
    _step_count("FailedCalls", "Failed calls and searches", lambda steps: sum(bool(s.error) for s in steps)),
    _step_count("RepeatedCalls", "Repeated calls and searches", repeated_calls),
]
