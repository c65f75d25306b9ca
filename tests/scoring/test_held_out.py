"""Held-out questions count in every score, and are shown nowhere."""

import re

import pytest

from assay import AssayError, Study
from tests.studies import quiz_rows, says_right

TOPICS = 40
HELD_OUT = set(range(0, TOPICS, 3))


def table(run, is_right):
    answers = ["right?" if is_right(at) else "wrong?" for at in range(TOPICS)]
    return [
        row | {"split": "test" if at in HELD_OUT else "dev", "contexts": [f"Fact number {at}."]}
        for at, row in enumerate(quiz_rows(run, answers))
    ]


def study_of(*tables, hold_out="split=test"):
    study = Study("s.db")
    for rows in tables:
        study.add(answers=rows, hold_out=hold_out)
    return study


def numbers_in(text):
    """Of the questions, keys, passages and answers that it shows."""
    return set(map(int, re.findall(r"(?:number|key|\? v\d) (\d+)", text)))


def test_they_count_and_are_shown_nowhere(assay):
    study = study_of(
        table("v1", lambda at: at < 38), table("v2", lambda at: True), table("v3", lambda at: False)
    )
    study.judge("preference", lambda item: 0 if "wrong" in item["first"] else 2)
    assay("judge", "s.db", "grade", "--judge", "python:tests.studies:says_right")
    study.judge("grade", lambda item: 1)  # so that the report lists disagreements
    in_sight = set(range(TOPICS)) - HELD_OUT
    diffed = assay("diff", "s.db", "v2", "v3").out
    assert "worse than v2 on 40 topics" in diffed and "Counted, but not shown: 14 changes" in diffed
    assert numbers_in(diffed) == numbers_in(study.report().read_text()) == in_sight
    assert numbers_in(assay("failures", "s.db", "--run", "v3", "--format", "jsonl").out) == in_sight
    for text in (
        assay("gate", "s.db", "--run", "v3", "--baseline", "v2", status=1).out,
        assay("eval", "s.db", "--also", "grade", "--judge", "python:tests.studies:says_right").out,
        assay("trend", "s.db").out,
    ):
        assert set() < numbers_in(text) <= in_sight
    assert len(study.trend("Correct").changes[0].topics) == len(in_sight)
    assert study.score("Correct").score("v3", "Correct").total == TOPICS
    study.add(hold_out=0)
    assert len(study.diff("v2", "v3").changes) == TOPICS


def test_a_share_keeps_its_questions_as_others_are_added_and_takes_copies_along():
    study = study_of(table("v1", lambda at: True), table("v2", lambda at: False), hold_out=0.3)

    def shown():
        study.judge("grade", says_right)
        return [change.question for change in study.diff("v1", "v2").changes]

    before = shown()
    assert 20 < len(before) < 35
    for run, answer in (("v1", "right"), ("v2", "wrong")):
        again = [row | {"topic_id": f"again{at}"} for at, row in enumerate(quiz_rows(run, [answer] * 100))]
        study.add(answers=again)
    earlier = [question for question in shown() if int(question[16:-1]) < TOPICS]
    assert sorted(earlier) == sorted(2 * before)


def test_a_run_that_gains_only_in_sight_is_named_by_eval_and_the_gate(assay):
    def half(at):
        return at % 2 == 0

    tables = (
        table("v1", half),
        table("v2", lambda at: half(at) or at not in HELD_OUT),
        table("v3", lambda at: True),
    )
    study_of(*tables)
    for printed in (
        assay("eval", "s.db", "--also", "grade", "--judge", "python:tests.studies:says_right").out,
        assay("gate", "s.db", "--run", "v2", "--baseline", "v1").out,
    ):
        warned = re.findall(r"(v\d) does much better .*?ones: (.*?)\. If", " ".join(printed.split()))
        assert warned == [("v2", "its Correct is 1.000 against 0.500")]


@pytest.mark.parametrize(
    ("hold_out", "message"),
    [(30, "Give a share under 1"), ("test", "FACET=VALUE"), ("split=tset", "No question has split=tset")],
)
def test_a_rule_that_would_hide_nothing_is_refused(hold_out, message):
    study = study_of(table("v1", lambda at: True))
    with pytest.raises(AssayError, match=message):
        study.add(hold_out=hold_out)
    assert len(study.history().rows()) == 1
