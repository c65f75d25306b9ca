"""The spans of one trace, as a tree whose fields are asked for by meaning."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from assay.data.formats.nested import decoded
from assay.data.traces.layouts import MAPPING, Record, attributes_of, first_of
from assay.data.traces.notes import UnusableTraceError
from assay.errors import Place

MOST_LEVELS = 200

_KINDS = {name: kind for kind, names in MAPPING["kinds"].items() for name in names}


class Span:
    def __init__(self, place: Place, record: Record, events: Sequence[dict[str, Any]]) -> None:
        self.place, self.id, self.parent = place, record.span, record.parent
        self.start, self.end, self.fields = record.start, record.end, record.fields
        self.ancestors: tuple[Span, ...] = ()  # outermost first
        own_events = decoded(self.fields.get("events"))
        for event in (*(own_events if isinstance(own_events, list) else ()), *events):
            if isinstance(event, dict):
                self._take_event(event)
        kinds = (str(self.fields.get(name)).lower() for name in MAPPING["fields"]["kind"])
        self.kind = next((_KINDS[kind] for kind in kinds if kind in _KINDS), "")

    def _take_event(self, event: dict[str, Any]) -> None:
        name, attributes = str(event.get("name")), attributes_of(event.get("attributes"))
        if name in MAPPING["message_events"]:
            body = decoded(event.get("body") or attributes.get("gen_ai.event.content") or attributes)
            body = decoded(body.get("message", body)) if isinstance(body, dict) else body
            message = body if isinstance(body, dict) else {"content": body}
            side = f"gen_ai.{'output' if name == 'gen_ai.choice' else 'input'}.messages"
            if isinstance(messages := self.fields.setdefault(side, []), list):
                messages.append({"role": MAPPING["message_events"][name]} | message)
        else:
            kept = (key for key in attributes if key.startswith(("gen_ai.", "exception.")))
            self.fields = {key: attributes[key] for key in kept} | self.fields

    def get(self, meaning: str) -> Any:
        """Return the field as it is written, or None."""
        for name in MAPPING["fields"][meaning]:
            value = first_of(self.fields, [name])
            if name in MAPPING["flattened"]:
                parts = {key: part for key, part in self.fields.items() if key.startswith(name + ".")}
                value = _nested(decoded(value) or {key[len(name) + 1 :]: parts[key] for key in parts}) or None
            if value is not None:
                return value
        return None

    @cached_property
    def input(self) -> Any:
        return opened((self.kind == "model" and self.get("prompt")) or self.get("input"))

    @cached_property
    def output(self) -> Any:
        reply = self.get("reply") if self.kind == "model" else None
        if isinstance(reply, list):  # some exports leave out its role
            return [{"role": "assistant"} | message for message in reply if isinstance(message, dict)]
        return opened(self.get("output"))

    @property
    def error(self) -> str:
        statuses = (str(self.fields.get(name)).upper() for name in MAPPING["fields"]["status"])
        has_failed = any(status == "2" or status.endswith("ERROR") for status in statuses)
        return str(self.get("error") or "The span's status is ERROR.") if has_failed else ""

    def within(self, *kinds: str) -> "Span | None":
        """Return the nearest span above it that is of one of these kinds."""
        return next((span for span in reversed(self.ancestors) if span.kind in kinds), None)


def opened(value: Any) -> Any:
    """Return the value that a text holds as JSON or as Python prints it, and anything else as it is."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(ValueError):
            return decoded(json.loads(value))
    return decoded(value)


def _nested(value: Any) -> Any:
    """Return OpenInference's dotted names as lists and objects. Its messages then have OpenAI's form."""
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
    """Set each span's ancestors, and return the root and then the others in order of time."""
    ids = {span.id for span in spans}
    tops = [span for span in spans if span.parent not in ids]
    roots = [span for span in tops if not span.parent] or [span for span in tops if _is_entry(span)]
    children = defaultdict(list)
    for span in spans:
        children[span.parent].append(span)
    if len(roots) == 1:  # a span whose parent was not exported still belongs to the trace
        children[roots[0].id] += [span for span in tops if span is not roots[0]]
    reached = list(_descendants(roots if len(roots) == 1 else tops, children))
    if len(reached) < len(spans):
        raise UnusableTraceError("cycle")
    if len(roots) != 1:
        raise UnusableTraceError("several roots" if roots else "no root")
    others = (span for span in reached[1:] if not span.within("evaluator") and span.kind != "evaluator")
    return [roots[0], *sorted(others, key=lambda s: (s.start or 0, len(s.ancestors), s.end or 0, s.id))]


def _descendants(tops: Sequence[Span], children: dict[str | None, list[Span]]) -> Iterator[Span]:
    waiting = list(tops)
    while waiting:
        yield (span := waiting.pop())
        if len(span.ancestors) >= MOST_LEVELS:
            raise span.place.error(f"spans are nested over {MOST_LEVELS} deep here. Leave this trace out.")
        for child in children[span.id]:
            child.ancestors = (*span.ancestors, span)
            waiting.append(child)


def _is_entry(span: Span) -> bool:
    marks = (str(span.fields.get(name)).upper() for name in MAPPING["fields"]["entry"])
    return any(mark in ("TRUE", "2") or mark.endswith("SERVER") for mark in marks)
