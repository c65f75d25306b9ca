"""Weighted rubrics, against scores that are worked out here."""

import random
import shutil
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from assay import AssayError, Failure, Rubric, Study
from rigs.chat_server import says
from tests.studies import answer, filled, rows, value, write

RUBRIC = "weighted_criteria"
CRITERIA = {
    "t": [
        ("A", 5, "Explicit"),
        ("B", 3, "Implicit"),
        ("C", 2, "Implicit"),
        ("F", -4, "Implicit"),
        ("Z", 0, ""),
    ],
    "u": [("D", 2, "Explicit"), ("G", -5, "Style")],
}
# An answer lists what is true of it: in capitals what is wholly true, and in small letters what is partly.
ANSWERS = {("mixed", "t"): "A b f Z", ("mixed", "u"): "D G", ("clean", "t"): "A B C"}


def truth(item):
    said = item["answer"].split()
    return 2 if item["criterion"] in said else int(item["criterion"].lower() in said)


def study_of(criteria=CRITERIA, answers=ANSWERS, path="s.db"):
    study = Study(path)
    study.add(
        topics=[{"id": topic, "question": f"What of {topic}?"} for topic in criteria],
        answers=[answer(run, topic, (text,)) for (run, topic), text in answers.items()],
        nuggets=[
            {"qid": topic, "rubrics": [{"criterion": c, "weight": w, "axis": axis} for c, w, axis in listed]}
            for topic, listed in criteria.items()
        ],
    )
    return study


BY_HAND = {
    ("mixed", "Ternary", "t"): (5 + 3 / 2 - 4 / 2) / 10,
    ("mixed", "Ternary", "u"): (2 - 5) / 2,
    ("mixed", "Ternary", "all"): (0.45 - 1.5) / 2,
    ("mixed", "Binary", "t"): 5 / 10,
    ("mixed", "Binary", "all"): (0.5 - 1.5) / 2,
    ("mixed", "Ternary@implicit", "all"): (3 / 2 - 4 / 2) / 5,
    ("mixed", "Binary@implicit", "all"): 0,
    ("mixed", "Ternary@explicit", "all"): 1,
    ("clean", "Ternary", "t"): 1,
    ("clean", "Ternary", "u"): 0,
    ("clean", "Ternary", "all"): 1 / 2,
}


def assert_as_by_hand(study, **choices):
    assert {ids: value(study, *ids, **choices) for ids in BY_HAND} == pytest.approx(BY_HAND)


def test_a_chat_judge_gives_the_scores_worked_by_hand(server):
    def script(asked):
        labels = [
            {"id": int(n), "label": truth(asked.data | {"criterion": text})}
            for n, text in asked.data["criterions"].items()
        ]
        return says({"verdicts": labels})

    server.script, study = script, study_of()
    evaluation = study.evaluate("openai:m")
    assert_as_by_hand(study)
    assert evaluation.leaderboard.measures == [
        "Ternary",
        "Binary",
        "Ternary@explicit",
        "Ternary@implicit",
        "Length",
    ]
    assert len(server.asked) == 3
    assert not any("weight" in asked.prompt for asked in server.asked)


@pytest.mark.parametrize("corrected", [False, True])
def test_people_give_the_scores_worked_by_hand(corrected):
    study = study_of()
    study.judge(RUBRIC, lambda item: 1)
    study.add(labels=filled(study.sample(RUBRIC, 12, output="sheet.jsonl").sheet, truth), by="reader")
    assert_as_by_hand(study, corrected=corrected)
    score = study.score("Ternary", corrected=corrected, these_topics=True).score("mixed", "Ternary")
    assert (score.low, score.high) == pytest.approx((-0.525, -0.525))


def test_verdicts_go_out_and_come_back():
    study = study_of()
    study.judge(RUBRIC, truth)
    [first, *_] = rows(study.export("verdicts", "verdicts.jsonl"))
    assert first["criteria"][3] == {
        "text": "F",
        "weight": -4,
        "type": "Implicit",
        "verdict": "partially_satisfied",
    }
    other = Study("other.db")
    other.add(
        topics=rows(study.export("topics")), answers=rows(study.export("answers")), labels="verdicts.jsonl"
    )
    assert_as_by_hand(other)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("ABCD"), st.integers(-5, 5)), min_size=1, max_size=6), st.randoms())
def test_any_weights_follow_the_formula(weights, chance):
    """One text may stand under several axes, even with opposite signs."""
    answer = " ".join(chance.choice([name, name.lower(), "-"]) for name in "ABCD")
    listed = [(name, weight, f"axis {at}") for at, (name, weight) in enumerate(weights)]
    with TemporaryDirectory() as folder:
        study = study_of({"t": listed}, {("r", "t"): answer}, Path(folder, "s.db"))
        study.judge(RUBRIC, truth)
        found = value(study, "r", "Ternary")
    if any(sum(w for name, w in weights if name == one) > 0 for one in "ABCD"):
        earned = sum(w * truth({"answer": answer, "criterion": name}) / 2 for name, w in weights)
        assert found == pytest.approx(earned / sum(w for _, w in weights if w > 0))
    else:
        assert found is None


@pytest.mark.parametrize(
    ("failing", "expected"),
    [("", 2 / 2 - 4 / 2), ("A", 2 / 2 - 4 / 2), ("F", 2 / 2 - 4 / 2), ("AB", None), ("FG", None)],
)
def test_a_failure_moves_the_score_neither_way(failing, expected):
    criteria = {"t": [("A", 1, ""), ("B", 1, ""), ("F", -3, ""), ("G", -1, "")]}
    study = study_of(criteria, {("r", "t"): "A B F G"})
    study.judge(RUBRIC, lambda item: Failure("down", "No.") if item["criterion"] in failing else truth(item))
    score = study.score("Ternary").score("r", "Ternary")
    assert (score.value, score.judged, score.total) == (pytest.approx(expected), 4 - len(failing), 4)


def test_corrected_scores_centre_on_peoples_and_their_intervals_hold():
    """The judge sees no fault, and so flatters the run that has many."""
    chance = random.Random(0)
    listed = [(name, weight, "") for name, weight in zip("ABCDFG", (5, 3, 2, 1, -4, -2), strict=True)]
    criteria = {f"t{n}": listed[: chance.choice([4, 5, 6, 6])] for n in range(15)}
    answers = {
        (run, topic): " ".join(
            ["so", *(c for c in "ABCDFG" if chance.random() < (rate if c in "FG" else 0.7))]
        )
        for run, rate in (("faulty", 0.8), ("sound", 0.1))
        for topic in criteria
    }
    study = study_of(criteria, answers)
    study.judge(RUBRIC, lambda item: 0 if item["criterion"] in "FG" else truth(item))
    actual = mean(
        sum(w for c, w, _ in listed if c in answers["faulty", topic]) / 11
        for topic, listed in criteria.items()
    )
    found = []
    for seed in range(30):
        copy = Study(shutil.copy("s.db", f"{seed}.db"))
        copy.add(labels=filled(copy.sample(RUBRIC, 70, seed=seed, output="sheet.jsonl").sheet, truth))
        found.append(copy.score("Ternary", corrected=True, these_topics=True).score("faulty", "Ternary"))
    assert value(study, "faulty", "Ternary") - actual > 0.25
    assert mean(score.value for score in found) == pytest.approx(actual, abs=0.04)
    assert sum(score.low <= actual <= score.high for score in found) >= 26


def test_the_local_judge_declines_and_nothing_is_drafted(assay):
    study = study_of()
    study.add(
        passages=[{"id": "p", "text": "T is a letter."}], rankings=[{"qid": "t", "pid": "p", "rank": 1}]
    )
    assert "cannot apply the rubric 'weighted_criteria'" in assay("eval", "s.db", "--judge=local:fast").err
    assert [(c.by, c.waiting) for c in study.status().coverage if c.rubric == RUBRIC] == [(None, 12)]
    assert not study.status().counts["nugget"]


def test_a_cascade_sends_every_criterion_to_the_server(server):
    server.script = lambda asked: says(
        {"verdicts": [{"id": n, "label": 2} for n in asked.data["criterions"]]}
    )
    study = study_of()
    assert study.evaluate("local+openai:m").leaderboard.sources == {RUBRIC: "openai:m"}


def test_nuggets_and_criteria_of_one_topic_stay_apart(small, judge):
    before = small.export("nuggets")
    small.add(nuggets=[{"id": "t", "criterion": "It names the molecules", "weight": "2"}])
    assert small.export("nuggets") == before
    assert rows(small.export("criteria")) == [
        {"qid": "t", "rubrics": [{"criterion": "It names the molecules", "weight": 2}]}
    ]
    assert not small.add(nuggets=rows(small.export("criteria"))).total()
    small.undo()
    with pytest.raises(AssayError, match="no criteria"):
        small.export("criteria")


@pytest.mark.parametrize("weight", ["", "high", "nan", "inf", None, True, "1,000"])
def test_a_weight_must_be_a_number(assay, weight):
    file = write("r.jsonl", [{"qid": "t", "rubrics": [{"criterion": "A", "weight": weight}]}])
    assert "r.jsonl:1: the `weight` of 'A'" in assay("add", "s.db", "--nuggets", file, status=2).err


def test_an_axis_is_named_loosely_and_must_have_a_positive_weight():
    study = study_of()
    study.judge(RUBRIC, truth)
    assert study.score("binary@Impl").measures == ["Binary@implicit"]
    with pytest.raises(AssayError, match="Choose from: explicit, implicit"):
        study.score("Ternary@style")


def test_a_diff_tells_faults_from_merits():
    study = study_of()
    study.judge(RUBRIC, truth)
    [why] = [change.why for change in study.diff("clean", "mixed").changes if change.topic_id == "t"]
    assert [line.partition(":")[0] for line in why] == [
        "Criterion no longer met in part",
        "Criterion no longer met",
        "New fault in part",
    ]


def test_a_new_rubric_cannot_take_the_name_of_a_built_in_measure(small):
    levels = [{"value": n, "name": name, "definition": name} for n, name in enumerate(("no", "yes"))]
    measures = [{"name": "Binary"}, {"name": "Coverage"}]
    with pytest.raises(AssayError, match="already a measure named Binary"):
        small.judge(
            Rubric("mine", "Is it?", ["answer"], levels, better="higher", measures=measures), lambda item: 1
        )


def test_a_rubric_as_people_keep_it_in_a_workbook():
    book = Workbook()
    for row in (["ID", "Axis", "Criteria", "Weight"], ["t", "Style", "A", "2,5"], [None, None, "F", "−1"]):
        book.active.append(row)
    for cells in ("A2:A3", "B2:B3"):
        book.active.merge_cells(cells)
    book.save("rubric.xlsx")
    study = Study("s.db")
    study.add(nuggets="rubric.xlsx")
    assert rows(study.export("criteria"))[0]["rubrics"] == [
        {"criterion": "A", "weight": 2.5, "axis": "Style"},
        {"criterion": "F", "weight": -1, "axis": "Style"},
    ]


def test_a_spreadsheets_true_and_false_are_labels():
    study = study_of()
    study.add(
        labels=filled(
            study.sample(RUBRIC, 12, output="s.jsonl").sheet, lambda row: str(truth(row) == 2).upper()
        )
    )
    assert value(study, "mixed", "Ternary") == pytest.approx(BY_HAND["mixed", "Binary", "all"])


def test_criteria_that_are_dropped_or_weigh_otherwise_are_pointed_out(caplog):
    study = study_of()
    study.add(
        nuggets=[{"id": "u", "criterion": text, "weight": w} for text, w in (("D", 2), ("G", -5), ("H", 1))]
    )
    assert "Replaced" not in caplog.text
    study.add(nuggets=[{"id": "u", "criterion": "H", "weight": 1}])
    assert "Replaced the weighted rubric of u" in caplog.text
    study.add(
        labels=[
            {"qid": "u", "run": "mixed", "criteria": [{"text": "H", "weight": 4, "verdict": "satisfied"}]}
        ]
    )
    assert "other criteria or weights than the study" in caplog.text


def test_autojudge_gets_only_measures_that_every_topic_has_and_none_that_is_corrected(assay):
    study_of().judge(RUBRIC, truth)
    printed = assay("score", "s.db", "--format=autojudge")
    assert {line.split()[2] for line in printed.out.splitlines()} == {"Ternary", "Binary", "Ternary@explicit"}
    assert "Ternary@implicit" in printed.err
    assert (
        "Leave out --corrected" in assay("score", "s.db", "--format=autojudge", "--corrected", status=2).err
    )
