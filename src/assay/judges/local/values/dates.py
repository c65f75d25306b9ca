"""Keys that are dates or times of day."""

import re
from datetime import datetime

from dateutil import parser

from assay.judges.local.values.comparison import Comparison

# Without a month's name, a colon or three fields, dateutil would take any number for a date.
_IS_DATED = re.compile(r"(?=.*\d).*(?:[A-Za-z]{3}|\d:\d\d|\d ?[AaPp]\.?[Mm]\b|\d([-/.])\d+\1\d)")
_FIELDS = ("year", "month", "day", "hour", "minute")
_DEFAULTS = (datetime(2004, 1, 1, 1, 0), datetime(2008, 3, 3, 3, 0))

Reading = dict[str, int]


def compare(key: str, answer: str, question: str) -> Comparison | None:
    """An answer that gives less than its key, or that can be read in two ways, is unknown."""
    results = {_agree(wanted, given) for wanted in _readings(key) for given in _readings(answer)}
    return results.pop() if len(results) == 1 else None


def _agree(wanted: Reading, given: Reading) -> Comparison | None:
    if any(wanted[name] != given[name] for name in wanted.keys() & given.keys()):
        return "different"
    return "equal" if wanted.keys() <= given.keys() else None


def _readings(text: str) -> list[Reading]:
    """Return the fields that the text gives: with the month first, and with the day first."""
    if not _IS_DATED.match(text):
        return []
    readings = []
    for day_first in (False,) if text[:4].isdigit() else (False, True):
        try:
            one, other = (
                parser.parse(text, default=day, dayfirst=day_first, ignoretz=True) for day in _DEFAULTS
            )
        except (ValueError, OverflowError):
            return []
        readings.append(
            {name: getattr(one, name) for name in _FIELDS if getattr(one, name) == getattr(other, name)}
        )
    return readings if readings[0].keys() & {"month", "hour"} else []
