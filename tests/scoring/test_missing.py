"""No winner is named while missing items could reverse the result."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import Failure, Study
from assay.scoring.analysis.comparison import compare
from bench.claims import with_missing
from bench.made_up import grid_of
from tests.studies import answer, filled, quiz_rows, quiz_study, rows, says_right, value, write

OLD = ["wrong"] * 10 + ["right"] * 30


def assert_no_winner(study, measure=None, **choices):
    comparison = study.compare(measure, **choices)
    [pair] = comparison.pairs
    assert (comparison.winner, pair.better, comparison.undecided) == (None, None, {pair})
    assert pair.low < 0 < pair.high and pair.p >= 0.05
    assert "missing items leave it open" in comparison.summary


def test_a_judge_that_fails_on_bad_answers_makes_no_winner(default_case):
    study = default_case("judge_fails.csv", judge="fails_on_long", status=1)
    assert_no_winner(study)
    [pair] = study.compare().pairs
    assert pair.low <= 0.5 - 0.75
    assert [
        (s.rank, row["best"]) for s, row in zip(study.medals().standings, study.medals().rows(), strict=True)
    ] == [(1, ""), (1, "")]
    gate = study.gate("new", baseline="old")
    assert [check.passed for check in gate.checks] == [False, False]
    assert "could decide between" in study.report().read_text()


def test_a_system_that_crashes_on_half_is_no_winner():
    study = quiz_study(quiz_rows("old", OLD))

    def crashes(question):
        return 1 / (int(question.split()[-1][:-1]) < 20) and "right"

    assert study.answer(crashes, run="new").failed == 20
    verdict = study.evaluate(says_right).verdict
    assert (verdict.winner, "There is no verdict yet" in verdict.headline) == (None, True)
    assert_no_winner(study)


@pytest.mark.parametrize("failed", [{"answer": None}, {"answer": "The answer is"}])
def test_a_row_with_an_error_is_a_failure_and_no_score(failed):
    errors = [row | failed for row in quiz_rows("new", [None] * 20, 20)]
    study = quiz_study(quiz_rows("old", OLD) + quiz_rows("new", ["right"] * 20, error="None") + errors)
    score = study.score("Correct").score("new", "Correct")
    assert (score.value, score.judged, score.total) == (1, 20, 40)
    assert_no_winner(study)
    assert "the call to new failed on 20 topics" in repr(study.gate("new", floor=0.5))
    assert '20 rows with an error, such as "timeout"' in repr(study.status())
    study.add(answers=quiz_rows("new", ["wrong"] * 20, 20))
    study.judge("grade", says_right)
    assert value(study, "new", "Correct") == 0.5


def test_rows_with_errors_as_a_tool_exports_them(shared):
    study = Study("s.db")
    study.add(answers=shared / "cases/exports/rows-with-errors.jsonl", run="bot")
    score = study.score("ExactMatch").score("bot", "ExactMatch")
    assert (score.value, score.judged, score.total) == (1, 1, 3)
    assert [row.get("error") for row in rows(study.export("table"))] == [
        None,
        "503: the model is overloaded",
        "timeout",
    ]
    assert "3 answers" in study.remove("bot")


def test_a_retry_in_the_same_file_takes_the_place_of_its_failure():
    study = quiz_study(quiz_rows("bot", [None, "wrong"]) + quiz_rows("bot", ["right", None]))
    assert (value(study, "bot", "Correct"), study.status().counts["answer"]) == (0.5, 2)


def test_an_error_column_that_means_something_else():
    table = quiz_rows("bot", ["right"]) + quiz_rows("bot", ["wrong"], 1, error="It expected another word.")
    study = quiz_study([row | {"gradingResult": {"pass": False}} for row in table])
    assert value(study, "bot", "Correct") == 0.5
    study.add(answers=table)
    assert value(study, "bot", "Correct") == 1
    study.add(answers=table, columns={"error": ""})
    assert value(study, "bot", "Correct") == 0.5


def test_a_few_failures_do_not_hold_back_a_clear_winner():
    study = quiz_study(
        quiz_rows("old", ["wrong"] * 30 + ["long"]), quiz_rows("new", ["long", None] + ["right"] * 29)
    )
    assert study.compare().winner == "new"
    assert [(s.run, s.rank) for s in study.medals().standings] == [("new", 1), ("old", 2)]


@pytest.mark.parametrize("lacking", ["long", None])
def test_a_run_of_which_nothing_was_judged_could_still_be_the_best(lacking):
    study = quiz_study(
        *(quiz_rows(run, [text] * 10) for run, text in (("x", "right"), ("y", "wrong"), ("z", lacking)))
    )
    comparison, evaluation = study.compare(), study.evaluate(says_right)
    assert (comparison.pair("x", "y").better, comparison.winner, comparison.ranks["x"]) == ("x", None, (1, 2))
    assert (evaluation.verdict.winner, "z could still be the best" in evaluation.verdict.headline) == (
        None,
        True,
    )
    assert evaluation.leaderboard.score("z", "Correct").total == 10
    assert study.gate("z", baseline="x").verdict == "fail"


def test_silence_does_not_win_where_lower_is_better():
    answers = {"talks": ["wrong"] * 10 + ["right"] * 30, "quiet": ["right"] * 20 + [""] * 20}
    study = quiz_study(*(quiz_rows(run, texts, contexts=["A passage."]) for run, texts in answers.items()))
    study.judge("hallucination", lambda item: "wrong" in item["answer"])
    assert_no_winner(study, "Hallucination")


def test_a_reply_with_an_answer_and_an_error_is_a_failure():
    study = quiz_study(quiz_rows("old", ["right"] * 2))
    assert study.answer(lambda question: {"answer": "Sorry.", "error": "upstream 500"}, run="new").failed == 2
    assert study.answer(lambda question: {"answer": "right", "error": "None"}, run="sound").answered == 2


def nugget_study(judge):
    """Each topic has a score, but the judge may fail on some of its nuggets."""
    held = {"old": "a b", "new": "a"}
    study = Study("s.db")
    study.add(
        topics=[{"id": f"t{at}", "question": f"Number {at}?"} for at in range(12)],
        answers=[answer(run, f"t{at}", (f"{text} {run}",)) for run, text in held.items() for at in range(12)],
        nuggets=[
            {"topic_id": f"t{at}", "nugget": n, "importance": "vital"} for at in range(12) for n in "abc"
        ],
    )
    study.judge("assignment", judge)
    return study


@pytest.mark.parametrize("measure", ["V_strict", "W", "NuggetF"])
def test_missing_nuggets_within_an_answer(measure):
    def judge(item):
        is_held = item["nugget"] in item["answer"].split()
        return Failure("error", "No reply.") if "new" in item["answer"] and not is_held else 2 * is_held

    study = nugget_study(judge)
    assert value(study, "new", measure) > value(study, "old", measure)
    assert_no_winner(study, measure)


def test_a_missing_fault_of_a_weighted_rubric_counts_against_the_leader():
    study = Study("s.db")
    weights = {"merit": 4, "small fault": -1, "large fault": -8}
    study.add(
        answers=[
            {"run": run, "id": at, "question": f"{at}?", "answer": run}
            for run in ("old", "new")
            for at in range(12)
        ],
        nuggets=[
            {"topic_id": at, "criterion": c, "weight": w} for at in range(12) for c, w in weights.items()
        ],
    )
    labels = {("new", "merit"): 2, ("old", "merit"): 1, ("new", "large fault"): Failure("error", "No reply.")}
    study.judge("weighted_criteria", lambda item: labels.get((item["answer"], item["criterion"]), 0))
    assert_no_winner(study)


def test_citations_with_no_text_could_reverse_support():
    def cited(run, at, *passages):
        return answer(
            run, f"t{at}", *((f"Claim {n} of {run}.", passage) for n, passage in enumerate(passages))
        )

    study = Study("s.db")
    runs = {"old": ("good", "good", "bad"), "new": ("good", "gone", "lost")}
    study.add(
        topics=[{"id": f"t{at}", "question": f"Number {at}?"} for at in range(12)],
        passages=[{"id": "good", "text": "good"}, {"id": "bad", "text": "bad"}],
        answers=[cited(run, at, *passages) for run, passages in runs.items() for at in range(12)],
    )
    study.judge("support", lambda item: 2 * (item["passage"] == "good"))
    assert_no_winner(study, "SupportP")
    assert study.gate("old", "SupportP", baseline="new", allow_missing_text=True).verdict == "worse"


def test_battles_that_the_judge_failed_on_could_reverse_a_rating():
    def prefers(item):
        if "long" in item["first"] + item["second"]:
            return Failure("error", "It is too long.")
        return 1 + ("right" in item["first"]) - ("right" in item["second"])

    study = quiz_study(quiz_rows("old", OLD), quiz_rows("new", ["right"] * 20 + ["long"] * 20))
    study.judge("preference", prefers)
    assert_no_winner(study, "Rating")
    study.add(answers=quiz_rows("new", ["right"] * 19, 20))
    study.judge("preference", prefers)
    assert study.compare("Rating").winner == "new"


def test_failed_calls_could_reverse_latency():
    fast = quiz_rows("new", ["right"] * 10 + [None] * 30, latency_s=1)
    study = quiz_study(
        quiz_rows("old", ["right"] * 39, latency_s=2) + quiz_rows("old", ["right"], 39, latency_s=9) + fast
    )
    assert_no_winner(study, "Latency")


def test_topics_that_people_were_not_given_are_not_missing():
    study = quiz_study(quiz_rows("old", OLD), quiz_rows("new", ["right"] * 40))
    grades = [
        row | {"grade": says_right(row)}
        for row in quiz_rows("old", OLD[:10]) + quiz_rows("new", ["right"] * 10)
    ]
    study.add(labels=write("grades.jsonl", grades), by="ann")
    assert study.compare(by="ann").winner == "new"


def test_an_expert_who_skips_one_runs_bad_answers_makes_no_corrected_winner():
    study = quiz_study(
        quiz_rows("old", ["right", "wrong"] * 30), quiz_rows("new", ["right", "right, or long"] * 30)
    )

    def label(row):
        return "skip" if "long" in row["answer"] else says_right(row)

    study.judge("grade", lambda item: 5 if "right" in item["answer"] else 3)
    study.add(
        labels=filled(study.sample("grade", 60, by="lambda", output="sheet.jsonl").sheet, label), by="ann"
    )
    assert_no_winner(study, corrected=True, by="lambda")


@given(st.integers(0, 10_000))
def test_a_winner_stands_however_the_missing_items_turn_out(seed):
    rng = np.random.default_rng(seed)
    truth = (rng.random((2, 30)) < [[0.85], [0.25]]).astype(float)
    is_missing = rng.random(truth.shape) < rng.uniform(0, 0.15)
    [pair] = compare(with_missing(grid_of(np.where(is_missing, np.nan, truth))), [("0", "1")]).pairs
    for values in (truth, np.where(is_missing, [[0], [1]], truth)):
        [complete] = compare(grid_of(values), [("0", "1")]).pairs
        assert pair.better in (None, complete.better)
        assert pair.better or pair.low <= complete.difference <= pair.high
