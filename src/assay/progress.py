"""Progress bars and notices. Both go to standard error, so that standard output holds results alone."""

import logging
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("assay")

SECONDS_BETWEEN_LINES = 15

_ROW = re.compile(r"\A(?P<file>(?:(?!: ).)+?)(?::\d+|, row \d+ \(position \d+\))(?=: )")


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
    """A line now and then, for logs and notebooks."""
    done, shown = 0, time.monotonic()

    def advance(units: int) -> None:
        nonlocal done, shown
        done += units
        if time.monotonic() - shown >= SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            print(f"{title}: {done:,} of {total:,}", file=sys.stderr, flush=True)

    yield advance


@contextmanager
def each_notice_once() -> Iterator[None]:
    """Hold back notices until the end. One that many rows of a file would get is then given once, with their count."""
    held: dict[object, list[logging.LogRecord]] = {}
    thread = threading.get_ident()

    def hold(record: logging.LogRecord) -> bool:
        place = _ROW.match(message := record.getMessage())
        if record.thread == thread:
            held.setdefault((place["file"], record.pathname, record.lineno) if place else message, []).append(
                record
            )
        return record.thread != thread

    log.addFilter(hold)
    try:
        yield
    finally:
        log.removeFilter(hold)
        for first, *more in held.values():
            others = f" and {len(more):,} more" if more else ""
            log.log(first.levelno, _ROW.sub(rf"\g<0>{others}", first.getMessage(), count=1))
