"""Answers: the track's submissions, plain text with markers, and a table's row."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from assay.data.formats.column_names import ANSWER, CONTEXTS, QUESTION, REFERENCE, TOPIC_ID, column_name
from assay.data.formats.messages import remarks_and_answer, reply_in
from assay.data.formats.row import Row, unwrapped
from assay.data.formats.steps import read_steps
from assay.data.formats.topic_index import TopicIndex
from assay.data.formats.topics_and_passages import context_passage, made_up_id, passage_named
from assay.data.formats.track.submissions import cited_passages
from assay.errors import Place
from assay.progress import warn_of_row
from assay.records import Answer, Implied, ItemId, Passage, Ranking, Sentence, Topic, digest_of, is_blank
from assay.rubrics import Rubric
from assay.text.citations import cited_sentences, uncited_sentences
from assay.text.citations.markers import file_cited_in, unreadable_marker_in
from assay.text.citations.source_lists import closing_sources
from assay.text.citations.sources import Source, Sources
from assay.text.urls import URL

REMARKS = "remarks before calls"  # the column that keeps what an agent said on the way to its answer
ANSWER_FIELDS = ("answer", "as_written", "contexts", "references", "steps")

_SOURCE_LINE = re.compile(r"^\[(\d{1,4})\]:?[ \t]+(\S.*)$", re.MULTILINE)
_IN_A_SUBMISSION = tuple(name for name in QUESTION if name != "prompt")  # there that is the system's own
_IDENTITY = ("run_id", *TOPIC_ID, *_IN_A_SUBMISSION)
_FROM_DEEPEVAL = re.compile(r"deepeval_source=(?P<source>.*?),deepeval_context=(?P<text>.*)", re.DOTALL)
_FILE_KEYS = ("source", "file", "file_name", "filename", "file_path", "filepath", "title")
_ADDRESS_KEYS = ("url", "uri", "link", "href", "source_url", "source_uri")


class Lookups(NamedTuple):
    """What has been read so far, and gives meaning to a row that is not complete in itself."""

    topics: TopicIndex
    ranking: Callable[[str, str], Ranking | None] = lambda run, topic: None
    # A sheet's item, with its digest.
    task: Callable[[str], tuple[Rubric, ItemId, str] | None] = lambda id: None
    passage: Callable[[str], Passage | None] = lambda id: None
    rubrics: Sequence[Rubric] = ()  # those with one item for each answer
    # The topic of an answer whose row had an id of its own.
    row_topic: Callable[[str, str], str | None] = lambda run, id: None
    relevance: str = "relevance"  # the rubric that qrels are labels of
    is_log: bool = False


def read_answer(row: Row, file_run: str, known: Lookups) -> Iterator[Implied | Passage | Ranking | Answer]:
    """The answer comes last."""
    metadata = row.values.get("metadata")
    who = Row(row.place, {**row.written, **metadata}) if isinstance(metadata, dict) else row
    row.require((*ANSWER, "text"))
    asked = _IN_A_SUBMISSION if who.has("narrative_id") else QUESTION
    question = who.text(asked).strip() if who.has(*TOPIC_ID) else who.needed_text(QUESTION)
    topic = who.id(TOPIC_ID) if who.has(*TOPIC_ID) else known.topics.id_of(Topic("", question))
    run = who.run(file_run)
    if question:
        yield Implied(Topic(topic, question))
    yield from map(Implied, _carried_passages(row))
    name, body = row.find((*ANSWER, "text"))
    contexts, searches = _contexts_and_searches(row)
    steps, remarks = read_steps(row, row.find(["steps"])[1] or searches or row.values.get("steps")), ""
    if reply := reply_in(body):
        remarks, body = remarks_and_answer(reply)
        steps = read_steps(row, reply) if steps is None else steps
    if isinstance(body, list) and not row.has("references") and all(isinstance(part, str) for part in body):
        body = " ".join(body)
    references = [row.as_id("references", entry) for entry in row.list(["references"])]
    brought = _Brought(row, known, may_rename=steps is not None or known.is_log)
    sources = brought.sources(contexts)
    found = [(step, brought.sources(results)) for step, results in steps or ()]
    # Numbered markers count in the searches' documents before the tools' results.
    searches_first = sorted(found, key=lambda pair: pair[0].kind != "search")
    results = (source for _, some in searches_first for source in some)
    listed_ids = {source.id for source in sources}
    sources += {source.id: source for source in results if source.id not in listed_ids}.values()
    if sources:
        references = (references if isinstance(body, list) else []) or [source.id for source in sources]
        yield from brought.passages
        yield Ranking(run, topic, tuple(dict.fromkeys(source.id for source in sources)))
    if isinstance(body, list):
        sentences = [_sentence(row, entry, references) for entry in body]
        row.as_text(name, " ".join(sentence.text for sentence in sentences))  # its length has a limit too
        references = references or list(dict.fromkeys(cited for s in sentences for cited in s.citations))
    else:
        text = row.as_text(name, body)
        if not sources and not row.has("references", *CONTEXTS):
            ranking = known.ranking(run, topic)
            text, references, listed = _own_sources(row, text, ranking.passages if ranking else (), known)
            yield from listed
        sentences = _marked_sentences(row, text, sources or _sources_named(references, known))
    about = Row(row.place, metadata).others(*_IDENTITY) if isinstance(metadata, dict) else ()
    columns = {REMARKS: row.as_text(name, remarks)} if remarks else {}
    answer = Answer(run, topic, tuple(sentences), tuple(references), columns=columns, metadata=about)
    if steps is not None:
        taken = (replace(step, passages=tuple(source.id for source in some)) for step, some in found)
        answer = replace(answer, steps=tuple(taken))
    written = "" if isinstance(body, list) else row.text(["as_written"]) or row.as_text(name, body)
    yield answer if isinstance(body, list) else answer.written_as(written)


class _Brought:
    """The passages that come with one answer."""

    def __init__(self, row: Row, known: Lookups, *, may_rename: bool) -> None:
        """Searches may number their results afresh, and a log outlasts edits, so there an id may have many texts."""
        self._row, self._known, self._may_rename = row, known, may_rename
        self._by_id: dict[str, Passage] = {}
        self._by_text: dict[str, Passage] = {}
        self.passages: list[Passage] = []

    def sources(self, contexts: Iterable[Any]) -> list[Source]:
        return [self._source(context_passage(self._row, context), _files_of(context)) for context in contexts]

    def _source(self, passage: Passage, names: list[str]) -> Source:
        is_named = passage.id != made_up_id(passage.text)
        held = (self._by_id.get(passage.id) or self._known.passage(passage.id)) if is_named else None
        if is_named and not passage.text:
            return source_of(held or passage, *names)
        if self._may_rename and held and digest_of(held.text) != digest_of(passage.text):
            names = [passage.id, *names]
            passage = replace(passage, id=f"{passage.id}~{digest_of(passage.text)[:8]}")
        elif self._may_rename and not is_named:
            passage = self._by_text.get(passage.text, passage)
        self._by_id[passage.id] = self._by_text[passage.text] = passage
        self.passages.append(passage)
        return source_of(passage, *names)


def _carried_passages(row: Row) -> Iterator[Passage]:
    """RAGDoll and AutoJudge keep the references' texts with the answer, by id."""
    for field in ("segments", "documents"):
        if isinstance(texts := row.values.get(field), dict):
            for name, document in texts.items():
                yield passage_named(row, row.as_id(field, name), document)


def is_submission(row: Row) -> bool:
    """In the track's formats an answer is a list of sentences, and no row holds contexts or a key."""
    body = row.find((*ANSWER, "text"))[1]
    if not isinstance(body, list) or row.has(*CONTEXTS, *REFERENCE) or reply_in(body):
        return False
    return row.has("references") or not body or not all(isinstance(part, str) for part in body)


def source_of(passage: Passage, *files: str) -> Source:
    """A passage as a marker may name it. An id that we made up is none that the system knows."""
    own_id = "" if passage.id == made_up_id(passage.text) else passage.id
    return Source(passage.id, tuple(filter(None, (own_id, passage.title, passage.url, *files))), passage.text)


def prose_rows(lines: Iterable[tuple[Place, str]], topics: Iterable[str]) -> Iterator[Row]:
    """Plain text: a line with a question or a topic's id, the answer, then lines of `[1] source`; repeated."""
    ids = set(topics)
    blocks: list[tuple[Place, list[str]]] = []
    in_sources = False
    for place, line in lines:
        if line.strip():
            was_in_sources, in_sources = in_sources, bool(_SOURCE_LINE.match(line))
            if not blocks or (was_in_sources and not in_sources) or line.strip() in ids:
                blocks.append((place, []))
        if blocks:
            blocks[-1][1].append(line)
    for place, (first, *rest) in blocks:
        if not (text := "\n".join(rest).strip()):
            raise place.error("no answer follows this line. Put the question first, and its answer below.")
        if not (first.strip() in ids or first.rstrip().endswith(("?", "？")) or _SOURCE_LINE.search(text)):
            raise place.error(
                "this is no header, question or topic id, so the format is unknown. See docs/formats.md."
            )
        yield Row(place, {"id" if first.strip() in ids else "question": first.strip(), "answer": text})


def answer_columns(answer: Answer, contexts: Sequence[Passage]) -> dict[str, str]:
    """Return a table's `answer`: the text as it was written, if that reads the same beside these contexts.

    It may not, as where it cites a file by name. Then `answer` has numbers for markers, and `as_written` the text.
    """
    if written := answer.original:
        sources = [source_of(passage) for passage in contexts]
        if (
            tuple(cited_sentences(written, sources) if sources else uncited_sentences(written))
            == answer.sentences
        ):
            return {"answer": written}
    numbers = {name: f"[{number}]" for number, name in reversed(list(enumerate(answer.references, 1)))}
    invented = f"[{len(answer.references) + 1}]"
    marked = tuple(
        replace(s, text=f"{s.text} {''.join(numbers.get(cited, invented) for cited in s.citations)}".rstrip())
        for s in answer.sentences
    )
    return {"answer": replace(answer, sentences=marked).text} | ({"as_written": written} if written else {})


def _sentence(row: Row, entry: Any, references: Sequence[str]) -> Sentence:
    sentence = Row(row.place, {"text": entry}) if isinstance(entry, str) else row.as_row("answer", entry)
    sentence.require(["text"])
    citations = sentence.values.get("citations")
    passages, faults = cited_passages([] if citations is None else citations, references)
    if faults:
        raise row.error(faults[0])
    ids = (row.as_id("citations", passage) for passage in passages)
    return Sentence(sentence.text(["text"]), tuple(dict.fromkeys(ids)))


def _contexts_and_searches(row: Row) -> tuple[list[Any], list[dict[str, Any]]]:
    """Return the contexts in one list, and a step for each group of them that one search found."""
    groups = [(entry, _group(entry)) for entry in row.list(CONTEXTS)]
    if groups and all(group and len(group) == 2 and _is_title(*group) for _, group in groups):
        raise row.error(
            "each context is a pair of a name and its text. Give objects with `title` and `text`."
        )
    contexts = [one for entry, group in groups for one in ([_context(entry)] if group is None else group)]
    while contexts and not contexts[-1]:
        contexts.pop()
    return contexts, [
        {"kind": "search", "input": entry["query"] if isinstance(entry, dict) else "", "result": results}
        for entry, results in groups
        if results is not None
    ]


def _group(entry: Any) -> list[Any] | None:
    """Return the results, if this is a list of them, or an object with `query` and such a list."""
    if isinstance(entry, dict) and "query" in entry:
        entry = next((entry[name] for name in ("results", "documents", "contexts") if name in entry), None)
    return list(map(_context, entry)) if isinstance(entry, list) and not _is_scored(entry) else None


def _is_title(first: Any, second: Any) -> bool:
    return isinstance(first, str) and (
        isinstance(second, list) or (" " not in first.strip() and " " in str(second))
    )


def _is_scored(entry: Any) -> bool:
    """A vector store gives each document with its score."""
    return isinstance(entry, list) and len(entry) == 2 and isinstance(entry[1], int | float)


def _context(entry: Any) -> Any:
    named = _FROM_DEEPEVAL.fullmatch(entry) if isinstance(entry, str) else None
    return named.groupdict() if named else unwrapped(entry[0] if _is_scored(entry) else entry)


def _files_of(context: Any) -> list[str]:
    """The names under which retrieval libraries keep a passage's file or address."""
    if not isinstance(context, dict):
        return []
    about = context | (context["metadata"] if isinstance(context.get("metadata"), dict) else {})
    keys = (*_FILE_KEYS, *_ADDRESS_KEYS)
    return [name for key, name in about.items() if column_name(key) in keys and isinstance(name, str)]


def _sources_named(ids: Iterable[str], known: Lookups) -> list[Source]:
    return [source_of(known.passage(id) or Passage(id, "")) for id in ids]


def _own_sources(
    row: Row, text: str, ranked: Sequence[str], known: Lookups
) -> tuple[str, list[str], list[Passage]]:
    """Return the text to read, the ids that its markers count in, and any passages that its closing lines hold.

    Those lines are the sources, unless they give addresses that can be checked against the `ranked` passages'.
    """
    body, entries = closing_sources(text)
    has_addresses = any(map(URL.search, entries.values()))
    if not entries or (has_addresses and Sources(_sources_named(ranked, known)).have_urls):
        return text, list(ranked), []
    if list(entries) != list(range(1, len(entries) + 1)):
        raise row.error("the sources under the answer are not numbered 1, 2, 3 and so on. Number them so.")
    passages = {source: context_passage(row, source) for source in entries.values() if " " in source}
    ids = [passages[source].id if source in passages else source for source in entries.values()]
    return body, ids, list(passages.values())


def _marked_sentences(row: Row, text: str, sources: Sequence[Source]) -> list[Sentence]:
    if is_blank(text):
        return []
    sentences = cited_sentences(text, sources)
    if sources and (file := file_cited_in(text)) and not Sources(sources).have_names:
        warn_of_row(
            row.place,
            f"{file} stays as text, since the contexts have no names. "
            'Write each as {"source": FILE, "text": TEXT}.',
        )
    if unreadable := unreadable_marker_in(text):
        warn_of_row(
            row.place,
            f"{unreadable} stays as text, since it does not say which context it means. "
            "Write such markers as [1], counting the contexts from 1.",
        )
    if sources or row.has("references", *CONTEXTS):
        return sentences
    if marker := next((cited for sentence in sentences for cited in sentence.citations), None):
        warn_of_row(
            row.place, f"{marker} stays as text, since the answer comes with no sources under `contexts`."
        )
    return uncited_sentences(text)
