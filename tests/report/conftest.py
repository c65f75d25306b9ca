import gzip
from pathlib import Path

import pytest

from assay import Study


@pytest.fixture
def opened(browser):
    """Open a report, perhaps at an address. It may raise no error, and ask for nothing but its own files."""
    pages, faults = [], []

    def open_report(report, address="", width=1280):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}))
        own = report.resolve().as_uri().removesuffix(".html")
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(f"{own}.html{address}")
        return page

    yield open_report
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo, judged under every rubric, and with a labelled sample. Only to be read."""
    path = tmp_path_factory.mktemp("demo") / "demo.db"
    path.write_bytes(gzip.decompress((Path(__file__).parents[1] / "old_studies/format-1.db.gz").read_bytes()))
    return Study(path)


@pytest.fixture(scope="session")
def demo_report(demo):
    return demo.report()
