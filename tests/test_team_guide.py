"""docs/guide-team.md, from top to bottom. The judge is the real one."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.studies import write

GUIDE = Path(__file__).parents[1] / "docs/guide-team.md"


def test_the_guide_runs(assay):
    printed, shown = [], ""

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
        else:
            shown = code
        if language == "python":
            command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_quality.py"]
            tested = subprocess.run(
                command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": "."}
            )
            assert "AssertionError: assistant-4 fails the gate: worse" in tested.stdout
    assert any(" ".join(shown.split()) in " ".join(text.split()) for text in printed)
    assert "The worst changes" in Path("summary.md").read_text()
    assert "assistant-4 is now the release" in printed[-2]
    assert (
        "Correct got worse in assistant-2" in printed[-1]
        and "Correct got better in assistant-4" in printed[-1]
    )
