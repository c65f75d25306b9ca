"""Progress bars and notices. Both go to standard error, so that standard output holds results alone."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

log = logging.getLogger("assay")

SECONDS_BETWEEN_LINES = 15

_PRINTING = threading.Lock()
_outputs: list[TextIO] = []  # standard output, once for each thread that has set it aside


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show how far a job has come. Call the yielded function with each number of units done."""
    with (_bar if sys.stderr.isatty() else _lines)(title, total) as advance:
        yield advance


@contextmanager
def _bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(title), total=total)
        yield lambda units: bar.advance(task, units)


@contextmanager
def _lines(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Print a line of progress now and then, for logs and notebooks."""
    done, shown = 0, time.monotonic()

    def advance(units: int) -> None:
        nonlocal done, shown
        done += units
        if time.monotonic() - shown >= SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            print(f"{title}: {done:,} of {total:,}", file=sys.stderr, flush=True)

    yield advance


def warn_of_row(place: object, message: str) -> None:
    """Warn about one row of a file. Within `each_notice_once`, like warnings are merged into one."""
    log.warning(f"{place}: {message}", extra={"place": place}, stacklevel=2)


@contextmanager
def each_notice_once() -> Iterator[None]:
    """Hold back notices until the end, so that `warn_of_row` gives each kind once for a file, with its count."""
    held: dict[object, list[logging.LogRecord]] = {}
    thread = threading.get_ident()

    def hold(record: logging.LogRecord) -> bool:
        place = getattr(record, "place", None)
        if record.thread == thread:
            held.setdefault((place.file, record.pathname, record.lineno) if place else id(record), []).append(
                record
            )
        return record.thread != thread

    log.addFilter(hold)
    try:
        yield
    finally:
        log.removeFilter(hold)
        for first, *more in held.values():
            if more:
                place = vars(first)["place"]
                first.msg = first.msg.replace(str(place), f"{place} and {len(more):,} more", 1)
            log.handle(first)


@contextmanager
def printing_aside() -> Iterator[None]:
    """Send what other code prints to standard error. Unlike `redirect_stdout`, threads may do so at the same time."""
    with _PRINTING:
        _outputs.append(_outputs[0] if _outputs else sys.stdout)
        sys.stdout = sys.stderr
    try:
        yield
    finally:
        with _PRINTING:
            output = _outputs.pop()
            sys.stdout = sys.stderr if _outputs else output
