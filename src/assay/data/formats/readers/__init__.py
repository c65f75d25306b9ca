"""Reads rows from a file of any type: JSON, JSON Lines, delimited text, a workbook, Parquet, or a log of Inspect."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from assay.data.formats.column_names import HEADER_NAMES, column_name
from assay.data.formats.files import lines, starts_with
from assay.data.formats.readers import data_frames, delimited, inspect_logs, json_files, workbooks
from assay.data.formats.row import Row
from assay.errors import AssayError, Place

_JSON_START = re.compile(r"\s*(\{|\[\s*(\{|\]|$))")


class RowFile:
    """Opens a file of rows, and finds its type from its content. It can be read once, by `rows` or by `lines`.

    `has_names` says whether its values have names, as they do in JSON or under a header.
    """

    def __init__(self, path: Path, extra_columns: Iterable[str] = (), rows_at: str = "") -> None:
        """A header may also be recognised by `extra_columns`. `rows_at` is the path of the rows in a JSON object."""
        self.path, self._rows_at = path, rows_at
        parts = (part for name in extra_columns for part in (name, name.partition(".")[0]))
        self._names = HEADER_NAMES.union(filter(None, map(column_name, parts)))
        self._is_binary = starts_with(path, *data_frames.ARROW_SIGNATURES, *workbooks.SIGNATURES)
        rest = iter(()) if self._is_binary else _without_wrapping(lines(path))
        self._head: list[str] = []
        for line in rest:
            self._head.append(line)
            if line.strip():
                break
        first = "".join(self._head[-1:])
        if not (first.strip() or self._is_binary):
            raise AssayError(f"{path}: the file is empty. Leave it out, or name another.")
        self._head += islice(rest, delimited.MAX_LINES_ABOVE_HEADER)
        self.text_lines = chain(self._head, rest)
        self._is_json = bool(_JSON_START.match(first)) or (first[:2] == "[[" and ".json" in path.suffixes)
        self._separator = None if self._is_json else delimited.find_separator(self._head, self._names)
        self.has_names = self._is_binary or self._is_json or self._separator is not None
        self.has_tabs = "\t" in first

    def lines(self) -> Iterator[tuple[Place, str]]:
        """Yield every line of a text file, without its line ending."""
        file = str(self.path)
        return ((Place(file, number), line.rstrip("\n")) for number, line in enumerate(self.text_lines, 1))

    def rows(self) -> Iterator[Row]:
        """Yield the rows. If the values have no names, each line must hold an id and a text."""
        if self._separator:
            return delimited.named_rows(self.path, self.text_lines, self._separator, self._names)
        if not self.has_names:
            return delimited.id_and_text_rows(self.lines(), self._head)
        if self._is_json:
            return self._expanded(json_files.json_rows(self.path, self.text_lines, self._head))
        if starts_with(self.path, *data_frames.ARROW_SIGNATURES):
            return data_frames.arrow_rows(self.path)
        if inspect_logs.is_archive(self.path):
            return self._expanded(inspect_logs.read_archive(self.path))
        return workbooks.workbook_rows(self.path, self._names)

    def _expanded(self, objects: Iterator[Row]) -> Iterator[Row]:
        """Yield the objects; or, if the file has only one, the table that it may hold."""
        start = list(islice(objects, 2))
        if len(start) == 1:
            start = json_files.rows_in(start[0], self._names, self._rows_at)
        yield from chain(start, objects)


def _without_wrapping(source: Iterator[str]) -> Iterator[str]:
    """Blank out a comment at the top of a file, and the code fence around text that was copied from a page."""
    at_top, is_fenced = True, False
    for line in source:
        is_fenced |= at_top and line.startswith("```")
        at_top = at_top and (not line.strip() or line.startswith(("```", "//")))
        yield "\n" if at_top or (is_fenced and line.strip() == "```") else line
        if not (at_top or is_fenced):
            yield from source
