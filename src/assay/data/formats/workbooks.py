"""The cells of a spreadsheet's sheets, as text."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, is_zipfile

from assay.data.formats.files import check_unpacked_size, unpacked
from assay.errors import AssayError

Cells = tuple[int, Sequence[str]]  # a line number, and the cells of the row that starts there

MOST_CELLS = 10_000_000
SHEET = "sheet"  # the column that rows gain where several sheets are read
GUIDE_SHEET = "Definitions"  # of the workbooks that assay writes


def read_sheets(path: Path) -> tuple[dict[str, list[Cells]], list[str]]:
    """The visible sheets by name, and the names of the hidden ones."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with unpacked(path) as file:
            _check_workbook(path, file)
            book = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = {
            sheet.name: _unmerged(book.get_sheet_by_name(sheet.name))
            for sheet in sheets
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except (CalamineError, BadZipFile, zlib.error, NotImplementedError) as error:
        raise AssayError(f"{path}: this is no readable workbook. Save it as XLSX or CSV.") from error
    cells: dict[str, list[Cells]] = {
        name: [(number, list(map(_cell_text, row))) for number, row in enumerate(rows, 1)]
        for name, rows in visible.items()
    }
    return cells, [sheet.name for sheet in sheets if sheet.name not in visible]


def _unmerged(sheet: Any) -> list[list[Any]]:
    """A cell that is merged down a column holds for each of its rows, but is stored only in the first."""
    rows: list[list[Any]] = sheet.to_python(False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row) and any(cell != "" for cell in row):
                row[column] = rows[top][column]
    return rows


def _check_workbook(path: Path, file: IO[bytes]) -> None:
    """The reader holds a sheet as one full grid, so a single far-off cell would take all memory."""
    if is_zipfile(file):
        with ZipFile(file) as book:
            check_unpacked_size(path, sum(part.file_size for part in book.infolist()))
            for name in (name for name in book.namelist() if name.startswith("xl/worksheets/")):
                cells = re.findall(rb'<(?:\w+:)?c [^<>]*?r="([A-Z]+)(\d{1,9})"[^<>]*(?<!/)>', book.read(name))
                letters = max(
                    (column for column, _ in cells), key=lambda column: (len(column), column), default=b""
                )
                width = sum((letter - 64) * 26**at for at, letter in enumerate(letters[::-1]))
                if width * max((int(row) for _, row in cells), default=0) > MOST_CELLS:
                    raise AssayError(
                        f"{path}: a sheet spans over {MOST_CELLS:,} cells. Delete stray ones, or save it as CSV."
                    )
    file.seek(0)


def _cell_text(cell: object) -> str:
    # A workbook holds every number as a float, ids included.
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else str(cell)
