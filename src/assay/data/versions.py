"""Treat runs as versions of a system: find when each was made and what its rows share, and order them in time."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from dateutil import parser
from msgspec.structs import replace

from assay.data.formats.column_names import COMMIT, TIMESTAMP, column_name
from assay.data.formats.tables.facets import facet_name
from assay.data.store import tables
from assay.data.store.database import Database
from assay.records import Answer, Version

_DATES = ("date", "run_date")  # such a column may date the question, so it counts only if all rows agree
_EARLIEST_SECONDS, _EARLIEST_MILLISECONDS = 1e9, 1e12  # since 1970; a smaller number is a duration


def now() -> str:
    return _in_utc(datetime.now(UTC))


def record_times(db: Database, runs: Iterable[str]) -> None:
    """Record that these runs were made now, replacing their earlier version records."""
    time = now()
    tables.VERSIONS.put(db, [Version(run, time) for run in runs])


def versions_of(db: Database, runs: Sequence[str], answers: Iterable[Answer]) -> list[Version]:
    """Return the runs' versions, oldest first. A time in a run's rows overrides the time when it was added.

    Runs with the same time stay in the given order, unless their names differ only in numbers, as `v9` and `v10` do.
    """
    stored, rows = {version.run: version for version in tables.VERSIONS.all(db)}, dict[str, list[Answer]]()
    for answer in answers:
        rows.setdefault(answer.run, []).append(answer)
    versions = [_with_columns(stored.get(run, Version(run)), rows.get(run, [])) for run in runs]
    places: dict[str, int] = {}
    for run in runs:
        places.setdefault(without_numbers(run), len(places))

    def order(version: Version) -> tuple[str, int, list[int]]:
        numbers = list(map(int, re.findall(r"[0-9]{1,18}", version.run)))
        return version.time, places[without_numbers(version.run)], numbers

    return sorted(versions, key=order)


def without_numbers(run: str) -> str:
    return re.sub(r"[0-9]+", "0", run)


def unread_time(version: Version) -> str | None:
    """Return the text of a run's time column, if it could not be parsed."""
    return next((text for name, text in version.details.items() if _is_time_column(name)), None)


def _is_time_column(name: str) -> bool:
    return column_name(name) in (*TIMESTAMP, *_DATES)


def _with_columns(version: Version, answers: Sequence[Answer]) -> Version:
    """Add the earliest time in the run's rows, and the columns that are the same on all of them."""
    if not answers:
        return version
    details, commit = {}, version.commit
    times = [_time_in(answer.request.time) for answer in answers if answer.request]
    for path, text in answers[0].columns.items():
        name, texts = facet_name(path), {answer.columns.get(path, "") for answer in answers}
        own_times = []
        if _is_time_column(name) and (len(texts) == 1 or column_name(name) in TIMESTAMP):
            own_times = list(filter(None, map(_time_in, texts)))
            times += own_times
        if len(texts) == 1 and column_name(name) in COMMIT:
            commit = text
        elif len(texts) == 1 and not own_times:
            details[name] = text
    time = min(filter(None, times), default=version.time)
    return replace(version, time=time, commit=commit, details=version.details | details)


def _time_in(text: str) -> str:
    """Parse a date and time, or seconds or milliseconds since 1970. Return "" if the text is ambiguous."""
    try:
        if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", text) and float(text) >= _EARLIEST_SECONDS:
            seconds = float(text) / (1000 if float(text) >= _EARLIEST_MILLISECONDS else 1)
            return _in_utc(datetime.fromtimestamp(seconds, UTC))
        if re.match(r"[0-9]{4}-[0-9]{2}-", text):
            return _in_utc(datetime.fromisoformat(text.removesuffix(" UTC")))
        # The two readings differ for 1/2/2027, and for text that lacks a year, a month or a day.
        is_year_first = bool(re.match(r"[0-9]{4}", text))
        one = parser.parse(text, default=datetime(2000, 1, 1))
        other = parser.parse(text, default=datetime(2004, 3, 2), dayfirst=not is_year_first)
        return _in_utc(one) if one == other else ""
    except (ValueError, OverflowError, OSError):
        return ""


def _in_utc(time: datetime) -> str:
    """Format a time in UTC. A time with no zone is assumed to be in UTC."""
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).isoformat(timespec="microseconds")
