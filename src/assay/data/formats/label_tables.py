"""People's labels on whole answers, as a table of run, topic and a column for each rubric."""

from collections.abc import Iterator

from assay.data.formats.answers import Lookups
from assay.data.formats.column_names import QUESTION, TOPIC_ID, column_name
from assay.data.formats.row import Row
from assay.data.formats.sheets import read_label
from assay.data.formats.topic_index import is_same_question
from assay.records import Implied, ImportedLabel, ItemId, Topic
from assay.rubrics import Rubric
from assay.wording import some


def rubrics_in(row: Row, known: Lookups) -> dict[str, Rubric]:
    """By the column that holds their labels: `label` beside `rubric`, or else one with the rubric's name."""
    if not row.has(*TOPIC_ID, *QUESTION):
        return {}
    named = {column_name(rubric.name): rubric for rubric in known.rubrics}
    if row.has("label") and (rubric := named.get(column_name(row.text(["rubric"])))):
        return {"label": rubric}
    return {name: rubric for name, rubric in named.items() if row.has(name)}


def read_answer_labels(row: Row, file_run: str, known: Lookups) -> Iterator[Implied | ImportedLabel]:
    run = row.run(file_run)
    key = ItemId(_topic(row, run, known), run)
    if key.topic in known.topics.topics and row.has(*QUESTION):
        yield Implied(Topic(key.topic, row.text(QUESTION).strip()))
    fields = {"answer": row.text(["answer"]) if row.has("answer") else None}
    for name, rubric in rubrics_in(row, known).items():
        note = row.find(["note", "notes", "comment", "reason"])[1]
        if outcome := read_label(Row(row.place, {name: row.values[name], "note": note}), rubric, name):
            by, assessor = (row.text(names).strip() for names in (["by"], ["annotator", "assessor", "rater"]))
            yield ImportedLabel(rubric.name, key, fields, outcome, by=by, assessor=assessor)


def _topic(row: Row, run: str, known: Lookups) -> str:
    """The question outranks an id, which may be that of the answer's row."""
    topics, question = known.topics.topics, row.text(QUESTION).strip()
    id = row.id(TOPIC_ID) if row.has(*TOPIC_ID) else ""
    of_row = known.row_topic(run, id) if row.find(TOPIC_ID)[0] == "id" else None
    meant = list(dict.fromkeys(filter(None, [of_row, id if id in topics or not of_row else None])))
    if question:
        meant = [
            name for name in meant if name not in topics or is_same_question(topics[name].question, question)
        ]
        meant = meant or known.topics.asking(question)
    if len(meant) != 1:
        cause = f"topics {some(meant)} could each be meant" if meant else "no topic has this question"
        raise row.error(f"{cause}. Give the `question` as it was asked, or the topic's own id as `topic_id`.")
    return meant[0]
