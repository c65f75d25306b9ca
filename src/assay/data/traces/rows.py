"""One trace as one row of a table of answers."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from assay.data.formats.nested import ABSENT, leaves, value_at
from assay.data.formats.tables.calls import error_in
from assay.data.traces.content import answer_in, arguments_in, question_in
from assay.data.traces.notes import UnusableTraceError
from assay.data.traces.spans import Span, opened
from assay.data.traces.steps import steps_of
from assay.errors import AssayError
from assay.wording import some

MOST_PATHS_SHOWN = 60

_NOT_OF_TRACES = {"latency", "latency_ms", "prompt_tokens", "reply_tokens", "messages", "turn"}
_INNER = ("search", "reranker", "tool", "aside", "evaluator")  # their input is never the user's question


class NamedPaths:
    """The fields that the user has named, as `meaning: path`. An empty path says that there is none."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        for meaning in paths.keys() & _NOT_OF_TRACES:
            raise AssayError(f"--column {meaning}: traces have no such field. See docs/traces.md.")
        self.paths = {"conversation_id" if name == "conversation" else name: paths[name] for name in paths}
        self._unfound = {meaning for meaning, path in self.paths.items() if path}
        self._seen: dict[str, None] = {}

    def values_in(self, root: Span, speaker: Span) -> dict[str, Any]:
        """Return the value for each meaning, which is None where this trace lacks it."""
        values: dict[str, Any] = dict.fromkeys(self.paths)
        if not any(self.paths.values()):
            return values
        sides = {"input": arguments_in(opened(speaker.get("input"))), "output": opened(speaker.get("output"))}
        fields = sides | speaker.fields | root.fields | sides
        for meaning, path in self.paths.items():
            for spelling in filter(None, (path, re.sub(r"^(resource\.)?(attributes\.)?", "", path))):
                if (value := value_at(fields, spelling)) not in (ABSENT, None):
                    values[meaning] = opened(value) if str(value).startswith('"') else value
                    self._unfound.discard(meaning)
        if self._unfound and len(self._seen) < MOST_PATHS_SHOWN:
            found = dict(leaves(fields))
            self._seen |= {path: None for path in found if not re.search(r"\.\d+\.", path)}
        return values

    def check_all_found(self) -> None:
        for meaning in sorted(self._unfound) if self._seen else ():
            raise AssayError(
                f"--column {meaning}={self.paths[meaning]}: no trace has such a field in its root span. "
                f"There are: {some(self._seen, MOST_PATHS_SHOWN)}."
            )


def row_of(trace: str, spans: Sequence[Span], named: NamedPaths) -> tuple[dict[str, Any], list[str]]:
    """Return a trace's row, and the causes for which it may have been misread. The root is the first span."""
    root, speakers = spans[0], _speakers(spans)
    speaker = speakers[-1] if speakers else root
    given = named.values_in(root, speaker)
    asked = given.pop("question", speaker.input)
    if not speakers and asked is None:
        raise UnusableTraceError(
            "no content" if any(span.kind in ("agent", "model") for span in spans) else "no model"
        )
    question, history = question_in(speaker, asked)
    error = error_in(given["error"]) if "error" in given else root.error or speaker.error
    if not error and given.get("answer", True) in (None, "") and named.paths["answer"]:
        raise UnusableTraceError("no answer")
    row = {
        "request_id": trace,
        "conversation_id": _first(spans, "session"),
        "question": question,
        "history": history,
        "answer": None if error or "answer" in given else answer_in(speaker.output),
        "error": error or None,
        "steps": steps_of(spans, speaker),
        **{meaning: _first(spans, meaning) for meaning in ("id", "ground_truth")},
        **{meaning: _total(spans, meaning) for meaning in ("tokens", "cost")},
    }
    if root.start is not None:
        row["time"] = datetime.fromtimestamp(root.start, UTC).isoformat(timespec="microseconds")
        if root.end is not None and root.end >= root.start:
            row["latency_s"] = round(root.end - root.start, 6)
    for meaning in given.keys() & {"latency_s", "tokens", "cost"}:
        given[meaning] = _sum_of([given[meaning]], meaning, root)
    is_inferred = len(speakers) > 1 or (speaker.kind == "model" and speaker is not root)
    doubts = {
        "inferred": is_inferred and "question" not in named.paths,
        "dropped": any(span.get("dropped") not in (None, 0, "0") for span in spans),
    }
    known = {name: value for name, value in (row | given).items() if value is not None}
    return known, [cause for cause in doubts if doubts[cause]]


def _speakers(spans: Sequence[Span]) -> list[Span]:
    """Return the outermost spans that hold content; of those, only the agents if there are any."""
    speakers: set[Span] = set()
    for span in sorted(spans, key=lambda span: len(span.ancestors)):
        is_outer = (
            speakers.isdisjoint(span.ancestors) and span.kind not in _INNER and not span.within(*_INNER)
        )
        if is_outer and (span.input, span.output) != (None, None):
            speakers.add(span)
    found = [span for span in spans if span in speakers]
    return [span for span in found if span.kind == "agent"] or found


def _first(spans: Sequence[Span], meaning: str) -> Any:
    return opened(next((value for span in spans if (value := span.get(meaning)) is not None), None))


def _total(spans: Sequence[Span], meaning: str) -> float | None:
    """Return the sum over the innermost model spans that give an amount, or None if some call's is unknown."""
    models = [span for span in spans if span.kind == "model"]
    amounts = {span: amount for span in models if (amount := _amount(span, meaning)) is not None}
    repeated = {above for span in amounts for above in span.ancestors}
    is_known = all(
        span.error or span in repeated or not amounts.keys().isdisjoint((span, *span.ancestors))
        for span in models
    )
    return (
        math.fsum(amounts[span] for span in amounts if span not in repeated) if amounts and is_known else None
    )


def _amount(span: Span, meaning: str) -> float | None:
    total = span.get(meaning)
    parts = [total] if total is not None else [span.get(f"{side}_{meaning}") for side in ("input", "output")]
    return _sum_of(parts, meaning, span)


def _sum_of(parts: Sequence[Any], meaning: str, span: Span) -> float | None:
    try:
        numbers = [float(part) for part in parts if part is not None]
    except (TypeError, ValueError, OverflowError):
        numbers = [math.nan]
    if not all(0 <= number < 1e15 for number in numbers):
        written = some(f"{part!r:.40}" for part in parts if part is not None)
        raise span.place.error(
            f"{written} is no amount of {meaning}. Write a number such as 1234.5, or none."
        )
    return sum(numbers) if numbers else None
