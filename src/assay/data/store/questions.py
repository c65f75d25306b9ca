"""Questions while they are being written. Each step is a new revision."""

from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from assay.data.store.database import Database
from assay.data.store.texts import as_json
from assay.records import Topic

# A model drafts, and a person writes.
Step = Literal["written", "drafted", "approved", "rejected", "withdrawn"]


class Revision(Struct, frozen=True, omit_defaults=True):
    """Format 1 has only the first three fields."""

    topic: Topic
    step: Step
    by: str
    again: int = 0  # of a wording that waits once more: the version that it first was
    reason: str = ""  # of a rejection
    # What the benchmark had under its id, when it was written or approved.
    held: Topic | UnsetType | None = UNSET

    @property
    def is_waiting(self) -> bool:
        return self.step in ("written", "drafted")


def revisions(db: Database) -> dict[str, list[Revision]]:
    """Each topic's, oldest first. The first is version 1."""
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
