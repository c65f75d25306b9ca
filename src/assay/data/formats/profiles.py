"""Recognises other tools' exports, as `profiles.toml` describes them."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct, toml

from assay.data.formats.column_names import ANSWER_COLUMNS, TASK
from assay.data.formats.nested import ABSENT, value_at
from assay.data.formats.row import Row
from assay.wording import argument

_EMPTY = (ABSENT, None, "")


class Profile(Struct, forbid_unknown_fields=True):
    """A profile is a section of `profiles.toml`. It says how to recognise and read one tool's export."""

    rows: list[str] = []  # the paths at which one JSON object may hold the table
    when: list[str] = []  # the paths that the first row must have
    columns: dict[str, list[str]] = {}  # the paths that may hold each meaning
    refusals: dict[str, str] = {}  # for each path, the error to give if a row has a value there
    trace_marker: str = ""  # a value at this path shows that the file holds traces, not answers
    ignored: list[str] = []  # columns that are neither facets nor worth keeping
    variant: str = ""  # a column that tells apart runs of the same name
    first_of: str = ""  # only rows with this column's first value are read, as the others repeat them
    task: str = ""  # a pattern that finds the task in the file's name

    def __post_init__(self) -> None:
        if unknown := self.columns.keys() - ANSWER_COLUMNS.keys():
            raise ValueError(f"profiles.toml: {unknown} is not among the meanings {[*ANSWER_COLUMNS]}.")

    def fits(self, row: Row) -> bool:
        values = (value_at(row.written, path, in_cells=False) for path in self.when)
        return bool(self.when) and ABSENT not in values

    def check(self, rows: Sequence[Row]) -> None:
        not_answers = f"these are traces, not answers. Give them with {argument('traces')}."
        refusals = self.refusals | ({self.trace_marker: not_answers} if self.trace_marker else {})
        for path, message in refusals.items():
            for row in rows:
                if value_at(row.written, path, in_cells=False) not in _EMPTY:
                    raise row.error(message)

    def paths(self, rows: Sequence[Row], meanings: Collection[str]) -> dict[str, str]:
        """Return, for each of the meanings, the path that has a value in the most rows."""
        chosen = {}
        for meaning, paths in self.columns.items():
            filled = {path: sum(value_at(row.written, path) not in _EMPTY for row in rows) for path in paths}
            if meaning in meanings and (any(filled.values()) or not paths):
                chosen[meaning] = max(filled, key=filled.__getitem__, default="")
        return chosen


PROFILES = toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, Profile]).values()


def apply_profile(rows: Sequence[Row], meanings: Collection[str]) -> tuple[Sequence[Row], dict[str, str]]:
    """Return the rows to read and the path of each meaning, according to the first profile that fits the rows."""
    profile = next((profile for profile in PROFILES if profile.fits(rows[0])), None)
    if profile is None:
        return rows, {}
    profile.check(rows)
    paths = profile.paths(rows, meanings)
    task = re.search(profile.task, rows[0].place.file) if profile.task else None
    ignored = set(profile.ignored) - {path.partition(".")[0] for path in paths.values()}
    kept = [row for row in rows if row.written.get(profile.first_of) == rows[0].written.get(profile.first_of)]
    run_path = paths.get("system", "")
    runs = [(value_at(row.written, run_path), row.written.get(profile.variant)) for row in kept]
    has_variants = len(set(runs)) > len(dict(runs))
    read = []
    for row, (run, variant) in zip(kept, runs, strict=True):
        values = {name: value for name, value in row.written.items() if name not in ignored}
        values |= {TASK: task[1]} if task else {}
        values |= {"system": f"{run} #{variant}"} if has_variants else {}
        read.append(Row(row.place, values))
    return read, paths | ({"system": "system"} if has_variants else {})
