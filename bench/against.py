"""Time `add` and `report` on the large study of bench/size.py, in this checkout and in another, in one run.

    git worktree add ../other COMMIT
    python -m bench.against ../other/src

The libraries that the other checkout needs must be installed. Each checkout makes and labels a study of its own.
"""

import sys

from bench.measuring import measured, scratch
from bench.size import INPUTS, LABEL, RUNS, write_inputs
from fit.sets import ROOT


def costs(source, inputs):
    python, study = ["env", f"PYTHONPATH={source}", sys.executable], scratch() / "study.db"
    flags = [f"--{name}={inputs / name}" for name in INPUTS]
    added = measured("-m", "assay", "add", study, *flags, python=python)
    measured("-c", LABEL, study, python=python)
    return {"add": added, "report": measured("-m", "assay", "report", study, python=python)}


if __name__ == "__main__":
    folder = scratch()
    write_inputs(folder, RUNS[-1])
    theirs, ours = (costs(source, folder) for source in (sys.argv[1], ROOT / "src"))
    for command, (seconds, gigabytes) in ours.items():
        ratio = theirs[command][0] / seconds
        print(f"{command}: {ratio:.2f} times as fast, in {seconds:.1f} s and {gigabytes:.2f} GB")
