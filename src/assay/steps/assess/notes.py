"""Assessors' notes, for the lead to read."""

from typing import Any

from assay.data.snapshot import Snapshot
from assay.data.store.queues import find_task, queues
from assay.data.store.responses import notes, response_to
from assay.steps.assess.views import gist, markdown_of


def noted_items(snapshot: Snapshot) -> list[dict[str, Any]]:
    """Newest first. A note whose item has changed or gone comes with no fields."""
    db, found = snapshot.db, []
    known = queues(db, with_deleted=True)
    for note in notes(db):
        task = find_task(db, note.task)
        assert task  # it is a foreign key
        rubric, response = snapshot.rubric(known[task.queue].rubric), response_to(db, task.id, note.assessor)
        items, names = snapshot.items(rubric), rubric.label_names
        fields = items[task.key].fields if items.has(task.key, task.digest) else None
        found.append(
            {
                "by": note.assessor,
                "note": note.text,
                "queue": task.queue,
                "rubric": rubric.name,
                "answer": response and ("skipped" if response.label is None else names[response.label]),
                "gist": fields and gist(rubric, fields),
                "fields": fields,
                "markdown": markdown_of(fields or {}),
            }
        )
    return found
