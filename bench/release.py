"""Release 0.1.0 as a baseline, run from this repository's history."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from assay.settings import cache_folder

COMMIT = "5378fd3"
ROOT = Path(__file__).parents[1]


def command(is_release):
    """The start of a command line for `assay`: the release's, or today's."""
    return [*(python() if is_release else [sys.executable]), "-m", "assay"]


def checkout():
    return cache_folder() / f"release-{COMMIT}"


@cache
def python():
    """The start of a command line for a Python that imports the release."""
    folder = checkout()
    if not (folder / "fit").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", COMMIT, "src", "fit"], cwd=ROOT)
        subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
    if not (folder / "libraries").exists():
        install = ["pip", "install", "--quiet", "--target", folder / "libraries", "charset-normalizer"]
        subprocess.run([sys.executable, "-m", *install], check=True)
    paths = os.pathsep.join(str(folder / name) for name in ("src", "libraries"))
    return ["env", f"PYTHONPATH={paths}", sys.executable]
