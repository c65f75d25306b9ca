"""`assay confirm`: a few blind checks settle a verdict, whoever gives them, and every result then uses them."""

import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import AssayError, Study
from assay.scoring.stats.sequential import sequential_p
from tests.studies import filled, rows, told_study, write

pytestmark = pytest.mark.usefixtures("told")


def fooled(topics=30):
    """The judge gives the grade that an answer begins with, and the truth is its last word."""
    return told_study(
        "grade",
        sly=[f"{3 if n % 8 == 7 else 5} smooth{n} wrong" for n in range(topics)],
        plain=[f"{5 if n % 3 == 0 else 3} blunt{n} right" for n in range(topics)],
    )


def close():
    """The judge is right, but sees a gap that its bias could make."""
    return told_study(
        "grade",
        old=[f"3old{n}wrong" if n % 5 == 0 else f"5old{n}right" for n in range(40)],
        new=[f"5new{n}right" for n in range(40)],
    )


def truth(item):
    return 5 if item["answer"].endswith("right") else 3


def reader(rubric, item):
    return truth(item)


def test_a_provisional_verdict_is_settled_and_then_stands_everywhere():
    study = close()
    before = study.confirm(budget=1).verdict
    assert (before.headline.startswith("Provisional"), before.winner) == (True, None)
    assert before.step.endswith("`study.confirm()`.")
    confirmed = study.confirm(ask=reader, by="ann")
    assert (confirmed.verdict.winner, confirmed.waiting, confirmed.labelled <= 80) == ("new", 0, True)
    assert f"This is confirmed: {confirmed.labelled} blind checks by ann" in confirmed.verdict.confidence
    assert "new is better than old" in study.compare().summary
    assert study.gate("old", baseline="new").verdict == "worse"
    assert "This is confirmed" in study.report().read_text()
    assert study.compare(by="local").winner is None
    assert study.confirm(ask=reader).labelled == 0


def test_a_first_verdict_from_confirm_is_recorded_without_a_warning(caplog):
    study = close()
    study.confirm(budget=1)
    assert "not recorded" not in caplog.text
    with study._reading() as snapshot:
        assert list(snapshot.looks.seen) == [("Correct", "new", "old")]


def test_checks_overturn_a_judge_that_is_fooled_and_correct_its_scores():
    study = fooled()
    assert study.compare().winner == "sly"
    confirmed = study.confirm(ask=reader, by="ann")
    assert (confirmed.verdict.winner, confirmed.labelled <= 30) == ("plain", True)
    board = study.score(["Correct", "Grade"], corrected=True)
    assert board.score("sly", "Correct").value < 0.2 < 0.8 < board.score("plain", "Correct").value
    assert board.score("sly", "Grade").value < 3.4
    assert board.sources == {"grade": "local, checked by ann"}
    [on_grade] = study.compare("Grade").pairs
    assert ("plain" in (on_grade.better, on_grade.provisional), on_grade.low > -0.5) == (True, True)
    assert study.confirm(measure="Grade", ask=reader).verdict.winner == "plain"
    assert "These counts are estimated" in study.diff("plain", "sly").summary
    changes = study.diff("plain", "sly").changes
    assert {change.change for change in changes} == {-1}
    assert ("estimate" in changes[0].why[0], "estimate" in changes[-1].why[0]) == (False, True)
    assert (study.gate("plain", baseline="sly").passed, study.gate("sly", baseline="plain").passed) == (
        True,
        False,
    )
    assert study.score("Correct").score("sly", "Correct").value == 0.9


def test_a_verdict_stands_while_checks_agree_and_falls_with_the_first_that_does_not():
    study = fooled()
    study.confirm(ask=lambda rubric, item: int(item["answer"][0]), budget=3)
    assert (study.compare().winner, study.compare().pairs[0].is_confirmed) == ("sly", False)
    study.confirm(ask=lambda rubric, item: 8 - int(item["answer"][0]), budget=1)
    assert (study.compare().winner, study.compare().pairs[0].provisional) == (None, "sly")


def test_a_gap_of_style_is_given_up_with_no_winner():
    study = told_study(
        "grade",
        a=[f"5 a{n} right" for n in range(200)],
        b=[f"{3 + n % 2 * 2} b{n} right" for n in range(200)],
    )
    assert study.compare().winner == "a"
    confirmed = study.confirm(ask=reader)
    assert (confirmed.verdict.winner, confirmed.waiting, confirmed.labelled <= 60) == (None, 0, True)
    assert "show no clear difference" in confirmed.verdict.confidence
    assert study.gate("b", baseline="a").passed


def test_a_gate_states_the_fall_that_the_judges_bias_could_hide():
    study = told_study("grade", **{run: [f"5{run}{n}right" for n in range(100)] for run in ("old", "new")})
    assert "its bias could hide one of up to 0.24" in str(study.gate("new", baseline="old", max_drop=0.05))
    assert "a drop of up to 0.24" in str(study.gate("new", baseline="old"))


def test_text_that_both_runs_have_is_not_asked_for():
    same = [f"5 same{n} right" for n in range(30)]
    study, asked = told_study("grade", old=same, new=[f"3 new{n} wrong" for n in range(8)] + same[8:]), []
    confirmed = study.confirm(ask=lambda rubric, item: asked.append(item["question"]) or truth(item))
    assert (confirmed.verdict.winner, len(asked)) == ("old", 12)
    assert set(asked) <= {f"Question {n}?" for n in range(8)}


def test_sheets_are_blind_go_in_rounds_and_lose_no_label(assay):
    study = fooled()
    assert "Fill in the" in assay("confirm", "s.db", "--output", "check.jsonl").out
    first = Path("check.jsonl").read_text()
    assert {name for row in rows(first) for name in row} == {
        "item",
        "rubric",
        "question",
        "references",
        "answer",
        "label",
    }
    assay("confirm", "s.db", "--output", "check.jsonl")
    assert Path("check.jsonl").read_text() == first
    write("check.jsonl", Path(filled("check.jsonl", truth)).read_text())
    assert "would be lost" in assay("confirm", "s.db", "--output", "check.jsonl", status=2).err
    for _ in range(4):
        study.add(labels=filled("check.jsonl", truth), by="ann")
        printed = assay("confirm", "s.db", "--output", "check.jsonl").out
    assert printed.startswith("plain is better than sly")


def test_a_sheet_that_a_model_filled_is_named_as_a_models():
    study = fooled()
    while study.confirm(output="check.jsonl").waiting:
        study.add(labels=filled("check.jsonl", truth), by="big", model=True)
    assert "by the model big" in study.confirm().verdict.confidence
    assert study.score().sources == {"grade": "local"}


def test_the_terminal_asks_blind_keeps_each_label_and_carries_on(assay, monkeypatch):
    study = fooled()
    monkeypatch.setattr("sys.stdin", io.StringIO("5\n9\n?\ns\n3\n"))
    printed = assay("confirm", "s.db", "--by", "ann")
    assert "Not confirmed yet" in printed.out
    shown = printed.err.partition("─")[2]
    assert (shown.count("Question "), "sly" in shown, "plain" in shown.replace("explains", "")) == (
        4,
        False,
        False,
    )
    assert study.compare().pairs[0].checked == 2
    assert study.confirm(ask=reader).verdict.winner == "plain"


def test_what_one_person_skips_the_next_is_asked(caplog):
    study = fooled(12)
    assert study.confirm(ask=lambda rubric, item: None, by="ann").labelled == 0
    assert "ann has skipped 24 items" in caplog.text
    assert study.confirm(ask=reader, by="ann").labelled == 0
    assert study.confirm(ask=reader, by="bob").verdict.winner == "plain"


def test_a_model_checks_is_named_and_gives_way_to_people():
    study = fooled()
    confirmed = study.confirm(judge=truth)
    assert (confirmed.verdict.winner, "by the model truth" in confirmed.verdict.confidence) == ("plain", True)
    assert study.score().sources == {"grade": "local"}
    by_people = study.confirm(ask=lambda rubric, item: 8 - truth(item), by="ann")
    assert (by_people.labelled > 0, by_people.verdict.winner != "plain") == (True, True)


def broken(item):
    raise ValueError("no")


def test_a_models_failures_are_no_labels(assay):
    study = fooled()
    printed = assay("confirm", "s.db", "--judge", "python:tests.steps.test_confirm:broken", status=1).out
    assert ("The model failed on" in printed, study.compare().pairs[0].checked) == (True, 0)


def test_the_budget_holds():
    study = fooled()
    assert (study.confirm(judge=truth, budget=5).labelled, study.confirm(ask=reader, budget=7).labelled) == (
        5,
        7,
    )
    study.confirm(output="check.csv", budget=3)
    assert len(Path("check.csv").read_text().splitlines()) == 4


def test_a_renamed_run_keeps_its_verdict_and_a_changed_one_does_not():
    study = close()
    study.confirm(ask=reader)
    study.rename("new", "main")
    assert study.compare().winner == "main"
    study.add(answers=[{"run": "main", "id": "t1", "question": "Question 1?", "answer": "5 edited right"}])
    study.judge("grade")
    assert study.compare().winner is None
    assert study.confirm(ask=reader).verdict.winner == "main"


def test_the_leader_is_confirmed_against_each_provisional_rival():
    runs = {run: [f"3{run}{n}wrong" if n % 4 == 0 else f"5{run}{n}right" for n in range(36)] for run in "ab"}
    study = told_study("grade", best=[f"5best{n}right" for n in range(36)], **runs)
    assert study.compare().winner is None
    assert study.confirm(ask=reader).verdict.winner == "best"


def test_a_measure_that_favours_the_other_run_is_checked_too():
    study = Study("s.db")
    table = [
        {
            "run": run,
            "question": f"Question {n}?",
            "answer": f"{text} {n}",
            "ground_truth": "k",
            "contexts": ["c"],
        }
        for run, text in (("bold", "right"), ("shy", "wrong"))
        for n in range(20)
    ]
    study.add(answers=table)

    def label(item, rubric):
        return {"grade": (3, 5), "hallucination": (0, 1)}[rubric.name]["right" in item["answer"]]

    study.judge(["grade", "hallucination"], label)
    assert study.compare().pairs[0].is_trade
    assert "on 20 topics (20 of them better on another measure)" in study.diff("shy", "bold").summary
    confirmed = study.confirm(ask=lambda rubric, item: label(item, rubric) if rubric.name == "grade" else 0)
    assert confirmed.verdict.winner == "bold"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--judge", "local:fast"], "shares the errors"),
        (["--judge", "openai:m", "--output", "x.csv"], "only one way to check"),
        (["--pair", "sly", "sly"], "paired with itself"),
        (["--pair", "sly", "nobody"], "nobody"),
        (["--budget", "0"], "budget of 1"),
        (["--output", "x.txt"], "a sheet's name must end in"),
        (["-m", "Length"], "cannot be confirmed"),
        (["-m", "Fluency", "--pair", "sly", "plain"], "no fluency labels"),
    ],
)
def test_bad_usage_names_its_cause(assay, arguments, cause):
    fooled(6)
    assert cause in assay("confirm", "s.db", *arguments, status=2).err


def test_a_label_that_the_rubric_lacks_is_refused():
    with pytest.raises(AssayError, match="9 is not a label of grade"):
        fooled().confirm(ask=lambda rubric, item: 9)


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=40), st.data())
def test_an_unchecked_topic_can_only_raise_p(gaps, data):
    lowered = np.array(gaps)
    lowered[data.draw(st.integers(0, len(gaps) - 1))] = -1
    p = sequential_p(np.array(gaps))
    assert (sequential_p(lowered) >= p - 1e-12).all()
    assert (np.diff(p) <= 0).all()


def test_stopping_anywhere_holds_the_level():
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (4000, 300))
    assert np.mean([min(sequential_p(row)[-1], sequential_p(-row)[-1]) < 0.05 for row in signs]) < 0.055
