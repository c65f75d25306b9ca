"""Reads tables with a row for each question, or a row for each question and system."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from assay.data.formats import column_names as names
from assay.data.formats.answers import Lookups, Retrieved, read_answer
from assay.data.formats.column_names import CALL_ERROR, SHEET, TASK, Names, column_argument, column_name
from assay.data.formats.messages import reply_text
from assay.data.formats.profiles import apply_profile
from assay.data.formats.row import Row
from assay.data.formats.steps import read_expected_tools
from assay.data.formats.tables.calls import read_errors, read_usage
from assay.data.formats.tables.cell_values import decode_cells, read_checks, reference_answers
from assay.data.formats.tables.columns import Columns
from assay.data.formats.tables.facets import TOPIC_FIELDS, facet_name, find_facets, report_topic_columns
from assay.data.formats.tables.turns import Turn, read_turns
from assay.data.formats.topic_index import ROW_ID, TopicIndex
from assay.data.formats.topics_and_passages import read_yes_or_no
from assay.errors import Place
from assay.progress import log, warn_of_row
from assay.records import Answer, Implied, ImportedLabel, ItemId, Label, Topic, Usage
from assay.text.citations import uncited_sentences
from assay.wording import call, counted, some

Paths = Mapping[str, str]  # the column that has each meaning

_USUAL_NAMES = chain(*(names.TOPIC_COLUMNS[meaning] for meaning in ("id", "question", "ground_truth")))
_NOT_FACETS = {*TOPIC_FIELDS, *names.ANSWER, *names.CONTEXTS, *_USUAL_NAMES} - {"topic"}
_QUESTION_AND_ANSWER = re.compile(r"(?:Question|Q):\s*(.+?)\s+(?:Answer|A):(.*)", re.DOTALL)


def _read_columns(
    rows: Sequence[Row], meanings: Mapping[str, Names], named: Paths
) -> tuple[Sequence[Row], Columns]:
    rows, paths = apply_profile(rows, meanings)
    columns = Columns(rows, meanings, paths | dict(named))
    decode_cells(columns, rows)
    return rows, columns


def read_topics(rows: Sequence[Row], lookups: Lookups, named: Paths) -> Iterator[tuple[Place, Topic]]:
    """Read a table of topics. Every column that has no other meaning is a facet."""
    if rows[0].has("draft") and rows[0].has("decision"):
        review = call("review_questions", sheet="SHEET")
        raise rows[0].error(f"this is a sheet of drafted questions. Give it to {review}.")
    rows, columns = _read_columns(rows, names.TOPIC_COLUMNS, named)
    references = reference_answers(columns)
    turns = read_turns(columns, [""] * len(rows), ["".join(each[:1]) for each in references], lookups.topics)
    _require_questions(columns, turns)
    facets = {path: facet_name(path) for path in columns.paths if column_name(path) not in _NOT_FACETS}
    for at, (written, row, turn) in enumerate(zip(rows, columns.rows, turns, strict=True)):
        question, answers = turn.question, references[at] or tuple(filter(None, [turn.reply]))
        if not answers and (both := _QUESTION_AND_ANSWER.fullmatch(question)):
            question, answers = both[1], tuple(filter(None, [both[2].strip()]))
        if written.has("request_id"):  # in AutoJudge's requests, the title may be only a few words
            rest = (written.text([name]).strip() for name in ("background", "problem_statement"))
            question = "\n\n".join(dict.fromkeys(filter(None, [question, *rest])))
        topic = replace(
            topic_of(row, turn._replace(question=question), answers),
            facets={facets[path]: text for path, text in columns.others[at].items() if path in facets},
            domain=written.text(["domain"]).strip(),
            origin=written.text(["origin"]).strip(),
            sources=written.ids("drafted_from"),
        )
        id = row.id(["id"]) if row.has("id") else turn.id or lookups.topics.id_of(topic)
        yield row.place, replace(topic, id=id)
    report_topic_columns(columns, has_references=any(references) or any(turn.reply for turn in turns))


def topic_of(row: Row, turn: Turn, references: tuple[str, ...]) -> Topic:
    """Return what a row says about its topic, apart from the id and the facets."""
    topic = Topic("", turn.question, references, history=turn.history, conversation=turn.conversation)
    if not row.has("is_impossible", "answerable", "expected_tools", *names.CHECKS):
        return topic
    is_impossible = read_yes_or_no(row, ["is_impossible"])  # as SQuAD says it
    answerable = read_yes_or_no(row, ["answerable"]) if is_impossible is None else not is_impossible
    checks, tools = read_checks(row), read_expected_tools(row)
    return replace(topic, answerable=answerable, checks=checks, expected_tools=tools)


class AnswerRow(NamedTuple):
    """Holds a row of a table of answers before its answer's text and contexts are parsed."""

    row: Row  # has its values under their meanings
    topic: Topic  # has the row's own id, if the row has one
    answer: Answer  # has only the run, the usage and the other columns


def answer_stub(run: str, usage: Usage, error: str) -> Answer:
    return Answer(run, "", (), usage=usage, columns={CALL_ERROR: error} if error else {})


class AnswerTable:
    """Holds a table of answers whose columns have been read, but whose rows are not yet matched to topics."""

    def __init__(self, rows: Sequence[Row], default_run: str, lookups: Lookups, named: Paths) -> None:
        rows, columns = _read_columns(rows, names.ANSWER_COLUMNS, named)
        runs, references, usage = _runs(columns, default_run), reference_answers(columns), read_usage(columns)
        is_conversation = columns.chosen.keys() & {"conversation", "turn"}
        replies = [_plain_answer(row) if is_conversation else "" for row in columns.rows]
        turns = read_turns(columns, runs, replies, lookups.topics)
        if not any(turn.reply for turn in turns):
            columns.require("answer")
        if "id" not in columns.chosen:
            _require_questions(columns, turns)
        # A column that is merely called `id` may number the rows or the requests, and not the topics.
        id_name = column_name(columns.chosen.get("id", "id").rpartition(".")[2])
        self.has_topic_ids = "id" in columns.chosen and (id_name != "id" or "id" in columns.named)
        self.columns, self.rows = columns, list[AnswerRow]()
        for at, error in enumerate(read_errors(columns, rows)):
            row, turn = columns.rows[at], turns[at]
            if "answer" not in columns.chosen:
                row.values["answer"] = turn.messages or turn.reply
                if turn.reply is None and not error:
                    warn_of_row(
                        row.place,
                        "the last message is the user's, so the question has no answer and scores 0. "
                        "If the call failed, say so in a column `error`.",
                    )
            id = row.id(["id"]) if row.has("id") else turn.id
            topic = replace(topic_of(row, turn, references[at]), id=id)
            self.rows.append(AnswerRow(row, topic, answer_stub(runs[at], usage[at], error)))

    def topic_ids(self, topics: TopicIndex) -> list[str]:
        """Return the id of each row's topic. A row whose own id is different keeps that id in a column."""
        columns, given = self.columns, [row.topic for row in self.rows]
        if self.has_topic_ids:
            tasks = zip((others.get(TASK) for others in columns.others), given, strict=True)
            return [
                f"{task}/{topic.id}" if task and topics.is_taken(topic) else topic.id for task, topic in tasks
            ]
        ids = topics.resolve([(answer.run, topic) for _, topic, answer in self.rows])
        moved = [at for at, id in enumerate(ids) if given[at].id not in ("", id)]
        for at in moved:
            columns.others[at][ROW_ID] = given[at].id
        if moved and (name := columns.chosen.get("id")):
            log.warning(
                f"{columns.file}: `{name}` differs between rows that ask the same question, so it is taken as a row's "
                f"own id, and the question decided the topic of {counted(len(moved), 'row')}. If the column names "
                f"topics, give {column_argument('id', name)}."
            )
        return ids

    def completed(self, lookups: Lookups, ids: Sequence[str]) -> Iterator[AnswerRow]:
        """Yield the rows with these topic ids, and with each other column as a facet or kept with the answer."""
        facets = find_facets(self.columns, lookups.topics.topics, ids)
        # A facet with one value may as well describe the run, as `chunk_size` would, so the answer keeps it too.
        varying = {path for path in facets if len({row.get(path) for row in self.columns.others}) > 1}
        for (row, topic, answer), id, others in zip(self.rows, ids, self.columns.others, strict=True):
            values = {name: others[path] for path, name in facets.items() if path in others}
            kept = {path: text for path, text in others.items() if path not in varying} | answer.columns
            yield AnswerRow(row, replace(topic, id=id, facets=values), replace(answer, columns=kept))


def records_of(
    given: AnswerRow, lookups: Lookups
) -> Iterator[Topic | Implied | Retrieved | Answer | ImportedLabel]:
    """Yield a row's topic, its passages and their ranking, any qrels, and last its answer."""
    row, topic, stub = given
    topics = lookups.topics.topics
    if question := topic.question or topics.get(topic.id, topic).question:
        yield replace(topic, question=question, from_answers=True)
    if topic.question:
        yield Implied(Topic(topic.id, topic.question))
    if CALL_ERROR in stub.columns:
        row.values.setdefault("answer", None)
    answer, retrieved = read_answer(row, replace(stub, topic=topic.id), lookups)
    yield from retrieved
    if relevant := row.ids("relevant_ids"):
        for id in dict.fromkeys((*relevant, *answer.references)):
            grade = Label(3 if id in relevant else 0)
            yield ImportedLabel(lookups.relevance, ItemId(topic.id, passage=id), {}, grade)
    stored = topics.get(topic.id, topic)
    has_own_history = topic.history != stored.history and len(topic.history) >= len(stored.user_turns) - 1
    yield replace(answer, history=topic.history) if has_own_history else answer


def _require_questions(columns: Columns, turns: Sequence[Turn]) -> None:
    if "messages" not in columns.chosen:
        columns.require("question")
    for row, turn in zip(columns.rows, turns, strict=True):
        if not turn.question:
            name = columns.chosen.get("question") or columns.chosen["messages"]
            raise row.error(f"`{name}` is empty, or asks nothing. Fill it in, or remove the row.")


def _plain_answer(row: Row) -> str:
    """Return a row's answer as it appears in the history of a later turn."""
    body = row.values.get("answer")
    text = reply_text(body) or (row.text(["answer"]) if isinstance(body, str | int | float) else "")
    return Answer("", "", tuple(uncited_sentences(text))).text


def _runs(columns: Columns, default_run: str) -> list[str]:
    if "system" in columns.chosen:
        return [row.id(["system"]) if row.has("system") else default_run for row in columns.rows]
    questions = [(row.text(["id"]), str(row.values.get("question"))) for row in columns.rows]
    sheets = [others.get(SHEET, "") for others in columns.others]
    if len(set(zip(sheets, questions, strict=True))) > len(set(questions)):  # the sheets share questions
        log.info(f"{columns.file}: each sheet is a run: {some(dict.fromkeys(sheets))}.")
        return [others.pop(SHEET) for others in columns.others]
    return [default_run] * len(columns.rows)
