"""From paths to lines of text, whatever the compression and the encoding; and safe writing."""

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

PathLike = str | os.PathLike[str]

LARGEST_FILE = 4_000_000_000  # bytes, open_binary; a corpus's shards are streamed, and have no limit
LARGEST_RATIO, ALWAYS_UNPACKED = 100, 50_000_000  # real text packs to about a quarter
MOST_SEPARATORS, ALWAYS_SPLIT = 10, 300_000  # of lines and cells: for each packed byte, and in any file
_ENDINGS = re.compile(
    r"(\.(gz|jsonl|ndjson|json|csv|tsv|txt|md|xlsx|xls|ods|run|trec|parquet|arrow|feather|eval))+$",
    re.IGNORECASE,
)
_NOT_DATA = re.compile(r"[.~]|(readme|license|licence|thumbs|desktop)(\.|$)|__MACOSX", re.IGNORECASE)
_OF_A_DATASET = ("dataset_info.json", "state.json", "dataset_dict.json")  # as Hugging Face saves one


def files_in(paths: Iterable[PathLike]) -> list[Path]:
    """Each file once: those named, and the data files in the folders named."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise AssayError(f"{path}: there is no such file or folder. Check the path.")
        files = sorted(_data_files(path)) if path.is_dir() else [path]
        if not files:
            raise AssayError(f"{path}: this folder holds no data files. Name a folder that does, or a file.")
        found |= {file.resolve(): file for file in files}
    return list(found.values())


def _data_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        is_cache = path.name.startswith("cache-") and path.suffix == ".arrow"
        is_hidden = any(map(_NOT_DATA.match, path.relative_to(folder).parts))
        if path.is_file() and not (is_cache or is_hidden or path.name in _OF_A_DATASET):
            yield path


def name_of(path: Path) -> str:
    """The file's name without its endings: `gpt3.5.jsonl.gz` gives `gpt3.5`. Some tools name only the folder."""
    if re.fullmatch(r"data-\d+-of-\d+\.arrow|samples_.+_\d{4}-\d\d-\d\dT.+", path.name):
        return path.resolve().parent.name
    return re.sub(r"-\d{5}-of-\d{5}$", "", _ENDINGS.sub("", path.name)) or path.name


@contextmanager
def open_binary(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            if not file.seekable():
                raise AssayError(f"{path}: a pipe cannot be read twice. Save it as a file, and name that.")
            is_packed = file.peek(2)[:2] == b"\x1f\x8b"
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_packed else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise AssayError(f"{path}: the gzip data is damaged or cut short. Copy the file again.") from error
    except OSError as error:
        raise AssayError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


@contextmanager
def standard_input() -> Iterator[Path]:
    """As a file, since finding the format takes more than one reading. Errors name it, and not the copy."""
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "standard input")).open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        try:
            yield path
        except AssayError as error:
            raise type(error)(str(error).replace(str(path), path.name)) from error


def check_unpacked_size(path: Path, size: int) -> None:
    if size > LARGEST_FILE:
        raise AssayError(
            f"{path}: this is over {LARGEST_FILE / 1e9:g} GB. Split it; or, for passages, use --corpus."
        )
    if size > max(LARGEST_RATIO * path.stat().st_size, ALWAYS_UNPACKED):
        raise AssayError(
            f"{path}: this unpacks to over {LARGEST_RATIO} times its size. If that is meant, unpack it first."
        )


def _check_packing(path: Path, file: IO[bytes]) -> None:
    """Far quicker than finding out line by line. It is rows and cells that cost time and memory, more than bytes."""
    count, most = 0, max(MOST_SEPARATORS * path.stat().st_size, ALWAYS_SPLIT)
    while block := file.read(1 << 20):
        check_unpacked_size(path, file.tell())
        if isinstance(file, gzip.GzipFile):
            count += len(block) - len(block.translate(None, b"\n\r,;\t{["))
        if count > most:
            raise AssayError(
                f"{path}: this unpacks to far more lines and cells than it has bytes. If so meant, unpack it first."
            )


def lines(path: Path) -> Iterator[str]:
    """The file's lines, each ending in a line feed but perhaps the last."""
    with open_binary(path) as file:
        _check_packing(path, file)
        yield from decoded_lines(file, str(path))


def byte_lines(path: Path) -> Iterator[tuple[Place, bytes]]:
    """The lines of a large UTF-8 file that are not blank, with no first pass to find the encoding."""
    name = str(path)
    with open_binary(path) as file:
        for number, line in enumerate(
            iter(partial(io.BufferedReader(cast(io.RawIOBase, file), 1 << 20).readline, MAX_LINE_CHARS), b""),
            1,
        ):
            if len(line) == MAX_LINE_CHARS:
                raise Place(name, number).error(
                    f"the line is over {MAX_LINE_CHARS:,} bytes. Put one passage on each line."
                )
            if not line.isspace():
                yield Place(name, number), line.removeprefix(codecs.BOM_UTF8)


def listed_in(given: PathLike | Iterable[str]) -> list[str]:
    """The entries of a file with one on each line, and perhaps comments after a `#`; or of such lines."""
    written = lines(Path(given)) if isinstance(given, str | os.PathLike) else map(str, given)
    return [entry for line in written if (entry := re.sub(r"(?:^|\s)#.*", "", line).strip().strip('",;'))]


def is_study(path: Path) -> bool:
    if not path.is_file():
        return False
    with open_binary(path) as file:
        return file.read(15) == b"SQLite format 3"


def check_replaceable(path: Path, signature: bytes, remedy: str) -> None:
    """Where assay chose a file's name, it replaces only its own: one with the pattern `signature` near its start."""
    try:
        with path.open("rb") as file:
            start = file.read(4096)
    except OSError:
        return  # nothing is there; or else `write_file` will say what is wrong
    if not re.search(signature, start):
        raise AssayError(f"{path}: assay did not write this file, and will not replace it. {remedy}")


def write_file(path: PathLike, content: Iterable[str] | bytes) -> Path:
    """Write all of `content` or nothing: a file that was there stays whole until the new one is."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise AssayError(f"{target}: this is not a plain file. Name a file to write.")
    partly = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if is_study(target):
            raise AssayError(f"{target}: this is a study, and would be lost. Name another file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with gzip.open(partly, "wb") if target.suffix == ".gz" else partly.open("wb") as file:
                for piece in [content] if isinstance(content, bytes) else map(str.encode, content):
                    file.write(piece)
            partly.replace(target)
        finally:
            partly.unlink(missing_ok=True)
    except OSError as error:
        raise AssayError(f"{target}: cannot be written ({error.strerror}). Name another place.") from error
    return target
