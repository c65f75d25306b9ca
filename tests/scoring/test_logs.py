"""A log's requests each weigh the same, and two periods with no question in common are compared unpaired."""

import numpy as np
import pytest

from assay import AssayError, Study
from assay.scoring.analysis.comparison import compare
from assay.scoring.analysis.drop_test import check_drop
from assay.scoring.grid import Grid
from tests.studies import filled, says_right, value


def period(run, answers, **columns):
    """A log's rows, each with a question of its own. None is a call that failed."""
    return [
        {"system": run, "question": f"Which is {run} {at}?", "ground_truth": "key"}
        | ({"answer": "", "error": "timeout"} if text is None else {"answer": text})
        | {name: cells[at] for name, cells in columns.items()}
        for at, text in enumerate(answers)
    ]


def log_study(*tables, sample=1000, tests=(), judge=says_right):
    study = Study("s.db")
    for table in tables:
        study.add(answers=table, sample=None if table[0]["system"] in tests else sample)
    study.judge("grade", judge)
    return study


def answers(right, wrong, style="That is"):
    return [f"{style} right"] * right + [f"{style} wrong"] * wrong


def test_each_request_weighs_the_same():
    questions = ["What is popular?"] * 30 + [f"What is rare {at}?" for at in range(10)]
    study = log_study(period("mon", answers(30, 10), question=questions))
    board = study.score("Correct")
    score = board.score("mon", "Correct")
    assert (score.value, round(score.low, 2), round(score.high, 2)) == (0.75, 0.59, 0.89)
    assert not board.notes


def test_the_leaderboard_says_what_a_sample_was_drawn_from():
    [note] = log_study(period("mon", answers(300, 100)), sample=40).score("Correct").notes
    assert note.startswith("mon is a sample of 40 from about 400 requests.")


def test_a_conversation_stays_one_cluster():
    turns = period("mon", answers(30, 10), conversation_id=[f"c{at // 10}" for at in range(40)])
    board = log_study(turns).score("Correct")
    assert board.score("mon", "Correct").low < 0.3
    assert "turns of 4 conversations" in board.notes[0]


def test_two_periods_get_one_verdict_that_does_not_advise_shipping(assay):
    study = log_study(period("mon", answers(90, 10)), period("tue", answers(30, 30)))
    comparison = study.compare()
    [pair] = comparison.pairs
    assert (pair.better, pair.is_unpaired, pair.difference) == ("mon", True, pytest.approx(0.4))
    assert (pair.low, pair.high) == pytest.approx((0.25, 0.53), abs=0.02)  # Newcombe's interval
    evaluation = study.evaluate(says_right, report="r.html")
    gate = study.gate("tue", baseline="mon")
    assert (evaluation.verdict.winner, evaluation.leaderboard.runs) == ("mon", ["mon", "tue"])
    assert (gate.verdict, study.gate("mon", baseline="tue", floor=0.8).passed) == ("worse", True)
    assert study.plan(pair=("mon", "tue")).needs[0].more_topics == 0
    for text in (repr(comparison), repr(evaluation), repr(gate)):
        said = " ".join(text.split())
        assert "on different questions" in said and "change in what users asked" in said
        assert "ship" not in said.lower() and "Asked only" not in said
    for command in (["diff", "s.db", "mon", "tue"], ["confirm", "s.db", "--output", "c.csv"]):
        assert "logs of different questions" in assay(*command, status=2).err


def test_the_plan_says_how_many_requests_would_tell():
    study = log_study(period("mon", answers(40, 10)), period("tue", answers(35, 15)))
    [need] = study.plan(pair=("mon", "tue")).needs
    assert study.evaluate(says_right).verdict.winner is None
    assert 450 < need.more_topics < 700  # at a second look's level, the textbook's formula gives 540 in all


def test_runs_that_are_no_logs_and_share_no_topic_get_no_winner():
    study = log_study(period("old", answers(50, 0)), period("new", answers(0, 50)), tests=["old", "new"])
    assert study.compare().winner is None
    assert not study.gate("old", baseline="new").passed


@pytest.mark.parametrize("missing", ["long", None])
def test_missing_items_that_could_reverse_the_result_leave_it_open(missing):
    study = log_study(period("mon", [*answers(45, 5), *[missing] * 50]), period("tue", answers(50, 50)))
    comparison = study.compare()
    assert (comparison.winner, len(comparison.undecided)) == (None, 1)
    assert not study.gate("mon", baseline="tue").passed


def test_the_allowance_goes_by_how_unlike_the_periods_answers_are():
    study = log_study(
        period("mon", answers(50, 5)),
        period("tue", answers(100, 10)),
        period("wed", answers(50, 5, "Well now, we would surely call it all")),
    )
    comparison = study.compare()
    assert (comparison.pair("mon", "tue").allowance, comparison.pair("mon", "wed").allowance) == (0, 0.05)


def test_a_gap_that_a_change_of_style_could_make_is_provisional_until_people_label_a_sample(told):
    def graded(right, wrong, style):
        return [f"5 {style}"] * right + [f"3 {style}"] * wrong

    mon, tue = graded(270, 30, "is the plain answer"), graded(210, 90, "is the plain answer")
    chatty = graded(210, 90, "would be my very best guess, dear friend!")
    study = log_study(period("mon", mon), period("tue", tue), period("wed", chatty), judge=told)
    comparison = study.compare()
    assert comparison.pair("mon", "tue").better == comparison.pair("mon", "wed").provisional == "mon"
    assert "study.confirm" not in repr(comparison) + repr(study.gate("wed", baseline="mon"))
    study.sample("grade", budget=200, runs=["mon", "wed"], output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: int(row["answer"][0])), by="ann")
    [pair] = study.compare(pairs=[("mon", "wed")], corrected=True).pairs
    assert (pair.better, pair.allowance) == ("mon", 0)
    assert study.plan(pair=("mon", "wed")).needs


def test_logs_leave_the_test_runs_of_their_study_alone():
    tests = [
        row | {"system": run}
        for run, right in (("a", 20), ("b", 5))
        for row in period("t", answers(right, 20 - right))
    ]
    study = log_study(tests, period("mon", answers(90, 10)), period("tue", answers(30, 30)), tests=["a", "b"])
    comparison = study.compare()
    pairs = [comparison.pair(*runs) for runs in (("a", "b"), ("mon", "tue"), ("a", "tue"))]
    assert [(pair.better, pair.is_unpaired) for pair in pairs] == [("a", False), ("mon", True), (None, False)]
    assert study.gate("a", floor=0.9).passed and study.gate("mon", floor=0.9).passed
    assert value(study, "b", "Correct") == 0.25
    assert not any("Asked only" in note for note in comparison.notes)


def test_a_log_that_replays_a_test_set_must_answer_all_of_it():
    replay = [row | {"system": "replay"} for row in period("t", answers(10, 0))]
    study = log_study(period("t", answers(20, 0)), replay, tests=["t"])
    assert "replay lacks 10 of the 20 answers" in repr(study.gate("replay", baseline="t"))
    with pytest.raises(AssayError, match="paired with itself"):
        study.compare(pairs=[("t", "t")])


def simulated(rng, rates, sizes, turns=1):
    """Return a grid of logs. Conversations have up to so many turns, and the longer ones differ in how they go."""
    lengths = rng.integers(1, turns + 1, sum(sizes))
    rate = np.repeat(rates, sizes)
    rate = rng.beta(rate, 1 - rate) if turns > 1 else rate
    run = np.repeat(np.repeat(range(len(sizes)), sizes), lengths)
    outcomes = (rng.random(len(run)) < np.repeat(rate, lengths)).astype(float)
    is_asked = np.arange(len(sizes))[:, None] == run
    grid = Grid.of_zeros("Correct", [f"day{at}" for at in range(len(sizes))], list(map(str, range(len(run)))))
    grid.values, grid.judged, grid.total = np.where(is_asked, outcomes, np.nan), 1 * is_asked, 1 * is_asked
    grid.unasked, grid.unpaired = ~is_asked, ~np.eye(len(sizes), dtype=bool)
    grid.clusters = np.repeat(range(len(lengths)), lengths) if turns > 1 else None
    return grid


CASES = [
    (0.5, (200, 200), 1),
    (0.5, (6, 6), 1),
    (0.9, (3, 300), 1),
    (0.7, (2, 300), 1),
    (0.02, (100, 100), 1),
    (0.05, (15, 600), 1),
    (0.3, (8, 80), 12),
    (0.1, (60, 60), 12),
    (0.2, (80,) * 6, 1),
]


@pytest.mark.parametrize(("rate", "sizes", "turns"), CASES)
def test_equal_periods_seldom_get_a_verdict_and_intervals_cover_the_traffic(rate, sizes, turns):
    rng, verdicts, covered, stopped = np.random.default_rng(0), [], [], []
    for _ in range(250):
        grid = simulated(rng, [rate] * len(sizes), sizes, turns)
        compared = compare(grid)
        verdicts.append(any(pair.better for pair in compared.pairs))
        covered += [score.low <= rate <= score.high for score in compared.scores]
        stopped.append(check_drop(grid, "day0", "day1", None).verdict == "worse")
    assert np.mean(verdicts) <= 0.06 and np.mean(stopped) <= 0.07 and np.mean(covered) >= 0.93


def test_a_period_that_retrieves_nothing_useful_and_declines_is_not_the_better_one():
    study = Study("s.db")
    for run in ("mon", "tue"):
        facts = [f"Gate {run} {at} opens at {at + 1} o'clock." for at in range(30)]
        said = [fact if run == "mon" or at < 5 else "I do not know." for at, fact in enumerate(facts)]
        found = [
            [fact if fact == text else "The canteen sells soup."]
            for fact, text in zip(facts, said, strict=True)
        ]
        asked = [f"When does gate {run} {at} open?" for at in range(30)]
        study.add(
            answers=period(run, said, question=asked, contexts=found, ground_truth=[""] * 30), sample=30
        )
    assert study.evaluate("local:fast").verdict.winner == "mon"
    assert not study.gate("tue", baseline="mon").passed


def test_a_later_period_with_some_of_the_same_questions_leaves_an_interval_as_it_was():
    def day(run, kinds):
        return period(run, answers(30, 10), question=[f"What is fare {at % kinds}?" for at in range(40)])

    alone = log_study(day("mon", 4)).score("Correct").score("mon", "Correct")
    assert log_study(day("tue", 9)).score("Correct").score("mon", "Correct") == alone
