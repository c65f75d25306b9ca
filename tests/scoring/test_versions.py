"""Runs in order of time, the changes among them, and the pinned release."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import AssayError, Study
from assay.scoring.analysis.trend import change_points
from bench import made_up
from tests.studies import quiz_rows, quiz_study, rows, says_right, write


def version(run, wrong, topics=50, **columns):
    """Its first answers are wrong. The others are the same in every version."""
    table = quiz_rows("", ["wrong"] * wrong + ["right"] * (topics - wrong), **columns)
    return [row | {"system": run} for row in table]


def order(study):
    return [row["run_id"] for row in study.trend("Correct").rows()]


@pytest.fixture
def slide():
    """From 0.96 to 0.60."""
    return quiz_study(*(version(f"v{number}", 2 * number) for number in range(1, 11)))


def test_a_slide_passes_week_by_week_and_fails_against_the_release_by_the_fifth(slide):
    def gates():
        return [slide.gate(f"v{number}", baseline=f"v{number - 1}") for number in range(2, 11)]

    assert all(gate.passed and "No release is pinned" in gate.notes[-1] for gate in gates())
    slide.pin("v1")
    assert [gate.passed for gate in gates()] == [True] + [False] * 8
    fifth = slide.gate("v5", baseline="v4")
    assert [(row["check"], row["against"], row["verdict"]) for row in fifth.rows()[1:]] == [
        ("baseline", "v4", "pass"),
        ("release", "v1", "worse"),
    ]
    assert [change.old for change in fifth.worst] == [1] * 5
    assert slide.gate("v5", baseline="v4", release="").passed
    assert slide.gate("v5", max_drop=0.3).passed and not slide.gate("v10", max_drop=0.3).passed


def test_the_release_moves_only_on_purpose(slide):
    slide.pin("v1")
    with pytest.raises(AssayError, match="v1 is pinned as the release"):
        slide.remove("v1")
    with pytest.raises(AssayError, match="v1 is pinned as the release"):
        slide.answer(lambda question: "wrong", run="v1", again=True)
    slide.add(answers=version("v1", 20))
    with pytest.raises(AssayError, match="v1 has changed on 18 topics since it was pinned"):
        slide.gate("v10")
    slide.undo()
    slide.rename("v1", "launch")
    assert slide.gate("v10").release == "launch"
    assert slide.pin("v10") == "v10 is now the release, in place of launch."
    assert slide.gate("v10").passed
    slide.undo()
    assert slide.gate("v10").verdict == "worse"
    slide.pin("")
    with pytest.raises(AssayError, match="A gate needs something"):
        slide.gate("v10")


def test_new_questions_cannot_hide_a_fall_from_the_release():
    study = quiz_study(version("v1", 0, topics=12), version("v2", 8, topics=200))
    study.pin("v1")
    assert study.gate("v2").verdict == "worse"


def test_a_slide_is_one_gradual_change(slide):
    [change] = slide.trend().changes
    assert (change.began, change.ended, change.is_worse) == ("v2", "v10", True)
    assert (change.old, change.new) == pytest.approx((0.96, 0.6))
    assert len(change.topics) == 18


def test_a_fall_and_its_repair_are_marked_with_their_questions_and_details(assay):
    wrong = [1, 1, 1, 13, 13, 1]
    tables = (
        version(f"v{at}", count, chunk=str(900 // count), commit=f"c{at}") for at, count in enumerate(wrong)
    )
    study = quiz_study(*tables)
    trend = study.trend()
    assert [(one.began, one.ended, one.is_worse, len(one.topics)) for one in trend.changes] == [
        ("v3", "v3", True, 12),
        ("v5", "v5", False, 12),
    ]
    assert (
        "Correct got worse in v3, from 0.980 to 0.740. New in v3: commit c3, chunk 900 → 69. It hit 12 questions: "
        '"Which is number 1?"' in " ".join(assay("trend", "s.db").out.split())
    )
    printed = rows(assay("trend", "s.db", "--format", "jsonl").out)
    assert [row["change"] for row in printed] == [None, None, None, "worse", None, "better"]
    assert (printed[0]["commit"], printed[0]["details"]) == ("c0", {"chunk": "900"})
    means = {row["run_id"]: row for row in study.score("Correct").rows()}
    assert all(
        row[name] == means[row["run_id"]][name] for row in printed for name in ("value", "low", "high")
    )
    assert "commit" not in study.export("benchmark")


def test_harder_new_questions_are_no_change():
    harder = [row | {"system": "v2"} for row in quiz_rows("", ["right"] * 20 + ["wrong"] * 40)]
    assert quiz_study(version("v1", 0, topics=20), harder).trend().changes == []


def test_latency_changes_only_by_a_tenth_and_a_visible_amount():
    seconds = [0.001, 0.003, 1.0, 1.02]
    study = quiz_study(*(version(f"v{at}", 0, latency_s=amount) for at, amount in enumerate(seconds)))
    assert [(one.measure, one.began, one.is_worse) for one in study.trend().changes] == [
        ("Latency", "v2", True)
    ]


def test_logs_of_different_questions_have_a_trend_too():
    study = Study("s.db")
    for week, wrong in enumerate([10, 10, 80]):
        table = quiz_rows("log", ["wrong"] * wrong + ["right"] * (200 - wrong), start=1000 * week)
        study.add(
            answers=[
                row | {"system": f"w{week}", "timestamp": f"2027-03-0{3 + week}T10:00Z"} for row in table
            ],
            sample=200,
        )
    study.judge("grade", says_right)
    trend = study.trend("Correct")
    assert [(one.began, one.topics) for one in trend.changes] == [("w2", [])]
    assert trend.rows()[0]["time"].startswith("2027-03-03T10:00")


@pytest.mark.parametrize(
    ("column", "times"),
    [
        ("timestamp", ["2027-03-01T09:00:00+05:00", "2027-03-01 05:00", "2027-03-02"]),
        ("date", ["2026-12-31", "2027-01-02", "2027-02-01"]),
        ("date", ["25/11/2026", "2026/12/03", "4 Dec 2026 10:00"]),
        ("created_at", [1798761600, 1798761601000, 1798761602.5]),
    ],
)
def test_runs_go_by_the_times_in_their_rows(column, times):
    tables = [version(run, 0, topics=6, **{column: time}) for run, time in zip("cab", times, strict=True)]
    assert order(quiz_study(*reversed(tables))) == ["c", "a", "b"]


def test_other_runs_go_by_when_they_were_added_and_then_by_their_numbers():
    together = [row for run in ("v10", "v9", "v2") for row in version(run, 0, topics=6)]
    study = quiz_study(version("z", 0, topics=6, date="1/2/2027"), together, version("a", 0, topics=6))
    assert order(study) == ["z", "v2", "v9", "v10", "a"]
    assert '"1/2/2027" is not a time that assay can read' in " ".join(study.trend().notes)
    with pytest.raises(AssayError, match="cannot tell which run is the newest"):
        study.gate()
    study.add(answers=together)
    study.rename("z", "y")
    assert order(study) == ["y", "v2", "v9", "v10", "a"]
    study.add(answers=version("y", 1, topics=6, date="1/2/2027"))
    study.judge("grade", says_right)
    assert order(study)[-1] == "y"
    study.undo()
    assert order(study)[0] == "y"


def test_rivals_added_together_have_no_newest(assay):
    quiz_study(version("big", 0) + version("small", 9))
    assert "cannot tell which run is the newest" in assay("gate", "s.db", status=2).err
    assert "Version by version" not in Study("s.db").report_html()


def test_answer_records_details_and_a_repeat_is_no_version(assay):
    Study("s.db").add(topics=write("q.csv", "question,ground_truth\nWhy?,So\n"))
    write("bot.py", "def answer(question):\n    return 'right'")
    options = "--version-of", "bot", "--repeats", 2, "--detail", "prompt=v7", "--detail", "commit=abc"
    assay("answer", "s.db", "--system", "python:bot.py:answer", *options)
    [row] = rows(assay("trend", "s.db", "-m", "Latency", "--format", "jsonl").out)
    assert (row["run_id"], row["commit"], row["details"], row["is_release"]) == (
        "bot-1",
        "abc",
        {"prompt": "v7"},
        True,
    )


@given(st.lists(st.sampled_from([0, 20, 40]), min_size=2, max_size=8))
def test_every_large_step_is_marked_where_it_is_and_nothing_else(wrong):
    grid = made_up.grid_of(np.array([np.arange(40) >= count for count in wrong], float))
    steps = [
        (str(at), wrong[at] > wrong[at - 1]) for at in range(1, len(wrong)) if wrong[at] != wrong[at - 1]
    ]
    assert [(change.began, change.is_worse) for change in change_points(grid, grid.runs)] == steps


def test_a_fall_on_added_questions_has_its_true_size():
    grown = [row | {"system": "v3"} for row in quiz_rows("", ["right"] * 20 + ["wrong"] * 40)]
    [change] = quiz_study(version("v1", 0, topics=20), version("v2", 0, topics=60), grown).trend().changes
    assert (change.began, change.old, round(change.new, 2), len(change.topics)) == ("v3", 1, 0.33, 40)


def test_the_trend_words_scores_and_changes_as_other_results_do():
    longer = [row | {"answer": "right, and for many good reasons"} for row in version("v2", 0)]
    longer[0] |= {"answer": "too long"}
    study = quiz_study(version("v1", 0), longer)
    assert "Length got longer in v2" in str(study.trend("Length"))
    assert " 49/50" in str(study.trend("Correct"))
