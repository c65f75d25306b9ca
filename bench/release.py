"""Release 0.1.0 as a baseline, run from this repository's history."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from assay.settings import cache_folder

COMMIT = "5378fd3"
ROOT = Path(__file__).parents[1]


@cache
def command(is_release):
    """The start of a command line for `assay`: the release's, or today's."""
    if not is_release:
        return [sys.executable, "-m", "assay"]
    folder = cache_folder() / f"release-{COMMIT}"
    if not (folder / "libraries").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", COMMIT, "src"], cwd=ROOT)
        subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
        install = ["pip", "install", "--quiet", "--target", folder / "libraries", "charset-normalizer"]
        subprocess.run([sys.executable, "-m", *install], check=True)
    paths = os.pathsep.join(str(folder / name) for name in ("src", "libraries"))
    return ["env", f"PYTHONPATH={paths}", sys.executable, "-m", "assay"]
