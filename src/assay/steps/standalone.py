"""What needs no study: labelling rows, checking a submission and showing a prompt."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

from assay.data.formats.answers import Lookups
from assay.data.formats.files import PathLike, files_in, lines
from assay.data.formats.items import item_fields, item_rows
from assay.data.formats.readers import RowFile
from assay.data.formats.readers.data_frames import Input, split_input
from assay.data.formats.row import Row
from assay.data.formats.tables import read_topics
from assay.data.formats.topic_index import TopicIndex
from assay.errors import AssayError
from assay.judges import GivenJudge, find_judge
from assay.judges.chat import rubric_prompt
from assay.judges.jobs.loop import label_items
from assay.models.chat.prompts import prompt_text
from assay.models.workers import cluster
from assay.progress import log
from assay.records import LEARNED, Failure, Label
from assay.rubrics import GivenRubric, load_rubric
from assay.settings import GivenSettings, load_settings
from assay.steps.check.breaches import Checked, Standard
from assay.steps.check.runs import check_run
from assay.steps.check.submissions import check_submission


def label(
    rubric: GivenRubric, rows: Input, judge: GivenJudge = None, **settings: Unpack[GivenSettings]
) -> list[dict[str, Any]]:
    """Label rows that hold a rubric's fields, with no study. Nothing is stored.

    Args:
        rubric: Its name, its `.toml` file, a `Rubric`, or a yes-or-no question.
        rows: A list of dicts, a data frame or a file.
        judge: As in `Study.judge`.
        settings: As in `Study.judge`.

    Returns:
        The rows, each with `label`, `probabilities` (lowest label first) and `error`, any of which may be None;
        and with the judge's `evidence`, `reason`, `review`, `marks` and `wrong_words`, where it gave those.

    Example:
        >>> rows = [{"question": "How many legs has a spider?", "references": ["8"], "answer": "Eight."}]
        >>> assay.label("grade", rows)[0]["label"]
        5
    """
    return [row for row, _ in labelled(rubric, rows, judge, **settings)]


def labelled(
    rubric: GivenRubric, given: Input, judge: GivenJudge, **settings: Unpack[GivenSettings]
) -> Iterator[tuple[dict[str, Any], Label | Failure | None]]:
    """Each row as soon as it has its label, and the outcome behind that; None where it has no text to judge."""
    applied, chosen = load_rubric(rubric), find_judge(judge, loaded := load_settings(**settings))
    if str(judge or loaded.judge).endswith(LEARNED):
        raise AssayError(
            f"What {chosen.name} has learned belongs to a study. Add the rows to that, and run `assay eval`."
        )
    chosen.settings(applied)
    paths, tables = split_input(given, "rows")
    rows = [row for file in files_in(paths) for row in item_rows(file, applied)]
    written = [*map(_as_written, rows), *(row for table in tables for row in table.given)]
    items = [item_fields(row, applied) for row in chain(rows, *(table.rows() for table in tables))]
    if any(row.get("label") is not None for row in written):
        log.warning("The rows have a `label` already, which the judge's replaces. To keep it, rename it.")
    with cluster(loaded.ray):
        for row, outcome in zip(written, label_items(chosen, applied, items), strict=True):
            yield _with_label(row, outcome), outcome


def _as_written(row: Row) -> dict[str, Any]:
    """A workbook's cells go back to the caller as plain text."""
    return {name: str(value) if isinstance(value, str) else value for name, value in row.written.items()}


def _with_label(row: Mapping[str, Any], outcome: Label | Failure | None) -> dict[str, Any]:
    if not isinstance(outcome, Label):
        error = outcome.message if outcome else "There is no text to judge."
        return {**row, "label": None, "probabilities": None, "error": error}
    marks = [list(mark) for mark in outcome.marks]
    said = {"evidence": outcome.evidence, "reason": outcome.reason, "review": outcome.review, "marks": marks}
    said["wrong_words"] = [list(words) for words in outcome.wrong_words]
    more = {name: value for name, value in said.items() if value and name not in row}
    probabilities = list(outcome.probabilities) if outcome.probabilities else None
    return {**row, "label": outcome.value, "probabilities": probabilities, "error": None, **more}


def prompt_of(name: str, folder: str | None) -> str:
    folder = load_settings(prompts=folder).prompts
    return (
        prompt_text(folder, name)
        if name in ("nuggets", "answer", "cited-answer", "passage-answer", "questions")
        else rubric_prompt(load_rubric(name), folder)
    )


def check_files(
    paths: list[PathLike], year: int | None, topics: PathLike | None, own_corpus: bool
) -> dict[Path, Checked]:
    tables = (list(RowFile(file).rows()) for file in files_in([topics] if topics else []))
    read = (topic for rows in tables if rows for _, topic in read_topics(rows, Lookups(TopicIndex()), {}))
    standard = Standard(year, {topic.id: topic.question for topic in read} if topics else None, own_corpus)
    return {file: _checker_of(file)(file, standard) for file in files_in(paths)}


def _checker_of(file: Path) -> Callable[[Path, Standard], Checked]:
    first = next(filter(str.strip, lines(file)), "{")
    return check_submission if first.lstrip().startswith(("{", "[")) else check_run
