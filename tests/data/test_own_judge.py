"""Scores go by the judge that `eval` last used, or else by the first that labelled."""

import pytest

from assay import Study
from rigs.chat_server import says
from tests.studies import quiz_rows, quiz_study, says_right, small_study

TABLE = quiz_rows("old", ["right"] * 10) + quiz_rows("new", ["wrong"] * 10)


def lenient(item):
    return 5


def broken(item):
    raise ValueError("It is broken.")


def test_trying_a_second_judge_does_not_flip_the_gate(default_case, shared, assay):
    study = default_case("regress.csv")
    second = f"python:{shared}/cases/defaults/judges.py:lenient"
    assay("judge", "s.db", "grade", "--judge", second)
    assert study.gate("cand", baseline="main").verdict == "worse"
    assert study.gate("cand", baseline="main", by=second).passed


def test_a_judge_that_has_labelled_more_does_not_take_over():
    study = quiz_study(TABLE[:15])
    study.add(answers=TABLE)
    study.judge("grade", lenient)
    study.add(labels=[row | {"grade": 5} for row in TABLE], by="elsewhere", model=True)
    assert study.score().sources == {"grade": "says_right"}
    assert study.score(corrected=True).sources == {"grade": "says_right, not yet corrected"}


def test_eval_changes_the_studys_judge_and_says_so(caplog):
    study = quiz_study(TABLE)
    assert study.evaluate(lenient).leaderboard.sources == {"grade": "lenient"}
    assert "The study's judge is now lenient, in place of says_right" in caplog.text
    study.judge("grade", says_right)
    assert study.score().sources == {"grade": "lenient"}
    assert study.evaluate(says_right).verdict.winner == "old"


def test_a_judge_that_only_failed_is_not_the_first():
    study = Study("s.db")
    study.add(answers=TABLE)
    study.judge("grade", broken)
    study.judge("grade", says_right)
    assert study.score().sources == {"grade": "says_right"}


def test_eval_with_a_judge_that_fails_on_everything_changes_nothing():
    evaluation = quiz_study(TABLE).evaluate(broken)
    assert (evaluation.failed, evaluation.leaderboard.sources) == (20, {"grade": "says_right"})


def test_a_cascade_is_one_judge(server):
    server.script = lambda request: says(2)
    study = small_study()
    study.judge("support", "local:fast+openai:m")
    assert study.score("SupportP").sources == {"support": "local:fast+openai:m"}


@pytest.mark.parametrize(
    "arguments",
    [
        ("eval", "s.db", "--judge", "local", "--judge=local:fast"),
        ("gate", "s.db", "--run", "new", "--baseline", "old", "--baseline", "new"),
    ],
)
def test_an_option_that_takes_one_value_is_refused_twice(assay, arguments):
    quiz_study(TABLE)
    assert "more than once" in assay(*arguments, status=2).err
