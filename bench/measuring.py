"""Time and peak memory of a command in a process of its own."""

import os
import subprocess
import sys
import time


def measured(*command):
    """Seconds, and gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"This failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def assay(*arguments):
    return measured("-m", "assay", *arguments)
