"""Labels and failures, and the people and models that they came from. Nothing here changes or deletes a label.

Settings and failures are redacted as they are stored, and again as they are read, since an earlier release stored keys.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypedDict, Unpack

import msgspec
from msgspec.structs import replace

from assay.data.store.database import Database
from assay.data.store.tables import as_json
from assay.errors import AssayError
from assay.records import SKIPPED, Failure, ItemId, JudgeVersion, Label, StoredLabel
from assay.rubrics import digest_matches
from assay.text.redaction import redacted, redacted_settings

RULING = 0  # no source has this id

_ITEM = "topic, run, part, passage, digest"
_LABEL = "label, probabilities, evidence, reason, review, marks, post_edited, is_ruling"
_IN_FULL = f"SELECT {_ITEM}, name, {_LABEL} FROM labels JOIN sources ON sources.id = source WHERE"
_STANDS = "labels.id NOT IN (SELECT label FROM withdrawals)"
_IN_USE = "used > 0"  # it is negative for a source whose labels have all been taken back
_NEXT_USE = "(SELECT coalesce(max(abs(used)), 0) + 1 FROM sources)"
_MARKS = msgspec.json.Decoder(list[list[str]])  # each is a kind of fault, a sentence, and its wrong words
_PROBABILITIES = msgspec.json.Decoder(tuple[float, ...])


class _Manner(TypedDict, total=False):
    post_edited: bool
    is_ruling: bool
    seconds: float


def use_source(db: Database, source: JudgeVersion) -> int:
    """The source's id. From now on its fingerprint is the newest under its name."""
    source = replace(source, settings=redacted_settings(source.settings))
    with db.transaction():
        other_kind = f"SELECT 1 FROM sources WHERE name = ? AND is_model != ? AND {_IN_USE}"
        if db.value(other_kind, source.name, source.is_model):
            held, given = ("a person", "a model") if source.is_model else ("a model", "a person")
            raise AssayError(
                f"In this study {source.name!r} is {held}, so it cannot be {given}. Use another name."
            )
        newest = f"SELECT id FROM sources WHERE rubric = ? AND {_IN_USE} ORDER BY used DESC LIMIT 1"
        found = find_source(db, source)
        if found is None:
            db.run(
                f"""INSERT INTO sources (name, rubric, fingerprint, is_model, settings, used)
                VALUES (?, ?, ?, ?, ?, {_NEXT_USE})""",
                source.name,
                source.rubric,
                source.fingerprint,
                source.is_model,
                as_json(source.settings),
            )
        elif found != db.value(newest, source.rubric):
            db.run(f"UPDATE sources SET used = {_NEXT_USE} WHERE id = ?", found)
        return int(db.value(newest, source.rubric))


def find_source(db: Database, source: JudgeVersion) -> int | None:
    """Return the id of the source whose settings are the same, apart from any keys."""
    rows = db.query(
        "SELECT id, fingerprint, settings FROM sources WHERE (name, rubric) = (?, ?) ORDER BY used DESC",
        source.name,
        source.rubric,
    )
    wanted = source.fingerprint
    for id, fingerprint, settings in list(rows):
        if wanted == fingerprint or wanted == replace(source, settings=_settings(settings)).fingerprint:
            return int(id)
    return None


def settings_of(db: Database, source: int) -> dict[str, Any]:
    return _settings(db.value("SELECT settings FROM sources WHERE id = ?", source))


def remember_stored_keys(db: Database) -> None:
    """Have the keys in any source's stored settings redacted wherever else they stand."""
    for (settings,) in db.query("SELECT DISTINCT settings FROM sources"):
        _settings(settings)


def _settings(stored: str) -> dict[str, Any]:
    return redacted_settings(dict(json.loads(stored)))


def current_sources(db: Database, rubric: str) -> dict[int, JudgeVersion]:
    """By id, the newest fingerprint under each name; the one used last comes last."""
    rows = db.query(
        f"""SELECT id, name, is_model, settings, max(used) FROM sources WHERE rubric = ? AND {_IN_USE}
        GROUP BY name ORDER BY 5""",
        rubric,
    )
    return {
        id: JudgeVersion(name, rubric, bool(model), _settings(settings))
        for id, name, model, settings, _ in rows
    }


def settings_history(db: Database, name: str, rubric: str) -> list[dict[str, Any]]:
    """The settings of all that have judged under the name; the one used last comes first."""
    rows = db.query(
        "SELECT settings FROM sources WHERE (name, rubric) = (?, ?) ORDER BY used DESC", name, rubric
    )
    return [_settings(settings) for (settings,) in rows]


def retire(db: Database, name: str, rubric: str) -> None:
    """Its labels stay on record, and no longer count."""
    db.run("UPDATE sources SET used = -abs(used) WHERE (name, rubric) = (?, ?)", name, rubric)


def label_state(db: Database, sources: Iterable[int]) -> list[int]:
    """How many of their labels stand, and the row of the last. Any change to them changes one of the two."""
    chosen = f"source IN ({', '.join(map(str, sources))}) AND {_STANDS}"
    return list(db.row(f"SELECT count(*), coalesce(max(id), 0) FROM labels WHERE {chosen}"))


def add_outcomes(
    db: Database,
    source: int,
    outcomes: Iterable[tuple[ItemId, str, Label | Failure]],
    *,
    post_edited: bool = False,
    is_ruling: bool = False,
    seconds: float | None = None,
    call: int | None = None,
) -> None:
    """Store what became of items, each given by its key and the digest of its text."""
    labels, failures = [], []
    for key, digest, outcome in outcomes:
        item = source, call, *key, digest
        if isinstance(outcome, Failure):
            failures.append((*item, outcome.cause, redacted(outcome.message)))
        else:
            chances = outcome.probabilities and as_json(outcome.probabilities)
            marks = as_json([(*mark, *words) for mark, words in outcome.faults()]) if outcome.marks else None
            label = outcome.value, chances, outcome.evidence, outcome.reason, outcome.review, marks
            labels.append((*item, *label, post_edited, is_ruling, seconds))
    with db.transaction():
        db.run_many(
            f"INSERT INTO failures (source, call, {_ITEM}, cause, message) VALUES (?{', ?' * 8})", failures
        )
        db.run_many(
            f"INSERT INTO labels (source, call, {_ITEM}, {_LABEL}, seconds) VALUES (?{', ?' * 15})", labels
        )


def add_label(
    db: Database, by: JudgeVersion, key: ItemId, digest: str, label: Label, **manner: Unpack[_Manner]
) -> int:
    """A person's. Returns its row."""
    add_outcomes(db, use_source(db, by), [(key, digest, label)], **manner)
    return int(db.value("SELECT max(id) FROM labels"))


def set_withdrawn(db: Database, row: int, *, is_withdrawn: bool) -> None:
    """Withdraw one label, or let it count again."""
    if not is_withdrawn:
        db.run("DELETE FROM withdrawals WHERE label = ?", row)
    else:
        db.run("INSERT OR IGNORE INTO withdrawals (label) VALUES (?)", row)


def set_skipped(db: Database, by: JudgeVersion, key: ItemId, digest: str, *, is_skipped: bool) -> None:
    source = use_source(db, by)
    if is_skipped:
        add_outcomes(db, source, [(key, digest, SKIPPED)])
    else:
        skip = source, *key, digest, SKIPPED.cause
        db.run(f"DELETE FROM failures WHERE (source, {_ITEM}, cause) = (?, ?, ?, ?, ?, ?, ?)", *skip)


def with_reason(db: Database, row: int, reason: str) -> int:
    """The row of the label with this reason. If it had another, a copy takes its place."""
    kept = f"source, {_ITEM}, label, probabilities, evidence, review, marks, post_edited, is_ruling, seconds"
    copy: int | None = db.value(
        f"""INSERT INTO labels ({kept}, reason) SELECT {kept}, ?2 FROM labels WHERE id = ?1 AND reason != ?2
        RETURNING id""",
        row,
        reason,
    )
    if copy:
        set_withdrawn(db, row, is_withdrawn=True)
    return copy or row


def rulings(db: Database) -> list[tuple[int, str]]:
    """The row and the rubric of each that stands, newest first."""
    rows = db.query(
        f"""SELECT labels.id, rubric FROM labels INDEXED BY rulings JOIN sources ON sources.id = source
        WHERE is_ruling AND {_STANDS} ORDER BY labels.id DESC"""
    )
    return list(rows)


def withdraw_labels(db: Database, after: int, last: int, *, restore: bool) -> None:
    """Take back an import's labels, by their rows; or let them count again."""
    sources = "id IN (SELECT source FROM labels WHERE labels.id > ?1 AND labels.id <= ?2)"
    if restore:
        db.run("DELETE FROM withdrawals WHERE label > ? AND label <= ?", after, last)
        db.run(f"UPDATE sources SET used = abs(used) WHERE {sources}", after, last)
        return
    db.run(
        "INSERT OR IGNORE INTO withdrawals (label) SELECT id FROM labels WHERE id > ? AND id <= ?",
        after,
        last,
    )
    has_none = f"NOT EXISTS (SELECT 1 FROM labels WHERE source = sources.id AND {_STANDS})"
    db.run(f"UPDATE sources SET used = -abs(used) WHERE {sources} AND {has_none}", after, last)


def label_rows(
    db: Database, sources: Iterable[int], post_edited: bool | None = None, *, with_rulings: bool = True
) -> Iterator[Any]:
    """Each label's key, digest, row, value and voice: oldest first, and then the rulings again.

    The voice is the id of its source, or RULING.
    """
    if not (listed := ", ".join(map(str, sources))):
        return
    chosen = f"source IN ({listed}) AND {_STANDS}" + (
        "" if post_edited is None else f" AND post_edited = {post_edited}"
    )
    chosen += "" if with_rulings else " AND NOT is_ruling"
    yield from db.query(f"SELECT {_ITEM}, id, label, source FROM labels WHERE {chosen} ORDER BY id")
    yield from db.query(
        f"""SELECT {_ITEM}, id, label, {RULING} FROM labels INDEXED BY rulings
        WHERE is_ruling AND {chosen} ORDER BY id"""
    )


def labels_from(db: Database, sources: Iterable[int]) -> Iterator[StoredLabel]:
    """In full, oldest first."""
    return map(
        _label,
        db.query(f"{_IN_FULL} source IN ({', '.join(map(str, sources))}) AND {_STANDS} ORDER BY labels.id"),
    )


def label_at(db: Database, row: int) -> StoredLabel:
    return _label(db.row(f"{_IN_FULL} labels.id = ?", row))


def probabilities_at(db: Database, rows: Iterable[int]) -> dict[int, tuple[float, ...]]:
    """Return, by row, the probabilities of those labels that have any."""
    found = db.query(
        "SELECT id, probabilities FROM labels WHERE id IN (SELECT value FROM json_each(?)) AND probabilities NOT NULL",
        as_json(list(rows)),
    )
    return {row: _PROBABILITIES.decode(stored) for row, stored in found}


def _label(row: Any) -> StoredLabel:
    *ids, digest, by, value, chances, evidence, reason, review, marks, post_edited, is_ruling = row
    probabilities = chances and _PROBABILITIES.decode(chances)
    label = Label(value, probabilities, evidence, reason, review == 1)
    if marks:
        faults = _MARKS.decode(marks)
        words = tuple(tuple(fault[2:]) for fault in faults)
        label = replace(
            label, marks=tuple((fault[0], fault[1]) for fault in faults), wrong_words=words * any(words)
        )
    return StoredLabel(ItemId._make(ids), digest, label, by, post_edited == 1, is_ruling == 1)


def newest_label(db: Database, name: str, rubric: str, key: ItemId, digest: str) -> Label | None:
    """From the newest fingerprint under `name`."""
    source = next((id for id, version in current_sources(db, rubric).items() if version.name == name), None)
    rows = db.query(
        """SELECT digest, label, evidence, reason FROM labels INDEXED BY labels_by_item
        WHERE (topic, run, part, passage, source) = (?, ?, ?, ?, ?) ORDER BY id DESC""",
        *key,
        source,
    )
    return next(
        (Label(label, None, *rest) for seen, label, *rest in list(rows) if digest_matches(seen, digest)), None
    )


def has_outcome(db: Database, rubric: str, key: ItemId, digest: str, outcome: Label | Failure) -> bool:
    """Whether any person gave the item, with this text, that label; or skipped it."""
    if isinstance(outcome, Label):
        table, column, value = "labels", "label", str(outcome.value)
    else:
        table, column, value = "failures", "cause", outcome.cause
    query = f"""SELECT 1 FROM {table} JOIN sources ON sources.id = source
        WHERE ({_ITEM}, rubric, {column}) = (?, ?, ?, ?, ?, ?, ?) AND NOT is_model"""
    query += f" AND {_STANDS}" if isinstance(outcome, Label) else ""
    return bool(db.value(query, *key, digest, rubric, value))


def is_model(db: Database, name: str) -> bool:
    return bool(db.value(f"SELECT 1 FROM sources WHERE name = ? AND is_model AND {_IN_USE}", name))


def failures_from(db: Database, sources: Iterable[int]) -> Iterator[tuple[ItemId, str, Failure]]:
    """Oldest first, whether or not the item has been labelled since."""
    rows = db.query(
        """SELECT topic, run, part, passage, digest, cause, message
        FROM failures WHERE source IN (SELECT value FROM json_each(?)) ORDER BY id""",
        as_json(list(sources)),
    )
    redact = cache(redacted)  # many items fail alike
    return ((ItemId(*key), digest, Failure(cause, redact(message))) for *key, digest, cause, message in rows)


def set_own_judge(db: Database, rubric: str, name: str) -> None:
    db.run("INSERT INTO own_judges VALUES (?1, ?2) ON CONFLICT DO UPDATE SET name = ?2", rubric, name)


def judges_by_precedence(db: Database, rubric: str) -> list[str]:
    """Return the judge that was made the study's own, and then the models in the order that they first labelled."""
    chosen = db.query("SELECT name FROM own_judges WHERE rubric = ?", rubric)
    models = db.query(
        """SELECT name FROM sources WHERE rubric = ? AND is_model GROUP BY name
        ORDER BY min((SELECT min(id) FROM labels WHERE source = sources.id)) NULLS LAST""",
        rubric,
    )
    return [name for (name,) in (*chosen, *models)]
