"""The verdicts that users were shown. All the pairs on one selection of topics share a row, as there can be many."""

import zlib
from collections.abc import Sequence
from contextlib import closing

from msgspec import msgpack

from assay.data.store.database import Database
from assay.errors import AssayError
from assay.progress import log

MILLISECONDS_TO_WAIT = 3000  # for another writer, as a long import must not hold up a verdict

Key = tuple[str, str, str]  # a measure, and two runs in sorted order
LookHistory = dict[
    Key, dict[int, str | None]
]  # the topics of each look, oldest first, and the run that was better


def look_key(measure: str, one: str, other: str) -> Key:
    return measure, min(one, other), max(one, other)


class Looks:
    """The looks at the topics that some values of --where select."""

    def __init__(self, db: Database, where: Sequence[str]) -> None:
        self._db, self._selection = db, "\n".join(sorted({asked.casefold() for asked in where}))
        record = db.value("SELECT record FROM looks WHERE selection = ?", self._selection)
        self.seen: LookHistory = msgpack.decode(zlib.decompress(record), type=LookHistory) if record else {}

    def within(self, asked: str) -> "Looks":
        return Looks(self._db, [*self._selection.splitlines(), asked])

    def add(self, shown: Sequence[tuple[Key, int, str | None]]) -> None:
        """Store those that are new. That takes a second connection, as the first is in the middle of reading."""
        if all(n in self.seen.get(key, ()) and run in (None, self.seen[key][n]) for key, n, run in shown):
            return
        try:
            with closing(Database(self._db.path)) as db:
                db.run(f"PRAGMA busy_timeout = {MILLISECONDS_TO_WAIT}")
                with db.transaction():
                    seen = Looks(db, [self._selection]).seen
                    for key, topics, better in shown:
                        winners = seen.setdefault(key, {})
                        winners[topics] = better or winners.get(topics)
                    _store(db, self._selection, seen)
        except AssayError as error:
            log.warning(f"This verdict was not recorded, so later ones cannot allow for it. {error}")


def rename_in_looks(db: Database, names: dict[str, str]) -> None:
    for (selection,) in list(db.query("SELECT selection FROM looks")):
        renamed: LookHistory = {}
        for (measure, *runs), winners in Looks(db, [selection]).seen.items():
            key = look_key(measure, *(names.get(run, run) for run in runs))
            renamed[key] = {topics: run and names.get(run, run) for topics, run in winners.items()}
        _store(db, selection, renamed)


def _store(db: Database, selection: str, seen: LookHistory) -> None:
    db.run("REPLACE INTO looks VALUES (?, ?)", selection, zlib.compress(msgpack.encode(seen)))
