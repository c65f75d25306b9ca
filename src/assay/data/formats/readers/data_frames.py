"""Rows that a Python caller holds: dicts, or a data frame of pandas, Polars, Arrow or Hugging Face."""

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from os import PathLike as OsPath
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID

from assay.data.formats.files import PathLike
from assay.data.formats.row import Row
from assay.errors import AssayError, Place

Input = PathLike | Iterable[PathLike] | Iterable[Mapping[str, Any]] | Any
"""A file or a folder, a list of dicts, a data frame, or a list of those."""


class Rows(NamedTuple):
    name: str  # of the argument, for messages
    given: list[Any]

    def rows(self) -> Iterator[Row]:
        for number, row in enumerate(self.given, 1):
            place = Place(self.name, number, is_row=True)
            if not isinstance(row, Mapping):
                raise place.error(f"expected a dict, but found {row!r:.40}. Give each row as a dict.")
            yield Row(place, json_like_row(row))


def json_like_row(row: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(name): _plain(value) for name, value in row.items()}


class Inputs(NamedTuple):
    paths: list[PathLike]
    tables: list[Rows]


def split_input(given: Input, name: str) -> Inputs:
    """What the argument `name` holds."""
    if isinstance(given, str | OsPath):
        return Inputs([given], [])
    if (frame := _frame_rows(given, name)) is not None:
        return Inputs([], [Rows(name, frame)])
    if isinstance(given, Mapping):
        raise AssayError(
            f"{name} is one dict. Give a list with a dict for each row; or, of a dataset, one split."
        )
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise AssayError(f"{name} is {given!r:.40}. Give a path, a list of dicts or a data frame.")
    entries: list[Any] = list(given)
    for column, feature in (getattr(given, "features", None) or {}).items():
        if hasattr(feature, "int2str"):  # a Hugging Face dataset holds a class as its number, and none as -1
            entries = [row | {column: dict(enumerate(feature.names)).get(row[column])} for row in entries]
    if any(isinstance(entry, Mapping) for entry in entries):
        return Inputs([], [Rows(name, entries)])
    parts = [split_input(entry, f"{name}[{at}]") for at, entry in enumerate(entries)]
    return Inputs(
        [path for paths, _ in parts for path in paths], [rows for _, tables in parts for rows in tables]
    )


def _frame_rows(given: Any, name: str) -> list[dict[str, Any]] | None:
    """None for what is no data frame. A Hugging Face dataset is none, but gives dicts by itself."""
    if isinstance(given, list | tuple):
        return None
    import narwhals.stable.v2 as narwhals
    from narwhals.exceptions import NarwhalsError

    try:
        frame = narwhals.from_native(given, pass_through=True)
    except NarwhalsError as error:
        raise AssayError(f"{name}: {' '.join(str(error).split())}. Rename the columns.") from error
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        return None
    index = narwhals.maybe_get_index(frame)  # pandas' users often keep the ids there
    if index is not None and (
        named := [level for level in index.names if level not in (None, *frame.columns)]
    ):
        frame = narwhals.from_native(given.reset_index(named))
    if frame.is_empty():
        raise AssayError(f"{name}: the data frame has no rows. Fill it in, or leave it out.")
    return [{column: _plain(value) for column, value in row.items()} for row in frame.iter_rows(named=True)]


def _plain(value: Any) -> Any:
    """As JSON would hold it. What JSON could not is left as it is, and refused only where it is needed."""
    if isinstance(value, Mapping):
        # Arrow gives each object all the keys that any has, so a null there says nothing.
        return {str(name): plain for name, entry in value.items() if (plain := _plain(entry)) is not None}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, date | time | timedelta | Decimal | UUID | PurePath):
        return str(value)
    if hasattr(value, "model_dump"):  # such as LangChain's documents and messages
        return _plain(value.model_dump())
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
