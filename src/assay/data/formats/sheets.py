"""Writes blind sheets for people to label, as JSON Lines, CSV or XLSX, and reads the labels that they give."""

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from assay.data.formats.column_names import Names
from assay.data.formats.readers.workbooks import GUIDE_SHEET
from assay.data.formats.row import Row
from assay.data.formats.serializers import csv_text, json_line
from assay.errors import AssayError
from assay.records import SET_ASIDE, SKIPPED, Failure, Fields, Label
from assay.rubrics import Rubric

EXTENSIONS = (".jsonl", ".csv", ".xlsx")
NOTE = ("note", "notes", "comment")
MAX_CELL_CHARS = 32_767  # Excel's limit


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in EXTENSIONS:
        raise AssayError(f"{path}: a sheet's name must end in {', '.join(EXTENSIONS)}. Choose one of them.")


def sheet(path: Path, rubric: Rubric, items: Sequence[tuple[str, Fields]]) -> bytes:
    """Return a sheet with an empty label for each item. Each item is given as its opaque id and its text."""
    rows = [{"item": id, "rubric": rubric.name, **fields, "label": None} for id, fields in items]
    if path.suffix.lower() == ".jsonl":
        return "".join(map(json_line, rows)).encode()
    filled = (name for name in rubric.all_fields if any(name in row for row in rows))
    header = ["item", "rubric", *filled, "label"]
    table = [header, *([_cell(row.get(name)) for name in header] for row in rows)]
    meanings = [*(level.definition for level in rubric.labels), "You cannot judge this one."]
    order = "Work from the top down. If you stop early, what you did is still a random sample."
    choices = dict(zip(_choices(rubric), meanings, strict=True))
    return spreadsheet(path, table, choices, {"Task": rubric.task, "Order": order})


def question_sheet(path: Path, rows: Sequence[Mapping[str, str]]) -> bytes:
    """Return a sheet of drafted questions, whose last column takes the reviewer's decision."""
    check_ending(path)
    if path.suffix.lower() == ".jsonl":
        return "".join(map(json_line, rows)).encode()
    choices = {"approve": "It joins the test set, as you leave it here.", "reject": "It is dropped."}
    task = "Check each reference answer (`key`) against its sources. You may fix it, the question and `answerable`."
    return spreadsheet(path, [list(rows[0]), *(list(row.values()) for row in rows)], choices, {"Task": task})


def spreadsheet(
    path: Path, table: list[list[str]], choices: Mapping[str, str], notes: Mapping[str, str]
) -> bytes:
    """Return a table as XLSX or CSV. `choices` are the values allowed in its last column, with their meanings."""
    if path.suffix.lower() == ".xlsx":
        return _workbook(table, choices, notes)
    # Without its byte-order mark, Excel reads a CSV file as the system's old code page.
    return csv_text(table).encode("utf-8-sig")


def read_label(
    row: Row, rubric: Rubric, column: str = "label", notes: Names = NOTE
) -> Label | Failure | None:
    """Read a label's number, its name, both, or `skip`. Return None if the row is not filled in yet."""
    row.require([column])
    written = " ".join(normalize("NFKC", row.unformatted([column])).lower().split())
    if not written:
        return None
    if written in ("skip", "skipped", str(SET_ASIDE)):
        return SKIPPED
    note = row.text(notes).strip()
    for level in rubric.labels:
        name = re.escape(level.name.lower())
        if re.fullmatch(rf"{level.value}(?:[.,]0+)?(?:\W+{name}\W?)?|{name}", written):
            return Label(level.value, reason=note)
    if written in ("false", "true") and (len(rubric.labels) == 2 or rubric.labels[-1].name == "true"):
        return Label(rubric.values[-1 if written == "true" else 0], reason=note)
    raise row.error(
        f"`{column}` is {written!r:.40}. Write one of {', '.join(_choices(rubric))}; or leave it empty."
    )


def _choices(rubric: Rubric) -> list[str]:
    return [*(f"{level.value} {level.name}" for level in rubric.labels), "skip"]


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "\n\n".join(value) if isinstance(value, list) else value or ""


def _workbook(table: list[list[str]], choices: Mapping[str, str], notes: Mapping[str, str]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    if any(len(cell) > MAX_CELL_CHARS for row in table for cell in row):
        raise AssayError(
            f"A text is too long for an XLSX cell ({MAX_CELL_CHARS:,} characters). Write the sheet as .jsonl."
        )
    heading = [table[0][-1].title(), "Meaning"]
    guide = [heading, *map(list, choices.items()), ["", ""], *map(list, notes.items())]
    book = Workbook()
    book.active.title = "Items"
    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(bold=True)
    for page, rows in ((book.active, table), (book.create_sheet(GUIDE_SHEET), guide)):
        for number, row in enumerate(rows, 1):
            for column, text in enumerate(row, 1):
                cell = page.cell(number, column, ILLEGAL_CHARACTERS_RE.sub(" ", text) or None)
                cell.data_type, cell.alignment = "s", wrapped  # text, even where it starts with "="
        for cell, texts in zip(page[1], zip(*rows, strict=True), strict=True):
            cell.font = bold
            page.column_dimensions[cell.column_letter].width = min(max(max(map(len, texts)) // 3, 19), 90)
        page.freeze_panes = "A2"
    allowed = DataValidation("list", f"{GUIDE_SHEET}!$A$2:$A${len(choices) + 1}", allow_blank=True)
    letter = book.active.cell(1, len(table[0])).column_letter
    allowed.add(f"{letter}2:{letter}{max(len(table), 2)}")
    book.active.add_data_validation(allowed)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
