"""Turns the rows of any export of traces into span records, each of which has one flat dict of fields."""

import base64
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any, NamedTuple

from assay.data.formats.column_names import column_name
from assay.data.formats.nested import as_list, decoded, first_of, normalised
from assay.data.formats.row import Row
from assay.errors import Place
from assay.wording import argument, some

MAPPING = tomllib.loads(files(__package__).joinpath("mapping.toml").read_text("utf-8"))
# Tables write these for a missing value, and OpenInference writes the last for content that it hides.
EMPTY = (None, "", "nan", "NaN", "null", "NULL", "\\N", "__REDACTED__")

_MAPPED = {name for names in MAPPING["fields"].values() for name in names}
_MAPPED_PREFIXES = {name[: dot.start()] for name in _MAPPED for dot in re.finditer(r"\.", name)}
_ATTRIBUTE_COLUMNS = {column_name(f"attributes.{name}"): name for name in _MAPPED}


class SpanRecord(NamedTuple):
    """Holds a span, or a log event that belongs to a span."""

    trace: str
    span: str
    parent: str | None  # empty for a root, and None for an event
    start: float | None  # in seconds since 1970
    end: float | None
    fields: dict[str, Any]


def records_in(row: Row, inherited: Mapping[str, Any]) -> Iterator[SpanRecord]:
    """Yield the span or the event that a row is, or all the spans and events that it contains."""
    own = {name: value for name, value in row.values.items() if value not in EMPTY}
    own |= normalised(_object(own.get("info")))  # MLflow's
    shared = {**inherited, **{new: own[old] for old, new in MAPPING["inherited"].items() if old in own}}
    for container in filter(own.__contains__, MAPPING["containers"]):
        inner = decoded(own[container])
        if isinstance(inner, list | dict):
            for entry in as_list(inner) if container != "resource_metrics" else ():
                yield from records_in(row.as_row(container, entry), shared)
            if "trace_id" in own and not inner:  # a trace that was exported without its spans must be counted
                yield SpanRecord(_hex(own["trace_id"]), "", None, None, None, {})
            return
    if own.keys() - {"scope", "resource", "schema_url"}:  # protobuf leaves out a list that is empty
        yield from _record(row, own, shared)


def _record(row: Row, own: dict[str, Any], shared: Mapping[str, Any]) -> Iterator[SpanRecord]:
    for holder in ("context", "status"):
        own |= {f"{holder}_{name}": value for name, value in _object(own.get(holder)).items()}
    trace, span, parent, start, end = (first_of(own, names, EMPTY) for names in MAPPING["position"].values())
    is_event = "name" not in own and row.has("body", "event_name", "severity_number")
    if not is_event and (trace is None or span is None):
        raise row.error(
            f"this is not a span, as it lacks a trace id or a span id (its fields are {some(row.written, 8)}). Give an "
            f"export that docs/traces.md lists; or give a table of questions and answers with {argument('answers')}."
        )
    attributes = attributes_of(own.get("attributes"))
    for name, value in row.written.items():
        if name.startswith("attributes."):  # a data frame's columns
            attributes[_ATTRIBUTE_COLUMNS.get(column_name(name), name.removeprefix("attributes."))] = value
        elif column_name(name).startswith("attributes_"):
            raise row.error(
                f"the column `{name}` has been renamed. Keep names such as `attributes.input.value`."
            )
    if is_event:
        event = own.get("event_name") or attributes.get("event.name")
        if trace is None or not any(str(name).startswith("gen_ai.") for name in (event, *attributes)):
            return
        fields = {"name": event, "attributes": attributes, "body": _any_value(own.get("body"))}
    else:
        own = {name: value for name, value in own.items() if not name.startswith(("attributes", "resource"))}
        fields = attributes_of(_object(shared.get("resource")).get("attributes"))
        fields |= _flattened({**shared, "resource": None}) | _flattened(attributes) | _flattened(own)
    times = _seconds(start, row.place), _seconds(end, row.place)
    yield SpanRecord(_hex(trace), _hex(span), None if is_event else _hex(parent), *times, fields)


def attributes_of(given: Any) -> dict[str, Any]:
    """Return attributes as plain values, from OTLP's list of typed values or from an object."""
    given = decoded(given)
    if isinstance(given, list):
        given = {str(pair.get("key")): _any_value(pair.get("value")) for pair in map(_object, given)}
    attributes = dict(_object(given))
    if str(attributes.get("mlflow.traceRequestId")).startswith('"'):  # MLflow dumps every value as JSON
        for name, value in attributes.items():
            with suppress(TypeError, ValueError):
                attributes[name] = json.loads(value)
    return attributes


def _any_value(typed: Any) -> Any:
    """Return the value of an OTLP AnyValue, and anything else as it is."""
    for name, value in typed.items() if isinstance(typed, dict) else ():
        match column_name(name) if value is not None else None:
            case "array_value":
                return [_any_value(entry) for entry in _object(value).get("values") or ()]
            case "kvlist_value":
                return attributes_of(_object(value).get("values"))
            case "string_value" | "int_value" | "double_value" | "bool_value" | "bytes_value":
                return value
    return None if typed == {} else typed


def _flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return values under dotted names, as OpenTelemetry has them. A field that `mapping.toml` names stays whole."""
    fields: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        inner = _object(value) or value if name in _MAPPED_PREFIXES else value
        if isinstance(inner, dict) and name not in _MAPPED:
            fields |= _flattened(inner, f"{name}.")
        elif value not in EMPTY:
            fields[name] = value
    return fields


def _object(value: Any) -> dict[str, Any]:
    """Return the object that a value or a cell holds, or an empty one. Parquet gives a map as a list of pairs."""
    value = decoded(value)
    if isinstance(value, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in value):
        return {str(name): entry for name, entry in value}
    return value if isinstance(value, dict) else {}


def _hex(id: Any) -> str:
    """Return an id in hexadecimal if it is in a known encoding, or an empty string if it stands for no id."""
    text = str(id).strip()
    if re.fullmatch(r"[A-Za-z0-9+/]{22}==|[A-Za-z0-9+/]{11}=", text):
        text = base64.b64decode(text).hex()
    elif found := re.fullmatch(r"(?:0x|tr-)?([0-9a-fA-F]{16,32})", text):
        text = found[1].lower()
    return "" if text.lower() in ("none", "0" * 16, "0" * 32) else text


def _seconds(time: Any, place: Place) -> float | None:
    if time in (None, 0, "0"):
        return None
    try:
        if re.fullmatch(r"\d{9,19}(\.\d+)?|\d\.\d{12,}[eE]\+1\d", str(time)):
            # Its size tells its unit, from seconds to nanoseconds, for any time between 1973 and 5138.
            return next(float(time) / unit for unit in (1, 1e3, 1e6, 1e9) if float(time) / unit <= 1e11)
        moment = datetime.fromisoformat(str(time).strip())
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return seconds if 0 < seconds < 1e11 else None  # the ends of the calendar stand for no time
    except ValueError:
        raise place.error(
            f"the time {time!r:.40} cannot be read. Write it in ISO 8601, or as Unix time with all its digits."
        ) from None
