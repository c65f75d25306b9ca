"""What is judged: topics, passages, answers and rankings; and the study's settings."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

import msgspec

from assay.data.store.database import Database
from assay.records import Answer, ArchivedAnswers, Claim, ItemId, Passage, Ranking, RunOrigin, Topic, Version
from assay.rubrics import Rubric

ANSWERING = "answers"  # what systems under test are filed under, among the sources

R = TypeVar("R", Topic, Passage, Answer, Ranking, Rubric, RunOrigin, Version, ArchivedAnswers)


class RecordTable(Generic[R]):
    """A table that holds one record for each id."""

    def __init__(self, table: str, record: type[R], *ids: str) -> None:
        self.table, self.ids = table, ids
        self._decoder: msgspec.json.Decoder[R] = msgspec.json.Decoder(record)
        self._where = " AND ".join(f"{name} = ?" for name in ids)

    def ids_of(self, record: R) -> tuple[str, ...]:
        return tuple(getattr(record, name) for name in self.ids)

    def all(self, db: Database) -> Iterator[R]:
        rows = db.query(f"SELECT record FROM {self.table} ORDER BY rowid")
        return (self._decoder.decode(record) for (record,) in rows)

    def all_ids(self, db: Database) -> Iterator[Any]:
        return db.query(f"SELECT {', '.join(self.ids)} FROM {self.table} ORDER BY rowid")

    def get(self, db: Database, *ids: str) -> R | None:
        record = db.value(f"SELECT record FROM {self.table} WHERE {self._where}", *ids)
        return None if record is None else self._decoder.decode(record)

    def count(self, db: Database) -> int:
        return int(db.value(f"SELECT count(*) FROM {self.table}"))

    def put(self, db: Database, records: Iterable[R]) -> list[tuple[R | None, R]]:
        """Store the records that are new or changed, and give each after the one that it moved to `replaced`."""
        new, changed, stored = [], [], []
        with db.transaction():
            for record in records:
                ids: tuple[str, ...] = self.ids_of(record)
                held = self.get(db, *ids)
                stored += [(held, record)] if held != record else []
                if held is None:
                    new.append((as_json(record), *ids))
                elif held != record:
                    changed.append((as_json(record), *ids))
                    db.run("INSERT INTO replaced (kind, record) VALUES (?, ?)", self.table, as_json(held))
            columns, marks = ", ".join(self.ids), ", ?" * len(self.ids)
            db.run_many(f"INSERT INTO {self.table} (record, {columns}) VALUES (?{marks})", new)
            db.run_many(f"UPDATE {self.table} SET record = ? WHERE {self._where}", changed)
        return stored

    def remove(self, db: Database, ids: Iterable[Sequence[str]]) -> None:
        """Only where the records are kept: by a change that is being recorded, or among a question's revisions."""
        db.run_many(f"DELETE FROM {self.table} WHERE {self._where}", ids)


TOPICS = RecordTable("topics", Topic, "id")
PASSAGES = RecordTable("passages", Passage, "id")
ANSWERS = RecordTable("answers", Answer, "run", "topic")
RANKINGS = RecordTable("rankings", Ranking, "run", "topic")
SYSTEMS = RecordTable("systems", RunOrigin, "run")
VERSIONS = RecordTable("versions", Version, "run")
ARCHIVED_ANSWERS = RecordTable("set_aside", ArchivedAnswers, "question")
RUBRICS = RecordTable("rubrics", Rubric, "name")


def keyed_share(db: Database) -> float:
    """Return the share of topics that have a key, among those that are not marked as unanswerable."""
    share = db.value(
        """SELECT avg(json_array_length(record, '$.references') > 0) FROM topics
        WHERE json_extract(record, '$.answerable') IS NOT 0"""
    )
    return float(share or 0)


def logged_requests(db: Database) -> Iterator[tuple[str, str, str, float]]:
    """Yield the run, the topic, the request's id and the share drawn, for each answer that came from a log."""
    return db.query(
        """SELECT run, topic, json_extract(record, '$.request.id') AS request,
        coalesce(json_extract(record, '$.request.share'), 1) FROM answers WHERE request IS NOT NULL ORDER BY rowid"""
    )


def stored_runs(db: Database) -> dict[str, None]:
    """Return the runs that have answers, and then those that only rank, each in the order in which they were added."""
    query = "SELECT run FROM {} GROUP BY run ORDER BY min(rowid)"
    return {run: None for shelf in (ANSWERS, RANKINGS) for (run,) in db.query(query.format(shelf.table))}


def track_runs(db: Database) -> set[str]:
    """Return the runs whose answers came in one of the track's formats, and so were asked every topic."""
    return set(setting(db, "track_runs", []))


def set_track_runs(db: Database, runs: Iterable[str]) -> None:
    set_setting(db, "track_runs", sorted(runs))


def pinned_release(db: Database) -> tuple[str | None, dict[str, str]]:
    """Return the run that is pinned as the release, and a hash of what it had for each topic when it was pinned."""
    run, digests = setting(db, "release") or (None, {})
    return run, digests


def set_pinned_release(db: Database, run: str | None, digests: Mapping[str, str]) -> None:
    set_setting(db, "release", run and (run, digests))


def pairs(db: Database) -> list[tuple[str, str, str]]:
    """A topic and two runs."""
    return list(db.query("SELECT topic, first, second FROM pairs ORDER BY rowid"))


def add_pairs(db: Database, new: Iterable[tuple[str, str, str]]) -> None:
    db.run_many(
        "INSERT OR IGNORE INTO pairs VALUES (?, ?, ?)", ((topic, *sorted(runs)) for topic, *runs in new)
    )


def suspects(db: Database) -> dict[ItemId, tuple[Claim, Claim]]:
    rows = db.query("SELECT topic, part, claims FROM suspects ORDER BY rowid")
    return {
        ItemId(topic, part=part): msgspec.json.decode(claims, type=tuple[Claim, Claim])
        for topic, part, claims in rows
    }


def add_suspects(db: Database, found: Mapping[ItemId, tuple[Claim, Claim]]) -> None:
    rows = ((key.topic, key.part, as_json(claims)) for key, claims in found.items())
    db.run_many(
        "INSERT INTO suspects VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET claims = excluded.claims", rows
    )


def setting(db: Database, name: str, default: Any = None) -> Any:
    value = db.value("SELECT value FROM settings WHERE name = ?", name)
    return default if value is None else json.loads(value)


def set_setting(db: Database, name: str, value: Any) -> None:
    if as_json(setting(db, name)) != as_json(value):
        db.run(
            "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2", name, as_json(value)
        )


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
