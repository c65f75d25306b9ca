"""Paid requests with their raw replies, what servers have refused, and requests that went out in batch files."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from assay.data.store.database import Database
from assay.data.store.labels import remember_stored_keys, settings_of
from assay.data.store.tables import as_json
from assay.models.chat.messages import ChatRequest
from assay.models.chat.parameters import LIMIT_PARAMETERS, OPTIONAL_PARTS
from assay.records import Call, JudgeVersion, as_asked, as_used, digest_of
from assay.text.redaction import redacted, redacted_settings, without_seen_keys


class Spent(NamedTuple):
    by: str
    calls: int
    prompt_tokens: int
    reply_tokens: int
    cost: float | None  # of the calls that were made with prices set


class Batched(Struct, frozen=True):
    source: JudgeVersion
    digests: list[str]  # of its items, in the order of their ids
    request: ChatRequest
    body: dict[str, Any]


def add_call(db: Database, source: int, call: Call) -> int:
    if call.refused:
        settings = settings_of(db, source)
        add_refusals(db, settings, call.refused)
        db.run("UPDATE sources SET settings = ? WHERE id = ?", as_json(as_sent(settings, call)), source)
    return int(
        db.value(
            """INSERT INTO calls (source, request, parameters, reply, prompt_tokens, reply_tokens, cost)
            VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id""",
            source,
            call.request,
            as_json(redacted_settings(call.parameters)),
            call.reply,
            call.prompt_tokens,
            call.reply_tokens,
            call.cost,
        )
    )


def as_sent(settings: dict[str, Any], call: Call) -> dict[str, Any]:
    """A chat model's settings, with those of their parameters that the call went without set apart."""
    refused = [name for name in call.refused if name in as_asked(settings)["parameters"]]
    return as_used(settings, refused) if refused else settings


def add_refusals(db: Database, settings: dict[str, Any], parts: Iterable[str]) -> None:
    for part in parts:
        cache_result(db, _refusal_key(settings, part), True)


def refusals(db: Database, settings: dict[str, Any]) -> list[str]:
    """The parts of a request under these settings that their server has refused for their model, in any job."""
    parts = {*as_asked(settings)["parameters"], *OPTIONAL_PARTS}
    return [part for part in parts if cached_result(db, _refusal_key(settings, part))]


def _refusal_key(settings: dict[str, Any], part: str) -> str:
    """With the value, as a server may take another one."""
    value = as_asked(settings)["parameters"].get(part)
    return digest_of(["refused", settings["server"], settings["model"], settings["repeat"], part, value])


def longest_reply(db: Database, name: str) -> int:
    """In tokens, of those that gave labels to the judge of this name."""
    longest = """SELECT max(reply_tokens) FROM calls WHERE id IN
        (SELECT call FROM labels WHERE source IN (SELECT id FROM sources WHERE name = ?))"""
    return db.value(longest, name) or 0


def largest_overrun(db: Database, source: int | None) -> int:
    """Return the most tokens by which a reply to this source has run past the limit that was sent."""
    limit = ", ".join(f"json_extract(parameters, '$.{name}')" for name in LIMIT_PARAMETERS)
    return db.value(f"SELECT max(reply_tokens - coalesce({limit})) FROM calls WHERE source = ?", source) or 0


def spending(db: Database) -> list[Spent]:
    rows = db.query(
        """SELECT name, count(*), sum(prompt_tokens), sum(reply_tokens), sum(cost)
        FROM calls JOIN sources ON sources.id = source GROUP BY name ORDER BY name"""
    )
    return [Spent(*row) for row in rows]


def call_rows(db: Database) -> Iterator[dict[str, Any]]:
    """Each call, with what became of the items that it settled."""
    remember_stored_keys(db)
    outcomes: dict[int, list[dict[str, Any]]] = {}
    for table, columns in (("labels", ("label", "reason")), ("failures", ("cause", "message"))):
        names = ("topic", "run", "part", "passage", *columns)
        for call, *row in db.query(f"SELECT call, {', '.join(names)} FROM {table} WHERE call IS NOT NULL"):
            outcome = {name: value for name, value in zip(names, row, strict=True) if value != ""}
            if table == "failures":
                outcome["message"] = redacted(outcome.get("message", ""))
            outcomes.setdefault(call, []).append(outcome)
    rows = db.query(
        """SELECT calls.id, name, rubric, calls.created, prompt_tokens, reply_tokens, cost, parameters, reply
        FROM calls JOIN sources ON sources.id = source ORDER BY calls.id"""
    )
    for call, *about, parameters, reply in rows:
        row = dict(zip(("by", "rubric", "time", "prompt_tokens", "reply_tokens", "cost"), about, strict=True))
        raw = {"parameters": redacted_settings(msgspec.json.decode(parameters)), "reply": reply}
        yield without_seen_keys(row | raw | {"items": outcomes.get(call, [])})


def cached_result(db: Database, key: str) -> Any:
    """What an earlier step of a job of several steps gave, or None."""
    record = db.value("SELECT record FROM steps WHERE key = ?", key)
    return record and msgspec.json.decode(record)


def cache_result(db: Database, key: str, result: object) -> None:
    db.run("INSERT OR IGNORE INTO steps VALUES (?, ?)", key, as_json(result))


def add_batched(db: Database, custom_id: str, request: Batched) -> None:
    db.run("INSERT OR IGNORE INTO batched (custom_id, record) VALUES (?, ?)", custom_id, as_json(request))


def batched(db: Database, custom_id: str) -> Batched | None:
    record = db.value("SELECT record FROM batched WHERE custom_id = ?", custom_id)
    return None if record is None else msgspec.json.decode(record, type=Batched)


def mark_read(db: Database, custom_id: str, result: str) -> bool:
    """False if the result with this digest has been read before."""
    return bool(db.value("INSERT OR IGNORE INTO batch_results VALUES (?, ?) RETURNING 1", custom_id, result))
