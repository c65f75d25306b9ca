"""Reads the model-written test cases in data/cases, on which nothing is trained. `want` lists the accepted labels."""

import csv

from assay import label
from fit.sets import OURS, read_rows

CASES = OURS / "cases"


def cases_of(name: str) -> list[dict]:
    """Read FOLDER/RUBRIC, where the folder is `brief`, `written`, `reported`, `science`, `medicine` or `languages`."""
    folder, _, rubric = name.partition("/")
    if folder == "science":
        return [case | {"want": [case["gold"]]} for case in read_rows(CASES / "grades.jsonl")]
    if folder == "medicine":
        questions, answers = (
            _table(CASES / f"written/medicine-{part}.csv") for part in ("questions", "answers")
        )
        by_id = {row["id"]: {"question": row["question"], "references": [row["answer"]]} for row in questions}
        wants = {True: [5], False: [1, 2, 3, 4]}
        return [
            by_id[row["id"]] | {"answer": row["answer"], "want": wants[row["run"] == "all-right"]}
            for row in answers
        ]
    if folder == "languages":
        wants = {
            "grade": {"right": [5], "wrong": [1, 2, 3, 4]},
            "hallucination": {"right": [0], "wrong": [1]},
            "declining": {"right": [0], "declines": [1]},
        }
        return [
            case
            | {"answer": case[kind], "references": [case["key"]], "passages": [case["passage"]], "want": want}
            for case in read_rows(CASES / "languages.jsonl")
            for kind, want in wants[rubric].items()
        ]
    return read_rows(CASES / f"{name}.jsonl")


def failed(name: str, judge: str = "local", cases: list[dict] | None = None) -> list[dict]:
    """Return the cases that the judge gets wrong, each with its label."""
    labelled = label(name.partition("/")[2], cases or cases_of(name), judge)
    return [case for case in labelled if case["label"] not in case["want"]]


def _table(path) -> list[dict]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines(keepends=True)))
