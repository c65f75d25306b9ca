"""The examples in docs/extending.md work as they are written, in a copy of the package."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from assay import Study
from tests.studies import changed_copy, write

GUIDE = Path(__file__).parents[1] / "docs/extending.md"


def test_a_rubric_a_measure_and_a_profile_can_be_added():
    replies = {
        "sure": "It is the air. Air scatters blue light.",
        "unsure": "Maybe air, perhaps. I am not sure.",
    }
    rows = [{"run": run, "question": "Why is the sky blue?", "answer": text} for run, text in replies.items()]
    Study("study.db").add(answers=rows)
    package = changed_copy({})

    def run(line):
        command = [sys.executable, "-m", *shlex.split(line)]
        return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(package)}, text=True)

    def scores(options):
        printed = run(f"assay score study.db {options} --format jsonl")
        return {row["run_id"]: row["value"] for row in map(json.loads, printed.splitlines())}

    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", GUIDE.read_text("utf-8"), re.S | re.M):
        if language == "sh":
            printed = [run(line) for line in code.splitlines()]
        elif language == "json":
            write("acme.json", code)
        else:  # the first line is a comment that ends with the file's path
            name = code.splitlines()[0].split()[-1].replace("src/", f"{package}/")
            with Path(name).open("a", encoding="utf-8") as file:
                file.write(code)
    assert scores("-m Evasive") == {"sure": 0, "unsure": 1}
    assert scores("-m Sentences") == {"sure": 2, "unsure": 2}
    exported = json.loads(printed[-1])
    assert (exported["topic_id"], exported["answer"]) == ("1", "Air scatters blue light.")
    assert exported["contexts"][0]["text"] == "Air scatters blue light most."

    Path("hedging.toml").rename(package / "assay/rubrics/hedging.toml")
    Path("study.db").unlink()
    Study("study.db").add(answers=rows)
    run("assay judge study.db hedging")
    assert scores("-m Evasive --by local") == {"sure": 0, "unsure": 1}
