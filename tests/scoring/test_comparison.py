"""One study gives one verdict: in the sentence, the intervals, the ranks, the plan and the gate."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import AssayError, Study
from assay.report.comparison import Comparison
from assay.scoring.analysis.comparison import compare
from assay.scoring.analysis.drop_test import check_drop
from assay.scoring.analysis.plan import estimate_needs
from assay.scoring.grid import Grid
from assay.scoring.measures.rating import RatingGrid
from assay.scoring.stats.ratings import Battles
from tests.studies import filled, told_study, write


def grid_of(values):
    values = np.array(values, float)
    runs, topics = (list(map(str, range(count))) for count in values.shape)
    return Grid("V", runs, topics, values, *np.ones((2, *values.shape), int))


@given(
    st.integers(0, 10**6), st.integers(2, 4), st.integers(2, 24), st.sampled_from([1, 4, 100]), st.booleans()
)
def test_all_that_is_said_of_a_pair_agrees(seed, runs, topics, steps, lower_is_better):
    rng = np.random.default_rng(seed)
    grid = grid_of(rng.binomial(steps, rng.random((runs, 1)), (runs, topics)) / steps)
    grid.lower_is_better = lower_is_better
    compared = compare(grid)
    said = Comparison(compared, ())
    for pair, leader in zip(compared.pairs, compared.leaders, strict=True):
        assert -1 <= pair.low <= pair.difference <= pair.high <= 1 and pair.low < pair.high
        assert (pair.low > 0 or pair.high < 0) == (pair.p < 0.05) == bool(pair.better)
        (need,) = estimate_needs(grid, [], None, (pair.first, pair.second))
        assert (need.more_topics == 0) == (need.more_labels == 0) == bool(pair.better)
        fall = check_drop(grid, pair.second, pair.first, None)
        assert (fall.verdict == "worse") == (pair.first in (pair.better, leader))
        if pair.better:
            assert said.ranks[pair.first][1] < runs and said.ranks[pair.second][0] > 1
            assert check_drop(grid, pair.first, pair.second, None).verdict == "pass"
            is_sure = check_drop(grid, pair.first, pair.second, 0).verdict == "pass"
            assert is_sure or "rare failures" in " ".join(said.notes)
    assert ("is better than" in said.summary) == bool(said.separated)
    assert ("leads" in said.summary) == any(compared.leaders)


def test_eight_wins_of_eight_separate_a_pair_among_weak_runs():
    rng = np.random.default_rng(0)
    second = rng.uniform(0.4, 0.7, 8)
    grid = grid_of([second + rng.uniform(0.05, 0.2, 8), second, *rng.uniform(0, 0.2, (2, 8))])
    top = compare(grid).pairs[0]
    assert (top.wins, top.better) == (8, "0")


def test_a_weak_third_run_hides_no_gap():
    rng = np.random.default_rng(0)
    close = rng.uniform(0.5, 0.9, 20) + rng.normal([[0.04], [0]], 0.03, (2, 20))
    alone, among = (compare(grid_of(runs)).pairs[0] for runs in (close, [*close, rng.uniform(0, 0.5, 20)]))
    assert (alone.better, among.better, among.p) == ("0", "0", pytest.approx(alone.p, abs=0.002))


def test_a_lead_that_only_a_gate_finds_is_named_as_such(told):
    study = told_study("grade", old=[5] * 20, new=[3] * 5 + [5] * 15)
    found = study.compare()
    assert found.summary == "On Correct, old leads new, but not beyond doubt."
    assert "would find it worse: new against old" in " ".join(found.notes)
    assert study.plan(pair=("old", "new")).needs[0].more_topics == 41  # at the level of a second look


def test_a_run_that_is_better_only_on_shared_topics_is_explained():
    grid = grid_of([[0.5] * 10 + [np.nan] * 10, [0.4] * 10 + [1] * 10])
    assert "although its mean is worse: 0 against 1" in " ".join(Comparison(compare(grid), ()).notes)


def test_false_discovery_control_separates_more_of_nists_runs(shared):
    data, study = shared / "data/trec-rag-2024", Study("nist.db")
    study.add(topics=data / "topics.tsv", answers=data / "answers", labels=data / "nist/assignment.jsonl")
    strict, lenient = ({p[1:3] for p in study.compare(fdr=fdr).pairs if p.better} for fdr in (False, True))
    assert strict < lenient and len(lenient) > 200


def test_a_rate_of_none_in_eight_is_not_certain(told):
    study = told_study("hallucination", a=[0] * 8, b=[0] * 8)
    assert "0.000 [0.00, 0.31]" in repr(study.score("Hallucination"))
    assert "0.000 [-0.31, 0.31]" in repr(study.compare("Hallucination"))
    assert study.plan("Hallucination", width=0.05).needs[0][-2:] == (None, 51)


def test_rounding_does_not_hide_an_intervals_width(told):
    assert "1.000 [0.997, 1.000]" in repr(told_study("grade", a=[5] * 1000).score("Correct"))


def test_with_no_labels_there_is_no_verdict(assay):
    table = [
        {"run": run, "question": f"Question {at}?", "answer": "Word " * words, "ground_truth": "Word"}
        for run, words in (("brief", 1), ("wordy", 30))
        for at in range(12)
    ]
    assay("add", "s.db", "--answers", write("table.jsonl", table))
    for command in ("compare", "plan --pair brief wordy", "gate --run brief --baseline wordy"):
        name, *options = command.split()
        assert "no verdict yet" in assay(name, "s.db", *options, status=2).err
    study = Study("s.db")
    board, page = study.score(), study.report().read_text()
    assert ([board.rank(run) for run in board.runs], "no verdict yet" in repr(board)) == (["", ""], True)
    assert ('id="comparison"' in page, "are not ranked" in page) == (False, True)
    assert study.compare("Length").summary == "On Length, wordy is longer than brief."


def test_a_measure_with_labels_decides_before_word_overlap(told):
    study = told_study("hallucination", a=[0] * 8, b=["1 The key"] * 8)
    assert (study.compare().measure, study.score().runs) == ("Hallucination", ["a", "b"])


def test_a_topic_with_no_comparison_is_no_evidence():
    study = Study("s.db")
    table = [{"run": run, "question": f"Question {at}?", "answer": run} for run in "ab" for at in range(20)]
    study.add(answers=write("table.jsonl", table))
    study.sample("preference", 1, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: 2 * (row["first"] == "a")), by="ann")
    (pair,) = study.compare("Rating").pairs
    assert (pair.first, pair.wins, pair.ties, pair.losses, pair.p, pair.better) == ("a", 1, 0, 0, 1, None)
    scores = study.score("Rating", per_topic=True).scores
    assert sum(score.value is not None for score in scores if score.topic_id != "all") == 2
    assert study.gate("b", "Rating", baseline="a").checks[-1].passed is False


def test_one_comparison_between_two_groups_separates_neither_from_the_other():
    """0 beats 1, and 2 beats 3, on every topic. The groups meet once."""
    played = [(t, a, a + 1) for t in range(20) for a in (0, 2)] + [(0, 0, 3)]
    topic, first, second = np.array(played).T
    battles = Battles(topic, first, second, np.ones(41), np.ones(41), np.zeros(41))
    grid = RatingGrid.fitted(grid_of(np.zeros((4, 20))), battles, np.arange(4))
    assert {(p.first, p.second) for p in compare(grid).pairs if p.better} == {("0", "1"), ("2", "3")}


def test_many_topics_need_no_table_of_all_their_flips():
    grid = grid_of(np.random.default_rng(0).random((2, 5000)))
    compare(grid)  # so that imports are not counted
    tracemalloc.start()
    compare(grid)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 5000 * 8 / 5


def test_eval_scores_once(assay, small, judge, monkeypatch):
    from assay.scoring.scores import score_study

    calls = []
    monkeypatch.setattr(
        "assay.study.score_study", lambda *given, **named: calls.append(1) or score_study(*given, **named)
    )
    assay("eval", "s.db")
    assert (len(calls), Path("s.html").exists()) == (1, True)


def test_counts_are_compared_as_the_totals_that_they_are_scored_as():
    study = Study("s.db")
    runs = [
        write(f"{run}.txt", "".join(f"{t} Q0 p{p} 1 {-p} {run}\n" for t in range(40) for p in range(depth)))
        for run, depth in (("old", 8), ("new", 7))
    ]
    study.add(rankings=runs, labels=write("qrels.txt", "".join(f"{t} 0 p0 1\n" for t in range(40))))
    score = study.score("NumRet").score("new", "NumRet")
    assert score.low < score.value == 280 < score.high
    assert study.compare("NumRet").pairs[0].difference == 40
    assert study.gate("new", "NumRet", baseline="old", max_drop=5).verdict == "worse"


def test_a_pair_of_one_run_has_no_plan(told):
    with pytest.raises(AssayError, match="paired with itself"):
        told_study("grade", a=[5] * 3, b=[3] * 3).plan(pair=("a", "a"))
