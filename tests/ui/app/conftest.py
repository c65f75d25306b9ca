import pytest
from playwright.sync_api import expect

from rigs.served import Served
from tests.pages import MARKUP
from tests.studies import ANSWERS, answer, small_study


@pytest.fixture
def study(judge):
    """Six assignment items, in three batches."""
    study = small_study(answers=[*ANSWERS[:2], answer("poor", "u", (f"Bees make honey. {MARKUP}", "bee"))])
    study.judge(["assignment", "support"])
    return study


@pytest.fixture
def app(study):
    with Served(study, "--judge", "local:fast") as served:
        yield served


@pytest.fixture
def visit(browser):
    """Open a link as a new person. No page may raise an error or ask another site for anything."""
    contexts, faults = [], []

    def open_page(link, context=None, **options):
        contexts.append(context := context or browser.new_context(**options))
        page = context.new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on("request", lambda asked: "//127.0.0.1:" in asked.url or faults.append(asked.url))
        page.goto(link)
        return page

    expect.set_options(timeout=20_000)
    yield open_page
    for context in contexts:
        context.close()
    assert not faults
