"""Turns one trace into one row of a table of answers."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from assay.data.formats.column_names import column_argument
from assay.data.formats.nested import ABSENT, leaves, value_at
from assay.data.formats.tables.calls import error_in
from assay.data.traces.content import HOW_TO_CAPTURE, answer_in, arguments_in, missing, question_in
from assay.data.traces.spans import Span, UnusableTraceError, parsed
from assay.data.traces.steps import steps_of
from assay.errors import AssayError
from assay.wording import some

MAX_PATHS_SHOWN = 60

_ONLY_IN_TABLES = {
    "latency",
    "latency_ms",
    "prompt_tokens",
    "reply_tokens",
    "messages",
    "turn",
    "context_ids",
}
_STEP_KINDS = ("search", "reranker", "tool", "aside", "evaluator")  # their input is never the user's question


class NamedFields:
    """Holds the fields that the user has named, as a path for each meaning. An empty path leaves that meaning out."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        for meaning in paths.keys() & _ONLY_IN_TABLES:
            raise AssayError(f"{column_argument(meaning, paths[meaning])}: traces have no such field.")
        self.paths = paths
        self._unfound = {meaning for meaning, path in paths.items() if path}
        self._seen: dict[str, None] = {}

    def values_in(self, root: Span, main: Span) -> dict[str, Any]:
        """Return the value for each named meaning, which is None if this trace lacks it."""
        values: dict[str, Any] = dict.fromkeys(self.paths)
        if not any(self.paths.values()):
            return values
        sides = {"input": arguments_in(parsed(main.get("input"))), "output": parsed(main.get("output"))}
        fields = sides | main.fields | root.fields | sides
        for meaning, path in self.paths.items():
            for spelling in filter(None, (path, re.sub(r"^(resource\.)?(attributes\.)?", "", path))):
                value = value_at(fields, spelling)
                if value not in (ABSENT, None):
                    values[meaning] = parsed(value) if str(value).startswith('"') else value
                    self._unfound.discard(meaning)
        if self._unfound and len(self._seen) < MAX_PATHS_SHOWN:
            self._seen |= {path: None for path, _ in leaves(fields) if not re.search(r"\.\d+\.", path)}
        return values

    def check_all_found(self) -> None:
        if self._unfound and self._seen:
            meaning = min(self._unfound)
            raise AssayError(
                f"{column_argument(meaning, self.paths[meaning])}: no trace has such a field in its root span. "
                f"There are: {some(self._seen, MAX_PATHS_SHOWN)}."
            )


def row_of(trace: str, spans: Sequence[Span], named: NamedFields) -> tuple[dict[str, Any], list[str]]:
    """Return a trace's row, and a warning for each way in which it may be wrong. The first span is the root."""
    root, with_content = spans[0], _outermost_with_content(spans)
    main = with_content[-1] if with_content else root
    given = named.values_in(root, main)
    prompt = given.pop("question", main.input)
    if not with_content and prompt is None:
        if any(span.kind in ("agent", "model") for span in spans):
            raise UnusableTraceError(f"whose content was not captured. {HOW_TO_CAPTURE}")
        raise UnusableTraceError(
            f"with no model, agent or input. If they hold questions, give {column_argument('question', 'PATH')}."
        )
    question, history = question_in(main, prompt)
    error = error_in(given["error"]) if "error" in given else root.error or main.error
    if not error and named.paths.get("answer") and given["answer"] in (None, ""):
        raise missing("answer")
    row = {
        "request_id": trace,
        "conversation_id": given.pop("conversation", _first(spans, "session")),
        "question": question,
        "history": history,
        "answer": None if error or "answer" in given else answer_in(main.output),
        "error": error or None,
        "steps": steps_of(spans, main),
        **{meaning: _first(spans, meaning) for meaning in ("id", "ground_truth")},
        **{meaning: _total(spans, meaning) for meaning in ("tokens", "cost")},
    }
    if root.start is not None:
        row["time"] = datetime.fromtimestamp(root.start, UTC).isoformat(timespec="microseconds")
        if root.end is not None and root.end >= root.start:
            row["latency_s"] = round(root.end - root.start, 6)
    for meaning in given.keys() & {"latency_s", "tokens", "cost"}:
        given[meaning] = _sum_of([given[meaning]], meaning, root)
    warnings = []
    is_inferred = len(with_content) > 1 or (main.kind == "model" and main is not root)
    if is_inferred and "question" not in named.paths:
        warnings.append(
            "the root span has no content, so the question is the input of the last call, which may be a whole "
            f"prompt. Record the user's question on the root span, or give {column_argument('question', 'PATH')}."
        )
    if any(span.get("dropped") not in (None, 0, "0") for span in spans):
        warnings.append(
            "the tracer dropped attributes, so documents or messages may be missing. "
            "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT."
        )
    return {name: value for name, value in (row | given).items() if value is not None}, warnings


def _outermost_with_content(spans: Sequence[Span]) -> list[Span]:
    """Return the outermost spans that have an input or an output; or only the agents among them, if there are any."""
    outermost: set[Span] = set()
    for span in sorted(spans, key=lambda span: len(span.ancestors)):
        is_step = span.kind in _STEP_KINDS or span.within(*_STEP_KINDS)
        if outermost.isdisjoint(span.ancestors) and not is_step and (span.input, span.output) != (None, None):
            outermost.add(span)
    found = [span for span in spans if span in outermost]
    return [span for span in found if span.kind == "agent"] or found


def _first(spans: Sequence[Span], meaning: str) -> Any:
    values = (span.get(meaning) for span in spans)
    return parsed(next((value for value in values if value is not None), None))


def _total(spans: Sequence[Span], meaning: str) -> float | None:
    """Add up the tokens or costs of the innermost model spans. Return None if any call's amount is unknown."""
    models, amounts = [span for span in spans if span.kind == "model"], {}
    for span in models:
        whole = span.get(meaning)
        parts = [span.get(f"input_{meaning}"), span.get(f"output_{meaning}")] if whole is None else [whole]
        if (amount := _sum_of(parts, meaning, span)) is not None:
            amounts[span] = amount
    outer = {ancestor for span in amounts for ancestor in span.ancestors}  # these repeat the inner amounts
    is_known = all(s.error or s in outer or amounts.keys() & {s, *s.ancestors} for s in models)
    return math.fsum(amounts[span] for span in amounts.keys() - outer) if amounts and is_known else None


def _sum_of(parts: Sequence[Any], meaning: str, span: Span) -> float | None:
    given = [part for part in parts if part is not None]
    try:
        numbers = list(map(float, given))
    except (TypeError, ValueError, OverflowError):
        numbers = [math.nan]
    if not all(0 <= number < 1e15 for number in numbers):
        written = some(f"{part!r:.40}" for part in given)
        raise span.place.error(
            f"{written} is not an amount of {meaning}. Write a number such as 1234.5, or nothing."
        )
    return sum(numbers) if numbers else None
