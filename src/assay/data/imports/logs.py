"""Sample the requests of production logs, and assign a topic to each.

Every request is a topic of its own, so that a popular question is weighted by how often it was asked.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from assay.data.formats.answers import Lookups
from assay.data.formats.column_names import CALL_ERROR, TIMESTAMP, column_name
from assay.data.formats.inputs import Entry
from assay.data.formats.messages import read_messages
from assay.data.formats.row import Row
from assay.data.formats.tables import AnswerRow, AnswerTable, answer_stub, records_of, topic_of
from assay.data.formats.tables.calls import error_in
from assay.data.formats.tables.turns import Turn
from assay.data.formats.topic_index import identity, question_digest
from assay.data.formats.topics_and_passages import read_references
from assay.data.imports.topics import with_expectations_of
from assay.data.store.database import Database
from assay.data.store.tables import logged_requests
from assay.data.traces import Traces
from assay.errors import AssayError
from assay.progress import log, progress
from assay.records import LOG_SHARE, LoggedRequest, Usage, digest_of, repeat_name
from assay.wording import argument, call, counted

# A log reuses the topics of another log, or of the test set, if they cover at least this fraction of its requests.
MIN_OVERLAP_WITH_LOG, MIN_OVERLAP_WITH_TEST_SET = 0.9, 0.5
MAX_SHARE_RATIO = 1.25  # between the fractions that are sampled from two parts of one run's log

_REQUEST_IDS = ("request_id", "trace_id")


class _RequestSummary(NamedTuple):
    """A request's summary is enough to sample it and to find its topic."""

    run: str
    request: str
    conversation: str
    question: str  # its topic's id if the log gives that, or else a digest of the question


class LogReader:
    """A log reader turns one import's tables of answers and traces into entries, and samples those that are logs."""

    def __init__(self, db: Database, known: Lookups, sample: float | None, *, replaces: bool) -> None:
        if sample is not None and not (0 < sample < 1 or (sample >= 1 and sample % 1 == 0)):
            raise AssayError(f"The sample is {sample:g}. Give a number of requests, or a share such as 0.05.")
        self._known, self._sample = known, sample
        self._topics: dict[str, dict[str, str]] = defaultdict(dict)  # each request's topic, by run
        self.shares: dict[str, float] = {}  # the sampled fraction of each log in the study or the import
        for run, topic, request, share in logged_requests(db):
            self._topics[run][request], self.shares[run] = topic, share
        self._replaced = set(self._topics) if replaces else set()
        self._firsts: dict[str, str] = {}  # the topic that first asked each question, by its digest
        self._offered: dict[str, dict[str, deque[str]]] = {}  # the existing topics that each run may reuse
        self._numbers: dict[str, Iterator[int]] = {}
        self.runs: set[str] = set()  # the runs that this import read as logs

    def table_entries(self, table: AnswerTable) -> Iterator[Entry]:
        held = self.shares.keys() - self._replaced
        is_continued = any(row.answer.run in held for row in table.rows) and not table.has_topic_ids
        if self._sample is None and not is_continued and not _is_log(table):
            _restore_requests(table)
            rows = table.completed(self._known, table.topic_ids(self._known.topics))
            return (entry for row in rows for entry in _entries(row, self._known))
        requests = _requests(table)
        if not table.has_topic_ids:
            table.rows = [row._replace(topic=replace(row.topic, id="")) for row in table.rows]
        ids = [request.id for request in requests]
        drawn = self._draw(list(map(_summary, table.rows, ids)))
        table.rows = [self._with_topic(table.rows[at], requests[at]) for at in drawn]
        table.columns.others = [table.columns.others[at] for at in drawn]
        rows = table.completed(self._known, [row.topic.id for row in table.rows])
        known = self._known._replace(is_log=True)
        return (entry for row in rows for entry in _entries(row, known))

    def trace_entries(self, traces: Traces, run: str) -> Iterator[Entry]:
        """Yield the entries of the sampled traces, which are read twice so that they need not be held in memory."""
        known = self._known._replace(is_log=True)
        with progress("Reading requests", 2 * traces.count) as advance:
            logged = []
            for row in traces.rows():
                logged.append(_summary(_trace_row(row, run), row.text(["request_id"])))
                advance(1)
            drawn = set(self._draw(logged))
            for at, row in enumerate(traces.rows()):
                if at in drawn:
                    request = LoggedRequest(logged[at].request, row.text(["time"]))
                    yield from _entries(self._with_topic(_trace_row(row, run), request), known)
                advance(1)

    def _draw(self, logged: Sequence[_RequestSummary]) -> list[int]:
        """Return the positions of the requests to keep, and decide which existing topics each run reuses."""
        by_run: dict[str, list[int]] = defaultdict(list)
        for at, request in enumerate(logged):
            by_run[request.run].append(at)
        for topic in self._known.topics.topics.values():
            self._firsts.setdefault(question_digest(topic), topic.repeats or topic.id)
        drawn = []
        for run, places in by_run.items():
            kept = places if self._sample is None else _sampled(logged, places, self._sample)
            if run in self._replaced:
                self._replaced.remove(run)
                given = {logged[at].request for at in kept}
                self._topics[run] = {id: topic for id, topic in self._topics[run].items() if id in given}
                del self.shares[run]
            self._record_share(run, len(kept), len(places))
            self._offered[run] = self._reusable_topics(run, [logged[at].question for at in kept])
            self.runs.add(run)
            drawn += kept
        return sorted(drawn)

    def _record_share(self, run: str, kept: int, total: int) -> None:
        share, held = kept / total, self.shares.get(run, kept / total)
        if max(share, held) > MAX_SHARE_RATIO * min(share, held):
            remedy = argument("sample", float(f"{held:.3g}")) if held < 1 else f"no {argument('sample')}"
            raise AssayError(
                f"{run} holds {held:.1%} of one part of its log, and this would add {share:.1%} of another, so the two "
                f"would be weighted wrongly. Give {remedy}, another {argument('run')}, or {argument('replace', True)}."
            )
        self.shares[run] = share
        if kept < total:
            log.info(f"{run}: drew {kept:,} of {counted(total, 'request')} at random.")

    def _reusable_topics(self, run: str, questions: Sequence[str]) -> dict[str, deque[str]]:
        """Return the existing topics that a run may reuse, grouped by the first topic that asked each question.

        Two periods of traffic share a few questions by chance. Pairing runs on those would leave out all the others.
        """
        topics, own = self._known.topics.topics, set(self._topics[run].values())
        asked = Counter(self._firsts.get(question, question) for question in questions)
        of_logs = {id for requests in self._topics.values() for id in requests.values()}

        def by_question(ids: Iterable[str]) -> dict[str, deque[str]]:
            found: dict[str, deque[str]] = defaultdict(deque)
            for id in ids:
                found[topics[id].repeats or id].extend([] if id in own else [id])
            return found

        for other in (by_question(held.values()) for name, held in self._topics.items() if name != run):
            overlap = sum(min(len(ids), asked[first]) for first, ids in other.items())
            if overlap >= MIN_OVERLAP_WITH_LOG * len(questions):
                return other
        tests = by_question(id for id, topic in topics.items() if id not in of_logs or not topic.from_answers)
        overlap = sum(asked[first] for first in tests)
        return tests if overlap >= MIN_OVERLAP_WITH_TEST_SET * len(questions) else {}

    def _with_topic(self, given: AnswerRow, request: LoggedRequest) -> AnswerRow:
        """Assign a request its topic. A repeated question inherits the first topic's reference answers and checks."""
        row, topic, answer = given
        index, run = self._known.topics, answer.run
        first = topic.id or self._firsts.setdefault(question_digest(topic), index.id_of(topic))
        offered = self._offered[run].get(first)
        id = self._topics[run].get(request.id) or (offered.popleft() if offered else "")
        if not id:
            names = (f"{first}~{number}" for number in self._numbers.setdefault(first, count(2)))
            id = next(name for name in names if name not in index.topics) if first in index.topics else first
        self._topics[run][request.id] = id
        topic = replace(topic, id=id, repeats=first if id != first else "", from_answers=True)
        if id not in index.topics:
            topic = with_expectations_of(topic, index.topics.get(first, topic))
            index.add(topic)
        return AnswerRow(row, topic, replace(answer, request=replace(request, share=self.shares[run])))


def _entries(row: AnswerRow, known: Lookups) -> Iterator[Entry]:
    for record in records_of(row, known):
        yield Entry(row.row.place, record, is_incidental=True, from_table=True)


def _summary(row: AnswerRow, request: str) -> _RequestSummary:
    question = row.topic.id or question_digest(row.topic)
    return _RequestSummary(row.answer.run, request, row.topic.conversation, question)


def _sampled(logged: Sequence[_RequestSummary], places: Sequence[int], sample: float) -> list[int]:
    """Sample whole conversations in the order of their hashes, so that a larger sample contains a smaller one."""
    conversations: dict[str, list[int]] = defaultdict(list)
    for at in places:
        conversations[digest_of(logged[at].conversation or logged[at].request)].append(at)
    wanted = sample if sample >= 1 else sample * len(places)
    kept: list[int] = []
    for digest in sorted(conversations):
        kept += conversations[digest] if len(kept) < wanted else ()
    return kept


def _trace_row(row: Row, run: str) -> AnswerRow:
    history = read_messages(row, "history", row.values.get("history"))
    turn = Turn(row.text(["question"]).strip(), history, conversation=row.text(["conversation_id"]))
    topic = topic_of(row, turn, read_references(row, ["ground_truth"]))
    id = row.id(["id"]) if row.text(["id"]) else ""
    run = row.id(["system"]) if row.text(["system"]) else run
    usage = Usage(*map(row.values.get, ("latency_s", "cost", "tokens")))
    return AnswerRow(row, replace(topic, id=id), answer_stub(run, usage, error_in(row.values.get("error"))))


def _column(table: AnswerTable, names: Sequence[str]) -> str:
    paths = {column_name(path): path for path in table.columns.paths}
    return next((paths[name] for name in names if name in paths), "")


def _is_log(table: AnswerTable) -> bool:
    """Return whether a table is a log: some run has a question twice, and not as a duplicate row or another topic."""
    time = _column(table, TIMESTAMP)
    asked: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, (_, topic, answer) in enumerate(table.rows):
        if topic.question and CALL_ERROR not in answer.columns and (time or not topic.id):
            asked[answer.run, identity(topic)].append(at)
    others, rows = table.columns.others, table.rows
    groups = (places for places in asked.values() if len(places) > 1)
    repeated = [g for g in groups if len({str((rows[at].row.values, others[at])) for at in g[:50]}) > 1]
    if not repeated or (table.has_topic_ids and len({(r.answer.run, r.topic.id) for r in rows}) == len(rows)):
        return False
    first, second = (rows[at].row.place for at in repeated[0][:2])
    for path in others[0] if 2 * len(repeated) > len(asked) else ():
        values = {row.get(path) for row in others}
        is_split = all(len({others[at].get(path) for at in places}) == len(places) for places in repeated)
        if is_split and path != time and len(values) == max(map(len, repeated)) and len(values) <= 20:
            raise second.error(
                f"this question was already given at {first}, and `{path}` tells the rows apart. If it names the runs, "
                f"give {argument('columns', {'system': path})}; for a log, give {argument('sample', len(rows))}."
            )
    log.warning(
        f"{second}: this question was already asked at {first}, so the file is read as a log, in which each request "
        f"counts. If the rows are of several runs, run {call('undo')}, and give "
        f"{argument('columns', {'system': 'NAME'})}."
    )
    return True


def _restore_requests(table: AnswerTable) -> None:
    """Rebuild the logged requests of rows that were exported as a table from a study of a log."""
    for at, ((row, topic, answer), others) in enumerate(zip(table.rows, table.columns.others, strict=True)):
        if LOG_SHARE in others:
            share, first = others.pop(LOG_SHARE), topic.id.rpartition("~")[0]
            if not re.fullmatch(r"1(?:\.0*)?|0\.0*[1-9]\d*|[1-9](?:\.\d+)?e-\d+", share):
                raise row.error(f"`{LOG_SHARE}` is {share!r:.20}. Write a share above 0 and up to 1.")
            id, time = others.pop("request_id", topic.id), others.pop("timestamp", "")
            request = LoggedRequest(id, time, float(share))
            table.rows[at] = AnswerRow(row, replace(topic, repeats=first), replace(answer, request=request))


def _requests(table: AnswerTable) -> list[LoggedRequest]:
    """Return each row's request. Without an id it gets a hash of its content, so adding a log again adds nothing."""
    time, named, seen = _column(table, TIMESTAMP), _column(table, _REQUEST_IDS), Counter[tuple[str, str]]()
    requests = []
    for (row, topic, answer), others in zip(table.rows, table.columns.others, strict=True):
        when, own = others.pop(time, ""), others.pop(named, "")
        id = own or digest_of([when, topic.id, identity(topic), str(row.values.get("answer"))])
        seen[answer.run, id] += 1
        requests.append(LoggedRequest(repeat_name(id, seen[answer.run, id]), when))
    return requests
