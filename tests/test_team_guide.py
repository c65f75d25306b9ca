"""docs/guide-team.md, from top to bottom. The writer of questions is scripted, and the judge is the real one."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from rigs.chat_server import says
from tests.studies import write

GUIDE = Path(__file__).parents[1] / "docs/guide-team.md"
FACTS = {
    "The hotel limit for domestic travel is 180 euros.": (
        "What is the hotel limit for domestic travel?",
        "180 euros",
    ),
    "Backups of customer workspaces are kept for 35 days.": (
        "How long are backups of customer workspaces kept?",
        "35 days",
    ),
    "The free trial of the Team plan lasts 14 days.": (
        "How long does the free trial of the Team plan last?",
        "14 days",
    ),
    "The head office of the company is in Lisbon.": (
        "In which city is the head office of the company?",
        "Lisbon",
    ),
    "Every password must have a length of 12 characters.": (
        "How many characters must every password have?",
        "12",
    ),
    "The discount for registered charities is 40 percent.": (
        "What is the discount for registered charities?",
        "40 percent",
    ),
    "The notice period for a yearly contract is 3 months.": (
        "What is the notice period for a yearly contract?",
        "3 months",
    ),
    "The largest file that can be uploaded is 5 gigabytes.": (
        "What is the largest file that can be uploaded?",
        "5 gigabytes",
    ),
}


def write_question(asked):
    question, key = next(
        pair for fact, pair in FACTS.items() if fact in asked.body["messages"][-1]["content"]
    )
    return says({"question": question, "key": key})


def test_the_guide_runs(assay, server):
    Path("documents").mkdir()
    for number, fact in enumerate(FACTS):
        write(f"documents/{number}.md", fact)
    server.script, printed, shown = write_question, [], ""

    def run(line, status=0):
        program, *arguments = shlex.split(line.replace("$GITHUB_STEP_SUMMARY", "summary.md"))
        if program == "assay":
            printed.append(assay(*arguments, status=status).out)
        else:
            subprocess.run([program, *arguments], check=True)

    for language, code in re.findall(
        r"^```(\w*)\n(.*?)^```", GUIDE.read_text("utf-8"), re.DOTALL | re.MULTILINE
    ):
        if language == "sh":
            for line in code.splitlines():
                run(line)
        elif language == "python":
            write(code.split()[1], code)
        elif language == "yaml":
            for line in re.findall(r"- run: (assay .*)", code):
                run(line, status=int(" gate " in line))
            command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_quality.py"]
            tested = subprocess.run(
                command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": "."}
            )
            assert "AssertionError: candidate fails the gate: worse" in tested.stdout
        else:
            shown = code
    assert any(" ".join(shown.split()) in " ".join(text.split()) for text in printed)
    assert "The worst changes" in Path("summary.md").read_text()
    assert "candidate is now main" in printed[-1]
