"""What `assay answer` gives a system, and asks of it."""

from typing import Any, NamedTuple, Protocol

from assay.records import Failure, Passage

Given = str | dict[str, Any] | Failure
"""Text, perhaps with markers; or `answer` and its `contexts`, as a row of answers has them."""


class AnswerTask(NamedTuple):
    topic: str
    question: str
    prompt: str  # the question in the words that every system is given
    most_tokens: int
    passages: tuple[Passage, ...] | None = None  # None for a system that is given no ranking


class System(Protocol):
    @property
    def name(self) -> str:
        """The run's name, unless the user gives one."""

    def settings(self) -> dict[str, Any]:
        """What its answers depend on, besides the tasks."""

    def answer(self, task: AnswerTask) -> Given:
        """Raises AssayError only where no task could succeed."""
