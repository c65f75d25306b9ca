"""Removing, renaming and replacing; and taking each back."""

from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay import AssayError, Study
from tests.studies import NUGGETS, filled, qrels, ranked, rows, told_study, value, write


def contents(study):
    exports = []
    for what in ("topics", "passages", "table", "nuggets", "grades"):
        with suppress(AssayError):
            exports.append(study.export(what))
    return exports, study.status().rows()


@pytest.fixture
def study(told):
    return told_study("grade", old=[5] * 7, new=[5, 5, 5, 5, 3, 3, 3])


def grades(run, grade):
    return [{"run": run, "id": f"t{at}", "grade": grade} for at in range(7)]


def test_a_wrong_import_is_taken_back_and_made_again(study, assay):
    before = contents(study)
    wrong = [{"run": "old", "question": f"Stray {n}?", "answer": "3", "key": "k"} for n in range(3)]
    assert "7 of old's stored answers" in assay("add", "s.db", "--answers", write("wrong.jsonl", wrong)).err
    study.judge("grade")
    after = contents(study)
    assert value(study, "old", "Correct") == 0.7
    assert "add wrong.jsonl" in assay("undo", "s.db").out
    assert (value(study, "old", "Correct"), contents(study)) == (1, before)
    assert [row["undone"] for row in rows(assay("history", "s.db", "--format", "jsonl").out)] == [False, True]
    assay("redo", "s.db")
    assert contents(study) == after


def test_peoples_labels_outlast_a_replacement_and_never_pass_to_its_text(study):
    study.add(labels=grades("new", 4), by="ann")
    added = study.add(answers=[{"run": "new", "id": "t0", "answer": "1"}], replace=True)
    assert (str(added), value(study, "new", "Grade", by="ann")) == (
        "Added 1 answer. Removed 6 answers, 7 rankings.",
        None,
    )
    study.undo()
    assert value(study, "new", "Grade", by="ann") == 4


def test_a_table_of_grades_that_is_added_again_does_not_grade_new_answers(study):
    study.add(labels=grades("new", 2), by="ann")
    study.add(answers=[{"run": "new", "id": "t0", "answer": "4"}])
    with pytest.raises(AssayError, match="may be out of date"):
        study.add(labels=grades("new", 2), by="ann")
    assert study.add(labels=[grades("new", 2)[0] | {"answer": "4"}], by="ann")["labels"] == 1


def test_of_exported_grades_only_the_corrections_become_a_persons(study):
    first, *rest = rows(study.export("grades"))
    assert study.add(labels=[first | {"grade": 1}, *rest], by="ann")["labels"] == 1
    assert [(own.labelled, own.post_edited) for own in study.status().coverage if own.by == "ann"] == [(1, 1)]
    with pytest.raises(AssayError, match="by gpt"):
        study.add(labels=[first | {"by": "gpt"}])


def test_a_grade_under_a_rows_own_id_never_lands_on_another_answer():
    study = Study("s.db")
    for run, order in (("a", "AB"), ("b", "BA")):
        study.add(
            answers=[{"id": n, "question": f"{q}?", "answer": q, "key": q} for n, q in enumerate(order)],
            run=run,
        )
    with pytest.raises(AssayError, match="could each be meant"):
        study.add(labels=[{"run": "b", "id": 0, "grade": 4}])
    study.add(labels=[{"run": "b", "id": 0, "question": "B?", "grade": 4}])
    assert [row["answer"] for row in rows(study.export("grades")) if row["grade"]] == ["B"]


def test_a_removed_run_takes_along_only_the_topics_that_it_brought(study, caplog):
    study.add(topics=[{"id": "mine", "question": "Mine?"}])
    study.add(
        answers=[
            {"run": "x", "question": question, "answer": "5"}
            for question in ("Mine?", "Stray?", "Question 0?")
        ]
    )
    assert study.remove("x").startswith("Removed 1 topic, 3 answers.")
    assert "No run answers mine now" in caplog.text


def test_a_removed_topic_leaves_no_score_behind():
    study = ranked(3)
    study.add(
        rankings=write("u.txt", "u Q0 p9 1 1 r\n"), labels=[qrels([1, 0, 0]), write("u.qrels", "u 0 p0 1\n")]
    )
    study.remove(topics="u")
    assert value(study, "r", "RR") == 1
    study.add(rankings="u.txt")
    assert value(study, "r", "RR") == 0.5


def test_a_renamed_run_keeps_its_sample_and_gains_no_labels_of_the_run_that_had_the_name(told):
    study = told_study("grade", old=[5] * 7, new=["5 new"] * 7)
    study.add(labels=grades("old", 1), by="bob")
    sheet = study.sample("grade", 7, runs="new", output="sheet.jsonl").sheet
    with pytest.raises(AssayError, match="already a run"):
        study.rename("new", "old")
    study.remove("old")
    study.rename("new", "old")
    study.add(labels=filled(sheet, lambda row: 4), by="ann")
    assert (value(study, "old", "Grade", corrected=True), value(study, "old", "Grade", by="bob")) == (4, None)
    with pytest.raises(AssayError, match="rename new to old"):
        study.undo(3)


def test_an_earlier_removal_is_taken_back_by_its_number(study):
    study.remove("old")
    study.add(answers=[{"run": "third", "id": "t0", "answer": "5"}])
    with pytest.raises(AssayError, match="Later changes may depend"):
        study.undo(1)
    study.undo(2)
    assert (value(study, "old", "Correct"), study.status().counts["run"]) == (1, 3)


def test_imported_labels_and_nuggets_are_withdrawn_and_can_come_back(small):
    before = contents(small)
    other = [NUGGETS[0] | {"nuggets": NUGGETS[0]["nuggets"][:1]}]
    small.add(nuggets=other, labels=write("q.txt", "t 0 sky 3\n"), by="gpt")
    after = contents(small)
    small.undo()
    assert contents(small) == before
    small.redo()
    assert contents(small) == after
    small.undo()
    assert (
        str(small.add(nuggets=other, labels="q.txt", by="gpt", model=True)) == "Added 1 nugget list, 1 label."
    )


def test_a_sheet_whose_import_was_undone_is_not_overwritten(study):
    study.sample("grade", 4, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: 5))
    study.undo()
    with pytest.raises(AssayError, match="would be lost"):
        study.sheet("grade", "filled.jsonl")


def test_a_queue_passes_over_a_removed_run(study):
    with closing(study.desk()) as desk:
        queue = desk.make_queue("grade", "all")
        desk.invite("ann")
        study.remove("old")
        study.remove("new")
        assert desk.next("ann", queue)["items"] == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["remove"],
        ["remove", "--run=old", "--run=typo"],
        ["remove", "--topic=t9"],
        ["redo"],
        ["add", "--replace"],
    ],
)
def test_a_mistake_changes_nothing(study, assay, arguments):
    before = contents(study)
    assay(arguments[0], "s.db", *arguments[1:], status=2)
    assert (contents(study), len(study.history().rows())) == (before, 1)


RUNS, TOPICS = st.sampled_from("abc"), st.sampled_from("123")
STEPS = st.one_of(
    st.tuples(st.sampled_from(["add", "replace", "label"]), RUNS, TOPICS, st.sampled_from("45")),
    st.tuples(st.just("remove"), RUNS),
    st.tuples(st.just("drop"), TOPICS),
    st.tuples(st.just("rename"), RUNS, RUNS),
)


def take(study, step):
    match step:
        case "label", run, topic, grade:
            study.add(labels=[{"run": run, "id": topic, "grade": grade}], by="ann")
        case action, run, topic, text:
            row = {
                "run": run,
                "id": topic,
                "question": f"{topic}?",
                "answer": text,
                "key": "k",
                "contexts": [text],
            }
            study.add(answers=[row], replace=action == "replace")
        case "remove", run:
            study.remove(run)
        case "drop", topic:
            study.remove(topics=topic)
        case "rename", old, new:
            study.rename(old, new)


@settings(max_examples=25)
@given(st.lists(STEPS, min_size=4, max_size=8))
def test_any_changes_can_be_undone_and_redone_one_by_one(steps):
    Path("any.db").unlink(missing_ok=True)
    study = Study("any.db")
    study.add(answers=[{"run": run, "id": "1", "question": "1?", "answer": "5", "key": "k"} for run in "ab"])
    states = [contents(study)]
    for step in steps:
        with suppress(AssayError):
            take(study, step)
        if len(study.history().rows()) > len(states):
            states.append(contents(study))
    for state in states[-2::-1]:
        study.undo()
        assert contents(study) == state
    for state in states[1:]:
        study.redo()
        assert contents(study) == state


def test_an_unknown_setting_is_refused_and_nothing_is_stored(small):
    with pytest.raises(TypeError, match="unexpected keyword argument 'deepth'"):
        small.add(headline="V", deepth=5)
    assert len(small.history().rows()) == 1
