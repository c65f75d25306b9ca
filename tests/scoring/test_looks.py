"""A verdict stays valid when topics are added to runs that were already compared."""

import os
import re
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from scipy.special import ndtri

from assay import Study
from assay.scoring.analysis.comparison import compare
from assay.scoring.stats.alpha_spending import look_alpha
from bench import made_up
from bench.judge_claims import ALLOWANCE, with_allowance
from tests.data.test_old_studies import of_format
from tests.studies import filled, quiz_rows, says_right

BORDERLINE = {"wins": 9, "losses": 1}  # with any ties, p is 22/1024 for luck alone


def grow(study, wins=0, losses=0, ties=0, runs="ab", **columns):
    """Add topics on which the first run wins, loses and ties."""
    start = study.status().counts.get("topic", 0) if study.path.exists() else 0
    first = ["right"] * wins + ["wrong"] * losses + ["right"] * ties
    second = ["wrong"] * wins + ["right"] * losses + ["right"] * ties
    study.add(
        answers=[*quiz_rows(runs[0], first, start, **columns), *quiz_rows(runs[1], second, start, **columns)]
    )
    study.judge("grade", says_right)
    return study


def pair_of(study, runs="ab", **choices):
    return study.compare("Correct", **choices).pair(*runs)


@pytest.fixture(autouse=True)
def unbiased_judge(monkeypatch):
    monkeypatch.setattr("assay.scoring.judge_uncertainty.largest_bias", lambda name: 0)


@pytest.fixture
def study():
    return grow(Study("s.db"), ties=10)


@pytest.fixture
def looked_twice(study):
    study.compare("Correct")
    assert pair_of(grow(study, **BORDERLINE)).earlier_looks == 1
    return study


@pytest.mark.parametrize("tests", [1, 10])
@pytest.mark.parametrize(
    "topics", [range(20, 161, 20), range(50, 90, 5), (6, 500, 501, 4000), range(900, 908)]
)
def test_a_random_walk_crosses_the_levels_as_often_as_was_spent(topics, tests):
    topics, later = tuple(topics), len(topics) - 1
    steps = np.random.default_rng(0).normal(size=(400_000, len(topics))) * np.diff(topics, prepend=0) ** 0.5
    levels = np.array([look_alpha(topics[: at + 1], tests) for at in range(len(topics))])
    crossed = np.abs(steps.cumsum(1)) / np.sqrt(topics) > -ndtri(levels / tests / 2)
    spent = tests * (crossed.any(1) & ~crossed[:, 0]).mean()
    assert levels[0] == 0.05
    if topics[0] == 900:  # looks that are so close spend less than they may
        assert spent < 0.007
    else:
        assert spent == pytest.approx(0.01 * later / (later + 3), abs=0.0004 * tests**0.5)


def test_the_thousandth_look_has_a_level():
    assert 1e-7 < look_alpha(tuple(range(10, 10_010, 10))) < 1e-4


def test_topics_that_are_added_with_no_verdict_between_cost_nothing(study):
    study.score()
    study.gate("a", baseline="b")
    pair = pair_of(grow(grow(study, wins=9), losses=1))
    assert (pair.better, pair.p, pair.earlier_looks) == ("a", 22 / 1024, 0)


@pytest.mark.parametrize(
    "look",
    [
        lambda study: study.compare("Correct"),
        lambda study: study.report(measures="Correct"),
        lambda study: study.report_html(),
        lambda study: study.plan("Correct", pair=("b", "a")),
    ],
)
def test_a_gap_that_would_do_at_a_first_look_does_not_at_a_second(study, look):
    look(study)
    look(study)
    comparison = grow(study, **BORDERLINE).compare("Correct")
    [pair] = comparison.pairs
    assert (pair.better, pair.topics, pair.earlier_looks) == (None, 20, 1)
    assert pair.low < 0 < pair.high and pair.p == pytest.approx(0.099, abs=0.002)
    assert comparison.summary.endswith("not beyond doubt. This allows for 1 earlier look, on fewer topics.")


def test_one_study_gives_one_verdict_however_it_is_asked(looked_twice):
    study, first = looked_twice, pair_of(looked_twice)
    page = study.report().read_text()
    assert "There is no clear winner" in page and page.count("This allows for 1 earlier look") >= 2
    [need] = study.plan("Correct", pair=("a", "b")).needs
    assert re.search(rf"tell a from b</.*?>{need.more_topics}</td>", page, re.DOTALL)
    assert pair_of(study) == first
    assert study.gate("b", "Correct", baseline="a").verdict == "worse"


def test_the_plan_is_for_the_level_of_the_next_look(looked_twice):
    [need] = looked_twice.plan("Correct", pair=("a", "b")).needs

    def is_enough(topics):
        return 8 / 10**0.5 * (topics / 20) ** 0.5 >= 0.84 - ndtri(look_alpha((10, 20, topics)) / 2)

    assert is_enough(20 + need.more_topics) and not is_enough(19 + need.more_topics)
    pair = pair_of(grow(looked_twice, wins=12, losses=1, ties=need.more_topics - 13))
    assert (pair.better, pair.earlier_looks) == ("a", 2) and pair.low > 0


def test_a_winner_is_held_to_the_usual_level_again_but_its_rival_is_not(study):
    assert pair_of(grow(study, **BORDERLINE)).better == "a"
    study.rename("a", "z")
    pair = pair_of(grow(study, ties=5, runs="zb"), "zb")
    assert (pair.better, pair.p, pair.earlier_looks) == ("z", 22 / 1024, 1)
    pair = pair_of(grow(study, losses=22, runs="zb"), "zb")  # 23 to 9, and p is 0.02
    assert (pair.first, pair.better) == ("b", None)


def test_a_look_at_too_few_topics_to_err_does_not_count():
    study = grow(Study("s.db"), ties=5)
    study.compare("Correct")
    assert pair_of(grow(study, **BORDERLINE)).better == "a"


def test_to_supply_missing_items_is_no_new_look(study):
    study.add(answers=[*quiz_rows("a", ["right long"] * 9, 10), *quiz_rows("b", ["wrong"] * 9, 10)])
    study.judge("grade", says_right)
    assert (pair_of(study).better, pair_of(study).topics) == (None, 19)
    study.judge("grade", lambda item: 5 if "right" in item["answer"] else 3)
    pair = pair_of(study, by="lambda")
    assert (pair.better, pair.earlier_looks) == ("a", 0)


def test_looks_follow_a_run_through_renames_removals_and_undo(looked_twice):
    study, before = looked_twice, pair_of(looked_twice)
    study.rename("a", "z")
    assert pair_of(study, "zb").p == before.p
    study.undo()
    study.remove("a")
    study.undo()
    assert pair_of(study) == before
    study.undo()  # the added topics
    assert (pair_of(study).topics, pair_of(study).earlier_looks) == (10, 0)
    study.redo()
    assert pair_of(study) == before


def test_a_name_keeps_its_looks_when_answered_again_and_a_new_run_has_none(looked_twice):
    answers = ["right again"] * 19 + ["wrong again"]
    looked_twice.add(answers=[*quiz_rows("a", answers), *quiz_rows("c", answers)])
    looked_twice.judge("grade", says_right)
    comparison = looked_twice.compare("Correct")
    assert [comparison.pair(*runs).earlier_looks for runs in ("ab", "cb", "ac")] == [1, 0, 0]
    assert "allows for up to 1 earlier look," in comparison.summary
    looked_twice.remove("a")
    looked_twice.rename("c", "a")
    assert pair_of(looked_twice).earlier_looks == 0


def test_each_measure_and_each_selection_of_topics_has_its_own_looks():
    study = grow(grow(Study("s.db"), ties=10, lang="de"), ties=10, lang="fr")
    study.compare("Correct", where={"Lang": "DE"})
    assert pair_of(study).earlier_looks == 0
    sliced = grow(study, ties=10, lang="de").compare("Correct", facets="lang")
    assert [pair.earlier_looks for [pair] in (sliced.pairs, *sliced.slices.values())] == [1, 1, 0]
    assert pair_of(grow(study, ties=1, lang="fr"), where={"lang": "fr"}).earlier_looks == 1
    assert study.compare("Grade").pairs[0].earlier_looks == 0


def test_a_verdict_on_exactly_these_topics_is_no_look(study):
    grow(study, **BORDERLINE).sample("grade", 40, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", says_right), by="ann")
    assert pair_of(study, corrected=True, these_topics=True).better == "a"
    assert pair_of(grow(study, ties=1)).earlier_looks == 0


def test_many_runs_take_one_small_row(study):
    study.add(answers=[row for run in range(40) for row in quiz_rows(f"run {run}", ["right"] * 10)])
    study.judge("grade", says_right)
    assert len(study.compare("Correct").pairs) == 861
    with closing(sqlite3.connect(study.path)) as db:
        [(size,)] = db.execute("SELECT length(record) FROM looks")
    assert size < 4 * 861


def test_a_study_of_an_older_format_starts_with_no_looks():
    assert {pair.earlier_looks for pair in of_format(1).compare().pairs} == {0}


def test_a_study_that_is_held_by_a_writer_still_compares(looked_twice, caplog, monkeypatch):
    monkeypatch.setattr("assay.data.store.looks.MILLISECONDS_TO_WAIT", 0)
    grow(looked_twice, ties=1)
    with closing(sqlite3.connect(looked_twice.path)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert pair_of(looked_twice).earlier_looks == 2
    assert "This verdict was not recorded" in caplog.text


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_read_only_study_still_compares(looked_twice, caplog):
    before, own = pair_of(looked_twice), os.geteuid()
    with tempfile.TemporaryDirectory() as folder:
        study = Study(shutil.copy(looked_twice.path, Path(folder, "s.db")))
        study.compare("Length")  # so that all is imported
        study.path.chmod(0o444)
        Path(folder).chmod(0o777)
        os.seteuid(own or 65534)  # root may write anywhere
        try:
            assert pair_of(study) == before and "not recorded" not in caplog.text
            assert study.compare("Grade").pairs[0].better == "a"
        finally:
            os.seteuid(own)
    assert "not recorded" in caplog.text and "read-only" in caplog.text


def pair_after(earlier, wins, ties, *, is_biased=False):
    looks = made_up.Looks()
    looks.add([(("V", "0", "1"), topics, None) for topics in earlier])
    grid = made_up.grid_of(np.array([[1.0] * (wins + ties), [0] * wins + [1] * ties]))
    return compare(with_allowance(grid) if is_biased else grid, looks=looks).pairs[0]


def test_a_clear_gap_wins_at_a_level_below_any_p_of_random_flips():
    earlier = tuple(range(10, 310, 10))
    assert look_alpha((*earlier, 1000)) < 1 / 5001
    assert pair_after(earlier, 40, 960).better == "0"


def test_the_allowance_for_bias_grows_with_the_critical_value():
    first, second = (pair_after(earlier, 380, 1620, is_biased=True) for earlier in ([], [1000]))
    assert (first.better, first.allowance) == ("0", ALLOWANCE)
    assert (second.better, second.provisional) == (None, "0")
    assert second.allowance == pytest.approx(ALLOWANCE * 2.73 / 1.96, abs=1e-3)
    assert pair_after([1000], 600, 1400, is_biased=True).better == "0"
