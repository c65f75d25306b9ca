"""The journal records changes to a study. Undoing or redoing one swaps its journalled rows with the present rows."""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Literal, NamedTuple

import msgspec

from assay.data.store import tables
from assay.data.store.database import Database, as_json
from assay.data.store.labels import withdraw_labels
from assay.data.store.looks import rename_in_looks
from assay.data.store.nuggets import withdraw_lists
from assay.text.redaction import redacted

RowRange = tuple[int, int]  # the rowids above the first number, up to and including the second

_RUN_TABLES = (tables.ANSWERS, tables.RANKINGS, tables.SYSTEMS, tables.VERSIONS)
# Each journalled table has the columns of its primary key, and the column of its content.
_JOURNALLED = {table.name: (table.ids, "record") for table in (tables.TOPICS, tables.PASSAGES, *_RUN_TABLES)}
_JOURNALLED["settings"] = (("name",), "value")
_TRIGGERS = list(product(_JOURNALLED, ("INSERT", "UPDATE", "DELETE")))
_NEXT_TURN = "(SELECT coalesce(max(turn), 0) + 1 FROM changes)"


class Operation(msgspec.Struct):
    """An operation describes a change for the history, and holds what undoing it needs beyond the journalled rows."""

    action: Literal["add", "remove", "rename", "answer", "search", "reword", "pin"]
    subject: str  # the files, or the runs and topics, as the user named them
    outcome: str = ""
    labels: RowRange = (0, 0)  # the labels that an import added
    lists: RowRange = (0, 0)  # the nugget lists that an import added
    names: list[tuple[str, str]] = []  # the old and the new name of each renamed run
    pair_rubrics: list[str] = []  # the rubrics whose items name a second run, which a rename also changes
    topic: str = ""  # the topic that was reworded


class Change(NamedTuple):
    number: int
    operation: Operation
    is_undone: bool
    turn: int  # the change that was made, undone or redone last has the highest turn
    created: str


def changes(db: Database) -> list[Change]:
    """List the study's changes, oldest first."""
    rows = db.query("SELECT id, record, is_undone, turn, created FROM changes ORDER BY id")
    return [Change(number, _operation(record), bool(undone), *rest) for number, record, undone, *rest in rows]


def _operation(record: str) -> Operation:
    operation = msgspec.json.decode(record, type=Operation)
    if operation.action == "answer":  # an earlier release stored the API keys in a system's command
        operation.subject = redacted(operation.subject)
    return operation


@contextmanager
def recording(db: Database, operation: Operation) -> Iterator[Operation]:
    """Journal everything that this connection writes in the block as one change, over any number of transactions.

    A block that changes nothing leaves no entry. An "add" also owns the labels and nugget lists that are stored
    meanwhile, so it must be inside one transaction.
    """
    token, before = secrets.token_hex(8), _last_appended_rows(db)
    db.run("CREATE TEMP TABLE recording AS SELECT ? AS token, ? AS record", token, as_json(operation))
    for table, event in _TRIGGERS:
        db.run(_trigger(table, event))
    yield operation
    for table, event in _TRIGGERS:
        db.run(f"DROP TRIGGER temp.{table}_{event}")
    db.run("DROP TABLE temp.recording")
    if operation.action == "add":
        operation.labels, operation.lists = zip(before, _last_appended_rows(db), strict=True)
    record = as_json(operation)
    if db.value("SELECT 1 FROM changes WHERE token = ?", token):
        db.run("UPDATE changes SET record = ? WHERE token = ?", record, token)
    elif operation.names or any(first < last for first, last in (operation.labels, operation.lists)):
        db.run(f"INSERT INTO changes (token, record, turn) VALUES (?, ?, {_NEXT_TURN})", token, record)


def _last_appended_rows(db: Database) -> list[int]:
    return [db.value(f"SELECT max(rowid) FROM {table}") or 0 for table in ("labels", "nugget_lists")]


def _trigger(table: str, event: str) -> str:
    id_columns, content = _JOURNALLED[table]
    row, before = ("new", "NULL, NULL") if event == "INSERT" else ("old", f"old.{content}, old.rowid")
    ids = ", ".join(f"{row}.{column}" for column in id_columns)
    return f"""CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON main.{table} BEGIN
        INSERT INTO changes (token, record, turn) SELECT token, record, {_NEXT_TURN} FROM recording
        WHERE NOT EXISTS (SELECT 1 FROM changes WHERE changes.token = recording.token);
        INSERT INTO changed_rows SELECT id, '{table}', json_array({ids}), {before} FROM changes
        WHERE token = (SELECT token FROM recording) ON CONFLICT DO NOTHING;
    END"""


def toggle(db: Database, change: Change) -> None:
    """Undo a change, or redo it if it is undone. The caller must check `orphans` before it commits."""
    db.run("PRAGMA defer_foreign_keys = ON")
    rows = db.query("SELECT shelf, ids, record, position FROM changed_rows WHERE change = ?", change.number)
    update = "UPDATE changed_rows SET (record, position) = (?, ?) WHERE (change, shelf, ids) = (?, ?, ?)"
    for table, ids, record, position in sorted(rows, key=lambda row: row[3] or 0):
        db.run(update, *_swap_row(db, table, json.loads(ids), record, position), change.number, table, ids)
    withdraw_labels(db, *change.operation.labels, restore=change.is_undone)
    withdraw_lists(db, *change.operation.lists, restore=change.is_undone)
    for names in change.operation.names:
        swap_names(db, *names, change.operation.pair_rubrics)
    db.run(f"UPDATE changes SET is_undone = NOT is_undone, turn = {_NEXT_TURN} WHERE id = ?", change.number)


def _swap_row(
    db: Database, table: str, ids: list[str], record: str | None, rowid: int | None
) -> tuple[str | None, int | None]:
    """Put a row back, under its old rowid if that is free. Return the content and rowid of the row it replaces."""
    id_columns, content = _JOURNALLED[table]
    where = " AND ".join(f"{column} = ?" for column in id_columns)
    replaced = db.row(f"DELETE FROM {table} WHERE {where} RETURNING {content}, rowid", *ids)
    if record is not None:
        is_taken = db.value(f"SELECT 1 FROM {table} WHERE rowid = ?", rowid)
        columns = dict(zip((content, *id_columns), (record, *ids), strict=True))
        db.insert(table, rowid=None if is_taken else rowid, **columns)
    return replaced or (None, None)


def orphans(db: Database) -> list[str]:
    """List the runs that have an answer to a topic which the study no longer has."""
    return db.column("SELECT DISTINCT run FROM answers WHERE topic NOT IN (SELECT id FROM topics)")


def overlap(db: Database, one: Change, other: Change) -> bool:
    """Return whether two changes touch the same rows. A rename may touch any, and a rewording all of its topic's."""
    topic = one.operation.topic or other.operation.topic
    same_topic = """SELECT count(DISTINCT change) = 2 FROM changed_rows WHERE change IN (?, ?)
        AND shelf IN ('topics', 'answers', 'rankings') AND json_extract(ids, '$[#-1]') = ?"""
    if topic and db.value(same_topic, one.number, other.number, topic):
        return True
    same_row = """SELECT 1 FROM changed_rows AS one JOIN changed_rows AS other USING (shelf, ids)
        WHERE one.change = ? AND other.change = ? LIMIT 1"""
    return bool(one.operation.names or other.operation.names or db.value(same_row, one.number, other.number))


def swap_names(db: Database, one: str, other: str, pair_rubrics: Sequence[str]) -> None:
    """Swap two runs' names everywhere. At most one of the runs may have answers or rankings.

    A rename is a swap so that the labels of a removed run never mix with those of the run that takes its name.
    """
    run, part = (f"CASE {column} WHEN ?1 THEN ?2 ELSE ?1 END" for column in ("run", "part"))
    for table in _RUN_TABLES:
        sql = f"UPDATE {table.name} SET run = {run}, record = json_set(record, '$.run', {run}) WHERE run IN (?1, ?2)"
        db.run(sql, one, other)
    listed = "IN (SELECT value FROM json_each(?3))"
    by_source = f"source IN (SELECT id FROM sources WHERE rubric {listed})"
    by_queue = f"queue IN (SELECT id FROM queues WHERE json_extract(record, '$.rubric') {listed})"
    item_tables = {"labels": by_source, "failures": by_source, "tasks": by_queue, "frames": by_queue}
    for name, is_pair in item_tables.items():
        db.run(f"UPDATE {name} SET run = {run} WHERE run IN (?1, ?2)", one, other)
        sql = f"UPDATE {name} SET part = {part} WHERE part IN (?1, ?2) AND {is_pair}"
        db.run(sql, one, other, as_json(pair_rubrics))
    names, pairs = {one: other, other: one}, tables.pairs(db)
    rename_in_looks(db, names)
    tables.set_track_runs(db, (names.get(name, name) for name in tables.track_runs(db)))
    release, digests = tables.pinned_release(db)
    tables.set_pinned_release(db, release and names.get(release, release), digests)
    db.run("DELETE FROM pairs")
    tables.add_pairs(db, ((topic, names.get(a, a), names.get(b, b)) for topic, a, b in pairs))
