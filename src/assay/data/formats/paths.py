"""Values within a row's objects and lists, by paths such as `outputs.text`."""

from collections.abc import Iterator, Mapping
from typing import Any

from assay.data.formats.printed import decoded
from assay.data.formats.row import column_name

ABSENT: Any = object()


def value_at(value: Any, path: str, in_cells: bool = True) -> Any:
    """`outputs.text`, `choices.0.text`, or `documents.text` for that of each. A cell's JSON is looked into."""
    value = decoded(value) if in_cells else value
    if isinstance(value, list):
        first, _, rest = path.partition(".")
        if not first.lstrip("-").isdecimal():
            found = [value_at(entry, path, in_cells) for entry in value]
            return ABSENT if ABSENT in found else found
        inner = value[int(first)] if -len(value) <= int(first) < len(value) else ABSENT
        return value_at(inner, rest, in_cells) if rest else inner
    if not isinstance(value, Mapping):
        return ABSENT
    if path in value:
        return value[path]
    spelled, parts = {column_name(name): entry for name, entry in value.items()}, path.split(".")
    for length in range(len(parts), 0, -1):  # a flat file's names hold dots too
        if (name := column_name(".".join(parts[:length]))) in spelled:
            rest = ".".join(parts[length:])
            return value_at(spelled[name], rest, in_cells) if rest else spelled[name]
    return ABSENT


def leaves(value: Any, path: str = "", depth: int = 8) -> Iterator[tuple[str, Any]]:
    """Yield each path that `value_at` can follow to a single value, through the first entry of each list."""
    value = decoded(value)
    if depth and value and isinstance(value, list | Mapping):
        for name, entry in value.items() if isinstance(value, Mapping) else [("0", value[0])]:
            yield from leaves(entry, f"{path}.{name}".lstrip("."), depth - 1)
    else:
        yield path, value


def tables_in(document: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the path of each list of objects, and the fields of its first object."""
    tables: dict[str, list[str]] = {}
    for path, _ in leaves(document):
        holder, is_listed, field = path.rpartition(".0.")
        if is_listed:
            tables.setdefault(holder.replace(".0", ""), []).append(field)
    return tables
