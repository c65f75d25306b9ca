"""A seeded slice of bench/certainty.py: the cells where simpler methods fail."""

import pytest

from bench import claims, history_claims, judge_claims, look_claims
from bench.certainty import misses, simulate
from bench.claim_cells import CELLS, FIELDS, SHAPES

VARIANTS, WEAK_RUNS, _ = FIELDS


def figures(claim, repeats, **cell):
    assert cell in CELLS[claim]
    found = simulate(claim, cell, repeats)
    assert found and misses(found) == {}
    return found


@pytest.mark.parametrize(
    ("shape", "topics", "rate"), [("binary", 20, 0.05), ("skewed", 10, 0.99), ("tied", 5, 0.01)]
)
def test_intervals_hold_where_students_does_not(shape, topics, rate):
    found = figures(claims.intervals, 500, shape=shape, topics=topics, rate=rate, missing="")
    assert found["t's coverage"] < 0.7


@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_are_about_students_where_that_holds(shape):
    found = figures(claims.intervals, 300, shape=shape, topics=50, rate=0.5, missing="")
    assert found["width"] < 1.1 * found["t's width"]


@pytest.mark.parametrize("differ", [False, True])
@pytest.mark.parametrize(("shape", "rate", "missing"), [("binary", 0.05, ""), ("smooth", 0.8, "unanswered")])
def test_pairs_and_gates(shape, rate, missing, differ):
    figures(
        claims.pairs, 300, shape=shape, topics=20, rate=rate, closeness=0.9, differ=differ, missing=missing
    )


def test_close_variants_beside_a_rival_raise_few_false_alarms():
    figures(claims.fields, 300, field=VARIANTS, shape="skewed", topics=20, rate=0.5, missing="")


def test_weak_runs_cost_no_power():
    found = figures(claims.fields, 200, field=WEAK_RUNS, shape="skewed", topics=20, rate=0.5, missing="")
    assert found["power"] > max(found["t's power"] - 0.05, 0.9)


@pytest.mark.parametrize(
    ("judge", "topics", "items", "rate"),
    [("biased", 50, 5, 0.05), ("blind", 500, 1, 0.01), ("blind", 5, 1, 0.5)],
)
def test_corrected_scores(judge, topics, items, rate):
    figures(claims.corrected, 100, judge=judge, topics=topics, items=items, rate=rate)


def test_corrected_scores_of_many_runs_and_of_close_variants():
    figures(claims.corrected_fields, 60, judge="fair", runs=15, topics=10, rate=0.5)
    figures(claims.corrected_variants, 100, judge="biased", rounds=2, topics=50, rate=0.5)


def test_a_learned_judge_favours_no_run_for_having_labels():
    figures(claims.learned, 60, judge="fair", labels="two runs", topics=50, rate=0.1)


@pytest.mark.parametrize(
    ("design", "runs", "rate"), [("sparse", 2, 0.01), ("sparse", 6, 0.5), ("bridge", 4, 0.5)]
)
def test_ratings(design, runs, rate):
    figures(claims.ratings, 200, design=design, runs=runs, topics=50, rate=rate, ties=0)


def test_plans():
    for goal in ("separate", "settle a gate"):
        assert figures(claims.plans, 100, goal=goal, shape="tied", topics=20, rate=0.5)["success"] < 1
    figures(claims.width_plans, 50, shape="binary", topics=20, rate=0.05)


def test_the_simulation_notices_a_method_that_is_too_sure(monkeypatch):
    monkeypatch.setattr("assay.scoring.stats.intervals.UNSEEN", 1)
    cell = {"shape": "binary", "topics": 20, "rate": 0.05, "missing": ""}
    assert set(misses(simulate(claims.intervals, cell, 100))) == {"coverage", "faults"}


def test_turns_of_one_conversation_are_not_taken_for_independent_topics():
    found = figures(
        claims.conversation_turns, 200, shape="binary", topics=20, rate=0.5, lengths="unequal", likeness=0.8
    )
    assert found["t's false alarms, turn by turn"] > 0.2


def test_a_grown_test_set_raises_few_false_alarms():
    found = figures(claims.unequal_sets, 150, shape="binary", topics=20, rate=0.5, differ=False)
    assert found["t's false alarms, with 0 where not asked"] > 0.9


def test_failures_on_one_runs_worst_answers_raise_few_false_alarms():
    found = figures(
        claims.one_sided_failures, 150, shape="tied", topics=50, rate=0.5, differ=False, share=0.3
    )
    assert found["t's false alarms, on what was judged"] > 0.3


def test_duplicate_questions_raise_few_false_alarms():
    found = figures(claims.duplicates, 200, shape="binary", topics=10, rate=0.5, copies="unequal")
    assert found["t's false alarms, id by id"] > 0.4


def test_eight_looks_name_few_false_winners():
    found = figures(look_claims.equal_runs_looked_at, 300, case="binary", topics=50)
    assert found["false verdicts"] <= 0.06 < 0.12 < found["with every look at 5%"]


def test_later_looks_find_a_real_gap():
    found = figures(look_claims.unequal_runs_looked_at, 60, shape="smooth", topics=20)
    assert found["power by look 1"] == found["power of look 1 alone"] < 0.4 < 0.7 < found["power by look 8"]


def test_many_slices_raise_few_false_alarms():
    figures(claims.slices, 150, shape="binary", topics=20, rate=0.5)


@pytest.mark.parametrize("topics", [10, 100])
def test_long_tails_of_latency(topics):
    figures(claims.latencies, 150, topics=topics, skew=1)


def test_a_biased_judge_names_no_winner_however_many_the_topics():
    assert figures(judge_claims.biased_judge, 200, topics=500, rate=0.85)["with no allowance"] > 0.4


def test_confirming_with_a_biased_judge_stops_early_and_is_seldom_wrong():
    assert (
        figures(judge_claims.confirmed, 300, topics=50, rate=0.6, bias=0.5, gap=0)["false verdicts"] <= 0.06
    )
    assert figures(judge_claims.confirmed, 100, topics=50, rate=0.95, bias=0, gap=0.35)["power"] > 0.8


def test_the_gate_passes_equal_runs_nine_times_in_ten():
    figures(judge_claims.equal_runs_at_the_gate, 300, shape="binary", topics=20, rate=0.8, closeness=0.3)


def test_a_slide_fails_by_the_fifth_version_and_equal_versions_pass():
    assert figures(history_claims.sliding_versions, 30, topics=50, closeness=0.9)["failed by the fifth"] > 0.9
    figures(history_claims.equal_versions, 40, shape="binary", topics=50, rate=0.8, closeness=0.9, measures=1)


def test_trends_and_warnings_of_overfitting_are_seldom_false():
    assert (
        figures(history_claims.trends, 100, shape="binary", topics=50, versions=10, closeness=0.9)["power"]
        > 0.9
    )
    assert figures(history_claims.overfitting, 60, shape="binary", topics=50, closeness=0.9)["power"] > 0.5
