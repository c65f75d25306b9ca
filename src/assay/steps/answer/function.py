"""A user's own system, as a Python function."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any, cast

from assay.data.formats.messages import message_rows, reply_in
from assay.data.formats.readers.data_frames import json_like_row
from assay.errors import AssayError
from assay.judges.fingerprint import settings_of_code
from assay.models.functions import load_python
from assay.models.local.hub import first_line
from assay.progress import log, printing_aside
from assay.records import Failure, Message
from assay.steps.answer.protocol import AnswerTask, Given, System
from assay.text.redaction import redacted

ARGUMENTS: dict[str, Callable[[AnswerTask], object]] = {
    "question": lambda task: task.question,
    "history": lambda task: message_rows(task.history),
    "passages": lambda task: [passage.text for passage in task.passages or ()],
    "messages": lambda task: message_rows((*task.history, Message("user", task.question))),
    "prompt": lambda task: task.prompt_with_history,
}
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Function(System):
    """It is given what its parameters name; a first one of any other name gets the prompt. It may be async."""

    def __init__(self, given: str | Callable[..., object]) -> None:
        self._given = given
        self._path = given if isinstance(given, str) else getattr(given, "__qualname__", type(given).__name__)
        self.name = self._path.replace(":", ".").rpartition(".")[2].strip("<>")

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._given,)  # a worker runs the file itself

    def settings(self) -> dict[str, Any]:
        return {"system": f"python:{self._path}"} | settings_of_code(self.function)

    def prepare(self) -> None:
        _ = self._parameters

    def check(self, tasks: Sequence[AnswerTask]) -> None:
        takes, task = set(self._parameters.values()), tasks[0]
        if odd := next((name for name, meaning in self._parameters.items() if name != meaning), None):
            log.warning(
                f"{self.name}'s `{odd}` gets the whole prompt, such as {task.prompt_with_history!r:.60}. "
                "For the question alone, name it `question`; to keep the prompt, name it `prompt`."
            )
        if any(task.history for task in tasks) and not takes & {"history", "messages", "prompt"}:
            log.warning(
                f"Some topics have a history, which {self.name} is not given. Add a parameter `history`."
            )
        if task.passages is not None and not takes & {"passages", "prompt"}:
            log.warning(f"{self.name} is not given the ranked passages. Add a parameter `passages`.")
        if task.passages is None and "passages" in takes:
            log.warning(f"{self.name}'s `passages` will be empty. Name the run that has them with --ranking.")

    def answer(self, task: AnswerTask) -> Given:
        given = {name: ARGUMENTS[meaning](task) for name, meaning in self._parameters.items()}
        in_order = [given.pop(name) for name in self._positional if name in given]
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
        gave = redacted(repr(reply))
        return Failure(
            "unreadable", f"The function gave {gave:.40}. Return text, messages, or a dict with `answer`."
        )

    @cached_property
    def function(self) -> Callable[..., object]:
        function = load_python(self._given) if isinstance(self._given, str) else self._given
        if not callable(function):
            raise AssayError(f"{self._path} is no function. Check the name.")
        return cast(Callable[..., object], function)

    @cached_property
    def _signature(self) -> list[inspect.Parameter]:
        try:
            bound = self.function.keywords if isinstance(self.function, partial) else {}
            return [
                one for one in inspect.signature(self.function).parameters.values() if one.name not in bound
            ]
        except ValueError:  # some that are built in have none
            return [inspect.Parameter("prompt", inspect.Parameter.POSITIONAL_ONLY)]

    @cached_property
    def _positional(self) -> list[str]:
        return [one.name for one in self._signature if one.kind in (one.POSITIONAL_ONLY, one.VAR_POSITIONAL)]

    @cached_property
    def _parameters(self) -> dict[str, str]:
        """What each is given."""
        named = {
            one.name: one.name
            for one in self._signature
            if one.name in ARGUMENTS and one.kind not in _VARIADIC
        }
        if named.keys() & {"question", "messages"}:  # then a `prompt` with a default is its own system prompt
            own = (
                one.name for one in self._signature if one.name == "prompt" and one.default is not one.empty
            )
            named.pop(next(own, ""), None)
        first = next(iter(self._signature), None)
        if first and first.kind == first.VAR_KEYWORD:
            return {name: name for name in ("question", "history")}
        if first and first.name not in named and not named.keys() & {"question", "messages", "prompt"}:
            named = {first.name: "prompt"} | named
        needed = (
            one.name for one in self._signature if one.default is one.empty and one.kind not in _VARIADIC
        )
        if (unknown := next((name for name in needed if name not in named), None)) or not named:
            cause = (
                f"assay has nothing to give its parameter `{unknown}`" if unknown else "it has no parameter"
            )
            raise AssayError(f"{self.name} cannot be a system: {cause}. It may take {', '.join(ARGUMENTS)}.")
        return named


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for all calls, as clients stay bound to theirs; and in a thread of its own, as a notebook's is running."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _awaited(reply: Awaitable[object]) -> object:
    async def wait() -> object:
        try:
            return await reply
        except SystemExit as error:  # it would end the loop, and nothing would ever reply
            raise RuntimeError(f"it tried to exit, with {error.code}") from error

    return asyncio.run_coroutine_threadsafe(wait(), _loop()).result()
