"""Reads traces as rows of answers. Spans may come in any order, so they wait in a temporary SQLite file."""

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
from assay.data.traces.records import MAPPING, SpanRecord, records_in
from assay.data.traces.rows import NamedFields, row_of
from assay.data.traces.spans import Span, UnusableTraceError, as_tree
from assay.errors import AssayError, Place
from assay.progress import log, progress
from assay.records import digest_of, well_formed
from assay.wording import counted, shortened, some

MAX_SPANS = 20_000  # in one trace

# These names identify a header, and keep a file of one object from being taken apart as a table.
_COLUMNS = (*MAPPING["containers"], *MAPPING["position"]["trace"], *MAPPING["position"]["span"])
_SCHEMA = """
PRAGMA cache_size = -64000;
PRAGMA journal_mode = OFF;
CREATE TABLE records (trace, span, event, place, record, UNIQUE (trace, span, event));
CREATE TABLE rows (session, time, trace, place, row);
CREATE INDEX by_session ON rows (session, time, trace);
"""


class Traces:
    """Gives the usable traces as rows of a table of answers."""

    def __init__(self, spool: sqlite3.Connection, *, builds_histories: bool) -> None:
        self._spool, self._builds_histories = spool, builds_histories
        self.count: int = spool.execute("SELECT count(*) FROM rows").fetchone()[0]

    def rows(self) -> Iterator[Row]:
        """Yield a row for each trace. A session's traces are adjacent, and in order of time."""
        stored = self._spool.execute("SELECT session, place, row FROM rows ORDER BY session, time, trace")
        for session, traces in groupby(stored, itemgetter(0)):
            so_far: deque[dict[str, Any]] = deque(maxlen=MAX_HISTORY_MESSAGES)
            for _, place, text in traces:
                row = json.loads(text)
                if self._builds_histories:
                    history = (row.pop("history", None) or list(so_far))[-MAX_HISTORY_MESSAGES:]
                    row |= {"history": history} if history else {}
                if session and "answer" in row:
                    so_far.append({"role": "user", "content": row["question"]})
                    so_far.append({"role": "assistant", "content": row["answer"]})
                yield Row(Place(*json.loads(place)), row)


@contextmanager
def read_traces(inputs: Inputs, named: Mapping[str, str]) -> Iterator[Traces]:
    """Read the spans in files and rows. `named` gives, for some meanings, a path into the root span's fields."""
    fields = NamedFields(named)
    with closing(sqlite3.connect("")) as spool:  # SQLite deletes the file, even if the process is killed
        try:
            spool.executescript(_SCHEMA)
            _store_rows(spool, _store_records(spool, inputs), fields)
        except sqlite3.OperationalError as error:
            raise AssayError(
                f"The spans could not be kept in a temporary file ({error}). Set TMPDIR to a folder with more space."
            ) from error
        yield Traces(spool, builds_histories="history" not in named)


def _input_rows(inputs: Inputs) -> Iterator[Row]:
    lengths = {path: _line_count(path) for path in files_in(inputs.paths)}
    with progress("Reading the lines of traces", sum(lengths.values())) as advance:
        for path, length in lengths.items():
            file, done = RowFile(path, _COLUMNS), 0
            if not file.has_names:
                raise AssayError(f"{path}: this is not an export of traces. See docs/traces.md for those.")
            for row in file.rows():
                yield row
                line = min(row.place.line, length)
                advance(line - done)
                done = line
            advance(length - done)
    for table in inputs.tables:
        yield from table.rows()


def _line_count(path: Path) -> int:
    count = 1
    with open_binary(path) as file:
        while block := file.read(1 << 20):
            check_unpacked_size(path, file.tell())
            if b"\n\x0cservice.name\x12" in block[:2000]:
                raise AssayError(f"{path}: this is OTLP in binary. Have the exporter write it as JSON.")
            count += block.count(b"\n")
    return count


def _store_records(spool: sqlite3.Connection, inputs: Inputs) -> int:
    """Store each span and each event once, and return the number of traces."""
    sizes = Counter[str]()
    for row in _input_rows(inputs):
        with _refusing_deep_nesting(row.place):
            for record in records_in(row, {}):
                trace, text = well_formed(record.trace), json.dumps(record, default=str)
                event = digest_of([record.start, text]) if record.parent is None else ""
                values = (trace, well_formed(record.span), event, json.dumps(row.place), text)
                is_new = spool.execute("INSERT OR IGNORE INTO records VALUES (?,?,?,?,?)", values).rowcount
                if not is_new:  # a span may be exported while it runs, and again with its output
                    spool.execute(
                        "UPDATE records SET place = ?4, record = ?5 WHERE (trace, span, event) = (?1, ?2, ?3) "
                        "AND (length(record), record) < (length(?5), ?5)",
                        values,
                    )
                sizes[trace] += is_new and not event
                if sizes[trace] > MAX_SPANS:
                    raise row.error(f"trace {trace:.40} has over {MAX_SPANS:,} spans. Leave that trace out.")
    if not sizes:
        names = [*map(str, inputs.paths), *(table.name for table in inputs.tables)]
        raise AssayError(f"{some(names)}: there are no spans here. Give an export that docs/traces.md lists.")
    return len(sizes)


@contextmanager
def _refusing_deep_nesting(place: Place) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise place.error("the values here are nested too deeply. Leave this trace out.") from None


def _spans(records: list[tuple[Place, SpanRecord]]) -> list[Span]:
    """Return the spans among one trace's records, each with its events."""
    events = defaultdict(list)
    for _, record in sorted(records, key=lambda entry: entry[1].start or 0):
        if record.parent is None:
            events[record.span].append(record.fields)
    return [Span(place, one, events[one.span]) for place, one in records if one.parent is not None]


def _store_rows(spool: sqlite3.Connection, count: int, named: NamedFields) -> None:
    """Store a row for each usable trace. Give one warning for each reason that traces are left out or doubtful."""
    # The traces that each warning is about, by its words before and after the list of those traces.
    notes: dict[tuple[str, str], list[tuple[Place, str, str]]] = defaultdict(list)
    kept = 0
    stored = spool.execute("SELECT trace, rowid, place, record FROM records ORDER BY trace, span, event")
    with progress("Assembling traces", count) as advance:
        for trace, entries in groupby(stored, itemgetter(0)):
            advance(1)
            records = [
                (Place(*json.loads(at)), SpanRecord(*json.loads(text))) for *_, at, text in sorted(entries)
            ]
            place = records[0][0]
            try:
                with _refusing_deep_nesting(place):
                    spans = as_tree(_spans(records))
                    place = spans[0].place
                    row, warnings = row_of(trace, spans, named)
                    session = json.dumps(str(row["conversation_id"])) if "conversation_id" in row else ""
                    values = session, str(row.get("time")), trace, json.dumps(place), json.dumps(row)
            except UnusableTraceError as error:
                notes["left out", f" {error.args[0]}"].append((place, trace, "".join(error.args[1:])))
                continue
            kept += spool.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", values).rowcount
            for warning in warnings:
                notes["in", f", {warning}"].append((place, trace, ""))
    named.check_all_found()
    messages = sorted(_message(*words, sorted(traces)) for words, traces in notes.items())
    if not kept:
        raise AssayError("\n".join(["No trace can be used.", *messages]))
    for message in messages:
        log.warning(message)


def _message(before: str, after: str, traces: list[tuple[Place, str, str]]) -> str:
    (place, _, detail), ids = traces[0], some((shortened(id, 40) for _, id, _ in traces), 3)
    return f"{place}: {before} {counted(len(traces), 'trace')} ({ids}){after}{detail}"
