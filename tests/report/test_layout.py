"""Many runs and many measures: on a wide screen, on a phone and on paper."""

import io
import re

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from assay import Study
from assay.data.store.texts import set_track_runs

RUNS = [f"run{number:02}_with_a_name_that_is_as_long_as_real_ones" for number in range(24)]
WIDTHS = "box => [box.scrollWidth, box.clientWidth]"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A later run is right less often, and slower. The topics come with no ids."""
    study = Study(tmp_path_factory.mktemp("wide") / "wide.db")
    study.add(
        answers=[
            {"run": run, "question": f"Is {topic} a number?", "answer": "Yes." if topic >= at / 4 else "No."}
            | {
                "key": "Yes",
                "contexts": ["Yes."],
                "parity": topic % 2,
                "latency_s": 1 + at,
                "cost": 0.0001 * (24 - at),
            }
            for at, run in enumerate(RUNS)
            for topic in range(6)
            if (at, topic) != (23, 5)
        ]
    )
    with study._open() as db:
        set_track_runs(db, RUNS)  # so that the missing answer scores 0
    study.nuggetize()
    for rubric, right, wrong in (
        ("grade", 5, 3),
        ("assignment", 2, 0),
        ("hallucination", 0, 1),
        ("fluency", 5, 4),
    ):
        study.judge(
            rubric, lambda item, right=right, wrong=wrong: right if "Yes" in item["answer"] else wrong
        )
    return study.report()


def test_the_default_leaderboard_fits_1280_pixels(report, demo_report, opened):
    for page in map(opened, (report, demo_report)):
        box = page.locator("#leaderboard .scroll")
        assert len(set(box.evaluate(WIDTHS))) == 1
        page.check("#all-measures")
        assert len(set(box.evaluate(WIDTHS))) == 2


@pytest.mark.parametrize("width", [390, 1280])
def test_the_header_and_the_run_column_stay_in_view(report, opened, width):
    page = opened(report, "#leaderboard?all=on", width)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for section in ("#leaderboard", "#medals", "#facets", "#heat"):
        box = page.locator(f"{section} .scroll").first
        box.evaluate("box => { box.scrollIntoView(); box.scrollTo(1e5, 1e5); }")
        for cell in (box.locator("thead th").last, box.locator("tbody th").last, box.locator("td").last):
            expect(cell).to_be_in_viewport(ratio=0.9)
    expect(page.locator("nav")).to_be_in_viewport()


def test_lower_is_better_sorts_ranks_and_colours_the_right_way(report, opened):
    page = opened(report, "#heat?measure=Latency")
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
        cell.evaluate("cell => cell.style.getPropertyValue('--merit')") for cell in (cells.first, cells.last)
    ]
    assert (cells.first.inner_text(), blues) == ("1.000", ["100%", "0%"])
    quickest = page.locator(f'#facets td:has(a[href*="{RUNS[0]}&measure=Latency&"]) .rank')
    assert quickest.all_text_contents() == ["#1", "#1"]


def test_topics_show_their_question_and_never_a_hash(report, opened):
    page = opened(report)
    assert page.locator("#heat-map tbody th").first.inner_text() == "Is 0 a number?"
    text = page.locator("main").text_content()
    assert ('("Is 5 a number?")' in text, re.findall(r"q-[0-9a-f]{8}", text)) == (True, [])


def test_a4_has_every_run_every_column_and_the_bars(report, opened):
    page = opened(report)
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
