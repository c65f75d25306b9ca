"""Store labels, failures and their sources, which are people and versions of model judges. Labels are append-only.

API keys are redacted from settings and failures on writing, and again on reading, as an earlier release stored them.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import replace

from assay.data.store.database import Database, as_json
from assay.errors import AssayError
from assay.records import SKIPPED, Failure, ItemId, JudgeVersion, Label, StoredLabel
from assay.rubrics import digest_matches
from assay.text.redaction import redacted, redacted_settings

RULING = 0  # stands in for the source id of a ruling; no real source has this id
NOT_WITHDRAWN = "labels.id NOT IN (SELECT label FROM withdrawals)"
decode_probabilities = msgspec.json.Decoder(tuple[float, ...]).decode

_ITEM = "topic, run, part, passage, digest"
_CONTENT = "label, probabilities, evidence, reason, review, marks"
_LABEL = f"{_CONTENT}, post_edited, is_ruling"
_SELECT_LABELS = f"SELECT {_ITEM}, name, {_LABEL} FROM labels JOIN sources ON sources.id = source"
# A source's `used` orders it by its last use, and is negative once all its labels are withdrawn.
_IN_USE = "used > 0"
_NEXT_USE = "(SELECT coalesce(max(abs(used)), 0) + 1 FROM sources)"


def use_source(db: Database, source: JudgeVersion) -> int:
    """Return a source's id, after storing it if it is new and making it the current version under its name."""
    source = replace(source, settings=redacted_settings(source.settings))
    with db.transaction():
        other_kind = f"SELECT 1 FROM sources WHERE name = ? AND is_model != ? AND {_IN_USE}"
        if db.value(other_kind, source.name, source.is_model):
            was, now = ("a person", "a model") if source.is_model else ("a model", "a person")
            raise AssayError(
                f"In this study {source.name!r} is {was}, so it cannot be {now}. Use another name."
            )
        id = find_source(db, source)
        if id is None:
            sql = f"""INSERT INTO sources (name, rubric, fingerprint, is_model, settings, used)
                VALUES (?, ?, ?, ?, ?, {_NEXT_USE}) RETURNING id"""
            row = source.name, source.rubric, source.fingerprint, source.is_model, as_json(source.settings)
            return int(db.value(sql, *row))
        newest = f"SELECT id FROM sources WHERE rubric = ? AND {_IN_USE} ORDER BY used DESC LIMIT 1"
        if id != db.value(newest, source.rubric):
            db.run(f"UPDATE sources SET used = {_NEXT_USE} WHERE id = ?", id)
        return id


def find_source(db: Database, source: JudgeVersion) -> int | None:
    """Return the id of the stored source with the same name, rubric and settings, ignoring any API keys."""
    sql = "SELECT id, fingerprint, settings FROM sources WHERE (name, rubric) = (?, ?) ORDER BY used DESC"
    wanted = source.fingerprint
    for id, fingerprint, settings in list(db.query(sql, source.name, source.rubric)):
        if wanted == fingerprint or wanted == replace(source, settings=_settings(settings)).fingerprint:
            return int(id)
    return None


def current_sources(db: Database, rubric: str) -> dict[int, JudgeVersion]:
    """Return the current version of each judge and assessor by its id, with the most recently used last."""
    sql = f"""SELECT id, name, is_model, settings, max(used) FROM sources WHERE rubric = ? AND {_IN_USE}
        GROUP BY name ORDER BY 5"""
    return {
        id: JudgeVersion(name, rubric, bool(is_model), _settings(settings))
        for id, name, is_model, settings, _ in db.query(sql, rubric)
    }


def settings_of(db: Database, source: int) -> dict[str, Any]:
    return _settings(db.value("SELECT settings FROM sources WHERE id = ?", source))


def settings_history(db: Database, name: str, rubric: str) -> list[dict[str, Any]]:
    """List the settings of every version of a judge, with the most recently used first."""
    sql = "SELECT settings FROM sources WHERE (name, rubric) = (?, ?) ORDER BY used DESC"
    return list(map(_settings, db.column(sql, name, rubric)))


def remember_stored_keys(db: Database) -> None:
    """Show the redactor every API key in the stored settings, so that it also hides those keys in other text."""
    for settings in db.column("SELECT DISTINCT settings FROM sources"):
        _settings(settings)


def _settings(stored: str) -> dict[str, Any]:
    return redacted_settings(dict(json.loads(stored)))


def is_model(db: Database, name: str) -> bool:
    return bool(db.value(f"SELECT 1 FROM sources WHERE name = ? AND is_model AND {_IN_USE}", name))


def retire(db: Database, name: str, rubric: str) -> None:
    """Stop a judge's labels from counting, without deleting them."""
    db.run("UPDATE sources SET used = -abs(used) WHERE (name, rubric) = (?, ?)", name, rubric)


def set_own_judge(db: Database, rubric: str, name: str) -> None:
    db.run("INSERT INTO own_judges VALUES (?1, ?2) ON CONFLICT DO UPDATE SET name = ?2", rubric, name)


def judges_by_precedence(db: Database, rubric: str) -> list[str]:
    """List the study's own judge for a rubric, and then all models in the order of their first labels."""
    models = """SELECT name FROM sources WHERE rubric = ? AND is_model GROUP BY name
        ORDER BY min((SELECT min(id) FROM labels WHERE source = sources.id)) NULLS LAST"""
    return db.column("SELECT name FROM own_judges WHERE rubric = ?", rubric) + db.column(models, rubric)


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
    """Store labels and failures, each of which comes after its item's id and the digest of the judged text."""
    labels, failures = [], []
    for key, digest, outcome in outcomes:
        item = source, call, *key, digest
        if isinstance(outcome, Failure):
            failures.append((*item, outcome.cause, redacted(outcome.message)))
        else:
            probabilities = outcome.probabilities and as_json(outcome.probabilities)
            marks = as_json([(*mark, *words) for mark, words in outcome.faults()]) if outcome.marks else None
            label = outcome.value, probabilities, outcome.evidence, outcome.reason, outcome.review, marks
            labels.append((*item, *label, post_edited, is_ruling, seconds))
    with db.transaction():
        db.insert_many("failures", f"source, call, {_ITEM}, cause, message", failures)
        db.insert_many("labels", f"source, call, {_ITEM}, {_LABEL}, seconds", labels)


def add_label(db: Database, by: JudgeVersion, key: ItemId, digest: str, label: Label, **details: Any) -> int:
    """Store one person's label and return its row. `details` are the keyword arguments of `add_outcomes`."""
    add_outcomes(db, use_source(db, by), [(key, digest, label)], **details)
    return int(db.value("SELECT max(id) FROM labels"))


def set_skipped(db: Database, by: JudgeVersion, key: ItemId, digest: str, *, is_skipped: bool) -> None:
    source = use_source(db, by)
    if is_skipped:
        add_outcomes(db, source, [(key, digest, SKIPPED)])
    else:
        skip = source, *key, digest, SKIPPED.cause
        db.run(f"DELETE FROM failures WHERE (source, {_ITEM}, cause) = (?, ?, ?, ?, ?, ?, ?)", *skip)


def with_reason(db: Database, row: int, reason: str) -> int:
    """Give a label another reason by storing a copy and withdrawing the original. Return the row that now counts."""
    kept = f"source, {_ITEM}, label, probabilities, evidence, review, marks, post_edited, is_ruling, seconds"
    sql = f"INSERT INTO labels ({kept}, reason) SELECT {kept}, ?2 FROM labels WHERE id = ?1 AND reason != ?2"
    copy: int | None = db.value(f"{sql} RETURNING id", row, reason)
    if copy:
        set_withdrawn(db, row, is_withdrawn=True)
    return copy or row


def set_withdrawn(db: Database, row: int, *, is_withdrawn: bool) -> None:
    """Withdraw one label, or let it count again."""
    if is_withdrawn:
        db.run("INSERT OR IGNORE INTO withdrawals (label) VALUES (?)", row)
    else:
        db.run("DELETE FROM withdrawals WHERE label = ?", row)


def withdraw_labels(db: Database, after: int, last: int, *, restore: bool) -> None:
    """Withdraw or restore a range of labels. A source that is left with no labels is retired."""
    labels = f"FROM labels WHERE labels.id > {after} AND labels.id <= {last}"
    if restore:
        db.run(f"DELETE FROM withdrawals WHERE label IN (SELECT id {labels})")
        db.run(f"UPDATE sources SET used = abs(used) WHERE id IN (SELECT source {labels})")
    else:
        db.run(f"INSERT OR IGNORE INTO withdrawals (label) SELECT id {labels}")
        has_none = f"NOT EXISTS (SELECT 1 FROM labels WHERE source = sources.id AND {NOT_WITHDRAWN})"
        db.run(f"UPDATE sources SET used = -abs(used) WHERE id IN (SELECT source {labels}) AND {has_none}")


def _from(sources: Iterable[int]) -> str:
    return f"source IN ({', '.join(map(str, sources))})"


def label_state(db: Database, sources: Iterable[int]) -> list[int]:
    """Return the sources' number of labels and their last row. Adding or withdrawing a label changes the result."""
    where = f"{_from(sources)} AND {NOT_WITHDRAWN}"
    return list(db.row(f"SELECT count(*), coalesce(max(id), 0) FROM labels WHERE {where}"))


def label_rows(
    db: Database, sources: Iterable[int], post_edited: bool | None = None, *, with_rulings: bool = True
) -> Iterator[Any]:
    """Yield each label's topic, run, part, passage, digest, row, value and source, oldest first.

    The rulings then come a second time, with RULING as their source.
    """
    sources = list(sources)
    if not sources:
        return
    where = f"{_from(sources)} AND {NOT_WITHDRAWN}"
    where += "" if post_edited is None else f" AND post_edited = {post_edited}"
    where += "" if with_rulings else " AND NOT is_ruling"
    yield from db.query(f"SELECT {_ITEM}, id, label, source FROM labels WHERE {where} ORDER BY id")
    only_rulings = f"labels INDEXED BY rulings WHERE is_ruling AND {where}"
    yield from db.query(f"SELECT {_ITEM}, id, label, {RULING} FROM {only_rulings} ORDER BY id")


def labels_from(db: Database, sources: Iterable[int]) -> Iterator[StoredLabel]:
    """Yield the sources' labels in full, oldest first."""
    sql = f"{_SELECT_LABELS} WHERE {_from(sources)} AND {NOT_WITHDRAWN} ORDER BY labels.id"
    return map(_stored_label, db.query(sql))


def label_at(db: Database, row: int) -> StoredLabel:
    return _stored_label(db.row(f"{_SELECT_LABELS} WHERE labels.id = ?", row))


def labels_at(db: Database, rows: Iterable[int]) -> dict[int, Label]:
    """Return the labels in these rows with one query, and without their items and authors."""
    sql = f"SELECT id, {_CONTENT} FROM labels WHERE id IN (SELECT value FROM json_each(?))"
    return {row[0]: _label(*row[1:]) for row in db.query(sql, as_json(list(rows)))}


def _stored_label(row: Any) -> StoredLabel:
    *ids, digest, by = row[:6]
    *content, post_edited, is_ruling = row[6:]
    return StoredLabel(ItemId._make(ids), digest, _label(*content), by, post_edited == 1, is_ruling == 1)


def _label(
    value: int, probabilities: Any, evidence: str, reason: str, review: int, marks: str | None
) -> Label:
    label = Label(value, probabilities and decode_probabilities(probabilities), evidence, reason, review == 1)
    if not marks:
        return label
    faults = json.loads(marks)  # each is a list of the kind of fault, the sentence, and its wrong phrases
    words = tuple(tuple(fault[2:]) for fault in faults)
    marked = tuple((kind, sentence) for kind, sentence, *_ in faults)
    return replace(label, marks=marked, wrong_words=words if any(words) else ())


def probabilities_at(db: Database, rows: Mapping[ItemId, int]) -> Iterator[tuple[ItemId, tuple[float, ...]]]:
    """Yield each item with its label's probabilities, given that label's row. Labels with none are left out."""
    sql = """SELECT wanted.key, probabilities FROM json_each(?) AS wanted
        CROSS JOIN labels ON labels.id = value WHERE probabilities NOT NULL"""
    keys = list(rows)
    return (
        (keys[at], decode_probabilities(text)) for at, text in db.query(sql, as_json(list(rows.values())))
    )


def rulings(db: Database) -> list[tuple[int, str]]:
    """List the row and the rubric of each ruling that has not been withdrawn, newest first."""
    sql = f"""SELECT labels.id, rubric FROM labels INDEXED BY rulings JOIN sources ON sources.id = source
        WHERE is_ruling AND {NOT_WITHDRAWN} ORDER BY labels.id DESC"""
    return list(db.query(sql))


def newest_label(db: Database, name: str, rubric: str, key: ItemId, digest: str) -> Label | None:
    """Return the newest label that the current version of a judge gave to an item with this text."""
    source = next((id for id, version in current_sources(db, rubric).items() if version.name == name), None)
    sql = """SELECT digest, label, evidence, reason FROM labels INDEXED BY labels_by_item
        WHERE (topic, run, part, passage, source) = (?, ?, ?, ?, ?) ORDER BY id DESC"""
    for judged, value, evidence, reason in list(db.query(sql, *key, source)):
        if digest_matches(judged, digest):
            return Label(value, None, evidence, reason)
    return None


def has_outcome(db: Database, rubric: str, key: ItemId, digest: str, outcome: Label | Failure) -> bool:
    """Return whether any person has given this label to an item with this text, or has skipped it in this way."""
    if isinstance(outcome, Label):
        table, condition, value = "labels", f"{NOT_WITHDRAWN} AND label", str(outcome.value)
    else:
        table, condition, value = "failures", "cause", outcome.cause
    sql = f"""SELECT 1 FROM {table} JOIN sources ON sources.id = source
        WHERE ({_ITEM}, rubric) = (?, ?, ?, ?, ?, ?) AND NOT is_model AND {condition} = ?"""
    return bool(db.value(sql, *key, digest, rubric, value))


def failures_from(db: Database, sources: Iterable[int]) -> Iterator[tuple[ItemId, str, Failure]]:
    """Yield the sources' failures, oldest first, including those of items that have been labelled since."""
    rows = db.query(f"SELECT {_ITEM}, cause, message FROM failures WHERE {_from(sources)} ORDER BY id")
    redact = cache(redacted)  # many items fail with the same message
    return ((ItemId(*key), digest, Failure(cause, redact(message))) for *key, digest, cause, message in rows)


def items_seen_by_people(db: Database) -> Iterator[ItemId]:
    """Yield the items of any rubric that have a human label or are queued for one."""
    sql = """SELECT topic, run, part, passage FROM labels JOIN sources ON sources.id = source WHERE NOT is_model
        UNION SELECT topic, run, part, passage FROM tasks"""
    return map(ItemId._make, db.query(sql))
