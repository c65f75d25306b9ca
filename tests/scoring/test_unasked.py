"""A topic that a run was never asked is left out of its scores and its comparisons."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import Study
from assay.scoring.stats.arrays import runs_ahead
from tests.studies import answer, qrels, quiz_rows, quiz_study, rows, says_right, value, write

# The old run has only the hard questions. The new one is worse on those, and has the higher mean.
OLD = quiz_rows("old", ["right"] * 10 + ["wrong"] * 2)
NEW = quiz_rows("new", ["wrong"] * 9 + ["right"] + ["wrong"] * 2 + ["right"] * 80)


@pytest.mark.parametrize("order", [1, -1])
def test_a_grown_test_set_hides_no_regression(default_case, assay, order):
    first, second = ["grown_main.csv", "grown_cand.csv"][::order]
    default_case(first)
    study = default_case(second)
    printed = assay("gate", "s.db", "--run", "cand", "--baseline", "main", "--max-drop", "0.02", status=1)
    assert "0.250, against 1.000 for main, compared on the 20 topics" in printed.out
    [pair] = study.compare().pairs
    assert (pair.better, pair.wins, pair.ties, pair.losses) == ("main", 15, 5, 0)
    assert value(study, "main", "Correct") == 1


@pytest.mark.parametrize("tables", [(OLD, NEW), (OLD + NEW,)])
def test_ranks_medals_and_the_verdict_go_by_the_shared_topics(tables):
    study = quiz_study(*tables)
    evaluation = study.evaluate(says_right)
    assert value(study, "new", "Correct") > value(study, "old", "Correct")
    assert evaluation.verdict.winner == "old"
    assert "on the 12 topics that both have" in evaluation.verdict.headline
    assert "new has the better score" not in repr(evaluation.verdict)
    assert evaluation.leaderboard.runs == ["old", "new"]
    assert [(s.run, s.rank, s.unasked, s.unanswered) for s in study.medals().standings] == [
        ("old", 1, 80, 0),
        ("new", 2, 0, 0),
    ]
    assert study.gate("new", baseline="old", max_drop=0.02).verdict == "worse"
    assert (len(study.diff("old", "new").changes), study.gate("new", floor=0.8).passed) == (9, True)


def test_a_sound_run_passes_against_a_baseline_with_fewer_topics():
    study = quiz_study(quiz_rows("old", ["right"] * 12), quiz_rows("new", ["right"] * 40))
    assert study.gate("new", baseline="old").passed
    assert not study.gate("old", baseline="new").passed
    [check] = (check for check in study.gate("old", floor=0.9).checks if not check.passed)
    assert "old lacks 28 of the 40 answers that are required" in check.detail


def test_an_empty_answer_was_asked_and_scores_0():
    study = quiz_study(quiz_rows("full", ["right"] * 4), quiz_rows("blank", ["right", ""]))
    assert value(study, "blank", "Correct") == 0.5


def test_a_system_that_assay_asked_before_the_set_grew():
    study = Study("s.db")
    topics = [{"question": f"Which is number {at}?", "ground_truth": "key"} for at in range(40)]
    study.add(topics=topics[:10])
    study.answer(lambda question: "right", run="old")
    study.add(topics=topics)
    study.answer(lambda question: "right" if len(question) > 18 else "wrong", run="new")
    assert study.evaluate(says_right).verdict.winner == "old"
    assert study.gate("new", baseline="old").verdict == "worse"


def test_a_topic_that_a_track_run_lacks_scores_0_and_hides_no_regression():
    def submission(run, texts):
        return write(f"{run}.jsonl", [answer(run, f"t{at}", (text,)) for at, text in enumerate(texts)])

    study = Study("s.db")
    study.add(
        topics=[{"id": f"t{at}", "question": f"Number {at}?", "ground_truth": "key"} for at in range(40)],
        answers=[submission("old", ["right"] * 10), submission("new", ["wrong"] * 8 + ["right"] * 32)],
    )
    study.judge("grade", says_right)
    assert value(study, "old", "Correct") == 0.25
    assert study.gate("new", baseline="old", max_drop=0.02).verdict == "worse"
    study.rename("old", "main")
    assert value(study, "main", "Correct") == 0.25
    study.undo()
    assert value(study, "old", "Correct") == 0.25


def test_a_tables_contexts_are_ranked_only_where_it_was_asked():
    study = Study("s.db")
    row = {"answer": "An answer.", "contexts": [{"id": "p0", "text": "A passage."}]}
    asked = [("old", "t"), ("new", "t"), ("new", "u")]
    study.add(answers=[row | {"system": run, "id": id, "question": f"What of {id}?"} for run, id in asked])
    study.add(
        labels=[qrels([1]), write("more.txt", "u 0 p0 1\n")], rankings=write("r.txt", "t Q0 p0 1 1 file\n")
    )
    assert [value(study, run, "RR") for run in ("old", "new", "file")] == [1, 1, 0.5]


def test_no_battle_is_forfeited_on_a_topic_that_was_not_asked():
    study = quiz_study(OLD, NEW, quiz_rows("third", ["wrong"] * 92))
    study.judge("preference", lambda item: 1 + ("right" in item["first"]) - ("right" in item["second"]))
    assert study.score("Rating").runs == ["old", "new", "third"]


def test_a_table_comes_back_from_its_export_with_the_same_topics():
    study = quiz_study(OLD, quiz_rows("new", ["right", None, ""]))
    again = quiz_study(rows(study.export("table")), path="again.db")
    assert again.score("Correct", per_topic=True).scores == study.score("Correct", per_topic=True).scores


@given(st.integers(0, 1000), st.integers(2, 6))
def test_runs_are_ranked_by_their_skill_however_hard_their_topics_are(seed, runs):
    rng = np.random.default_rng(seed)
    skills = rng.permutation(runs)
    values = skills[:, None] + 10 * rng.normal(size=12)
    values[:, 1:][rng.random((runs, 11)) < 0.5] = np.nan
    assert runs_ahead(values).tolist() == (runs - 1 - skills).tolist()


def test_runs_that_share_no_topic_share_a_rank():
    study = quiz_study(quiz_rows("one", ["right"] * 8), quiz_rows("other", ["wrong"] * 8, 8))
    board = study.score()
    assert [board.rank(run) for run in board.runs] == ["1", "1"]
    assert [standing.rank for standing in study.medals().standings] == [1, 1]


def test_undoing_a_run_takes_back_its_failed_calls():
    study = quiz_study(quiz_rows("main", ["right"] * 3), quiz_rows("new", ["right"] * 6))
    before = study.score("Correct").scores
    assert study.answer(lambda question: 1 / 0, run="main", again=True).failed == 6
    study.undo()
    assert study.score("Correct").scores == before
