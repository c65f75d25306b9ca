"""Store the verdicts that users were shown, so that significance tests can allow for repeated looks at the data.

There can be very many pairs of runs, so all pairs for one selection of topics share one compressed row.
"""

import zlib
from collections.abc import Sequence
from contextlib import closing

from msgspec import msgpack

from assay.data.store.database import Database
from assay.errors import AssayError
from assay.progress import log

MILLISECONDS_TO_WAIT = 3000  # for the write lock; a long import must not hold up a verdict

PairKey = tuple[str, str, str]  # a measure, and two runs in sorted order
# For each look, oldest first: its number of topics, and the run that was found better, if any.
LookHistory = dict[PairKey, dict[int, str | None]]


def look_key(measure: str, one: str, other: str) -> PairKey:
    return measure, min(one, other), max(one, other)


class Looks:
    """Looks are the earlier verdicts on the topics that `where` selects, given as `FACET=VALUE` filters."""

    def __init__(self, db: Database, where: Sequence[str], *, is_read_only: bool = False) -> None:
        self._is_read_only = is_read_only
        self._db, self._selection = db, "\n".join(sorted({asked.casefold() for asked in where}))
        record = db.value("SELECT record FROM looks WHERE selection = ?", self._selection)
        self.seen: LookHistory = msgpack.decode(zlib.decompress(record), type=LookHistory) if record else {}

    def within(self, asked: str) -> "Looks":
        return Looks(self._db, [*self._selection.splitlines(), asked], is_read_only=self._is_read_only)

    def add(self, shown: Sequence[tuple[PairKey, int, str | None]]) -> None:
        """Store the verdicts that are new, through a second connection, since the first is in a read transaction."""
        is_known = (n in self.seen.get(key, ()) and run in (None, self.seen[key][n]) for key, n, run in shown)
        if self._is_read_only or all(is_known):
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
            log.warning(
                f"This verdict was not recorded, so later tests cannot count it as an earlier look. {error}"
            )


def rename_in_looks(db: Database, names: dict[str, str]) -> None:
    for selection in db.column("SELECT selection FROM looks"):
        renamed: LookHistory = {}
        for (measure, *runs), winners in Looks(db, [selection]).seen.items():
            key = look_key(measure, *(names.get(run, run) for run in runs))
            renamed[key] = {topics: run and names.get(run, run) for topics, run in winners.items()}
        _store(db, selection, renamed)


def _store(db: Database, selection: str, seen: LookHistory) -> None:
    db.run("REPLACE INTO looks VALUES (?, ?)", selection, zlib.compress(msgpack.encode(seen)))
