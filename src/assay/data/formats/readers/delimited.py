"""Reads rows from CSV, TSV and other delimited text, and from any grid of cells under a header."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path

from assay.data.formats.column_names import PASSAGE_ID, TOPIC_ID, column_name
from assay.data.formats.row import ErrorCell, Row
from assay.data.formats.serializers import unescaped
from assay.errors import AssayError, Place
from assay.text.decoding import MAX_LINE_CHARS

Grid = Iterator[tuple[int, Sequence[str]]]  # the cells of each row, after the line on which it starts

MAX_LINES_ABOVE_HEADER = 12

_SEPARATORS = "\t,;|"
# Text between tabs is seldom quoted, and may begin with a quotation of its own.
_STRAY_QUOTES = re.compile(r'(?:^|(?<=\t))"[^"\t\n]+"[^"\t\n][^\t\n]*')


def header_score(cells: Sequence[str], names: Collection[str]) -> int:
    """Count the cells that hold one of the column `names`. A title that happens to hold one name counts 0."""
    count = sum(column_name(cell) in names for cell in cells)
    return count if count >= 2 or all(len(cell.strip()) <= 30 or " " not in cell for cell in cells) else 0


def find_separator(head: Iterable[str], names: Collection[str]) -> str | None:
    """Return the separator that makes one of a file's first lines a header, or None if no separator does."""
    for line in head:
        if re.fullmatch(r"sep=.\s*", line):  # Excel's own hint
            return line[4]
        splits = {mark: next(csv.reader([line[:10_000]], delimiter=mark), []) for mark in _SEPARATORS}
        best = max(splits, key=lambda mark: header_score(splits[mark], names))
        if header_score(splits[best], names):
            return best
        if re.match(r"\S+\t\S", line):  # an id and its text are data, so no header is coming
            break
    return None


def named_rows(path: Path, lines: Iterable[str], separator: str, names: Collection[str]) -> Iterator[Row]:
    return _with_whole_ids(grid_rows(path, _grid(path, lines, separator), names))


def _grid(path: Path, lines: Iterable[str], separator: str) -> Grid:
    csv.field_size_limit(MAX_LINE_CHARS)
    if separator == "\t":
        lines = (_STRAY_QUOTES.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', s) for s in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise Place(str(path), start).error(
            f'the row\'s quotation marks do not pair up ({error}). Close the cell, and write " in it as "".'
        ) from error


def grid_rows(path: Path, grid: Grid, names: Collection[str]) -> Iterator[Row]:
    """Find the header by its column `names`, and yield each row below it that is not blank or the header again."""
    file = str(path)
    number, header = next(((number, cells) for number, cells in grid if header_score(cells, names)), (1, []))
    for cell in header:
        if isinstance(cell, ErrorCell):
            raise AssayError(cell.message)
    header = [name.strip() for name in header]
    # pandas writes the index first, even if it is also a column, as Phoenix's span ids are.
    counts = Counter(map(column_name, header[1:] if header[:1] == ["context.span_id"] else header))
    if twice := [name for name, count in counts.items() if name and count > 1]:
        raise Place(file, number).error(f"two columns are named `{twice[0]}`. Rename one.")
    for number, cells in grid:
        if "".join(cells[len(header) :]).strip():
            raise Place(file, number).error(
                f"the row has {len(cells)} cells, but the header has {len(header)}. "
                "Put quotation marks around text that holds the separator."
            )
        stripped = list(map(str.strip, cells))
        if any(stripped) and stripped != header:
            padded = zip(header, chain(cells, repeat("")), strict=False)
            yield Row(Place(file, number), {name: unescaped(cell) for name, cell in padded if name})


def id_and_text_rows(lines: Iterable[tuple[Place, str]], head: Sequence[str]) -> Iterator[Row]:
    """Read a file with no header, in which each line is an id, a separator and a text."""

    def is_filled(line: str) -> bool:
        return bool(line.strip(" \n" + _SEPARATORS))

    def splits_head(mark: str) -> bool:
        return all(re.match(rf"\s*\S+?\s*{re.escape(mark)}", line) for line in filter(is_filled, head))

    def row(place: Place, line: str) -> Row:
        id, found, text = line.partition(separator)
        if not found:
            raise place.error("expected an id, a tab and the text. Fix the line, or add a header row.")
        return Row(place, {"id": _unquoted(id), "text": _unquoted(text)})

    separator = next(filter(splits_head, _SEPARATORS), "\t")
    return _with_whole_ids(row(place, line) for place, line in lines if is_filled(line))


def _unquoted(cell: str) -> str:
    """Undo a spreadsheet's quoting, and leave alone text that merely begins and ends with a quotation."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*"', cell) else cell


def _with_whole_ids(rows: Iterator[Row]) -> Iterator[Row]:
    """Read ids that a spreadsheet saved as 14.0 as 14, unless their column also has ids such as 14.1."""

    def is_whole(row: Row, name: str) -> bool:
        return bool(re.fullmatch(r"\s*\d+[.,]0+\s*", row.values.get(name, "")))

    listed = list(islice(rows, 1))
    for name in [name for name in {*TOPIC_ID, *PASSAGE_ID} if listed and is_whole(listed[0], name)]:
        listed += rows  # only now must the file be held in memory
        if all(is_whole(row, name) for row in listed):
            for row in listed:
                row.values[name] = re.split("[.,]", row.values[name])[0]
    return chain(listed, rows)
