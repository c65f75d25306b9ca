"""Tools' exports, which are recognised and read as `profiles.toml` describes them."""

import re
from collections.abc import Collection, Sequence
from itertools import product
from pathlib import Path

from msgspec import Struct, toml

from assay.data.formats.column_names import TASK
from assay.data.formats.nested import ABSENT, value_at
from assay.data.formats.row import Row


class Profile(Struct, forbid_unknown_fields=True):
    rows: list[str] = []  # the paths at which one JSON object may hold the table
    when: list[str] = []  # the paths that the first row must have
    columns: dict[str, list[str]] = {}  # the paths that may have each meaning; with none, no column has it
    refusals: dict[str, str] = {}  # what to say of a row that has a value at each path
    ignored: list[str] = []  # columns that are neither facets nor worth keeping
    variant: str = ""  # a column that tells apart runs of the same name
    first_of: str = ""  # only rows with this column's first value count, as the others repeat them
    task: str = ""  # a pattern that finds the task in the file's name


PROFILES = toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, Profile]).values()


def by_profile(rows: Sequence[Row], meanings: Collection[str]) -> tuple[Sequence[Row], dict[str, str]]:
    """Return the rows to read and the path of each meaning, by the first profile that fits."""
    for profile in (profile for profile in PROFILES if profile.when):
        if all(value_at(rows[0].written, path, in_cells=False) is not ABSENT for path in profile.when):
            return _applied(profile, rows, meanings)
    return rows, {}


def _applied(
    profile: Profile, rows: Sequence[Row], meanings: Collection[str]
) -> tuple[list[Row], dict[str, str]]:
    for row, (path, refusal) in product(rows, profile.refusals.items()):
        if value_at(row.written, path, in_cells=False) not in (ABSENT, None, ""):
            raise row.error(refusal)
    named = {}
    for meaning, paths in profile.columns.items():
        filled = [
            sum(value_at(row.written, path) not in (ABSENT, None, "") for row in rows) for path in paths
        ]
        if meaning in meanings and (any(filled) or not paths):
            named[meaning] = paths[filled.index(max(filled))] if paths else ""
    task = re.search(profile.task, rows[0].place.file) if profile.task else None
    ignored = set(profile.ignored) - {path.partition(".")[0] for path in named.values()}
    added, first = {TASK: task[1]} if task else {}, rows[0].written.get(profile.first_of)
    kept = [
        Row(row.place, {name: value for name, value in row.written.items() if name not in ignored} | added)
        for row in rows
        if row.written.get(profile.first_of) == first
    ]
    runs = [
        (value_at(row.written, named.get("system", "")), row.written.get(profile.variant)) for row in kept
    ]
    if len(set(runs)) == len(dict(runs)):
        return kept, named
    names = ({"system": f"{run} #{variant}"} for run, variant in runs)
    split = [Row(row.place, {**row.written, **name}) for row, name in zip(kept, names, strict=True)]
    return split, named | {"system": "system"}
