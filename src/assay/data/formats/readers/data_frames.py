"""Reads rows from dicts, from data frames (pandas, Polars, Arrow, Hugging Face), and from Parquet and Arrow files."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from uuid import UUID

from assay.data.formats.files import PathLike, check_unpacked_size, open_binary, starts_with
from assay.data.formats.row import Row
from assay.errors import AssayError, Place, needs_extra

Input = PathLike | Iterable[PathLike] | Iterable[Mapping[str, Any]] | Any
"""An input is a file or a folder, a list of dicts, a data frame, or a list of those."""

ARROW_SIGNATURES = _PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
BATCH_ROWS = 64  # few, so that a file that unpacks to far too much is stopped early


class RowsInMemory(NamedTuple):
    name: str  # the argument that held them, for messages
    given: list[Any]

    def rows(self) -> Iterator[Row]:
        for number, row in enumerate(self.given, 1):
            place = Place(self.name, number, is_row=True)
            if not isinstance(row, Mapping):
                raise place.error(f"expected a dict, but found {row!r:.40}. Give each row as a dict.")
            yield Row(place, json_like_row(row))


class Inputs(NamedTuple):
    paths: list[PathLike]
    tables: list[RowsInMemory]


def split_input(given: Input, name: str) -> Inputs:
    """Sort what the argument `name` holds into paths and rows in memory."""
    if isinstance(given, str | os.PathLike):
        return Inputs([given], [])
    if frame := _frame_rows(given, name):
        return Inputs([], [RowsInMemory(name, frame)])
    if isinstance(given, Mapping):
        raise AssayError(
            f"{name} is one dict. Give a list with a dict for each row, or one split of a dataset."
        )
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise AssayError(f"{name} is {given!r:.40}. Give a path, a list of dicts or a data frame.")
    features = getattr(given, "features", None) or {}
    classes = {column: feature.names for column, feature in features.items() if hasattr(feature, "int2str")}
    entries: list[Any] = list(_with_class_names(given, classes) if classes else given)
    if any(isinstance(entry, Mapping) for entry in entries):
        return Inputs([], [RowsInMemory(name, entries)])
    parts = [split_input(entry, f"{name}[{at}]") for at, entry in enumerate(entries)]
    return Inputs([path for part in parts for path in part.paths], [t for part in parts for t in part.tables])


def _frame_rows(given: Any, name: str) -> list[dict[str, Any]]:
    """Return a data frame's rows, or no rows if `given` is not a frame. A Hugging Face dataset is not a frame."""
    if isinstance(given, list | tuple):
        return []
    import narwhals.stable.v2 as narwhals
    from narwhals.exceptions import NarwhalsError

    try:
        frame = narwhals.from_native(given, pass_through=True)
    except NarwhalsError as error:
        raise AssayError(f"{name}: {' '.join(str(error).split())}. Rename the columns.") from error
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        return []
    levels = getattr(narwhals.maybe_get_index(frame), "names", ())  # pandas' users often keep the ids there
    if named := [level for level in levels if level not in (None, *frame.columns)]:
        frame = narwhals.from_native(given.reset_index(named))
    if frame.is_empty():
        raise AssayError(f"{name}: the data frame has no rows. Fill it in, or leave it out.")
    return list(frame.iter_rows(named=True))


def arrow_rows(path: Path) -> Iterator[Row]:
    """Yield the rows of a Parquet, Feather or Arrow file."""
    with needs_extra("parquet", str(path)):
        import pyarrow
        import pyarrow.parquet

    try:
        with open_binary(path) as file:
            if starts_with(path, _PARQUET):
                reader = pyarrow.parquet.ParquetFile(file)
                schema, batches = reader.schema_arrow, reader.iter_batches(BATCH_ROWS, use_threads=False)
            else:
                opener = pyarrow.ipc.open_file if starts_with(path, _ARROW_FILE) else pyarrow.ipc.open_stream
                table = opener(file).read_all()
                schema, batches = table.schema, table.to_batches(BATCH_ROWS)
            classes, size, number = _classes_in(schema.metadata or {}), 0, 0
            for batch in batches:
                # Repeated contexts pack far better here than under gzip, and even an empty row takes memory.
                size += batch.nbytes // 10 + 500 * batch.num_rows
                check_unpacked_size(path, size)
                for row in _with_class_names(batch.to_pylist(), classes):
                    number += 1
                    named = {name: row[name] for name in row if not name.startswith("__index_level_")}
                    yield Row(Place(str(path), number, is_row=True), json_like_row(named))
    except (pyarrow.ArrowException, ValueError) as error:
        raise AssayError(
            f"{path}: this Parquet or Arrow file is damaged or cut short. Copy it again."
        ) from error


def _classes_in(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features") or {}
    return {
        n: f["names"] for n, f in features.items() if isinstance(f, dict) and f.get("_type") == "ClassLabel"
    }


def _with_class_names(rows: Iterable[Any], classes: Mapping[str, Sequence[str]]) -> Iterator[dict[str, Any]]:
    """Replace the numbers that stand for classes in a Hugging Face dataset with their names, and -1 with None."""
    names = {column: dict(enumerate(listed)) for column, listed in classes.items()}
    return (row | {key: names[key].get(row[key]) for key in names if key in row} for row in rows)


def json_like_row(row: Mapping[Any, Any]) -> dict[str, Any]:
    """Convert a row's values to JSON's types. Any that has no such form stays, and is refused only if it is read."""
    return {str(name): _json_like(value) for name, value in row.items()}


def _json_like(value: Any) -> Any:
    if type(value) is str:
        return value
    if isinstance(value, Mapping):
        # Arrow gives each object all the keys that any has, so a null there says nothing.
        return {name: entry for name, entry in json_like_row(value).items() if entry is not None}
    if isinstance(value, list | tuple):
        return list(map(_json_like, value))
    if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, date | time | timedelta | Decimal | UUID | PurePath):
        return str(value)
    if hasattr(value, "model_dump"):  # such as LangChain's documents and messages
        return _json_like(value.model_dump())
    return _json_like(value.tolist()) if hasattr(value, "tolist") else value
