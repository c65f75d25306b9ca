"""Two runs side by side, and the filters."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect


def questions(page):
    return page.locator("#changes .change h3").evaluate_all("all => all.map(title => title.firstChild.data)")


@pytest.mark.parametrize(
    ("old", "new", "measure"),
    [
        ("thorough", "embellisher", "V_strict"),
        ("terse", "embellisher", "Hallucination"),
        ("terse", "drifter", "Rating"),
    ],
)
def test_it_has_the_topics_of_diff_in_their_order(demo, demo_report, opened, old, new, measure):
    page = opened(
        demo_report, f"#changes?{urlencode({'old': old, 'new': new, 'measure': measure, 'shown': 8})}"
    )
    diff = demo.diff(old, new, measure)
    expect(page.locator("#changes .count")).to_contain_text(diff.summary)
    assert questions(page) == [change.question for change in diff.changes] != []


def test_the_verdict_leads_to_both_answers_and_the_reasons(demo, demo_report, opened):
    page = opened(demo_report)
    page.get_by_role("link", name="Read thorough and embellisher side by side").click()
    worst, shown = demo.diff("thorough", "embellisher").changes[0], page.locator("#changes .change").first
    expect(shown.locator("h3")).to_be_in_viewport()
    left, right = shown.locator(".prose").all()
    for side, text in ((left, worst.old_answer), (right, worst.new_answer)):
        assert " ".join(side.locator(".sentence").all_inner_texts()) == text
    assert left.bounding_box()["x"] + left.bounding_box()["width"] < right.bounding_box()["x"]
    assert worst.why[0].split('"')[1] in shown.locator(".reasons").inner_text()


def test_it_filters_by_facet_flag_and_text_and_keeps_them_on_reload(demo, demo_report, opened):
    page = opened(demo_report, "#changes?old=thorough&new=terse")
    page.select_option("#changes [name='facet.kind']", "ambiguous")
    of_kind = demo.diff("thorough", "terse", where={"kind": "ambiguous"})
    assert questions(page) == [change.question for change in of_kind.changes]
    assert len(of_kind.changes) == 2
    page.select_option("#changes [name=flag]", "no answer")
    assert questions(page) == ["How fast is a jaguar?"]
    page.go_back(), page.go_back()
    page.locator("#changes [name=text]").press_sequentially("endorphins")
    assert questions(page) == ["What is the placebo effect?"]
    page.reload()
    expect(page.locator("#changes .change")).to_have_count(1)
    page.go_back()
    expect(page.locator("#changes [name=text]")).to_have_value("")
