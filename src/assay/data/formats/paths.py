"""Values within a row's objects and lists, by paths such as `outputs.text`."""

from collections.abc import Iterator, Mapping
from typing import Any

from assay.data.formats.printed import value_in
from assay.data.formats.row import Row, column_name

EXPECTED = ("reference", "reference_outputs", "reference_output", "expected", "expected_output")
DEEPEST = 3
ABSENT: Any = object()


def value_at(value: Any, path: str) -> Any:
    """`outputs.text`, `choices.0.text`, or `documents.text` for that of each. A cell's JSON is looked into."""
    if isinstance(value, str):
        value = value_in(value)
    if isinstance(value, list):
        first, _, rest = path.partition(".")
        if not first.lstrip("-").isdecimal():
            found = [value_at(entry, path) for entry in value]
            return ABSENT if ABSENT in found else found
        inner = value[int(first)] if -len(value) <= int(first) < len(value) else ABSENT
        return value_at(inner, rest) if rest else inner
    if not isinstance(value, Mapping):
        return ABSENT
    if path in value:
        return value[path]
    spelled, parts = {column_name(name): entry for name, entry in value.items()}, path.split(".")
    for length in range(len(parts), 0, -1):  # a flat file's names hold dots too
        if (name := column_name(".".join(parts[:length]))) in spelled:
            return value_at(spelled[name], ".".join(parts[length:])) if parts[length:] else spelled[name]
    return ABSENT


def flattened(row: Row) -> dict[str, Any]:
    """Its values by their paths. An answer may be JSON, so only the cells that tools fill with it are opened."""
    opened = (
        "inputs",
        "metadata",
        "additional_metadata",
        *(("outputs", *EXPECTED) if row.has("inputs") else ()),
    )

    def leaves(path: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
        if (
            isinstance(value, str)
            and column_name(path) in opened
            and isinstance(inner := value_in(value), dict)
        ):
            value = inner
        if isinstance(value, dict) and value and depth < DEEPEST:
            for name, entry in value.items():
                yield from leaves(f"{path}.{name}", entry, depth + 1)
        else:
            yield path, value

    return {path: leaf for name, value in row.written.items() for path, leaf in leaves(name, value, 1)}
