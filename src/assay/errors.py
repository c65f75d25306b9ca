"""assay raises these errors on purpose, and shows them with no traceback."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from assay.wording import some


class AssayError(Exception):
    """The input or the usage was bad. The message gives the cause and the remedy."""


class Stopped(AssayError):
    """A job ended early, at a cap or because the server is down. What it did is kept."""


class Conflict(AssayError):
    """Someone saved another version first. Nothing was changed."""

    def __init__(self, message: str, held: object = None) -> None:
        super().__init__(message)
        self.held = held


class Place(NamedTuple):
    """A place is a file and a line in it, counted from 1. Line 0 stands for the whole file."""

    file: str
    line: int = 0
    is_row: bool = False  # of rows in memory, for which `file` is the argument's name
    sheet: str = ""  # where several of a workbook's are read

    def __str__(self) -> str:
        if self.is_row:
            return f"{self.file}, row {self.line} (position {self.line - 1})"
        file = f"{self.file} ({self.sheet})" if self.sheet else self.file
        return f"{file}:{self.line}" if self.line else file

    def error(self, message: str) -> AssayError:
        return AssayError(f"{self}: {message}")


@contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Turn a failed import of an optional library into an error that says which extra to install."""
    try:
        yield
    except ImportError as error:
        raise AssayError(
            f"{what} needs {error.name or extra}, which is not installed. "
            f"In assay's folder, run: pip install '.[{extra}]'"
        ) from error


def check_run_name(name: str) -> None:
    if not (name.strip() and name.isprintable()):
        raise AssayError("Give one line of text as the run's name.")


def check_runs(names: Iterable[str | None], known: Collection[str], having: str = "answers") -> None:
    if unknown := sorted({name for name in names if name is not None}.difference(known)):
        raise AssayError(
            f"No run named {unknown[0]!r} has {having}. Choose from: {some(known, 20) or 'none'}."
        )
