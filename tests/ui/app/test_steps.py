from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.pages import MARKUP, queue
from tests.studies import agent_study, call


@pytest.fixture
def study():
    return agent_study(
        agent=[{"ground_truth": "A key", "steps": [call("telltale", q=MARKUP) | {"result": "Done."}]}]
    )


def test_only_the_lead_sees_steps(study, app, visit):
    number = queue(study, "grade", overlap=1)
    for name in ("ann", "bob"):
        app.invite(name)
    with closing(study.desk()) as desk:
        for name, label in (("ann", 5), ("bob", 3)):
            screen = desk.next(name, number)
            assert "telltale" not in str(screen)
            desk.save(name, number, screen["at"], label)
    lead = visit(app.lead_link)
    lead.get_by_role("link", name="Rule on 1 disagreement").click()
    expect(lead.locator(".labels")).to_be_visible()
    expect(lead.get_by_text("telltale")).to_be_hidden()
    lead.get_by_text("1 step, which may show").click()
    expect(lead.locator(".step-input")).to_contain_text(MARKUP)
    assert lead.locator("img").count() == 0
