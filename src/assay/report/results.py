"""Every result can be printed, shown in a notebook, and written in each format."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

from assay.data.formats.serializers import csv_of, json_line
from assay.errors import AssayError, needs_extra
from assay.report.tables import TableRow, TextTable
from assay.wording import some

Format = Literal["table", "markdown", "latex", "csv", "jsonl", "trec", "autojudge"]


class Result:
    """A result with one table sets `_header`, `_records` and `_cells`. Others override `tables` and `rows`."""

    notes: Sequence[str] = ()
    summary = ""  # the table's title
    _header: Sequence[str] = ()
    _records: Sequence[Any] = ()  # named tuples, each of which is a row

    def tables(self) -> list[TextTable]:
        """Return the result as people read it, with its notes."""
        return [TextTable(self._header, map(self._cells, self._records), self.notes, self.summary)]

    def rows(self) -> list[dict[str, Any]]:
        """Return the result as programs read it, with a dict for each row."""
        return [record._asdict() for record in self._records]

    def to_pandas(self) -> Any:
        """Return the `rows` as a DataFrame."""
        with needs_extra("pandas", "A DataFrame"):
            import pandas
        return pandas.DataFrame(self.rows())

    def render(self, format: Format = "table") -> str:
        """Return the result as text in the given format."""
        match format:
            case "table" | "markdown" | "latex":
                name = "text" if format == "table" else format
                return "\n".join(getattr(table, name)() for table in self.tables())
            case "jsonl":
                return "".join(map(json_line, self.rows()))
            case "csv":
                return csv_of(self.rows())
            case "trec":
                lines = self._trec_rows()
                return "".join(f"{measure:22}\t{topic}\t{value}\n" for measure, topic, value in lines)
            case "autojudge":
                return self._autojudge()
        raise AssayError(f"There is no format named {format!r}. Choose from {some(get_args(Format), 9)}.")

    def _cells(self, record: Any) -> TableRow:
        raise NotImplementedError

    def _trec_rows(self) -> Iterable[tuple[str, str, object]]:
        raise AssayError("Only scores can be written in trec_eval's format. Choose another format.")

    def _autojudge(self) -> str:
        raise AssayError("Only scores can be written in AutoJudge's format. Choose another format.")

    def __repr__(self) -> str:
        return self.render().rstrip("\n")

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self.tables())
