"""Which reader a file gets. The option that named it says what to expect; its content says the format."""

from collections.abc import Iterator
from itertools import chain, starmap
from pathlib import Path
from typing import Literal, NamedTuple

from assay.data.formats import topics_and_passages, trec, trec_rag
from assay.data.formats.answers import Known, is_submission, prose_rows, read_answer, warn_of_unused_columns
from assay.data.formats.benchmark import line_files, line_rows
from assay.data.formats.documents import document_passages, is_marked_up
from assay.data.formats.files import name_of
from assay.data.formats.row import Row
from assay.data.formats.sheets import read_label
from assay.data.formats.tabular import Table
from assay.errors import AssayError, Place
from assay.records import Answer, Implied, ImportedLabel, NuggetList, Passage, Ranking, Topic
from assay.wording import some

Kind = Literal["topics", "passages", "rankings", "answers", "nuggets", "labels"]
Record = Topic | Implied | Passage | Ranking | Answer | NuggetList | ImportedLabel

_QREL_GRADE = ("score", "relevance", "grade", "label")


class Entry(NamedTuple):
    place: Place
    record: Record
    in_passing: bool = False  # its row is about something else, so other rows may give it too
    is_tabled: bool = False  # it is from a table of answers, as against one of the track's formats


def read_input(path: Path, kind: Kind, known: Known, name: str, run: str | None) -> Iterator[Entry]:
    """`name` is the file's path within the folder that the user gave. `run` is for rows that name none."""
    if kind == "passages" and _is_document(path):
        yield from (Entry(Place(str(path)), passage) for passage in document_passages(path, name))
        return
    if kind == "topics" and (files := line_files(path)):
        yield from (
            Entry(row.place, topics_and_passages.read_topic(row, {}), True) for row in line_rows(*files)
        )
        return
    is_empty = True
    for entry in _records(Table(path), kind, known, run or name_of(path)):
        is_empty = False
        yield entry
    if is_empty:
        raise AssayError(f"{path}: the file holds no {kind}. Fill it in, or leave it out.")


def _is_document(path: Path) -> bool:
    """Prose, as against a table of passages."""
    if is_marked_up(path):
        return True
    return path.suffix.lower() == ".txt" and (
        not path.stat().st_size or (not (table := Table(path)).has_names and not table.has_tabs)
    )


def _records(table: Table, kind: Kind, known: Known, run: str) -> Iterator[Entry]:
    if table.has_names or kind in ("topics", "passages", "nuggets"):
        return read_rows(table.rows(), kind, known, run)
    if kind == "rankings":
        return starmap(Entry, trec.read_run(table.lines()))
    if kind == "labels":
        return starmap(Entry, trec.read_qrels(table.lines()))
    if table.has_tabs:
        return read_rows(table.rows(), kind, known, run)
    entries = read_rows(prose_rows(table.lines(), known.topic_ids.values()), kind, known, run)
    return (entry._replace(is_tabled=False) for entry in entries)


def read_rows(rows: Iterator[Row], kind: Kind, known: Known, run: str) -> Iterator[Entry]:
    """Rankings and nugget lists may have a row for each of their entries. The first row tells."""
    if (first := next(rows, None)) is None:
        return
    rows = chain([first], rows)
    if kind == "rankings" and first.has(*trec.PASSAGE) and first.has("score", "rank"):
        yield from starmap(Entry, trec.read_ranked_rows(rows, run))
    elif kind == "nuggets" and first.has("importance"):
        yield from starmap(Entry, trec_rag.read_nugget_rows(rows))
    else:
        if kind == "answers":
            warn_of_unused_columns(first)
        for row in rows:
            in_passing, is_tabled = (
                kind == "answers" or row.has("candidates"),
                kind == "answers" and not is_submission(row),
            )
            for record in _read_row(row, kind, run, known):
                yield Entry(row.place, record, in_passing, is_tabled)


def _read_row(row: Row, kind: Kind, run: str, known: Known) -> Iterator[Record]:
    is_about_judging = kind in ("nuggets", "labels")
    if row.has("candidates") and kind in ("topics", "passages", "rankings"):
        yield from topics_and_passages.read_request(row, run)
    elif kind == "topics":
        yield topics_and_passages.read_topic(row, known.topic_ids)
    elif kind == "passages":
        yield topics_and_passages.read_passage(row)
    elif kind == "answers":
        yield from read_answer(row, run, known)
    elif kind == "labels" and row.has("item"):
        if not (task := known.task(row.id(["item"]))):
            raise row.error(
                f"this study drew no item {row.id(['item'])}. Add the sheet to the study that wrote it."
            )
        if outcome := read_label(row, task[0]):
            yield ImportedLabel(task[0].name, task[1], {}, outcome, task[2])
    elif is_about_judging and row.has("nuggets"):
        nuggets, is_assignment = trec_rag.read_nuggets(row), trec_rag.is_assignment(row)
        yield Implied(nuggets) if is_assignment else nuggets
        if is_assignment and kind == "labels":
            yield from trec_rag.read_assignments(row, run)
    elif kind == "labels" and row.has("sentences"):
        yield from trec_rag.read_support(row, run)
    elif kind == "labels" and row.has(*trec.PASSAGE) and row.has(*_QREL_GRADE):
        yield trec.qrel(row.place, row.id(trec.TOPIC), row.id(trec.PASSAGE), row.text(_QREL_GRADE))
    else:
        raise row.error(
            f"these fields ({some(row.written, 8)}) are those of no format of {kind}. "
            f"Check that the file belongs under --{kind}; docs/formats.md lists the formats."
        )
