"""The verdict: the same as the comparison's, the same on the page and in the terminal, and honest."""

import random
import re
from pathlib import Path

import pytest

from assay import Study
from assay.report.findings import Findings
from assay.report.glossary import TERMS, plain_name
from assay.report.verdict_words import verdict_of
from assay.scoring.scores import score_study
from tests.studies import filled, told_study, write


def verdict(study):
    """Of the labels as they are, with no more judging."""
    with study._reading() as snapshot:
        return verdict_of(Findings(snapshot, score_study(snapshot)))


def words(text):
    return " ".join(text.replace("`", "").split())


def test_the_page_and_the_terminal_open_with_the_same_verdict(told, assay, opened):
    told_study("grade", old=[5] * 3 + [3] * 8 + [None], new=[5] * 12, worst=[1] * 12)
    printed = assay("eval", "s.db", status=1).out  # this judge fails on all but grades
    assert printed.startswith("new is the best of the 3 runs on correct answers (Correct).\n")
    assert "\n1  new " in printed
    said = words(printed)
    assert "and is unlikely to be luck. The labels are a model's (local)" in said
    assert 'worse on 9. Of those, on 8 its grade label is "incorrect"; on 1 it gave no answer.' in said
    assert "assay sample STUDY grade" in said

    page = opened(Path("s.html"))
    shown = page.locator("#verdict :is(h2, dt, dd:not(:has(li)), li, .terms)").all_inner_texts()
    assert shown[1::2][:2] == ["How sure", "Why the runner-up lost"]
    assert [text for text in shown if words(text) not in said] == []
    box = page.locator("#verdict").bounding_box()
    assert box["y"] + box["height"] < 800
    sections = page.locator("section").evaluate_all("all => all.map(section => section.id)")
    assert sections[:2] == ["verdict", "leaderboard"]


def test_a_winner_is_named_only_where_compare_finds_one(told):
    chance, winners = random.Random(0), set()
    for _ in range(8):
        Path("s.db").unlink(missing_ok=True)
        shares = {run: chance.choice([0.1, 0.5, 0.95]) for run in "abc"}
        study = told_study(
            "grade", **{r: [5 if chance.random() < s else 3 for _ in range(16)] for r, s in shares.items()}
        )
        found, pairs = verdict(study), study.compare().pairs
        unbeaten = [run for run in "abc" if sum(pair.better == run for pair in pairs) == 2]
        assert [found.winner] == (unbeaten or [None])
        assert found.headline.startswith("There is no clear winner") == (not unbeaten)
        winners.add(bool(unbeaten))
    assert winners == {True, False}


def test_a_lead_that_may_be_luck_has_the_plans_figure_and_the_gates_word(told):
    study = told_study("grade", new=[5] * 12, old=[3] * 5 + [5] * 7)
    said = words(repr(verdict(study)))
    assert "new has the best score, but is not shown to be better than old." in said
    assert (
        f"about {study.plan(pair=('new', 'old')).needs[0].more_topics} more topics would tell new from old"
        in said
    )
    assert (study.gate("old", baseline="new").verdict, "would find old worse" in said) == ("worse", True)
    assert "lost" not in said


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ({"only": [5, 3]}, ["Only only has a score, so there is nothing to compare", "Add a second run"]),
        ({"a": [5], "b": [1]}, ["There is no verdict yet", "too little to compare"]),
        (
            {"a": [5] * 4, "b": [1] * 4},
            ["no clear winner", "with 4 topics to compare on, no difference can be"],
        ),
        (
            {"a": [5, 1] * 5, "b": [5, 4] * 5, "c": [5] + [1] * 9},
            ["b is level with a, and is not shown to be better than c"],
        ),
    ],
)
def test_an_awkward_study_has_no_winner(told, runs, expected):
    found = verdict(told_study("grade", **runs))
    assert found.winner is None
    assert [text for text in expected if text not in words(repr(found))] == []


def test_with_nothing_judged_there_is_no_verdict(small, opened):
    assert opened(small.report()).inner_text("#verdict h2").startswith("There is no verdict yet")
    assert "no run has a score for" in opened(small.report("v.html", "V_strict")).inner_text("#verdict h2")


def test_failures_are_named_and_not_scored(small, judge):
    judge.fails_on = "wax"
    small.judge("assignment")
    said = words(repr(verdict(small)))
    assert "Of the 5 items behind the scores of good and poor, 3 have a label." in said
    assert "again for the 2 items that the judge failed on" in said


def test_where_lower_is_better_the_lowest_wins_and_silence_is_counted(told, opened):
    study = told_study("hallucination", liar=[1] * 10, honest=[0] * 8 + [None] * 2)
    said = opened(study.report()).inner_text("#verdict")
    assert said.startswith("honest is better than liar on answers that make things up (Hallucination).")
    assert "honest has no score on 2 of 10 topics." in said


def test_rankings_alone_give_a_verdict(opened):
    study, topics = Study("s.db"), range(8)
    ranked = {"found": ("hit", "miss"), "late": ("miss", "hit"), "lost": ("miss",)}
    for run, passages in ranked.items():
        lines = (
            f"{t} Q0 {passage} {n} {-n} {run}\n" for t in topics for n, passage in enumerate(passages, 1)
        )
        study.add(rankings=write(f"{run}.txt", "".join(lines)))
    study.add(labels=write("qrels.txt", "".join(f"{t} 0 hit 2\n" for t in topics)))
    said = opened(study.report()).inner_text("#verdict")
    assert said.startswith("found is the best of the 3 runs on ranking quality (nDCG@20).")
    assert "on 8 it ranks the relevant passages lower" in said


def test_people_who_disagree_take_the_win_away(told, opened):
    study = told_study(
        "grade", sly=[f"5 sly {n}" for n in range(12)], plain=[f"3 plain {n}" for n in range(12)]
    )
    assert verdict(study).winner == "sly"
    study.sample("grade", 20, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: 5 if "plain" in row["answer"] else 3), by="ann")
    found = verdict(study)
    assert (found.winner, found.headline.endswith("but people's labels do not confirm it.")) == (None, True)
    assert study.compare(corrected=True).summary in words(repr(found))
    corrected = opened(study.report(corrected=True)).inner_text("#verdict")
    assert (corrected.startswith("plain is better than sly"), "corrected by ann" in corrected) == (True, True)


def test_measures_have_plain_names_and_terms_are_explained_where_they_appear(demo, demo_report, opened):
    page = opened(demo_report)
    page.check("#all-measures")
    headers = page.locator("#leaderboard thead th").all_inner_texts()
    for name in demo.score().measures:
        assert any(header.split("\n")[:2] == [plain_name(name), name] for header in headers), name
    for section in page.locator("section").all():
        text = section.evaluate("section => section.innerText")
        offered = section.locator(".term").evaluate_all("all => all.map(term => term.title)")
        for term in ("run", "nugget", "vital"):
            if re.search(rf"\b{term}s?\b", text, re.IGNORECASE):
                assert TERMS[term] in text or TERMS[term] in offered, (section.get_attribute("id"), term)
    page.locator("#leaderboard .term").first.click()
    assert page.locator(":popover-open").inner_text() == TERMS["run"]
