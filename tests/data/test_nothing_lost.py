"""A file of labels is taken or refused whole, and an export does not overwrite a person's work."""

from pathlib import Path

import pytest

from assay import AssayError, Study
from tests.studies import filled, qrels, quiz_rows, quiz_study, rows, value, write


def test_a_second_file_of_grades_keeps_those_that_did_not_change(shared, assay):
    def add(option, name, *more, status=0):
        return assay(
            "add", "s.db", option, shared / f"cases/defaults/relabel_{name}.csv", *more, status=status
        )

    for version in "12":
        add("--answers", f"v{version}")
        assert add("--labels", f"g{version}", "--by", "ann").out == "Added 2 labels.\n"
    assert "Nothing new" in add("--labels", "g2", "--by", "ann").out
    assert "relabel_g1.csv:3: 1 answer changed since" in add("--labels", "g1", "--by", "ann", status=2).err
    score = Study("s.db").score("Correct").score("bot", "Correct")
    assert (score.value, score.judged) == (1, 2)


def grades(*values):
    return [
        {"run": "bot", "question": f"Which is number {at}?", "grade": grade}
        for at, grade in enumerate(values)
    ]


def test_an_old_file_with_a_further_row_is_refused_whole():
    study = quiz_study(quiz_rows("bot", ["right"] * 3))
    study.add(labels=grades(5, 4), by="ann")
    study.add(labels=grades(5, 2), by="ann")
    study.add(answers=quiz_rows("bot", ["wrong"] * 2))
    with pytest.raises(AssayError, match="2 answers changed since"):
        study.add(labels=grades(5, 4, 5), by="ann")
    assert value(study, "bot", "Grade", by="ann") is None
    assert study.add(labels=grades(3, 4, 5), by="ann")["labels"] == 3


def test_a_correction_of_exported_grades_can_be_changed_back():
    study = quiz_study(quiz_rows("bot", ["right"] * 3))
    first, *rest = rows(study.export("grades"))
    study.add(labels=[first | {"grade": 1}, *rest], by="ann")
    study.add(labels=[first, *rest], by="ann")
    assert value(study, "bot", "Grade", by="ann") == 5


def test_export_does_not_overwrite_edited_grades(default_case, assay):
    default_case("regress.csv")
    export, path = ("export", "s.db", "grades", "-o", "g.csv"), Path("g.csv")
    assay(*export)
    edited = path.read_bytes().replace(b",5,correct", b",4,correct", 1)
    assert edited != path.read_bytes()
    path.write_bytes(edited)
    assert "g.csv: this file was edited" in assay(*export, status=2).err
    assert path.read_bytes() == edited
    assay("add", "s.db", "--labels", "g.csv", "--by", "ann")
    assay(*export)
    assert path.read_bytes() != edited == Path(".g.csv.edited-1").read_bytes()


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz"])
def test_an_export_that_nobody_touched_is_brought_up_to_date(name):
    study = quiz_study(quiz_rows("bot", ["right"]))
    study.export("topics", name)
    before = Path(name).read_bytes()
    study.add(answers=quiz_rows("bot", ["right"] * 2))
    study.export("topics", name)
    assert Path(name).read_bytes() != before


def test_no_other_file_is_overwritten_unasked(assay):
    study = quiz_study(write("answers.jsonl", quiz_rows("bot", ["right"] * 3)))
    before = Path("answers.jsonl").read_text()
    with pytest.raises(AssayError, match="overwrite=True"):
        study.export("table", "answers.jsonl")
    study.export("table", "copies/answers.jsonl")
    study.add(answers="answers.jsonl")
    assay("export", "s.db", "table", "-o", "answers.jsonl", status=2)
    assay("report", "s.db", "-o", "answers.jsonl", status=2)
    assay("select", "s.db", "-o", "answers.jsonl", status=2)
    assert Path("answers.jsonl").read_text() == before
    assay("export", "s.db", "table", "-o", "answers.jsonl", "--overwrite")
    assert Path("answers.jsonl").read_text() == study.export("table")


def test_runs_that_were_joined_in_one_file_stay_apart():
    study = Study("s.db")
    joined = "t Q0 p0 1 2 good\nt Q0 p1 2 1 good\nt Q0 p2 1 9 poor\nt Q0 p0 2 8 poor\n"
    study.add(rankings=write("runs.txt", joined), labels=qrels([1, 0, 0]))
    assert [value(study, run, "RR") for run in ("good", "poor")] == [1, 0.5]


def test_nuggets_that_people_labelled_do_not_outlast_their_key(judge):
    def table(days):
        key = (
            f"Books are lent for {days} days at the town library. Each reader may borrow ten of them at once."
        )
        return [
            {"id": "t", "question": "How does lending work?", "answer": "For 21 days.", "ground_truth": key}
        ]

    study = Study("s.db")
    study.add(answers=table(14))
    study.nuggetize()
    study.add(
        labels=filled(study.sample("assignment", 2, output="sheet.jsonl").sheet, lambda row: 0), by="ann"
    )
    study.add(answers=table(21))
    study.evaluate()
    assert ("21 days" in study.export("nuggets"), "14 days" in study.export("nuggets")) == (True, False)
    assert study.score("A", by="ann").score("system", "A").judged == 1
