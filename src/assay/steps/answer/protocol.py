"""What `assay answer` gives a system, and asks of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from assay.models.workers import Device
from assay.records import Failure, History, Passage

Given = str | dict[str, Any] | Failure
"""Text, perhaps with markers; or `answer`, `contexts`, `cost` and so on, as a row of answers has them."""


class AnswerTask(NamedTuple):
    topic: str
    question: str
    prompt: str  # the question in the words that every system is given
    most_tokens: int
    passages: tuple[Passage, ...] | None = None  # None for a system that is given no ranking
    history: History = ()

    @property
    def prompt_with_history(self) -> str:
        """For a system that takes one text."""
        return "\n\n".join(filter(None, ["\n".join(map(str, self.history)), self.prompt]))


class System(Protocol):
    name: str  # the run's, unless the user gives one
    device: Device | None = "gpu"  # of its workers on Ray; None for that of the local models

    def settings(self) -> dict[str, Any]:
        """What its answers depend on, besides the tasks."""

    def prepare(self) -> None:
        """Load whatever it needs, which is no part of any answer's latency."""
        return

    def check(self, tasks: Sequence[AnswerTask]) -> None:
        """Warn of what it would not be given."""
        return

    def answer(self, task: AnswerTask) -> Given:
        """Raises AssayError only where no task could succeed."""


def decoded(output: bytes, encoding: str, remedy: str) -> str | Failure:
    """Return a system's output as text, or a failure if any of it is not text in that encoding."""
    try:
        text = output.decode(encoding)
    except UnicodeDecodeError as error:
        fault = f"byte {error.start + 1:,} is 0x{output[error.start]:02X}"
    except LookupError:
        fault = "there is no such encoding"
    else:
        if "\0" not in text:
            return text.removeprefix("\ufeff")
        fault = "it holds zero bytes, as UTF-16 does"
    return Failure("unreadable", f"The output is not {encoding} text: {fault}. {remedy}")
