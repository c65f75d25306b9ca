"""The ways in which one JSON object holds a whole table."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from assay.data.formats.column_names import ANSWER, QUESTION, TOPIC_ID, column_name
from assay.data.formats.messages import messages_in
from assay.data.formats.nested import tables_in, value_at
from assay.data.formats.profiles import PROFILES
from assay.data.formats.readers.inspect_logs import is_log, sample_rows
from assay.data.formats.row import Row
from assay.data.formats.track.nugget_banks import BANKS
from assay.errors import Place
from assay.wording import some

# These are the fields of one row, however much they look like a table's columns or like tables.
_SIDES = {"inputs", "outputs", "input", "output", "reference", "metadata"}
_LISTS = ("nuggets", "rubrics", "criteria", "sentences", "candidates", "messages", "conversation_turns")


def rows_in(document: Row, known: Collection[str], path: str = "") -> Iterator[Row]:
    """Yield the rows that one object holds, at `path` if that is given; or else the object, as the only row."""
    records = _objects(value_at(document.written, path)) or _records(document, known)
    if records is None:
        yield document
    for number, record in enumerate(records or (), 1):
        yield Row(Place(document.place.file, number, is_row=True), record)


def _records(document: Row, known: Collection[str]) -> list[Any] | None:
    if document.has(*BANKS):
        return None
    if is_log(document):
        return list(sample_rows(document))
    if (records := _pandas_records(document, known)) is not None:
        return records
    if document.has(*QUESTION, *TOPIC_ID[:-1], *_LISTS, *ANSWER, "text", "spans", "resource_spans"):
        return None
    written, tables = document.written, tables_in(document.written)
    found = ([path for path in profile.rows if _objects(value_at(written, path))] for profile in PROFILES)
    usual = next(filter(None, found), [])
    asking = [path for path, names in tables.items() if set(map(column_name, names)).intersection(QUESTION)]
    if len(usual) == 1 and (not asking or asking == usual[:1] or "." in usual[0]):
        return _objects(value_at(written, usual[0]))
    if usual or (tables and not document.has(*known)):
        raise document.error(
            f"this is one object, with lists at {some(f'`{path}`' for path in tables)}. "
            f"Say which is the table, as in --column rows={next(iter(asking or tables))}."
        )
    return None


def _objects(value: Any) -> list[dict[str, Any]]:
    """Return the objects in a list, or in lists of lists."""
    entries = value if isinstance(value, list) else []
    return [row for entry in entries for row in ([entry] if isinstance(entry, dict) else _objects(entry))]


def _pandas_records(document: Row, known: Collection[str]) -> list[Any] | None:
    """Read the orientations "split", "columns" and "index", and a dict of lists."""
    written, values = document.written, list(document.written.values())
    columns, data, index = map(written.get, ("columns", "data", "index"))
    if isinstance(columns, list) and isinstance(data, list):
        if not all(isinstance(cells, list) and len(cells) == len(columns) for cells in data):
            raise document.error("a row of `data` does not fit `columns`. Export the table again.")
        rows = [dict(zip(map(str, columns), cells, strict=True)) for cells in data]
        return _with_index(index, rows) if isinstance(index, list) and len(index) == len(rows) else rows
    has_known = document.has(*known)
    if values and all(isinstance(value, dict) for value in values) and not document.values.keys() <= _SIDES:
        inner = list(dict.fromkeys(name for value in values for name in value))
        is_square = all(len(value) == len(inner) for value in values)
        if inner and ((is_square and has_known) or all(map(str.isdecimal, inner))):
            return _with_index(inner, [{name: written[name].get(at) for name in written} for at in inner])
        if not has_known and any(column_name(name) in known for name in inner):
            return _with_index(list(written), values)
    are_columns = all(isinstance(value, list) and len(value) == len(values[0]) for value in values)
    if has_known and are_columns and len(values) > 1 and values[0] and not any(map(messages_in, values)):
        return [dict(zip(written, cells, strict=True)) for cells in zip(*values, strict=True)]
    return None


def _with_index(labels: Sequence[Any], rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An index that does not merely count holds the ids."""
    has_ids = not rows or any(column_name(name) in TOPIC_ID for name in rows[0])
    if has_ids or all(str(label).isdecimal() for label in labels):
        return rows
    return [{"id": label} | row for label, row in zip(labels, rows, strict=True)]
