"""Reads rows from XLSX, XLS and ODS workbooks. Each cell is read as the text that it shows."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any

from assay.data.formats.column_names import SHEET, column_name
from assay.data.formats.files import open_binary
from assay.data.formats.readers.delimited import MAX_LINES_ABOVE_HEADER, grid_rows, header_score
from assay.data.formats.readers.workbook_cells import SheetDetails, read_details
from assay.data.formats.row import Row
from assay.errors import AssayError
from assay.progress import log
from assay.wording import some

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
GUIDE_SHEET = "Definitions"  # in the workbooks that assay writes, the sheet that explains the labels


def workbook_rows(path: Path, names: Collection[str]) -> Iterator[Row]:
    """Yield the rows of the first visible sheet that has a header, and of every other with the same header."""
    with open_binary(path) as file:
        try:
            sheets, hidden = _read_sheets(path, file)
        except AssayError:
            raise
        except Exception as error:  # a damaged workbook can raise nearly anything
            raise AssayError(f"{path}: this is not a readable workbook. Save it as XLSX or CSV.") from error
    headers: dict[str, set[str]] = {}
    for name, rows in sheets.items():
        if found := [row for row in rows[:MAX_LINES_ABOVE_HEADER] if header_score(row, names)]:
            headers[name] = set(map(column_name, found[0])) - {""}
    if not headers:
        raise AssayError(
            f"{path}: no {'visible ' if hidden else ''}sheet has a header. Name the columns, such as id and question."
        )
    read = [name for name, header in headers.items() if header == next(iter(headers.values()))]
    unread = [name for name, rows in sheets.items() if rows and name not in (*read, GUIDE_SHEET)]
    unread += [f"{name} (hidden)" for name in hidden]
    if unread:
        log.warning(
            f"{path}: read {some(read)}, but not {some(unread)}. "
            "To add a hidden sheet, or one with other columns, save it as a file of its own."
        )
    for name in read:
        for row in grid_rows(path, enumerate(sheets[name], 1), names):
            yield row if len(read) == 1 else Row(row.place._replace(sheet=name), {**row.written, SHEET: name})


def _read_sheets(path: Path, file: IO[bytes]) -> tuple[dict[str, list[list[str]]], list[str]]:
    """Return the cells of each visible sheet, and the names of the hidden sheets."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    details = read_details(path, file)  # this comes first, as it refuses sheets that are too large to load
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    every = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in every if sheet.visible == SheetVisibleEnum.Visible]
    sheets = {name: _cells(book, name, details.get(name) or SheetDetails(path, name)) for name in visible}
    return sheets, [sheet.name for sheet in every if sheet.name not in sheets]


def _cells(book: Any, name: str, details: SheetDetails) -> list[list[str]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=details.merges is None)
    rows = [[str(c).upper() if type(c) is bool else str(c) for c in row] for row in sheet.to_python(False)]
    rows += [[] for _ in range(details.height - len(rows))]  # calamine stops at the last cell with a value
    for cells in rows:
        cells += [""] * (details.width - len(cells))
    for row, column, cell in details.cells:
        rows[row - 1][column - 1] = cell
    # A cell that is merged down a column applies to each of its rows, but is stored only in the first.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if details.merges is None else details.merges:
        for cells in rows[top + 1 : bottom + 1]:
            if column < len(cells) and any(cells):
                cells[column] = rows[top][column]
    return rows
