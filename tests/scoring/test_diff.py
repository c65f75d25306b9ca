"""Which topics changed, and why."""

import csv
from pathlib import Path

import pytest

from assay import AssayError, Rubric, Study
from tests.studies import ANSWERS, answer, qrels, ranked, rows, small_study, told_study, write


def test_the_worst_comes_first_and_ties_and_failures_are_no_changes(told, assay):
    study = told_study("grade", old=[5, 5, 3, 5, 5, 5], new=[4, 5, 5, 1, "", "failing"])
    printed = assay("diff", "s.db", "old", "new", "-m", "Grade", "--format", "jsonl")
    found = rows(printed.out)
    assert [(row["topic_id"], row["change"]) for row in found] == [
        ("t3", -4),
        ("t4", -4),
        ("t0", -1),
        ("t2", 2),
    ]
    assert [found[0][name] for name in ("question", "old", "new", "old_answer", "new_answer", "why")] == [
        "Question 3?", 5, 1, "5", "1", "Grade: correct → nonsense."
    ]  # fmt: skip
    assert (found[1]["why"], "no score there: t5" in printed.err) == ("new gave no answer.", True)
    assert (
        "worse than old on 3 topics, better on 1 and the same on 1"
        in study.diff("old", "new", "Grade", limit=1).summary
    )


def test_where_lower_is_better_a_rise_is_worst(told):
    study = told_study(Rubric.yes_no("Is it rude?", name="rude", better="lower"), old=[1, 0], new=[0, 1])
    assert [(change.change, change.is_worse) for change in study.diff("old", "new").changes] == [
        (1, True),
        (-1, False),
    ]


def test_it_names_the_nugget_the_sentence_and_the_passage(judge):
    study = small_study(
        answers=[
            *ANSWERS[:2],
            ANSWERS[0] | {"run_id": "new"},
            answer("new", "u", ("Bees make honey.", "car")),
        ]
    )
    study.evaluate()
    [change] = study.diff("good", "new").changes
    assert change.why[:3] == (
        'Nugget lost in part: "Bees make wax"',
        'Unsupported: "Bees make honey."',
        'No longer retrieved: "Bees make honey from nectar. Bees also make wax." (bee)',
    )


def test_on_a_rating_each_topic_goes_by_the_two_runs_own_comparison(told):
    study = told_study("grade", old=[5, 5, 5, 3], new=[3, 3, 5, 5])
    study.judge(
        "preference", lambda item: 1 + (item["first"] > item["second"]) - (item["first"] < item["second"])
    )
    diff = study.diff("old", "new", "Rating")
    assert [(change.topic_id, change.change) for change in diff.changes] == [
        ("t0", -1),
        ("t1", -1),
        ("t3", 1),
    ]
    assert diff.changes[0].why[0] == "With new shown first: second is better."


def test_rankings_alone():
    study = ranked(3)
    study.add(rankings=write("s.txt", "t Q0 p1 1 1 s\n"), labels=qrels([3, 0, 0]))
    assert [change.why for change in study.diff("r", "s").changes] == [("No longer retrieved: p0",)]
    study.add(rankings=write("late.txt", "t Q0 p1 1 2 late\nt Q0 p0 2 1 late\n"))
    assert study.diff("r", "late").changes[0].why == ("Moved: p0, from rank 1 to 2.",)
    for runs in (["r", "r"], ["r", "typo"]):
        with pytest.raises(AssayError, match=r"Name two runs|Choose from"):
            study.diff(*runs)


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_answers_stay_text(told, format):
    study = told_study("grade", old=[5], new=["3 \x1b[31m<b>|x"])
    assert "\x1b" not in (text := study.diff("old", "new").render(format))
    assert ("<b>|" in text) == (format == "table")


def test_the_gate_lists_the_worst_and_exports_carry_the_question(told, assay):
    study = told_study("grade", old=[5] * 8, new=[3, 3, 3, 3, 3, 3, 1, 5])
    assay("gate", "s.db", "--run=new", "--baseline=old", "-m", "Grade", "--summary=summary.md", status=1)
    listed = [line for line in Path("summary.md").read_text().splitlines() if "Question " in line]
    assert (len(listed), listed[1][:17]) == (6, "| t6: Question 6?")
    assert study.score("Grade", per_topic=True).rows()[0]["question"] == "Question 0?"
    assay("export", "s.db", "grades", "-o", "grades.csv")
    assert next(csv.DictReader(Path("grades.csv").read_text().splitlines()))["question"] == "Question 0?"
    study.add(labels="grades.csv", by="copy", model=True)
    assert study.score("Grade", by="copy").scores == study.score("Grade", by="local").scores


def test_the_companys_regressions_are_found_by_the_local_judge(shared):
    folder, study = shared / "cases/company", Study("s.db")
    study.add(answers=folder / "answers.jsonl")
    study.judge("grade")
    truth = csv.DictReader((folder / "truth.csv").read_text().splitlines())
    worse = {row["id"] for row in truth if row["v2_right"] < row["v1_right"] and row["id"][0] in "qum"}
    changes = study.diff("v1", "v2", where={"lang": "en"}).changes
    assert {change.topic_id for change in changes} == worse
    assert '100 GB of storage." is not the reference answer, "10 GB".' in changes[0].why[0]
    assert any("100 GB" in row["reason"] for row in rows(study.export("grades")))
