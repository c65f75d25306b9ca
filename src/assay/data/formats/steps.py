"""Reads an agent's searches and tool calls from its messages or from a list of steps."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from assay.data.formats.column_names import PASSAGE, PASSAGE_ID
from assay.data.formats.messages import content_of, is_question, messages_in, role_of, text_of
from assay.data.formats.nested import as_list, decoded, first_of, normalised, unwrapped
from assay.data.formats.row import EMPTY_WORDS, Row
from assay.records import ExpectedCall, Step, well_formed
from assay.text.redaction import redacted, redacted_record

RawStep = dict[str, Any]  # has `kind`, `name` and `input`, and perhaps `result` or `error`

MAX_STEPS = 5_000  # for one answer

_CALL_ID = ("tool_call_id", "tool_use_id", "call_id", "id")
_NAME = ("name", "tool", "tool_name", "function")
_ARGUMENTS = ("arguments", "args", "input_parameters", "tool_input", "parameters")
_INPUT = ("input", *_ARGUMENTS, "query", "queries", "action")
_RESULT = ("result", "results", "output", "response", "observation", "documents", "contexts", "content")
_WRAPPERS = ("function", "function_call", "function_response", "tool_use", "tool_result")
_DOCUMENT = {*PASSAGE, *PASSAGE_ID, "title", "url", "source", "score", "metadata", "type", "annotations"}


def steps_in(messages: Sequence[Any]) -> list[RawStep] | None:
    """Return the calls after the user's last message, each with its result; or None if there are no calls."""
    steps: list[RawStep] = []
    waiting: dict[str, RawStep] = {}  # by the call's id, which a later round may use again
    for message in messages:
        if is_question(message):
            steps, waiting = [], {}
        for part in _parts(message):
            kind, id = str(part.get("type")), str(first_of(part, _CALL_ID) or len(steps))
            if kind.endswith(("result", "response", "output")):
                if not waiting:
                    steps.append(_raw_step(part))
                step = waiting.pop(id if id in waiting else next(iter(waiting))) if waiting else steps[-1]
                step |= {"result": ""} | _outcome(part)
            elif kind.endswith(("call", "use")) and id not in waiting:
                steps.append(_raw_step(part))
                if "result" not in steps[-1]:
                    waiting[id] = steps[-1]
    return steps or None


def _parts(message: Any) -> Iterator[dict[str, Any]]:
    """Yield everything in a message that may be a call or a result."""
    message = unwrapped(message)
    if not isinstance(message, dict):
        return
    if role_of(message) in ("tool", "function") and "parts" not in message:
        yield message | {"type": "tool_result"}
        return
    calls = [*as_list(decoded(message.get("tool_calls"))), *as_list(message.get("invalid_tool_calls"))]
    yield from (_flat(part) for part in (message, *as_list(content_of(message))) if isinstance(part, dict))
    yield from (_flat(call) | {"type": "tool_call"} for call in calls if isinstance(call, dict))


def _flat(part: dict[str, Any]) -> dict[str, Any]:
    """Return a call or a result without the object that some APIs wrap its fields in."""
    fields = normalised(part)
    wrapper = next((name for name in _WRAPPERS if isinstance(fields.get(name), dict)), None)
    return fields if wrapper is None else fields | {"type": wrapper} | _flat(fields[wrapper])


def _raw_step(call: dict[str, Any]) -> RawStep:
    name, kind = first_of(call, _NAME), str(call.get("kind") or call.get("type")).lower()
    is_search = kind != "tool" and (not name or bool(re.search("search|retriev", kind)))
    step = {"kind": "search" if is_search else "tool", "name": name or "", "input": first_of(call, _INPUT)}
    return step | _outcome(call)


def _outcome(part: dict[str, Any]) -> dict[str, Any]:
    """Return the `result` or the `error` of a call, whichever way its API marks a failure."""
    result, error = first_of(part, _RESULT), part.get("error")
    inner = decoded(result)
    if isinstance(inner, dict) and (inner.keys() == {"error"} or inner.get("isError")):
        error = inner.get("error") or text_of(inner.get("content")) or True
    has_failed = part.get("success") is False or part.get("status") in ("error", "failed")
    if not (error or has_failed or part.get("is_error")):
        return {} if result is None else {"result": result}
    if not (error and isinstance(error, str | dict)):
        error = repr(error) if isinstance(error, Exception) else text_of(result) or "The call failed."
    return {"result": None, "error": error.get("message", error) if isinstance(error, dict) else error}


def read_steps(row: Row, value: Any) -> list[tuple[Step, list[Any]]] | None:
    """Return each step with its results as contexts. `value` holds messages, steps or the names of tools."""
    entries = decoded(value)
    if messages_in(entries) and set(map(role_of, entries)) - {"tool", "function", "system"}:
        entries = steps_in(entries)
    if entries in (None, ""):
        return None
    if not isinstance(entries, list) or len(entries) > MAX_STEPS:
        raise row.error(f"the steps are {entries!r:.40}. List up to {MAX_STEPS:,} calls or messages.")
    steps = []
    for call in (_read_call(row, entry) for entry in entries):
        given, result = _as_text(redacted_record(decoded(call["input"]))), call.get("result")
        error = _as_text(redacted(call["error"])) if "error" in call else ""
        is_empty = decoded(result) in ("", [], {})
        step = Step(call["kind"], _as_text(call["name"]), "" if given == "{}" else given, (), error, is_empty)
        steps.append((step, [] if is_empty or result is None else _as_contexts(step, result)))
    return steps


def read_expected_tools(row: Row) -> tuple[ExpectedCall, ...]:
    """Read the tools that a row expects: a list of names or calls, or names with commas between them."""
    cell = decoded(row.value(["expected_tools"]))
    if isinstance(cell, str):
        cell = [name for name in re.split(r"\s*[,;|\n]\s*", cell.strip()) if name.lower() not in EMPTY_WORDS]
    calls = (_read_call(row, entry) for entry in as_list(cell))
    expected = [ExpectedCall(str(c["name"]), redacted_record(decoded(c["input"]) or {})) for c in calls]
    if not all(re.fullmatch(r"[^][{}()]+", c.name) and isinstance(c.arguments, dict) for c in expected):
        raise row.error(
            f'`expected_tools` is {cell!r:.60}. List names, or {{"name": NAME, "arguments": {{...}}}}.'
        )
    return tuple(expected)


def _read_call(row: Row, entry: Any) -> RawStep:
    call = _flat(entry) if isinstance(entry, dict) else {"name": entry} if isinstance(entry, str) else {}
    if first_of(call, (*_NAME, *_INPUT, *_RESULT)) is None and "kind" not in call:
        raise row.error(f'{entry!r:.50} is not a call. Write {{"name": ..., "input": ..., "result": ...}}.')
    return _raw_step(call)


def _as_contexts(step: Step, result: Any) -> list[Any]:
    """Return a result's documents one by one. Other data means little alone, so it is written after its call."""
    value = decoded(result)
    inner = first_of(value, _RESULT) if isinstance(value, dict) and len(value) == 1 else None
    value = inner if isinstance(inner, list) else value
    entries = list(map(unwrapped, as_list(value)))
    objects = [entry for entry in entries if isinstance(entry, dict)]
    if any("encrypted_content" in entry or entry.get("type") == "image" for entry in objects):
        return []  # the model saw what no judge can, so this counts as a result that was not recorded
    if all(isinstance(entry, dict) and entry.get("type") == "text" for entry in entries):
        return [context for entry in entries for context in _as_contexts(step, text_of(entry))]
    if all(_is_document(entry, is_search=step.kind == "search") for entry in entries):
        return entries if step.kind == "search" else list(map(redacted_record, entries))
    return [step.result_prefix + _as_text(redacted_record(value))]


def _is_document(entry: Any, *, is_search: bool) -> bool:
    if isinstance(entry, str):  # a tool's few words, such as "Booked.", do not say what they are about
        return is_search or (len(entry) > 15 and bool(re.search(r"[.!?。]\W*$", entry[-9:])))
    if not isinstance(entry, dict):
        return False
    signs = isinstance(first_of(_flat(entry), PASSAGE), str), normalised(entry).keys() <= _DOCUMENT
    return any(signs) if is_search else all(signs)


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return well_formed(value or "")
    return well_formed(json.dumps(value, ensure_ascii=False, sort_keys=True, default=str))
