"""Arranges the spans of one trace as a tree. A span's fields are looked up by the meanings in `mapping.toml`."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from assay.data.formats.nested import decoded, first_of
from assay.data.traces.records import EMPTY, MAPPING, SpanRecord, attributes_of
from assay.errors import Place

MAX_SPAN_DEPTH = 200

_KINDS = {name: kind for kind, names in MAPPING["kinds"].items() for name in names}


class UnusableTraceError(Exception):
    """A trace gives no row. The arguments are words that follow "left out 3 traces", and perhaps a detail."""


class Span:
    def __init__(self, place: Place, record: SpanRecord, events: Sequence[dict[str, Any]]) -> None:
        self.place, self.id, self.parent = place, record.span, record.parent
        self.start, self.end, self.fields = record.start, record.end, record.fields
        self.ancestors: tuple[Span, ...] = ()  # outermost first
        own_events = decoded(self.fields.get("events"))
        for event in (*(own_events if isinstance(own_events, list) else ()), *events):
            if isinstance(event, dict):
                self._add_event(event)
        self.kind = next((_KINDS[kind] for kind in self.codes("kind") if kind in _KINDS), "")

    def _add_event(self, event: dict[str, Any]) -> None:
        name, attributes = str(event.get("name")), attributes_of(event.get("attributes"))
        if name not in MAPPING["message_events"]:
            kept = (key for key in attributes if key.startswith(("gen_ai.", "exception.")))
            self.fields = {key: attributes[key] for key in kept} | self.fields
            return
        body = decoded(event.get("body") or attributes.get("gen_ai.event.content") or attributes)
        body = decoded(body.get("message", body)) if isinstance(body, dict) else body
        message = body if isinstance(body, dict) else {"content": body}
        side = "output" if name == "gen_ai.choice" else "input"
        messages = self.fields.setdefault(f"gen_ai.{side}.messages", [])
        if isinstance(messages, list):
            messages.append({"role": MAPPING["message_events"][name]} | message)

    def get(self, meaning: str) -> Any:
        """Return the value of the first field that has this meaning, or None."""
        for name in MAPPING["fields"][meaning]:
            value = first_of(self.fields, [name], EMPTY)
            if name in MAPPING["flattened"]:
                keys = (key for key in self.fields if key.startswith(f"{name}."))
                parts = {key.removeprefix(f"{name}."): self.fields[key] for key in keys}
                value = _nested(decoded(value) or parts) or None
            if value is not None:
                return value
        return None

    def codes(self, meaning: str) -> Iterator[str]:
        """Yield the value of every field that has this meaning, as text in lower case."""
        return (str(self.fields.get(name)).lower() for name in MAPPING["fields"][meaning])

    @cached_property
    def input(self) -> Any:
        return parsed((self.kind == "model" and self.get("prompt")) or self.get("input"))

    @cached_property
    def output(self) -> Any:
        reply = self.get("reply") if self.kind == "model" else None
        if isinstance(reply, list):  # some exports leave out the reply's role
            return [{"role": "assistant"} | message for message in reply if isinstance(message, dict)]
        return parsed(self.get("output"))

    @property
    def error(self) -> str:
        has_failed = any(status == "2" or status.endswith("error") for status in self.codes("status"))
        return str(self.get("error") or "The span's status is ERROR.") if has_failed else ""

    @property
    def is_entry_point(self) -> bool:
        return any(code in ("true", "2") or code.endswith("server") for code in self.codes("entry"))

    def within(self, *kinds: str) -> "Span | None":
        """Return the nearest ancestor that is of one of these kinds."""
        return next((span for span in reversed(self.ancestors) if span.kind in kinds), None)


def parsed(value: Any) -> Any:
    """Return the list, object or quoted string that a text holds, and any other value as it is."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(ValueError):
            return decoded(json.loads(value))
    return decoded(value)


def _nested(value: Any) -> Any:
    """Turn OpenInference's dotted names into lists and objects. Its messages then have OpenAI's form."""
    if isinstance(value, list):
        return [_nested(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    groups: dict[str, Any] = {}
    for name, entry in value.items():
        head, _, rest = name.partition(".")
        if entry is not None and not rest:
            groups[head] = entry
        elif entry is not None and isinstance(groups.setdefault(head, {}), dict):
            groups[head][rest] = entry
    if groups and all(map(str.isdecimal, groups)):
        return [_nested(groups[index]) for index in sorted(groups, key=int)]
    if len(groups) == 1 and next(iter(groups)) in MAPPING["nouns"]:
        return _nested(*groups.values())
    return {"content" if name == "contents" else name: _nested(entry) for name, entry in groups.items()}


def as_tree(spans: Sequence[Span]) -> list[Span]:
    """Set each span's ancestors, and return the root and then the others in order of time, without evaluators."""
    ids, children = {span.id for span in spans}, defaultdict(list)
    for span in spans:
        children[span.parent].append(span)
    tops = [span for span in spans if span.parent not in ids]
    roots = [span for span in tops if not span.parent] or [span for span in tops if span.is_entry_point]
    if len(roots) == 1:  # a span whose parent was not exported still belongs to the trace
        children[roots[0].id] += [span for span in tops if span is not roots[0]]
    reached = list(roots if len(roots) == 1 else tops)
    for span in reached:  # the list grows as the tree is walked
        if len(span.ancestors) >= MAX_SPAN_DEPTH:
            raise span.place.error(f"spans are nested over {MAX_SPAN_DEPTH} deep here. Leave this trace out.")
        for child in children[span.id]:
            child.ancestors = (*span.ancestors, span)
            reached.append(child)
    if len(reached) < len(spans):
        raise UnusableTraceError("whose spans form a cycle. Check how their parents are set.")
    if not roots:
        raise UnusableTraceError("with no root span. Export whole traces, and add all their files at once.")
    if len(roots) > 1:
        raise UnusableTraceError("with several root spans. Export parents' ids, and one root per request.")
    others = (span for span in reached[1:] if not span.within("evaluator") and span.kind != "evaluator")
    return [roots[0], *sorted(others, key=lambda s: (s.start or 0, len(s.ancestors), s.end or 0, s.id))]
