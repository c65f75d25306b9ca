import csv
import io

import pytest

from tests.studies import ANSWERS, answer, small_study

HOSTILE = '=1+</script><img src=x onerror="document.title=1">|_x_&%'


@pytest.fixture
def study(judge):
    study = small_study(
        answers=[*ANSWERS, answer(HOSTILE, "u", (HOSTILE, "bee"), ("Bees make wax.", "lost"))]
    )
    study.evaluate()
    return study


@pytest.fixture
def page(browser, study):
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.endswith("s.html") or faults.append(request.url))
    page.goto(study.report().resolve().as_uri())
    yield page
    page.close()
    assert faults == []


def test_a_score_leads_back_to_its_passage(page):
    page.locator("#heat-map tbody tr", has_text="poor").locator("td button").nth(1).click()
    assert page.locator(".sentence.good").all_inner_texts() == ["Bees make honey."]
    assert page.locator(".sentence.bad").all_inner_texts() == ["Wasps sting."]
    page.locator(".cite").first.click()
    assert page.locator("dialog mark").inner_text() == "Bees make honey from nectar"


def test_the_leaderboard_sorts(page):
    names = page.locator("#leaderboard tbody th")
    assert names.first.inner_text() == "good"
    page.get_by_role("button", name="V_strict").dblclick()
    assert names.last.inner_text() == "good"
    assert page.locator(".plot .point").count() == 3


def test_what_was_not_judged_says_why(page):
    page.select_option("#topic-choice", index=1)
    page.select_option("#run-choice", label=HOSTILE)
    assert "no text" in page.locator(".cite.none").get_attribute("title")
    assert "No text for 1 pooled passage: lost" in page.locator("#judging").inner_text()


def test_text_stays_text_in_the_page(page):
    page.select_option("#topic-choice", index=1)
    page.select_option("#run-choice", label=HOSTILE)
    assert page.locator(".sentence").first.inner_text() == HOSTILE
    assert page.locator("img").count() == 0


def test_light_and_dark_and_narrow(page):
    colours = set()
    page.set_viewport_size({"width": 380, "height": 800})
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))
    assert len(colours) == 2
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_text_stays_text_in_every_format(study):
    board = study.score("V_strict")
    assert "'" + HOSTILE in [row["run_id"] for row in csv.DictReader(io.StringIO(board.render("csv")))]
    assert r"\>\|\_x\_\&%" in board.render("markdown")
    assert r"\textbar{}\_x\_\&\%" in board.render("latex")
    assert "<img" not in board._repr_html_()
    assert board.render("trec").splitlines()[1].split() == ["V_strict", "all", "1.0000"]


def test_a_large_report_loads_each_topic_from_a_folder(small, judge, browser, monkeypatch):
    monkeypatch.setattr("assay.report.page.MOST_IN_ONE_FILE", 1)
    small.evaluate()
    report = small.report("my report.html")
    assert "Hives hum." not in report.read_text()
    page = browser.new_page()
    page.goto(report.resolve().as_uri())
    page.locator("#heat-map tbody tr", has_text="poor").locator("td button").nth(1).click()
    page.get_by_text("Hives hum.").wait_for()
    assert page.locator("#topic-view h3").inner_text() == "What do bees make?"
