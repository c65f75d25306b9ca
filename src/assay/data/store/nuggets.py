"""Nugget lists. Each change makes a new version."""

from collections.abc import Sequence

import msgspec

from assay.data.store.calls import cache_result, cached_result
from assay.data.store.database import Database
from assay.data.store.tables import as_json
from assay.records import CriterionList, Nugget, NuggetList

RUBRIC = "nuggets"  # what the makers of lists are filed under, among the sources

_STANDS = "(topic, version) NOT IN (SELECT topic, version FROM withdrawn_lists)"
STANDING = f"nugget_lists JOIN sources ON sources.id = source WHERE rubric = ?1 AND {_STANDS}"
_NUGGETS = msgspec.json.Decoder(tuple[Nugget, ...])


def nugget_history(db: Database, only: str | None = None) -> dict[str, list[NuggetList]]:
    """Each topic's lists, oldest first."""
    history: dict[str, list[NuggetList]] = {}
    rows = db.query(
        f"""SELECT topic, nuggets, name, origin, basis, created
        FROM {STANDING} AND (?2 IS NULL OR topic = ?2) ORDER BY nugget_lists.rowid""",
        RUBRIC,
        only,
    )
    for topic, nuggets, by, origin, basis, created in rows:
        versions = history.setdefault(topic, [])
        versions.append(
            NuggetList(topic, _NUGGETS.decode(nuggets), by, origin, basis, len(versions) + 1, created)
        )
    return history


def add_version(
    db: Database,
    topic: str,
    listed: Sequence[Nugget] | CriterionList,
    *,
    source: int,
    origin: str,
    basis: str = "",
) -> None:
    db.run(
        """INSERT INTO nugget_lists (topic, version, source, origin, basis, nuggets)
        SELECT ?1, count(*) + 1, ?2, ?3, ?4, ?5 FROM nugget_lists WHERE topic = ?1""",
        topic,
        source,
        origin,
        basis,
        as_json(listed),
    )


def repeat_version(db: Database, topic: str, version: int) -> None:
    """Make a copy of an earlier version the newest, with its own maker and origin."""
    db.run(
        f"""INSERT INTO nugget_lists (topic, version, source, origin, basis, nuggets)
        SELECT topic, (SELECT count(*) + 1 FROM nugget_lists WHERE topic = ?2), source, origin, basis, nuggets
        FROM {STANDING} AND topic = ?2 ORDER BY nugget_lists.rowid LIMIT 1 OFFSET ?3 - 1""",
        RUBRIC,
        topic,
        version,
    )


def withdraw_lists(db: Database, after: int, last: int, *, restore: bool) -> None:
    """Take back an import's lists, by their rows; or let them count again."""
    lists = "SELECT topic, version FROM nugget_lists WHERE rowid > ? AND rowid <= ?"
    makers = "id IN (SELECT source FROM nugget_lists WHERE rowid > ? AND rowid <= ?)"
    if restore:
        db.run(f"UPDATE sources SET used = abs(used) WHERE {makers}", after, last)
        db.run(f"DELETE FROM withdrawn_lists WHERE (topic, version) IN ({lists})", after, last)
    else:
        db.run(f"INSERT INTO withdrawn_lists {lists}", after, last)
        has_none = f"NOT EXISTS (SELECT 1 FROM nugget_lists WHERE source = sources.id AND {_STANDS})"
        db.run(f"UPDATE sources SET used = -abs(used) WHERE {makers} AND {has_none}", after, last)


def note_doubt(db: Database, topic: str, basis: str) -> None:
    """That the drafter of this list was unsure whether the passages answer the question."""
    cache_result(db, f"doubt {topic} {basis}", True)


def is_in_doubt(db: Database, listed: NuggetList) -> bool:
    return listed.origin == "draft" and bool(cached_result(db, f"doubt {listed.topic} {listed.basis}"))


def newest_version(db: Database, topic: str) -> int:
    """Counting only those that stand."""
    return int(db.value(f"SELECT count(*) FROM {STANDING} AND topic = ?2", RUBRIC, topic))
