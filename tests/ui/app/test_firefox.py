"""The main paths of the app and the report, in Firefox. Playwright cannot drive a stock build, so Selenium does."""

import shutil
from contextlib import closing

import pytest
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from rigs.served import Served
from tests.pages import labelled, queue
from tests.studies import WordJudge, small_study


class Window:
    """Each method waits for the page, as Playwright's do."""

    def __init__(self, driver):
        self.driver = driver
        self._wait = WebDriverWait(driver, 20, 0.05, [StaleElementReferenceException])

    def find(self, selector, text=""):
        def shown(driver):
            found = driver.find_elements(By.CSS_SELECTOR, selector)
            return next(
                (element for element in found if element.is_displayed() and text in element.text), None
            )

        return self._wait.until(shown, f"No {selector} says {text!r}.")

    def count_is(self, selector, count):
        self._wait.until(lambda driver: len(driver.find_elements(By.CSS_SELECTOR, selector)) == count)

    def type(self, *keys):
        self.find("body:not([aria-busy=true])")
        ActionChains(self.driver).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def window():
    program, geckodriver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (program and geckodriver):
        pytest.skip("needs Firefox and geckodriver on the PATH")
    options = FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    with Firefox(options, FirefoxService(geckodriver)) as driver:
        driver.set_window_size(1280, 900)
        yield Window(driver)


@pytest.fixture(scope="module")
def served(window, tmp_path_factory):
    """One study and its app for all these tests, with the window signed in as the lead."""
    folder = tmp_path_factory.mktemp("firefox")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        study = small_study(folder / "s.db")
        study.judge("assignment", WordJudge().named("words"))
    with Served(study) as app:
        window.driver.get(app.lead_link)
        yield study, app.url


def test_an_item_is_judged_and_undone_by_keyboard(window, served):
    study, url = served
    window.driver.get(f"{url}/judge/{queue(study)}")
    claim = window.find(".claim p").text
    window.type("n", "2 is unsure", Keys.ENTER, "2")
    window.find("#saved", "Saved: there")
    assert labelled(study, "lead") == 1
    window.type("u")
    window.find("#saved", "Undone")
    assert (window.find(".claim p").text, labelled(study, "lead")) == (claim, 0)
    assert window.find("[aria-label=Note]").get_property("value") == "2 is unsure"


def test_a_nugget_is_edited_and_saved(window, served):
    study, url = served
    window.driver.get(f"{url}/nuggets?topic=t")
    window.find("[aria-label='Nugget 2']").send_keys(Keys.END, " at dusk", Keys.CONTROL, "s")
    window.find("#saved", "Saved as version 2")
    with closing(study.desk()) as desk:
        assert desk.nuggets("t")["nuggets"][1]["text"] == "Sunsets look red at dusk"


def test_a_question_is_written(window, served):
    study, url = served
    window.driver.get(f"{url}/questions")
    window.find("form textarea").send_keys("How many legs has an ant?")
    window.find("form fieldset textarea").send_keys("Six")
    window.find("button", "Save for approval").click()
    window.find(".questions li", "How many legs has an ant?")
    with closing(study.desk()) as desk:
        keys = {topic["question"]: list(topic["references"]) for topic in desk.questions()["questions"]}
    assert keys["How many legs has an ant?"] == ["Six"]


def test_the_report_opens_side_by_side_and_filters(window, served, tmp_path):
    study, _ = served
    window.driver.get(study.report(tmp_path / "report.html").as_uri())
    window.find("a", "side by side").click()
    window.count_is("#changes .change", 2)
    window.find("#changes [name=text]").send_keys("wasps")
    window.count_is("#changes .change", 1)
    window.find("#changes .change h3", "What do bees make?")
    left, right = window.driver.find_elements(By.CSS_SELECTOR, "#changes .change .prose")
    assert "Bees make wax." in left.text
    assert "Wasps sting." in right.text
    assert left.rect["x"] + left.rect["width"] < right.rect["x"]
