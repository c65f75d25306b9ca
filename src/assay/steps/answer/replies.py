"""From what a system gave to an answer with citations."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from assay.data.formats.answers import ANSWER_FIELDS, Lookups, read_answer, source_of
from assay.data.formats.column_names import ANSWER, ANSWER_COLUMNS
from assay.data.formats.messages import messages_in, reply_in
from assay.data.formats.row import MAX_TEXT_CHARS, Row
from assay.data.formats.steps import steps_in
from assay.data.formats.tables.calls import USAGE_COLUMNS, error_in, read_usage
from assay.data.formats.tables.columns import Columns
from assay.data.formats.tables.facets import names_a_version
from assay.data.formats.topic_index import TopicIndex
from assay.errors import AssayError, Place
from assay.progress import log
from assay.records import Answer, Failure, Passage, Sentence, well_formed
from assay.steps.answer.protocol import AnswerTask
from assay.text.citations import cited_sentences, uncited_sentences
from assay.text.responses import without_thinking
from assay.text.terms import terms
from assay.wording import some

Lookup = Callable[[str], Passage | None]  # finds a passage that the study holds

MOST_REFERENCES = 20  # the strictest of any year

_MEANINGS = (*ANSWER_FIELDS, "messages", *USAGE_COLUMNS)
_OF_A_REPLY = {name: ANSWER_COLUMNS[name] for name in _MEANINGS if name not in ("as_written", "latency")}


class Reply(NamedTuple):
    answer: Answer
    passages: Sequence[Passage] = ()  # that the system brought with it


def answer_of(
    run: str, task: AnswerTask, given: str | dict[str, Any], stored: Lookup, *, attribute: bool
) -> Reply | Failure:
    ranked = task.passages or ()
    if isinstance(given, dict):
        if reported := error_in(given.get("error")):
            return Failure("error", f"The system gave an error: {well_formed(reported)[:300]}")
        try:
            answer, brought = _read(run, task, given, stored)
        except AssayError as error:
            return Failure("unreadable", str(error))
    elif len(given) > MAX_TEXT_CHARS:
        return Failure("too long", f"The answer is over {MAX_TEXT_CHARS:,} characters long.")
    elif task.passages is None:
        written = well_formed(given)
        return Reply(Answer(run, task.topic, tuple(uncited_sentences(written))).written_as(written))
    else:
        cited = _cited(task.topic, without_thinking(well_formed(given)), ranked)
        answer = Answer(run, task.topic, tuple(cited), tuple(passage.id for passage in ranked))
        answer, brought = answer.written_as(well_formed(given)), []
    if answer.invented_citations:
        log.warning(
            f"Topic {task.topic}: {some(answer.invented_citations)} points to no passage, and counts as unsupported."
        )
    sentences = [_attributed(s, [*ranked, *brought]) if attribute else s for s in answer.sentences]
    return Reply(replace(answer, sentences=tuple(sentences)), brought)


def _read(run: str, task: AnswerTask, given: dict[str, Any], stored: Lookup) -> Reply:
    """As a row of a table, which has no say in what its topic is."""
    has_text = any(isinstance(given.get(name), str) for name in ANSWER)
    # The reply may be a message, a graph's state or an API's whole response.
    if not has_text and (messages := reply_in(given)):
        given = {name: value for name, value in given.items() if name != "output"} | {"answer": messages}
    row = Row(Place(f"The reply to topic {task.topic}"), given)
    columns = Columns([row], _OF_A_REPLY, {"answer": "answer"} if "answer" in given else {})
    if "answer" not in columns.chosen:
        raise row.error(
            f"there is no `answer` field (the fields are: {some(given) or 'none'}). Add or rename one."
        )
    [usage], [meant] = read_usage(columns), columns.rows
    written = {name: meant.values[name] for name in ANSWER_FIELDS if name in meant.values}
    if task.passages and written.keys() <= {"answer", "steps"}:
        written["references"] = [passage.id for passage in task.passages]
    if "steps" not in written and (messages := messages_in(meant.values.get("messages"))):
        written["steps"] = steps_in(messages)
    ranked = {passage.id: passage for passage in task.passages or ()}
    known = Lookups(TopicIndex(), passage=lambda id: ranked.get(id) or stored(id))
    *records, answer = read_answer(Row(row.place, written | {"id": task.topic}), run, known)
    assert isinstance(answer, Answer)
    about = {name: text for name, text in columns.others[0].items() if names_a_version(name)}
    answer = replace(answer, usage=usage, columns=about | answer.columns)
    return Reply(answer, [record for record in records if isinstance(record, Passage)])


def _cited(topic: str, text: str, passages: Sequence[Passage]) -> list[Sentence]:
    sentences = cited_sentences(text, [source_of(passage) for passage in passages])
    if re.fullmatch(r"[\s.,]*(?:\[[\d, -]+\][\s.,]*)+", text):
        log.warning(f"Topic {topic}: the reply holds only markers, and stays as text. Try --attribute.")
    return sentences


def _attributed(sentence: Sentence, passages: Sequence[Passage]) -> Sentence:
    """An uncited sentence cites the passage that has the most of its terms, if any has one."""
    shared = [len(set(terms(sentence.text)) & set(terms(passage.text))) for passage in passages]
    if sentence.citations or sentence.is_heading or not any(shared):
        return sentence
    return replace(sentence, citations=(passages[shared.index(max(shared))].id,))
