"""What every table of results can do: print, show in a notebook, and be written in each format."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

from assay.data.formats.serializers import csv_of, json_line
from assay.errors import AssayError, needs_extra
from assay.report.tables import TextTable
from assay.wording import some

Format = Literal["table", "markdown", "latex", "csv", "jsonl", "trec", "autojudge"]


class Result:
    notes: Sequence[str] = ()

    def tables(self) -> list[TextTable]:
        """The result as people read it, with its notes."""
        raise NotImplementedError

    def rows(self) -> list[dict[str, Any]]:
        """The result as programs read it: a dict for each row."""
        raise NotImplementedError

    def to_pandas(self) -> Any:
        """`rows` as a DataFrame."""
        with needs_extra("pandas", "A DataFrame"):
            import pandas
        return pandas.DataFrame(self.rows())

    def render(self, format: Format = "table") -> str:
        match format:
            case "table" | "markdown" | "latex":
                name = "text" if format == "table" else format
                return "\n".join(getattr(table, name)() for table in self.tables())
            case "jsonl":
                return "".join(map(json_line, self.rows()))
            case "csv":
                return csv_of(self.rows())
            case "trec":
                return self._trec()
            case "autojudge":
                return self._autojudge()
        raise AssayError(f"There is no format named {format!r}. Choose from {some(get_args(Format), 9)}.")

    def _trec(self) -> str:
        raise AssayError("Only scores can be written as trec_eval writes them. Choose another format.")

    def _autojudge(self) -> str:
        raise AssayError("Only scores can be written as AutoJudge reads them. Choose another format.")

    def __repr__(self) -> str:
        return self.render().rstrip("\n")

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self.tables())
