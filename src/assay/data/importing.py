"""Adding files and rows to a study: all is read and checked first, then stored in one transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from unicodedata import normalize

from msgspec.structs import replace

from assay.data.formats.answers import Known
from assay.data.formats.files import files_in
from assay.data.formats.inputs import Entry, Kind, Record, read_input, read_rows
from assay.data.formats.memory import Inputs
from assay.data.formats.published import domain_of, topics_file
from assay.data.labelled_cuts import has_other_words, labelled_answers, labelled_passages
from assay.data.snapshot import IMPORTED, PEOPLE, Snapshot
from assay.data.store import labels, nuggets, texts
from assay.data.store.database import Database
from assay.data.store.queues import find_task, queues
from assay.errors import AssayError, Place
from assay.progress import log, progress
from assay.records import (
    Answer,
    Failure,
    Implied,
    ImportedLabel,
    ItemId,
    JudgeVersion,
    Label,
    NuggetList,
    Passage,
    Ranking,
    Topic,
    digest_of,
)
from assay.rubrics import Rubric
from assay.wording import counted, some

UNNAMED_RUN = "system"  # of rows in memory, which have no file to be named after


class Added(Counter[str]):
    """How many of each kind of record an import changed."""

    def __str__(self) -> str:
        parts = [counted(count, kind.removesuffix("s")) for kind, count in self.items() if count]
        return f"Added {', '.join(parts)}." if parts else "Nothing new to add."


class Intake:
    def __init__(
        self,
        snapshot: Snapshot,
        inputs: Mapping[Kind, Inputs],
        by: str | None,
        *,
        model: bool,
        post_edited: bool,
        domain: str | None,
        run: str | None,
    ) -> None:
        """Read and check the inputs against `study`, which is left as it is."""
        if model and (post_edited or by in (None, PEOPLE)):
            raise AssayError("--model needs the model's name in --by, and does not go with --post-edited.")
        self._who = JudgeVersion(by or PEOPLE, "", model, IMPORTED if model else {})
        self._post_edited, self._has_submission = post_edited, False
        self._snapshot, self._queues = snapshot, queues(snapshot.db)
        self._read: dict[type, dict[Any, Any]] = defaultdict(dict)
        self._places: dict[type, dict[Any, Place]] = defaultdict(dict)
        self._implied: dict[type, dict[str, Any]] = defaultdict(dict)
        self._marked: dict[str, Place] = {}  # where each topic's `answerable` was first given
        self._topic_ids = {digest_of(topic.question): topic.id for topic in snapshot.topics.values()}
        if run is not None and not (run.strip() and run.isprintable()):
            raise AssayError("Give one line of text as the run's name.")
        files = {
            kind: files_in(map(topics_file, paths) if kind == "topics" else paths)
            for kind, (paths, _) in inputs.items()
        }
        known = Known(self._topic_ids, self._ranking, self._task, self._passage)
        with progress("Reading", sum(map(len, files.values()))) as advance:
            for kind, (paths, tables) in inputs.items():
                folders = [Path(path) for path in paths if Path(path).is_dir()]
                for path in files[kind]:
                    field = domain_of(path) if kind == "topics" else ""
                    name = next(
                        (path.relative_to(f).as_posix() for f in folders if f in path.parents), path.name
                    )
                    for entry in read_input(path, kind, known, name, run):
                        if field and isinstance(entry.record, Topic):
                            entry = entry._replace(record=replace(entry.record, domain=field))
                        self._take(entry)
                    advance(1)
                for table in tables:
                    for entry in read_rows(table.rows(), kind, known, run or UNNAMED_RUN):
                        self._take(entry)
        if not (snapshot.topics or self._read[Topic]):
            self._read[Topic] = self._implied[Topic]
        self._read[Topic] = _spelled_alike(self._read[Topic], snapshot.published.values())
        if domain is not None:
            self._read[Topic] = {
                id: replace(t, domain=domain) for id, t in (snapshot.published | self._read[Topic]).items()
            }
        for ids, answer in self._read[Answer].items():
            if answer.topic not in self._read[Topic] and answer.topic not in snapshot.topics:
                raise self._places[Answer][ids].error(
                    f"this answers topic {answer.topic}, which the study does not have. "
                    "Fix the id, or add the topic with --topics."
                )

    @property
    def topic_ids(self) -> set[str]:
        """Those that the study will have."""
        return {*self._snapshot.topics, *self._read[Topic]}

    def store(self, db: Database) -> Added:
        added = Added()
        shelves = (
            (texts.TOPICS, Topic),
            (texts.PASSAGES, Passage),
            (texts.RANKINGS, Ranking),
            (texts.ANSWERS, Answer),
        )
        with db.transaction():
            if self._read[Answer] and not self._has_submission and not texts.ANSWERS.count(db):
                texts.set_setting(db, "began_as_table", True)
            self._keep_labelled_cuts(db)
            for shelf, kind in shelves:
                stored = shelf.put(db, self._read[kind].values())
                added[shelf.table] = len(stored)
                if replaced := sum(_may_lose_labels(held, new) for held, new in stored if held):
                    what = counted(replaced, shelf.table.removesuffix("s"))
                    log.warning(f"Replaced {what}. Labels that were given for the old text no longer count.")
            added["nugget lists"] = self._store_nuggets(db, replace(self._who, rubric=nuggets.RUBRIC))
            added["labels"] = self._store_labels(db, self._who, self._post_edited)
        self._warn_of_gaps(Snapshot(db))
        return added

    def _keep_labelled_cuts(self, db: Database) -> None:
        for kind, labelled in (
            (Answer, labelled_answers(db, self._read[Answer].values())),
            (Passage, labelled_passages(db, self._read[Passage].values())),
        ):
            for record in labelled:
                del self._read[kind][_identify(record)[0]]
            if labelled:
                log.warning(
                    f"The study already holds the text of {counted(len(labelled), kind.__name__.lower())}, cut in "
                    "another way. Labels rest on those cuts, so they stay. For today's, start a new study."
                )

    def _ranking(self, run: str, topic: str) -> Ranking | None:
        return self._read[Ranking].get((run, topic)) or texts.RANKINGS.get(self._snapshot.db, run, topic)

    def _passage(self, id: str) -> Passage | None:
        return self._read[Passage].get(id) or self._snapshot.passage(id)

    def _task(self, id: str) -> tuple[Rubric, ItemId, str] | None:
        task = find_task(self._snapshot.db, id)
        return task and (self._snapshot.rubric(self._queues[task.queue].rubric), task.key, task.digest)

    def _take(self, entry: Entry) -> None:
        place, record, in_passing = entry.place, entry.record, entry.in_passing
        self._has_submission |= isinstance(record, Answer) and not entry.is_tabled
        if isinstance(record, Implied):
            inner = record.record
            self._implied[type(inner)].setdefault(_identify(inner)[0], inner)
            return
        ids, name = _identify(record)
        read, places = self._read[type(record)], self._places[type(record)]
        if isinstance(record, Topic):
            is_marked = record.answerable is not None
            record = self._completed(place, record, in_passing=in_passing)
            if is_marked:
                self._marked.setdefault(record.id, place)
            self._topic_ids.setdefault(digest_of(record.question), record.id)
        if ids in read:
            # Tables and request files restate topics and passages, and two files may overlap.
            is_text = isinstance(record, Topic | Passage)
            may_repeat = is_text and (in_passing or places[ids].file != place.file)
            if not may_repeat or (
                isinstance(record, Passage) and digest_of(record.text) != digest_of(read[ids].text)
            ):
                other = (
                    "name its run in a `system` column"
                    if isinstance(record, Answer | Ranking)
                    else "give it its own id"
                )
                raise place.error(f"{name} was already given at {places[ids]}. Remove one, or {other}.")
            if isinstance(record, Passage):
                return
        read[ids] = record
        places.setdefault(ids, place)

    def _completed(self, place: Place, topic: Topic, *, in_passing: bool) -> Topic:
        """A file that gives only the question does not take away the topic's key and facets."""
        read: Topic | None = self._read[Topic].get(topic.id)
        held = read or self._snapshot.published.get(topic.id)
        if held is None:
            return topic
        if digest_of(held.question) != digest_of(topic.question):
            if in_passing or read:
                raise place.error(
                    f"topic {topic.id} is {held.question!r:.60} elsewhere, but {topic.question!r:.60} here. "
                    "Make the two agree, or give this one its own id."
                )
            return topic
        if read and {read.answerable, topic.answerable} == {True, False} and topic.id in self._marked:
            raise place.error(
                f"`answerable` is {topic.answerable} here, but {read.answerable} at {self._marked[topic.id]}. "
                "It is a property of the question: make the two agree."
            )
        return replace(
            held,
            answerable=held.answerable if topic.answerable is None else topic.answerable,
            references=topic.references or held.references,
            facets=held.facets | topic.facets,
            domain=topic.domain or held.domain,
        )

    def _store_nuggets(self, db: Database, who: JudgeVersion) -> int:
        history, count = nuggets.nugget_history(db), 0
        lists: dict[str, NuggetList] = self._read[NuggetList]
        for topic, given in (self._implied[NuggetList] | lists).items():
            versions = history.get(topic, [])
            from_files = [version for version in versions if version.origin == "file"]
            if topic in lists:
                # Held against the last import, so that repeating a command does not undo edits made since.
                is_new = not from_files or from_files[-1].nuggets != given.nuggets
            else:
                is_new = all(v.is_replaceable and _texts(v) != _texts(given) for v in versions)
            if is_new:
                nuggets.add_nugget_list(
                    db, topic, given.nuggets, source=labels.use_source(db, who), origin="file"
                )
                count += 1
        return count

    def _store_labels(self, db: Database, who: JudgeVersion, post_edited: bool) -> int:
        by_rubric: dict[str, list[tuple[ItemId, str, Label | Failure]]] = defaultdict(list)
        snapshot = Snapshot(db)
        for label in self._read[ImportedLabel].values():
            digest = label.digest or snapshot.rubric(label.rubric).digest_without_optional(label.fields)
            by_rubric[label.rubric].append((label.key, digest, label.outcome))
        count = 0
        for rubric, rows in by_rubric.items():
            source = replace(who, rubric=rubric)
            names = {} if (id := labels.find_source(db, source)) is None else {id: who.name}
            held = {
                (old.key, old.digest): (old.label, old.post_edited) for old in labels.labels_from(db, names)
            }
            failed = set(labels.failures_from(db, names))
            new = [row for row in rows if held.get(row[:2]) != (row[2], post_edited) and row not in failed]
            if new:
                labels.add_outcomes(db, labels.use_source(db, source), new, post_edited=post_edited)
                count += sum(not isinstance(outcome, Failure) for *_, outcome in new)
                _warn_of_strays(snapshot, rubric, new)
            if who.name == PEOPLE and (changed := sum(row[:2] in held for row in new)):
                log.warning(
                    f"Replaced {counted(changed, rubric + ' label')} that came with no name. If these are "
                    "another assessor's, add each one's file with --by NAME, and the median will count."
                )
        return count

    def _warn_of_gaps(self, snapshot: Snapshot) -> None:
        answers: list[Answer] = list(self._read[Answer].values())
        for run in dict.fromkeys(answer.run for answer in answers if answer.invented):
            first, *_ = faulty = [answer for answer in answers if answer.run == run and answer.invented]
            count = counted(sum(len(answer.invented) for answer in faulty), "citation")
            log.warning(
                f"{run} has {count} to no source that its answer lists, such as {first.invented[0]} at "
                f"{self._places[Answer][run, first.topic]}. Such citations count as unsupported. "
                "If a source is missing from the file, add it: they are numbered from 1."
            )
        keyed = [t.id for t in self._read[Topic].values() if t.answerable is False and t.references]
        if keyed:
            log.warning(
                f"These are marked unanswerable, so declining is right and their keys are not used: {some(keyed)}."
            )
        if answers and not snapshot.corpus:
            cited = {p for a in answers for s in a.sentences for p in s.citations if p in a.references}
            if missing := sorted(name for name in cited if not snapshot.passage(name)):
                log.warning(
                    f"No text for {len(missing):,} of {counted(len(cited), 'cited passage')} ({some(missing, 2)}). "
                    "Their citations are counted, but not judged. Add the text with --passages."
                )
        if snapshot.topics and (
            unknown := [topic for topic in self._read[NuggetList] if topic not in snapshot.topics]
        ):
            log.warning(f"These nugget lists are for topics that the study does not have: {some(unknown)}.")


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
        case ImportedLabel():
            return (
                record.rubric,
                record.key,
            ), f"the {record.rubric} label for {' '.join(filter(None, record.key))}"
    raise TypeError(record)


def _may_lose_labels(held: Record, new: Record) -> bool:
    """Line breaks alone make no difference to a label."""
    if isinstance(held, Answer) and isinstance(new, Answer):
        cited = [[sentence.citations for sentence in answer.sentences] for answer in (held, new)]
        return has_other_words(held, new) or cited[0] != cited[1] or held.references != new.references
    if isinstance(held, Passage) and isinstance(new, Passage):
        return has_other_words(held, new) or held.title != new.title
    if isinstance(held, Topic) and isinstance(new, Topic) and new.answerable is not False:
        return held != replace(new, answerable=held.answerable)
    return True


def _spelled_alike(new: dict[str, Topic], held: Iterable[Topic]) -> dict[str, Topic]:
    """`easy` and `Easy.` are one value of a facet, in the spelling that came first."""
    first: dict[tuple[str, ...], str] = {}

    def spelled(*texts: str) -> str:
        return first.setdefault(
            tuple(normalize("NFKC", text).casefold().rstrip(".") for text in texts), texts[-1]
        )

    alike = {
        t.id: replace(t, facets={spelled(n): spelled(n, v) for n, v in t.facets.items()})
        for t in (*held, *new.values())
    }
    return {id: alike[id] for id in new}


def _texts(listed: NuggetList) -> list[tuple[str, bool]]:
    return [(nugget.text, nugget.vital) for nugget in listed.nuggets]


def _warn_of_strays(snapshot: Snapshot, name: str, rows: list[tuple[ItemId, str, Label | Failure]]) -> None:
    rubric = snapshot.rubric(name)
    items, beyond = snapshot.items(rubric), snapshot.items_beyond(rubric, {key for key, *_ in rows})
    strays = [key for key, digest, _ in rows if not (items.has(key, digest) or beyond.has(key, digest))]
    if strays:
        where = some(dict.fromkeys(f"{key.run} on {key.topic}" for key in strays), 3)
        log.warning(
            f"{counted(len(strays), name + ' label')} are for answers or nuggets that the study lacks, or holds in "
            f"other words ({where}). They are kept, and count once that text is added."
        )
