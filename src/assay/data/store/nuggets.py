"""Store nugget lists and weighted rubrics in one append-only table, in which each change is a new version."""

from collections.abc import Sequence

import msgspec

from assay.data.store.calls import cache_result, cached_result
from assay.data.store.database import Database, as_json
from assay.records import CriterionList, Nugget, NuggetList

# The `rubric` of a list's source tells the two kinds of list apart.
RUBRIC, CRITERIA_RUBRIC = "nuggets", "criterion lists"

_NOT_WITHDRAWN = "(topic, version) NOT IN (SELECT topic, version FROM withdrawn_lists)"
_LISTS = f"nugget_lists JOIN sources ON sources.id = source WHERE rubric = ?1 AND {_NOT_WITHDRAWN}"
_LISTS_IN_ORDER = f"{_LISTS} AND (?2 IS NULL OR topic = ?2) ORDER BY nugget_lists.rowid"
_INSERT = "INSERT INTO nugget_lists (topic, version, source, origin, basis, nuggets)"


def nugget_history(db: Database, only: str | None = None) -> dict[str, list[NuggetList]]:
    """Return the versions of each topic's nugget list, oldest first. `only` limits the result to one topic."""
    history: dict[str, list[NuggetList]] = {}
    decode = msgspec.json.Decoder(tuple[Nugget, ...]).decode
    sql = f"SELECT topic, nuggets, name, origin, basis, created FROM {_LISTS_IN_ORDER}"
    for topic, nuggets, by, origin, basis, created in db.query(sql, RUBRIC, only):
        versions = history.setdefault(topic, [])
        versions.append(NuggetList(topic, decode(nuggets), by, origin, basis, len(versions) + 1, created))
    return history


def newest_version(db: Database, topic: str) -> int:
    """Return the number of a topic's newest nugget list. Withdrawn lists are not counted."""
    return int(db.value(f"SELECT count(*) FROM {_LISTS} AND topic = ?2", RUBRIC, topic))


def newest_criteria(db: Database, only: str | None = None) -> dict[str, CriterionList]:
    newest = dict(db.query(f"SELECT topic, nuggets FROM {_LISTS_IN_ORDER}", CRITERIA_RUBRIC, only))
    return {topic: msgspec.json.decode(record, type=CriterionList) for topic, record in newest.items()}


def add_version(
    db: Database,
    topic: str,
    new: Sequence[Nugget] | CriterionList,
    *,
    source: int,
    origin: str,
    basis: str = "",
) -> None:
    sql = f"{_INSERT} SELECT ?1, count(*) + 1, ?2, ?3, ?4, ?5 FROM nugget_lists WHERE topic = ?1"
    db.run(sql, topic, source, origin, basis, as_json(new))


def restore_version(db: Database, topic: str, version: int) -> None:
    """Append a copy of an earlier nugget list, with its original source and origin."""
    sql = f"""{_INSERT} SELECT topic, (SELECT count(*) + 1 FROM nugget_lists WHERE topic = ?2),
        source, origin, basis, nuggets FROM {_LISTS_IN_ORDER} LIMIT 1 OFFSET ?3 - 1"""
    db.run(sql, RUBRIC, topic, version)


def withdraw_lists(db: Database, after: int, last: int, *, restore: bool) -> None:
    """Withdraw or restore a range of lists. A source that is left with no lists is retired."""
    lists = f"FROM nugget_lists WHERE rowid > {after} AND rowid <= {last}"
    if restore:
        db.run(f"UPDATE sources SET used = abs(used) WHERE id IN (SELECT source {lists})")
        db.run(f"DELETE FROM withdrawn_lists WHERE (topic, version) IN (SELECT topic, version {lists})")
    else:
        db.run(f"INSERT INTO withdrawn_lists SELECT topic, version {lists}")
        has_none = f"NOT EXISTS (SELECT 1 FROM nugget_lists WHERE source = sources.id AND {_NOT_WITHDRAWN})"
        db.run(f"UPDATE sources SET used = -abs(used) WHERE id IN (SELECT source {lists}) AND {has_none}")


def note_doubt(db: Database, topic: str, basis: str) -> None:
    """Record that the model that drafted a list was unsure whether the passages answer the question."""
    cache_result(db, f"doubt {topic} {basis}", True)


def is_in_doubt(db: Database, listed: NuggetList) -> bool:
    return listed.origin == "draft" and bool(cached_result(db, f"doubt {listed.topic} {listed.basis}"))
