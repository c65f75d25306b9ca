"""A spool keeps the records of an import on disk while it is read, where they may not fit in memory."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from weakref import finalize

from assay.data.store.database import Database
from assay.data.store.tables import PASSAGES, TEXT_TABLES, RecordTable
from assay.records import Answer, Passage, Ranking

RECORDS_PER_BATCH = 2_000


class Spool:
    def __init__(self) -> None:
        self.db = Database(None, shared=True)
        finalize(self, self.db.close)
        self.db.run("PRAGMA foreign_keys = OFF")  # the answers' topics are not spooled
        self._buffers: dict[type, dict[tuple[str, ...], Any]] = {kind: {} for kind in TEXT_TABLES}

    def add(self, record: Passage | Ranking | Answer) -> None:
        buffer = self._buffers[type(record)]
        buffer[TEXT_TABLES[type(record)].ids_of(record)] = record
        if len(buffer) >= RECORDS_PER_BATCH:
            self.flush()

    def flush(self) -> None:
        for kind, buffer in self._buffers.items():
            TEXT_TABLES[kind].put(self.db, buffer.values())
            buffer.clear()

    def passage(self, id: str) -> Passage | None:
        return self._buffers[Passage].get((id,)) or PASSAGES.get(self.db, id)

    def batches(self, table: RecordTable[Any]) -> Iterator[list[Any]]:
        """Yield the records that have been flushed to a table, a batch at a time."""
        records = table.all(self.db)
        while batch := list(islice(records, RECORDS_PER_BATCH)):
            yield batch
