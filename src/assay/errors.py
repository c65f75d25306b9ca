"""The errors that assay raises on purpose, and the wording that their messages share."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple


class AssayError(Exception):
    """Bad input or usage. The message gives the cause and the remedy, and is shown with no traceback."""


class Stopped(AssayError):
    """A job ended early, at a cap or because the server is down. What it did is kept."""


class Conflict(AssayError):
    """Someone saved another version first. Nothing was changed."""

    def __init__(self, message: str, held: object = None) -> None:
        super().__init__(message)
        self.held = held


class Place(NamedTuple):
    """Where something was read: a file, and a line counted from 1 (0 for the file as a whole)."""

    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def error(self, message: str) -> AssayError:
        return AssayError(f"{self}: {message}")


@contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Around the imports of an optional library."""
    try:
        yield
    except ImportError as error:
        raise AssayError(
            f"{what} needs {error.name or extra}, which is not installed. "
            f"In assay's folder, run: pip install '.[{extra}]'"
        ) from error


def check_runs(names: Iterable[str | None], known: Collection[str], having: str = "answers") -> None:
    if unknown := sorted({name for name in names if name is not None}.difference(known)):
        raise AssayError(
            f"No run named {unknown[0]!r} has {having}. Choose from: {some(known, 20) or 'none'}."
        )


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 topic`, `2,000 topics`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def those_with_any(counts: Mapping[str, int]) -> str:
    """`, 3 failed`, for each count that is not 0."""
    return "".join(f", {count:,} {what}" for what, count in counts.items() if count)


def all_of(names: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def some(names: Iterable[str], limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = list(names)
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more
