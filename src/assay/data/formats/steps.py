"""An agent's searches and tool calls, from its messages or from a list of steps."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from assay.data.formats.column_names import NOTHING, PASSAGE, PASSAGE_ID, column_name
from assay.data.formats.messages import content_of, is_question, messages_in, speaker, text_of
from assay.data.formats.nested import decoded
from assay.data.formats.row import Row, unwrapped
from assay.records import ExpectedCall, Step, well_formed
from assay.text.redaction import redacted, redacted_record

MOST_STEPS = 5_000  # for one answer

_CALL_ID = ("tool_call_id", "tool_use_id", "call_id", "id")
_NAME = ("name", "tool", "tool_name", "function")
_ARGUMENTS = ("arguments", "args", "input_parameters", "tool_input", "parameters")
_INPUT = ("input", *_ARGUMENTS, "query", "queries", "action")
_RESULT = ("result", "results", "output", "response", "observation", "documents", "contexts", "content")
_WRAPPERS = ("function", "function_call", "function_response", "tool_use", "tool_result")
_OF_A_DOCUMENT = {*PASSAGE, *PASSAGE_ID, "title", "url", "source", "score", "metadata", "type", "annotations"}


def steps_in(messages: Sequence[Any]) -> list[dict[str, Any]] | None:
    """Return the calls after the user's last message, each with its result; or None if there are none."""
    steps: list[dict[str, Any]] = []
    waiting: dict[object, dict[str, Any]] = {}  # by the call's id, which a later round may use again
    for message in messages:
        if is_question(message):
            steps, waiting = [], {}
        for part in _parts(message):
            kind, id = str(part.get("type")), str(_first(part, _CALL_ID) or len(steps))
            if re.search("(?:result|response|output)$", kind):
                if (step := waiting.pop(id if id in waiting else next(iter(waiting), None), None)) is None:
                    steps.append(step := _step(part))
                step |= {"result": ""} | _outcome(part)
            elif re.search("(?:call|use)$", kind) and id not in waiting:
                steps.append(step := _step(part))
                waiting |= {} if "result" in step else {id: step}
    return steps or None


def _parts(message: Any) -> Iterator[dict[str, Any]]:
    if not isinstance(message := unwrapped(message), dict):
        return
    if speaker(message) in ("tool", "function") and "parts" not in message:
        yield message | {"type": "tool_result"}
        return
    calls = [*_listed(decoded(message.get("tool_calls"))), *_listed(message.get("invalid_tool_calls"))]
    content = content_of(message)
    yield from (_flat(part) for part in (message, *_listed(content)) if isinstance(part, dict))
    yield from (_flat(call) | {"type": "tool_call"} for call in calls if isinstance(call, dict))


def _flat(part: dict[str, Any]) -> dict[str, Any]:
    """Return a call or a result without the object that some APIs wrap its fields in."""
    fields = {column_name(name): value for name, value in part.items()}
    wrapper = next((name for name in _WRAPPERS if isinstance(fields.get(name), dict)), None)
    return fields if wrapper is None else fields | {"type": wrapper} | _flat(fields[wrapper])


def _step(call: dict[str, Any]) -> dict[str, Any]:
    name, said = _first(call, _NAME), str(call.get("kind") or call.get("type")).lower()
    is_search = said != "tool" and (not name or bool(re.search("search|retriev", said)))
    step = {"kind": "search" if is_search else "tool", "name": name or "", "input": _first(call, _INPUT)}
    return step | _outcome(call)


def _outcome(part: dict[str, Any]) -> dict[str, Any]:
    result, error = _first(part, _RESULT), part.get("error")
    if isinstance(inner := decoded(result), dict) and (inner.keys() == {"error"} or inner.get("isError")):
        error = inner.get("error") or text_of(inner.get("content")) or True
    has_failed = part.get("success") is False or part.get("status") in ("error", "failed")
    is_marked = has_failed or part.get("is_error")
    if (error or is_marked) and not (error and isinstance(error, str | dict)):
        error = repr(error) if isinstance(error, Exception) else text_of(result) or "The call failed."
    if error:
        return {"result": None, "error": error.get("message", error) if isinstance(error, dict) else error}
    return {} if result is None else {"result": result}


def read_steps(row: Row, value: Any) -> list[tuple[Step, list[Any]]] | None:
    """Return each step with its results, as contexts. `value` holds messages, steps or tools' names."""
    entries = decoded(value)
    if messages_in(entries) and set(map(speaker, entries)) - {"tool", "function", "system"}:
        entries = steps_in(entries)
    if entries in (None, ""):
        return None
    if not isinstance(entries, list) or len(entries) > MOST_STEPS:
        raise row.error(
            f"the steps are {entries!r:.40}. Give a list of up to {MOST_STEPS:,} calls or messages."
        )
    steps = []
    for call in (_step(_call(row, entry)) for entry in entries):
        given = _as_text(redacted_record(decoded(call["input"])))
        error = _as_text(redacted(call["error"])) if "error" in call else ""
        is_empty = decoded(call.get("result")) in ("", [], {})
        step = Step(call["kind"], _as_text(call["name"]), "" if given == "{}" else given, (), error, is_empty)
        contexts = [] if is_empty or call.get("result") is None else _as_contexts(step, call["result"])
        steps.append((step, contexts))
    return steps


def read_expected_tools(row: Row) -> tuple[ExpectedCall, ...]:
    """Read a list of names or calls, or names with commas between them."""
    cell = decoded(row.find(["expected_tools"])[1])
    if isinstance(cell, str):
        cell = [name for name in re.split(r"\s*[,;|\n]\s*", cell.strip()) if name.lower() not in NOTHING]
    calls = (_step(_call(row, entry)) for entry in _listed(cell))
    expected = [ExpectedCall(str(c["name"]), redacted_record(decoded(c["input"]) or {})) for c in calls]
    if not all(re.fullmatch(r"[^][{}()]+", c.name) and isinstance(c.arguments, dict) for c in expected):
        raise row.error(
            f'`expected_tools` is {cell!r:.60}. List names, or {{"name": NAME, "arguments": {{...}}}}.'
        )
    return tuple(expected)


def _call(row: Row, entry: Any) -> dict[str, Any]:
    call = _flat(entry) if isinstance(entry, dict) else {"name": entry} if isinstance(entry, str) else {}
    if _first(call, (*_NAME, *_INPUT, *_RESULT)) is None and "kind" not in call:
        raise row.error(
            f'{entry!r:.50} is no call. Write each as {{"name": ..., "input": ..., "result": ...}}.'
        )
    return call


def _as_contexts(step: Step, result: Any) -> list[Any]:
    """Return a search's documents one by one. Other data, such as `{"temp": 4}`, means little without its call."""
    value = decoded(result)
    if isinstance(value, dict) and len(value) == 1 and isinstance(inner := _first(value, _RESULT), list):
        value = inner
    entries = [unwrapped(entry) for entry in _listed(value)]
    objects = [entry for entry in entries if isinstance(entry, dict)]
    if any("encrypted_content" in entry or entry.get("type") == "image" for entry in objects):
        return []  # the model saw what no judge can, so this counts as a result that was not recorded
    if all(isinstance(entry, dict) and entry.get("type") == "text" for entry in entries):
        return [context for entry in entries for context in _as_contexts(step, text_of(entry))]
    if all(_is_document(entry, step) for entry in entries):
        return entries if step.kind == "search" else list(map(redacted_record, entries))
    return [step.result_prefix + _as_text(redacted_record(value))]


def _is_document(entry: Any, step: Step) -> bool:
    if not isinstance(entry, dict):
        return isinstance(entry, str) and (step.kind == "search" or _is_prose(entry))
    names = set(map(column_name, entry))
    has_text = isinstance(_first(_flat(entry), PASSAGE), str)
    if step.kind == "search":
        return has_text or names <= _OF_A_DOCUMENT
    return has_text and names <= _OF_A_DOCUMENT


def _is_prose(text: str) -> bool:
    """A few words, such as "Booked.", do not say what they are about."""
    return len(text) > 15 and bool(re.search(r"[.!?。]\W*$", text[-9:]))


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return well_formed(value or "")
    return well_formed(json.dumps(value, ensure_ascii=False, sort_keys=True, default=str))


def _first(fields: dict[str, Any], names: Sequence[str]) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
