from playwright.sync_api import expect

from tests.pages import MARKUP
from tests.studies import agent_study, call


def test_steps_and_checks_are_shown_as_text_and_long_ones_are_folded(opened):
    steps = [
        {"kind": "search", "name": "", "input": MARKUP, "result": [f"Page {at}." for at in range(3)]},
        {"kind": "tool", "name": MARKUP, "input": {"q": MARKUP, "z": "x" * 500}, "error": MARKUP},
        {"kind": "tool", "name": "clock", "input": {}, "result": {"id": 12345678901234567890}},
    ]
    expected = {"not_contains": MARKUP, "expected_tools": ["clock"]}
    study = agent_study(old=[expected | {"steps": [call("clock")]}], new=[{"answer": MARKUP, "steps": steps}])
    report = study.report()
    page = opened(report, "#evidence?topic=t0&run=new&measure=Checks", width=390)
    search, failed, data = (page.locator("#evidence .step-list > li").nth(at) for at in range(3))
    expect(search.locator(".step-input")).to_have_text(MARKUP)
    expect(search.get_by_text("Page 2.")).to_be_hidden()
    search.get_by_text("3 results").click()
    expect(search.get_by_text("Page 2.")).to_be_visible()
    expect(failed.locator(".step-error")).to_have_text(f"Failed: {MARKUP}")
    assert "x" * 100 not in failed.inner_text()
    failed.locator("summary").click()
    assert "x" * 500 in failed.inner_text()
    expect(data.locator(".step-result")).to_have_text('{"id": 12345678901234567890}')
    expect(page.locator("#evidence .behind")).to_contain_text(f'it must not contain "{MARKUP}"')
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    changes = opened(report, "#changes?old=old&new=new&measure=ToolF1")
    changes.locator(".change").get_by_text("3 steps").click()
    expect(changes.locator(".change .step-error")).to_have_text(f"Failed: {MARKUP}")
    expect(changes.locator(".reasons")).to_contain_text("Check failed")
    assert page.locator("img").count() == changes.locator("img").count() == 0
    assert "<img" not in study.diff("old", "new")._repr_html_()


def test_names_in_steps_are_masked():
    steps = [
        call("mail", to="Dana Whitlock <dw77@example.org>"),
        {
            "kind": "tool",
            "name": "crm",
            "input": {"note": "Ask\nWhitlock"},
            "error": "Unknown: @quillfeather9",
        },
    ]
    study = agent_study(old=[{"steps": steps, "expected_tools": ["crm"]}], new=[{"steps": [call("crm")]}])
    for mask_names in (False, True):
        text = study.report(mask_names=mask_names).read_text()
        assert {name in text for name in ("Whitlock", "dw77", "quillfeather9")} == {not mask_names}
