"""Finds users' files, reads their bytes or lines within limits of size, and writes files atomically."""

import codecs
import gzip
import io
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

from assay.errors import AssayError, Place
from assay.text.decoding import MAX_LINE_CHARS, decoded_lines
from assay.wording import argument

PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 4_000_000_000  # when unpacked; a corpus's shards are streamed, and have no limit
# These guard against decompression bombs. Real text packs to about a quarter of its size.
MAX_COMPRESSION_RATIO, ALWAYS_ALLOWED_BYTES = 100, 50_000_000
MAX_CELLS_PER_PACKED_BYTE, ALWAYS_ALLOWED_CELLS = 10, 300_000

_EXTENSIONS = re.compile(
    r"(?i)(\.(gz|jsonl|ndjson|json|csv|tsv|txt|md|xlsx|xls|ods|run|trec|parquet|arrow|feather|eval))+$"
)
_NOT_DATA = re.compile(r"[.~]|(readme|license|licence|thumbs|desktop)(\.|$)|__MACOSX", re.IGNORECASE)
_HUGGING_FACE_METADATA = re.compile(r"(dataset_info|state|dataset_dict)\.json|cache-.*\.arrow")


def files_in(paths: Iterable[PathLike]) -> list[Path]:
    """Return the files that are named and the data files in the folders that are named, each once."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise AssayError(f"{path}: there is no such file or folder. Check the path.")
        files = sorted(file for file in path.rglob("*") if _is_data(file, path)) if path.is_dir() else [path]
        if not files:
            raise AssayError(f"{path}: this folder holds no data files. Name a folder that does, or a file.")
        found |= {file.resolve(): file for file in files}
    return list(found.values())


def _is_data(path: Path, folder: Path) -> bool:
    is_hidden = any(map(_NOT_DATA.match, path.relative_to(folder).parts))
    return path.is_file() and not (is_hidden or _HUGGING_FACE_METADATA.fullmatch(path.name))


def name_of(path: Path) -> str:
    """Return a file's name without its extensions, or its folder's name if a tool chose the file's own."""
    if re.fullmatch(r"data-\d+-of-\d+\.arrow|samples_.+_\d{4}-\d\d-\d\dT.+", path.name):
        return path.resolve().parent.name
    return re.sub(r"-\d{5}-of-\d{5}$", "", _EXTENSIONS.sub("", path.name)) or path.name


@contextmanager
def open_binary(path: Path) -> Iterator[IO[bytes]]:
    """Open a file to read its bytes, and decompress it if it is gzipped."""
    try:
        with path.open("rb") as file:
            if not file.seekable():
                raise AssayError(f"{path}: a pipe cannot be read twice. Save it as a file, and name that.")
            is_gzip = file.peek(2)[:2] == b"\x1f\x8b"
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_gzip else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise AssayError(f"{path}: the gzip data is damaged or cut short. Copy the file again.") from error
    except OSError as error:
        raise AssayError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def starts_with(path: Path, *signatures: bytes) -> bool:
    with open_binary(path) as file:
        return file.read(max(map(len, signatures))).startswith(signatures)


def is_study(path: Path) -> bool:
    return path.is_file() and starts_with(path, b"SQLite format 3")


@contextmanager
def standard_input() -> Iterator[Path]:
    """Copy standard input to a temporary file, since finding its format takes more than one reading."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "standard input")
        with path.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        try:
            yield path
        except AssayError as error:
            raise type(error)(str(error).replace(str(path), path.name)) from error


def check_unpacked_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise AssayError(
            f"{path}: this is over {MAX_FILE_BYTES / 1e9:g} GB. Split it; or, for passages, use {argument('corpus')}."
        )
    if size > max(MAX_COMPRESSION_RATIO * path.stat().st_size, ALWAYS_ALLOWED_BYTES):
        raise AssayError(
            f"{path}: this unpacks to over {MAX_COMPRESSION_RATIO} times its size. If you trust it, unpack it first."
        )


def lines(path: Path) -> Iterator[str]:
    """Yield the lines of a text file in any encoding. Each ends in a line feed, except perhaps the last."""
    with open_binary(path) as file:
        size, cells = path.stat().st_size, 0
        check_unpacked_size(path, size)
        # Rows and cells cost more time and memory than bytes do, and counting is far quicker than parsing them.
        while isinstance(file, gzip.GzipFile) and (block := file.read(1 << 20)):
            check_unpacked_size(path, file.tell())
            cells += len(block) - len(block.translate(None, b"\n\r,;\t{["))
            if cells > max(MAX_CELLS_PER_PACKED_BYTE * size, ALWAYS_ALLOWED_CELLS):
                raise AssayError(
                    f"{path}: this unpacks to far more lines and cells than it has bytes. "
                    "If you trust it, unpack it first."
                )
        file.seek(0)
        yield from decoded_lines(file, str(path))


def byte_lines(path: Path) -> Iterator[tuple[Place, bytes]]:
    """Stream the lines of a UTF-8 file of any size as bytes, and skip those that are blank."""
    with open_binary(path) as file:
        buffered = io.BufferedReader(cast(io.RawIOBase, file), 1 << 20)
        for number, line in enumerate(iter(partial(buffered.readline, MAX_LINE_CHARS), b""), 1):
            place = Place(str(path), number)
            if len(line) == MAX_LINE_CHARS:
                raise place.error(f"the line is over {MAX_LINE_CHARS:,} bytes. Put one passage on each line.")
            if not line.isspace():
                yield place, line.removeprefix(codecs.BOM_UTF8)


def listed_in(given: PathLike | Iterable[str]) -> list[str]:
    """Return the entries of a file, or of a list of lines, with one entry on each line. A `#` starts a comment."""
    written = lines(Path(given)) if isinstance(given, str | os.PathLike) else map(str, given)
    return list(filter(None, (re.sub(r"(?:^|\s)#.*", "", line).strip().strip('",;') for line in written)))


def check_replaceable(path: Path, signature: bytes, remedy: str) -> None:
    """Refuse to replace a file unless assay wrote it, which the pattern `signature` near its start shows."""
    try:
        with path.open("rb") as file:
            start = file.read(4096)
    except OSError:
        return  # nothing is there; or else `write_file` will say what is wrong
    if not re.search(signature, start):
        raise AssayError(f"{path}: assay did not write this file, and will not replace it. {remedy}")


def write_file(path: PathLike, content: Iterable[str] | bytes) -> Path:
    """Write a file atomically, so that an existing file stays whole until the new one is complete."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise AssayError(f"{target}: this is not a plain file. Name a file to write.")
    temporary = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if is_study(target):
            raise AssayError(f"{target}: this is a study, and would be lost. Name another file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with gzip.open(temporary, "wb") if target.suffix == ".gz" else temporary.open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else map(str.encode, content))
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise AssayError(f"{target}: cannot be written ({error.strerror}). Name another place.") from error
    return target
