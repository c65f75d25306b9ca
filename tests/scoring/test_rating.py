import choix
import numpy as np
import pytest

from assay import Study
from assay.scoring.stats.ratings import RIDGE, Battles, rate
from rigs.chat_server import says
from tests.studies import write


def league(runs, topics=4):
    study = Study(f"{runs}.db")
    answers = [
        {"run": f"r{r:02}", "question": f"Q{t}?", "answer": f"{r} " + "word " * (1 + (7 * r + t) % 5)}
        for r in range(runs)
        for t in range(topics)
    ]
    study.add(answers=write("league.jsonl", answers))
    return study


def by_number(asked):
    first, second = (int(asked.data[side].split()[0]) for side in ("first", "second"))
    return says({"reason": "So.", "label": 2 if first > second else 0})


def test_comparisons_grow_with_the_runs_and_favour_close_ones(server):
    server.script = by_number
    assert league(12).dry_run("preference", "openai:m")[0].items == pytest.approx(12 * 4 * 3, rel=0.2)
    counts = [league(runs).judge("preference", "openai:m")[0].judged for runs in (12, 24)]
    assert counts[1] / counts[0] == pytest.approx(2, rel=0.15)
    gaps = [
        abs(int(a.data["first"].split()[0]) - int(a.data["second"].split()[0]))
        for a in server.asked[-counts[1] :]
    ]
    assert np.mean(gaps[-80:]) < 0.7 * np.mean(gaps[:80])
    study = Study("24.db")
    board = study.score("Rating")
    assert np.corrcoef([int(run[1:]) for run in board.runs], range(24))[0, 1] < -0.9
    assert ("Unbeaten" in repr(board), "first won 50%" in repr(board), board.scores[0].high < 3000) == (
        True,
        True,
        True,
    )
    assert study.judge("preference", "openai:m")[0].judged == 0
    assert study.judge("preference", "openai:m", criterion="wit")[0].judged == counts[1]


def test_a_judge_that_always_takes_the_first_gives_ties_and_is_reported(server):
    server.script = lambda asked: says({"reason": "So.", "label": 2})
    study = league(3)
    study.judge("preference", "openai:m")
    assert {row["share"] for row in study.wins().rows()} == {0.5}
    assert "first won 100% of the time, and swapping the two changed 100%" in repr(study.wins()).replace(
        "\n ", ""
    )
    assert not study.compare("Rating").separated


def test_runs_that_never_meet_the_rest_are_not_rated(server):
    server.script = by_number
    study = league(3)
    study.add(
        answers=write("far.jsonl", [{"run": run, "question": "Far?", "answer": "1 a"} for run in ("x", "y")])
    )
    study.judge("preference", "openai:m")
    board = study.score("Rating")
    assert (board.score("x", "Rating").value, "do not connect" in repr(board)) == (None, True)


def battles(rng, strength, topics, each=20, edge_effect=0.0):
    count, runs = topics * each, len(strength)
    first = rng.integers(runs, size=count)
    second, topic = (first + rng.integers(1, runs, count)) % runs, np.repeat(np.arange(topics), each)
    edge = (first - second) / 3 + rng.normal(size=count)
    wins = rng.random(count) < 1 / (1 + np.exp(strength[second] - strength[first] - edge_effect * edge))
    return Battles(topic, first, second, wins.astype(float), np.ones(count), edge * bool(edge_effect))


def test_ratings_are_choixs_where_there_are_no_ties():
    played = battles(np.random.default_rng(0), np.linspace(-1, 1, 6), 10)
    results = [
        (a, b) if won else (b, a) for a, b, won in zip(played.first, played.second, played.score, strict=True)
    ]
    rated = rate(played, 6, 10)
    assert rated.strength == pytest.approx(choix.opt_pairwise(6, results, alpha=RIDGE), abs=1e-4)
    assert rated.by_topic.mean(1) == pytest.approx(rated.strength)
    assert rated.shares.sum(1) == pytest.approx(rated.strength)


def test_ratings_recover_an_order_with_intervals_that_cover():
    rng, truth = np.random.default_rng(0), np.linspace(-1.5, 1.5, 5)
    fits = [rate(battles(rng, truth, 25), 5, 25) for _ in range(60)]
    assert np.mean([(np.diff(fit.strength) > 0).all() for fit in fits]) > 0.9
    errors = [np.abs(fit.strength - truth) / np.sqrt(np.diag(fit.covariance)) for fit in fits]
    assert 0.92 <= np.mean(np.less(errors, 1.96)) <= 0.98


def test_length_control_takes_out_what_length_alone_earns():
    played = battles(np.random.default_rng(0), np.zeros(5), 100, edge_effect=1)
    assert (
        np.ptp(rate(played, 5, 100).strength)
        < 0.4
        < 0.8
        < np.ptp(rate(played._replace(covariate=0 * played.covariate), 5, 100).strength)
    )
