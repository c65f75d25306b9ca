"""The verdict: the same as the comparison's, the same on the page and in the terminal, and honest."""

import random
import re
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from assay import Study
from assay.report.findings import Findings
from assay.report.glossary import TERMS, plain_name
from assay.report.verdict import verdict_of
from assay.scoring.scores import score_study
from tests.studies import filled, told_study, write


def verdict(study):
    """Of the labels as they are, with no more judging."""
    with study._reading() as snapshot:
        return verdict_of(Findings(snapshot, score_study(snapshot)))


def text_of_verdict(report):
    return BeautifulSoup(report.read_text(), "html.parser").find(id="verdict").get_text(" ")


def words(text):
    return " ".join(text.replace("`", "").split())


def with_cautions(found):
    return words(" ".join([repr(found), *found.cautions]))


def test_the_page_and_the_terminal_open_with_the_same_verdict(told, assay, opened):
    told_study("grade", old=[5] * 2 + [3] * 11 + [""], new=[5] * 14, worst=[1] * 14)
    printed = assay("eval", "s.db", status=1).out  # this judge fails on all but grades
    assert printed.startswith(
        "new is the best of the 3 runs on correct answers (Correct).\nOf these, ship new."
    )
    assert "\n1  new " in printed
    said = words(printed)
    assert (
        'Where it is worse, its grade label is "incorrect" (11 questions); it gave no answer (1 question).'
        in said
    )
    assert re.search(r"Correct answers +1.000 +0.143 +│ +─+●─+", printed)

    page = opened(Path("s.html"))
    shown = page.locator("#verdict :is(h2, .opening, .findings p, li)").all_inner_texts()
    assert len(shown) == 7
    assert [text for text in shown if words(text) not in said] == []
    zero, bar = (page.locator(f"#verdict .{name}").first.bounding_box() for name in ("zero", "range"))
    assert bar["x"] > zero["x"]
    box = page.locator("#verdict").bounding_box()
    assert box["y"] + box["height"] < 800
    sections = page.locator("section").evaluate_all("all => all.map(section => section.id)")
    assert sections[:2] == ["verdict", "leaderboard"]


def test_an_opening_has_advice_and_one_step_in_sixty_words(told):
    chance, kinds = random.Random(1), set()
    for _ in range(12):
        Path("s.db").unlink(missing_ok=True)
        shares = {f"run no {n}": chance.choice([0.2, 0.7, 1]) for n in range(chance.choice([2, 2, 5]))}
        answers = {r: [5 if chance.random() < s else 3 for _ in range(30)] for r, s in shares.items()}
        found = verdict(told_study("grade", **answers))
        assert (len(found.opening), len(" ".join(found.opening).split()) <= 60) == (3, True)
        assert found.advice.startswith(("Ship", "Of these")) == bool(found.winner)
        kinds.add(found.advice.split()[0])
    assert kinds >= {"Ship", "Do", "Choose"}


def test_a_changed_statement_is_shown_with_its_words_marked_and_stays_text(opened):
    rows = [
        {
            "system": run,
            "question": f"<i>Fee {n}?</i>",
            "ground_truth": "12",
            "answer": f"The fee is <b> {fee} now.",
        }
        for run, fee in (("old", 12), ("new", 20))
        for n in range(6)
    ]
    study = Study("s.db")
    study.add(answers=rows)
    study.judge("grade", lambda item: 5 if "12" in item["answer"] else 3)
    assert "The fee is <b> [-12-] {+20+} now." in repr(verdict(study))
    change = opened(study.report()).locator("#verdict li").first
    assert (change.locator("del").inner_text(), change.locator("ins").inner_text()) == ("12", "20")
    assert ("<i>Fee" in change.inner_text(), "<b>" in change.inner_text()) == (True, True)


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
        assert found.headline.startswith(("There is no clear winner", "Provisional")) == (not unbeaten)
        winners.add(bool(unbeaten))
    assert winners == {True, False}


def test_a_lead_that_only_the_gate_finds_advises_against_the_other(told):
    study = told_study("grade", new=[5] * 20, old=[3] * 5 + [5] * 15)
    found = verdict(study)
    assert found.headline.endswith("new has the best score, but is not shown to be better than old.")
    assert (study.gate("old", baseline="new").verdict, found.advice) == (
        "worse",
        "Do not replace new with old.",
    )


def test_a_gap_that_may_be_luck_has_the_plans_figure(told):
    study = told_study("grade", new=[5] * 20, old=[3] * 3 + [5] * 17)
    more = study.plan(pair=("new", "old")).needs[0].more_topics
    assert verdict(study).step == f"About {more} more topics would tell new from old, if the gap is real."


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ({"only": [5, 3]}, ["Only only has a score, so there is nothing to compare", "Add a second run"]),
        ({"a": [5], "b": [1]}, ["There is no verdict yet", "too little to compare"]),
        (
            {"a": [5] * 4, "b": [1] * 4},
            ["There is no clear winner", "with 4 topics to compare on, no difference can be"],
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
    assert [text for text in expected if text not in with_cautions(found)] == []


def test_with_nothing_judged_there_is_no_verdict(small, opened):
    assert opened(small.report()).inner_text("#verdict h2").startswith("There is no verdict yet")
    assert "no run has a score for" in opened(small.report("v.html", "V_strict")).inner_text("#verdict h2")


def test_failures_are_named_and_not_scored(small, judge):
    judge.fails_on = "wax"
    small.judge("assignment")
    said = with_cautions(verdict(small))
    assert "Of the 5 items behind the scores of good and poor, 3 have a label." in said
    assert "again for the 2 items that the judge failed on" in said


def test_where_lower_is_better_the_lowest_wins_and_silence_is_counted(told, opened):
    study = told_study("hallucination", liar=[1] * 10, honest=[0] * 8 + [""] * 2)
    page = opened(study.report())
    assert page.inner_text("#verdict").startswith(
        "honest is better than liar on answers that make things up (Hallucination), "
        "on the 8 topics that both have a score for."
    )
    assert "honest has no score on 2 of 10 topics." in page.inner_text("#leaderboard")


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
    assert "it ranks the relevant passages lower (8 questions)" in said


def test_people_who_disagree_take_the_win_away(told, opened):
    study = told_study(
        "grade", sly=[f"5 sly {n}" for n in range(12)], plain=[f"3 plain {n}" for n in range(12)]
    )
    assert verdict(study).winner == "sly"
    study.sample("grade", 20, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: 5 if "plain" in row["answer"] else 3), by="ann")
    found = verdict(study)
    assert found.winner is None
    assert found.headline.startswith("Corrected by people's labels, plain is better than sly")
    assert ("worse than sly" in repr(found), found.step) == (
        False,
        "See what people's labels show: `study.report(corrected=True, measures='Correct')`.",
    )
    corrected = opened(study.report(corrected=True)).inner_text("#verdict")
    assert (corrected.startswith("plain is better than sly"), "Corrected by a sample" in corrected) == (
        True,
        True,
    )
    assert 'its grade label is "incorrect"' in corrected
    assert "study.diff" not in corrected


def test_people_check_the_headline_measure_itself(told):
    """They agree on which answers are correct, and not on how bad the others are."""
    study = told_study(
        "grade", a=[f"{5 - n % 2} a {n}" for n in range(30)], b=[f"3 b {n}" for n in range(30)]
    )
    study.add(headline="Grade")
    study.sample("grade", 60, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: {"5": 5, "4": 1, "3": 4}[row["answer"][0]]), by="ann")
    found = words(text_of_verdict(study.report(by="local")))
    assert study.compare("Correct", corrected=True).winner == "a"
    assert study.compare("Grade", corrected=True).winner != "a"
    assert ("a is better than b" in found, "people's labels" in found) == (False, True)


@pytest.mark.parametrize(("grades", "winner"), [({"a": 3, "b": 5}, None), ({"a": 5, "b": 3}, "a")])
def test_labels_that_no_sample_drew_are_heard_where_they_object(told, grades, winner):
    study = told_study("grade", a=[f"5 a {n}" for n in range(14)], b=[f"3 b {n}" for n in range(14)])
    given = [{"run": run, "id": f"t{n}", "grade": grades[run]} for run in grades for n in range(12)]
    study.add(labels=given, by="ann")
    found = verdict(study)
    assert (found.winner, found.headline.endswith("put it behind b.")) == (winner, winner is None)


@pytest.mark.parametrize(("supported", "winner"), [("b", None), ("a", "a")])
def test_people_can_object_with_labels_for_only_part_of_each_answer(tmp_path, supported, winner):
    topics = [f"t{n}" for n in range(30)]
    facts = {t: [{"text": f"fact {t} {k}", "importance": "vital"} for k in range(5)] for t in topics}
    study = Study(tmp_path / "s.db")
    study.add(
        topics=[{"id": t, "title": f"Question {t}?"} for t in topics],
        nuggets=[{"qid": t, "nuggets": facts[t]} for t in topics],
        answers=[{"run": run, "id": t, "answer": f"{run} says {t}"} for run in "ab" for t in topics],
    )
    study.judge("assignment", judge=lambda item: 2 * item["answer"].startswith("a"))
    said = {run: {"assignment": "support" if run == supported else "not_support"} for run in "ab"}
    given = [
        {"run_id": run, "qid": t, "nuggets": [fact | said[run] for fact in facts[t][:2]]}
        for run in "ab"
        for t in topics
    ]
    study.add(labels=given, by="ann")
    found = verdict(study)
    assert (found.winner, found.headline.endswith("put it behind b.")) == (winner, winner is None)


def test_too_few_labels_ask_for_more(told):
    study = told_study(
        "grade", a=[f"5 a {n}" for n in range(20)], b=[f"{3 + n % 2 * 2} b {n}" for n in range(20)]
    )
    study.sample("grade", 4, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: int(row["answer"][0])), by="ann")
    said = words(repr(verdict(study)))
    assert ("so far neither confirm nor refute it" in said, "More of people's labels" in said) == (True, True)


def test_a_verdict_on_part_of_the_study_says_so_and_its_advice_keeps_to_it(told):
    study = told_study("grade", a=[5] * 8 + [3] * 12, b=[3] * 8 + [5] * 12)
    study.add(
        topics=[
            {"id": f"t{n}", "question": f"Question {n}?", "lang": "de" if n < 8 else "en"} for n in range(20)
        ]
    )
    study.evaluate(lambda item: int(item["answer"]), also="grade")
    said = words(text_of_verdict(study.report(where={"lang": "de"}, by="local")))
    assert said.startswith(
        "a is better than b on correct answers (Correct). Only where lang is de: 8 of 20 topics."
    )
    assert "study.diff('a', 'b', by='local', where={'lang': ['de']})" in said
    assert "Only a was chosen" in text_of_verdict(study.report(runs="a"))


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
