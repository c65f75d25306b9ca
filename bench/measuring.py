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
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""


def scratch():
    """Return a new folder, which is removed when the process ends."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
    return Path(folder)


def measured(*command, python=(sys.executable,), statuses=(0,)):
    """Return the seconds and the gigabytes that Python takes with these arguments."""
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *python, *map(str, command)], capture_output=True, text=True
    )
    if done.returncode not in statuses or "Traceback" in done.stderr:
        raise SystemExit(f"This failed: {command}\n{done.stderr}")
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 2**20


def assay(*arguments, statuses=(0,)):
    return measured("-m", "assay", *arguments, statuses=statuses)
