"""Prepare rubrics, items and assessors' notes for the app's pages."""

from typing import Any

import msgspec

from assay.data.snapshot import Snapshot
from assay.data.store.queues import find_task, queues
from assay.data.store.responses import notes, response_to
from assay.records import Fields, Sentence
from assay.rubrics import Rubric
from assay.text.display import display_sentences
from assay.wording import shortened

Json = dict[str, Any]

MAX_GIST_CHARACTERS = 120


def rubric_view(rubric: Rubric) -> Json:
    return {**msgspec.to_builtins(rubric), "judged": rubric.judged_field}


def markdown_of(fields: Fields) -> Json:
    """Return the parsed Markdown of each answer field that has lists, tables or code."""
    answers = (name for name in ("answer", "first", "second") if name in fields)
    trees = {name: display_sentences([Sentence(fields[name])]) for name in answers}
    return {name: msgspec.to_builtins(tree) for name, tree in trees.items() if tree}


def gist(rubric: Rubric, fields: Fields) -> str:
    """Return one short line of an item's text, by which an assessor can recognise it."""
    is_pair = "second" in fields and "question" in fields
    return shortened(str(fields["question" if is_pair else rubric.judged_field]), MAX_GIST_CHARACTERS)


def list_notes(snapshot: Snapshot) -> list[Json]:
    """Return the assessors' notes, newest first. A note has no fields if its item has changed or was removed."""
    db, listed = snapshot.db, []
    all_queues = queues(db, with_deleted=True)
    for note in notes(db):
        task = find_task(db, note.task)
        assert task  # it is a foreign key
        rubric = snapshot.rubric(all_queues[task.queue].rubric)
        items, response = snapshot.items(rubric), response_to(db, task.id, note.assessor)
        fields = items[task.key].fields if items.has(task.key, task.digest) else None
        answer = response and ("skipped" if response.label is None else rubric.label_names[response.label])
        listed.append(
            {
                "by": note.assessor,
                "note": note.text,
                "queue": task.queue,
                "rubric": rubric.name,
                "answer": answer,
            }
            | {
                "gist": fields and gist(rubric, fields),
                "fields": fields,
                "markdown": markdown_of(fields or {}),
            }
        )
    return listed
