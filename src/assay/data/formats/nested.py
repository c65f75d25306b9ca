"""Lists and objects in a table's cell: as JSON, or as Python, NumPy and LangChain print them. Nothing is run."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from assay.data.formats.column_names import column_name

_QUOTED = r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?"""  # unclosed ones too, so that none is scanned twice
# NumPy prints no commas, so Python itself would join its strings into one.
_ENTRY_END = re.compile(rf"""({_QUOTED}|[\]}})])(\s+(?=['"\[{{]|\w+\())?""", re.DOTALL)
_OPENING = re.compile(r"""\[\s*(?:['"]|\{\s*['"]|[A-Z]\w+\(\w+=)""")
_NAMES = ("nan", "null")


def value_in(cell: str) -> list[Any] | dict[str, Any] | None:
    """None where the cell is plain text."""
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return None
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        value = _as_python(text)
    return value if isinstance(value, list | dict) else None


def decoded(value: Any) -> Any:
    """Return the list or the object that a cell holds, and anything else as it is."""
    inner = value_in(value) if isinstance(value, str) else None
    return value if inner is None else inner


def is_broken_list(cell: str) -> bool:
    """As when a spreadsheet or a printout has cut it short."""
    return bool(_OPENING.match(cell.strip())) and value_in(cell) is None


def _as_python(text: str) -> Any:
    source = _ENTRY_END.sub(lambda end: end[1] + ("," if end[2] else ""), text)
    try:
        with warnings.catch_warnings(action="ignore"):  # of backslashes that escape nothing
            return _evaluated(ast.parse(source, mode="eval").body)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def _evaluated(node: ast.expr) -> Any:
    match node:
        case ast.List(entries) | ast.Tuple(entries):
            return list(map(_evaluated, entries))
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {str(_evaluated(key)): _evaluated(value) for key, value in pairs if key}
        case ast.Call(ast.Name(name), [], keywords):  # Document(page_content='...')
            return {"type": name} | {str(keyword.arg): _evaluated(keyword.value) for keyword in keywords}
        case ast.Call(_, [first, *_]):  # array([...], dtype=object), np.float64(0.5)
            return _evaluated(first)
        case ast.Name(name) if name in _NAMES:
            return None
        case ast.Constant(value) if not isinstance(value, str | int | float | None):
            raise ValueError("NumPy has left entries out, or this is no data")
    return ast.literal_eval(node)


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
