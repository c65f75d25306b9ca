"""Columns of latency, cost and tokens."""

import math
import re
from statistics import median
from unicodedata import normalize

from assay.data.formats.columns import Columns
from assay.data.formats.row import Row
from assay.errors import AssayError
from assay.progress import log
from assay.records import Usage

MEANINGS = ("latency_s", "latency_ms", "latency", "cost", "tokens", "prompt_tokens", "reply_tokens")
# A typical latency above this, with no unit, is in milliseconds; as are whole numbers from 20.
MOST_SECONDS = 100

_AMOUNT = re.compile(r"[$€£]? ?(\d[\d., ]*?(?:e[-+]?\d{1,3})?|\.\d+) ?(ms|s|secs?|seconds|[$€£]|usd|eur)?")
_CLOCK = re.compile(r"(?:0 days |p0dt)?(\d\d?)[:h](\d\d?)[:m](\d\d?(?:\.\d+)?)s?")  # as a timedelta is saved
_POINTS = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+")  # thousands, as much of Europe writes them
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_NOTHING = ("", "nan", "n/a", "na", "none", "null", "-")


def read_usage(columns: Columns) -> list[Usage]:
    """For each row. A column that only has the name of one, and holds something else, is kept as any other."""
    read: dict[str, list[float | None]] = {}
    for meaning in (meaning for meaning in MEANINGS if meaning in columns.chosen):
        try:
            read[meaning] = _column(columns, meaning)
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


def _column(columns: Columns, meaning: str) -> list[float | None]:
    name = columns.name_of(meaning)
    amounts = [_amount(row, meaning, name) for row in columns.rows]
    in_ms = meaning == "latency_ms"
    if meaning == "latency" and (
        bare := [number for number, unit in amounts if number is not None and not unit]
    ):
        in_ms = median(bare) >= (20 if all(map(float.is_integer, bare)) else MOST_SECONDS)
        unit, other = ("milliseconds", "latency_s") if in_ms else ("seconds", "latency_ms")
        log.warning(
            f"{columns.file}: `{name}` is taken to be in {unit}. If it is not, give --column {other}={name}."
        )
    pointed = [text for row in columns.rows if "." in (text := row.text([meaning]).strip())]
    is_text = meaning == "latency_ms" and all(
        isinstance(row.values.get(meaning), str) for row in columns.rows
    )
    if is_text and pointed and all(_POINTS.fullmatch(text) and text.index(".") <= 2 for text in pointed):
        log.warning(
            f"{columns.file}: in `{name}`, {pointed[0]} is taken for thousands. If it is not, add a 0 to it."
        )
        amounts = [
            _amount(Row(row.place, {meaning: row.text([meaning]).replace(".", "")}), meaning, name)
            for row in columns.rows
        ]
    return [
        number and number / 1000 if unit == "ms" or (in_ms and not unit) else number
        for number, unit in amounts
    ]


def _amount(row: Row, meaning: str, name: str) -> tuple[float | None, str]:
    """The number, and its unit if it has one."""
    if (written := " ".join(normalize("NFKC", row.text([meaning])).lower().split())) in _NOTHING:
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
