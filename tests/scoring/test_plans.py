"""What a plan promises is what labelling gives."""

import numpy as np
import pytest

from assay import Failure
from bench.label_plans import promises
from tests.studies import filled, told_study


def label(study, budget, **choices):
    study.sample("grade", budget, output="sheet.jsonl", **choices)
    study.add(labels=filled("sheet.jsonl", lambda row: int(row["answer"][1])), by="ann")


def width(study, **choices):
    score = study.score("Correct", corrected=True, **choices).score("a", "Correct")
    return score.high - score.low


@pytest.mark.parametrize("goal", [0.1, 0.2, 0.25])
def test_no_labels_are_offered_for_a_width_that_so_few_topics_forbid(told, goal):
    study = told_study("grade", a=[f"55 {at}" for at in range(10)])
    label(study, 4)
    like_these, these = study.plan("Correct", width=goal).needs
    assert (like_these.more_labels, like_these.more_topics > 0) == (None, True)
    label(study, these.more_labels)
    assert width(study, these_topics=True) <= goal < width(study)


def test_the_labels_that_are_offered_reach_the_width(told):
    study = told_study("grade", a=[f"{('55', '53', '35', '33', '55')[at % 5]} {at}" for at in range(200)])
    label(study, 30)
    assert width(study) > 0.2
    need = study.plan("Correct", width=0.18).needs[0]
    assert 0 < need.more_labels < 170
    label(study, need.more_labels)
    assert width(study) <= 0.18


def test_no_labels_are_offered_to_separate_runs_that_differ_on_five_topics(told):
    shared = [f"55 {at}" for at in range(25)]
    study = told_study(
        "grade",
        a=[*shared, *(f"55 a {at}" for at in range(5))],
        b=[*shared, *(f"33 b {at}" for at in range(5))],
    )
    label(study, 8, pair=("a", "b"))
    label(study, 10)
    need = study.plan("Correct", pair=("a", "b")).needs[0]
    assert (need.more_labels, need.more_topics > 0) == (None, True)
    label(study, 1000)
    assert not study.compare("Correct", corrected=True).separated


def test_no_number_of_topics_is_offered_while_failures_could_reverse_the_gap(told):
    def judge(item):
        return Failure("unreadable", "Too long.") if "long" in item["answer"] else int(item["answer"][0])

    a = [f"5 {at}" if at % 2 else f"3 long {at}" for at in range(40)]
    study = told_study("grade", a=a, b=[f"{3 if at % 4 == 1 else 5} b" for at in range(40)])
    study.judge("grade", judge)
    [need] = study.plan("Correct", pair=("a", "b"), by="judge").needs
    assert (need.more_labels, need.more_topics) == (None, None)


@pytest.mark.parametrize("goal", ["width", "pair for these topics"])
def test_promises_are_kept_in_simulation(goal):
    asked, _ = promises(goal, 50, 1, 0.9, repeats=40)
    with_those, with_all = np.mean(asked, 0)
    assert len(asked) >= 10 and with_those >= 0.8 and with_all >= 0.95
