"""Finds the question in a span's input, and the answer in its output."""

import json
import re
from typing import Any

from assay.data.formats.column_names import HISTORY, column_argument, column_name
from assay.data.formats.messages import (
    is_question,
    message_rows,
    messages_in,
    read_messages,
    reply_in,
    reply_text,
)
from assay.data.formats.nested import first_of
from assay.data.formats.row import Row
from assay.data.formats.steps import steps_in
from assay.data.traces.records import EMPTY, MAPPING
from assay.data.traces.spans import Span, UnusableTraceError, parsed
from assay.wording import some

HOW_TO_CAPTURE = (
    "To capture content under OpenTelemetry GenAI, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY "
    "and OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental, or add the file of log events too. Under "
    "OpenInference, unset the OPENINFERENCE_HIDE_ variables. From Langfuse's API, ask for `io` in `fields`."
)
_STREAM = re.compile(r"<[\w. ]+ object .*at 0x\w+>$|data: \{")  # what a tracer keeps of a streamed reply
_JSON_START = re.compile(r"""\s*[\[{][\s\[{]*["'][\w.-]+["']\s*:""")


def arguments_in(given: Any) -> Any:
    """Return a function's arguments without the `args` and `kwargs` that Langfuse wraps them in."""
    if isinstance(given, dict) and given.keys() == {"args", "kwargs"} and isinstance(given["kwargs"], dict):
        return given["kwargs"] | ({"args": given["args"]} if given["args"] else {})
    return given


def inside(value: Any, meaning: str) -> Any:
    """Return an object's field that has this meaning, or else a function's only argument, or else None."""
    if not isinstance(value, dict):
        return None
    fields = {column_name(name): entry for name, entry in value.items() if entry not in ([], {})}
    found, arguments = first_of(fields, MAPPING["keys"][meaning], EMPTY), fields.get("args")
    if found is None and isinstance(arguments, list) and len(arguments) == 1:
        found = arguments[0]
    return parsed(found)


def _prompt_and_history(given: Any) -> tuple[Any, Any]:
    """Return the text or the messages within an input, and any history that is beside them."""
    history = None
    while not messages_in(given):
        given = arguments_in(given)
        if isinstance(given, dict):
            history = first_of(given, HISTORY, EMPTY) or history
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
    """Return the messages that a span was given, and then the messages that it added."""
    return [*(messages_in(_prompt_and_history(span.input)[0]) or ()), *(reply_in(span.output) or ())]


def question_in(span: Span, given: Any) -> tuple[str, list[dict[str, str]]]:
    """Return the user's last message in an input, and the messages before it."""
    (prompt, history), row = _prompt_and_history(given), Row(span.place, {})
    if messages := messages_in(prompt):
        last = max((at for at, message in enumerate(messages) if is_question(message)), default=-1)
        said = read_messages(row, "input", messages[: last + 1])
        prompt, history = said[-1].content if said else None, said[:-1]
    else:
        history = read_messages(row, "input", messages_in(history))
    return _text(prompt, given, "question", "input"), message_rows(history)


def answer_in(given: Any) -> str:
    """Return the text of an output. A reply that ends by calling a tool is not an answer."""
    value = given
    while (inner := inside(value, "answer")) is not None:
        value = inner
    if reply := reply_in(value):
        last_calls = steps_in(reply[-1:]) or ()
        is_waiting = any(call["kind"] == "tool" and "result" not in call for call in last_calls)
        text = None if is_waiting else reply_text(value)
        if not text:
            raise missing("answer")
        return text
    inner = inside(value, "text")
    return _text(value if inner is None else inner, given, "answer", "output")


def missing(meaning: str) -> UnusableTraceError:
    """Return the error for a trace that has no question, or no answer."""
    option = column_argument(meaning, "PATH")
    if meaning == "question":
        return UnusableTraceError(f"with no question. Name its field with {option}. {HOW_TO_CAPTURE}")
    return UnusableTraceError(
        f"with no answer, or that end in a tool call. Record the answer as the root span's output, or give {option}."
    )


def _text(value: Any, whole: Any, meaning: str, side: str) -> str:
    if isinstance(value, list | dict) and value:
        paths = [f"{side}.{name}" for name in whole] if isinstance(whole, dict) else [side]
        raise UnusableTraceError(
            f"in whose {side} no {meaning} was found. Name it with {column_argument(meaning, 'PATH')}.",
            f" The first has {some(paths, 12)}.",
        )
    text = "" if value in (None, [], {}, "__REDACTED__") else str(value)
    if not text.strip() or _STREAM.match(text):
        raise missing(meaning)
    try:
        if _JSON_START.match(text):
            json.JSONDecoder(strict=False).raw_decode(text.lstrip())
    except ValueError:
        raise UnusableTraceError(
            "whose JSON is cut short. Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, or export in full."
        ) from None
    return text
