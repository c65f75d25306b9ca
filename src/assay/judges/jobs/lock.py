"""A lock that allows one job at a time on a study, so that no item is paid for twice."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock, Timeout

from assay.errors import AssayError
from assay.records import digest_of


@contextmanager
def job_lock(study: Path) -> Iterator[None]:
    # The system frees the lock when its process dies, so a kill leaves none behind.
    lock = FileLock(Path(gettempdir(), f"assay-{digest_of(str(study.resolve()))}.lock"), mode=0o666)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise AssayError(f"{study}: another job is judging this study. Let it finish, or stop it.") from None
    try:
        yield
    finally:
        lock.release()
