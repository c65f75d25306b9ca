"""Label rows, and show a prompt, without a study."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, Unpack

from assay.data.formats.files import files_in
from assay.data.formats.items import item_fields, item_rows
from assay.data.formats.readers.data_frames import Input, split_input
from assay.data.formats.row import Row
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
from assay.wording import call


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
    """Yield each row as soon as it is labelled, with its outcome, which is None if there is no text to judge."""
    applied, loaded = load_rubric(rubric), load_settings(**settings)
    chosen = find_judge(judge, loaded)
    if str(judge or loaded.judge).endswith(LEARNED):
        raise AssayError(f"A learned judge belongs to a study. Add the rows and run {call('evaluate')}.")
    chosen.settings(applied)
    paths, tables = split_input(given, "rows")
    rows = [row for file in files_in(paths) for row in item_rows(file, applied)]
    written = [*map(_as_written, rows), *(row for table in tables for row in table.given)]
    items = [item_fields(row, applied) for row in chain(rows, *(table.rows() for table in tables))]
    if any(row.get("label") is not None for row in written):
        log.warning("The rows have a `label` already, which will be replaced. To keep it, rename it.")
    with cluster(loaded.ray):
        for row, outcome in zip(written, label_items(chosen, applied, items), strict=True):
            yield _with_label(row, outcome), outcome


def _as_written(row: Row) -> dict[str, Any]:
    """Return a row as the user gave it, with a workbook's cells as plain strings."""
    return {name: str(value) if isinstance(value, str) else value for name, value in row.written.items()}


def _with_label(row: Mapping[str, Any], outcome: Label | Failure | None) -> dict[str, Any]:
    if not isinstance(outcome, Label):
        error = outcome.message if outcome else "There is no text to judge."
        return {**row, "label": None, "probabilities": None, "error": error}
    marks = [list(mark) for mark in outcome.marks]
    details = {name: getattr(outcome, name) for name in ("evidence", "reason", "review")} | {"marks": marks}
    details["wrong_words"] = [list(words) for words in outcome.wrong_words]
    more = {name: value for name, value in details.items() if value and name not in row}
    probabilities = list(outcome.probabilities) if outcome.probabilities else None
    return {**row, "label": outcome.value, "probabilities": probabilities, "error": None, **more}


def prompt_of(name: str, folder: str | None) -> str:
    """Return the prompt for a rubric or for a step that writes text, from the user's folder if that has one."""
    folder = load_settings(prompts=folder).prompts
    if name in ("nuggets", "answer", "cited-answer", "passage-answer", "questions"):
        return prompt_text(folder, name)
    return rubric_prompt(load_rubric(name), folder)
