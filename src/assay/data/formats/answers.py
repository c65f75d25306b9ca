"""Reads one answer, with its citations, contexts and steps: from a table's row, a submission or plain text."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from assay.data.formats.column_names import ANSWER, CONTEXTS, QUESTION, REFERENCE, TOPIC_ID, column_name
from assay.data.formats.messages import remarks_and_answer, reply_in
from assay.data.formats.nested import first_of, unwrapped
from assay.data.formats.row import Row
from assay.data.formats.steps import RawStep, read_steps
from assay.data.formats.topic_index import TopicIndex
from assay.data.formats.topics_and_passages import context_passage, generated_id, passage_named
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

Retrieved = Passage | Ranking

REMARKS = "remarks before calls"  # the column that keeps what an agent said on the way to its answer
ANSWER_FIELDS = ("answer", "as_written", "contexts", "references", "steps")

_BODY = (*ANSWER, "text")
_SOURCE_LINE = re.compile(r"^\[(\d{1,4})\]:?[ \t]+(\S.*)$", re.MULTILINE)
_NARRATIVE = tuple(name for name in QUESTION if name != "prompt")  # a submission's `prompt` is the system's
_DEEPEVAL_CONTEXT = re.compile(r"deepeval_source=(?P<source>.*?),deepeval_context=(?P<text>.*)", re.DOTALL)
_FILE_FIELDS = ("source", "file", "file_name", "filename", "file_path", "filepath", "title")
_NAME_FIELDS = (*_FILE_FIELDS, "url", "uri", "link", "href", "source_url", "source_uri")


class Lookups(NamedTuple):
    """Looks up what the study holds and the import has read, for rows that are not complete in themselves."""

    topics: TopicIndex
    ranking: Callable[[str, str], Ranking | None] = lambda run, topic: None
    task: Callable[[str], tuple[Rubric, ItemId, str] | None] = lambda id: None  # a sheet's item and digest
    passage: Callable[[str], Passage | None] = lambda id: None
    rubrics: Sequence[Rubric] = ()  # those that have one item for each answer
    row_topic: Callable[[str, str], str | None] = lambda run, id: None  # for rows with ids of their own
    relevance: str = "relevance"  # the rubric that qrels are labels of
    is_log: bool = False


def is_submission(row: Row) -> bool:
    """Return whether a row is in one of the track's formats, in which an answer is a list of sentences."""
    body = row.value(_BODY)
    if not isinstance(body, list) or row.has(*CONTEXTS, *REFERENCE) or reply_in(body):
        return False
    return row.has("references") or not body or not all(isinstance(part, str) for part in body)


def read_submission(row: Row, default_run: str, lookups: Lookups) -> Iterator[Implied | Retrieved | Answer]:
    """Yield the question and the passages that a row of a submission carries, and last its answer."""
    metadata = row.values["metadata"] if isinstance(row.values.get("metadata"), dict) else {}
    about = Row(row.place, {**row.written, **metadata})
    if about.has(*TOPIC_ID):
        question = about.text(_NARRATIVE if about.has("narrative_id") else QUESTION).strip()
        topic = about.id(TOPIC_ID)
    else:
        question = about.needed_text(QUESTION)
        topic = lookups.topics.id_of(Topic("", question))
    others = Row(row.place, metadata).others("run_id", *TOPIC_ID, *_NARRATIVE)
    stub = Answer(about.run(default_run), topic, (), metadata=others)
    if question:
        yield Implied(Topic(topic, question))
    for field in ("segments", "documents"):  # RAGDoll and AutoJudge keep the passages' texts here, by id
        if isinstance(texts := row.values.get(field), dict):
            yield from (Implied(passage_named(row, row.as_id(field, id), texts[id])) for id in texts)
    answer, retrieved = read_answer(row, stub, lookups)
    yield from (*retrieved, answer)


def read_answer(row: Row, stub: Answer, lookups: Lookups) -> tuple[Answer, list[Retrieved]]:
    """Fill in `stub` with a row's text, citations and steps. Also return the row's passages and their ranking."""
    row.require(_BODY)
    name, body = row.find(_BODY)
    contexts, searches = _contexts_and_searches(row)
    steps = read_steps(row, row.value(["steps"]) or searches or row.values.get("steps"))
    if reply := reply_in(body):
        remarks, body = remarks_and_answer(reply)
        steps = read_steps(row, reply) if steps is None else steps
        if remarks:
            stub = replace(stub, columns=stub.columns | {REMARKS: row.as_text(name, remarks)})
    if isinstance(body, list) and not row.has("references") and all(isinstance(part, str) for part in body):
        body = " ".join(body)

    retrieved = _RetrievedPassages(row, lookups, may_rename=steps is not None or lookups.is_log)
    sources = retrieved.add(contexts)
    if steps is not None:
        results = [(step, retrieved.add(found)) for step, found in steps]
        stub = replace(stub, steps=tuple(replace(s, passages=_ids(found)) for s, found in results))
        # Numbered markers count the contexts, then the searches' documents, and then the tools' results.
        results.sort(key=lambda result: result[0].kind != "search")
        listed = set(_ids(sources))
        sources += {s.id: s for _, found in results for s in found if s.id not in listed}.values()
    records: list[Retrieved] = [*retrieved.passages]
    if sources:
        records.append(Ranking(stub.run, stub.topic, tuple(dict.fromkeys(_ids(sources)))))

    references = row.ids("references")
    if isinstance(body, list):
        return _from_list(row, name, stub, body, references or _ids(sources)), records
    text = written = row.as_text(name, body)
    if not sources and not row.has("references", *CONTEXTS):
        ranking = lookups.ranking(stub.run, stub.topic)
        text, references, closing = _closing_sources(row, text, ranking.passages if ranking else (), lookups)
        records += closing
    sources = sources or _stored_sources(references, lookups)
    answer = replace(stub, sentences=tuple(_split_sentences(row, text, sources)), references=_ids(sources))
    return answer.written_as(row.text(["as_written"]) or written), records


def source_of(passage: Passage, *names: str) -> Source:
    """Return a passage with the names by which a marker may cite it. The system cannot know an id that assay made."""
    own_id = "" if passage.id == generated_id(passage.text) else passage.id
    return Source(passage.id, tuple(filter(None, (own_id, passage.title, passage.url, *names))), passage.text)


def _stored_sources(ids: Iterable[str], lookups: Lookups) -> list[Source]:
    return [source_of(lookups.passage(id) or Passage(id, "")) for id in ids]


def _ids(sources: Iterable[Source]) -> tuple[str, ...]:
    return tuple(source.id for source in sources)


class _RetrievedPassages:
    """Collects the passages that come with one answer.

    Searches may number their results afresh, and a log outlasts edits to its documents. In those cases one id may
    have several texts, and `may_rename` gives each later text an id of its own.
    """

    def __init__(self, row: Row, lookups: Lookups, *, may_rename: bool) -> None:
        self._row, self._lookups, self._may_rename = row, lookups, may_rename
        self._by_id: dict[str, Passage] = {}
        self._by_text: dict[str, Passage] = {}
        self.passages: list[Passage] = []

    def add(self, contexts: Iterable[Any]) -> list[Source]:
        return [self._add(context_passage(self._row, context), _names_of(context)) for context in contexts]

    def _add(self, passage: Passage, names: list[str]) -> Source:
        if passage.id == generated_id(passage.text):
            passage = self._by_text.get(passage.text, passage) if self._may_rename else passage
        elif self._may_rename or not passage.text:
            earlier = self._by_id.get(passage.id) or self._lookups.passage(passage.id)
            if not passage.text:
                return source_of(earlier or passage, *names)
            if earlier and digest_of(earlier.text) != digest_of(passage.text):
                names = [passage.id, *names]
                passage = replace(passage, id=f"{passage.id}~{digest_of(passage.text)[:8]}")
        self._by_id[passage.id] = self._by_text[passage.text] = passage
        self.passages.append(passage)
        return source_of(passage, *names)


def _names_of(context: Any) -> list[str]:
    """Return a context's file, title and URL, from the fields in which retrieval libraries keep them."""
    if not isinstance(context, dict):
        return []
    about = context | (context["metadata"] if isinstance(context.get("metadata"), dict) else {})
    return [name for key, name in about.items() if column_name(key) in _NAME_FIELDS and isinstance(name, str)]


def _contexts_and_searches(row: Row) -> tuple[list[Any], list[RawStep]]:
    """Return a row's contexts in one list, and a step for each group of them that one search found."""
    contexts, searches, entries = list[Any](), list[RawStep](), row.list(CONTEXTS)
    for entry in entries:
        query, results = "", entry
        if isinstance(entry, dict) and "query" in entry:
            query, results = entry["query"], first_of(entry, ("results", "documents", "contexts"))
        if isinstance(results, list) and not _is_scored(results):
            searches.append({"kind": "search", "input": query, "result": list(map(_context, results))})
            contexts += searches[-1]["result"]
        else:
            contexts.append(_context(entry))
    if entries and sum(_is_name_and_text(search["result"]) for search in searches) == len(entries):
        raise row.error(
            "each context is a pair of a name and its text. Give objects with `title` and `text`."
        )
    while contexts and not contexts[-1]:
        contexts.pop()
    return contexts, searches


def _is_name_and_text(pair: list[Any]) -> bool:
    if len(pair) != 2 or not isinstance(pair[0], str):
        return False
    return isinstance(pair[1], list) or (" " not in pair[0].strip() and " " in str(pair[1]))


def _is_scored(entry: Any) -> bool:
    """Return whether an entry is a document paired with its score, as a vector store gives it."""
    return isinstance(entry, list) and len(entry) == 2 and isinstance(entry[1], int | float)


def _context(entry: Any) -> Any:
    named = _DEEPEVAL_CONTEXT.fullmatch(entry) if isinstance(entry, str) else None
    return named.groupdict() if named else unwrapped(entry[0] if _is_scored(entry) else entry)


def _from_list(row: Row, name: str, stub: Answer, body: list[Any], references: tuple[str, ...]) -> Answer:
    """Fill in `stub` from a list of sentences, each of which has its own citations."""
    sentences = []
    for entry in body:
        sentence = row.as_row("answer", {"text": entry} if isinstance(entry, str) else entry)
        sentence.require(["text"])
        citations = sentence.values.get("citations")
        passages, faults = cited_passages([] if citations is None else citations, references)
        if faults:
            raise row.error(faults[0])
        ids = dict.fromkeys(row.as_id("citations", passage) for passage in passages)
        sentences.append(Sentence(sentence.text(["text"]), tuple(ids)))
    row.as_text(name, " ".join(sentence.text for sentence in sentences))  # refuses an answer that is too long
    cited = tuple(dict.fromkeys(id for sentence in sentences for id in sentence.citations))
    return replace(stub, sentences=tuple(sentences), references=references or cited)


def _closing_sources(
    row: Row, text: str, ranked: tuple[str, ...], lookups: Lookups
) -> tuple[str, tuple[str, ...], list[Passage]]:
    """Return the text to read, the ids that its markers count in, and any passages that its closing lines hold.

    Those lines are the sources, unless they give URLs that can be checked against those of the `ranked` passages.
    """
    body, entries = closing_sources(text)
    has_urls = any(map(URL.search, entries.values()))
    if not entries or (has_urls and Sources(_stored_sources(ranked, lookups)).have_urls):
        return text, ranked, []
    if list(entries) != list(range(1, len(entries) + 1)):
        raise row.error("the sources under the answer are not numbered 1, 2, 3 and so on. Renumber them.")
    passages = {source: context_passage(row, source) for source in entries.values() if " " in source}
    ids = tuple(passages[source].id if source in passages else source for source in entries.values())
    return body, ids, list(passages.values())


def _split_sentences(row: Row, text: str, sources: Sequence[Source]) -> list[Sentence]:
    """Split an answer into sentences with their citations, and warn of markers that cannot be resolved."""
    if is_blank(text):
        return []
    sentences = cited_sentences(text, sources)
    file = file_cited_in(text) if sources else None
    if file and not Sources(sources).have_names:
        warn_of_row(
            row.place,
            f'{file} stays as text, since the contexts have no names. Write each as {{"source": FILE, "text": TEXT}}.',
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
        warn_of_row(row.place, f"{marker} stays as text, since the answer has no sources under `contexts`.")
    return uncited_sentences(text)


def prose_rows(lines: Iterable[tuple[Place, str]], topics: Collection[str]) -> Iterator[Row]:
    """Read plain text, in which each answer follows its question or topic's id, and ends in lines of `[1] source`."""
    blocks: list[tuple[Place, list[str]]] = []
    in_sources = False
    for place, line in lines:
        if line.strip():
            was_in_sources, in_sources = in_sources, bool(_SOURCE_LINE.match(line))
            if not blocks or (was_in_sources and not in_sources) or line.strip() in topics:
                blocks.append((place, []))
        if blocks:
            blocks[-1][1].append(line)
    for place, block in blocks:
        first, text = block[0].strip(), "\n".join(block[1:]).strip()
        if not text:
            raise place.error("no answer follows this line. Put the question first, and its answer below.")
        if not (first in topics or first.endswith(("?", "？")) or _SOURCE_LINE.search(text)):
            raise place.error(
                "this is not a header, a question or a topic id, so the format is unknown. See docs/formats.md."
            )
        yield Row(place, {"id" if first in topics else "question": first, "answer": text})


def answer_columns(answer: Answer, contexts: Sequence[Passage]) -> dict[str, str]:
    """Return the columns that hold an answer's text in an exported table.

    `answer` is the text as it was written, if that reads the same beside these contexts. It may not, as when it
    cites a file by name. Then `answer` has numbered markers, and `as_written` has the original.
    """
    written, sources = answer.original, list(map(source_of, contexts))
    if written:
        read_back = cited_sentences(written, sources) if sources else uncited_sentences(written)
        if tuple(read_back) == answer.sentences:
            return {"answer": written}
    numbers = {id: f"[{number}]" for number, id in reversed(list(enumerate(answer.references, 1)))}
    invented = f"[{len(answer.references) + 1}]"
    marked = tuple(
        replace(s, text=f"{s.text} {''.join(numbers.get(cited, invented) for cited in s.citations)}".rstrip())
        for s in answer.sentences
    )
    return {"answer": replace(answer, sentences=marked).text} | ({"as_written": written} if written else {})
