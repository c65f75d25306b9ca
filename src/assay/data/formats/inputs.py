"""Chooses the reader for each input. The argument that names a file gives its kind, and its content its format."""

from collections.abc import Callable, Iterator
from itertools import chain, starmap
from pathlib import Path
from typing import Literal, NamedTuple

from assay.data.formats import benchmark, documents, label_tables, topics_and_passages
from assay.data.formats import column_names as names
from assay.data.formats.answers import Lookups, is_submission, prose_rows, read_submission
from assay.data.formats.files import name_of
from assay.data.formats.readers import RowFile
from assay.data.formats.row import Row
from assay.data.formats.tables import AnswerTable, read_topics
from assay.data.formats.tables.columns import NamedColumns, renamed
from assay.data.formats.track import battles, criteria, nugget_banks, trec, trec_rag
from assay.errors import AssayError, Place
from assay.records import Answer, CriterionList, Implied, ImportedLabel, NuggetList, Passage, Ranking, Topic
from assay.wording import argument, some

Kind = Literal["topics", "passages", "rankings", "answers", "traces", "nuggets", "labels"]
Record = Topic | Implied | Passage | Ranking | Answer | NuggetList | CriterionList | ImportedLabel

_ITEM_COLUMNS = {meaning: names.ANSWER_COLUMNS[meaning] for meaning in ("id", "system", "question", "answer")}


class Entry(NamedTuple):
    """Pairs a record that was read with the place that it came from."""

    place: Place
    record: Record
    is_incidental: bool = False  # its row is about something else, so other rows may give the record too
    from_table: bool = False  # it is from a table of answers, and not from one of the track's formats


class ImportContext(NamedTuple):
    """Holds the settings and lookups with which all files of one import are read."""

    lookups: Lookups
    named: NamedColumns
    read_table: Callable[[AnswerTable], Iterator[Entry]]
    run: str | None = None  # for rows that do not name their run


def read_input(path: Path, kind: Kind, name: str, context: ImportContext) -> Iterator[Entry]:
    """Yield the records in a file. `name` is the file's path within the folder that the user gave."""
    if kind == "passages" and documents.is_document(path):
        yield from (Entry(Place(str(path)), passage) for passage in documents.document_passages(path, name))
    elif kind == "topics" and (files := benchmark.line_files(path)):
        entries = read_rows(benchmark.line_rows(*files), kind, "", context)
        yield from (entry._replace(is_incidental=True) for entry in entries)
    else:
        file = RowFile(path, context.named.paths.values(), context.named.paths.get("rows", ""))
        entries = _read_file(file, kind, context.run or name_of(path), context)
        first = next(entries, None)
        if first is None:
            raise AssayError(f"{path}: the file holds no {kind}. Fill it in, or leave it out.")
        yield from chain([first], entries)


def _read_file(file: RowFile, kind: Kind, run: str, context: ImportContext) -> Iterator[Entry]:
    if not file.has_names and kind == "rankings":
        return starmap(Entry, trec.read_run(str(file.path), file.text_lines))
    if not file.has_names and kind == "labels":
        return starmap(Entry, trec.read_qrels(file.lines(), context.lookups.relevance))
    if not file.has_names and kind == "answers" and not file.has_tabs:
        entries = read_rows(prose_rows(file.lines(), context.lookups.topics.topics), kind, run, context)
        return (entry._replace(from_table=False) for entry in entries)
    return read_rows(file.rows(), kind, run, context)


def read_rows(rows: Iterator[Row], kind: Kind, run: str, context: ImportContext) -> Iterator[Entry]:
    """Yield the records in rows. The first row shows whether each row is a whole list, or one entry of a list."""
    first = next(rows, None)
    if first is None:
        return iter(())
    rows = chain([first], rows)
    if kind == "answers":
        return _read_answers(rows, run, context)
    if kind == "topics" and not first.has("candidates"):
        listed = list(rows)
        named = context.named.among(listed, names.TOPIC_COLUMNS)
        return starmap(Entry, read_topics(listed, context.lookups, named))
    meanings = names.OTHER_COLUMNS | ({"id": names.PASSAGE_ID} if kind == "passages" else _ITEM_COLUMNS)
    if named := context.named.among([first], meanings):
        first, rows = next(renamed([first], named, meanings)), renamed(rows, named, meanings)
    if kind == "rankings" and first.has(*trec.PASSAGE) and first.has("score", "rank"):
        return starmap(Entry, trec.read_ranked_rows(rows, run))
    if kind == "nuggets" and first.has(*nugget_banks.BANKS):
        return (Entry(row.place, nugget_banks.read_bank(row)) for row in rows)
    if kind == "nuggets" and first.has("weight", "importance"):
        read = criteria.read_criterion_rows if criteria.is_criterion(first) else trec_rag.read_nuggets
        return (Entry(own[0].place, read(topic, own)) for topic, own in trec_rag.rows_by_topic(rows).items())
    return (
        Entry(row.place, record, is_incidental=row.has("candidates"))
        for row in rows
        for record in _read_row(row, kind, run, context.lookups)
    )


def _read_answers(rows: Iterator[Row], run: str, context: ImportContext) -> Iterator[Entry]:
    """Read each row of a submission by itself, and all other rows together as a table."""
    table = []
    for row in rows:
        if is_submission(row) and not context.named.paths:
            for record in read_submission(row, run, context.lookups):
                yield Entry(row.place, record, is_incidental=True)
        else:
            table.append(row)
    if table:
        named = context.named.among(table, names.ANSWER_COLUMNS)
        yield from context.read_table(AnswerTable(table, run, context.lookups, named))


def _read_row(row: Row, kind: Kind, run: str, lookups: Lookups) -> Iterator[Record]:
    if kind in ("topics", "passages", "rankings") and row.has("candidates"):
        yield from topics_and_passages.read_request(row, run, lookups.topics)
    elif kind == "passages":
        yield topics_and_passages.read_passage(row)
    elif kind == "labels" and row.has("item"):
        yield from label_tables.read_sheet_label(row, lookups)
    elif kind == "labels" and row.has(battles.FIRST):
        yield battles.read_battle(row)
    elif kind in ("nuggets", "labels") and row.has(*criteria.LISTS, "nuggets"):
        yield from _read_list(row, kind, run)
    elif kind == "labels" and row.has("sentences"):
        yield from trec_rag.read_support(row, run)
    elif kind == "labels" and not _names_passage(row) and label_tables.rubrics_in(row, lookups):
        yield from label_tables.read_answer_labels(row, run, lookups)
    elif kind == "labels" and row.has(*trec.PASSAGE) and row.has(*trec.GRADE):
        yield trec.read_qrel_row(row, lookups.relevance)
    else:
        raise row.error(
            f"these fields ({some(row.written, 8)}) match no format of {kind}. "
            f"Check that the file belongs under {argument(kind)}; docs/formats.md lists the formats."
        )


def _read_list(row: Row, kind: Kind, run: str) -> Iterator[Record]:
    """Read a topic's criteria or nuggets, and the labels that they have if the row is about one answer."""
    has_criteria = row.has(*criteria.LISTS)
    entries = row.rows(criteria.LISTS if has_criteria else ["nuggets"])
    listed = (
        criteria.read_criteria(row)
        if has_criteria
        else trec_rag.read_nuggets(row.id(names.TOPIC_ID), entries)
    )
    judged = criteria.VERDICTS if has_criteria else trec_rag.ASSIGNMENTS
    has_labels = any(entry.has(judged.label_field) for entry in entries)
    yield Implied(listed) if has_labels else listed
    if has_labels and kind == "labels":
        yield from judged.read(row, entries, run)


def _names_passage(row: Row) -> bool:
    """Return whether a row has a passage's id. A bare `id` counts only beside a topic's id, and with no run."""
    is_bare_id = row.has("id") and row.has(*trec.TOPIC) and not row.has(*names.RUN)
    return is_bare_id or row.has(*set(trec.PASSAGE) - {"id"})
