"""Tables with a row for each question, or for each question and system."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from assay.data.formats.answers import ANSWER_FIELDS, Lookups, read_answer
from assay.data.formats.column_names import (
    ANSWER,
    ANSWER_COLUMNS,
    CALL_ERROR,
    CONTEXTS,
    TASK,
    TOPIC_COLUMNS,
    column_name,
)
from assay.data.formats.messages import reply_text
from assay.data.formats.profiles import by_profile
from assay.data.formats.readers.workbooks import SHEET
from assay.data.formats.row import Row
from assay.data.formats.steps import read_expected_tools
from assay.data.formats.tables.calls import read_errors, read_usage
from assay.data.formats.tables.cell_values import checks_in, decode_cells, keys_in
from assay.data.formats.tables.columns import Columns
from assay.data.formats.tables.facets import (
    OF_A_TOPIC,
    facet_name,
    facets_in,
    tell_of_columns,
    tell_of_topics,
)
from assay.data.formats.tables.turns import Turn, read_turns
from assay.data.formats.topic_index import ROW_ID, TopicIndex
from assay.data.formats.topics_and_passages import read_yes_or_no
from assay.errors import Place
from assay.progress import log, warn_of_row
from assay.records import Answer, Implied, ImportedLabel, ItemId, Label, Passage, Ranking, Topic, Usage
from assay.text.citations import uncited_sentences
from assay.wording import counted, some

_RIVALS = (name for meaning in ("id", "question", "ground_truth") for name in TOPIC_COLUMNS[meaning])
_NO_FACETS = {*OF_A_TOPIC, *ANSWER, *CONTEXTS, *_RIVALS} - {"topic"}
_IN_ONE_CELL = re.compile(r"(?:Question|Q):\s*(.+?)\s+(?:Answer|A):(.*)", re.DOTALL)


def read_topics(
    rows: Sequence[Row], known: Lookups, named: Mapping[str, str]
) -> Iterator[tuple[Place, Topic]]:
    """Columns that mean nothing else are facets."""
    if rows[0].has("draft") and rows[0].has("decision"):
        raise rows[0].error(
            "this is a sheet of drafted questions. Give it to `assay questions STUDY --review`."
        )
    rows, usual = by_profile(rows, TOPIC_COLUMNS)
    columns = Columns(rows, TOPIC_COLUMNS, usual | dict(named))
    decode_cells(columns, rows)
    keys = keys_in(columns)
    turns = read_turns(columns, [""] * len(rows), ["".join(own[:1]) for own in keys], known.topics)
    _require_questions(columns, turns)
    for written, row, turn, own, others in zip(rows, columns.rows, turns, keys, columns.others, strict=True):
        question, own = turn.question, own or tuple(filter(None, [turn.reply]))
        if not own and (both := _IN_ONE_CELL.fullmatch(question)):
            question, own = both[1], tuple(filter(None, [both[2].strip()]))
        topic = replace(
            topic_of(row, turn._replace(question=_with_statement(question, written)), own),
            facets={
                facet_name(path): text for path, text in others.items() if column_name(path) not in _NO_FACETS
            },
            domain=written.text(["domain"]).strip(),
            origin=written.text(["origin"]).strip(),
            sources=tuple(written.as_id("drafted_from", name) for name in written.list(["drafted_from"])),
        )
        id = row.id(["id"]) if row.has("id") else turn.id or known.topics.id_of(topic)
        yield row.place, replace(topic, id=id)
    tell_of_topics(columns, has_references=any(keys) or any(turn.reply for turn in turns))


def topic_of(row: Row, turn: Turn, keys: tuple[str, ...]) -> Topic:
    """Return what a row says of its topic, apart from the id and the facets."""
    topic = Topic("", turn.question, keys, history=turn.history, conversation=turn.conversation)
    is_impossible = read_yes_or_no(row, ["is_impossible"])  # as SQuAD says it
    answerable = read_yes_or_no(row, ["answerable"]) if is_impossible is None else not is_impossible
    return replace(
        topic, answerable=answerable, checks=checks_in(row), expected_tools=read_expected_tools(row)
    )


def _with_statement(title: str, row: Row) -> str:
    """In AutoJudge's requests the title may be only a few words, and the question is what follows it."""
    more = (row.text([name]).strip() for name in ("background", "problem_statement"))
    return "\n\n".join(dict.fromkeys(filter(None, [title, *more]))) if row.has("request_id") else title


class AnswerRow(NamedTuple):
    """A row whose answer is yet to be read. Its values are named by their meanings."""

    row: Row
    topic: Topic  # its id is the row's own, if it has one
    answer: Answer  # its run, usage and other columns


def answer_stub(run: str, usage: Usage, error: str) -> Answer:
    return Answer(run, "", (), usage=usage, columns={CALL_ERROR: error} if error else {})


class AnswerTable:
    def __init__(self, rows: Sequence[Row], run: str, known: Lookups, named: Mapping[str, str]) -> None:
        """`run` is for rows that name none."""
        rows, usual = by_profile(rows, ANSWER_COLUMNS)
        self.columns = columns = Columns(rows, ANSWER_COLUMNS, usual | dict(named))
        decode_cells(columns, rows)
        runs, keys, usage = _runs(columns, run), keys_in(columns), read_usage(columns)
        turns = read_turns(columns, runs, [_plain_answer(columns, row) for row in columns.rows], known.topics)
        if "answer" not in columns.chosen and not any(turn.reply for turn in turns):
            columns.require("answer")
        if "id" not in columns.chosen:
            _require_questions(columns, turns)
        # A column that is only called `id` may number the rows, or the requests.
        name = column_name(columns.chosen.get("id", ["id"])[0].rpartition(".")[2])
        self.has_topic_ids = "id" in columns.chosen and (name != "id" or "id" in columns.named)
        errors = read_errors(columns, rows)
        self.rows = []
        for row, run, turn, own, used, error in zip(
            columns.rows, runs, turns, keys, usage, errors, strict=True
        ):
            if "answer" not in columns.chosen:
                row.values["answer"] = turn.messages or turn.reply
            if "answer" not in columns.chosen and turn.reply is None and not error:
                warn_of_row(
                    row.place,
                    "the messages end with the user's, which is the question and has no answer. "
                    "It scores 0. If the call failed, say so in a column `error`.",
                )
            topic = replace(topic_of(row, turn, own), id=row.id(["id"]) if row.has("id") else turn.id)
            self.rows.append(AnswerRow(row, topic, answer_stub(run, used, error)))

    def completed(self, known: Lookups, ids: Sequence[str]) -> Iterator[AnswerRow]:
        """Yield the rows with these topics' ids, and with their other columns as facets or kept with the answer."""
        facets = facets_in(self.columns, known, ids)
        tell_of_columns(self.columns, facets, ids)
        # A facet with one value may as well describe the run, as `chunk_size` would, and so stays with it too.
        varying = {path for path in facets if len({row.get(path) for row in self.columns.others}) > 1}
        for (row, topic, answer), id, others in zip(self.rows, ids, self.columns.others, strict=True):
            about = {facet_name(path): others[path] for path in facets if path in others}
            kept = {path: text for path, text in others.items() if path not in varying}
            yield AnswerRow(
                row, replace(topic, id=id, facets=about), replace(answer, columns=kept | answer.columns)
            )

    def topic_ids(self, topics: TopicIndex) -> list[str]:
        """Return the id of each row's topic. Where that is not the row's own id, the row keeps its own as a column."""
        columns, own = self.columns, [topic.id for _, topic, _ in self.rows]
        name = columns.name_of("id") if "id" in columns.chosen else ""
        if self.has_topic_ids:
            asked = (
                (others.get(TASK), row.topic) for others, row in zip(columns.others, self.rows, strict=True)
            )
            return [
                f"{task}/{topic.id}" if task and topics.is_taken(topic) else topic.id for task, topic in asked
            ]
        ids = topics.resolve([(answer.run, topic) for _, topic, answer in self.rows])
        moved = [at for at, id in enumerate(ids) if own[at] not in ("", id)]
        for at in moved:
            columns.others[at][ROW_ID] = own[at]
        if moved and name:
            log.warning(
                f"{columns.file}: `{name}` differs between rows that ask the same question, so it is taken for a "
                f"row's own id, and {counted(len(moved), 'row')} went by the question. If it names topics, give "
                f"--column id={name}."
            )
        return ids


def records_of(
    given: AnswerRow, known: Lookups
) -> Iterator[Topic | Implied | Passage | Ranking | Answer | ImportedLabel]:
    row, topic, about = given
    held = known.topics.topics.get(topic.id)
    if question := topic.question or (held and held.question):
        yield replace(topic, question=question, from_answers=True)
    if topic.question:
        yield Implied(Topic(topic.id, topic.question))
    body = {name: row.values[name] for name in ANSWER_FIELDS if name in row.values}
    body = {"answer": None} | body if CALL_ERROR in about.columns else body
    *brought, answer = read_answer(Row(row.place, body | {"id": topic.id}), about.run, known)
    yield from brought
    assert isinstance(answer, Answer)
    if relevant := [row.as_id("relevant_ids", id) for id in row.list(["relevant_ids"])]:
        for id in dict.fromkeys((*relevant, *answer.references)):
            yield ImportedLabel(
                known.relevance, ItemId(topic.id, passage=id), {}, Label(3 if id in relevant else 0)
            )
    held = known.topics.topics.get(topic.id, topic)
    has_own = topic.history != held.history and len(topic.history) >= len(held.user_turns) - 1
    history = topic.history if has_own else ()
    yield replace(
        answer,
        history=history,
        usage=about.usage,
        columns=about.columns | answer.columns,
        request=about.request,
    )


def _require_questions(columns: Columns, turns: Sequence[Turn]) -> None:
    if "messages" not in columns.chosen:
        columns.require("question")
    for row, turn in zip(columns.rows, turns, strict=True):
        if not turn.question:
            name = columns.name_of("question" if "question" in columns.chosen else "messages")
            raise row.error(f"`{name}` is empty, or asks nothing. Fill it in, or remove the row.")


def _plain_answer(columns: Columns, row: Row) -> str:
    """Needed only as part of a later turn's history."""
    if not columns.chosen.keys() & {"conversation", "turn"}:
        return ""
    body = row.values.get("answer")
    text = reply_text(body) or (row.text(["answer"]) if isinstance(body, str | int | float) else "")
    return Answer("", "", tuple(uncited_sentences(text))).text


def _runs(columns: Columns, run: str) -> list[str]:
    if "system" in columns.chosen:
        return [row.id(["system"]) if row.has("system") else run for row in columns.rows]
    asked = [(row.text(["id"]), str(row.values.get("question"))) for row in columns.rows]
    sheets = [others.get(SHEET, "") for others in columns.others]
    if len(set(zip(sheets, asked, strict=True))) > len(set(asked)):  # the sheets answer the same questions
        log.info(f"{columns.file}: each sheet is a run: {some(dict.fromkeys(sheets))}.")
        return [others.pop(SHEET) for others in columns.others]
    return [run] * len(columns.rows)
