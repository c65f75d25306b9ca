"""Columns of latency, cost and tokens."""

import math
import re
from collections.abc import Sequence
from statistics import median
from unicodedata import normalize

from assay.data.formats.column_names import NOTHING
from assay.data.formats.row import NumberCell, Row
from assay.data.formats.tables.columns import Columns
from assay.errors import AssayError
from assay.progress import log
from assay.records import Usage
from assay.text.redaction import redacted
from assay.wording import counted, quoted

USAGE_COLUMNS = ("latency_s", "latency_ms", "latency", "cost", "tokens", "prompt_tokens", "reply_tokens")
# A typical latency with no unit is in seconds below the first two, and in milliseconds from the last.
MOST_WHOLE_SECONDS, MOST_SECONDS, LEAST_MILLISECONDS = 20, 100, 1000

_AMOUNT = re.compile(r"[$€£]? ?(\d[\d., ]*?(?:e[-+]?\d{1,3})?|\.\d+) ?(ms|s|secs?|seconds|[$€£]|usd|eur)?")
_CLOCK = re.compile(r"(?:0 days |p0dt)?(\d\d?)[:h](\d\d?)[:m](\d\d?(?:\.\d+)?)s?")  # as a timedelta is saved
_POINTS = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+")  # thousands, as much of Europe writes them
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


def read_usage(columns: Columns) -> list[Usage]:
    """For each row. A column that only has the name of one, and holds something else, is kept as any other."""
    read: dict[str, list[float | None]] = {}
    for meaning in (meaning for meaning in USAGE_COLUMNS if meaning in columns.chosen):
        cells = [row.find([meaning])[1] for row in columns.rows]  # this refuses a workbook's errors
        try:
            read[meaning] = _column(columns, meaning, cells)
        except AssayError as error:
            if meaning in columns.named:
                raise
            log.warning(f"{error} Until then, that column is no measure.")
            columns.give_up(meaning)
    nothing: list[float | None] = [None] * len(columns.rows)
    times = [meaning for meaning in read if meaning.startswith("latency")]
    seconds = read[max(times, key=columns.named.__contains__)] if times else nothing
    parts = zip(read.get("prompt_tokens", nothing), read.get("reply_tokens", nothing), strict=True)
    sums = [None if both == (None, None) else sum(filter(None, both)) for both in parts]
    return list(map(Usage, seconds, read.get("cost", nothing), read.get("tokens", sums)))


def _column(columns: Columns, meaning: str, cells: Sequence[object]) -> list[float | None]:
    name = columns.name_of(meaning)
    amounts = [_cell_amount(row, meaning, name) for row in columns.rows]
    bare = [number for number, unit in amounts if number is not None and not unit]
    in_ms = meaning == "latency_ms"
    if meaning == "latency" and bare:
        in_ms = _is_in_milliseconds(columns, bare)
    if meaning == "latency_ms" and _has_points_for_thousands(columns, cells):
        rows = (Row(row.place, {meaning: row.text([meaning]).replace(".", "")}) for row in columns.rows)
        amounts = [_cell_amount(row, meaning, name) for row in rows]
    return [
        number and number / 1000 if unit == "ms" or (in_ms and not unit) else number
        for number, unit in amounts
    ]


def _is_in_milliseconds(columns: Columns, latencies: Sequence[float]) -> bool:
    """A guess near the border could give two runs different units, and make the slower one the faster."""
    name, typical = columns.name_of("latency"), median(latencies)
    most_seconds = MOST_WHOLE_SECONDS if all(map(float.is_integer, latencies)) else MOST_SECONDS
    if most_seconds <= typical < LEAST_MILLISECONDS:
        raise columns.file.error(
            f"`{name}` is about {typical:g}, which could be seconds or milliseconds. "
            f"Give --column latency_s={name} or --column latency_ms={name}."
        )
    in_ms = typical >= LEAST_MILLISECONDS
    unit, other = ("milliseconds", "latency_s") if in_ms else ("seconds", "latency_ms")
    log.warning(
        f"{columns.file}: `{name}` is taken to be in {unit}. If it is not, give --column {other}={name}."
    )
    return in_ms


def _has_points_for_thousands(columns: Columns, cells: Sequence[object]) -> bool:
    """Milliseconds such as 1.200 have, if others in the column are whole numbers such as 850."""
    texts = [cell.strip() for cell in cells if isinstance(cell, str) and not isinstance(cell, NumberCell)]
    pointed = [text for text in texts if "." in text]
    if not (pointed and all(_POINTS.fullmatch(text) and text.index(".") <= 2 for text in pointed)):
        return False
    if not any(str(cell).strip().isdecimal() for cell in cells):
        raise columns.file.error(
            f"in `{columns.name_of('latency_ms')}`, the point of {pointed[0]} could mark thousands or decimals. "
            "Leave it out, or add a 0 to the end."
        )
    return True


def _cell_amount(row: Row, meaning: str, name: str) -> tuple[float | None, str]:
    """A workbook's format may round a number, so only the unit is taken from what it shows."""
    number, unit = _amount(row, row.unformatted([meaning]), meaning, name)
    if number is None or not isinstance(cell := row.values.get(meaning), NumberCell):
        return number, unit
    if "latency" not in meaning or not re.search(r"\d ?(ms|s|secs?|seconds)$", cell):
        return number, unit
    shown, unit = _amount(row, cell, meaning, name)
    # The format `0.0," s"` shows milliseconds as seconds.
    is_scaled = unit != "ms" and shown is not None and abs(shown - number) > 0.5
    return number / 1000 if is_scaled else number, unit


def _amount(row: Row, text: str, meaning: str, name: str) -> tuple[float | None, str]:
    """The number, and its unit if it has one."""
    if (written := " ".join(normalize("NFKC", text).lower().split())) in NOTHING:
        return None, ""
    if "latency" in meaning and (clock := _CLOCK.fullmatch(written)):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]), "s"
    if "tokens" in meaning and _POINTS.fullmatch(written):
        written = written.replace(".", "")
    if found := _AMOUNT.fullmatch(written):
        digits, unit = found[1].replace(" ", ""), found[2] or ""
        # Seconds and costs are seldom in the thousands, and the others seldom have decimals.
        is_large = "tokens" in meaning or "ms" in (unit, meaning[-2:]) or "." in digits
        digits = digits.replace(",", "" if is_large and _THOUSANDS.fullmatch(digits) else ".")
        if digits.count(".") <= 1 and math.isfinite(number := float(digits)):
            return number, unit
    raise row.error(f"`{name}` is {written!r:.40}. Write a number, 0 or more, or leave it empty.")


_NO_ERROR = re.compile(
    r"|0|0\.0|false|no|none|null|nan|n/?a|<na>|ok|-|\{\}|\[\]|no error|success|200", re.IGNORECASE
)


def read_errors(columns: Columns, written: Sequence[Row]) -> list[str]:
    """Return each row's error, or an empty string where the call succeeded."""
    errors = [error_in(row.values.get("error")) for row in columns.rows]
    if "error" not in columns.named:
        # promptfoo also writes there why its own assertions rejected an answer that it did get.
        are_graded = (row.find(["grading_result"])[1] for row in written)
        errors = ["" if is_graded else error for error, is_graded in zip(errors, are_graded, strict=True)]
    if failed := [at for at, error in enumerate(errors) if error]:
        log.warning(
            f"{columns.rows[failed[0]].place}: `{columns.name_of('error')}` says that the system failed on "
            f"{counted(len(failed), 'row')} ({quoted(errors[failed[0]])}). They get no score; add them again once "
            "they are answered. If the column means something else, give --column error= to score them."
        )
    return errors


def error_in(value: object) -> str:
    """Return the error that a row or a system's reply gives, or an empty string if it says that there is none."""
    text = str(value).strip()
    return "" if _NO_ERROR.fullmatch(text) else redacted(text)
