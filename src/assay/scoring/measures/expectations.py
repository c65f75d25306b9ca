"""Measures of what the user expects on each topic: checks of the text, and calls to tools. They need no judge."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Answer, ExpectedCall, Step, Topic, is_blank
from assay.scoring.grid import Grid
from assay.scoring.measures.steps import runs_with_steps
from assay.text.checks import answer_passes, described
from assay.wording import shortened, some

LONGEST_CALL = 120  # characters


class Outcome(NamedTuple):
    """One expectation that an answer met or did not, as a sentence."""

    text: str
    passed: bool


Examiner = Callable[[Answer], tuple[float, list[Outcome]]]
"""It returns an answer's score, and the outcomes behind that."""


class Expectation(ABC):
    """Topics that expect nothing are left out, and one that is unanswered scores 0."""

    name: str
    about: str
    rubric = None

    @abstractmethod
    def covers(self, topic: Topic) -> bool: ...

    @abstractmethod
    def examiner(self, snapshot: Snapshot) -> Examiner: ...

    def topics(self, snapshot: Snapshot) -> list[str]:
        return [topic.id for topic in snapshot.topics.values() if self.covers(topic)]

    def runs(self, snapshot: Snapshot) -> set[str]:
        """Return the runs that can have a score."""
        return set(snapshot.answering_runs)

    def has_material(self, snapshot: Snapshot) -> bool:
        return bool(self.topics(snapshot) and self.runs(snapshot))

    def outcomes(self, snapshot: Snapshot) -> Callable[[Answer], list[Outcome]]:
        """Return a function that explains an answer's score, if it has one."""
        topics, runs, examine = set(self.topics(snapshot)), self.runs(snapshot), self.examiner(snapshot)
        return lambda answer: examine(answer)[1] if answer.topic in topics and answer.run in runs else []

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, self.topics(snapshot))
        runs, examine = self.runs(snapshot), self.examiner(snapshot)
        for at, (run, topic) in grid.cells():
            if run not in runs:
                grid.values[at], grid.total[at] = np.nan, 1
            elif answer := snapshot.answers.get((run, topic)):
                grid.values[at], grid.judged[at], grid.total[at] = examine(answer)[0], 1, 1
        if not grid.topics:
            grid.notes.append("No topic has what it needs. docs/agents.md names the columns.")
        elif lacking := [run for run in grid.runs if run not in runs]:
            grid.notes.append(f"These runs record no steps, and so have no score: {some(lacking, 3)}.")
        return grid


class Checks(Expectation):
    name = "Checks"
    about = "The share of answers that pass all the checks of their question. It needs no judge."

    def covers(self, topic: Topic) -> bool:
        return bool(topic.checks)

    def examiner(self, snapshot: Snapshot) -> Examiner:
        def examine(answer: Answer) -> tuple[float, list[Outcome]]:
            results = [(c, answer_passes(c, answer)) for c in snapshot.topics[answer.topic].checks]
            outcomes = [
                Outcome(f"Check {'passed' if passed else 'failed'}: it must {described(check)}.", passed)
                for check, passed in results
            ]
            return all(passed for _, passed in results), outcomes

        return examine


class ToolF1(Expectation):
    """2 × matched calls / (expected calls + calls made), where each call matches at most one that is expected."""

    name = "ToolF1"
    about = "The F1 of the calls that a run made against those that were expected. It needs no judge."

    def covers(self, topic: Topic) -> bool:
        return bool(topic.expected_tools)

    def runs(self, snapshot: Snapshot) -> set[str]:
        return runs_with_steps(snapshot).intersection(snapshot.answering_runs)

    def examiner(self, snapshot: Snapshot) -> Examiner:
        names = {call.name for topic in snapshot.whole.topics.values() for call in topic.expected_tools}
        return partial(_examine_calls, snapshot, names)


def _examine_calls(snapshot: Snapshot, names: set[str], answer: Answer) -> tuple[float, list[Outcome]]:
    from scipy.optimize import linear_sum_assignment

    steps, expected = answer.steps or (), snapshot.topics[answer.topic].expected_tools
    # A reply that is a call, which nobody ran, has no text and still is an answer.
    if is_blank(answer.text) and (not steps or steps[-1].has_outcome):
        return 0, [Outcome("The run gave no answer.", False)]
    last = {(step.kind, step.name, step.input): at for at, step in enumerate(steps)}
    calls = [
        step
        for at, step in enumerate(steps)
        if step.kind == "tool" or step.name in names
        if not step.error or last[step.kind, step.name, step.input] == at  # a retry takes a failure's place
    ]
    matches = np.array([[_matches(call, wanted) for call in calls] for wanted in expected], bool)
    best = zip(*linear_sum_assignment(matches, maximize=True), strict=True)
    matched = {row: column for row, column in best if matches[row, column]}
    outcomes = [
        Outcome(f"Expected call {'made' if at in matched else 'missing'}: {_wanted(call)}", at in matched)
        for at, call in enumerate(expected)
    ]
    extra = (call for at, call in enumerate(calls) if at not in matched.values())
    outcomes += [Outcome(failure_text(c) or f"Unexpected call: {call_text(c)}", False) for c in extra]
    return 2 * len(matched) / (len(expected) + len(calls)), outcomes


def _matches(call: Step, expected: ExpectedCall) -> bool:
    """An input that is no JSON object, such as a search's query, stands for a single argument of any name."""
    if call.name != expected.name:
        return False
    try:
        given = json.loads(call.input)
    except (ValueError, RecursionError):
        given = None
    if isinstance(given, dict):
        return _holds(given, expected.arguments)
    return list(expected.arguments.values()) in ([], [call.input])


def _holds(given: Any, expected: Any) -> bool:
    """Return whether the JSON values are equal, where an object may have more keys than are expected."""
    if isinstance(given, dict) and isinstance(expected, dict):
        return all(key in given and _holds(given[key], value) for key, value in expected.items())
    if isinstance(given, list) and isinstance(expected, list):
        return len(given) == len(expected) and all(map(_holds, given, expected))
    return bool(given == expected) and isinstance(given, bool) == isinstance(expected, bool)


def _wanted(call: ExpectedCall) -> str:
    arguments = json.dumps(call.arguments, ensure_ascii=False, sort_keys=True)
    return call_text(Step("tool", call.name, arguments)) if call.arguments else call.name


def call_text(step: Step) -> str:
    return shortened(step.call, LONGEST_CALL)


def failure_text(step: Step) -> str:
    """Return nothing for a step that did not fail."""
    return step.error and f"Failed call: {call_text(step)} ({shortened(step.error, LONGEST_CALL)})"


CHECKS, TOOL_F1 = MEASURES = [Checks(), ToolF1()]
