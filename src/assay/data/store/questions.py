"""Questions while they are being written. Each step is a new revision."""

from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from assay.data.store.database import Database
from assay.data.store.tables import as_json
from assay.records import Answer, Ranking, Topic

# A model drafts, and a person writes.
RevisionStep = Literal["written", "drafted", "approved", "rejected", "withdrawn"]

_REWORDINGS = "changes WHERE json_extract(record, '$.action') = 'reword' AND NOT is_undone"


class Revision(Struct, frozen=True, omit_defaults=True):
    """Format 1 has only the first three fields."""

    topic: Topic
    step: RevisionStep
    by: str
    again: int = 0  # of a wording that waits once more: the version that it first was
    reason: str = ""  # of a rejection
    # What the benchmark had under its id, when it was written or approved.
    held: Topic | UnsetType | None = UNSET
    change: int = 0  # of an approval that reworded a question: the change that holds what was set aside

    @property
    def is_waiting(self) -> bool:
        return self.step in ("written", "drafted")


def revisions(db: Database, topic: str | None = None) -> dict[str, list[Revision]]:
    """Each topic's, oldest first. The first is version 1."""
    found: dict[str, list[Revision]] = {}
    where = "?1 IS NULL" if topic is None else "topic = ?1"
    for id, record in db.query(f"SELECT topic, record FROM revisions WHERE {where} ORDER BY rowid", topic):
        found.setdefault(id, []).append(msgspec.json.decode(record, type=Revision))
    return found


def add_revision(db: Database, revision: Revision) -> None:
    db.run(
        "INSERT INTO revisions (topic, version, record) SELECT ?, count(*) + 1, ? FROM revisions WHERE topic = ?",
        revision.topic.id,
        as_json(revision),
        revision.topic.id,
    )


def replaced_topics(db: Database) -> dict[str, list[Topic]]:
    """Return the earlier forms of each topic that an import or an approval has changed."""
    found: dict[str, list[Topic]] = {}
    for (record,) in db.query("SELECT record FROM replaced WHERE kind = 'topics' ORDER BY id"):
        topic = msgspec.json.decode(record, type=Topic)
        found.setdefault(topic.id, []).append(topic)
    return found


def runs_on(db: Database, table: str, topic: str) -> list[str]:
    """Return the runs that have a row for the topic, in the table of answers or that of rankings."""
    return [run for (run,) in db.query(f"SELECT run FROM {table} WHERE topic = ? ORDER BY run", topic)]


def reworded_topics(db: Database) -> set[str]:
    """Return the topics with an approved rewording that has not been taken back."""
    return {topic for (topic,) in db.query(f"SELECT json_extract(record, '$.topic') FROM {_REWORDINGS}")}


def set_aside(db: Database) -> Iterator[Answer | Ranking]:
    """Yield the answers and rankings that those rewordings took out of the study."""
    rows = db.query(
        f"SELECT shelf, record FROM changed_rows WHERE shelf != 'topics' AND change IN (SELECT id FROM {_REWORDINGS})"
    )
    for shelf, record in rows:
        yield msgspec.json.decode(record, type=Answer if shelf == "answers" else Ranking)
