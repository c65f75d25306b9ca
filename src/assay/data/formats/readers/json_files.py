"""Reads rows from JSON and JSON Lines, including the layouts in which one JSON object holds a whole table."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from assay.data.formats.column_names import ANSWER, QUESTION, TOPIC_ID, column_argument, column_name
from assay.data.formats.messages import messages_in
from assay.data.formats.nested import leaves, value_at
from assay.data.formats.profiles import PROFILES
from assay.data.formats.readers.inspect_logs import is_log, sample_rows
from assay.data.formats.row import Row
from assay.data.formats.track.nugget_banks import BANKS
from assay.errors import AssayError, Place
from assay.wording import some

_USUAL_TABLES = "data rows results records items examples samples questions queries answers"
# An object with these fields is one row, however much they look like a table's columns or like tables.
_ROW_OBJECTS = {"inputs", "outputs", "input", "output", "reference", "metadata"}
_ROW_LISTS = ("nuggets", "rubrics", "criteria", "sentences", "candidates", "messages", "conversation_turns")
_ROW_FIELDS = (*QUESTION, *TOPIC_ID[:-1], *ANSWER, *_ROW_LISTS, "text", "spans", "resource_spans")
_DECODER = json.JSONDecoder(strict=False)
_NEXT_VALUE = re.compile(r"[^\s,\[\]]")


def json_rows(path: Path, lines: Iterable[str], head: Sequence[str]) -> Iterator[Row]:
    """Yield each object in a file. JSON Lines, which the lines in `head` reveal, are streamed."""
    file, (first, second, *_) = str(path), (*filter(None, map(str.strip, head)), "")
    if re.match(r"\[\s*\[", first + second):
        raise AssayError(f"{path}: these rows have no column names. Save them with orient='records'.")
    is_one_per_line = first.endswith("}") or (second.startswith("{") and not first.endswith(("[", ":", "},")))
    if first.startswith("[") or not is_one_per_line:
        return _objects_in_text(file, "".join(lines))
    return (json_row(Place(file, n), line.rstrip("\n")) for n, line in enumerate(lines, 1) if line.strip())


def json_row(place: Place, line: str) -> Row:
    try:
        return _as_row(place, _DECODER.decode(line))
    except (ValueError, RecursionError) as error:
        raise _invalid_json(place, error) from error


def _objects_in_text(file: str, text: str) -> Iterator[Row]:
    """Yield the objects of an array, or objects that follow each other and may span several lines."""
    line, start, end = 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise _invalid_json(Place(file, getattr(error, "lineno", line)), error) from error
        yield _as_row(Place(file, line), value)
    if text.lstrip().startswith("[") and "]" not in text[end:]:
        raise Place(file, line).error("the list never closes, so the file may be cut short. Copy it again.")


def _as_row(place: Place, value: Any) -> Row:
    if not isinstance(value, dict):
        raise place.error(f"expected a JSON object, but found {value!r:.40}. Write one object on each line.")
    return Row(place, value)


def _invalid_json(place: Place, error: Exception) -> AssayError:
    cause = "it is too deeply nested, or holds a huge number"
    if isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg.removesuffix(' at').lower()} at column {error.colno}"
    return place.error(f"this is not valid JSON: {cause}. Fix the line, or remove it.")


def rows_in(document: Row, names: Collection[str], path: str = "") -> list[Row]:
    """Return the table that one object holds, at `path` if that is given. Otherwise the object is the only row."""
    records = _objects_at(document, path) or _find_table(document, names)
    if records is None:
        return [document]
    return [Row(Place(document.place.file, n, is_row=True), record) for n, record in enumerate(records, 1)]


def _find_table(document: Row, names: Collection[str]) -> list[Any] | None:
    if document.has(*BANKS):
        return None
    if is_log(document):
        return list(sample_rows(document))
    for profile in PROFILES:
        for table in (_objects_at(document, path) for path in profile.rows):
            if table and profile.fits(Row(document.place, table[0])):
                return table
    records = _pandas_records(document, names)
    if records is not None or document.has(*_ROW_FIELDS):
        return records
    tables = _fields_by_table(document.written)
    candidates = (*(profile.rows for profile in PROFILES), _USUAL_TABLES.split())
    usual = next(filter(None, ([p for p in paths if _objects_at(document, p)] for paths in candidates)), [])
    with_questions = [path for path, fields in tables.items() if not fields.isdisjoint(QUESTION)]
    if len(usual) == 1 and (with_questions in ([], usual) or "." in usual[0]):
        return _objects_at(document, usual[0])
    if usual or (tables and not document.has(*names)):
        raise document.error(
            f"this is one object, with lists at {some(f'`{path}`' for path in tables)}. "
            f"Say which is the table, as in {column_argument('rows', next(iter(with_questions or tables)))}."
        )
    return None


def _fields_by_table(document: Mapping[str, Any]) -> dict[str, set[str]]:
    """Return the path of each list of objects, with the fields of its first object."""
    tables: dict[str, set[str]] = {}
    for path, _ in leaves(document):
        table, is_listed, field = path.rpartition(".0.")
        if is_listed:
            tables.setdefault(table.replace(".0", ""), set()).add(column_name(field))
    return tables


def _objects_at(document: Row, path: str) -> list[dict[str, Any]]:
    """Return the objects in the list at a path, or in its lists of lists."""

    def objects(value: Any) -> Iterator[dict[str, Any]]:
        for entry in value if isinstance(value, list) else ():
            yield from [entry] if isinstance(entry, dict) else objects(entry)

    return list(objects(value_at(document.written, path)))


def _pandas_records(document: Row, names: Collection[str]) -> list[Any] | None:
    """Read pandas' orientations "split", "columns" and "index", or a dict of lists. Return None for anything else."""
    written, values = document.written, list(document.written.values())
    columns, data, index = map(written.get, ("columns", "data", "index"))
    if isinstance(columns, list) and isinstance(data, list):
        if not all(isinstance(cells, list) and len(cells) == len(columns) for cells in data):
            raise document.error("a row of `data` does not fit `columns`. Export the table again.")
        rows = [dict(zip(map(str, columns), cells, strict=True)) for cells in data]
        return _with_index(index, rows) if isinstance(index, list) and len(index) == len(rows) else rows
    has_columns = document.has(*names)
    if all(isinstance(value, dict) for value in values) and not document.values.keys() <= _ROW_OBJECTS:
        inner = list(dict.fromkeys(name for value in values for name in value))
        is_square = all(len(value) == len(inner) for value in values)
        if inner and ((is_square and has_columns) or all(map(str.isdecimal, inner))):
            return _with_index(inner, [{name: written[name].get(at) for name in written} for at in inner])
        if not has_columns and any(column_name(name) in names for name in inner):
            return _with_index(list(written), values)
    are_lists = all(isinstance(value, list) and len(value) == len(values[0]) > 0 for value in values)
    if has_columns and are_lists and len(values) > 1 and not any(map(messages_in, values)):
        return [dict(zip(written, cells, strict=True)) for cells in zip(*values, strict=True)]
    return None


def _with_index(labels: Sequence[Any], rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Give rows that have no ids the labels of their index as ids, unless the index merely counts."""
    has_ids = not rows or any(column_name(name) in TOPIC_ID for name in rows[0])
    if has_ids or all(str(label).isdecimal() for label in labels):
        return rows
    return [{"id": label} | row for label, row in zip(labels, rows, strict=True)]
