"""Parquet files, and the Arrow files of Feather and of a Hugging Face dataset's folder."""

import json
from collections.abc import Iterator
from pathlib import Path

from assay.data.formats.files import check_unpacked_size, open_binary
from assay.data.formats.readers.data_frames import json_like_row
from assay.data.formats.row import Row
from assay.errors import AssayError, Place, needs_extra

_PARQUET, _FILE, _STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
AT_ONCE = 64  # rows; few, so that a file that unpacks to far too much is stopped early


def is_arrow(start: bytes) -> bool:
    return start.startswith((_PARQUET, _FILE, _STREAM))


def arrow_rows(path: Path) -> Iterator[Row]:
    with needs_extra("parquet", f"{path}"):
        import pyarrow
        import pyarrow.parquet

    try:
        with open_binary(path) as file:
            start, size, count = file.read(8), 0, 0
            file.seek(0)
            if start.startswith(_PARQUET):
                reader = pyarrow.parquet.ParquetFile(file)
                schema, batches = reader.schema_arrow, reader.iter_batches(AT_ONCE, use_threads=False)
            else:
                reader = (pyarrow.ipc.open_file if start.startswith(_FILE) else pyarrow.ipc.open_stream)(file)
                schema, batches = reader.schema, reader.read_all().to_batches(AT_ONCE)
            classes = _classes(schema.metadata or {})
            for batch in batches:
                # Repeated contexts pack far better here than under gzip, and an empty row is not free.
                check_unpacked_size(path, size := size + batch.nbytes // 10 + 500 * batch.num_rows)
                for row in batch.to_pylist():
                    row |= {name: names.get(row[name]) for name, names in classes.items() if name in row}
                    named = {
                        name: value for name, value in row.items() if not name.startswith("__index_level_")
                    }
                    yield Row(Place(str(path), count := count + 1, is_row=True), json_like_row(named))
    except (pyarrow.ArrowException, ValueError) as error:
        raise AssayError(
            f"{path}: this Parquet or Arrow file is damaged or cut short. Copy it again."
        ) from error


def _classes(metadata: dict[bytes, bytes]) -> dict[str, dict[int, str]]:
    """A Hugging Face dataset holds a class as its number."""
    features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features") or {}
    return {
        name: dict(enumerate(feature["names"]))
        for name, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }
