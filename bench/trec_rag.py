"""From nothing to a report on the TREC RAG 2024 study, and how its ranking agrees with NIST's.

python -m bench.trec_rag [FOLDER] [--judge local] [--keep STUDY]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import kendalltau

from assay import Study


def timed(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def table(study, measure, runs, topics):
    board = study.score(measure, per_topic=True)
    return np.array(
        [[s.value if (s := board.find(run, measure, t)) else np.nan for t in topics] for run in runs], float
    )


def main(data, judge, folder, keep):
    inputs = {"topics": data / "topics.tsv", "passages": data / "passages.jsonl", "answers": data / "answers"}
    ours, nist = Study(keep or folder / "ours.db"), Study(folder / "nist.db")
    command = [sys.executable, "-m", "assay", "eval", str(ours.path), "--judge", judge]
    command += [f"--{name}={path}" for name, path in inputs.items()]
    first, second = timed(command), timed(command)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(
        f"first run {first:.0f} s, peak {peak:.2f} GB; second run {second:.1f} s, {first / second:.0f} times as fast"
    )

    nist.add(**inputs, labels=data / "nist", by="nist")
    runs = nist.score("V_strict").runs
    topics = [line.split("\t")[0] for line in inputs["topics"].read_text().splitlines()] + ["all"]
    truth = table(nist, "V_strict", runs, topics)
    for measure in ("V_strict", "Pourpre", "Length"):
        taus = [
            kendalltau(a, b, nan_policy="omit")[0]
            for a, b in zip(table(ours, measure, runs, topics).T, truth.T, strict=True)
        ]
        between, within = taus[-1], np.nanmean(taus[:-1])
        print(
            f"{measure:9} against NIST's V_strict: tau {between:.3f} between runs, {within:.3f} within topics"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default="../shared/data/trec-rag-2024")
    parser.add_argument("--judge", default="local")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options.data, options.judge, Path(scratch), options.keep)
