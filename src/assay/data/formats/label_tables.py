"""People's labels on whole answers, as a table of run, topic and a column for each rubric."""

from collections.abc import Iterator

from assay.data.formats.answers import Known
from assay.data.formats.row import QUESTION, RUN, TOPIC_ID, Row, column_name
from assay.data.formats.sheets import read_label
from assay.records import ImportedLabel, ItemId, Topic
from assay.rubrics import Rubric


def rubrics_in(row: Row, known: Known) -> dict[str, Rubric]:
    """By the column that holds their labels: `label` beside `rubric`, or else one with the rubric's name."""
    if not row.has(*TOPIC_ID, *QUESTION):
        return {}
    named = {column_name(rubric.name): rubric for rubric in known.rubrics}
    if row.has("label") and (rubric := named.get(column_name(row.text(["rubric"])))):
        return {"label": rubric}
    return {name: rubric for name, rubric in named.items() if row.has(name)}


def read_answer_labels(row: Row, file_run: str, known: Known) -> Iterator[ImportedLabel]:
    if row.has(*TOPIC_ID):
        topic = row.id(TOPIC_ID)
    elif (topic := known.topics.id_of(Topic("", row.needed_text(QUESTION)))) not in known.topics.topics:
        raise row.error(
            "the study has no topic with this question. Mend its wording, or give the topic's `id`."
        )
    key = ItemId(topic, row.id(RUN) if row.has(*RUN) else file_run)
    fields = {"answer": row.text(["answer"]) if row.has("answer") else None}
    for name, rubric in rubrics_in(row, known).items():
        given = Row(
            row.place, {name: row.values[name], "note": row.find(["note", "notes", "comment", "reason"])[1]}
        )
        if outcome := read_label(given, rubric, name):
            yield ImportedLabel(rubric.name, key, fields, outcome)
