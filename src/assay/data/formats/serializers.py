"""Writes rows as JSON Lines or CSV. In CSV, text that a spreadsheet would run as a formula is escaped."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence

# Text that already starts with an apostrophe is escaped too, so that reading it back is never ambiguous.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def json_line(row: object) -> str:
    return json.dumps(row, ensure_ascii=False) + "\n"


def csv_of(rows: Sequence[Mapping[str, object]]) -> str:
    """Return the rows as CSV, with a column for each name that any row has."""
    header = list(dict.fromkeys(name for row in rows for name in row))
    return csv_text([header, *([row.get(name) for name in header] for row in rows)])


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Return a grid of cells as CSV. Lists and objects are written as JSON."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_escaped, row) for row in rows)
    return text.getvalue()


def _escaped(cell: object) -> object:
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False)
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescaped(cell: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from running the cell as a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
