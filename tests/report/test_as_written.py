"""The report shows all that a system wrote, and masks it as it does the rest."""

import pytest

from assay import Study

TEXT = "Books are lent for 21 days [1].\n\nSources:\n[1] https://example.org/made-up - Posted by Mara Quill"
CONTEXTS = [{"text": "Books are lent for 21 days.", "url": "https://example.org/loans"}]


@pytest.mark.parametrize("mask_names", [False, True])
def test_an_answer_can_be_seen_as_it_was_written(opened, judge, mask_names):
    study = Study("s.db")
    study.add(answers=[{"id": "t", "question": "How long?", "answer": TEXT, "contexts": CONTEXTS}])
    study.judge("support")
    report = study.report(mask_names=mask_names)
    page = opened(report, "#evidence?topic=t&run=system&measure=SupportP")
    assert "https://example.org/made-up] no such source" in page.locator(".prose").inner_text()
    page.get_by_text("As it was written").click()
    shown = page.locator("details .as-written").inner_text()
    assert shown == (TEXT.replace("Mara Quill", "[name]") if mask_names else TEXT)
    assert ("Quill" in report.read_text()) != mask_names
