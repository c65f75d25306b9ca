"""A score reads the same wherever it is shown."""

import pytest

from assay import Study
from tests.report.scores_shown import compare_scores
from tests.studies import filled, quiz_rows, quiz_study


@pytest.fixture
def same_scores(opened, assay):
    """Assert that the page agrees with the command, and return the page's texts by place, run, topic and measure."""

    def compare(study, report, *options):
        shown, differing = compare_scores(
            opened(report), lambda *more: assay("score", study.path, *options, *more).out
        )
        assert differing == []
        return {tuple(where): text for *where, text in shown}

    return compare


def test_every_score_on_the_page_is_the_one_that_the_command_prints(demo, demo_report, same_scores):
    shown = same_scores(demo, demo_report)
    places = {"verdict", "leaderboard", "facets", "plots", "heat", "scores", "changes", "evidence"}
    assert {place for place, *_ in shown} == places
    assert sum(place == "heat" for place, *_ in shown) == 4 * 8 * 23
    assert shown["heat", "terse", "jaguar", "Rating"] == "–"  # it gave no answer
    assert shown["leaderboard", "terse", "all", "Rating"].startswith("279 ")


def test_no_score_is_rounded_twice_or_to_the_size_of_another(same_scores):
    study = quiz_study(
        quiz_rows("cheap", ["right"], cost=0.0000389, latency_s=0.12349, tokens=50),
        quiz_rows("dear", ["wrong"], cost=2.5, latency_s=0.0625, tokens=1500),
    )
    shown = same_scores(study, study.report())
    heat = {(run, measure): text for (place, run, _, measure), text in shown.items() if place == "heat"}
    assert [heat[run, name] for name in ("Cost", "Latency") for run in ("cheap", "dear")] == [
        *("0.0000389", "2.500"),
        *("0.123", "0.062"),
    ]


def test_the_medals_mean_is_the_leaderboards_grade_when_it_is_corrected(same_scores, assay):
    study = quiz_study(
        *(
            quiz_rows(run, ["right" if at % every else "wrong" for at in range(12)], start, half=start)
            for run, every in (("a", 2), ("b", 5))
            for start in (0, 12)
        )
    )
    assay("sample", study.path, "grade", "--budget", 16, "--output", "sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: 1 + int(row["answer"].split()[-1]) % 5), by="ann")
    shown = same_scores(study, study.report(measures=["Grade", "Correct"], corrected=True), "--corrected")
    assert sum(place == "medals" for place, *_ in shown) == 2 * 3
    board = study.score("Grade", corrected=True)
    for standing in study.medals(corrected=True).standings:
        assert standing.mean == board.score(standing.run, "Grade").value


def test_an_unanswered_topic_is_not_said_to_score_0_on_a_rating(demo: Study):
    notes = " ".join(demo.score("Rating").notes)
    assert ("Scored 0" in notes, "counts as lost" in notes) == (False, True)
