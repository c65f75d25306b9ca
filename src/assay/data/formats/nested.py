"""Decodes the lists and objects in a table's cells, and reaches into them by paths such as `outputs.text`."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from assay.data.formats.column_names import column_name

ABSENT: Any = object()  # the value at a path that does not exist

_QUOTED = r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?"""  # unclosed ones too, so that none is scanned twice
# NumPy prints no commas, so Python itself would join its strings into one.
_ENTRY_END = re.compile(rf"""({_QUOTED}|[\]}})])(\s+(?=['"\[{{]|\w+\())?""", re.DOTALL)
_LIST_START = re.compile(r"""\s*\[\s*(?:['"]|\{\s*['"]|[A-Z]\w+\(\w+=)""")


def value_in(cell: str) -> list[Any] | dict[str, Any] | None:
    """Parse a list or an object that is written as JSON or as Python prints it. Return None for plain text."""
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return None
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        value = _parse_printed(text)
    return value if isinstance(value, list | dict) else None


def decoded(value: Any) -> Any:
    """Return the list or the object that a cell's text holds, and any other value as it is."""
    inner = value_in(value) if isinstance(value, str) else None
    return value if inner is None else inner


def is_broken_list(cell: str) -> bool:
    """Return whether a cell starts as a list but cannot be parsed, as when a spreadsheet has truncated it."""
    return bool(_LIST_START.match(cell)) and value_in(cell) is None


def _parse_printed(text: str) -> Any:
    """Parse what Python, NumPy and LangChain print, without running any of it."""
    source = _ENTRY_END.sub(lambda end: end[1] + ("," if end[2] else ""), text)
    try:
        with warnings.catch_warnings(action="ignore"):  # about backslashes that escape nothing
            return _literal(ast.parse(source, mode="eval").body)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def _literal(node: ast.expr) -> Any:
    match node:
        case ast.List(entries) | ast.Tuple(entries):
            return list(map(_literal, entries))
        case ast.Dict(keys, values):
            return {str(_literal(k)): _literal(v) for k, v in zip(keys, values, strict=True) if k}
        case ast.Call(ast.Name(name), [], keywords):  # Document(page_content='...')
            return {"type": name} | {str(keyword.arg): _literal(keyword.value) for keyword in keywords}
        case ast.Call(_, [first, *_]):  # array([...], dtype=object), np.float64(0.5)
            return _literal(first)
        case ast.Name("nan" | "null"):
            return None
        case ast.Constant(value) if not isinstance(value, str | int | float | None):
            raise ValueError("NumPy has left entries out, or this is not data")
    return ast.literal_eval(node)


def value_at(value: Any, path: str, in_cells: bool = True) -> Any:
    """Follow a path such as `outputs.text` or `choices.0.text`, and return `ABSENT` if it leads nowhere.

    A field's name after a list gives that field of each entry. With `in_cells`, JSON within a text is followed too.
    """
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
    fields, parts = normalised(value), path.split(".")
    for length in range(len(parts), 0, -1):  # the names in a flat file hold dots too
        name, rest = column_name(".".join(parts[:length])), ".".join(parts[length:])
        if name in fields:
            return value_at(fields[name], rest, in_cells) if rest else fields[name]
    return ABSENT


def leaves(value: Any, path: str = "", depth: int = 8) -> Iterator[tuple[str, Any]]:
    """Yield each path that leads to a single value, with that value. In a list, only the first entry is followed."""
    value = decoded(value)
    if depth and value and isinstance(value, list | Mapping):
        for name, entry in value.items() if isinstance(value, Mapping) else [("0", value[0])]:
            yield from leaves(entry, f"{path}.{name}".lstrip("."), depth - 1)
    else:
        yield path, value


def normalised(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return an object's fields under their normalised names."""
    return {column_name(name): value for name, value in fields.items()}


def first_of(fields: Mapping[str, Any], names: Iterable[str], empty: tuple[Any, ...] = (None,)) -> Any:
    """Return the value of the first named field that is not one of `empty`, or None."""
    return next((fields[name] for name in names if fields.get(name) not in empty), None)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def unwrapped(value: Any) -> Any:
    """Return an object without the envelope that LangChain serialises it in."""
    inner = value.get("kwargs", value.get("data")) if isinstance(value, dict) else None
    if not isinstance(inner, dict):
        return value
    kind = value["id"][-1] if isinstance(value.get("id"), list) and value["id"] else value.get("type")
    return {"type": kind} | inner
