"""Store calls to chat servers: their raw replies and costs, the parameters that were refused, and batch files."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from assay.data.store.database import Database, as_json
from assay.data.store.labels import remember_stored_keys, settings_of
from assay.models.chat.messages import ChatRequest
from assay.models.chat.parameters import LIMIT_PARAMETERS, OPTIONAL_PARTS
from assay.records import Call, JudgeVersion, as_asked, digest_of
from assay.text.redaction import redacted, redacted_settings, without_seen_keys


class Spent(NamedTuple):
    by: str
    calls: int
    prompt_tokens: int
    reply_tokens: int
    cost: float | None  # counts only the calls that were made with prices set


class Batched(Struct, frozen=True):
    """A batched request was written to a batch file, and waits for its result to be read."""

    source: JudgeVersion
    digests: list[str]  # the digests of its items, in the order of their ids
    request: ChatRequest
    body: dict[str, Any]


def add_call(db: Database, source: int, call: Call) -> int:
    if call.refused:
        settings = settings_of(db, source)
        add_refusals(db, settings, call.refused)
        db.run("UPDATE sources SET settings = ? WHERE id = ?", as_json(as_sent(settings, call)), source)
    return db.insert(
        "calls",
        source=source,
        request=call.request,
        parameters=as_json(redacted_settings(call.parameters)),
        reply=call.reply,
        prompt_tokens=call.prompt_tokens,
        reply_tokens=call.reply_tokens,
        cost=call.cost,
    )


def as_sent(settings: dict[str, Any], call: Call) -> dict[str, Any]:
    """Return a chat model's settings with the parameters that the server refused moved under `refused`."""
    asked = as_asked(settings)["parameters"] if call.refused else {}
    if not asked.keys() & call.refused:
        return settings
    refused = {name: asked[name] for name in (*settings.get("refused", ()), *call.refused) if name in asked}
    sent = {name: value for name, value in asked.items() if name not in refused}
    return settings | {"parameters": sent, "refused": refused}


def add_refusals(db: Database, settings: dict[str, Any], parts: Iterable[str]) -> None:
    for part in parts:
        cache_result(db, _refusal_key(settings, part), True)


def refusals(db: Database, settings: dict[str, Any]) -> list[str]:
    """List the parameters and optional parts of a request that this server has refused for this model before."""
    parts = {*as_asked(settings)["parameters"], *OPTIONAL_PARTS}
    return [part for part in parts if cached_result(db, _refusal_key(settings, part))]


def _refusal_key(settings: dict[str, Any], part: str) -> str:
    """Hash a refused parameter together with its value, because the server may accept another value."""
    value = as_asked(settings)["parameters"].get(part)
    return digest_of(["refused", settings["server"], settings["model"], settings["repeat"], part, value])


def longest_reply(db: Database, name: str) -> int:
    """Return the length in tokens of the longest reply from which this judge got a label."""
    longest = """SELECT max(reply_tokens) FROM calls WHERE id IN
        (SELECT call FROM labels WHERE source IN (SELECT id FROM sources WHERE name = ?))"""
    return db.value(longest, name) or 0


def largest_overrun(db: Database, source: int | None) -> int:
    """Return the most tokens by which any reply to this source exceeded the limit in its request."""
    limit = ", ".join(f"json_extract(parameters, '$.{name}')" for name in LIMIT_PARAMETERS)
    return db.value(f"SELECT max(reply_tokens - coalesce({limit})) FROM calls WHERE source = ?", source) or 0


def spending(db: Database) -> list[Spent]:
    rows = db.query(
        """SELECT name, count(*), sum(prompt_tokens), sum(reply_tokens), sum(cost)
        FROM calls JOIN sources ON sources.id = source GROUP BY name ORDER BY name"""
    )
    return [Spent(*row) for row in rows]


def call_rows(db: Database) -> Iterator[dict[str, Any]]:
    """Yield each call as a row for export, with the labels or failures that it gave, and with API keys redacted."""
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
    """Return the result that `cache_result` stored under a key, or None."""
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
    """Record that a batched request's result with this digest was read. Return False if it was read before."""
    return bool(db.value("INSERT OR IGNORE INTO batch_results VALUES (?, ?) RETURNING 1", custom_id, result))
