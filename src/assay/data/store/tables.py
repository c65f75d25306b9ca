"""Store what is judged (topics, passages, answers, rankings and pairs), and the study's settings."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import starmap
from typing import Any, Generic, TypeVar

import msgspec

from assay.data.store.database import Database, as_json
from assay.records import Answer, Claim, ItemId, Passage, Ranking, RunOrigin, Topic, Version
from assay.rubrics import Rubric

ANSWERING = "answers"  # the `rubric` under which systems under test are listed in the table of sources

R = TypeVar("R")


class RecordTable(Generic[R]):
    """A record table holds one JSON record for each id. `ids` names the columns of its primary key."""

    def __init__(self, name: str, record: type[R], *ids: str) -> None:
        self.name, self.ids = name, ids
        self._decode = msgspec.json.Decoder(record).decode
        self._where = " AND ".join(f"{column} = ?" for column in ids)

    def ids_of(self, record: R) -> tuple[str, ...]:
        return tuple(getattr(record, column) for column in self.ids)

    def all(self, db: Database) -> Iterator[R]:
        return starmap(self._decode, db.query(f"SELECT record FROM {self.name} ORDER BY rowid"))

    def all_ids(self, db: Database) -> Iterator[Any]:
        return db.query(f"SELECT {', '.join(self.ids)} FROM {self.name} ORDER BY rowid")

    def get(self, db: Database, *ids: str) -> R | None:
        row = db.row(f"SELECT record FROM {self.name} WHERE {self._where}", *ids)
        return self._decode(row[0]) if row else None

    def count(self, db: Database) -> int:
        return int(db.value(f"SELECT count(*) FROM {self.name}"))

    def runs(self, db: Database, topic: str | None = None) -> list[str]:
        """List the runs that have a row, or a row for one topic, in the order in which they were added."""
        sql = f"SELECT run FROM {self.name} WHERE ?1 IS NULL OR topic = ?1 GROUP BY run ORDER BY min(rowid)"
        return db.column(sql, topic)

    def put(self, db: Database, records: Iterable[R]) -> list[tuple[R | None, R]]:
        """Store the records that are new or changed, and return each as a pair of the old record and the new.

        Old records are copied to the table `replaced`, so that the text behind every label can still be read.
        """
        with db.transaction():
            is_empty = not db.value(f"SELECT 1 FROM {self.name} LIMIT 1")
            compared = ((None if is_empty else self.get(db, *self.ids_of(new)), new) for new in records)
            changed = [(old, new) for old, new in compared if old != new]
            replaced = ((self.name, as_json(old)) for old, _ in changed if old is not None)
            db.insert_many("replaced", "kind, record", replaced)
            db.run_many(
                f"""INSERT INTO {self.name} (record, {", ".join(self.ids)}) VALUES (?{", ?" * len(self.ids)})
                ON CONFLICT DO UPDATE SET record = excluded.record""",
                ((as_json(new), *self.ids_of(new)) for _, new in changed),
            )
        return changed

    def remove(self, db: Database, ids: Iterable[Sequence[str]]) -> None:
        """Delete rows. The caller must keep them elsewhere: in the journal, or among a question's revisions."""
        db.run_many(f"DELETE FROM {self.name} WHERE {self._where}", ids)


class ArchivedAnswers(msgspec.Struct, frozen=True):
    """Archived answers are kept for a question that has left a project's files, in case it returns."""

    question: str  # a digest of the question's id and wording
    # Each answer comes after its run's time, which identifies the run even if it is renamed.
    cells: tuple[tuple[str, Answer, Ranking | None], ...]


TOPICS = RecordTable("topics", Topic, "id")
PASSAGES = RecordTable("passages", Passage, "id")
ANSWERS = RecordTable("answers", Answer, "run", "topic")
RANKINGS = RecordTable("rankings", Ranking, "run", "topic")
SYSTEMS = RecordTable("systems", RunOrigin, "run")
VERSIONS = RecordTable("versions", Version, "run")
ARCHIVED_ANSWERS = RecordTable("set_aside", ArchivedAnswers, "question")
RUBRICS = RecordTable("rubrics", Rubric, "name")
TEXT_TABLES: dict[type, RecordTable[Any]] = {
    Topic: TOPICS,
    Passage: PASSAGES,
    Ranking: RANKINGS,
    Answer: ANSWERS,
}


def share_with_references(db: Database) -> float:
    """Return the fraction of topics that have a reference answer, ignoring those marked as unanswerable."""
    sql = """SELECT avg(json_array_length(record, '$.references') > 0) FROM topics
        WHERE json_extract(record, '$.answerable') IS NOT 0"""
    return float(db.value(sql) or 0)


def logged_requests(db: Database) -> Iterator[tuple[str, str, str, float]]:
    """Yield the run, topic, request id and sampled fraction of each answer that came from a production log."""
    return db.query(
        """SELECT run, topic, json_extract(record, '$.request.id') AS request,
        coalesce(json_extract(record, '$.request.share'), 1) FROM answers WHERE request IS NOT NULL ORDER BY rowid"""
    )


def stored_runs(db: Database) -> dict[str, None]:
    """Return the runs with answers and then those with only rankings, each in the order in which they were added."""
    return dict.fromkeys(ANSWERS.runs(db) + RANKINGS.runs(db))


def pairs(db: Database) -> list[tuple[str, str, str]]:
    """List the pairs of answers that were chosen for comparison, each as a topic and two runs."""
    return list(db.query("SELECT topic, first, second FROM pairs ORDER BY rowid"))


def add_pairs(db: Database, new: Iterable[tuple[str, str, str]]) -> None:
    rows = ((topic, *sorted(runs)) for topic, *runs in new)
    db.run_many("INSERT OR IGNORE INTO pairs VALUES (?, ?, ?)", rows)


def suspects(db: Database) -> dict[ItemId, tuple[Claim, Claim]]:
    """Return the pairs of claims that are similar enough to be judged for conflict."""
    rows = db.query("SELECT topic, part, claims FROM suspects ORDER BY rowid")
    decode = msgspec.json.Decoder(tuple[Claim, Claim]).decode
    return {ItemId(topic, part=part): decode(claims) for topic, part, claims in rows}


def add_suspects(db: Database, found: Mapping[ItemId, tuple[Claim, Claim]]) -> None:
    rows = ((key.topic, key.part, as_json(claims)) for key, claims in found.items())
    db.run_many("INSERT INTO suspects VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET claims = ?3", rows)


def setting(db: Database, name: str, default: Any = None) -> Any:
    value = db.value("SELECT value FROM settings WHERE name = ?", name)
    return default if value is None else json.loads(value)


def set_setting(db: Database, name: str, value: Any) -> None:
    stored = as_json(value)
    if stored != as_json(setting(db, name)):  # writing an equal value would add a change to the journal
        db.run("INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2", name, stored)


def track_runs(db: Database) -> set[str]:
    """Return the runs whose answers came in a TREC format, and so count as having been asked every topic."""
    return set(setting(db, "track_runs", []))


def set_track_runs(db: Database, runs: Iterable[str]) -> None:
    set_setting(db, "track_runs", sorted(runs))


def pinned_release(db: Database) -> tuple[str | None, dict[str, str]]:
    """Return the run that is pinned as the release, and a hash by topic of its answers when it was pinned."""
    run, digests = setting(db, "release") or (None, {})
    return run, digests


def set_pinned_release(db: Database, run: str | None, digests: Mapping[str, str]) -> None:
    set_setting(db, "release", run and (run, digests))
