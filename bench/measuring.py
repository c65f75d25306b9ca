"""Time and peak memory of a command in a process of its own, and a folder to work in."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def scratch():
    """A new folder, which goes when the process ends."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
    return Path(folder)


def measured(*command, python=(sys.executable,)):
    """Seconds, and gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [*python, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"This failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def assay(*arguments):
    return measured("-m", "assay", *arguments)
