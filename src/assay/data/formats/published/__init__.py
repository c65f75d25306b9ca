"""Downloads the benchmarks that can be named in place of a file. A TOML file in this folder describes each."""

import hashlib
from functools import cache
from pathlib import Path

from msgspec import Struct, toml

from assay.data.formats.files import PathLike, write_file
from assay.errors import AssayError
from assay.models.network import describe_connection_error
from assay.progress import log
from assay.settings import cache_folder
from assay.wording import argument

MAX_BENCHMARK_BYTES = 50_000_000
TIMEOUT_SECONDS = 60

_FOLDER = Path(__file__).parent


class Published(Struct, frozen=True):
    url: str
    sha256: str
    domain: str
    credit: str
    also: tuple[str, ...] = ()  # the hashes of its other files


@cache
def published() -> dict[str, Published]:
    return {path.stem: toml.decode(path.read_bytes(), type=Published) for path in _FOLDER.glob("*.toml")}


def topics_file(name: PathLike) -> PathLike:
    """Return the file of the benchmark that `name` names, which is downloaded once; or else `name` itself."""
    benchmark = published().get(str(name).lower())
    if not benchmark or Path(name).is_file():
        return name
    path = cache_folder() / "benchmarks" / benchmark.url.rpartition("/")[2]
    if not (path.is_file() and _sha256(path.read_bytes()) == benchmark.sha256):
        write_file(path, _download(benchmark))
    log.info(benchmark.credit)
    return path


def errata_file(name: PathLike) -> Path:
    ours = _FOLDER / f"{str(name).lower()}-errata.csv"
    return ours if not Path(name).is_file() and str(name).lower() in published() else Path(name)


def domain_of(path: Path) -> str:
    """Return the domain of a published benchmark's file, or an empty string for any other file."""
    digest = _sha256(path.read_bytes()) if path.stat().st_size < MAX_BENCHMARK_BYTES else ""
    return next((b.domain for b in published().values() if digest in (b.sha256, *b.also)), "")


def _download(benchmark: Published) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    by_hand = f"Download the file yourself, and give its path with {argument('topics')}."
    log.info(f"Downloading {benchmark.url}. This happens once.")
    try:
        with urlopen(benchmark.url, timeout=TIMEOUT_SECONDS) as response:
            content: bytes = response.read(MAX_BENCHMARK_BYTES)
    except (OSError, HTTPException, ValueError, OverflowError) as error:
        raise AssayError(
            f"Could not download {benchmark.url}: {describe_connection_error(error)} {by_hand}"
        ) from None
    if _sha256(content) != benchmark.sha256:
        raise AssayError(
            f"{benchmark.url} is not the file that was published: its SHA-256 is {_sha256(content)}, "
            f"not {benchmark.sha256}. Nothing was kept. If the authors have revised it: {by_hand.lower()}"
        )
    return content


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
