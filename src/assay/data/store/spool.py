"""A temporary store for the records of an import that is too large for memory."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from weakref import finalize

from assay.data.store.database import Database
from assay.data.store.tables import ANSWERS, PASSAGES, RANKINGS, RecordTable
from assay.records import Answer, Passage, Ranking

AT_ONCE = 2_000  # records

_SHELVES: dict[type, RecordTable[Any]] = {Passage: PASSAGES, Ranking: RANKINGS, Answer: ANSWERS}


class Spool:
    def __init__(self) -> None:
        self.db = Database(None, shared=True)
        finalize(self, self.db.close)
        self.db.run("PRAGMA foreign_keys = OFF")  # the topics are elsewhere
        self._waiting: dict[type, dict[tuple[str, ...], Any]] = {kind: {} for kind in _SHELVES}

    def add(self, record: Passage | Ranking | Answer) -> None:
        waiting = self._waiting[type(record)]
        waiting[_SHELVES[type(record)].ids_of(record)] = record
        if len(waiting) >= AT_ONCE:
            self.flush()

    def flush(self) -> None:
        for kind, waiting in self._waiting.items():
            _SHELVES[kind].put(self.db, waiting.values())
            waiting.clear()

    def passage(self, id: str) -> Passage | None:
        return self._waiting[Passage].get((id,)) or PASSAGES.get(self.db, id)

    def batches(self, kind: type) -> Iterator[list[Any]]:
        """Yield the records of this kind that have been flushed."""
        records = _SHELVES[kind].all(self.db) if kind in _SHELVES else iter(())
        return iter(lambda: list(islice(records, AT_ONCE)), [])
