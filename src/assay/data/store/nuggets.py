"""Nugget lists. Each change makes a new version."""

from collections.abc import Sequence

import msgspec

from assay.data.store.calls import remember, remembered
from assay.data.store.database import Database
from assay.data.store.texts import as_json
from assay.records import Nugget, NuggetList

RUBRIC = "nuggets"  # what the makers of lists are filed under, among the sources

_NUGGETS = msgspec.json.Decoder(tuple[Nugget, ...])


def nugget_history(db: Database, only: str | None = None) -> dict[str, list[NuggetList]]:
    """Each topic's lists, oldest first."""
    history: dict[str, list[NuggetList]] = {}
    rows = db.query(
        """SELECT topic, nuggets, name, origin, basis, version, created
        FROM nugget_lists JOIN sources ON sources.id = source WHERE ? IS NULL OR topic = ?
        ORDER BY nugget_lists.rowid""",
        only,
        only,
    )
    for topic, nuggets, *about in rows:
        history.setdefault(topic, []).append(NuggetList(topic, _NUGGETS.decode(nuggets), *about))
    return history


def add_nugget_list(
    db: Database, topic: str, nuggets: Sequence[Nugget], *, source: int, origin: str, basis: str = ""
) -> None:
    db.run(
        """INSERT INTO nugget_lists (topic, version, source, origin, basis, nuggets)
        VALUES (?, ?, ?, ?, ?, ?)""",
        topic,
        newest_version(db, topic) + 1,
        source,
        origin,
        basis,
        as_json(nuggets),
    )


def note_doubt(db: Database, topic: str, basis: str) -> None:
    """That the drafter of this list was unsure whether the passages answer the question."""
    remember(db, f"doubt {topic} {basis}", True)


def is_in_doubt(db: Database, listed: NuggetList) -> bool:
    return listed.origin == "draft" and bool(remembered(db, f"doubt {listed.topic} {listed.basis}"))


def newest_version(db: Database, topic: str) -> int:
    return int(db.value("SELECT coalesce(max(version), 0) FROM nugget_lists WHERE topic = ?", topic))
