"""A spreadsheet's cells: those that are more than their text, and tables that it opens as text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence

# Text that already starts with the guard is guarded too, so that reading it back is never in doubt.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def guarded(text: str) -> str:
    """With an apostrophe in front, where a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_of(rows: Sequence[Mapping[str, object]]) -> str:
    """With a column for each name that any row has. Lists and objects become JSON."""
    header = list(dict.fromkeys(name for row in rows for name in row))

    def cell(value: object) -> object:
        return json.dumps(value, ensure_ascii=False) if isinstance(value, list | tuple | dict) else value

    return csv_text([header, *([cell(row.get(name)) for name in header] for row in rows)])


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    cells = ([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


def json_line(row: object) -> str:
    return json.dumps(row, ensure_ascii=False) + "\n"
