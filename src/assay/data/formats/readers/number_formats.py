"""Renders a workbook's number as its number format shows it."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from assay.data.formats.row import NumberCell

SECONDS_PER_DAY = 86_400
MAX_DATE_SERIAL = 2_958_465  # 31 December 9999

# These built-in formats of dates and times follow the reader's region, so a file does not say how they look.
_REGIONAL = frozenset((14, 22, *range(27, 37), *range(50, 59), *range(71, 82)))
_LITERAL = r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|am/pm|a/p|e[+-]'
_OTHER_CALENDAR = re.compile(r"\[\$[^\]]*?(?:-(?!0[01]|0+\w{4}\])[0-9a-f]{5,8}|,\w+)\]", re.IGNORECASE)


class NumberFormat(NamedTuple):
    code: str
    is_date: bool = False  # or a time, or a duration
    has_day: bool = False
    step_seconds: int = 1  # the smallest unit of time that it shows


ISO_DATE = NumberFormat("", is_date=True, has_day=True)  # for a date whose appearance is not known


@lru_cache(maxsize=1024)
def number_format(id: int, code: str | None) -> NumberFormat:
    """Parse a number format. `code` is None if the file relies on the built-in format with this id."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    # openpyxl's table lacks the semicolons of 44, and the colon of 47.
    built_in = {44: BUILTIN_FORMATS[44].replace(")_(", ");_("), 47: "mm:ss.0"}
    code = code or built_in.get(id) or BUILTIN_FORMATS.get(id, "General")
    symbols = re.sub(_LITERAL, "", code.lower())
    letters, has_digits = set(symbols), re.search("[0#?]", re.sub(r"s\]?\.0+", "", symbols))
    is_date = bool(letters & set("ymdhsgeb")) and not has_digits
    if id in _REGIONAL or (is_date and (letters & set("geb") or _OTHER_CALENDAR.search(code))):
        return ISO_DATE
    code = re.sub(r"\[\$-[^\]]*\]", "", code)  # xlfmt would show a language's tag as a dollar sign
    # It would also drop the points of `dd.mm.yyyy`, and take the letters of `0 ms` for a time's.
    plain = r"\.(?!0)" if is_date else "[a-z]"
    code = re.sub(f"(?i)({_LITERAL})|{plain}", lambda found: found[1] or "\\" + found[0], code)
    step = 1 if "s" in letters else 60 if "m" in letters else 3600
    return NumberFormat(code, is_date, bool(letters & set("yd")) or "mmm" in symbols, step)


def number_cell(value: float, form: NumberFormat, is_1904: bool) -> NumberCell:
    """Render a number in a format. `is_1904` says that the workbook counts its days from 1904, not from 1900."""
    from xlfmt import format_value

    plain = plain_number(value)
    if form.is_date and 0 <= value <= MAX_DATE_SERIAL:
        return _date_cell(value, form, is_1904)
    if not form.is_date and form.code.lower() not in ("general", "@"):
        with suppress(ArithmeticError):  # the number has more digits than a cell could show
            return NumberCell(format_value(Decimal(plain), form.code), plain)
    return NumberCell(plain, plain)


def _date_cell(value: float, form: NumberFormat, is_1904: bool) -> NumberCell:
    from xlfmt import format_value

    seconds = round(value * SECONDS_PER_DAY)
    if value >= 1 and form.has_day:
        unformatted = format_value(value, "yyyy-mm-dd hh:mm:ss", is_1904).removesuffix(" 00:00:00")
    else:
        unformatted = clock(value * SECONDS_PER_DAY)
    # A clock at 9:30:45 shows 9:30, where xlfmt would round up.
    time = value if form.step_seconds == 1 else (seconds - seconds % form.step_seconds) / SECONDS_PER_DAY
    shown = unformatted if form is ISO_DATE else format_value(time, form.code, is_1904)
    return NumberCell(shown, unformatted)


def plain_number(value: float) -> str:
    """Write a number as the formula bar does, with up to 15 significant digits."""
    digits = f"{value:.15G}"
    return f"{Decimal(digits):f}" if 1e-9 <= abs(value) < 1e15 else digits


def clock(seconds: float) -> str:
    """Write a time of day or a duration as hours, minutes and seconds."""
    minutes, rest = divmod(round(seconds, 6), 60)
    return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:09.6f}".rstrip("0").rstrip(".")
