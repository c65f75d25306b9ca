"""The commands with the real local judge."""

import signal
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path

from assay import Study
from assay.ui.demo import demo_study
from tests.studies import rows, write


def test_the_demo_finds_each_systems_fault(assay):
    printed = assay("demo", "out").out
    headline = " ".join(printed.partition("\n\n")[0].split())
    assert "on key facts covered (V_strict)" in headline
    assert "thorough has the best" in headline or headline.startswith(
        "thorough is the best"
    )  # p is near 0.05
    assert "\n1  thorough " in printed
    assert len(printed.splitlines()) <= 60
    board = Study("out/demo.db").score()
    assert board.runs[0] == "thorough"
    assert min(board.runs, key=lambda run: board.score(run, "SupportP").value) == "embellisher"
    assert min(board.runs, key=lambda run: board.score(run, "nDCG@10").value) == "drifter"
    assert "model-written" in Path("out/report.html").read_text()
    again = assay("demo", "out").err
    assert again.count(": 0 judged") == again.count(" judged") == 19
    table = Study("out/table.db").score()
    assert (table.measures[0], table.runs[0]) == ("V_strict", "grounded")
    assert (
        table.score("grounded", "DeclinedRightly").value
        == 1
        > table.score("careless", "DeclinedRightly").value
    )
    assert table.runs[-1] == "paster"
    [pair] = Study("out/versions.db").compare().pairs
    assert (pair.better, pair.is_confirmed, pair.checked <= 20) == ("candidate", True, True)
    assert "blind checks by the model stand_in" in " ".join(printed.split())
    assert max(board.runs, key=lambda run: board.score(run, "Hallucination").value) == "embellisher"
    assert board.score("embellisher", "Stale").value > 0 == board.score("thorough", "Stale").value
    assert [standing.run for standing in Study("out/benchmark.db").medals().standings] == [
        "careful",
        "rambler",
        "guesser",
    ]


def test_the_examples_answers_keep_the_tracks_rules(assay):
    assert (
        assay("check", files("assay.ui.demo") / "example/answers", "--own-corpus").out.count(" 0 breaches")
        == 4
    )


def test_label_gives_the_same_rows_back(assay):
    passage = "Bees make honey from nectar. They store it in wax combs."
    items = [
        {"id": 1, "sentence": "Honey is made by bees from nectar.", "passage": passage, "Mine": [1]},
        {"id": 2, "sentence": "Volcanoes erupt molten rock.", "passage": passage},
        {"id": 3, "sentence": "", "passage": passage},
        {"id": 4, "sentence": "Bees hum.", "passage": None},
    ]
    labelled = rows(assay("label", "support", write("items.jsonl", items)).out)
    assert [item.items() <= row.items() for item, row in zip(items, labelled, strict=True)] == [True] * 4
    assert [row["label"] for row in labelled] == [2, 0, 0, None]
    assert [bool(row["error"]) for row in labelled] == [False, False, False, True]
    assert (len(labelled[0]["probabilities"]), labelled[3]["probabilities"]) == (3, None)
    keyed = write("keyed.jsonl", [{"question": "What is 6 times 7?", "key": "42", "answer": "42"}])
    assert rows(assay("label", "grade", keyed).out)[0]["label"] == 5
    assert "items.jsonl:1: there is no `question`" in assay("label", "relevance", "items.jsonl", status=2).err


def test_a_killed_job_keeps_its_labels_and_ends_like_an_unbroken_one():
    broken, whole = demo_study(Path("broken")), demo_study(Path("whole"))
    command = [sys.executable, "-m", "assay", "judge", str(broken.path), "support", "--judge", "local:fast"]
    job = subprocess.Popen([*command, "relevance"])
    while job.poll() is None and not any(coverage.labelled for coverage in broken.status().coverage):
        time.sleep(0.02)
    job.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))
    job.wait()
    assert sum(tally.kept for tally in broken.judge(["support", "relevance"], "local:fast")) > 0
    whole.judge(["support", "relevance"], "local:fast")
    assert broken.score(per_topic=True).scores == whole.score(per_topic=True).scores


def test_help_imports_nothing_heavy():
    code = "import sys, assay.ui.cli; print({'numpy', 'onnxruntime', 'rich', 'jinja2', 'openai'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
