"""Peak memory on 2 runs and 5,000 topics, against the same command on 50. Labels are random, and 300 are people's.

"Graded" has short answers with keys. "Cited" has 8 cited sentences of 20 words an answer, and 10 nuggets a topic.
"""

import json
import random

from bench.measuring import assay, measured, scratch
from bench.size import LABEL, WORDS

COMMANDS = (["report"], ["report", "--corrected"], ["compare", "--corrected"], ["eval"])


def make_study(folder, kind, topics):
    chance, study = random.Random(0), folder / "study.db"

    def text(words):
        return " ".join(chance.choices(WORDS, k=words)).capitalize() + "."

    def add(option, rows):
        (file := folder / f"{option}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        assay("add", study, f"--{option}", file)

    ids = [(run, topic) for run in "ab" for topic in range(topics)]
    if kind == "graded":
        add("topics", ({"id": t, "question": text(8), "answer": text(3)} for t in range(topics)))
        add("answers", ({"run": run, "id": t, "answer": text(30)} for run, t in ids))
    else:
        add("topics", ({"id": t, "question": text(8)} for t in range(topics)))
        add("passages", ({"id": f"p{t}-{p}", "text": text(60)} for t in range(topics) for p in range(2)))
        nuggets = ([{"text": text(8), "importance": "vital"} for _ in range(10)] for _ in range(topics))
        add("nuggets", ({"qid": t, "nuggets": listed} for t, listed in enumerate(nuggets)))
        bodies = ([{"text": text(20), "citations": [n % 2]} for n in range(8)] for _ in ids)
        add(
            "answers",
            (
                {"run_id": run, "topic_id": t, "references": [f"p{t}-0", f"p{t}-1"], "answer": body}
                for (run, t), body in zip(ids, bodies, strict=True)
            ),
        )
    measured("-c", LABEL, study)
    sheet = folder / "sheet.jsonl"
    assay("sample", study, "grade" if kind == "graded" else "assignment", "--budget", 300, "--output", sheet)
    add(
        "labels",
        (json.loads(line) | {"label": chance.choice([1, 2])} for line in sheet.read_text().splitlines()),
    )
    return study


def peaks(kind):
    studies = [make_study(scratch(), kind, topics) for topics in (50, 5000)]
    for name, *options in COMMANDS:
        few, many = (1024 * assay(name, study, *options)[1] for study in studies)
        yield f"{many:.0f} MB ({many / few:.1f})"


def rows():
    yield "Command", "Graded", "Cited"
    yield from zip(
        (f"`{' '.join(command)}`" for command in COMMANDS), peaks("graded"), peaks("cited"), strict=True
    )
