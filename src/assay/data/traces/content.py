"""The question and the answer within a span's input and output."""

import json
import re
from typing import Any

from assay.data.formats.column_names import HISTORY, column_name
from assay.data.formats.messages import (
    is_question,
    message_rows,
    messages_in,
    read_messages,
    reply_in,
    reply_text,
)
from assay.data.formats.row import Row
from assay.data.formats.steps import steps_in
from assay.data.traces.layouts import MAPPING, first_of
from assay.data.traces.notes import UnusableTraceError
from assay.data.traces.spans import Span, opened
from assay.wording import some

_STREAM = re.compile(r"<[\w. ]+ object .*at 0x\w+>$|data: \{")  # what a tracer keeps of a streamed reply
_JSON_START = re.compile(r"""\s*[\[{][\s\[{]*["'][\w.-]+["']\s*:""")


def arguments_in(given: Any) -> Any:
    """Return a function's arguments without the `args` and `kwargs` that Langfuse wraps them in."""
    if isinstance(given, dict) and given.keys() == {"args", "kwargs"} and isinstance(given["kwargs"], dict):
        return given["kwargs"] | ({"args": given["args"]} if given["args"] else {})
    return given


def inside(value: Any, meaning: str) -> Any:
    """Return what an object holds under the first of the keys for a meaning, or a function's only argument."""
    if not isinstance(value, dict):
        return None
    fields = {column_name(name): entry for name, entry in value.items() if entry not in ([], {})}
    found, arguments = first_of(fields, MAPPING["keys"][meaning]), fields.get("args")
    is_lone = isinstance(arguments, list) and len(arguments) == 1
    return opened(arguments[0] if found is None and is_lone and arguments else found)


def _asked(given: Any) -> tuple[Any, Any]:
    """Return the text or the messages within an input, and the history beside them."""
    history = None
    while not messages_in(given):
        given = arguments_in(given)
        if isinstance(given, dict):
            history = first_of(given, HISTORY) or history
        if isinstance(given, dict) and "role" in given and messages_in([given]):
            given = [given]
        elif isinstance(given, list) and len(given) == 1:
            given = given[0]
        elif (inner := inside(given, "question")) is not None:
            given = inner
        else:
            break
    return given, history


def messages_of(span: Span) -> list[Any]:
    """Return the messages that a span was given, and then those that it added."""
    return [*(messages_in(_asked(span.input)[0]) or ()), *(reply_in(span.output) or ())]


def question_in(span: Span, given: Any) -> tuple[str, list[dict[str, str]]]:
    """Return the user's last message, and those before it."""
    asked, history = _asked(given)
    if messages := messages_in(asked):
        last = max((at for at, message in enumerate(messages) if is_question(message)), default=-1)
        said = message_rows(read_messages(Row(span.place, {}), "input", messages[: last + 1]))
        asked, history = said[-1]["content"] if said else None, said[:-1]
    else:
        history = message_rows(read_messages(Row(span.place, {}), "input", messages_in(history)))
    return _text(asked, given, "question", "input"), history


def answer_in(given: Any) -> str:
    """Return the text of an output. A reply that ends by calling a tool is no answer."""
    value = given
    while (inner := inside(value, "answer")) is not None:
        value = inner
    if reply := reply_in(value):
        is_waiting = any(
            "result" not in step for step in steps_in(reply[-1:]) or () if step["kind"] == "tool"
        )
        value = None if is_waiting else reply_text(value)
        if value:
            return value
    elif (inner := inside(value, "text")) is not None:
        value = inner
    return _text(value, given, "answer", "output")


def _text(value: Any, whole: Any, meaning: str, side: str) -> str:
    if isinstance(value, list | dict) and value:
        paths = [f"{side}.{name}" for name in whole] if isinstance(whole, dict) else [side]
        raise UnusableTraceError(f"unknown {meaning}", f" The first has {some(paths, 12)}.")
    text = "" if value in (None, [], {}, "__REDACTED__") else str(value)
    if _JSON_START.match(text):
        try:
            json.JSONDecoder(strict=False).raw_decode(text.lstrip())
        except ValueError:
            raise UnusableTraceError("cut short") from None
    if not text.strip() or _STREAM.match(text):
        raise UnusableTraceError(f"no {meaning}")
    return text
