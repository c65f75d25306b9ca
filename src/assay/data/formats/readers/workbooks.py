"""The cells of a spreadsheet's sheets, as the text that each shows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from assay.data.formats.files import check_unpacked_size, open_binary
from assay.data.formats.readers import workbook_cells as cell_formats
from assay.data.formats.readers.workbook_cells import Fault, Merge, ods_grid, ods_merges
from assay.data.formats.row import FaultyCell
from assay.errors import AssayError, Place

Cells = tuple[int, Sequence[str]]  # a line number, and the cells of the row that starts there
Grid = list[list[str]]

MOST_CELLS = 10_000_000
SHEET = "sheet"  # the column that rows gain where several sheets are read
GUIDE_SHEET = "Definitions"  # of the workbooks that assay writes


def read_sheets(path: Path) -> tuple[dict[str, list[Cells]], list[str]]:
    """Return the visible sheets by name, and the names of the hidden ones."""
    with open_binary(path) as file:
        try:
            grids, hidden = _read(path, file)
        except AssayError:
            raise
        except Exception as error:  # a damaged workbook can raise nearly anything
            raise AssayError(f"{path}: this is no readable workbook. Save it as XLSX or CSV.") from error
    return {name: list(enumerate(rows, 1)) for name, rows in grids.items()}, hidden


def _read(path: Path, file: IO[bytes]) -> tuple[dict[str, Grid], list[str]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    is_packed = file.read(2) == b"PK"
    archive = ZipFile(file) if is_packed else None
    if archive:
        _check_archive(path, archive)
    is_ods = archive is not None and _is_ods(archive)
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    every = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in every if sheet.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in names]
    grids = {sheet.name: [list(map(_text, row)) for row in sheet.to_python(False)] for sheet in sheets}

    file.seek(0)
    read_cells = cell_formats.ods_cells if is_ods else cell_formats.xlsx_cells
    found = read_cells(archive) if archive else cell_formats.xls_cells(file.read())
    for name, row, column, cell in found:
        if name in grids:
            place = Place(str(path), row, sheet=name)
            _put(grids[name], row, column, _faulty(cell, place, column) if isinstance(cell, Fault) else cell)
    for merge in ods_merges(archive) if archive and is_ods else _merges(sheets):
        _fill_down(grids.get(merge.sheet, []), merge)
    return grids, [sheet.name for sheet in every if sheet.name not in grids]


def _is_ods(archive: ZipFile) -> bool:
    return "content.xml" in archive.namelist()


def _text(cell: object) -> str:
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def _put(rows: Grid, row: int, column: int, cell: str) -> None:
    """Grow the grid as needed, since calamine's ends at the last cell with a value."""
    width = len(rows[0]) if rows else 0
    rows += [[""] * width for _ in range(row - len(rows))]
    for cells in rows if column > width else ():
        cells.extend([""] * (column - width))
    rows[row - 1][column - 1] = cell


def _faulty(fault: Fault, place: Place, column: int) -> FaultyCell:
    from openpyxl.utils import get_column_letter

    cause = (
        f"is a formula that was never calculated ({fault:.40}). Open the workbook and save it again; "
        "or, if that is meant as text, store it as text."
        if fault.startswith("=")
        else f"is the error {fault}. Give it a value, or empty it."
    )
    return FaultyCell(fault, f"{place}: cell {get_column_letter(column)}{place.line} {cause}")


def _merges(sheets: Sequence[Any]) -> Iterator[Merge]:
    for sheet in sheets:
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            yield Merge(sheet.name, top, bottom, column)


def _fill_down(rows: Grid, merge: Merge) -> None:
    """A cell that is merged down a column holds for each of its rows, but is stored only in the first."""
    for row in rows[merge.top + 1 : merge.bottom + 1]:
        if merge.column < len(row) and any(row):
            row[merge.column] = rows[merge.top][merge.column]


def _check_archive(path: Path, archive: ZipFile) -> None:
    """The reader holds a sheet as one full grid, so a single far-off cell would take all memory."""
    check_unpacked_size(path, sum(part.file_size for part in archive.infolist()))
    if "xl/workbook.bin" in archive.namelist():
        raise AssayError(f"{path}: an XLSB file's cells cannot be read as they are shown. Save it as XLSX.")
    for height, width in _ods_sizes(archive) if _is_ods(archive) else _xlsx_sizes(archive):
        if height * width > MOST_CELLS:
            raise AssayError(
                f"{path}: a sheet spans over {MOST_CELLS:,} cells. Delete stray ones, or save it as CSV."
            )


def _ods_sizes(archive: ZipFile) -> Iterable[tuple[int, int]]:
    sizes: dict[str, tuple[int, int]] = {}
    for sheet, rows, columns, _ in ods_grid(archive):
        sizes[sheet] = rows[-1], max(columns[-1], sizes.get(sheet, (0, 0))[1])
    return sizes.values()


def _xlsx_sizes(archive: ZipFile) -> Iterator[tuple[int, int]]:
    for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
        cells = re.findall(rb'<(?:\w+:)?c [^<>]*?r="([A-Z]+)(\d{1,9})"[^<>]*(?<!/)>', archive.read(name))
        letters = max((column for column, _ in cells), key=lambda column: (len(column), column), default=b"")
        width = sum((letter - 64) * 26**at for at, letter in enumerate(letters[::-1]))
        yield max((int(row) for _, row in cells), default=0), width
