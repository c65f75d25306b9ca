import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import AssayError, Study
from assay.scoring.stats.intervals import mean_stats
from tests.studies import ANSWERS, NUGGETS, answer, rows, small_study, value, write


def with_support(*sentences):
    """One answer to `t`. Each sentence is its citations' labels; None is a citation that has none."""
    cited = [(f"Sentence {n}.", *(f"p{c}" for c in range(len(labels)))) for n, labels in enumerate(sentences)]
    study = small_study(answers=[answer("r", "t", *cited)])
    judged = [
        {
            "citations": [
                {"reference": f"p{c}", "support": str(s)} for c, s in enumerate(labels) if s is not None
            ]
        }
        for labels in sentences
    ]
    other = {
        "topic_id": "x",
        "run_id": "r",
        "sentences": [{"citations": [{"reference": "p", "support": "0"}]}],
    }
    study.add(labels=write("support", [{"topic_id": "t", "run_id": "r", "sentences": judged}, other]))
    return study


@pytest.mark.parametrize(
    ("sentences", "expected"),
    [
        (
            [[1], [2], []],
            {"SupportP": 0.75, "SupportR": 0.5, "SupportP_strict": 0.5, "SupportR_strict": 1 / 3},
        ),
        ([[], []], {"SupportP": 0, "SupportR": 0}),
        ([[-1], [2], []], {"SupportP": 1, "SupportR": 0.5}),
        ([[None], [2], []], {"SupportP": 1, "SupportR": 2 / 3}),
        ([[None], []], {"SupportP": None, "SupportR": None}),
        ([[0, 2, None], [2], []], {"SupportP": 0.5, "SupportP_all": 0.75, "SupportR_all": 0.5}),
    ],
)
def test_support(sentences, expected):
    study = with_support(*sentences)
    assert {measure: value(study, "r", measure, "t") for measure in expected} == pytest.approx(expected)


def test_nugget_measures():
    kinds = [("vital", "support"), ("vital", "partial_support"), ("okay", "not_support"), ("okay", "support")]
    nuggets = [{"text": f"Fact {n}", "importance": i, "assignment": a} for n, (i, a) in enumerate(kinds)]
    study = small_study(answers=[answer("r", "t", ("Fact 1.",))], nuggets=None)
    study.add(labels=write("a", [{"qid": "t", "run_id": "r", "answer_text": "Fact 1.", "nuggets": nuggets}]))
    expected = {
        "V": 0.75,
        "V_strict": 0.5,
        "A": 0.625,
        "A_strict": 0.5,
        "W": 2 / 3,
        "W_strict": 0.5,
        "Pourpre": 0.625,
    }
    assert {measure: value(study, "r", measure) for measure in expected} == pytest.approx(expected)
    assert "no nuggets are not scored: u" in str(study.score())


def test_an_unanswered_topic_scores_zero_and_is_named(small, judge):
    board = small.evaluate().leaderboard
    assert [board.score(run, "V_strict").value for run in board.runs] == [1, 0.25]
    assert (board.score("poor", "SupportP").value, board.score("poor", "Length").value) == (0.25, 7)
    assert "1 unanswered topic, in poor (t)" in str(board)


def test_a_topic_with_no_vital_nugget_leaves_v_only(judge):
    study = small_study(nuggets=[{"qid": "t", "nuggets": NUGGETS[0]["nuggets"][1:]}, NUGGETS[1]])
    assert "no vital nugget are not scored: t" in str(study.evaluate())
    assert (value(study, "poor", "V_strict"), value(study, "poor", "A_strict")) == (0.5, 0.25)


def test_a_run_with_nothing_judged_has_no_score_despite_its_zeros(small):
    score = small.score("V_strict").score("poor", "V_strict")
    assert (score.value, score.judged, score.total) == (None, 0, 2)


def test_passages_without_text_move_no_score(assay, judge):
    small_study(
        answers=[*ANSWERS, answer("poor", "t", ("Air is thin.", "lost"), ("Sunsets look red.", "sky"))]
    )
    assert "for lack of passage text: 1 support item" in assay("eval", "s.db").out
    score = Study("s.db").score(per_topic=True).score("poor", "SupportR", "t")
    assert (score.value, score.judged, score.total) == (1, 1, 2)


def test_every_score_by_nist_is_reproduced(assay, shared):
    data = shared / "data/trec-rag-2024"
    assay("add", "s.db", "--topics", data / "topics.tsv", "--answers", data / "answers")
    assay("add", "s.db", "--labels", data / "nist", "--by", "nist")
    printed = assay("score", "s.db", "--by", "nist", "--per-topic", "--format", "jsonl")
    ours = {(row["run_id"], row["topic_id"], row["measure"]): row["value"] for row in rows(printed.out)}
    lines = [line.split("\t") for line in (shared / "cases/nist-scores.tsv").read_text().splitlines()[1:]]
    assert len(lines) > 4000
    assert [ours[tuple(ids)] for *ids, _ in lines] == pytest.approx([float(v) for *_, v in lines], abs=1e-6)


@given(st.lists(st.floats(0, 1), min_size=2, max_size=30).map(np.array))
def test_an_interval_holds_its_mean_has_width_and_ignores_order(values):
    lows, highs = mean_stats(np.array([values, values[::-1], 1 - values]), (0, 1)).interval()
    assert 0 <= lows[0] <= values.mean() + 1e-12 and values.mean() - 1e-12 <= highs[0] <= 1
    assert highs[0] - lows[0] > 0.05
    assert (lows[1], highs[1]) == pytest.approx((lows[0], highs[0]), abs=1e-6)
    assert (1 - highs[2], 1 - lows[2]) == pytest.approx((lows[0], highs[0]), abs=1e-6)


def test_intervals_over_few_topics_hold_the_true_mean():
    low, high = mean_stats(np.random.default_rng(1).beta(2, 3, size=(1000, 10)), (0, 1)).interval()
    assert 0.95 <= np.mean((low <= 0.4) & (high >= 0.4)) <= 0.99


@pytest.mark.parametrize(
    "name", ["Vstrict", "P", "nDCG@0", "Rprec@3", "nDCG@x", "AP(2)", "AP(rel=x)", "P@1.2.3"]
)
def test_unknown_measures_are_refused(small, name):
    with pytest.raises(AssayError, match=re.escape(name)):
        small.score(name)
