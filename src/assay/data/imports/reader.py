"""Read an import's inputs, and check them against each other and against the study."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from assay.data.formats.answers import Lookups
from assay.data.formats.column_names import CALL_ERROR
from assay.data.formats.files import files_in, name_of
from assay.data.formats.inputs import Entry, ImportContext, Kind, Record, read_input, read_rows
from assay.data.formats.published import domain_of, topics_file
from assay.data.formats.readers.data_frames import Inputs
from assay.data.formats.tables.columns import NamedColumns
from assay.data.formats.topic_index import ROW_ID, TopicIndex
from assay.data.formats.track.criteria import QUESTION_FACETS
from assay.data.imports.logs import LogReader
from assay.data.imports.pending import ImportOptions, PendingImport
from assay.data.imports.revised import RevisionFilter
from assay.data.imports.topics import TopicMerger
from assay.data.parts import with_uniform_facets
from assay.data.snapshot import Snapshot
from assay.data.store.queues import find_task, queues
from assay.data.store.tables import ANSWERS, PASSAGES, RANKINGS
from assay.data.traces import read_traces
from assay.data.units import unit_of
from assay.errors import AssayError, Place
from assay.progress import each_notice_once, log, progress
from assay.records import (
    Answer,
    Cell,
    CriterionList,
    Failure,
    Implied,
    ImportedLabel,
    ItemId,
    NuggetList,
    Passage,
    Ranking,
    Topic,
    digest_of,
)
from assay.rubrics import Rubric
from assay.wording import argument, some

MAX_RUNS_PER_IMPORT = 2_000
UNNAMED_RUN = "system"  # the run of rows in memory, which have no file to be named after


class ImportReader:
    """An import reader turns inputs into a `PendingImport`, and leaves the study unchanged."""

    def __init__(self, snapshot: Snapshot, options: ImportOptions) -> None:
        options.check()
        self._snapshot, self._options = snapshot, options
        self._pending = PendingImport(options)
        self._records, self._places = self._pending.records, self._pending.places
        self._quoted_passages: list[tuple[Place, Passage]] = []  # those that came with answers
        self._queues = queues(snapshot.db, with_deleted=True)
        self._merger = TopicMerger(snapshot.published, self._pending)
        self._revisions = RevisionFilter(snapshot)
        topics = snapshot.published.values()
        self._index = TopicIndex(topics, self._stored_answer, self._revisions.earlier_forms)
        known = Lookups(
            self._index,
            ranking=self._ranking,
            task=self._task,
            passage=self._passage,
            rubrics=[rubric for rubric in snapshot.rubrics if unit_of(rubric).is_whole_answer],
            row_topic=lambda run, id: self._row_topics.get((run, id)),
            relevance=snapshot.relevance.name,
        )
        self._logs = LogReader(snapshot.db, known, options.sample, replaces=options.replace_runs)
        columns = NamedColumns(options.columns)
        self._context = ImportContext(known, columns, self._logs.table_entries, options.run)

    def read(self, inputs: Mapping[Kind, Inputs], domain: str | None) -> PendingImport:
        """Read the inputs in their given order. A `domain` is set on all topics, including the study's."""
        files = {
            kind: files_in(map(topics_file, paths) if kind == "topics" else paths)
            for kind, (paths, _) in inputs.items()
        }
        with each_notice_once():
            for kind, given in inputs.items():
                if kind == "traces" and any(given):
                    self._read_traces(given)
                elif any(given):
                    self._read_files(kind, given, files[kind])
            self._context.named.check_all_found()
            self._revisions.warn()
        self._pending.files = [path for paths in files.values() for path in paths]
        self._pending.log_runs, self._pending.all_log_runs = self._logs.runs, set(self._logs.shares)
        self._add_quoted_passages()
        self._complete_topics(domain)
        self._check_runs()
        return self._pending

    def _read_files(self, kind: Kind, given: Inputs, files: list[Path]) -> None:
        folders = [Path(path) for path in given.paths if Path(path).is_dir()]
        with progress(f"Reading {kind}", len(files)) as advance:
            for path in files:
                name = next((path.relative_to(f).as_posix() for f in folders if f in path.parents), path.name)
                domain = domain_of(path) if kind == "topics" else ""
                self._add_all(read_input(path, kind, name, self._context), domain)
                advance(1)
        for table in given.tables:
            self._add_all(read_rows(table.rows(), kind, self._options.run or UNNAMED_RUN, self._context))

    def _read_traces(self, given: Inputs) -> None:
        """Read all trace files as one run, because the spans of a trace may be spread over several files."""
        run = self._options.run or (name_of(Path(given.paths[0]).absolute()) if given.paths else UNNAMED_RUN)
        with read_traces(given, self._context.named.unused()) as traces:
            for entry in self._revisions.filter(self._logs.trace_entries(traces, run)):
                match entry.record:
                    case Topic() | ImportedLabel():
                        self._add(entry)
                    case Ranking() | Answer():
                        self._pending.spool.add(entry.record)
                    case Passage() if not self._passage(entry.record.id):
                        self._pending.spool.add(entry.record)
        self._pending.spool.flush()

    def _add_all(self, entries: Iterable[Entry], domain: str = "") -> None:
        for entry in self._revisions.filter(entries):
            record = entry.record
            if not isinstance(record, Implied):
                has_domain = domain and isinstance(record, Topic)
                self._add(entry._replace(record=replace(record, domain=domain)) if has_domain else entry)
            elif isinstance(record.record, Passage):
                self._quoted_passages.append((entry.place, record.record))
            else:
                self._pending.implied[type(record.record)].setdefault(_ids(record.record), record.record)

    def _add(self, entry: Entry) -> None:
        record, ids = entry.record, _ids(entry.record)
        if isinstance(record, Answer) and not entry.from_table:
            self._pending.track_runs.add(record.run)
        elif isinstance(record, ImportedLabel) and (self._options.by or self._options.post_edited):
            record = replace(record, model="")  # the user's arguments override the file
            ids = _ids(record)
        earlier = self._records[type(record)].get(ids)
        if isinstance(record, Topic):
            record = self._merger.merged(entry.place, record, is_incidental=entry.is_incidental)
            if record != earlier:
                self._index.add(record)
        if earlier is not None:
            if _is_failure(record):  # a job that was resumed lists its failures again
                return
            if not _is_failure(earlier):
                _check_repeat(entry, record, earlier, self._places[type(record)][ids])
            if isinstance(record, Passage):
                return
        self._records[type(record)][ids] = record
        self._places[type(record)].setdefault(ids, entry.place)

    def _add_quoted_passages(self) -> None:
        """Add the passages that only answers gave. A quoted text may differ from the study's, but only by a title."""
        for place, quoted in self._quoted_passages:
            known = self._passage(quoted.id)
            if not known:
                self._records[Passage][quoted.id] = quoted
            elif known.text != quoted.text:
                shorter, longer = sorted((" ".join(one.text.split()) for one in (known, quoted)), key=len)
                if shorter not in longer:
                    raise place.error(
                        f"passage {quoted.id} is {quoted.text!r:.50} here, but {known.text!r:.50} elsewhere. "
                        "Give each text its own id, or remove the passages from these answers."
                    )

    def _complete_topics(self, domain: str | None) -> None:
        stored, topics = self._snapshot.published, self._records[Topic]
        if not (stored or topics):
            topics = self._pending.implied[Topic]
        for id, listed in self._records[CriterionList].items():
            facets = {name: str(value) for name, value in listed.others if name in QUESTION_FACETS and value}
            topic = topics.get(id) or stored.get(id)
            if facets and topic:
                topics[id] = replace(topic, facets=topic.facets | facets)
        topics = {topic.id: topic for topic in with_uniform_facets(topics.values(), stored.values())}
        if domain is not None:
            topics = {id: replace(topic, domain=domain) for id, topic in (stored | topics).items()}
        self._records[Topic] = topics
        for run, id in self._records[Answer]:
            if id not in topics and id not in stored:
                raise self._places[Answer][run, id].error(
                    f"this answers topic {id}, which the study does not have. "
                    f"Fix the id, or add the topic with {argument('topics')}."
                )

    def _check_runs(self) -> None:
        options, runs, no_column = self._options, self._pending.runs(), argument("columns", {"system": ""})
        if len(runs) > MAX_RUNS_PER_IMPORT:
            raise AssayError(
                f"These rows name {len(runs):,} runs, and the limit is {MAX_RUNS_PER_IMPORT:,}. If the column that "
                f"names them means something else, give {no_column} and {argument('run', 'NAME')}."
            )
        if options.sample is not None and not self._logs.runs:
            raise AssayError(
                f"{argument('sample')} is for a production log. Give a log with {argument('traces')}, "
                f"or as a table with {argument('answers')}."
            )
        if options.replace_runs and not runs:
            raise AssayError(
                f"{argument('replace')} is for a run's answers or rankings. "
                f"Give them with {argument('answers')} or {argument('rankings')}."
            )
        if options.run and runs and options.run not in runs:
            log.warning(
                f"{argument('run', options.run)} is not used, as the rows name their runs: {some(sorted(runs))}. "
                f"To ignore a table's names, give {no_column}; or rename the run afterwards."
            )

    # The readers of formats complete their rows with these lookups, which see both the import and the study.

    def _ranking(self, run: str, topic: str) -> Ranking | None:
        return self._records[Ranking].get((run, topic)) or RANKINGS.get(self._snapshot.db, run, topic)

    def _stored_answer(self, run: str, topic: str) -> Answer | None:
        return None if self._options.replace_runs else ANSWERS.get(self._snapshot.db, run, topic)

    def _passage(self, id: str) -> Passage | None:
        """Find a passage that has text. This avoids the snapshot's cache, because traces can name millions."""
        found = self._records[Passage].get(id) or self._pending.spool.passage(id)
        found = found or PASSAGES.get(self._snapshot.db, id)
        return found if found and found.text.strip() else None

    def _task(self, id: str) -> tuple[Rubric, ItemId, str] | None:
        task = find_task(self._snapshot.db, id)
        if task is None:
            return None
        self._pending.filled_queues.add(task.queue)
        return self._snapshot.rubric(self._queues[task.queue].rubric), task.key, task.digest

    @cached_property
    def _row_topics(self) -> dict[Cell, str]:
        """Map each answer's run and row id to its topic. Only labels use this, and they are read last."""
        answers = (self._snapshot.stored_answers | self._records[Answer]).values()
        return {(a.run, a.columns[ROW_ID]): a.topic for a in answers if ROW_ID in a.columns}


def _check_repeat(entry: Entry, record: Record, earlier: Record, first: Place) -> None:
    """Refuse a record whose ids were read before. Tables may restate topics, passages and labels, and files overlap."""
    may_restate = entry.is_incidental or first.file != entry.place.file
    remedy = "give it its own id"
    match record, earlier:
        case Topic(), _ if may_restate:
            return
        case Passage(text=text), Passage(text=before) if may_restate:
            if text == before or digest_of(text) == digest_of(before):
                return
        case ImportedLabel(), _ if entry.is_incidental and record == earlier:
            return
        case Answer() | Ranking(), _:
            remedy = (
                f"name its run in a `system` column, or with {argument('columns', {'system': 'NAME'})}; "
                f"{argument('columns', {'system': ''})} names it after its file. For a log, give {argument('sample')}"
            )
    raise entry.place.error(f"{_describe(record)} was already given at {first}. Remove one, or {remedy}.")


def _is_failure(record: Record) -> bool:
    if isinstance(record, Answer):
        return CALL_ERROR in record.columns
    return isinstance(record, ImportedLabel) and isinstance(record.outcome, Failure)


def _ids(record: Any) -> Any:
    if isinstance(record, (Topic, Passage)):
        return record.id
    if isinstance(record, (Answer, Ranking)):
        return record.run, record.topic
    if isinstance(record, ImportedLabel):
        return record.rubric, record.key, record.model or record.assessor
    return record.topic


def _describe(record: Any) -> str:
    kind = type(record).__name__.lower()
    if isinstance(record, Topic | Passage):
        return f"{kind} {record.id}"
    if isinstance(record, Answer | Ranking):
        return f"the {kind} of {record.run} for {record.topic}"
    if isinstance(record, ImportedLabel):
        return f"the {record.rubric} label for {' '.join(filter(None, record.key))}"
    return f"the {'nugget list' if isinstance(record, NuggetList) else 'weighted rubric'} for {record.topic}"
