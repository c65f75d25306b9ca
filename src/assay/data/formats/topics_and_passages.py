"""Topics and passages, and request files, which hold both along with a ranking."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from assay.data.formats.row import (
    ANSWER,
    ANSWERABLE,
    CONTEXTS,
    KEY,
    PASSAGE,
    PASSAGE_ID,
    QUESTION,
    TOPIC_ID,
    Row,
    column_name,
)
from assay.data.formats.trec import finite_score
from assay.progress import log
from assay.records import Passage, Ranking, Topic, digest_of

_TOPIC_TEXT = (*QUESTION, "text", "title")
TOPIC_KEY = ("references", *KEY, "gold", "answers", "answer")
# Beside a question, a column named `topic` is its subject.
_NO_FACET = {
    *TOPIC_ID,
    *_TOPIC_TEXT,
    *TOPIC_KEY,
    *ANSWER,
    *CONTEXTS,
    *ANSWERABLE,
    "domain",
    "origin",
    "drafted_from",
    "",
} - {"topic"}
_IS_ANSWERABLE: dict[str, bool | None] = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "answerable", "partial", "partly"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0", "unanswerable", "not answerable"), False),
    **dict.fromkeys(("", "nan", "none", "null", "n/a", "na", "unknown", "underspecified"), None),
}
_DATE = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?(?!\d)")
_IN_ONE_CELL = re.compile(r"(?:Question|Q):\s*(.+?)\s+(?:Answer|A):(.*)", re.DOTALL)


def read_topic(row: Row, known: Mapping[str, str]) -> Topic:
    """Columns that mean nothing else are the topic's facets. `known` maps questions' digests to ids."""
    if row.has("draft") and row.has("decision"):
        raise row.error("this is a sheet of drafted questions. Give it to `assay questions STUDY --review`.")
    question = row.needed_text(_TOPIC_TEXT)
    keys = read_keys(row, TOPIC_KEY)
    if not keys and (both := _IN_ONE_CELL.fullmatch(question)):
        question, keys = both[1], tuple(filter(None, [both[2].strip()]))
    facets = row.written.get("facets")
    columns = facets if isinstance(facets, dict) else row.written
    return Topic(
        id_of_topic(row, question, known),
        question,
        keys,
        {
            name: text
            for name, value in columns.items()
            if column_name(name) not in (*_NO_FACET, row.find(_TOPIC_TEXT)[0])
            and isinstance(value, str | int | float)
            if (text := row.as_text(name, value).strip())
        },
        row.text(["domain"]).strip(),
        row.text(["origin"]).strip(),
        read_answerable(row),
        tuple(row.as_id("drafted_from", name) for name in row.list(["drafted_from"])),
    )


def read_answerable(row: Row) -> bool | None:
    """None where the row does not say."""
    written = row.text(ANSWERABLE).strip()
    if written.lower() not in _IS_ANSWERABLE:
        raise row.error(
            f"`{row.find(ANSWERABLE)[0]}` is {written!r:.40}. Write yes or no, or leave it empty."
        )
    return _IS_ANSWERABLE[written.lower()]


def id_of_topic(row: Row, question: str, known: Mapping[str, str]) -> str:
    """The row's own id; else that of the topic with this question; else one made from the question."""
    if row.has(*TOPIC_ID):
        return row.id(TOPIC_ID)
    return known.get(digest := digest_of(question)) or f"q-{digest[:8]}"


def read_keys(row: Row, names: tuple[str, ...]) -> tuple[str, ...]:
    name, value = row.find(names)
    keys = row.list(names) if name.endswith("s") or not isinstance(value, str) else [value]
    return tuple(filter(None, (row.as_text(name, key).strip() for key in keys)))


def read_passage(row: Row) -> Passage:
    row.require(PASSAGE)
    return Passage(row.id(PASSAGE_ID), row.text(PASSAGE), row.text(["title"]), row.text(["url"]), _date(row))


def _date(row: Row) -> str:
    written = row.text(["date", "published", "updated", "year"]).strip()
    if found := _DATE.match(written):
        return "-".join(part.zfill(2) for part in found.groups() if part)
    if written:
        log.warning(f"{row.place}: the date {written!r:.30} is left out. Write it like 2021-03-09, or 2021.")
    return ""


def context_passage(row: Row, context: Any) -> Passage:
    """A passage that is given in place. Without an id it is named by its text, so equal ones are one."""
    inner = Row(row.place, context if isinstance(context, dict) else {"text": context})
    text = inner.text((*PASSAGE, "page_content"))
    if isinstance(context, dict):
        inner.require((*PASSAGE, "page_content"))
    name = inner.id(PASSAGE_ID) if inner.text(PASSAGE_ID) else made_up_id(text)
    return Passage(name, text, inner.text(["title"]), inner.text(["url"]), _date(inner))


def made_up_id(text: str) -> str:
    return f"p-{digest_of(text)[:12]}"


def read_request(row: Row, run: str) -> Iterator[Topic | Passage | Ranking]:
    query = row.as_row("query", row.values.get("query"))
    topic = Topic(query.id(TOPIC_ID), query.needed_text(_TOPIC_TEXT))
    yield topic
    scores: dict[str, str] = {}
    for candidate in row.rows(["candidates"]):
        name = candidate.id(PASSAGE_ID)
        if name in scores:
            raise row.error(f"passage {name} is a candidate twice. Remove one.")
        scores[name] = candidate.text(["score"])
        if (document := candidate.values.get("doc")) is not None:
            written = document if isinstance(document, dict) else {"text": document}
            yield read_passage(Row(row.place, written | {"pid": name}))
    # The list's own order counts: rerankers reorder it and leave the first stage's scores in place.
    numbers = tuple(finite_score(row.place, score) for score in scores.values() if score)
    yield Ranking(run, topic.id, tuple(scores), numbers if len(numbers) == len(scores) else ())


def topic_row(topic: Topic) -> dict[str, Any]:
    row = {"id": topic.id, "title": topic.question, "references": topic.references, "facets": topic.facets}
    row |= {"domain": topic.domain, "origin": topic.origin, "drafted_from": topic.sources}
    marked = {} if topic.answerable is None else {"answerable": topic.answerable}
    return {name: value for name, value in row.items() if value} | marked


def passage_row(passage: Passage) -> dict[str, Any]:
    about = {
        name: value
        for name, value in (("title", passage.title), ("url", passage.url), ("date", passage.date))
        if value
    }
    return {"docid": passage.id, **about, "segment": passage.text}
