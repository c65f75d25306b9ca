"""A lock allows one job at a time on a study, so that no item is paid for twice."""

from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock, Timeout

from assay.errors import AssayError
from assay.records import digest_of


def job_lock(study: Path) -> AbstractContextManager[object]:
    """Take the study's lock for a `with` block. The operating system frees it if the process is killed."""
    lock = FileLock(Path(gettempdir(), f"assay-{digest_of(str(study.resolve()))}.lock"), mode=0o666)
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        raise AssayError(f"{study}: another job is judging this study. Let it finish, or stop it.") from None
