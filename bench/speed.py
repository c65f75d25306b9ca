"""Today's local judge beside that of 0.1.0, in one run. Each time is of a whole command, with the models downloaded."""

import json
import random
import sys
import tempfile
from pathlib import Path

from bench.measuring import measured
from bench.release import python
from fit.sets import GOLD, rows_of

ANSWERS = 100
TREC = GOLD.parent / "trec-rag-2024"


def timed(is_release, arguments):
    return measured("-m", "assay", *arguments, python=python() if is_release else [sys.executable])


def labelling(rubric, items, path):
    path.write_text("".join(json.dumps(item) + "\n" for item in items))
    return ["label", rubric, path]


def rows():
    chance = random.Random(0)
    assignments = rows_of(GOLD, "assignment/trec-rag-2024")
    answers = set(chance.sample(sorted({(row["run"], row["topic"]) for row in assignments}), ANSWERS))
    assignments = [row for row in assignments if (row["run"], row["topic"]) in answers]
    answers = [
        row
        for name in ("qa", "summary", "data2txt")
        for row in rows_of(GOLD, f"hallucination/ragtruth-{name}")[:36]
    ]
    inputs = [f"--topics={TREC}/topics.tsv", f"--passages={TREC}/passages.jsonl", f"--answers={TREC}/answers"]
    yield "Work", "0.1.0", "`local`", "Times as fast", "Peak memory"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        first_use = labelling("relevance", [{"question": "Why?", "passage": "So."}], folder / "first.jsonl")
        assign = labelling("assignment", assignments, folder / "assignment.jsonl")
        check = labelling("hallucination", answers, folder / "hallucination.jsonl")
        works = {
            f"`assignment`, {len(assignments):,} items": lambda study: assign,
            f"`hallucination`, {len(answers)} answers": lambda study: check,
            "A whole TREC evaluation": lambda study: ["eval", folder / study, *inputs],
        }
        for is_release in (True, False):  # graphs are built once, which is not what is timed
            for arguments in (first_use, labelling("assignment", assignments[:50], folder / "few.jsonl")):
                timed(is_release, arguments)
        for work, arguments in works.items():
            before, _ = timed(True, arguments("before.db"))
            now, memory = timed(False, arguments("now.db"))
            yield work, f"{before:.0f} s", f"{now:.0f} s", f"{before / now:.1f}", f"{memory:.2f} GB"
