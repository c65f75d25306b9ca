"""What calamine leaves out of a workbook: how its numbers are shown, and which cells have no value.

Each reader yields the cells that are not text, by their sheet and their row and column, both counted from 1.
"""

import posixpath
import re
from collections.abc import Iterator
from io import StringIO
from itertools import product
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from assay.data.formats.readers.number_formats import (
    NumberFormat,
    clock,
    number_cell,
    number_format,
    plain_number,
)
from assay.data.formats.row import NumberCell


class Fault(str):
    """An error such as `#N/A`, or a formula that was never calculated, which starts with `=`."""


Found = Iterator[tuple[str, int, int, NumberCell | Fault]]


class Merge(NamedTuple):
    """A cell that is merged down a column. Positions count from 0."""

    sheet: str
    top: int
    bottom: int
    column: int


def xlsx_cells(book: ZipFile) -> Found:
    main = next(path for kind, path in _related(book, "").values() if kind == "officeDocument")
    workbook, parts = fromstring(book.read(main)), _related(book, main)
    styles = next((path for kind, path in parts.values() if kind == "styles"), None)
    forms = _xlsx_formats(fromstring(book.read(styles))) if styles else {}
    is_1904 = _is_set(workbook, "workbookPr", "date1904")
    # XlsxWriter stores 0 for each formula, and asks the next program to calculate them.
    unset = ("", "0") if _is_set(workbook, "calcPr", "fullCalcOnLoad") else ("",)
    for sheet in workbook.iterfind("{*}sheets/{*}sheet"):
        kind, path = parts.get(_attributes(sheet)["id"], ("", ""))
        if kind != "worksheet":
            continue
        with book.open(path) as part:
            for row, column, cell in _xlsx_grid(part):
                form = forms.get(int(cell.get("s", 0)), NumberFormat("General"))
                if (read := _xlsx_cell(cell, form, is_1904, unset)) is not None:
                    yield sheet.attrib["name"], row, column, read


def _related(book: ZipFile, path: str) -> dict[str, tuple[str, str]]:
    """Return the kind and the path of each part that the part at `path` refers to, by its id."""
    folder, name = posixpath.split(path)
    links = fromstring(book.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    return {
        link.attrib["Id"]: (
            posixpath.basename(link.attrib["Type"]),
            posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
        )
        for link in links
    }


def _is_set(workbook: Element, tag: str, flag: str) -> bool:
    return any(element.get(flag) in ("1", "true") for element in workbook.iterfind("{*}" + tag))


def _xlsx_formats(styles: Element) -> dict[int, NumberFormat]:
    codes = {int(form.attrib["numFmtId"]): form.get("formatCode") for form in styles.iterfind("{*}numFmts/*")}
    ids = (int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/*"))
    return {at: number_format(id, codes.get(id)) for at, id in enumerate(ids)}


def _xlsx_grid(part: IO[bytes]) -> Iterator[tuple[int, int, Element]]:
    """A row or a cell that does not give its position follows the one before it."""
    from openpyxl.utils import coordinate_to_tuple

    row = 0
    for _, element in iterparse(part):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 1)), 0
            for cell in element.iterfind("{*}c"):
                row, column = coordinate_to_tuple(cell.attrib["r"]) if cell.get("r") else (row, column + 1)
                yield row, column, cell
            element.clear()


def _xlsx_cell(
    cell: Element, form: NumberFormat, is_1904: bool, unset: tuple[str, ...]
) -> NumberCell | Fault | None:
    kind, value, formula = cell.get("t", "n"), cell.findtext("{*}v", ""), cell.findtext("{*}f")
    is_empty_text = kind in ("str", "inlineStr") and cell.find("{*}v") is not None
    if formula is not None and value in unset and not is_empty_text and cell.find("{*}is") is None:
        return Fault(f"={formula}")
    if kind == "e":
        return Fault(value)
    if kind == "d" and value:
        from openpyxl.utils.datetime import from_ISO8601, to_excel

        return number_cell(
            to_excel(from_ISO8601(value)), form if form.is_date else number_format(22, None), False
        )
    return number_cell(float(value), form, is_1904) if kind == "n" and value else None


def xls_cells(content: bytes) -> Found:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=StringIO()
    )
    for sheet in book.sheets():
        for row, cells in enumerate(sheet.get_rows(), 1):
            for column, cell in enumerate(cells, 1):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    yield sheet.name, row, column, Fault(xlrd.error_text_from_code[cell.value])
                elif cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                    id = book.xf_list[cell.xf_index].format_key
                    form = number_format(id, book.format_map[id].format_str)
                    yield sheet.name, row, column, number_cell(cell.value, form, bool(book.datemode))


def ods_cells(book: ZipFile) -> Found:
    """OpenDocument stores each cell's text as it was shown, beside its value."""
    for sheet, rows, columns, cell in ods_grid(book):
        if (read := _ods_cell(cell)) is not None:
            yield from ((sheet, row, column, read) for row, column in product(rows, columns))


def ods_merges(book: ZipFile) -> Iterator[Merge]:
    for sheet, rows, columns, cell in ods_grid(book):
        if (height := int(_attributes(cell).get("number-rows-spanned", 1))) > 1:
            yield Merge(sheet, rows[0] - 1, rows[0] + height - 2, columns[0] - 1)


def ods_grid(book: ZipFile) -> Iterator[tuple[str, range, range, Element]]:
    """Yield each cell that holds something, with the rows and the columns that repeat it."""
    for table in fromstring(book.read("content.xml")).iterfind("{*}body/{*}spreadsheet/{*}table"):
        for rows, row in _repeated(table.iterfind(".//{*}table-row"), "number-rows-repeated"):
            for columns, cell in _repeated(iter(row), "number-columns-repeated"):
                if len(cell) or _attributes(cell).keys() & {"value-type", "formula"}:
                    yield _attributes(table)["name"], rows, columns, cell


def _repeated(elements: Iterator[Element], attribute: str) -> Iterator[tuple[range, Element]]:
    span = range(1)
    for element in elements:
        span = range(span.stop, span.stop + int(_attributes(element).get(attribute, 1)))
        yield span, element


def _ods_cell(cell: Element) -> NumberCell | Fault | None:
    about = _attributes(cell)
    shown = " ".join("".join(line.itertext()) for line in cell.iterfind("{*}p"))
    kind = about.get("value-type")
    if kind == "error":
        return Fault(shown)
    if "formula" in about and not (kind or len(cell)):
        return Fault("=" + about["formula"].partition("=")[2])
    if kind in ("float", "percentage", "currency"):
        return NumberCell(shown, plain_number(float(about["value"])))
    if kind == "date":
        return NumberCell(shown, about["date-value"].replace("T", " ").removesuffix(" 00:00:00"))
    if kind == "time" and (time := re.fullmatch(r"PT(\d+)H(\d+)M([\d.]+)S", about["time-value"])):
        return NumberCell(shown, clock(3600 * int(time[1]) + 60 * int(time[2]) + float(time[3])))
    return None


def _attributes(element: Element) -> dict[str, str]:
    """Return them by their names without namespaces. Of two with one name, the later is the more exact."""
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
