"""Reads and writes single topics and passages, and reads request files, which hold both with a ranking."""

import math
import re
from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins

from assay.data.formats.column_names import PASSAGE, PASSAGE_ID, QUESTION, TOPIC_ID, Names, column_argument
from assay.data.formats.messages import message_rows
from assay.data.formats.nested import unwrapped
from assay.data.formats.row import Row
from assay.data.formats.topic_index import TopicIndex
from assay.data.formats.track.trec import finite_score
from assay.progress import warn_of_row
from assay.records import Passage, Ranking, Topic, digest_of
from assay.wording import some

_YES_OR_NO: dict[str, bool | None] = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "answerable", "partial", "partly"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0", "unanswerable", "not answerable"), False),
    **dict.fromkeys(("", "nan", "none", "null", "n/a", "na", "unknown", "underspecified"), None),
}
_DATE = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?(?!\d)")


def read_yes_or_no(row: Row, names: Names) -> bool | None:
    """Read a yes or a no in any usual spelling. Return None if the row does not say."""
    written = row.unformatted(names).strip()
    if written.lower() not in _YES_OR_NO:
        raise row.error(f"`{row.find(names)[0]}` is {written!r:.40}. Write yes or no, or leave it empty.")
    return _YES_OR_NO[written.lower()]


def read_references(row: Row, names: Names) -> tuple[str, ...]:
    """Read reference answers. A list holds alternatives, and so does a list that is alone inside another."""
    name, value = row.find(names)
    entries = row.list(names) if name.endswith("s") or not isinstance(value, str) else [value]
    entries = entries[0] if len(entries) == 1 and isinstance(entries[0], list) else entries
    return tuple(dict.fromkeys(filter(None, (row.as_text(name, entry).strip() for entry in entries))))


def read_passage(row: Row) -> Passage:
    document = unwrapped(row.written)
    if (row if document is row.written else Row(row.place, document)).has("page_content"):
        return context_passage(row, document)  # LangChain's documents need no id
    if row.has("doc") and not row.has(*PASSAGE):  # as Pyserini's API gives a document
        return passage_named(row, row.id(PASSAGE_ID), row.values["doc"])
    row.require(PASSAGE)
    return _passage(row, row.id(PASSAGE_ID))


def passage_named(row: Row, id: str, document: Any) -> Passage:
    """Return the passage with this id. `document` is its text, or an object that holds its text."""
    inner = Row(row.place, document if isinstance(document, dict) else {"text": document})
    inner.require(PASSAGE)
    return _passage(inner, id)


def context_passage(row: Row, context: Any) -> Passage:
    """Read a passage that is given within a row. If it has no id, one is generated from its text."""
    if not isinstance(context, dict):
        text = row.as_text("text", context if context == context else None, math.inf)  # None for NaN
        return Passage(generated_id(text), text)
    inner = Row(row.place, context)
    id = inner.id(PASSAGE_ID) if inner.text(PASSAGE_ID) else ""
    if not (inner.has(*PASSAGE) or (id and inner.values.keys() <= {*PASSAGE_ID, "score"})):
        raise row.error(
            f"a context has no `text` (its fields are: {some(context, 10)}). "
            f"Say where it is, as in {column_argument('contexts', 'COLUMN.FIELD')}."
        )
    return _passage(inner, id)


def _passage(row: Row, id: str) -> Passage:
    text = row.text(PASSAGE, math.inf)  # a passage may be a whole document
    written = row.unformatted(["date", "published", "updated", "year"]).strip()
    found = _DATE.match(written)
    if written and not found:
        warn_of_row(row.place, f"the date {written!r:.30} is left out. Write it like 2021-03-09, or 2021.")
    date = "-".join(part.zfill(2) for part in found.groups() if part) if found else ""
    return Passage(id or generated_id(text), text, row.text(["title"]), row.text(["url"]), date)


def generated_id(text: str) -> str:
    return f"p-{digest_of(text)[:12]}"


def read_request(row: Row, run: str, topics: TopicIndex) -> Iterator[Topic | Passage | Ranking]:
    """Read a row with a `query` and its `candidates`."""
    query = row.as_row("query", row.values.get("query"))
    question = query.needed_text((*QUESTION, "text", "title"))
    ids = [query.id(TOPIC_ID)] if query.has(*TOPIC_ID) else topics.asking(question)
    topic = ids[0] if ids else topics.id_of(Topic("", question))
    yield Topic(topic, question)
    scores: dict[str, str] = {}
    for candidate in row.rows(["candidates"]):
        document = candidate.values.get("doc")
        has_id_inside = isinstance(document, dict) and not candidate.has(*PASSAGE_ID)
        id = (candidate.as_row("doc", document) if has_id_inside else candidate).id(PASSAGE_ID)
        if id in scores:
            raise row.error(f"passage {id} is a candidate twice. Remove one.")
        scores[id] = candidate.text(["score"])
        if document is not None:
            yield passage_named(row, id, document)
    # The list's own order counts, since rerankers reorder it and leave the first stage's scores in place.
    numbers = tuple(finite_score(row.place, score) for score in scores.values() if score)
    yield Ranking(run, topic, tuple(scores), numbers if len(numbers) == len(scores) else ())


def topic_row(topic: Topic) -> dict[str, Any]:
    row = {"id": topic.id, "title": topic.question, "references": topic.references, "facets": topic.facets}
    row |= {"domain": topic.domain, "origin": topic.origin, "drafted_from": topic.sources}
    conversation = {"history": message_rows(topic.history), "conversation_id": topic.conversation}
    return {name: value for name, value in (row | conversation).items() if value} | expectation_columns(topic)


def expectation_columns(topic: Topic) -> dict[str, Any]:
    """Return the columns that say whether a topic is answerable, and that give its checks and expected tools."""
    columns: dict[str, Any] = {} if topic.answerable is None else {"answerable": topic.answerable}
    for check in topic.checks:
        columns[check.kind] = check.kind == "is_json" or [*columns.get(check.kind, ()), check.value]
    if topic.expected_tools:
        columns["expected_tools"] = to_builtins(list(topic.expected_tools))
    return columns


def passage_row(passage: Passage) -> dict[str, Any]:
    about = {"title": passage.title, "url": passage.url, "date": passage.date}
    return {
        "docid": passage.id,
        **{name: text for name, text in about.items() if text},
        "segment": passage.text,
    }
