"""Earlier commits as baselines, run from this repository's history."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from assay.records import digest_of
from assay.settings import cache_folder
from bench.measuring import scratch
from fit.sets import read_rows

FIRST, PREVIOUS = "5378fd3", "639e5a3"  # release 0.1.0, and the last one before the verifier
ROOT = Path(__file__).parents[1]


def checkout(commit):
    return cache_folder() / f"release-{commit}"


@cache
def python(commit):
    """Return the start of a command line for a Python that imports that commit's package."""
    folder = checkout(commit)
    if not (folder / "fit").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", commit, "src", "fit"], cwd=ROOT)
        subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
    if not (folder / "libraries").exists():
        install = ["pip", "install", "--quiet", "--target", folder / "libraries", "charset-normalizer"]
        subprocess.run([sys.executable, "-m", *install], check=True)
    paths = os.pathsep.join(str(folder / name) for name in ("src", "libraries"))
    return ["env", f"PYTHONPATH={paths}", sys.executable]


def labelled(rubric, items):
    """Return the items with the labels of PREVIOUS's local judge. They are kept in the cache folder."""
    path = cache_folder() / "baselines" / f"{digest_of([PREVIOUS, rubric, items])}.jsonl"
    if not path.exists():
        (given := scratch() / "items.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
        done = subprocess.run(
            [*python(PREVIOUS), "-m", "assay", "label", rubric, given], stdout=subprocess.PIPE
        )
        if not done.stdout:
            raise SystemExit(f"{PREVIOUS} labelled nothing.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(done.stdout)
    return read_rows(path)
