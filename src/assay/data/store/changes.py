"""The journal of what was added, removed and renamed. To undo a change, or redo it, is to swap its rows."""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from assay.data.store.database import Database
from assay.data.store.labels import withdraw_labels
from assay.data.store.looks import rename_in_looks
from assay.data.store.nuggets import withdraw_lists
from assay.data.store.tables import (
    ANSWERS,
    PASSAGES,
    RANKINGS,
    SYSTEMS,
    TOPICS,
    VERSIONS,
    add_pairs,
    as_json,
    pairs,
    pinned_release,
    set_pinned_release,
    set_track_runs,
    track_runs,
)
from assay.text.redaction import redacted

Action = Literal["add", "remove", "rename", "answer", "search", "reword", "pin"]
Span = tuple[int, int]  # the rows after the first number, up to the second


class _Journalled(NamedTuple):
    ids: tuple[str, ...]
    column: str = "record"


_OF_RUNS = (ANSWERS, RANKINGS, SYSTEMS, VERSIONS)
_TABLES = {shelf.table: _Journalled(shelf.ids) for shelf in (TOPICS, PASSAGES, *_OF_RUNS)}
_TABLES["settings"] = _Journalled(("name",), "value")
_EVENTS = ("INSERT", "UPDATE", "DELETE")
_NEXT_TURN = "(SELECT coalesce(max(turn), 0) + 1 FROM changes)"


class Operation(Struct):
    action: Action
    subject: str  # the files, or the runs and topics, as the user named them
    outcome: str = ""
    labels: Span = (0, 0)
    lists: Span = (0, 0)
    names: list[tuple[str, str]] = []  # of runs, old and new
    pair_rubrics: list[str] = []  # those whose items name a second run
    topic: str = ""  # that was reworded


class Change(NamedTuple):
    number: int
    operation: Operation
    is_undone: bool
    turn: int
    created: str


def changes(db: Database) -> list[Change]:
    """Oldest first."""
    rows = db.query("SELECT id, record, is_undone, turn, created FROM changes ORDER BY id")
    return [
        Change(number, _operation(record), bool(is_undone), turn, created)
        for number, record, is_undone, turn, created in rows
    ]


def _operation(record: str) -> Operation:
    operation = msgspec.json.decode(record, type=Operation)
    if operation.action == "answer":  # an earlier release stored the keys in a system's command
        operation.subject = redacted(operation.subject)
    return operation


@contextmanager
def recording(db: Database, operation: Operation) -> Iterator[Operation]:
    """Journal all that this connection does to the study's texts, over any number of transactions.

    The change is entered with its first row, so that one which does nothing leaves no trace.
    """
    token = secrets.token_hex(8)
    db.run("CREATE TEMP TABLE recording AS SELECT ? AS token, ? AS record", token, as_json(operation))
    for table in _TABLES:
        for event in _EVENTS:
            db.run(_trigger(table, event))
    yield operation
    for table in _TABLES:
        for event in _EVENTS:
            db.run(f"DROP TRIGGER temp.{table}_{event}")
    db.run("DROP TABLE temp.recording")
    if db.value("SELECT 1 FROM changes WHERE token = ?", token):
        db.run("UPDATE changes SET record = ? WHERE token = ?", as_json(operation), token)
    elif operation.names or any(first < last for first, last in (operation.labels, operation.lists)):
        db.run(
            f"INSERT INTO changes (token, record, turn) VALUES (?, ?, {_NEXT_TURN})",
            token,
            as_json(operation),
        )


def _trigger(table: str, event: str) -> str:
    row = "new" if event == "INSERT" else "old"
    ids = f"json_array({', '.join(f'{row}.{name}' for name in _TABLES[table].ids)})"
    before = "NULL, NULL" if event == "INSERT" else f"old.{_TABLES[table].column}, old.rowid"
    return f"""CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON main.{table} BEGIN
        INSERT INTO changes (token, record, turn) SELECT token, record, {_NEXT_TURN} FROM recording
        WHERE NOT EXISTS (SELECT 1 FROM changes WHERE changes.token = recording.token);
        INSERT INTO changed_rows SELECT id, '{table}', {ids}, {before} FROM changes
        WHERE token = (SELECT token FROM recording) ON CONFLICT DO NOTHING;
    END"""


@contextmanager
def with_appended(db: Database, operation: Operation) -> Iterator[None]:
    """Within a transaction: make the labels and nugget lists that are stored meanwhile part of `operation`."""

    def last_rows() -> list[int]:
        return [
            db.value(f"SELECT coalesce(max(rowid), 0) FROM {name}") for name in ("labels", "nugget_lists")
        ]

    before = last_rows()
    yield
    operation.labels, operation.lists = zip(before, last_rows(), strict=True)


def toggle(db: Database, change: Change) -> None:
    """Undo it or, if it is undone, redo it. The caller commits only if `orphans` finds none."""
    db.run("PRAGMA defer_foreign_keys = ON")
    rows = db.query("SELECT shelf, ids, record, position FROM changed_rows WHERE change = ?", change.number)
    for table, ids, record, position in sorted(rows, key=lambda row: row[3] or 0):
        db.run(
            "UPDATE changed_rows SET (record, position) = (?, ?) WHERE (change, shelf, ids) = (?, ?, ?)",
            *_exchange(db, table, json.loads(ids), record, position),
            change.number,
            table,
            ids,
        )
    withdraw_labels(db, *change.operation.labels, restore=change.is_undone)
    withdraw_lists(db, *change.operation.lists, restore=change.is_undone)
    for names in change.operation.names:
        swap_names(db, *names, change.operation.pair_rubrics)
    db.run(f"UPDATE changes SET is_undone = NOT is_undone, turn = {_NEXT_TURN} WHERE id = ?", change.number)


def _exchange(
    db: Database, table: str, ids: list[str], record: str | None, position: int | None
) -> tuple[str | None, int | None]:
    """Put a row back, in its old place if that is free, and give the one that was there."""
    names, column = _TABLES[table]
    where = " AND ".join(f"{name} = ?" for name in names)
    held = db.row(f"SELECT {column}, rowid FROM {table} WHERE {where}", *ids) or (None, None)
    db.run(f"DELETE FROM {table} WHERE {where}", *ids)
    if record is not None:
        is_taken = db.value(f"SELECT 1 FROM {table} WHERE rowid = ?", position)
        db.run(
            f"INSERT INTO {table} (rowid, {column}, {', '.join(names)}) VALUES (?, ?{', ?' * len(names)})",
            None if is_taken else position,
            record,
            *ids,
        )
    return held[0], held[1]


def orphans(db: Database) -> list[str]:
    """The runs that answer a topic which the study lacks."""
    rows = db.query("SELECT DISTINCT run FROM answers WHERE topic NOT IN (SELECT id FROM topics)")
    return [run for (run,) in rows]


def overlap(db: Database, one: Change, other: Change) -> bool:
    """Whether they touch the same rows. A new name may touch any, and a rewording all of its topic's."""
    if topic := one.operation.topic or other.operation.topic:
        of_topic = """SELECT count(DISTINCT change) = 2 FROM changed_rows WHERE change IN (?, ?)
            AND shelf IN ('topics', 'answers', 'rankings') AND json_extract(ids, '$[#-1]') = ?"""
        if db.value(of_topic, one.number, other.number, topic):
            return True
    query = """SELECT 1 FROM changed_rows AS one JOIN changed_rows AS other USING (shelf, ids)
        WHERE one.change = ? AND other.change = ? LIMIT 1"""
    return bool(one.operation.names or other.operation.names or db.value(query, one.number, other.number))


def swap_names(db: Database, one: str, other: str, pair_rubrics: Sequence[str]) -> None:
    """Of two runs, of which only one may have answers or rankings.

    It is a swap so that the labels left by a removed run never mix with those of the run that takes its name.
    """

    def swapped(column: str) -> str:
        return f"CASE {column} WHEN ?1 THEN ?2 ELSE ?1 END"

    for table in (shelf.table for shelf in _OF_RUNS):
        record = f"json_set(record, '$.run', {swapped('run')})"
        db.run(
            f"UPDATE {table} SET run = {swapped('run')}, record = {record} WHERE run IN (?1, ?2)", one, other
        )
    is_of_pairs = "IN (SELECT value FROM json_each(?3))"
    by_source = f"source IN (SELECT id FROM sources WHERE rubric {is_of_pairs})"
    by_queue = f"queue IN (SELECT id FROM queues WHERE json_extract(record, '$.rubric') {is_of_pairs})"
    for table, is_pair in {
        "labels": by_source,
        "failures": by_source,
        "tasks": by_queue,
        "frames": by_queue,
    }.items():
        db.run(f"UPDATE {table} SET run = {swapped('run')} WHERE run IN (?1, ?2)", one, other)
        db.run(
            f"UPDATE {table} SET part = {swapped('part')} WHERE part IN (?1, ?2) AND {is_pair}",
            one,
            other,
            as_json(pair_rubrics),
        )
    names, held = {one: other, other: one}, pairs(db)
    rename_in_looks(db, names)
    set_track_runs(db, (names.get(run, run) for run in track_runs(db)))
    release, digests = pinned_release(db)
    set_pinned_release(db, release and names.get(release, release), digests)
    db.run("DELETE FROM pairs")
    add_pairs(
        db, ((topic, names.get(first, first), names.get(second, second)) for topic, first, second in held)
    )
