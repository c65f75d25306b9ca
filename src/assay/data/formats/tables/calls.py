"""Reads what a table records about each call to the system: its latency, cost and tokens, and whether it failed."""

import math
import re
from collections.abc import Sequence
from statistics import median
from unicodedata import normalize

from assay.data.formats.column_names import column_argument
from assay.data.formats.row import EMPTY_WORDS, NumberCell, Row
from assay.data.formats.tables.columns import Columns
from assay.errors import AssayError
from assay.progress import log
from assay.records import Usage
from assay.text.redaction import redacted
from assay.wording import counted, quoted

USAGE_COLUMNS = ("latency_s", "latency_ms", "latency", "cost", "tokens", "prompt_tokens", "reply_tokens")
# A median latency with no unit is in seconds below the first two of these, and in milliseconds from the last.
MAX_WHOLE_SECONDS, MAX_SECONDS, MIN_MILLISECONDS = 20, 100, 1000

_AMOUNT = re.compile(r"[$€£]? ?(\d[\d., ]*?(?:e[-+]?\d{1,3})?|\.\d+) ?(ms|s|secs?|seconds|[$€£]|usd|eur)?")
_TIMEDELTA = re.compile(r"(?:0 days |p0dt)?(\d\d?)[:h](\d\d?)[:m](\d\d?(?:\.\d+)?)s?")
_GROUPED_BY_POINTS = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+")  # thousands, as much of Europe writes them
_GROUPED_BY_COMMAS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_NO_ERROR = re.compile(r"(?i)|0|0\.0|false|no|none|null|nan|n/?a|<na>|ok|-|\{\}|\[\]|no error|success|200")


def read_usage(columns: Columns) -> list[Usage]:
    """Return each row's usage. A column that has such a name but holds something else is kept like any other."""
    read: dict[str, list[float | None]] = {}
    for meaning in filter(columns.chosen.__contains__, USAGE_COLUMNS):
        cells = [row.value([meaning]) for row in columns.rows]  # this refuses a workbook's errors
        try:
            read[meaning] = _read_column(columns, meaning, cells)
        except AssayError as error:
            if meaning in columns.named:
                raise
            log.warning(f"{error} Until then, that column is not used as a measure.")
            columns.release(meaning)
    unknown: list[float | None] = [None] * len(columns.rows)
    latencies = [meaning for meaning in read if meaning.startswith("latency")]
    seconds = read[max(latencies, key=columns.named.__contains__)] if latencies else unknown
    parts = zip(read.get("prompt_tokens", unknown), read.get("reply_tokens", unknown), strict=True)
    sums = [None if both == (None, None) else sum(filter(None, both)) for both in parts]
    return list(map(Usage, seconds, read.get("cost", unknown), read.get("tokens", sums)))


def _read_column(columns: Columns, meaning: str, cells: Sequence[object]) -> list[float | None]:
    """Return a column's amounts, with latencies in seconds."""
    name, in_ms = columns.chosen[meaning], meaning == "latency_ms"
    amounts = [_cell_amount(row, meaning, name) for row in columns.rows]
    if in_ms and _points_mark_thousands(columns, cells):
        amounts = [_amount(row, row.text([meaning]).replace(".", ""), meaning, name) for row in columns.rows]
    unitless = [number for number, unit in amounts if number is not None and not unit]
    if meaning == "latency" and unitless:
        in_ms = _is_in_milliseconds(columns, unitless)
    return [n / 1000 if n and (unit == "ms" or (in_ms and not unit)) else n for n, unit in amounts]


def _is_in_milliseconds(columns: Columns, latencies: Sequence[float]) -> bool:
    """Guess the unit of latencies. A guess near the border is refused, as it could give two runs different units."""
    name, typical = columns.chosen["latency"], median(latencies)
    as_seconds, as_ms = column_argument("latency_s", name), column_argument("latency_ms", name)
    if (
        (MAX_WHOLE_SECONDS if all(map(float.is_integer, latencies)) else MAX_SECONDS)
        <= typical
        < MIN_MILLISECONDS
    ):
        raise columns.file.error(
            f"`{name}` is about {typical:g}, which could be seconds or milliseconds. Give {as_seconds} or {as_ms}."
        )
    unit, remedy = ("milliseconds", as_seconds) if typical >= MIN_MILLISECONDS else ("seconds", as_ms)
    log.warning(f"{columns.file}: `{name}` is taken to be in {unit}. If it is not, give {remedy}.")
    return typical >= MIN_MILLISECONDS


def _points_mark_thousands(columns: Columns, cells: Sequence[object]) -> bool:
    """Return whether milliseconds such as 1.200 mean 1200. They do if the column also has whole numbers like 850."""
    pointed = [c.strip() for c in cells if isinstance(c, str) and not isinstance(c, NumberCell) and "." in c]
    if not (pointed and all(_GROUPED_BY_POINTS.fullmatch(text) and text.index(".") <= 2 for text in pointed)):
        return False
    if not any(str(cell).strip().isdecimal() for cell in cells):
        raise columns.file.error(
            f"in `{columns.chosen['latency_ms']}`, the point of {pointed[0]} could mark thousands or decimals. "
            "Leave it out, or add a 0 to the end."
        )
    return True


def _cell_amount(row: Row, meaning: str, name: str) -> tuple[float | None, str]:
    """Return a cell's number and unit. A workbook's format may round, so only the unit is taken from what it shows."""
    number, unit = _amount(row, row.unformatted([meaning]), meaning, name)
    cell = row.values.get(meaning)
    shows_unit = isinstance(cell, NumberCell) and re.search(r"\d ?(ms|s|secs?|seconds)$", cell)
    if number is None or "latency" not in meaning or not shows_unit:
        return number, unit
    shown, unit = _amount(row, str(cell), meaning, name)
    # The format `0.0," s"` shows milliseconds as seconds.
    is_scaled = unit != "ms" and shown is not None and abs(shown - number) > 0.5
    return number / 1000 if is_scaled else number, unit


def _amount(row: Row, text: str, meaning: str, name: str) -> tuple[float | None, str]:
    """Parse a number and its unit, which is empty if none is written."""
    written = " ".join(normalize("NFKC", text).lower().split())
    if written in EMPTY_WORDS:
        return None, ""
    if "latency" in meaning and (time := _TIMEDELTA.fullmatch(written)):
        return 3600 * int(time[1]) + 60 * int(time[2]) + float(time[3]), "s"
    if "tokens" in meaning and _GROUPED_BY_POINTS.fullmatch(written):
        written = written.replace(".", "")
    if found := _AMOUNT.fullmatch(written):
        digits, unit = found[1].replace(" ", ""), found[2] or ""
        # Seconds and costs are seldom in the thousands, and tokens and milliseconds seldom have decimals.
        is_large = "tokens" in meaning or "ms" in (unit, meaning[-2:]) or "." in digits
        digits = digits.replace(",", "" if is_large and _GROUPED_BY_COMMAS.fullmatch(digits) else ".")
        if digits.count(".") <= 1 and math.isfinite(float(digits)):
            return float(digits), unit
    raise row.error(f"`{name}` is {written!r:.40}. Write a number, 0 or more, or leave it empty.")


def read_errors(columns: Columns, written: Sequence[Row]) -> list[str]:
    """Return each row's error, or an empty string if its call succeeded. A failed row is stored but never scored."""
    errors = [error_in(row.values.get("error")) for row in columns.rows]
    if "error" not in columns.named:
        # promptfoo also writes there why its own assertions rejected an answer that it did get.
        errors = ["" if row.value(["grading_result"]) else e for e, row in zip(errors, written, strict=True)]
    if failed := [at for at, error in enumerate(errors) if error]:
        log.warning(
            f"{columns.rows[failed[0]].place}: `{columns.chosen['error']}` says that the system failed on "
            f"{counted(len(failed), 'row')} ({quoted(errors[failed[0]])}). They get no score; add them again once "
            f"they are answered. If the column means something else, give {column_argument('error', '')} to score them."
        )
    return errors


def error_in(value: object) -> str:
    """Return the error that a row or a system's reply reports, or an empty string if it reports none."""
    text = str(value).strip()
    return "" if _NO_ERROR.fullmatch(text) else redacted(text)
