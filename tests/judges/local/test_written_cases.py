"""Answers as chat models write them, from the shared cases. Nothing is trained or fitted on these."""

import csv
import json

import pytest

from tests.studies import grade, judged


@pytest.mark.parametrize("rubric", ["grade", "hallucination", "support"])
def test_nine_in_ten_are_right_and_no_false_5_is_unmarked(shared, rubric):
    lines = (shared / f"cases/written/{rubric}.jsonl").read_text("utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    labels = judged(rubric, *({name: case[name] for name in case if name != "want"} for case in cases))
    wrong = [label for case, label in zip(cases, labels, strict=True) if label.value not in case["want"]]
    assert len(wrong) <= round(0.1 * len(cases))
    assert not [label for label in wrong if label.value == 5 and not label.review]


def test_the_run_that_is_always_right_gets_the_5s(shared):
    questions, answers = (
        list(
            csv.DictReader(
                (shared / f"cases/written/medicine-{name}.csv").read_text("utf-8").splitlines(True)
            )
        )
        for name in ("questions", "answers")
    )
    keys = {row["id"]: {"question": row["question"], "references": [row["answer"]]} for row in questions}
    labels = grade(*(keys[row["id"]] | {"answer": row["answer"], "domain": "medicine"} for row in answers))
    fives = [(row["run"], label) for row, label in zip(answers, labels, strict=True) if label.value == 5]
    right = sum(
        (row["run"] == "all-right") == (label.value == 5) for row, label in zip(answers, labels, strict=True)
    )
    assert right >= 0.9 * len(answers)
    assert all(run == "all-right" or label.review for run, label in fives)
