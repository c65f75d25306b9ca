"""Which reader a file gets. The option that named it says what to expect; its content says the format."""

from collections.abc import Callable, Iterator
from itertools import chain, starmap
from pathlib import Path
from typing import Literal, NamedTuple

from assay.data.formats import topics_and_passages
from assay.data.formats.answers import Lookups, is_submission, prose_rows, read_answer
from assay.data.formats.benchmark import line_files, line_rows
from assay.data.formats.column_names import ANSWER_COLUMNS, OTHER_COLUMNS, PASSAGE_ID, RUN, TOPIC_COLUMNS
from assay.data.formats.documents import document_passages, is_marked_up
from assay.data.formats.files import name_of
from assay.data.formats.label_tables import read_answer_labels, rubrics_in
from assay.data.formats.readers import RowFile
from assay.data.formats.row import Row
from assay.data.formats.sheets import read_label
from assay.data.formats.tables import AnswerTable, read_topics
from assay.data.formats.tables.columns import NamedColumns, renamed
from assay.data.formats.track import battles, criteria, nugget_banks, trec, trec_rag
from assay.errors import AssayError, Place
from assay.records import Answer, CriterionList, Implied, ImportedLabel, NuggetList, Passage, Ranking, Topic
from assay.wording import some

Kind = Literal["topics", "passages", "rankings", "answers", "traces", "nuggets", "labels"]
Record = Topic | Implied | Passage | Ranking | Answer | NuggetList | CriterionList | ImportedLabel

_BY_TOPIC = {meaning: ANSWER_COLUMNS[meaning] for meaning in ("id", "system", "question", "answer")}
_QREL_GRADE = ("score", "relevance", "grade", "label")


class Entry(NamedTuple):
    place: Place
    record: Record
    is_incidental: bool = False  # its row is about something else, so other rows may give it too
    from_table: bool = False  # it is from a table of answers, as against one of the track's formats


class ImportContext(NamedTuple):
    """What all of one import's files are read with."""

    known: Lookups
    named: NamedColumns
    read_table: Callable[[AnswerTable], Iterator[Entry]]
    run: str | None = None  # for rows that name none


def read_input(path: Path, kind: Kind, name: str, reading: ImportContext) -> Iterator[Entry]:
    """`name` is the file's path within the folder that the user gave."""
    if kind == "passages" and _is_document(path):
        yield from (Entry(Place(str(path)), passage) for passage in document_passages(path, name))
        return
    if kind == "topics" and (files := line_files(path)):
        entries = read_rows(line_rows(*files), kind, "", reading)
        yield from (entry._replace(is_incidental=True) for entry in entries)
        return
    is_empty = True
    table = RowFile(path, reading.named.paths.values(), reading.named.paths.get("rows", ""))
    for entry in _records(table, kind, reading.run or name_of(path), reading):
        is_empty = False
        yield entry
    if is_empty:
        raise AssayError(f"{path}: the file holds no {kind}. Fill it in, or leave it out.")


def _is_document(path: Path) -> bool:
    """Prose, as against a table of passages."""
    if is_marked_up(path):
        return True
    return path.suffix.lower() == ".txt" and (
        not path.stat().st_size or (not (table := RowFile(path)).has_names and not table.has_tabs)
    )


def _records(table: RowFile, kind: Kind, run: str, reading: ImportContext) -> Iterator[Entry]:
    if table.has_names or kind in ("topics", "passages", "nuggets"):
        return read_rows(table.rows(), kind, run, reading)
    if kind == "rankings":
        return starmap(Entry, trec.read_run(table.lines()))
    if kind == "labels":
        return starmap(Entry, trec.read_qrels(table.lines(), reading.known.relevance))
    if table.has_tabs:
        return read_rows(table.rows(), kind, run, reading)
    entries = read_rows(prose_rows(table.lines(), reading.known.topics.topics), kind, run, reading)
    return (entry._replace(from_table=False) for entry in entries)


def read_rows(rows: Iterator[Row], kind: Kind, run: str, reading: ImportContext) -> Iterator[Entry]:
    """Rankings and nugget lists may have a row for each of their entries. The first row tells."""
    if (first := next(rows, None)) is None:
        return
    rows = chain([first], rows)
    if kind == "answers":
        yield from _answers(rows, run, reading)
        return
    if kind == "topics" and not first.has("candidates"):
        listed = list(rows)
        yield from starmap(
            Entry, read_topics(listed, reading.known, reading.named.among(listed, TOPIC_COLUMNS))
        )
        return
    meanings = OTHER_COLUMNS | ({"id": PASSAGE_ID} if kind == "passages" else _BY_TOPIC)
    if named := reading.named.among([first], meanings):
        first = next(rows := renamed(rows, named, meanings))
        rows = chain([first], rows)
    if kind == "rankings" and first.has(*trec.PASSAGE) and first.has("score", "rank"):
        yield from starmap(Entry, trec.read_ranked_rows(rows, run))
    elif kind == "nuggets" and first.has(*nugget_banks.BANKS):
        yield from (Entry(row.place, nugget_banks.read_bank(row)) for row in rows)
    elif kind == "nuggets" and criteria.is_criterion(first):
        yield from starmap(Entry, criteria.read_criterion_rows(rows))
    elif kind == "nuggets" and first.has("importance"):
        yield from starmap(Entry, trec_rag.read_nugget_rows(rows))
    else:
        for row in rows:
            for record in _read_row(row, kind, run, reading.known):
                yield Entry(row.place, record, row.has("candidates"))


def _answers(rows: Iterator[Row], run: str, reading: ImportContext) -> Iterator[Entry]:
    """A submission's rows each stand alone. A table's are read together."""
    table = []
    for row in rows:
        if is_submission(row) and not reading.named.paths:
            yield from (Entry(row.place, record, True) for record in read_answer(row, run, reading.known))
        else:
            table.append(row)
    if table:
        yield from reading.read_table(
            AnswerTable(table, run, reading.known, reading.named.among(table, ANSWER_COLUMNS))
        )


def _names_passage(row: Row) -> bool:
    """A bare `id` is a passage's only beside a topic's."""
    return row.has(*set(trec.PASSAGE) - {"id"}) or (
        row.has("id") and row.has(*trec.TOPIC) and not row.has(*RUN)
    )


def _read_row(row: Row, kind: Kind, run: str, known: Lookups) -> Iterator[Record]:
    is_about_judging = kind in ("nuggets", "labels")
    if row.has("candidates") and kind in ("topics", "passages", "rankings"):
        yield from topics_and_passages.read_request(row, run, known.topics)
    elif kind == "passages":
        yield topics_and_passages.read_passage(row)
    elif kind == "labels" and row.has("item"):
        if not (task := known.task(row.id(["item"]))):
            raise row.error(
                f"this study drew no item {row.id(['item'])}. Add the sheet to the study that wrote it."
            )
        if outcome := read_label(row, task[0]):
            yield ImportedLabel(task[0].name, task[1], {}, outcome, task[2])
    elif is_about_judging and row.has(*criteria.LISTS):
        listed, has_verdicts = criteria.read_criteria(row), criteria.has_verdicts(row)
        yield Implied(listed) if has_verdicts else listed
        if has_verdicts and kind == "labels":
            yield from criteria.read_verdicts(row, run)
    elif kind == "labels" and row.has(battles.FIRST):
        yield battles.read_battle(row)
    elif is_about_judging and row.has("nuggets"):
        nuggets, is_assignment = trec_rag.read_nuggets(row), trec_rag.is_assignment(row)
        yield Implied(nuggets) if is_assignment else nuggets
        if is_assignment and kind == "labels":
            yield from trec_rag.read_assignments(row, run)
    elif kind == "labels" and row.has("sentences"):
        yield from trec_rag.read_support(row, run)
    elif kind == "labels" and not _names_passage(row) and rubrics_in(row, known):
        yield from read_answer_labels(row, run, known)
    elif kind == "labels" and row.has(*trec.PASSAGE) and row.has(*_QREL_GRADE):
        label = trec.qrel(
            row.place, known.relevance, row.id(trec.TOPIC), row.id(trec.PASSAGE), row.unformatted(_QREL_GRADE)
        )
        if row.has("confidence") and row.has(*RUN):
            label = trec.with_confidence(row.place, label, row.unformatted(["confidence"]), row.id(RUN))
        yield label
    else:
        raise row.error(
            f"these fields ({some(row.written, 8)}) are those of no format of {kind}. "
            f"Check that the file belongs under --{kind}; docs/formats.md lists the formats."
        )
