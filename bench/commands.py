"""Time each command, and its call in Python, on a study and on one with ten times the topics or the runs.

The studies are generated tables, as a product team would export them: each row has a system, a question, an answer,
two contexts, a reference answer, a category and a latency. A judge that guesses labels them, so no model is timed.
"""

import csv
import json
import logging
import random
import shutil
import time

from assay import Study
from bench.measuring import assay, measured, scratch
from bench.size import LABEL, WORDS

# Each command's arguments after STUDY, and the same call in Python.
CALLS = {
    "status": ([], lambda study: study.status()),
    "score": ([], lambda study: study.score()),
    "score --per-topic": (["--format", "csv"], lambda study: study.score(per_topic=True).render("csv")),
    "compare": ([], lambda study: study.compare()),
    "diff": (["r0", "r1"], lambda study: study.diff("r0", "r1")),
    "gate": (["--run", "r1", "--baseline", "r0"], lambda study: study.gate("r1", baseline="r0")),
    "trend": ([], lambda study: study.trend()),
    "plan": (["--pair", "r0", "r1"], lambda study: study.plan(pair=("r0", "r1"))),
    "medals": ([], lambda study: study.medals()),
    "failures": (["--run", "r0"], lambda study: study.failures("r0")),
    "audit": ([], lambda study: study.audit()),
    "report": ([], lambda study: study.report()),
    "eval": ([], lambda study: study.evaluate(report=True)),
    "export": (["table"], lambda study: study.export("table")),
    "search": (["--run", "bm25"], lambda study: study.search("bm25")),
    "sample": (["grade", "--budget", 100], lambda study: study.sample("grade", 100)),
    "remove": (["--run", "r0"], lambda study: study.remove("r0")),
}


def write_table(path, runs, topics):
    rng = random.Random(1)

    def text(words):
        return " ".join(rng.choices(WORDS, k=words)).capitalize() + "."

    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["system", "question", "ground_truth", "category", "answer", "contexts", "latency_ms"])
        for topic in range(topics):
            shared, contexts = [text(10), text(4), f"c{topic % 4}"], [text(70) for _ in range(4)]
            for run in range(runs):
                answer = " ".join(text(14) for _ in range(3))
                table.writerow(
                    [f"r{run}", *shared, answer, json.dumps(rng.sample(contexts, 2)), rng.randint(200, 3000)]
                )
    return path


def seconds_of(call, study):
    start = time.perf_counter()
    str(call(study))
    return time.perf_counter() - start


def times(runs, topics):
    """Yield each command's name, with its seconds and gigabytes as a command, and its seconds in Python."""
    folder = scratch()
    table, study = write_table(folder / "answers.csv", runs, topics), folder / "study.db"
    added = assay("add", study, "--answers", table)
    yield "add", (*added, seconds_of(lambda new: new.add(answers=table), Study(folder / "new.db")))
    measured("-c", LABEL, study)
    for name, (arguments, call) in CALLS.items():
        command, *flags = name.split()
        one, other = (shutil.copy(study, scratch()) for _ in range(2))
        yield (
            name,
            (*assay(command, one, *flags, *arguments, statuses=(0, 1)), seconds_of(call, Study(other))),
        )


def table(small, large):
    logging.getLogger("assay").setLevel(logging.ERROR)
    dict(times(2, 10))  # Python has then imported all that it needs
    few, many = dict(times(*small)), dict(times(*large))
    yield "Command", "Small", "Large", "Ratio", "In Python, small", "Large", "Ratio", "Peak memory"
    for name, (seconds, gigabytes, in_python) in many.items():
        cells = [
            (f"{less:.2f} s", f"{more:.1f} s", f"{more / less:.1f}")
            for less, more in ((few[name][0], seconds), (few[name][2], in_python))
        ]
        yield f"`{name}`", *cells[0], *cells[1], f"{gigabytes * 1024:.0f} MB"


def by_topics():
    return table((6, 250), (6, 2500))


def by_runs():
    return table((50, 30), (500, 30))
