"""Define the interface of a system under test."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from assay.models.workers import Device, mapped
from assay.records import Call, Failure, History, Passage, Usage
from assay.text.redaction import redacted, without_seen_keys

SystemOutput = str | dict[str, Any] | Failure
"""A system gives text, or the fields of a row of answers such as `answer`, `contexts` and `cost`, or a failure."""


class AnswerTask(NamedTuple):
    topic: str
    question: str
    prompt: str  # the filled-in template, which is the same for every system
    max_tokens: int
    passages: tuple[Passage, ...] | None = None  # None if the system is given no ranking
    history: History = ()

    @property
    def prompt_with_history(self) -> str:
        """Return the conversation and the prompt as one text, for a system that takes no messages."""
        return "\n\n".join(filter(None, ["\n".join(map(str, self.history)), self.prompt]))


class Attempt(NamedTuple):
    task: AnswerTask
    output: SystemOutput | None  # None if the task will be tried again
    usage: Usage
    call: Call | None = None


class System:
    """A subclass writes `settings`, and either `answer` or `attempts`."""

    name: str  # the default name of its run
    device: Device = "gpu"  # for its workers on Ray

    def settings(self) -> dict[str, Any]:
        """Return everything that the answers depend on, besides the tasks."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Load whatever the system needs, so that loading does not count as latency."""

    def check(self, tasks: Sequence[AnswerTask]) -> None:
        """Warn about any part of the tasks that would not reach the system."""

    def answer(self, task: AnswerTask) -> SystemOutput:
        """Answer one task. Raise AssayError only if no task could succeed."""
        raise NotImplementedError

    def attempts(self, tasks: Sequence[AnswerTask]) -> Iterator[Attempt]:
        """Answer all the tasks, here or on Ray, and yield each attempt as it ends."""
        for task, (output, seconds) in mapped(self._timed_answer, tasks, self.device):
            # A system may echo its own API key in an answer, and any key in an error.
            if isinstance(output, Failure):
                output = Failure(output.cause, redacted(output.message))
            elif isinstance(output, dict) and output.get("error"):
                output = output | {"error": redacted(output["error"])}
            yield Attempt(task, without_seen_keys(output), Usage(seconds))

    def _timed_answer(self, task: AnswerTask) -> tuple[SystemOutput, float]:
        self.prepare()
        start = time.perf_counter()
        return self.answer(task), time.perf_counter() - start
