"""The bundled examples, as studies."""

from contextlib import closing
from importlib.resources import as_file, files
from pathlib import Path

from assay.data.formats.column_names import QUESTION
from assay.data.formats.readers import RowFile
from assay.data.store.database import Database
from assay.data.texts import StudyTexts
from assay.errors import AssayError
from assay.records import Fields
from assay.rubrics import Rubric
from assay.study import Study


def check_demo_folder(folder: Path) -> None:
    """The demo names its own files, so it must not take a user's for them."""
    from assay.report.page import check_is_report

    remedy = "Name another folder for the demo."
    for name in ("report.html", "benchmark.html", "table.html", "versions.html"):
        check_is_report(folder / name, remedy)
    for name, topics in (
        ("demo.db", "topics.jsonl"),
        ("benchmark.db", "benchmark/questions.csv"),
        ("table.db", "table.jsonl"),
        ("versions.db", "versions.csv"),
    ):
        if (path := folder / name).exists() and not _holds_example(path, topics):
            raise AssayError(f"{path}: this study is not the demo's. {remedy}")


def _holds_example(path: Path, topics: str) -> bool:
    """Or nothing at all, as when a demo was stopped at once."""
    with closing(Database(path)) as db, as_file(files(__name__)) as package:
        asked = {row.text(QUESTION) for row in RowFile(package / "example" / topics).rows()}
        held = StudyTexts(db)
        return asked <= {topic.question for topic in held.topics.values()} or not (
            held.topics or held.rankings
        )


def demo_study(folder: Path) -> Study:
    """The bundled example, as a study with no labels yet."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AssayError(f"{folder}: cannot be made ({error.strerror}). Name another folder.") from error
    study = Study(folder / "demo.db")
    with as_file(files(__name__)) as package:
        example = package / "example"
        study.add(
            topics=example / "topics.jsonl",
            passages=example / "passages.jsonl",
            answers=example / "answers",
            rankings=example / "rankings",
            depth=10,
            unreliable=example / "unreliable.txt",
        )
    return study


def demo_table(folder: Path) -> Study:
    """The bundled table of questions, answers and contexts, which has no keys."""
    study = Study(folder / "table.db")
    with as_file(files(__name__)) as package:
        study.add(answers=package / "example" / "table.jsonl")
    return study


def demo_benchmark(folder: Path) -> Study:
    """The bundled science benchmark, with its answers."""
    study = Study(folder / "benchmark.db")
    with as_file(files(__name__)) as package:
        example = package / "example" / "benchmark"
        study.add(
            topics=example / "questions.csv", answers=example / "answers.csv", domain="physical science"
        )
    return study


def demo_versions(folder: Path) -> Study:
    """Return the bundled table of two versions' answers, with keys and contexts."""
    study = Study(folder / "versions.db")
    with as_file(files(__name__)) as package:
        study.add(answers=package / "example" / "versions.csv")
    return study


def stand_in(item: Fields, rubric: Rubric) -> int:
    """Return the model-written label for one of those answers, in place of a person who checks it."""
    with as_file(files(__name__)) as package:
        rows = RowFile(package / "example" / "checks.csv").rows()
        return next(int(row.text([rubric.name])) for row in rows if row.text(["answer"]) == item["answer"])
