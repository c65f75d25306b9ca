"""The demo, which evaluates four bundled, model-written examples."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from assay.data.formats.column_names import QUESTION
from assay.data.formats.readers import RowFile
from assay.data.store.database import Database
from assay.data.texts import StudyTexts
from assay.errors import AssayError
from assay.progress import log
from assay.records import Fields
from assay.report.page import check_is_report
from assay.report.tables import notes_text
from assay.rubrics import Rubric
from assay.study import Study

FILES = Path(__file__).with_name("example")

# These are the arguments of `Study.add` for each example, by the name of its study.
EXAMPLES: dict[str, dict[str, Any]] = {
    "demo": {
        "topics": FILES / "topics.jsonl",
        "passages": FILES / "passages.jsonl",
        "answers": FILES / "answers",
        "rankings": FILES / "rankings",
        "unreliable": FILES / "unreliable.txt",
        "depth": 10,
    },
    "benchmark": {
        "topics": FILES / "benchmark/questions.csv",
        "answers": FILES / "benchmark/answers.csv",
        "domain": "physical science",
    },
    "table": {"answers": FILES / "table.jsonl"},
    "versions": {"answers": FILES / "versions.csv"},
}


def demo_study(folder: Path, example: str = "demo") -> Study:
    """Return one of the examples as a study in the folder, with no labels yet."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AssayError(f"{folder}: cannot be made ({error.strerror}). Name another folder.") from error
    study = Study(folder / f"{example}.db")
    study.add(**EXAMPLES[example])
    return study


def run_demo(folder: Path, say: Callable[[object], None], **settings: Any) -> bool:
    """Evaluate each example, write its report and print its verdict. Return whether any item failed."""
    _refuse_users_files(folder)
    report, title = folder / "report.html", "A model-written example"
    evaluation = demo_study(folder).evaluate(**settings, also="all", report=report, title=title)
    say(evaluation)
    log.info(f"Report: {report}")
    failed = evaluation.failed

    for example, title in (
        ("benchmark", "A model-written science benchmark"),
        ("table", "A model-written table of answers, with no reference answers"),
    ):
        report = folder / f"{example}.html"
        evaluation = demo_study(folder, example).evaluate(**settings, report=report, title=title)
        say("\n" + notes_text([f"{title} ({report}). {evaluation.verdict.headline}"]))
        failed += evaluation.failed

    versions, title = demo_study(folder, "versions"), "Two model-written versions of one system"
    evaluation = versions.evaluate(**settings)
    say("\n" + notes_text([f"{title}.", *evaluation.verdict.opening]))
    confirmed = versions.confirm(judge=stand_in)
    report = versions.report(folder / "versions.html", title=title)
    heading = f"After `assay confirm`, with model-written labels in place of yours ({report}):"
    say("\n" + notes_text([heading, *confirmed.verdict.opening]))
    return bool(failed or evaluation.failed or confirmed.failed)


def stand_in(item: Fields, rubric: Rubric) -> int:
    """Return the model-written label of an answer in the `versions` example, in place of a person's check."""
    rows = RowFile(FILES / "checks.csv").rows()
    return next(int(row.text([rubric.name])) for row in rows if row.text(["answer"]) == item["answer"])


def _refuse_users_files(folder: Path) -> None:
    """Raise an error if a file that the demo would write exists, and is not from an earlier demo."""
    remedy = "Name another folder for the demo."
    for example, inputs in EXAMPLES.items():
        check_is_report(folder / ("report.html" if example == "demo" else f"{example}.html"), remedy)
        path = folder / f"{example}.db"
        if not path.exists():
            continue
        questions = {row.text(QUESTION) for row in RowFile(inputs.get("topics", inputs["answers"])).rows()}
        with closing(Database(path)) as db:
            held = StudyTexts(db)
            is_empty = not (held.topics or held.rankings)  # a demo that was stopped at once leaves this
            if not (is_empty or questions <= {topic.question for topic in held.topics.values()}):
                raise AssayError(f"{path}: this study is not the demo's. {remedy}")
