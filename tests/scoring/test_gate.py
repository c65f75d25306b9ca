"""A gate passes only what it has reason to."""

import pytest

from assay import AssayError, Study
from tests.studies import quiz_rows, quiz_study, rows, told_study, value, write

pytestmark = pytest.mark.usefixtures("told")


def baseline_row(study, **choices):
    (row,) = (
        row for row in study.gate("new", baseline="old", **choices).rows() if row["check"] == "baseline"
    )
    return row


def failed(gate):
    return {check.check: check.detail for check in gate.checks if not check.passed}


@pytest.mark.parametrize(
    ("name", "run", "status"),
    [("base", "cand", 0), ("cand-drops-5-of-8", "cand", 1), ("five-of-twenty-broken", "candidate", 1)],
)
def test_the_shared_cases_with_the_real_judge(assay, shared, name, run, status):
    assay("eval", "s.db", "--judge", "local", "--answers", shared / f"cases/files/{name}.csv")
    assay("gate", "s.db", "--run", run, "--baseline", "main", status=status)


@pytest.mark.parametrize(("broken", "verdict"), [(3, "pass"), (4, "inconclusive"), (5, "worse")])
def test_four_broken_of_twenty_do_not_pass_and_five_are_worse(broken, verdict):
    study = told_study("grade", old=[5] * 20, new=[3] * broken + [5] * (20 - broken))
    row = baseline_row(study)
    assert (row["verdict"], row["fall"]) == (verdict, pytest.approx(broken / 20))
    said = {3: "is not ruled out", 4: "4 topics got worse, and none better", 5: "one-sided p: 0.03"}
    assert (said[broken] in row["detail"], row["possible_fall"] > 0.3) == (True, True)
    assert study.gate("old", baseline="new").passed


def test_a_pass_states_the_fall_that_it_cannot_rule_out():
    row = baseline_row(told_study("grade", old=[5] * 20, new=[5] * 20))
    assert row["possible_fall"] == pytest.approx(1 - 0.05 ** (1 / 20))
    assert "a drop of up to 0.139 is not ruled out" in row["detail"]


def test_max_drop_needs_proof_and_says_how_many_topics_give_it(assay):
    told_study("grade", old=[5] * 20, new=[5] * 20)
    command = "gate", "s.db", "--run", "new", "--baseline", "old", "--max-drop"
    assay(*command, 0.15)
    row = rows(assay(*command, "Correct=0.05", "--format", "jsonl", status=1).out)[-1]
    assert (row["verdict"], row["more_topics"]) == ("inconclusive", 39)
    told_study("grade", old=[5] * 58, new=[5] * 58)
    assert "inconclusive" in assay(*command, 0.05, status=1).out
    told_study("grade", old=[5] * 59, new=[5] * 59)
    assert "more than 0.05 is ruled out" in assay(*command, 0.05).out


def test_a_sure_fall_passes_only_within_max_drop():
    study = told_study("grade", old=[5] * 200, new=[3] * 6 + [5] * 194)
    assert [baseline_row(study, max_drop=d)["verdict"] for d in (None, 0.02, 0.1)] == [
        "worse",
        "worse",
        "pass",
    ]
    assert "worse by 0.030" in baseline_row(study, max_drop=0.1)["detail"]


def test_a_fall_beyond_max_drop_that_may_be_luck_is_inconclusive():
    row = baseline_row(told_study("grade", old=[5] * 20, new=[3] * 3 + [5] * 17), max_drop=0.05)
    assert (row["verdict"], "show that it is worse" in row["detail"]) == ("inconclusive", True)
    assert 10 < row["more_topics"] < 40


def test_too_few_topics_never_pass():
    row = baseline_row(told_study("grade", old=[5] * 4, new=[1] * 4))
    assert (row["verdict"], row["more_topics"]) == ("inconclusive", 2)


@pytest.mark.parametrize("silence", [None, ""])
def test_silence_earns_no_good_score_and_fails(silence):
    study = told_study("hallucination", old=[0] * 19 + [1], new=[1] + [silence] * 19)
    score = study.score("Hallucination").score("new", "Hallucination")
    assert (score.value, score.judged, score.total) == (1, 1, 1 if silence is None else 20)
    assert value(study, "new", "Hallucination", "t5") is None
    assert value(study, "new", "Hallucination", corrected=True) == 1
    assert "lacks 19 of the 20" in failed(study.gate("new", "Hallucination", baseline="old"))["answers"]
    assert list(failed(study.gate("new", "Hallucination", floor=1))) == ["answers"]


def test_one_lacking_answer_fails_unless_the_baseline_lacks_it_too():
    study = told_study("grade", old=[5] * 30, new=[5] * 29, other=[5] * 29)
    assert list(failed(study.gate("new", baseline="old"))) == ["answers"]
    assert study.gate("new", baseline="other").passed


def test_a_lacking_ranking_fails():
    study = Study("r.db")
    runs = [
        write(f"{run}.txt", "".join(f"{t} Q0 p 1 1 {run}\n" for t in range(topics)))
        for run, topics in (("old", 9), ("new", 8))
    ]
    study.add(rankings=runs, labels=write("qrels.txt", "".join(f"{t} 0 p 2\n" for t in range(9))))
    gate = study.gate("new", baseline="old", floor={"P(rel=2)@1": 0.5})
    assert set(failed(gate)) == {"answers"}


def test_where_lower_is_better_a_rise_is_the_fall():
    study = told_study("hallucination", old=[0] * 20, new=[1] * 6 + [0] * 14)
    row = baseline_row(study, measures="Hallucination", max_drop=0.1)
    assert (row["verdict"], row["fall"]) == ("worse", pytest.approx(0.3))
    assert study.gate("old", "Hallucination", baseline="new", max_drop=0).passed


def test_each_measure_has_its_own_floor(assay):
    study = told_study("grade", new=[5] * 7 + [3] * 3)
    assert study.gate("new", floor={"Correct": 0.7, "grade": 4.4}).passed
    out = assay(
        "gate", "s.db", "--run", "new", "--floor", "Correct=0.7", "--floor", "Grade=4.5", status=1
    ).out
    assert ("| Correct | floor | pass |" in out, "| Grade | floor | FAIL |" in out) == (True, True)


def test_a_floors_interval_is_not_rounded_to_no_width():
    gate = told_study("grade", new=[5] * 1000).gate("new", floor=0.9)
    assert gate.checks[-1].detail == "1.000 [0.997, 1.000], against 0.9"


def test_topics_that_must_pass(assay):
    study = told_study("grade", old=[5] * 20, new=[4] + [5] * 19)
    assert study.gate("new", baseline="old", must_pass=["t1", "Question 2?"]).passed
    assert "Question 0?" in failed(study.gate("new", baseline="old", must_pass="t0"))["must pass"]
    assert study.gate("new", "Grade", must_pass={"t0": 4}).passed
    assay("gate", "s.db", "--run", "new", "-m", "Grade", "--must-pass", "Question 0?=4")
    assay("gate", "s.db", "--run", "new", "--must-pass-file", write("golden.txt", "t3\n\nt0\n"), status=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--max-drop 0.1 --floor 0", "--baseline"),
        ("--baseline old --max-drop -0.1", "0 or more"),
        ("--baseline old --max-drop nan", "Give a number"),
        ("--baseline old --max-drop 5%", "Give a number"),
        ("--baseline old --max-drop 5", "any drop"),
        ("--floor 0.5 -m Correct -m Grade", "--floor Correct=0.5"),
        ("--floor 0.5 --floor Grade=3", "name the measure of each"),
        ("--floor Corect=0.5", "no measure named"),
        ("--must-pass t99", "no topic 't99'"),
        ("--must-pass t1=high", "not a number"),
        ("--must-pass t1 -m Length", "no best score"),
        ("--must-pass-file nowhere.txt", "nowhere.txt"),
    ],
)
def test_rules_that_make_no_sense_are_refused(assay, options, message):
    told_study("grade", old=[5] * 6, new=[5] * 6)
    assert message in assay("gate", "s.db", "--run", "new", *options.split(), status=2).err


def test_a_drop_for_one_measure_leaves_the_main_one_checked():
    gate = told_study("grade", old=[5] * 20, new=[4] * 20).gate("new", baseline="old", max_drop={"Grade": 2})
    assert [(c.measure, c.passed) for c in gate.checks if c.check == "baseline"] == [
        ("Correct", False),
        ("Grade", True),
    ]


def test_a_small_steady_gain_on_few_topics_rules_out_no_fall():
    study = quiz_study(
        quiz_rows("old", ["4"] * 8), quiz_rows("new", ["5"] * 8), grader=lambda item: int(item["answer"][0])
    )
    row = baseline_row(study, measures="Grade", max_drop=0.1)
    assert (row["verdict"], "ahead here" in row["detail"]) == ("inconclusive", True)
    assert "rare failures" in repr(study.compare("Grade"))


def test_limits_that_could_not_fail_do_not_pass():
    study = told_study("hallucination", new=[1] * 6)
    with pytest.raises(AssayError, match="not in per cent"):
        study.gate("new", floor={"Hallucination": 10})
    assert not study.gate("new", must_pass=["t0", "t0=1"]).passed


def test_a_gate_needs_a_rule():
    with pytest.raises(AssayError, match="something to check the run against"):
        told_study("grade", new=[5]).gate("new")
