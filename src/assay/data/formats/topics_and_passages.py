"""Topics and passages, and request files, which hold both along with a ranking."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins

from assay.data.formats.column_names import PASSAGE, PASSAGE_ID, TOPIC_COLUMNS, TOPIC_ID, Names
from assay.data.formats.messages import message_rows
from assay.data.formats.row import Row, unwrapped
from assay.data.formats.topic_index import TopicIndex
from assay.data.formats.track.trec import finite_score
from assay.progress import warn_of_row
from assay.records import Passage, Ranking, Topic, digest_of
from assay.wording import some

_IS_YES: dict[str, bool | None] = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "answerable", "partial", "partly"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0", "unanswerable", "not answerable"), False),
    **dict.fromkeys(("", "nan", "none", "null", "n/a", "na", "unknown", "underspecified"), None),
}
_DATE = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?(?!\d)")


def read_yes_or_no(row: Row, names: Names) -> bool | None:
    """Return None where the row does not say."""
    written = row.unformatted(names).strip()
    if written.lower() not in _IS_YES:
        raise row.error(f"`{row.find(names)[0]}` is {written!r:.40}. Write yes or no, or leave it empty.")
    return _IS_YES[written.lower()]


def read_references(row: Row, names: Names) -> tuple[str, ...]:
    """A list holds alternatives, and so does a list that is alone in another."""
    name, value = row.find(names)
    keys = row.list(names) if name.endswith("s") or not isinstance(value, str) else [value]
    keys = keys[0] if len(keys) == 1 and isinstance(keys[0], list) else keys
    return tuple(dict.fromkeys(filter(None, (row.as_text(name, key).strip() for key in keys))))


def read_passage(row: Row) -> Passage:
    if (document := Row(row.place, unwrapped(row.written))).has("page_content"):  # LangChain's need no id
        return context_passage(row, document.written)
    if row.has("doc") and not row.has(*PASSAGE):  # as Pyserini's API gives a document
        return passage_named(row, row.id(PASSAGE_ID), row.values["doc"])
    row.require(PASSAGE)
    return _passage(row.id(PASSAGE_ID), row)


def passage_named(row: Row, name: str, document: Any) -> Passage:
    """`document` is its text, or an object that holds that."""
    inner = Row(row.place, document if isinstance(document, dict) else {"text": document})
    inner.require(PASSAGE)
    return _passage(name, inner)


def _passage(name: str, row: Row) -> Passage:
    return Passage(name, row.whole_text(PASSAGE), row.text(["title"]), row.text(["url"]), _date(row))


def _date(row: Row) -> str:
    written = row.unformatted(["date", "published", "updated", "year"]).strip()
    if found := _DATE.match(written):
        return "-".join(part.zfill(2) for part in found.groups() if part)
    if written:
        warn_of_row(row.place, f"the date {written!r:.30} is left out. Write it like 2021-03-09, or 2021.")
    return ""


def context_passage(row: Row, context: Any) -> Passage:
    """A passage that is given in place. Without an id it is named by its text, so equal ones are one."""
    inner = Row(row.place, context if isinstance(context, dict) else {"text": context})
    is_only_named = inner.text(PASSAGE_ID) and inner.values.keys() <= {*PASSAGE_ID, "score"}
    if not (inner.has(*PASSAGE) or is_only_named):
        raise row.error(
            f"a context has no `text` (its fields are: {some(inner.written, 10)}). "
            "Say where it is, as in --column contexts=COLUMN.FIELD."
        )
    name = inner.id(PASSAGE_ID) if inner.text(PASSAGE_ID) else made_up_id(inner.whole_text(PASSAGE))
    return _passage(name, inner)


def made_up_id(text: str) -> str:
    return f"p-{digest_of(text)[:12]}"


def read_request(row: Row, run: str, topics: TopicIndex) -> Iterator[Topic | Passage | Ranking]:
    query = row.as_row("query", row.values.get("query"))
    question = query.needed_text(TOPIC_COLUMNS["question"])
    if query.has(*TOPIC_ID):
        yield (topic := Topic(query.id(TOPIC_ID), question))
    else:
        id = next(iter(topics.asking(question)), None) or topics.id_of(Topic("", question))
        yield (topic := Topic(id, question))
    scores: dict[str, str] = {}
    for candidate in row.rows(["candidates"]):
        document = candidate.values.get("doc")
        is_named_within = isinstance(document, dict) and not candidate.has(*PASSAGE_ID)
        name = (candidate.as_row("doc", document) if is_named_within else candidate).id(PASSAGE_ID)
        if name in scores:
            raise row.error(f"passage {name} is a candidate twice. Remove one.")
        scores[name] = candidate.text(["score"])
        if document is not None:
            yield passage_named(row, name, document)
    # The list's own order counts: rerankers reorder it and leave the first stage's scores in place.
    numbers = tuple(finite_score(row.place, score) for score in scores.values() if score)
    yield Ranking(run, topic.id, tuple(scores), numbers if len(numbers) == len(scores) else ())


def topic_row(topic: Topic) -> dict[str, Any]:
    row: dict[str, Any] = {"id": topic.id, "title": topic.question, "references": topic.references}
    row |= {
        "facets": topic.facets,
        "domain": topic.domain,
        "origin": topic.origin,
        "drafted_from": topic.sources,
    }
    row |= {"history": message_rows(topic.history), "conversation_id": topic.conversation}
    return {name: value for name, value in row.items() if value} | expectation_columns(topic)


def expectation_columns(topic: Topic) -> dict[str, Any]:
    """Return the columns that say whether the topic is answerable, and give its checks and expected tools."""
    columns: dict[str, Any] = {} if topic.answerable is None else {"answerable": topic.answerable}
    for check in topic.checks:
        columns[check.kind] = check.kind == "is_json" or [*columns.get(check.kind, ()), check.value]
    return columns | (
        {"expected_tools": to_builtins(list(topic.expected_tools))} if topic.expected_tools else {}
    )


def passage_row(passage: Passage) -> dict[str, Any]:
    about = {"title": passage.title, "url": passage.url, "date": passage.date}
    known = {name: text for name, text in about.items() if text}
    return {"docid": passage.id, **known, "segment": passage.text}
