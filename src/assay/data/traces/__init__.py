"""Traces as rows of answers. Spans come in any order, so they wait in a temporary SQLite file."""

import json
import sqlite3
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from assay.data.formats.files import check_unpacked_size, files_in, open_binary
from assay.data.formats.readers import RowFile
from assay.data.formats.readers.data_frames import Inputs
from assay.data.formats.row import Row
from assay.data.formats.tables.turns import MAX_HISTORY_MESSAGES
from assay.data.traces.layouts import MAPPING, Record, records_in
from assay.data.traces.notes import Notes, UnusableTraceError
from assay.data.traces.rows import NamedPaths, row_of
from assay.data.traces.spans import Span, as_tree
from assay.errors import AssayError, Place
from assay.progress import log, progress
from assay.records import digest_of, well_formed
from assay.wording import some

MOST_SPANS = 20_000  # in one trace

# By these a header is recognised, and a file of one object is not taken apart as a table.
_NAMES = (*MAPPING["containers"], *MAPPING["position"]["trace"], *MAPPING["position"]["span"])
_SCHEMA = """
PRAGMA cache_size = -64000;
PRAGMA journal_mode = OFF;
CREATE TABLE records (trace, span, event, place, record, UNIQUE (trace, span, event));
CREATE TABLE rows (session, time, trace, place, row);
CREATE INDEX by_session ON rows (session, time, trace);
"""


class Traces:
    """The usable traces, as rows of a table of answers."""

    def __init__(self, spool: sqlite3.Connection, named: Mapping[str, str]) -> None:
        self._spool, self._named = spool, named
        self.count: int = spool.execute("SELECT count(*) FROM rows").fetchone()[0]

    def rows(self) -> Iterator[Row]:
        """Yield a row for each trace. A session's traces are adjacent, and in order of time."""
        stored = self._spool.execute("SELECT session, place, row FROM rows ORDER BY session, time, trace")
        for session, traces in groupby(stored, itemgetter(0)):
            said: deque[dict[str, Any]] = deque(maxlen=MAX_HISTORY_MESSAGES)
            for _, place, text in traces:
                row = json.loads(text)
                if "history" not in self._named:
                    history = (row.pop("history", None) or list(said))[-MAX_HISTORY_MESSAGES:]
                    row |= {"history": history} if history else {}
                if session and "answer" in row:
                    said.append({"role": "user", "content": row["question"]})
                    said.append({"role": "assistant", "content": row["answer"]})
                yield Row(Place(*json.loads(place)), row)


@contextmanager
def read_traces(inputs: Inputs, named: Mapping[str, str]) -> Iterator[Traces]:
    """Read the spans in files and rows. `named` gives, for some meanings, a path into the root span's fields."""
    with closing(sqlite3.connect("")) as spool:  # SQLite deletes the file, even if the process is killed
        try:
            spool.executescript(_SCHEMA)
            _assemble(spool, _store_records(spool, inputs), named)
        except sqlite3.OperationalError as error:
            raise AssayError(
                f"The spans could not be kept in a temporary file ({error}). Set TMPDIR to a folder with more space."
            ) from error
        yield Traces(spool, named)


def _store_records(spool: sqlite3.Connection, inputs: Inputs) -> int:
    """Store each span and event once, and return the number of traces."""
    lengths, sizes = {path: _line_count(path) for path in files_in(inputs.paths)}, Counter[str]()
    with progress("Reading the lines of traces", sum(lengths.values())) as advance:
        for path, length in lengths.items():
            if not (table := RowFile(path, _NAMES)).has_names:
                raise AssayError(f"{path}: this is no export of traces. Give one that docs/traces.md lists.")
            done = 0
            for row in table.rows():
                _store_row(spool, row, sizes)
                advance((line := min(row.place.line, length)) - done)
                done = line
            advance(length - done)
    for rows in inputs.tables:
        for row in rows.rows():
            _store_row(spool, row, sizes)
    if not sizes:
        names = [*map(str, inputs.paths), *(rows.name for rows in inputs.tables)]
        raise AssayError(f"{some(names)}: there are no spans here. Give an export that docs/traces.md lists.")
    return len(sizes)


def _line_count(path: Path) -> int:
    count = 1
    with open_binary(path) as file:
        while block := file.read(1 << 20):
            check_unpacked_size(path, file.tell())
            if b"\n\x0cservice.name\x12" in block[:2000]:
                raise AssayError(f"{path}: this is OTLP in binary. Have the exporter write it as JSON.")
            count += block.count(b"\n")
    return count


def _store_row(spool: sqlite3.Connection, row: Row, sizes: Counter[str]) -> None:
    with _within_depth(row.place):
        for record in records_in(row, {}):
            text = json.dumps(record, default=str)
            event = digest_of([record.start, text]) if record.parent is None else ""
            key = well_formed(record.trace), well_formed(record.span), event
            stored = (*key, json.dumps(row.place), text)
            is_new = spool.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?)", stored).rowcount
            if not is_new:  # a span may be exported while it runs, and again with its output
                spool.execute(
                    "UPDATE records SET place = ?4, record = ?5 WHERE (trace, span, event) = (?1, ?2, ?3) "
                    "AND (length(record), record) < (length(?5), ?5)",
                    stored,
                )
            sizes[key[0]] += is_new and not event
            if sizes[key[0]] > MOST_SPANS:
                raise row.error(f"trace {key[0]:.40} has over {MOST_SPANS:,} spans. Leave that trace out.")


@contextmanager
def _within_depth(place: Place) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise place.error("the values here are nested too deeply. Leave this trace out.") from None


def _stored_traces(spool: sqlite3.Connection) -> Iterator[tuple[str, Place, list[Span]]]:
    stored = spool.execute("SELECT trace, rowid, place, record FROM records ORDER BY trace, span, event")
    for trace, entries in groupby(stored, itemgetter(0)):
        in_order = sorted(entries, key=itemgetter(1))
        records = [(Place(*json.loads(place)), Record(*json.loads(text))) for *_, place, text in in_order]
        events = defaultdict(list)
        for _, record in sorted(records, key=lambda entry: entry[1].start or 0):
            if record.parent is None:
                events[record.span].append(record.fields)
        with _within_depth(records[0][0]):
            spans = [Span(place, r, events[r.span]) for place, r in records if r.parent is not None]
        yield trace, records[0][0], spans


def _assemble(spool: sqlite3.Connection, count: int, named: Mapping[str, str]) -> None:
    """Store a row for each usable trace, and say why the others are not."""
    notes, paths, kept = Notes(), NamedPaths(named), 0
    with progress("Assembling traces", count) as advance:
        for trace, place, spans in _stored_traces(spool):
            advance(1)
            try:
                with _within_depth(place):
                    spans = as_tree(spans)
                    place = spans[0].place
                    row, doubts = row_of(trace, spans, paths)
                    session = json.dumps(str(row["conversation_id"])) if "conversation_id" in row else ""
                    stored = session, str(row.get("time")), trace, json.dumps(place), json.dumps(row)
            except UnusableTraceError as error:
                notes.add(place, trace, *error.args)
                continue
            kept += spool.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", stored).rowcount
            for doubt in doubts:
                notes.add(place, trace, doubt)
    paths.check_all_found()
    if not kept:
        raise AssayError("\n".join(["No trace can be used.", *notes.messages()]))
    for message in notes.messages():
        log.warning(message)
