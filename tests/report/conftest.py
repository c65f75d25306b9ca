import gzip
from pathlib import Path

import pytest

from assay import Study
from assay.data.store.tables import set_track_runs

RUNS = [f"run{number:02}_with_a_name_that_is_as_long_as_real_ones" for number in range(24)]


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


@pytest.fixture(scope="session")
def many_runs(tmp_path_factory):
    """The report on 24 runs. A later run is right less often, and slower. The topics come with no ids."""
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
