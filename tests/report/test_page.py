import csv
import io
from pathlib import Path

import pytest
from playwright.sync_api import expect

from assay.report.tables import TextTable
from assay.wording import command_line
from tests.studies import ANSWERS, answer, quiz_rows, quiz_study, small_study, write

HOSTILE = '=1+</script><img src=x onerror="document.title=1">|_x_&%'


@pytest.fixture
def study(judge):
    study = small_study(
        answers=[*ANSWERS, answer(HOSTILE, "u", (HOSTILE, "bee"), ("Bees make wax.", "lost"))]
    )
    study.evaluate()
    return study


@pytest.fixture
def page(opened, study):
    return opened(study.report())


def test_a_score_leads_back_to_its_passage(page):
    page.locator('#heat-map td a[href*="topic=u&run=poor"]').click()
    expect(page.locator("#evidence .sentence.good")).to_have_text(["Bees make honey."])
    expect(page.locator("#evidence .sentence.bad")).to_have_text(["Wasps sting."])
    page.locator("#evidence .cite").first.click()
    assert page.locator("dialog mark").inner_text() == "Bees make honey from nectar"
    assert page.locator(".plot .point").count() == 3


def test_text_stays_text_and_what_was_not_judged_says_why(page):
    page.locator("#leaderboard").get_by_role("link", name=HOSTILE).click()
    page.locator("#scores").get_by_role("link", name="What do bees make?").click()
    expect(page.locator("#evidence .asked b").first).to_have_text(HOSTILE)
    expect(page.locator("#evidence .prose")).to_contain_text(HOSTILE.replace("_x_", "x"))
    assert page.locator("img").count() == 0
    assert "no text" in page.locator("#evidence .cite.none").get_attribute("title")
    assert "No text for 1 pooled passage: lost" in page.locator("#judging").inner_text()


def test_light_and_dark(page):
    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))
    assert len(colours) == 2


def test_a_command_in_a_note_stays_code_and_nothing_else_becomes_markup():
    table = TextTable(["a"], [], ["Run `assay eval my_study`, <b>not</b> `this."])
    assert r"- Run `assay eval my_study`, \<b\>not\</b\> \`this." in table.markdown()
    assert "Run <code>assay eval my_study</code>, &lt;b&gt;" in table.html()


def test_text_stays_text_in_every_format(study):
    board = study.score("V_strict")
    assert "'" + HOSTILE in [row["run_id"] for row in csv.DictReader(io.StringIO(board.render("csv")))]
    assert r"\>\|\_x\_\&%" in board.render("markdown")
    assert r"\textbar{}\_x\_\&\%" in board.render("latex")
    assert "<img" not in board._repr_html_()
    assert board.render("trec").splitlines()[1].split() == ["V_strict", "all", "1.0000"]


def test_a_large_report_loads_each_topic_from_a_folder(small, judge, opened, monkeypatch):
    monkeypatch.setattr("assay.report.page.MAX_ANSWERS_IN_ONE_FILE", 1)
    small.evaluate()
    report = small.report("my report.html")
    assert "Hives hum." not in report.read_text()
    page = opened(report, "#evidence?topic=u&run=poor")
    expect(page.locator("#evidence .prose")).to_contain_text("Hives hum.")
    expect(page.locator("#evidence .asked h3")).to_have_text("What do bees make?")

    alone = opened(Path(write("alone.html", small.report_html())), "#changes?text=hives")
    expect(alone.locator("#changes")).to_contain_text("Only questions and reference answers were searched.")


def test_no_link_asks_for_what_the_report_lacks(demo, opened):
    lacking = """() => [...document.querySelectorAll('a[href^="#"][href*="?"]')].flatMap((link) => {
      const [view, query] = link.getAttribute("href").slice(1).split("?");
      return fill(forms[view], query);
    })"""
    graded = quiz_study(quiz_rows("a", ["right", "wrong"]), quiz_rows("b", ["wrong", "wrong"]))
    faults = ["RetrievalFault", "GenerationFault", "UnknownFault"]
    for report in (
        graded.report(measures="Grade"),
        demo.report("faults.html", faults, runs=["terse", "thorough"]),
    ):
        assert opened(report).evaluate(lacking) == []


def test_a_suggested_command_names_the_study(judge, opened):
    study = small_study("my study.db", answers=ANSWERS[:2])
    command = "assay eval 'my study.db'"
    with command_line():
        assert command in repr(study.evaluate())
        text = opened(study.report()).locator("main").text_content()
    assert (command in text, "STUDY" in text) == (True, False)
