"""Small model-written studies, and a judge that needs no model."""

import json
import os
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

from assay import Failure, Judge, Label, Study
from assay.judges.local import LocalJudge
from assay.models.local.hub import Model
from assay.rubrics import load_rubric
from assay.text.terms import terms

SMALL_CLASSIFIER = Model(
    "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33", "262ae02f29173eec1c250f90804dc7edc677dcff"
)

TOPICS = "t\tWhy is the sky blue?\nu\tWhat do bees make?\n"
PASSAGES = [
    {"id": "sky", "text": "Air molecules scatter blue light more than red light. Sunsets look red."},
    {"id": "bee", "text": "Bees make honey from nectar. Bees also make wax."},
    {"id": "car", "text": "Cars need regular oil changes."},
]
NUGGETS = [
    {
        "qid": "t",
        "nuggets": [
            {"text": "Molecules scatter blue light", "importance": "vital"},
            {"text": "Sunsets look red", "importance": "okay"},
        ],
    },
    {
        "qid": "u",
        "nuggets": [
            {"text": "Bees make honey", "importance": "vital"},
            {"text": "Bees make wax", "importance": "vital"},
        ],
    },
]


def write(name, content):
    """Text as it is, and a list as JSON Lines."""
    text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
    Path(name).write_text(text, encoding="utf-8")
    return name


def rows(text):
    return [json.loads(line) for line in text.split("\n") if line]


def answer(run, topic, *sentences):
    """A submission's row. A sentence is its text followed by the passages that it cites."""
    references = list(dict.fromkeys(passage for _, *cited in sentences for passage in cited))
    body = [{"text": text, "citations": [references.index(p) for p in cited]} for text, *cited in sentences]
    return {"run_id": run, "topic_id": topic, "references": references, "answer": body}


ANSWERS = [
    answer("good", "t", ("Air molecules scatter blue light.", "sky", "car"), ("Sunsets look red.", "sky")),
    answer("good", "u", ("Bees make honey.", "bee"), ("Bees make wax.", "bee")),
    answer("poor", "u", ("Bees make honey.", "bee"), ("Wasps sting.", "car"), ("Hives hum.",)),
]


def small_study(path="s.db", answers=ANSWERS, nuggets=NUGGETS):
    study = Study(path)
    study.add(
        topics=write("topics.tsv", TOPICS),
        passages=write("passages.jsonl", PASSAGES),
        answers=write("answers.jsonl", answers),
        nuggets=write("nuggets.jsonl", nuggets) if nuggets else (),
    )
    return study


def value(study, run, measure, topic="all", **choices):
    return study.score(measure, per_topic=True, **choices).score(run, measure, topic).value


def default_judge(judge):
    """Name it in assay.toml, as a user would one that a module of theirs holds."""
    globals()["JUDGE"] = judge
    write("assay.toml", 'judge = "python:tests.studies:JUDGE"')
    return judge


class WordJudge(Judge):
    """The top label where the evidence holds all of the claim's terms, and the second where it holds some."""

    name, is_general = "local", True

    def __init__(self):
        self.version, self.fails_on, self.stops_after, self.asked = 1, None, None, []

    def named(self, name):
        self.name = name
        return self

    def settings(self, rubric):
        return {"version": self.version}

    def batch_size(self, rubric):
        return 1

    def judge(self, rubric, items):
        if len(self.asked) == self.stops_after:
            raise KeyboardInterrupt
        self.asked += items
        return [self._outcome(rubric, item) for item in items]

    def _outcome(self, rubric, item):
        claim = item.get("nugget") or item.get("sentence") or item["question"]
        evidence = item.get("passage") or item["answer"]
        if self.fails_on and self.fails_on in claim:
            return Failure("unreadable", "The reply was no verdict.")
        held = [term in terms(evidence) for term in terms(claim)]
        return Label(rubric.values[-1 if all(held) else int(any(held))], evidence=evidence.split(". ")[0])


class ToldJudge(WordJudge):
    """Gives the label that an answer begins with, and marks it for an expert if it holds a question mark."""

    def _outcome(self, rubric, item):
        return Label(int(item["answer"][0]), review="?" in item["answer"])


def told_study(rubric, **runs):
    """Each run is a list of answers for the ToldJudge, one for each topic. None is a topic that it was not asked."""
    table = [
        {
            "run": run,
            "id": f"t{at}",
            "question": f"Question {at}?",
            "answer": str(text),
            "contexts": ["A passage."],
        }
        | {"ground_truth": "The key"}
        for run, texts in runs.items()
        for at, text in enumerate(texts)
        if text is not None
    ]
    study = Study("s.db")
    study.add(answers=write("table.jsonl", table))
    study.judge(rubric)
    return study


def quiz_rows(run, answers, start=0, **columns):
    """A table's rows for `says_right`, with a question for each answer. None is a row whose call failed."""
    return [
        {"system": run, "question": f"Which is number {at}?", "ground_truth": f"key {at}"}
        | ({"answer": "", "error": "timeout"} if text is None else {"answer": text and f"{text} {run} {at}"})
        | columns
        for at, text in enumerate(answers, start)
    ]


def says_right(item):
    """A grader that fails on an answer that says "long"."""
    if "long" in item["answer"]:
        raise ValueError("too long")
    return 5 if "right" in item["answer"] else 3


def quiz_study(*tables, path="s.db", grader=says_right):
    study = Study(path)
    for table in tables:
        study.add(answers=table)
    study.judge("grade", grader)
    return study


def filled(sheet, label):
    """The sheet, with `label(row)` in each row."""
    return write("filled.jsonl", [row | {"label": label(row)} for row in rows(Path(sheet).read_text())])


def qrels(grades):
    return write("qrels.txt", "".join(f"t 0 p{at} {grade}\n" for at, grade in enumerate(grades)))


def ranked(passages):
    study = Study("s.db")
    lines = "".join(f"t Q0 p{at} {at + 1} {-at} r\n" for at in range(passages))
    study.add(rankings=write("run.txt", lines), depth=passages)
    return study


PROSE = (
    "The bridge opened in 1932, after eight years of work. It joined the two halves of the city for the first time. "
    "Ferries had carried everyone until then, and most of them soon closed. Today it takes trains, cars and bicycles."
)


def judged(rubric, *items):
    return LocalJudge().judge(
        load_rubric(rubric), [{"question": "What is known of the bridge?"} | item for item in items]
    )


HOW_MANY = "How many neutrons does uranium-238 have?"


def grade(*items):
    rubric = load_rubric("grade")
    return LocalJudge().judge(rubric, list(items))


QUESTIONS = """id,question,answer,Difficulty,Format
1,How many legs has a spider?,8,Easy,Short
2,What is the symbol of iron?,Fe,Easy,Short
3,Why do leaves fall?,To save water in winter,Hard,Open
"""


SOURCE = Path(files("assay"))


def changed_copy(changes):
    """The package in a folder of its own. Each change is a file's new text, or a function of its old one."""
    shutil.rmtree("copy", ignore_errors=True)
    shutil.copytree(SOURCE, "copy/assay", ignore=shutil.ignore_patterns("__pycache__"))
    for name, change in changes.items():
        path = Path("copy/assay", name)
        write(path, change(path.read_text("utf-8")) if callable(change) else change)
    return Path("copy")


def run_in(folder, code):
    """What the code prints in a new process, with `folder` first on its path."""
    variables = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.check_output([sys.executable, "-c", code], env=variables, text=True).strip()


def call(name, **arguments):
    """A step in which a tool was called, and gave a result."""
    return {"kind": "tool", "name": name, "input": arguments, "result": f"{name} has run."}


def agent_study(**runs):
    """Each run is a list of the further columns of its rows, one for each topic."""
    study = Study("s.db")
    study.add(
        answers=[
            {"run": run, "id": f"t{at}", "question": f"Question {at}?", "answer": "An answer."} | columns
            for run, table in runs.items()
            for at, columns in enumerate(table)
        ]
    )
    return study
