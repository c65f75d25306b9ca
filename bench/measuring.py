"""Time and peak memory of a command in a process of its own, and a folder to work in."""

import atexit
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# Linux counts a parent's peak memory as its child's too, so a small process starts the command.
_MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def scratch():
    """A new folder, which goes when the process ends."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
    return Path(folder)


def measured(*command, python=(sys.executable,)):
    """Seconds, and gigabytes."""
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *python, *map(str, command)], capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"This failed: {command}\n{done.stderr}")
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 2**20


def assay(*arguments):
    return measured("-m", "assay", *arguments)
