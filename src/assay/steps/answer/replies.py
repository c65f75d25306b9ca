"""Convert a system's output into an answer with citations."""

import re
from collections.abc import Sequence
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
from assay.data.store.database import Database
from assay.data.store.tables import PASSAGES
from assay.errors import AssayError, Place
from assay.progress import log
from assay.records import Answer, Failure, Passage, RunOrigin, Sentence, well_formed
from assay.steps.answer.protocol import AnswerTask, SystemOutput
from assay.text.citations import cited_sentences, uncited_sentences
from assay.text.responses import without_thinking
from assay.text.terms import terms
from assay.wording import argument, some

_REPLY_FIELDS = (*ANSWER_FIELDS, "messages", *USAGE_COLUMNS)
_REPLY_COLUMNS = {
    name: ANSWER_COLUMNS[name] for name in _REPLY_FIELDS if name not in ("as_written", "latency")
}


class SystemAnswer(NamedTuple):
    answer: Answer
    passages: Sequence[Passage] = ()  # that the system retrieved itself


def answer_of(
    db: Database, origin: RunOrigin, task: AnswerTask, output: SystemOutput
) -> SystemAnswer | Failure:
    """Parse a system's output. Under the `attribute` setting, each uncited sentence cites the passage most like it."""
    if isinstance(output, Failure):
        return output
    run, ranked = origin.run, task.passages or ()
    if isinstance(output, dict):
        if reported := error_in(output.get("error")):
            return Failure("error", f"The system gave an error: {well_formed(reported)[:300]}")
        try:
            answer, retrieved = _read(db, run, task, output)
        except AssayError as error:
            return Failure("unreadable", str(error))
    elif len(output) > MAX_TEXT_CHARS:
        return Failure("too long", f"The answer is over {MAX_TEXT_CHARS:,} characters long.")
    elif task.passages is None:
        written = well_formed(output)
        return SystemAnswer(Answer(run, task.topic, tuple(uncited_sentences(written))).written_as(written))
    else:
        cited = _cited(task.topic, without_thinking(well_formed(output)), ranked)
        answer = Answer(run, task.topic, tuple(cited), tuple(passage.id for passage in ranked))
        answer, retrieved = answer.written_as(well_formed(output)), []
    if answer.invented_citations:
        markers = some(answer.invented_citations)
        log.warning(f"Topic {task.topic}: {markers} points to no passage, and counts as unsupported.")
    if origin.settings["attribute"]:
        passages = [(passage.id, set(terms(passage.text))) for passage in (*ranked, *retrieved)]
        answer = replace(answer, sentences=tuple(_attributed(each, passages) for each in answer.sentences))
    return SystemAnswer(answer, retrieved)


def _read(db: Database, run: str, task: AnswerTask, output: dict[str, Any]) -> SystemAnswer:
    """Read the output as a row of a table of answers, ignoring any fields that would name another topic."""
    has_text = any(isinstance(output.get(name), str) for name in ANSWER)
    # The reply may be a message, a graph's state or an API's whole response.
    messages = None if has_text else reply_in(output)
    if messages:
        output = {name: value for name, value in output.items() if name != "output"} | {"answer": messages}
    row = Row(Place(f"The reply to topic {task.topic}"), output)
    columns = Columns([row], _REPLY_COLUMNS, {"answer": "answer"} if "answer" in output else {})
    if "answer" not in columns.chosen:
        raise row.error(
            f"there is no `answer` field (the fields are: {some(output) or 'none'}). Add or rename one."
        )
    [usage], [parsed] = read_usage(columns), columns.rows
    written = {name: parsed.values[name] for name in ANSWER_FIELDS if name in parsed.values}
    if task.passages and written.keys() <= {"answer", "steps"}:
        written["references"] = [passage.id for passage in task.passages]
    trace = None if "steps" in written else messages_in(parsed.values.get("messages"))
    if trace:
        written["steps"] = steps_in(trace)
    ranked = {passage.id: passage for passage in task.passages or ()}
    known = Lookups(TopicIndex(), passage=lambda id: ranked.get(id) or PASSAGES.get(db, id))
    versions = {name: text for name, text in columns.others[0].items() if names_a_version(name)}
    stub = Answer(run, task.topic, (), usage=usage, columns=versions)
    answer, records = read_answer(Row(row.place, written), stub, known)
    return SystemAnswer(answer, [record for record in records if isinstance(record, Passage)])


def _cited(topic: str, text: str, passages: Sequence[Passage]) -> list[Sentence]:
    sentences = cited_sentences(text, [source_of(passage) for passage in passages])
    if re.fullmatch(r"[\s.,]*(?:\[[\d, -]+\][\s.,]*)+", text):
        remedy = f"Try {argument('attribute', True)}."
        log.warning(f"Topic {topic}: the reply holds only markers, and stays as text. {remedy}")
    return sentences


def _attributed(sentence: Sentence, passages: Sequence[tuple[str, set[str]]]) -> Sentence:
    """Make an uncited sentence cite the passage, given as (id, terms), that shares the most terms with it."""
    own_terms = set(terms(sentence.text))
    shared = [len(own_terms & passage_terms) for _, passage_terms in passages]
    if sentence.citations or sentence.is_heading or not any(shared):
        return sentence
    return replace(sentence, citations=(passages[shared.index(max(shared))][0],))
