"""From files to rows: JSON Lines, JSON, delimited text, spreadsheets and Parquet, told apart by content."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from assay.data.formats.column_names import KNOWN_NAMES, PASSAGE_ID, TOPIC_ID, column_name
from assay.data.formats.files import lines, open_binary
from assay.data.formats.readers.arrow import arrow_rows, is_arrow
from assay.data.formats.readers.inspect_logs import is_packed_log, packed_log
from assay.data.formats.readers.json_files import rows_in
from assay.data.formats.readers.workbooks import GUIDE_SHEET, SHEET, Cells, read_sheets
from assay.data.formats.row import FaultyCell, Row
from assay.data.formats.serializers import unguarded
from assay.errors import AssayError, Place
from assay.progress import log
from assay.text.decoding import MAX_LINE_CHARS
from assay.wording import some

_SEPARATORS = "\t,;|"
_LINES_ABOVE_HEADER = 12
_JSON_START = re.compile(r"\s*(\{|\[\s*(\{|\]|$))")


class RowFile:
    """A file that may hold rows with named values. Where it does not, `has_names` is false."""

    def __init__(self, path: Path, also_known: Iterable[str] = (), rows_at: str = "") -> None:
        """`also_known` are the paths of more columns, and `rows_at` is that of the table within a JSON object."""
        self.path, self._rows_at = path, rows_at
        parts = (part for name in also_known for part in (name, name.partition(".")[0]))
        self._known = KNOWN_NAMES.union(filter(None, map(column_name, parts)))
        with open_binary(path) as file:
            start = file.read(8)
        self._is_arrow = is_arrow(start)
        self._is_binary = self._is_arrow or start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
        self._lines = iter(()) if self._is_binary else _unwrapped(lines(path))
        self._head: list[str] = []
        for line in self._lines:
            self._head.append(line)
            if line.strip():
                break
        self._head += islice(self._lines, _LINES_ABOVE_HEADER)
        first = next(filter(str.strip, self._head), "")
        if not (first or self._is_binary):
            raise AssayError(f"{path}: the file is empty. Leave it out, or name another.")
        self._is_json = bool(_JSON_START.match(first)) or (
            first.startswith("[[") and ".json" in path.suffixes
        )
        self._separator = None if self._is_json else self._find_separator()
        self.has_names = self._is_binary or self._is_json or self._separator is not None
        self.has_tabs = "\t" in first

    def lines(self) -> Iterator[tuple[Place, str]]:
        """The lines of a text file, blank ones too."""
        for number, line in enumerate(chain(self._head, self._lines), 1):
            yield Place(str(self.path), number), line.rstrip("\n")

    def rows(self) -> Iterator[Row]:
        """The rows of a file with named values, or else of one with an id and a text on each line."""
        if self._is_json:
            return self._unpacked(self._json_rows())
        if self._is_arrow:
            return arrow_rows(self.path)
        if self._is_binary:
            is_log = is_packed_log(self.path)
            return self._unpacked(packed_log(self.path)) if is_log else self._workbook_rows()
        rows = self._named_rows(self._delimited(self._separator)) if self._separator else self._pairs()
        return _with_plain_ids(rows)

    def _unpacked(self, rows: Iterator[Row]) -> Iterator[Row]:
        """A file of one object may hold a whole table in it."""
        first = list(islice(rows, 2))
        yield from rows_in(first[0], self._known, self._rows_at) if len(first) == 1 else chain(first, rows)

    def _json_rows(self) -> Iterator[Row]:
        first, second, *_ = (*(line.strip() for line in self._head if line.strip()), "")
        if re.match(r"\[\s*\[", first + second):
            raise AssayError(
                f"{self.path}: these rows have no column names. Save them with orient='records'."
            )
        if first.startswith("[") or not (first.endswith("}") or second.startswith("{")):
            yield from _json_document(str(self.path), "".join(chain(self._head, self._lines)))
        else:
            yield from (json_row(place, line) for place, line in self.lines() if line.strip())

    def _find_separator(self) -> str | None:
        for line in self._head:
            if re.fullmatch(r"sep=.\s*", line):  # Excel's own hint
                return line[4]
            counts = {
                separator: self._header_weight(next(csv.reader([line[:10_000]], delimiter=separator), []))
                for separator in _SEPARATORS
            }
            if max(counts.values()):
                return max(counts, key=counts.__getitem__)
            if re.match(r"\S+\t\S", line):  # an id and its text: data, so no header is coming
                break
        return None

    def _header_weight(self, cells: Sequence[str]) -> int:
        """How many cells name a known column; 0 where the row is no header."""
        names = [column_name(cell) for cell in cells if cell.strip()]
        known = sum(name in self._known for name in names)
        return known if known >= 2 or all(len(cell.strip()) <= 30 or " " not in cell for cell in cells) else 0

    def _delimited(self, separator: str) -> Iterator[Cells]:
        csv.field_size_limit(MAX_LINE_CHARS)
        # Text between tabs is seldom quoted, and may begin with a quotation mark of its own.
        source = chain(self._head, self._lines)
        if separator == "\t":
            source = chain(map(_quote_stray_cells, source))
        reader = csv.reader(source, delimiter=separator, skipinitialspace=separator != "\t", strict=True)
        start = 1
        try:
            for cells in reader:
                yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            raise Place(str(self.path), start).error(
                f'the row\'s quotation marks do not pair up ({error}). Close the cell, and write " in it as "".'
            ) from error

    def _workbook_rows(self) -> Iterator[Row]:
        """Of the first sheet with a header, and of each other that has the same."""
        sheets, hidden = read_sheets(self.path)
        headers: dict[str, set[str]] = {}
        for name, cells in sheets.items():
            rows = (row for _, row in cells[:_LINES_ABOVE_HEADER] if self._header_weight(row))
            if header := next(rows, None):
                headers[name] = set(map(column_name, header)) - {""}
        if not headers:
            raise AssayError(
                f"{self.path}: no {'visible ' if hidden else ''}sheet has a header. "
                "Name the columns, such as id and question."
            )
        read = [name for name, header in headers.items() if header == next(iter(headers.values()))]
        unread = [name for name, cells in sheets.items() if cells and name not in (*read, GUIDE_SHEET)]
        if unread := unread + [f"{name} (hidden)" for name in hidden]:
            log.warning(
                f"{self.path}: read {some(read)}, but not {some(unread)}. "
                "To add a hidden sheet, or one with other columns, save it as a file of its own."
            )
        for name in read:
            for row in self._named_rows(iter(sheets[name])):
                place = row.place._replace(sheet=name)
                yield row if len(read) == 1 else Row(place, {**row.written, SHEET: name})

    def _named_rows(self, table: Iterator[Cells]) -> Iterator[Row]:
        number, header = next(((n, cells) for n, cells in table if self._header_weight(cells)), (1, []))
        if faulty := next((name for name in header if isinstance(name, FaultyCell)), None):
            raise AssayError(faulty.message)
        header = [name.strip() for name in header]
        # pandas writes the index first, even if it is also a column, as Phoenix's span ids are.
        is_index = header[:1] == ["context.span_id"]
        names = [column_name(name) for name in header[is_index:] if name]
        if twice := next((name for name, count in Counter(names).items() if name and count > 1), None):
            raise Place(str(self.path), number).error(f"two columns are named `{twice}`. Rename one.")
        for number, cells in table:
            place = Place(str(self.path), number)
            if "".join(cells[len(header) :]).strip():
                raise place.error(
                    f"the row has {len(cells)} cells, but the header has {len(header)}. "
                    "Put quotation marks round text that holds the separator."
                )
            if "".join(cells).strip() and [cell.strip() for cell in cells] != header:
                padded = chain(cells, [""] * len(header))
                yield Row(
                    place, {name: unguarded(cell) for name, cell in zip(header, padded, strict=False) if name}
                )

    def _pairs(self) -> Iterator[Row]:
        separator = next((s for s in _SEPARATORS if all(_is_pair(line, s) for line in self._head)), "\t")
        for place, line in self.lines():
            if not line.strip(" " + _SEPARATORS):
                continue
            name, found, text = line.partition(separator)
            if not found:
                raise place.error(
                    "expected an id, a tab and the text. Mend the line, or name the columns in a header."
                )
            yield Row(place, {"id": _unquoted(name), "text": _unquoted(text.rstrip("\t"))})


def json_row(place: Place, line: str) -> Row:
    try:
        return _object_row(place, json.loads(line, strict=False))
    except (ValueError, RecursionError) as error:
        raise _broken_json(place, error) from error


def _json_document(file: str, text: str) -> Iterator[Row]:
    """An array of objects, or objects that are spread over several lines each."""
    decoder, line, counted_to, end = json.JSONDecoder(strict=False), 1, 0, 0
    while found := re.compile(r"[^\s,\[\]]").search(text, end):
        line, counted_to = line + text.count("\n", counted_to, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            raise _broken_json(Place(file, getattr(error, "lineno", line)), error) from error
        yield _object_row(Place(file, line), value)
    if text.lstrip().startswith("[") and "]" not in text[end:]:
        raise Place(file, line).error(
            "the list is never closed, so the file may be cut short. Copy it again."
        )


def _object_row(place: Place, value: Any) -> Row:
    if not isinstance(value, dict):
        raise place.error(f"expected a JSON object, but found {value!r:.40}. Write one object on each line.")
    return Row(place, value)


def _broken_json(place: Place, error: Exception) -> AssayError:
    cause = "it is too deeply nested, or holds a huge number"
    if isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg.removesuffix(' at').lower()} at column {error.colno}"
    return place.error(f"this is not valid JSON: {cause}. Mend the line, or remove it.")


def _unwrapped(lines: Iterator[str]) -> Iterator[str]:
    """With blank lines for a comment at the top, and for the fence round text copied from a page."""
    at_top, is_fenced = True, False
    for line in lines:
        is_fenced |= at_top and line.startswith("```")
        at_top = at_top and (not line.strip() or line.startswith(("```", "//")))
        yield "\n" if at_top or (is_fenced and line.strip() == "```") else line


def _with_plain_ids(rows: Iterator[Row]) -> Iterator[Row]:
    """Undo what a spreadsheet does to a column of whole numbers: 14.0 is 14, unless there is a 14.1 too."""

    def is_whole(row: Row, name: str) -> bool:
        return bool(re.fullmatch(r"\s*\d+[.,]0+\s*", row.values.get(name, "")))

    listed = list(islice(rows, 1))
    for name in [name for name in {*TOPIC_ID, *PASSAGE_ID} if listed and is_whole(listed[0], name)]:
        listed += rows  # only now must the file be held in memory
        for row in listed if all(is_whole(row, name) for row in listed) else ():
            row.values[name] = re.split("[.,]", row.values[name])[0]
    return chain(listed, rows)


def _is_pair(line: str, separator: str) -> bool:
    return not line.strip(" \n" + _SEPARATORS) or bool(re.match(rf"\s*\S+?\s*{re.escape(separator)}", line))


def _unquoted(cell: str) -> str:
    """Undo a spreadsheet's quoting, and leave alone text that merely begins and ends with a quotation."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*"', cell) else cell


def _quote_stray_cells(line: str) -> str:
    def quoted(cell: re.Match[str]) -> str:
        return '"' + cell[0].replace('"', '""') + '"'

    return re.sub(r'(?:^|(?<=\t))"[^"\t\n]+"[^"\t\n][^\t\n]*', quoted, line)
