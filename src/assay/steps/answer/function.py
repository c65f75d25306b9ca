"""Call a user's Python function as a system under test."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from inspect import Parameter
from typing import Any, cast

from assay.data.formats.messages import message_rows, reply_in
from assay.data.formats.readers.data_frames import json_like_row
from assay.errors import AssayError
from assay.judges.fingerprint import own_changes_ignored, settings_of_code
from assay.models.functions import load_python
from assay.models.network import first_line
from assay.progress import log, printing_aside
from assay.records import Failure, Message
from assay.steps.answer.protocol import AnswerTask, Attempt, System, SystemOutput
from assay.text.redaction import redacted
from assay.wording import argument

ARGUMENTS: dict[str, Callable[[AnswerTask], object]] = {
    "question": lambda task: task.question,
    "history": lambda task: message_rows(task.history),
    "passages": lambda task: [passage.text for passage in task.passages or ()],
    "messages": lambda task: message_rows((*task.history, Message("user", task.question))),
    "prompt": lambda task: task.prompt_with_history,
}


class FunctionSystem(System):
    """The function, which may be async, gets the `ARGUMENTS` that it names. Otherwise it gets the prompt."""

    def __init__(self, given: str | Callable[..., object]) -> None:
        self._given = given
        self._path = given if isinstance(given, str) else getattr(given, "__qualname__", type(given).__name__)
        self.name = self._path.replace(":", ".").rpartition(".")[2].strip("<>")

    def __reduce__(self) -> tuple[Any, ...]:
        return FunctionSystem, (self._given,)  # a worker runs the file itself

    def settings(self) -> dict[str, Any]:
        return {"system": f"python:{self._path}"} | settings_of_code(self.function)

    def prepare(self) -> None:
        _ = self._parameters

    def check(self, tasks: Sequence[AnswerTask]) -> None:
        takes, task = set(self._parameters.values()), tasks[0]
        for name in self._parameters.keys() - ARGUMENTS.keys():
            log.warning(
                f"{self.name}'s `{name}` gets the whole prompt, such as {task.prompt_with_history!r:.60}. "
                "For the question alone, name it `question`; to keep the prompt, name it `prompt`."
            )
        if any(task.history for task in tasks) and not takes & {"history", "messages", "prompt"}:
            log.warning(f"{self.name} is not given the topics' history. Add a parameter `history`.")
        if task.passages is not None and not takes & {"passages", "prompt"}:
            log.warning(f"{self.name} is not given the ranked passages. Add a parameter `passages`.")
        if task.passages is None and "passages" in takes:
            log.warning(f"{self.name}'s `passages` will be empty. Name their run with {argument('ranking')}.")

    def attempts(self, tasks: Sequence[AnswerTask]) -> Iterator[Attempt]:
        with own_changes_ignored(self.function):
            yield from super().attempts(tasks)

    def answer(self, task: AnswerTask) -> SystemOutput:
        given = {name: ARGUMENTS[meaning](task) for name, meaning in self._parameters.items()}
        positional = (p.name for p in self._signature if p.kind in (p.POSITIONAL_ONLY, p.VAR_POSITIONAL))
        in_order = [given.pop(name) for name in positional if name in given]
        try:
            with printing_aside():
                reply = self.function(*in_order, **given)
                reply = _awaited(reply) if inspect.isawaitable(reply) else reply
        except (Exception, SystemExit) as error:
            return Failure("error", f"The function raised {type(error).__name__}: {first_line(error)}")
        if isinstance(reply, str):
            return reply
        plain = json_like_row(reply if isinstance(reply, Mapping) else {"answer": reply})
        if isinstance(reply, Mapping) or reply_in(plain["answer"]):
            return plain
        remedy = "Return text, messages, or a dict with `answer`."
        return Failure("unreadable", f"The function gave {redacted(repr(reply)):.40}. {remedy}")

    @cached_property
    def function(self) -> Callable[..., object]:
        function = load_python(self._given) if isinstance(self._given, str) else self._given
        if not callable(function):
            raise AssayError(f"{self._path} is not a function. Check the name.")
        return cast(Callable[..., object], function)

    @cached_property
    def _signature(self) -> list[Parameter]:
        bound = self.function.keywords if isinstance(self.function, partial) else {}
        try:
            return [p for p in inspect.signature(self.function).parameters.values() if p.name not in bound]
        except ValueError:  # some built-in functions have no signature
            return [Parameter("prompt", Parameter.POSITIONAL_ONLY)]

    @cached_property
    def _parameters(self) -> dict[str, str]:
        """Map each parameter that gets an argument to that argument's name in `ARGUMENTS`."""
        first = next(iter(self._signature), None)
        if first and first.kind == Parameter.VAR_KEYWORD:
            return {"question": "question", "history": "history"}
        plain = [p for p in self._signature if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        required = [p.name for p in plain if p.default is Parameter.empty]
        names = {p.name: p.name for p in plain if p.name in ARGUMENTS}
        if names.keys() & {"question", "messages"}:
            if "prompt" not in required:  # a `prompt` with a default is the function's own system prompt
                names.pop("prompt", None)
        elif first and first.name not in names and "prompt" not in names:
            names = {first.name: "prompt"} | names
        unknown = [name for name in required if name not in names]
        if unknown or not names:
            cause = f"assay cannot fill its parameter `{unknown[0]}`" if unknown else "it has no parameter"
            raise AssayError(f"{self.name} cannot be a system: {cause}. It may take {', '.join(ARGUMENTS)}.")
        return names


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """Return one event loop for all calls, as clients bind to it. It has a thread, as a notebook's loop is busy."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _awaited(reply: Awaitable[object]) -> object:
    async def wait() -> object:
        try:
            return await reply
        except SystemExit as error:  # it would end the loop, and nothing would ever reply
            raise RuntimeError(f"it tried to exit, with {error.code}") from error

    return asyncio.run_coroutine_threadsafe(wait(), _event_loop()).result()
