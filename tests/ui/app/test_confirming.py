"""Confirming a verdict in the app, in Chromium."""

from playwright.sync_api import expect

from rigs.served import Served
from tests.pages import press
from tests.steps.test_confirm import fooled


def test_the_lead_confirms_the_verdict_round_by_round(told, visit):
    study = fooled()
    study.confirm(budget=4)  # too few to settle it
    with Served(study, "--judge", "local:fast") as app:
        page = visit(app.lead_link)
        page.get_by_role("button", name="Confirm the verdict").click()
        rounds = 1
        for _ in range(70):
            expect(page.locator(".reading, .card.empty").first).to_be_visible()
            if page.get_by_role("link", name="Next round").count():
                page.get_by_role("link", name="Next round").click()
                expect(page.locator(".reading")).to_be_visible()
                rounds += 1
            elif page.locator(".card.empty").count():
                break
            assert "sly" not in page.inner_text("main")
            press(page, "5" if " right" in page.inner_text(".reading") else "3")
        assert (rounds > 1, study.compare().winner) == (True, "plain")
        page.get_by_role("link", name="Lead").click()
        page.get_by_role("button", name="Confirm the verdict").click()
        expect(page.get_by_text("No more labels are needed")).to_be_visible()
