"""Reads what calamine omits from a workbook: how numbers are shown, and which cells have no value."""

import posixpath
import re
from collections.abc import Container, Iterable, Iterator
from io import StringIO
from itertools import product
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from assay.data.formats.files import check_unpacked_size, starts_with
from assay.data.formats.readers import number_formats
from assay.data.formats.readers.number_formats import ISO_DATE, NumberFormat, number_cell, number_format
from assay.data.formats.row import ErrorCell, NumberCell
from assay.errors import AssayError, Place

MAX_SHEET_CELLS = 10_000_000


class SheetDetails:
    """Records the size of one sheet, and its cells that are not text, by row and column counted from 1."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name, self.height, self.width = path, name, 0, 0
        self.cells: list[tuple[int, int, str]] = []
        # ODS only: the first and last cell of each merged range, counted from 0 as calamine gives them for the rest.
        self.merges: list[tuple[tuple[int, int], tuple[int, int]]] | None = None

    def extend_to(self, row: int, column: int) -> None:
        """Record that a cell is in use. A sheet is loaded as a full grid, so one far-off cell could fill memory."""
        self.height, self.width = max(self.height, row), max(self.width, column)
        if self.height * self.width > MAX_SHEET_CELLS:
            raise AssayError(
                f"{self.path}: a sheet spans over {MAX_SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV."
            )

    def add(self, row: int, column: int, cell: str | None) -> None:
        """Record a cell that is in use: a `NumberCell`, the text of an error or a formula, or None for plain text."""
        self.extend_to(row, column)
        if cell is not None:
            value = cell if isinstance(cell, NumberCell) else self._error(row, column, cell)
            self.cells.append((row, column, value))

    def _error(self, row: int, column: int, shown: str) -> ErrorCell:
        from openpyxl.utils import get_column_letter

        cause = f"is the error {shown}. Give it a value, or empty it."
        if shown.startswith("="):
            cause = (
                f"is a formula that was never calculated ({shown:.40}). Open the workbook and save it again; "
                "or, if that is meant as text, store it as text."
            )
        cell, place = ErrorCell(shown), Place(str(self.path), row, sheet=self.name)
        cell.message = f"{place}: cell {get_column_letter(column)}{row} {cause}"
        return cell


def read_details(path: Path, file: IO[bytes]) -> dict[str, SheetDetails]:
    """Return the details of each sheet, by its name."""
    if not starts_with(path, b"PK"):
        return {sheet.name: sheet for sheet in _xls_sheets(path, file.read())}
    book = ZipFile(file)
    check_unpacked_size(path, sum(part.file_size for part in book.infolist()))
    if "xl/workbook.bin" in book.namelist():
        raise AssayError(f"{path}: an XLSB file's cells cannot be read as they are shown. Save it as XLSX.")
    read = _ods_sheets if "content.xml" in book.namelist() else _xlsx_sheets
    return {sheet.name: sheet for sheet in read(path, book)}


def _xlsx_sheets(path: Path, book: ZipFile) -> Iterator[SheetDetails]:
    main = next(target for kind, target in _related(book, "").values() if kind == "officeDocument")
    workbook, parts = fromstring(book.read(main)), _related(book, main)
    styles = dict(parts.values()).get("styles")
    formats = _xlsx_formats(fromstring(book.read(styles))) if styles else {}
    is_1904 = _is_set(workbook, "workbookPr", "date1904")
    # XlsxWriter stores 0 for each formula, and asks the next program to calculate them.
    uncalculated = ("", "0") if _is_set(workbook, "calcPr", "fullCalcOnLoad") else ("",)
    for element in workbook.iterfind("{*}sheets/{*}sheet"):
        kind, target = parts.get(_attributes(element)["id"], ("", ""))
        if kind == "worksheet":
            sheet = SheetDetails(path, element.attrib["name"])
            for row, column, cell in _xlsx_cells(book.open(target)):
                form = formats.get(int(cell.get("s", 0)), NumberFormat("General"))
                sheet.add(row, column, _xlsx_value(cell, form, is_1904, uncalculated))
            yield sheet


def _related(book: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """Return the kind and the path of each part of the archive that `part` refers to, by its id."""
    folder, name = posixpath.split(part)
    related = {}
    for link in fromstring(book.read(posixpath.join(folder, "_rels", f"{name}.rels"))):
        target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        related[link.attrib["Id"]] = posixpath.basename(link.attrib["Type"]), target
    return related


def _is_set(workbook: Element, tag: str, flag: str) -> bool:
    return any(element.get(flag) in ("1", "true") for element in workbook.iterfind("{*}" + tag))


def _xlsx_formats(styles: Element) -> dict[int, NumberFormat]:
    codes = {int(form.attrib["numFmtId"]): form.get("formatCode") for form in styles.iterfind("{*}numFmts/*")}
    ids = (int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/*"))
    return {at: number_format(id, codes.get(id)) for at, id in enumerate(ids)}


def _xlsx_cells(part: IO[bytes]) -> Iterator[tuple[int, int, Element]]:
    """Yield the cells that hold something. A row or a cell that does not give its position follows the one before."""
    from openpyxl.utils import coordinate_to_tuple

    row = 0
    for _, element in iterparse(part):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 1)), 0
            for cell in element.iterfind("{*}c"):
                row, column = coordinate_to_tuple(cell.attrib["r"]) if cell.get("r") else (row, column + 1)
                if len(cell):
                    yield row, column, cell
            element.clear()


def _xlsx_value(cell: Element, form: NumberFormat, is_1904: bool, uncalculated: Container[str]) -> str | None:
    kind, value, formula = cell.get("t", "n"), cell.findtext("{*}v", ""), cell.findtext("{*}f")
    if formula is not None and value in uncalculated and cell.find("{*}is") is None:
        gave_text = kind in ("str", "inlineStr") and cell.find("{*}v") is not None
        return None if gave_text else f"={formula}"
    if kind == "d" and value:
        from openpyxl.utils.datetime import from_ISO8601, to_excel

        return number_cell(to_excel(from_ISO8601(value)), form if form.is_date else ISO_DATE, False)
    if kind == "n" and value:
        return number_cell(float(value), form, is_1904)
    return value if kind == "e" else None


def _xls_sheets(path: Path, content: bytes) -> Iterator[SheetDetails]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=StringIO()
    )
    for source in book.sheets():
        sheet = SheetDetails(path, source.name)
        for row, cells in enumerate(source.get_rows(), 1):
            for column, cell in enumerate(cells, 1):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    sheet.add(row, column, xlrd.error_text_from_code[cell.value])
                elif cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                    id = book.xf_list[cell.xf_index].format_key
                    form = number_format(id, book.format_map[id].format_str)
                    sheet.add(row, column, number_cell(cell.value, form, bool(book.datemode)))
        yield sheet


def _ods_sheets(path: Path, book: ZipFile) -> Iterator[SheetDetails]:
    for table in fromstring(book.read("content.xml")).iterfind("{*}body/{*}spreadsheet/{*}table"):
        sheet = SheetDetails(path, _attributes(table)["name"])
        sheet.merges = []
        for rows, row in _repeated(table.iterfind(".//{*}table-row"), "number-rows-repeated"):
            for columns, cell in _repeated(row, "number-columns-repeated"):
                about = _attributes(cell)
                if not (len(cell) or about.keys() & {"value-type", "formula"}):
                    continue
                sheet.extend_to(rows[-1], columns[-1])
                top, left, value = rows[0] - 1, columns[0] - 1, _ods_value(cell, about)
                if "number-rows-spanned" in about:
                    sheet.merges.append(((top, left), (top + int(about["number-rows-spanned"]) - 1, left)))
                for position in product(rows, columns) if value is not None else ():
                    sheet.add(*position, value)
        yield sheet


def _repeated(elements: Iterable[Element], attribute: str) -> Iterator[tuple[range, Element]]:
    """Yield each row or cell with the positions that it stands for, since ODS stores equal neighbours once."""
    span = range(1)
    for element in elements:
        span = range(span.stop, span.stop + int(_attributes(element).get(attribute, 1)))
        yield span, element


def _ods_value(cell: Element, about: dict[str, str]) -> str | None:
    shown = " ".join("".join(line.itertext()) for line in cell.iterfind("{*}p"))
    match about.get("value-type"):
        case "error":
            return shown
        case None if "formula" in about and not len(cell):
            return "=" + about["formula"].partition("=")[2]
        case "float" | "percentage" | "currency":
            return NumberCell(shown, number_formats.plain_number(float(about["value"])))
        case "date":
            return NumberCell(shown, about["date-value"].replace("T", " ").removesuffix(" 00:00:00"))
        case "time" if time := re.fullmatch(r"PT(\d+)H(\d+)M([\d.]+)S", about["time-value"]):
            seconds = 3600 * int(time[1]) + 60 * int(time[2]) + float(time[3])
            return NumberCell(shown, number_formats.clock(seconds))
    return None


def _attributes(element: Element) -> dict[str, str]:
    """Return an element's attributes without their namespaces. If two then share a name, the later is more exact."""
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
