"""Tools' exports, which are recognised and read as `profiles.toml` describes them."""

import re
from collections.abc import Collection, Sequence
from functools import cache, partial
from importlib.resources import files

import msgspec

from assay.data.formats.paths import ABSENT, value_at
from assay.data.formats.row import TASK, Row


class Profile(msgspec.Struct, forbid_unknown_fields=True):
    rows: list[str] = []  # the paths at which one JSON object may hold the table
    when: list[str] = []  # the paths that the first row must have
    columns: dict[str, list[str]] = {}  # the paths that may have each meaning; with none, no column has it
    ignored: list[str] = []  # columns that are neither facets nor worth keeping
    variant: str = ""  # a column that tells apart runs of the same name
    first_of: str = ""  # only rows with this column's first value count, as the others repeat them
    task: str = ""  # a pattern that finds the task in the file's name
    refusal: str = ""


@cache
def profiles() -> dict[str, Profile]:
    return msgspec.toml.decode(
        files(__package__).joinpath("profiles.toml").read_bytes(), type=dict[str, Profile]
    )


def by_profile(rows: Sequence[Row], meanings: Collection[str]) -> tuple[Sequence[Row], dict[str, str]]:
    """Return the rows to read and the path of each meaning, by the first profile that fits."""
    first = rows[0]
    found = partial(value_at, first.written, in_cells=False)
    fitting = (
        profile for profile in profiles().values() if profile.when and ABSENT not in map(found, profile.when)
    )
    if (profile := next(fitting, None)) is None:
        return rows, {}
    if profile.refusal:
        raise first.error(profile.refusal)
    named = {}
    for meaning, paths in profile.columns.items():
        filled = {
            path: sum(value_at(row.written, path) not in (ABSENT, None, "") for row in rows) for path in paths
        }
        if meaning in meanings and (any(filled.values()) or not paths):
            named[meaning] = max(filled, key=filled.__getitem__, default="")
    task = re.search(profile.task, first.place.file) if profile.task else None
    ignored = [name for name in profile.ignored if not any(path.startswith(name) for path in named.values())]
    added = {TASK: task[1]} if task else {}
    rows = [
        Row(row.place, {name: value for name, value in row.written.items() if name not in ignored} | added)
        for row in rows
        if row.written.get(profile.first_of) == first.written.get(profile.first_of)
    ]
    runs = [
        (str(value_at(row.written, named.get("system", ""))), row.written.get(profile.variant))
        for row in rows
    ]
    if len(set(runs)) > len(dict(runs)):
        rows = [
            Row(row.place, {**row.written, "system": f"{run} #{n}"})
            for row, (run, n) in zip(rows, runs, strict=True)
        ]
        named["system"] = "system"
    return rows, named
