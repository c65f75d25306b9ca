"""These measures score what the user expects on each topic: checks of the text, and tool calls. They need no judge."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Answer, ExpectedCall, Step, is_blank
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.formula import answer_grid
from assay.scoring.measures.steps import runs_with_steps
from assay.text.checks import answer_passes, described
from assay.wording import shortened, some

MAX_CALL_CHARACTERS = 120


class Outcome(NamedTuple):
    """An outcome says in a sentence whether an answer met one expectation."""

    text: str
    passed: bool


Examined = tuple[float, list[Outcome]]  # an answer's score, and the outcomes behind it


@dataclass(frozen=True)
class Expectation(Measure):
    """An expectation scores only the topics that have checks, or expected tools. An unanswered topic scores 0."""

    topic_field: str  # the field of `Topic` that holds the expectations
    examiner: Callable[[Snapshot], Callable[[Answer], Examined]]
    needs_steps: bool = False

    def topics(self, snapshot: Snapshot) -> list[str]:
        return [topic.id for topic in snapshot.topics.values() if getattr(topic, self.topic_field)]

    def _runs(self, snapshot: Snapshot) -> set[str]:
        runs = set(snapshot.answering_runs)
        return runs & runs_with_steps(snapshot) if self.needs_steps else runs

    def is_shown(self, snapshot: Snapshot) -> bool:
        return bool(self.topics(snapshot) and self._runs(snapshot))

    def outcomes(self, snapshot: Snapshot) -> Callable[[Answer], list[Outcome]]:
        """Return a function that explains an answer's score, if it has one."""
        topics, runs, examine = set(self.topics(snapshot)), self._runs(snapshot), self.examiner(snapshot)
        return lambda answer: examine(answer)[1] if answer.topic in topics and answer.run in runs else []

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        examine = self.examiner(snapshot)
        grid = answer_grid(snapshot, lambda answer: examine(answer)[0], self.topics(snapshot))
        grid.measure, runs = self.name, self._runs(snapshot)
        without_steps = [run for run in grid.runs if run not in runs]
        grid.leave_out([(run, topic) for run in without_steps for topic in grid.topics])
        if not grid.topics:
            grid.notes.append(f"No topic has any {self.topic_field}. docs/formats.md says how to add them.")
        elif without_steps:
            grid.notes.append(f"These runs record no steps, and so have no score: {some(without_steps, 3)}.")
        return grid


def checks(snapshot: Snapshot, answer: Answer) -> Examined:
    """Checks = 1 if the answer passes all the checks of its question, and otherwise 0."""
    outcomes = []
    for check in snapshot.topics[answer.topic].checks:
        passed = answer_passes(check, answer)
        text = f"Check {'passed' if passed else 'failed'}: it must {described(check)}."
        outcomes.append(Outcome(text, passed))
    return all(outcome.passed for outcome in outcomes), outcomes


def tool_f1(snapshot: Snapshot) -> Callable[[Answer], Examined]:
    """ToolF1 = 2 × matched calls / (expected calls + calls made), where a call matches at most one expected call."""
    tools = {call.name for topic in snapshot.whole.topics.values() for call in topic.expected_tools}

    def examine(answer: Answer) -> Examined:
        steps, expected = answer.steps or (), snapshot.topics[answer.topic].expected_tools
        # A reply that is only a tool call, which nobody ran, has no text and is still an answer.
        if is_blank(answer.text) and (not steps or steps[-1].has_outcome):
            return 0, [Outcome("The run gave no answer.", False)]
        last = {(step.kind, step.name, step.input): at for at, step in enumerate(steps)}
        # A retry takes the place of the call that failed.
        kept = (s for at, s in enumerate(steps) if not s.error or last[s.kind, s.name, s.input] == at)
        calls = [step for step in kept if step.kind == "tool" or step.name in tools]
        matches = np.array([[_matches(call, wanted) for call in calls] for wanted in expected], bool)
        best = zip(*scipy.optimize.linear_sum_assignment(matches, maximize=True), strict=True)
        matched = {row: column for row, column in best if matches[row, column]}
        outcomes = [
            Outcome(
                f"Expected call {'made' if at in matched else 'missing'}: {_expected_text(call)}",
                at in matched,
            )
            for at, call in enumerate(expected)
        ]
        extra = (call for at, call in enumerate(calls) if at not in matched.values())
        outcomes += [Outcome(failure_text(c) or f"Unexpected call: {_call_text(c)}", False) for c in extra]
        return 2 * len(matched) / (len(expected) + len(calls)), outcomes

    return examine


def _matches(call: Step, expected: ExpectedCall) -> bool:
    """Match a call by name and arguments. An input that is not a JSON object is one argument of any name."""
    if call.name != expected.name:
        return False
    try:
        given = json.loads(call.input)
    except (ValueError, RecursionError):
        given = None
    if isinstance(given, dict):
        return _contains(given, expected.arguments)
    return list(expected.arguments.values()) in ([], [call.input])


def _contains(given: Any, expected: Any) -> bool:
    """Return whether two JSON values are equal, except that an object may have more keys than are expected."""
    if isinstance(given, dict) and isinstance(expected, dict):
        return all(key in given and _contains(given[key], value) for key, value in expected.items())
    if isinstance(given, list) and isinstance(expected, list):
        return len(given) == len(expected) and all(map(_contains, given, expected))
    return bool(given == expected) and isinstance(given, bool) == isinstance(expected, bool)


def _expected_text(call: ExpectedCall) -> str:
    arguments = json.dumps(call.arguments, ensure_ascii=False, sort_keys=True)
    return _call_text(Step("tool", call.name, arguments)) if call.arguments else call.name


def _call_text(step: Step) -> str:
    return shortened(step.call, MAX_CALL_CHARACTERS)


def failure_text(step: Step) -> str:
    """Describe a failed step, or return "" for a step that did not fail."""
    return step.error and f"Failed call: {_call_text(step)} ({shortened(step.error, MAX_CALL_CHARACTERS)})"


CHECKS = Expectation(
    "Checks",
    "The share of answers that pass all the checks of their question. It needs no judge.",
    None,
    "checks",
    lambda snapshot: partial(checks, snapshot),
)
TOOL_F1 = Expectation(
    "ToolF1",
    "The F1 of the calls that a run made against those that were expected. It needs no judge.",
    None,
    "expected_tools",
    tool_f1,
    needs_steps=True,
)
MEASURES = [CHECKS, TOOL_F1]
