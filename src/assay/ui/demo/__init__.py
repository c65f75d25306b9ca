"""What assay does with no study of the user's: label a file, check a submission, run the demo."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from importlib.resources import as_file, files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from assay.data.formats.files import PathLike, files_in, is_study
from assay.data.formats.items import item_fields, item_rows
from assay.data.formats.row import QUESTION
from assay.data.formats.submission import Checked, check_submission
from assay.data.formats.tabular import Table
from assay.data.formats.topics_and_passages import read_topic
from assay.data.store.database import Database
from assay.data.texts import StudyTexts
from assay.errors import AssayError
from assay.judges import find_judge
from assay.judges.chat import rubric_prompt
from assay.judges.jobs.without_study import label_items
from assay.models.chat.prompts import prompt_text
from assay.models.workers import cluster
from assay.records import Failure, Label
from assay.report.audit import Audit
from assay.rubrics import load_rubric
from assay.settings import load_settings
from assay.study import Study


def label_file(
    rubric: str, path: PathLike, **settings: Any
) -> Iterator[tuple[dict[str, Any], Label | Failure | None]]:
    """Each row with its label added, and the outcome behind that; None where it has no text to judge."""
    applied, chosen = load_rubric(rubric), find_judge(loaded := load_settings(**settings))
    chosen.settings(applied)
    rows = [row for file in files_in([path]) for row in item_rows(file, applied)]
    items = [item_fields(row, applied) for row in rows]
    with cluster(loaded.ray):
        for row, outcome in zip(rows, label_items(chosen, applied, items), strict=True):
            yield _labelled(row.written, outcome), outcome


def _labelled(row: Mapping[str, Any], outcome: Label | Failure | None) -> dict[str, Any]:
    if not isinstance(outcome, Label):
        error = outcome.message if outcome else "There is no text to judge."
        return {**row, "label": None, "probabilities": None, "error": error}
    more = {
        name: given
        for name in ("evidence", "reason", "review", "marks")
        if (given := getattr(outcome, name)) and name not in row
    }
    return {**row, "label": outcome.value, "probabilities": outcome.probabilities, "error": None, **more}


def prompt_of(name: str, folder: str | None) -> str:
    folder = load_settings(prompts=folder).prompts
    return (
        prompt_text(folder, name)
        if name in ("nuggets", "answer", "cited-answer", "passage-answer", "questions")
        else rubric_prompt(load_rubric(name), folder)
    )


def check_files(paths: list[PathLike], year: int | None, topics: PathLike | None) -> dict[Path, Checked]:
    rows = (row for file in files_in([topics] if topics else []) for row in Table(file).rows())
    ids = dict.fromkeys(read_topic(row, {}).id for row in rows) if topics else None
    return {file: check_submission(file, year, ids) for file in files_in(paths)}


def audit_file(path: PathLike, targets: PathLike | None) -> Audit:
    """Of a study, or of a file of questions."""
    if is_study(Path(path)):
        return Study(path).audit(targets)
    with TemporaryDirectory() as folder:
        study = Study(Path(folder, "audit.db"))
        study.add(topics=path)
        return study.audit(targets)


def check_demo_folder(folder: Path) -> None:
    """The demo names its own files, so it must not take a user's for them."""
    from assay.report.page import check_is_report

    remedy = "Name another folder for the demo."
    for name in ("report.html", "benchmark.html"):
        check_is_report(folder / name, remedy)
    for name, topics in (("demo.db", "topics.jsonl"), ("benchmark.db", "benchmark/questions.csv")):
        if (path := folder / name).exists() and not _holds_example(path, topics):
            raise AssayError(f"{path}: this study is not the demo's. {remedy}")


def _holds_example(path: Path, topics: str) -> bool:
    """Or nothing at all, as when a demo was stopped at once."""
    with closing(Database(path)) as db, as_file(files(__name__)) as package:
        asked = {row.text(QUESTION) for row in Table(package / "example" / topics).rows()}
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


def demo_benchmark(folder: Path) -> Study:
    """The bundled science benchmark, with its answers."""
    study = Study(folder / "benchmark.db")
    with as_file(files(__name__)) as package:
        example = package / "example" / "benchmark"
        study.add(
            topics=example / "questions.csv", answers=example / "answers.csv", domain="physical science"
        )
    return study
