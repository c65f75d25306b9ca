"""What needs no study: labelling rows, checking a submission and showing a prompt."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from assay.data.formats.files import PathLike, files_in
from assay.data.formats.items import item_fields, item_rows
from assay.data.formats.submission import Checked, check_submission
from assay.data.formats.tabular import Table
from assay.data.formats.topics_and_passages import read_topic
from assay.judges import find_judge
from assay.judges.chat import rubric_prompt
from assay.judges.jobs.without_study import label_items
from assay.models.chat.prompts import prompt_text
from assay.models.workers import cluster
from assay.records import Failure, Label
from assay.rubrics import load_rubric
from assay.settings import load_settings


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
