"""What the layer check cannot see."""

import re
from pathlib import Path

from tests.studies import SOURCE, changed_copy, run_in

BREVITY = """name = "brevity"
task = "Is the answer long?"
fields = ["answer"]
unit = "answer"
better = "lower"
default = true
measures = [{ name = "Long", about = "The share of long answers." }]
labels = [{ value = 0, name = "short", definition = "Brief." }, { value = 1, name = "long", definition = "Not." }]
"""
METHOD = """from assay.judges.local.method import Method
from assay.records import Label

def label(profile, items):
    return [Label(int(len(item["answer"]) > 20)) for item in items]

METHOD = Method(label, version=1, models=(), calibrations=())
"""


def test_a_new_built_in_rubric_needs_only_its_file_and_its_method():
    copy = changed_copy({"rubrics/brevity.toml": BREVITY, "judges/local/rubrics/brevity.py": METHOD})
    code = """import assay
study = assay.Study("s.db")
answers = {"terse": "Air.", "wordy": "It is so because of the air."}
study.add(answers=[{"run": run, "question": "Why?", "answer": text} for run, text in answers.items()])
board = study.evaluate(report=True).leaderboard
print(board.measures[0], *board.runs, board.score("wordy", "Long").value)"""
    assert run_in(copy, code) == "Long terse wordy 1.0"
    assert "The share of long answers." in Path("s.html").read_text()


def test_only_rubrics_and_units_tell_one_kind_from_another():
    guesses = re.compile(r"rubric(\.name)? [=!]= ['\"]|rubric\.name [=!]= |in [\w.]*rubric\.fields")
    sorting = re.compile(r"isinstance\([^()]*(Judge|Cascade)\b")
    for path in SOURCE.rglob("*.py"):
        text, name = path.read_text("utf-8"), path.relative_to(SOURCE).as_posix()
        assert name.startswith(("rubrics/", "data/units/")) or not guesses.search(text), name
        assert name == "judges/cascade.py" or not sorting.search(text), name


def test_the_tree_can_be_seen_at_a_glance():
    assert len(list(SOURCE.glob("*/__init__.py"))) <= 10
    assert len(list(SOURCE.glob("[a-z]*.py"))) <= 6
