"""Adding files and rows to a study: all is read and checked first, then stored in one transaction."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import chain, starmap
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec.structs import replace

from assay.data.edits import take_out
from assay.data.exported_files import record_added
from assay.data.formats.answers import Lookups
from assay.data.formats.column_names import CALL_ERROR
from assay.data.formats.files import files_in, name_of
from assay.data.formats.inputs import Entry, ImportContext, Kind, Record, read_input, read_rows
from assay.data.formats.published import domain_of, topics_file
from assay.data.formats.readers.data_frames import Inputs
from assay.data.formats.tables.columns import NamedColumns
from assay.data.formats.topic_index import ROW_ID, TopicIndex
from assay.data.formats.track.criteria import QUESTION_FACETS
from assay.data.imports import notices
from assay.data.imports.labelled_splits import labelled_answers, labelled_passages
from assay.data.imports.labels import store_labels
from assay.data.imports.lists import store_criteria, store_nuggets
from assay.data.imports.logs import LogReader
from assay.data.imports.revised import Revised
from assay.data.imports.topics import TopicMerger
from assay.data.parts import with_uniform_facets
from assay.data.snapshot import IMPORTED, PEOPLE, RELEVANCE, Snapshot
from assay.data.store import tables
from assay.data.store.database import Database
from assay.data.store.queues import change_queue, find_task, queues
from assay.data.store.spool import Spool
from assay.data.traces import read_traces
from assay.data.units import unit_of
from assay.data.versions import record_times
from assay.errors import AssayError, Place, check_run_name
from assay.progress import each_notice_once, log, progress
from assay.records import (
    Answer,
    Cell,
    CriterionList,
    Failure,
    Implied,
    ImportedLabel,
    ItemId,
    JudgeVersion,
    NuggetList,
    Passage,
    Ranking,
    Topic,
    digest_of,
)
from assay.rubrics import Rubric
from assay.wording import counted, some

MOST_RUNS = 2_000  # in one import
UNNAMED_RUN = "system"  # of rows in memory, which have no file to be named after


class Added(Counter[str]):
    """How many of each kind of record an import changed."""

    removed: Mapping[str, int] = MappingProxyType({})
    topic_ids: Collection[str] = ()  # of all the topics that were given, changed or not

    @property
    def has_changes(self) -> bool:
        return bool(self.total() or any(self.removed.values()))

    def __str__(self) -> str:
        sentences = [
            f"{verb} {', '.join(parts)}."
            for verb, counts in (("Added", self), ("Removed", self.removed))
            if (parts := [counted(count, kind.removesuffix("s")) for kind, count in counts.items() if count])
        ]
        return " ".join(sentences) or "Nothing new to add."


class ImportOptions(NamedTuple):
    """How the user wants the inputs taken. `Study.add` describes each."""

    by: str | None
    model: bool
    post_edited: bool
    domain: str | None
    run: str | None
    columns: Mapping[str, str]
    replace: bool
    relevance_scale: int | None
    sample: float | None
    replace_topics: bool


class Importer:
    def __init__(self, snapshot: Snapshot, inputs: Mapping[Kind, Inputs], manner: ImportOptions) -> None:
        """Read and check the inputs against the study, which is left as it is."""
        if manner.model and (manner.post_edited or manner.by in (None, PEOPLE)):
            raise AssayError("--model needs the model's name in --by, and does not go with --post-edited.")
        if manner.run is not None:
            check_run_name(manner.run)
        self._manner, self._spool = manner, Spool()  # traces wait there
        self._files: list[Path] = []
        self._track_runs: set[str] = set()  # whose answers are in one of the track's formats
        self._who = JudgeVersion(manner.by or PEOPLE, "", manner.model, IMPORTED if manner.model else {})
        self._snapshot, self._queues = snapshot, queues(snapshot.db, with_deleted=True)
        self._filled_queues: set[int] = set()  # those whose sheets were read
        self._read: dict[type, dict[Any, Any]] = defaultdict(dict)
        self._places: dict[type, dict[Any, Place]] = defaultdict(dict)
        self._implied: dict[type, dict[str, Any]] = defaultdict(dict)
        self._carried: list[tuple[Place, Passage]] = []  # that came with answers
        self._merger = TopicMerger(
            snapshot.published, self._read[Topic], self._places[Topic], is_exact=manner.replace_topics
        )
        self._revised = Revised(snapshot)
        self._index = TopicIndex(snapshot.published.values(), self._stored_answer, self._revised.earlier)
        with each_notice_once():
            self._read_all(inputs)
        if not (snapshot.topics or self._read[Topic]):
            self._read[Topic] = self._implied[Topic]
        self._take_carried_passages()
        self._take_facets_of_criteria()
        alike = with_uniform_facets(self._read[Topic].values(), snapshot.published.values())
        self._read[Topic] = {topic.id: topic for topic in alike}
        if manner.domain is not None:
            topics = snapshot.published | self._read[Topic]
            self._read[Topic] = {id: replace(topic, domain=manner.domain) for id, topic in topics.items()}
        for ids, answer in self._read[Answer].items():
            if answer.topic not in self._read[Topic] and answer.topic not in snapshot.topics:
                raise self._places[Answer][ids].error(
                    f"this answers topic {answer.topic}, which the study does not have. "
                    "Fix the id, or add the topic with --topics."
                )
        self._answered = {*self._read[Answer], *tables.ANSWERS.all_ids(self._spool.db)}
        self._ranked = {*self._read[Ranking], *tables.RANKINGS.all_ids(self._spool.db)}
        runs = {run for run, _ in self._answered | self._ranked}
        if len(runs) > MOST_RUNS:
            raise AssayError(
                f"These rows name {len(runs):,} runs, and the limit is {MOST_RUNS:,}. If the column that names them "
                "means something else, give --column system= and --run NAME."
            )
        if manner.sample is not None and not self._logs.runs:
            raise AssayError("--sample is for a log. Give one with --traces, or as a table with --answers.")
        if manner.replace and not runs:
            raise AssayError(
                "--replace is for a run's answers or rankings. Give them with --answers or --rankings."
            )
        if manner.run and runs and manner.run not in runs:
            log.warning(
                f"--run {manner.run} is not used, as the rows name their runs: {some(sorted(runs))}. "
                "With --column system= a table's rows do not; or use `assay rename`."
            )

    def _read_all(self, inputs: Mapping[Kind, Inputs]) -> None:
        files = {
            kind: files_in(map(topics_file, paths) if kind == "topics" else paths)
            for kind, (paths, _) in inputs.items()
        }
        self._files = [path for paths in files.values() for path in paths]
        of_answers = [rubric for rubric in self._snapshot.rubrics if unit_of(rubric).is_whole_answer]
        known = Lookups(
            self._index,
            self._ranking,
            self._task,
            self._passage,
            of_answers,
            lambda run, id: self._row_topics.get((run, id)),
            RELEVANCE[self._manner.relevance_scale or self._snapshot.relevance_scale],
        )
        self._logs = LogReader(self._snapshot.db, known, self._manner.sample, replaces=self._manner.replace)
        reading = ImportContext(
            known, NamedColumns(self._manner.columns), self._logs.table_entries, self._manner.run
        )
        for kind, given in inputs.items():
            if kind == "traces":
                self._read_traces(given, reading.named)
            elif any(given):
                self._read_files(kind, given, files[kind], reading)
        reading.named.check_all_found()
        self._revised.tell()

    def _read_files(self, kind: Kind, given: Inputs, files: list[Path], reading: ImportContext) -> None:
        folders = [Path(path) for path in given.paths if Path(path).is_dir()]
        with progress(f"Reading {kind}", len(files)) as advance:
            for path in files:
                field = domain_of(path) if kind == "topics" else ""
                name = next((path.relative_to(f).as_posix() for f in folders if f in path.parents), path.name)
                for entry in self._revised.sifted(read_input(path, kind, name, reading)):
                    if field and isinstance(entry.record, Topic):
                        entry = entry._replace(record=replace(entry.record, domain=field))
                    self._take(entry)
                advance(1)
        for table in given.tables:
            entries = read_rows(table.rows(), kind, reading.run or UNNAMED_RUN, reading)
            for entry in self._revised.sifted(entries):
                self._take(entry)

    def _read_traces(self, given: Inputs, named: NamedColumns) -> None:
        """All are one run, since a trace's spans may be in several files."""
        if not any(given):
            return
        run = self._manner.run or (name_of(Path(given.paths[0]).absolute()) if given.paths else UNNAMED_RUN)
        with read_traces(given, named.unused()) as traces:
            for entry in self._revised.sifted(self._logs.trace_entries(traces, run)):
                record = entry.record
                if isinstance(record, Topic):
                    self._take(entry)
                elif isinstance(record, Ranking | Answer) or (
                    isinstance(record, Passage) and not self._passage(record.id)
                ):
                    self._spool.add(record)
        self._spool.flush()

    def _take_carried_passages(self) -> None:
        """The study's own text outranks them, and may differ from theirs by a title."""
        for place, carried in self._carried:
            if not (held := self._passage(carried.id)):
                self._read[Passage][carried.id] = carried
                continue
            shorter, longer = sorted((" ".join(one.text.split()) for one in (held, carried)), key=len)
            if shorter not in longer:
                raise place.error(
                    f"passage {carried.id} is {carried.text!r:.50} here, but {held.text!r:.50} elsewhere. "
                    "Give each text its own id, or remove the passages from these answers."
                )

    def _take_facets_of_criteria(self) -> None:
        for id, listed in self._read[CriterionList].items():
            facets = {name: str(value) for name, value in listed.others if name in QUESTION_FACETS and value}
            if facets and (topic := self._read[Topic].get(id) or self._snapshot.published.get(id)):
                self._read[Topic][id] = replace(topic, facets=topic.facets | facets)

    @property
    def topic_ids(self) -> set[str]:
        """Those that the study will have."""
        return {*self._snapshot.topics, *self._read[Topic]}

    def store(self, db: Database) -> Added:
        added, answers, answering = Added(), dict(self._read[Answer]), {run for run, _ in self._answered}
        added.topic_ids = list(self._read[Topic])
        new_topics = [topic for id, topic in self._read[Topic].items() if id not in self._snapshot.published]
        shelves = (
            (tables.TOPICS, Topic),
            (tables.PASSAGES, Passage),
            (tables.RANKINGS, Ranking),
            (tables.ANSWERS, Answer),
        )
        with db.transaction():
            if answering and not self._track_runs and not tables.ANSWERS.count(db):
                tables.set_setting(db, "began_as_table", True)
            tables.set_track_runs(db, tables.track_runs(db) - answering | self._track_runs)
            outdated = self._outdated(Snapshot(db)) if self._manner.replace else None
            self._keep_labelled_cuts(db)
            runs = {run for run, _ in self._answered | self._ranked}
            renewed = runs.difference(tables.stored_runs(db))
            if not self._manner.replace:
                self._keep_usage(db)
            for shelf, kind in shelves:
                replaced = []
                for batch in chain([self._read[kind].values()], self._spool.batches(kind)):
                    stored = shelf.put(db, batch)
                    added[shelf.table] += len(stored)
                    replaced += [(held, new) for held, new in stored if held]
                notices.on_replaced(shelf.table, replaced)
                renewed.update(filter(None, starmap(_changed_run, replaced)))
            record_times(db, sorted(renewed))
            if outdated:
                tables.SYSTEMS.remove(db, ([run] for run in answering))
                added.removed = take_out(db, *outdated)
            added["nugget lists"] = store_nuggets(
                db, self._read[NuggetList], self._implied[NuggetList], self._who
            )
            added["weighted rubrics"] = store_criteria(
                db, self._read[CriterionList], self._implied[CriterionList], self._who
            )
            labels = [
                (self._places[ImportedLabel][ids], one) for ids, one in self._read[ImportedLabel].items()
            ]
            added["labels"] = store_labels(Snapshot(db), labels, self._who, self._manner.post_edited)
            for number in self._filled_queues if self._who.is_model else ():
                if (queue := self._queues[number]).kind == "check":
                    change_queue(db, number, replace(queue, checker=self._who.name))
            record_added(db, self._files)
        snapshot = Snapshot(db)
        notices.on_gaps(snapshot, answers.values(), self._places[Answer])
        notices.on_topics(
            snapshot, self._read[Topic].values(), [*self._read[NuggetList], *self._read[CriterionList]]
        )
        if tabled := [ids for ids in answers if ids[0] not in self._logs.runs]:
            notices.on_runs(snapshot, dict.fromkeys(tabled), new_topics, self._logs.held_runs)
        return added

    def _outdated(self, held: Snapshot) -> tuple[list[Cell], list[Cell]]:
        """Of the runs that were given, the answers and rankings that were not. An answer takes its contexts along."""
        answered, given = self._answered, self._ranked
        answering, ranking = {run for run, _ in answered}, {run for run, _ in given}
        answers = [ids for ids in held.stored_answers if ids[0] in answering and ids not in answered]
        brought = held.brought_rankings
        rankings = [
            ids
            for ids in held.rankings
            if ids not in given and (ids[0] in ranking or (ids[0] in answering and ids in brought))
        ]
        return answers, rankings

    def _keep_labelled_cuts(self, db: Database) -> None:
        for kind, labelled in (
            (Answer, labelled_answers(db, self._read[Answer].values(), self._read[Passage])),
            (Passage, labelled_passages(db, self._read[Passage].values())),
        ):
            for record in labelled:
                ids = _identify(record)[0]
                if kind is Passage:
                    del self._read[kind][ids]
                    continue
                self._read[kind][ids] = record  # as it is held, with the text that it was read from
                if tables.RANKINGS.get(db, *ids):
                    self._read[Ranking].pop(ids, None)
            if labelled:
                log.warning(
                    f"The study already holds the text of {counted(len(labelled), kind.__name__.lower())}, cut in "
                    "another way. Labels rest on those cuts, so they stay. For today's, start a new study."
                )

    def _ranking(self, run: str, topic: str) -> Ranking | None:
        return self._read[Ranking].get((run, topic)) or tables.RANKINGS.get(self._snapshot.db, run, topic)

    @cached_property
    def _row_topics(self) -> dict[tuple[str, str], str]:
        """By run and row id. Only labels need it, and they are read last."""
        answers = (self._snapshot.stored_answers | self._read[Answer]).values()
        return {(a.run, a.columns[ROW_ID]): a.topic for a in answers if ROW_ID in a.columns}

    def _keep_usage(self, db: Database) -> None:
        """The same answer from a file with fewer columns takes nothing away."""
        for ids, answer in self._read[Answer].items() if tables.ANSWERS.count(db) else ():
            if (held := tables.ANSWERS.get(db, *ids)) and held.sentences == answer.sentences:
                columns = {name: text for name, text in held.columns.items() if name != CALL_ERROR}
                self._read[Answer][ids] = replace(
                    answer,
                    usage=answer.usage.filled_from(held.usage),
                    columns=columns | answer.columns,
                    metadata=answer.metadata or held.metadata,
                    original=held.original if answer.original is None else answer.original,
                )

    def _stored_answer(self, run: str, topic: str) -> Answer | None:
        return None if self._manner.replace else tables.ANSWERS.get(self._snapshot.db, run, topic)

    def _passage(self, id: str) -> Passage | None:
        """Unlike the snapshot's, this keeps no passage in memory, as traces can name millions."""
        held = (
            self._read[Passage].get(id)
            or self._spool.passage(id)
            or tables.PASSAGES.get(self._snapshot.db, id)
        )
        return held if held and held.text.strip() else None

    def _task(self, id: str) -> tuple[Rubric, ItemId, str] | None:
        task = find_task(self._snapshot.db, id)
        if task:
            self._filled_queues.add(task.queue)
        return task and (self._snapshot.rubric(self._queues[task.queue].rubric), task.key, task.digest)

    def _take(self, entry: Entry) -> None:
        place, record, is_incidental = entry.place, entry.record, entry.is_incidental
        if isinstance(record, Answer) and not entry.from_table:
            self._track_runs.add(record.run)
        if isinstance(record, Implied):
            if isinstance(inner := record.record, Passage):
                self._carried.append((place, inner))
            else:
                self._implied[type(inner)].setdefault(_identify(inner)[0], inner)
            return
        if (
            isinstance(record, ImportedLabel)
            and record.model
            and (self._manner.by or self._manner.post_edited)
        ):
            record = replace(record, model="")  # the user's word counts
        ids, name = _identify(record)
        read, places = self._read[type(record)], self._places[type(record)]
        if isinstance(record, Topic):
            record = self._merger.merged(place, record, is_incidental=is_incidental)
            self._index.add(record)
        if ids in read and _is_failure(record):
            return
        if ids in read and not _is_failure(read[ids]):  # a job that was resumed lists its failures again
            # Tables and request files restate topics and passages, and two files may overlap.
            is_text = isinstance(record, Topic | Passage)
            may_repeat = is_text and (is_incidental or places[ids].file != place.file)
            may_repeat |= is_incidental and isinstance(record, ImportedLabel) and record == read[ids]
            if not may_repeat or (
                isinstance(record, Passage) and digest_of(record.text) != digest_of(read[ids].text)
            ):
                other = (
                    "name its run in a `system` column, or with --column system=NAME; "
                    "`--column system=` names it after its file. For a log, give --sample N"
                    if isinstance(record, Answer | Ranking)
                    else "give it its own id"
                )
                raise place.error(f"{name} was already given at {places[ids]}. Remove one, or {other}.")
            if isinstance(record, Passage):
                return
        read[ids] = record
        places.setdefault(ids, place)


def _changed_run(held: Record, new: Record) -> str | None:
    """Return the run if its answer or its ranking is now another, which makes it a new version."""
    if isinstance(held, Answer) and isinstance(new, Answer):
        return new.run if CALL_ERROR not in held.columns and held.text != new.text else None
    if isinstance(held, Ranking) and isinstance(new, Ranking):
        return new.run if held.passages != new.passages else None
    return None


def _is_failure(record: Record) -> bool:
    if isinstance(record, Answer):
        return CALL_ERROR in record.columns
    return isinstance(record, ImportedLabel) and isinstance(record.outcome, Failure)


def _identify(record: Record) -> tuple[Any, str]:
    """A record's ids, and how a message names it."""
    match record:
        case Topic() | Passage():
            return record.id, f"{type(record).__name__.lower()} {record.id}"
        case Answer() | Ranking():
            return (
                record.run,
                record.topic,
            ), f"the {type(record).__name__.lower()} of {record.run} for {record.topic}"
        case NuggetList():
            return record.topic, f"the nugget list for {record.topic}"
        case CriterionList():
            return record.topic, f"the weighted rubric for {record.topic}"
        case ImportedLabel():
            return (
                record.rubric,
                record.key,
                record.model or record.assessor,
            ), f"the {record.rubric} label for {' '.join(filter(None, record.key))}"
    raise TypeError(record)
