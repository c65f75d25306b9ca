"""Reads people's labels from a filled-in sheet or from a table of runs and topics with a column for each rubric."""

from collections.abc import Iterator

from assay.data.formats.answers import Lookups
from assay.data.formats.column_names import QUESTION, TOPIC_ID, column_name
from assay.data.formats.row import Row
from assay.data.formats.sheets import NOTE, read_label
from assay.data.formats.topic_index import is_same_question
from assay.records import Implied, ImportedLabel, ItemId, Topic
from assay.rubrics import Rubric
from assay.wording import some


def read_sheet_label(row: Row, lookups: Lookups) -> Iterator[ImportedLabel]:
    """Yield the label in a row of a sheet that this study wrote, if the row is filled in."""
    id = row.id(["item"])
    task = lookups.task(id)
    if not task:
        raise row.error(f"this study drew no item {id}. Add the sheet to the study that wrote it.")
    rubric, item, digest = task
    if outcome := read_label(row, rubric):
        yield ImportedLabel(rubric.name, item, {}, outcome, digest)


def rubrics_in(row: Row, lookups: Lookups) -> dict[str, Rubric]:
    """Return the rubric of each column that holds labels: `label` beside `rubric`, or else those named after one."""
    if not row.has(*TOPIC_ID, *QUESTION):
        return {}
    rubrics = {column_name(rubric.name): rubric for rubric in lookups.rubrics}
    named = rubrics.get(column_name(row.text(["rubric"]))) if row.has("label") else None
    return {"label": named} if named else {name: rubric for name, rubric in rubrics.items() if row.has(name)}


def read_answer_labels(row: Row, default_run: str, lookups: Lookups) -> Iterator[Implied | ImportedLabel]:
    run = row.run(default_run)
    item, fields = ItemId(_topic(row, run, lookups), run), {"answer": row.optional_text("answer")}
    if item.topic in lookups.topics.topics and row.has(*QUESTION):
        yield Implied(Topic(item.topic, row.text(QUESTION).strip()))
    by, assessor = row.text(["by"]).strip(), row.text(["annotator", "assessor", "rater"]).strip()
    for name, rubric in rubrics_in(row, lookups).items():
        if outcome := read_label(row, rubric, name, (*NOTE, "reason")):
            yield ImportedLabel(rubric.name, item, fields, outcome, by=by, assessor=assessor)


def _topic(row: Row, run: str, lookups: Lookups) -> str:
    """Return the id of the row's topic. The question outranks an id, which may be that of the answer's row."""
    topics, question = lookups.topics.topics, row.text(QUESTION).strip()
    id = row.id(TOPIC_ID) if row.has(*TOPIC_ID) else ""
    by_row_id = lookups.row_topic(run, id) if row.find(TOPIC_ID)[0] == "id" else None
    ids = list(dict.fromkeys(filter(None, [by_row_id, id if id in topics or not by_row_id else None])))
    if question:
        ids = [id for id in ids if id not in topics or is_same_question(topics[id].question, question)]
        ids = ids or lookups.topics.asking(question)
    if len(ids) != 1:
        cause = f"topics {some(ids)} could each be meant" if ids else "no topic has this question"
        raise row.error(f"{cause}. Give the `question` as it was asked, or the topic's own id as `topic_id`.")
    return ids[0]
