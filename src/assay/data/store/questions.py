"""Store the revisions of questions that are written, drafted, approved or rejected in the study."""

from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from assay.data.store.database import Database, as_json
from assay.records import Answer, Ranking, Topic

# A question is "written" by a person, or "drafted" by a model.
RevisionStep = Literal["written", "drafted", "approved", "rejected", "withdrawn"]

_REWORDINGS = "changes WHERE json_extract(record, '$.action') = 'reword' AND NOT is_undone"


class Revision(Struct, frozen=True, omit_defaults=True):
    """A revision is one step in the review of a question. Studies of format 1 have only its first three fields."""

    topic: Topic
    step: RevisionStep
    by: str
    again: int = 0  # where a wording is put up for review again, the version in which it first appeared
    reason: str = ""  # why the question was rejected
    # The topic that the benchmark had under this id when the revision was written or approved.
    held: Topic | UnsetType | None = UNSET
    change: int = 0  # where an approval reworded the question, the change that removed the old answers

    @property
    def is_waiting(self) -> bool:
        return self.step in ("written", "drafted")


def revisions(db: Database, topic: str | None = None) -> dict[str, list[Revision]]:
    """Return each topic's revisions, oldest first. The first is version 1."""
    found: dict[str, list[Revision]] = {}
    where = "?1 IS NULL" if topic is None else "topic = ?1"
    for id, record in db.query(f"SELECT topic, record FROM revisions WHERE {where} ORDER BY rowid", topic):
        found.setdefault(id, []).append(msgspec.json.decode(record, type=Revision))
    return found


def add_revision(db: Database, revision: Revision) -> None:
    sql = "INSERT INTO revisions (topic, version, record) SELECT ?1, count(*) + 1, ?2 FROM revisions WHERE topic = ?1"
    db.run(sql, revision.topic.id, as_json(revision))


def replaced_topics(db: Database) -> dict[str, list[Topic]]:
    """Return the earlier forms of each topic that an import or an approval has changed."""
    found: dict[str, list[Topic]] = {}
    for (record,) in db.query("SELECT record FROM replaced WHERE kind = 'topics' ORDER BY id"):
        topic = msgspec.json.decode(record, type=Topic)
        found.setdefault(topic.id, []).append(topic)
    return found


def reworded_topics(db: Database) -> set[str]:
    """Return the topics with an approved rewording that has not been undone."""
    return set(db.column(f"SELECT json_extract(record, '$.topic') FROM {_REWORDINGS}"))


def removed_by_rewording(db: Database) -> Iterator[Answer | Ranking]:
    """Yield the answers and rankings that left the study because their question was reworded."""
    sql = f"SELECT shelf, record FROM changed_rows WHERE shelf != 'topics' AND change IN (SELECT id FROM {_REWORDINGS})"
    for table, record in db.query(sql):
        yield msgspec.json.decode(record, type=Answer if table == "answers" else Ranking)
