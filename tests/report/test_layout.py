"""Many runs and many measures: on a wide screen, on a phone and on paper."""

import io
import re
from itertools import combinations
from math import dist

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.report.conftest import RUNS

WIDTHS = "box => [box.scrollWidth, box.clientWidth]"


def test_the_default_leaderboard_fits_1280_pixels(many_runs, demo_report, opened):
    for page in map(opened, (many_runs, demo_report)):
        box = page.locator("#leaderboard .scroll")
        assert len(set(box.evaluate(WIDTHS))) == 1
        page.check("#all-measures")
        assert len(set(box.evaluate(WIDTHS))) == 2


@pytest.mark.parametrize("width", [390, 1280])
def test_the_header_and_the_run_column_stay_in_view(many_runs, opened, width):
    page = opened(many_runs, "#leaderboard?all=on", width)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for section in ("#leaderboard", "#medals", "#facets", "#heat"):
        box = page.locator(f"{section} .scroll").first
        box.evaluate("box => { box.scrollIntoView(); box.scrollTo(1e5, 1e5); }")
        for cell in (box.locator("thead th").last, box.locator("tbody th").last, box.locator("td").last):
            expect(cell).to_be_in_viewport(ratio=0.9)
    expect(page.locator("nav")).to_be_in_viewport()


def test_lower_is_better_sorts_ranks_and_colours_the_right_way(many_runs, opened):
    page = opened(many_runs, "#heat?measure=Latency")
    names = page.locator("#leaderboard tbody th")
    for name, best in (
        ("Seconds per answer", RUNS[0]),
        ("Cost per answer", RUNS[-1]),
        ("Correct answers", RUNS[0]),
    ):
        page.locator("#leaderboard").get_by_role("button", name=name).click()
        expect(names.first).to_have_text(best)
    page.locator("#leaderboard").get_by_role("button", name="Correct answers").click()
    page.reload()
    expect(names.last).to_have_text(RUNS[0])

    cells = page.locator("#heat-map tbody tr").first.locator("td")
    blues = [
        cell.evaluate("cell => cell.style.getPropertyValue('--goodness')")
        for cell in (cells.first, cells.last)
    ]
    assert (cells.first.inner_text(), blues) == ("1.000", ["100%", "0%"])
    quickest = page.locator(f'#facets td:has(a[href*="{RUNS[0]}&measure=Latency&"]) .rank')
    assert quickest.all_text_contents() == ["#1", "#1"]


def test_topics_show_their_question_and_never_a_hash(many_runs, opened):
    page = opened(many_runs)
    assert page.locator("#heat-map tbody th").first.inner_text() == "Is 0 a number?"
    text = page.locator("main").text_content()
    assert ('("Is 5 a number?")' in text, re.findall(r"q-[0-9a-f]{8}", text)) == (True, [])


def test_a4_has_every_run_every_column_and_the_bars(many_runs, opened):
    page = opened(many_runs)
    expect(page.locator("#evidence .matrix")).to_be_visible()
    before = page.locator("main").inner_html()
    pages = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    assert page.locator("main").inner_html() == before
    printed = ["".join(sheet.extract_text().split()) for sheet in pages]

    def between(start, end):
        """Whole pages, since upright text comes last on its own."""
        first, last = (next(at for at, text in enumerate(printed) if title in text) for title in (start, end))
        return "".join(printed[first : last + 1])

    for part in (between("Everyrunoneverytopic", "Behindascore"), between("nuggetsonthistopic", "Whojudged")):
        assert [run for run in RUNS if run not in part] == []
    assert "Pourpre" in "".join(printed).partition("Whatthemeasuresmean")[0]

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})  # A4, less the margins
    assert page.evaluate("document.documentElement.scrollWidth") == 703
    for section in ("#leaderboard", "#heat", "#facets", "#evidence"):
        assert (
            page.locator(f"{section} .paper td").count() >= page.locator(f"{section} .scroll td").count() > 0
        )
    for bar in ("#medals .paper .stack span", "#comparison .paper span", "#leaderboard .paper svg"):
        expect(page.locator(bar).first).to_be_visible()
        expect(page.locator(bar).first).to_have_css("print-color-adjust", "exact")


def test_no_header_breaks_inside_a_word(many_runs, demo_report, opened):
    broken_words = """() => [...document.querySelectorAll("th")].flatMap((cell) => {
      const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
      while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/[a-z]+/gi)) {
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
      }
      return broken;
    })"""
    for report, width in ((many_runs, 390), (demo_report, 1280)):
        assert opened(report, "#leaderboard?all=on", width).evaluate(broken_words) == []


def test_a_wide_screen_shows_all_the_heat_map_and_no_label_covers_another(many_runs, opened):
    page = opened(many_runs, "#heat", 2200)
    scrolled, seen = page.locator("#heat .scroll").evaluate(WIDTHS)
    assert scrolled == seen > 1300
    centres = "all => all.map(circle => [circle.cx.baseVal.value, circle.cy.baseVal.value])"
    for plot in page.locator(".plot").all():
        labels = plot.locator(".label").evaluate_all(centres)
        assert len(labels) == len(RUNS)
        assert min(dist(*pair) for pair in combinations(labels, 2)) >= 20
