"""`assay diff` against `assay score`, on 2 runs and 5,000 topics. Labels are random, so most topics change."""

import tempfile
from pathlib import Path
from statistics import median

from bench.many_topics import make_study
from bench.measuring import assay

ROUNDS = 3

if __name__ == "__main__":
    for kind, measure in (("graded", "Correct"), ("cited", "V_strict")):
        with tempfile.TemporaryDirectory() as scratch:
            study = make_study(Path(scratch), kind, 5000)
            commands = {
                "score": ["score", study],
                "score on one measure": ["score", study, "-m", measure],
                "diff": ["diff", study, "a", "b"],
                "diff as JSON Lines": ["diff", study, "a", "b", "--format", "jsonl"],
            }
            rounds = [[assay(*command)[0] for command in commands.values()] for _ in range(ROUNDS)]
        seconds = dict(zip(commands, map(median, zip(*rounds, strict=True)), strict=True))
        for name, taken in seconds.items():
            print(f"{kind}, {name}: {taken:.2f} s, {taken / seconds['score']:.2f} times score", flush=True)
