"""Paid requests with their raw replies, and requests that went out in batch files."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from assay.data.store.database import Database
from assay.data.store.labels import settings_of
from assay.data.store.texts import as_json
from assay.models.chat.messages import Request
from assay.records import Call, JudgeVersion, as_used


class Spent(NamedTuple):
    by: str
    calls: int
    prompt_tokens: int
    reply_tokens: int
    cost: float | None  # of the calls that were made with prices set


class Batched(Struct, frozen=True):
    source: JudgeVersion
    digests: list[str]  # of its items, in the order of their ids
    request: Request
    body: dict[str, Any]


def add_call(db: Database, source: int, call: Call) -> int:
    if call.refused:
        settings = as_used(settings_of(db, source), call.refused)
        db.run("UPDATE sources SET settings = ? WHERE id = ?", as_json(settings), source)
    return int(
        db.value(
            """INSERT INTO calls (source, request, parameters, reply, prompt_tokens, reply_tokens, cost)
            VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id""",
            source,
            call.request,
            as_json(call.parameters),
            call.reply,
            call.prompt_tokens,
            call.reply_tokens,
            call.cost,
        )
    )


def spending(db: Database) -> list[Spent]:
    rows = db.query(
        """SELECT name, count(*), sum(prompt_tokens), sum(reply_tokens), sum(cost)
        FROM calls JOIN sources ON sources.id = source GROUP BY name ORDER BY name"""
    )
    return [Spent(*row) for row in rows]


def call_rows(db: Database) -> Iterator[dict[str, Any]]:
    """Each call, with what became of the items that it settled."""
    outcomes: dict[int, list[dict[str, Any]]] = {}
    for table, columns in (("labels", ("label", "reason")), ("failures", ("cause", "message"))):
        names = ("topic", "run", "part", "passage", *columns)
        for call, *row in db.query(f"SELECT call, {', '.join(names)} FROM {table} WHERE call IS NOT NULL"):
            outcomes.setdefault(call, []).append({n: v for n, v in zip(names, row, strict=True) if v != ""})
    rows = db.query(
        """SELECT calls.id, name, rubric, calls.created, prompt_tokens, reply_tokens, cost, parameters, reply
        FROM calls JOIN sources ON sources.id = source ORDER BY calls.id"""
    )
    for call, *about, parameters, reply in rows:
        row = dict(zip(("by", "rubric", "time", "prompt_tokens", "reply_tokens", "cost"), about, strict=True))
        raw = {"parameters": msgspec.json.decode(parameters), "reply": reply}
        yield row | raw | {"items": outcomes.get(call, [])}


def remembered(db: Database, key: str) -> Any:
    """What an earlier step of a job of several steps gave, or None."""
    record = db.value("SELECT record FROM steps WHERE key = ?", key)
    return record and msgspec.json.decode(record)


def remember(db: Database, key: str, result: object) -> None:
    db.run("INSERT OR IGNORE INTO steps VALUES (?, ?)", key, as_json(result))


def add_batched(db: Database, custom_id: str, request: Batched) -> None:
    db.run("INSERT OR IGNORE INTO batched (custom_id, record) VALUES (?, ?)", custom_id, as_json(request))


def batched(db: Database, custom_id: str) -> Batched | None:
    record = db.value("SELECT record FROM batched WHERE custom_id = ?", custom_id)
    return None if record is None else msgspec.json.decode(record, type=Batched)


def mark_read(db: Database, custom_id: str, result: str) -> bool:
    """False if the result with this digest has been read before."""
    return bool(db.value("INSERT OR IGNORE INTO batch_results VALUES (?, ?) RETURNING 1", custom_id, result))
