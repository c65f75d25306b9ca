"""Tables with a row for each question, or for each question and system."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from assay.data.formats.answers import Known, read_answer
from assay.data.formats.columns import OF_ANSWERS, OF_TOPICS, Columns
from assay.data.formats.failed_calls import CALL_ERROR, read_errors
from assay.data.formats.other_columns import OF_A_TOPIC, facet_name, facets_in, tell_of_columns
from assay.data.formats.row import ANSWER, CONTEXTS, Row, column_name
from assay.data.formats.table_cells import keys_in, mend_cells
from assay.data.formats.topic_index import ROW_ID, Asked
from assay.data.formats.topics_and_passages import read_answerable
from assay.data.formats.turns import Turn, read_turns
from assay.data.formats.usage import read_usage
from assay.data.formats.workbooks import SHEET
from assay.errors import Place
from assay.progress import log
from assay.records import Answer, Implied, Passage, Ranking, Topic
from assay.text.cited import uncited_sentences
from assay.wording import counted, some

_OF_THE_ANSWER = ("answer", "as_written", "contexts", "references")
_IN_ONE_CELL = re.compile(r"(?:Question|Q):\s*(.+?)\s+(?:Answer|A):(.*)", re.DOTALL)


def read_topics(rows: Sequence[Row], known: Known, named: Mapping[str, str]) -> Iterator[tuple[Place, Topic]]:
    """Columns that mean nothing else are facets."""
    if rows[0].has("draft") and rows[0].has("decision"):
        raise rows[0].error(
            "this is a sheet of drafted questions. Give it to `assay questions STUDY --review`."
        )
    columns = Columns(rows, OF_TOPICS, named)
    keys = keys_in(columns)
    turns = read_turns(columns, [""] * len(rows), ["".join(own[:1]) for own in keys], known.topics)
    _require_questions(columns, turns)
    no_facets = {
        *OF_A_TOPIC,
        *ANSWER,
        *CONTEXTS,
        *OF_TOPICS["ground_truth"],
        *OF_TOPICS["id"],
        *OF_TOPICS["question"],
    } - {"topic"}
    for written, row, turn, own, others in zip(rows, columns.rows, turns, keys, columns.others, strict=True):
        question, own = turn.question, own or tuple(filter(None, [turn.reply]))
        if not own and (both := _IN_ONE_CELL.fullmatch(question)):
            question, own = both[1], tuple(filter(None, [both[2].strip()]))
        topic = Topic(
            "",
            _with_statement(question, written),
            own,
            {facet_name(path): text for path, text in others.items() if column_name(path) not in no_facets},
            written.text(["domain"]).strip(),
            written.text(["origin"]).strip(),
            read_answerable(row),
            tuple(written.as_id("drafted_from", name) for name in written.list(["drafted_from"])),
            turn.history,
            turn.conversation,
        )
        yield (
            row.place,
            replace(topic, id=row.id(["id"]) if row.has("id") else turn.id or known.topics.id_of(topic)),
        )
    if columns.named or any("." in paths[0] for paths in columns.chosen.values()):
        log.info(f"{columns.file}: {', '.join(columns.taken())}.")


def _with_statement(title: str, row: Row) -> str:
    """In AutoJudge's requests the title may be only a few words, and the question is what follows it."""
    more = (row.text([name]).strip() for name in ("background", "problem_statement"))
    return "\n\n".join(dict.fromkeys(filter(None, [title, *more]))) if row.has("request_id") else title


def read_answers(
    rows: Sequence[Row], run: str, known: Known, named: Mapping[str, str]
) -> Iterator[tuple[Place, Topic | Implied | Passage | Ranking | Answer]]:
    """`run` is for rows that name none."""
    columns = Columns(rows, OF_ANSWERS, named)
    mend_cells(columns, rows)
    runs, keys, usage = _runs(columns, run), keys_in(columns), read_usage(columns)
    turns = read_turns(columns, runs, [_plain_answer(columns, row) for row in columns.rows], known.topics)
    if "answer" not in columns.chosen and not any(turn.reply for turn in turns):
        columns.require("answer")
    if "id" not in columns.chosen:
        _require_questions(columns, turns)
    ids = _topic_ids(columns, known, runs, turns, keys)
    facets = facets_in(columns, known, ids)
    tell_of_columns(columns, facets, ids)
    errors = read_errors(columns, rows)
    _tell_of_silence(columns, turns, errors)
    for row, run, turn, id, own, used, others, error in zip(
        columns.rows, runs, turns, ids, keys, usage, columns.others, errors, strict=True
    ):
        held = known.topics.topics.get(id)
        if question := turn.question or (held and held.question):
            about = {facet_name(path): others[path] for path in facets if path in others}
            topic = Topic(id, question, own, about, answerable=read_answerable(row), from_answers=True)
            yield row.place, replace(topic, history=turn.history, conversation=turn.conversation)
        if turn.question:
            yield row.place, Implied(Topic(id, turn.question))
        body = {name: row.values[name] for name in _OF_THE_ANSWER if name in row.values}
        body = body if "answer" in columns.chosen else body | {"answer": turn.reply}
        body = {"answer": None} | body if error else body
        *brought, answer = read_answer(Row(row.place, body | {"id": id}), run, known)
        yield from ((row.place, record) for record in brought)
        assert isinstance(answer, Answer)
        topic = known.topics.topics.get(id, Topic(id, ""))
        has_own = turn.history != topic.history and len(turn.history) >= len(topic.user_turns) - 1
        kept = {path: text for path, text in others.items() if path not in facets}
        kept |= {CALL_ERROR: error} if error else {}
        yield row.place, replace(answer, history=turn.history if has_own else (), usage=used, columns=kept)


def _require_questions(columns: Columns, turns: Sequence[Turn]) -> None:
    if "messages" not in columns.chosen:
        columns.require("question")
    for row, turn in zip(columns.rows, turns, strict=True):
        if not turn.question:
            name = columns.name_of("question" if "question" in columns.chosen else "messages")
            raise row.error(f"`{name}` is empty, or asks nothing. Fill it in, or remove the row.")


def _plain_answer(columns: Columns, row: Row) -> str:
    """Needed only as part of a later turn's history."""
    text = row.values.get("answer")
    is_needed = columns.chosen.keys() & {"conversation", "turn"} and isinstance(text, str | int | float)
    return Answer("", "", tuple(uncited_sentences(row.text(["answer"])))).text if is_needed else ""


def _runs(columns: Columns, run: str) -> list[str]:
    if "system" in columns.chosen:
        return [row.id(["system"]) if row.has("system") else run for row in columns.rows]
    asked = [(row.text(["id"]), str(row.values.get("question"))) for row in columns.rows]
    sheets = [others.get(SHEET, "") for others in columns.others]
    if len(set(zip(sheets, asked, strict=True))) > len(set(asked)):  # the sheets answer the same questions
        log.info(f"{columns.file}: each sheet is a run: {some(dict.fromkeys(sheets))}.")
        return [others.pop(SHEET) for others in columns.others]
    return [run] * len(columns.rows)


def _topic_ids(
    columns: Columns,
    known: Known,
    runs: Sequence[str],
    turns: Sequence[Turn],
    keys: Sequence[tuple[str, ...]],
) -> list[str]:
    """A column that is only called `id` may number the rows, or the requests."""
    own = [
        row.id(["id"]) if row.has("id") else turn.id for row, turn in zip(columns.rows, turns, strict=True)
    ]
    name = columns.name_of("id") if "id" in columns.chosen else ""
    if "id" in columns.named or (name and column_name(name.rpartition(".")[2]) != "id"):
        return own
    rows = [
        Asked(run, id, turn.question, turn.history, key)
        for run, id, turn, key in zip(runs, own, turns, keys, strict=True)
    ]
    ids = known.topics.resolve(rows)
    moved = [at for at, id in enumerate(ids) if own[at] not in ("", id)]
    for at in moved:
        columns.others[at][ROW_ID] = own[at]
    if moved and name:
        log.warning(
            f"{columns.file}: `{name}` differs between rows that ask the same question, so it is taken for a row's own "
            f"id, and {counted(len(moved), 'row')} went by the question. If it names topics, give --column id={name}."
        )
    return ids


def _tell_of_silence(columns: Columns, turns: Sequence[Turn], errors: Sequence[str]) -> None:
    if "answer" in columns.chosen:
        return
    rows = zip(columns.rows, turns, errors, strict=True)
    if unanswered := [row for row, turn, error in rows if turn.reply is None and not error]:
        log.warning(
            f"{unanswered[0].place}: {counted(len(unanswered), 'row')} with messages that end with the user's, which "
            "is the question and has no answer. Each scores 0. If the call failed, say so in a column `error`."
        )
