from pathlib import Path

import pytest

from assay import Study
from assay.data.store.labels import add_outcomes, use_source
from assay.records import ItemId, JudgeVersion, Label
from tests.studies import value, write


def graded(grades):
    """A study in which each run has these grades from a person. None is an answer with no grade."""
    size = max(map(len, grades.values()))
    study = Study("g.db")
    study.add(
        topics=write(
            "t.jsonl", [{"id": n, "question": f"Q{n}?", "key": "k", "Half": n % 2} for n in range(size)]
        ),
        answers=write(
            "a.jsonl",
            [{"run": r, "id": n, "answer": "a"} for r, own in grades.items() for n in range(len(own))],
        ),
    )
    with study._open() as db:
        given = [
            (ItemId(str(n), r), "...-.-", Label(g))
            for r, own in grades.items()
            for n, g in enumerate(own)
            if g
        ]
        add_outcomes(db, use_source(db, JudgeVersion("someone", "grade", False)), given)
    return study


def test_table_7_gives_the_papers_order_and_means(assay):
    counts = {
        "UnifiedQA": (5, 4, 11, 48, 32),
        "FlanT5": (13, 13, 50, 18, 6),
        "Llama 2": (27, 10, 21, 10, 32),
        "Galactica": (16, 13, 29, 23, 19),
    }
    study = graded(
        {run: [5 - at for at, n in enumerate(own) for _ in range(n)] for run, own in counts.items()}
    )
    assert [(row["run_id"], round(row["mean"], 2), row["best"]) for row in study.medals().rows()] == [
        ("Llama 2", 2.90, "5 2"),
        ("Galactica", 2.84, "4"),
        ("FlanT5", 3.09, "4 3 1 mean"),
        ("UnifiedQA", 2.02, ""),
    ]
    assert value(study, "FlanT5", "Grade") == pytest.approx(3.09)
    assert value(study, "FlanT5", "Correct") == pytest.approx(0.13)
    marks = {
        "table": "27*",
        "markdown": "**27**",
        "latex": r"\textbf{27}",
        "csv": "Llama 2,27",
        "trec": "Half=1\t",
    }
    for format, mark in marks.items():
        assert mark in assay("medals", "g.db", "--facet", "half", "--format", format).out


def test_a_missing_grade_costs_nothing_but_a_missing_answer_does():
    study = graded({"whole": [5, 5, 3, 3], "gappy": [5, None, None, None], "quitter": [5]})
    assert [(s.run, s.mean) for s in study.medals().standings] == [
        ("gappy", 5),
        ("whole", 4),
        ("quitter", 1.25),
    ]


def test_the_report_shows_each_answer_beside_its_key(quiz, browser):
    quiz.add(answers=write("mine.csv", "id,answer\n1,<b>8</b>\n2,Zn. Comment: @some_user says so.\n"))
    quiz.evaluate()
    page = browser.new_page()
    page.goto(quiz.report(mask_names=True).resolve().as_uri())
    assert "<b>8</b>" in page.inner_text("#graded")
    page.select_option("#graded-filter", "conversation")
    shown = page.inner_text("#graded")
    assert ("Key: Fe" in shown, "[name] says so" in shown, "spider" in shown) == (True, True, False)
    assert "some_user" not in Path("q.html").read_text()
