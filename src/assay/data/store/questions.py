"""Questions while they are being written. Each step is a new revision."""

from typing import Literal

import msgspec
from msgspec import Struct

from assay.data.store.database import Database
from assay.data.store.texts import as_json
from assay.records import Topic


class Revision(Struct, frozen=True):
    topic: Topic
    step: Literal["written", "drafted", "approved", "rejected"]  # a model drafts, and a person writes
    by: str


def revisions(db: Database) -> dict[str, list[Revision]]:
    """Each topic's, oldest first."""
    found: dict[str, list[Revision]] = {}
    for topic, record in db.query("SELECT topic, record FROM revisions ORDER BY rowid"):
        found.setdefault(topic, []).append(msgspec.json.decode(record, type=Revision))
    return found


def add_revision(db: Database, revision: Revision) -> None:
    db.run(
        "INSERT INTO revisions (topic, version, record) SELECT ?, count(*) + 1, ? FROM revisions WHERE topic = ?",
        revision.topic.id,
        as_json(revision),
        revision.topic.id,
    )
