"""Answers: the track's submissions, plain text with markers, and tables of question, answer and contexts."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from assay.data.formats.row import (
    ANSWER,
    ANSWERABLE,
    CONTEXTS,
    KEY,
    QUESTION,
    RUN,
    TOPIC_ID,
    Row,
    column_name,
)
from assay.data.formats.topics_and_passages import (
    context_passage,
    id_of_topic,
    made_up_id,
    read_answerable,
    read_keys,
)
from assay.errors import Place
from assay.progress import log
from assay.records import Answer, Implied, ItemId, Passage, Ranking, Sentence, Topic, is_blank
from assay.rubrics import Rubric
from assay.text.cited import Source, cited_sentences, uncited_sentences, without_source_list
from assay.text.markers import file_cited_in, unreadable_marker_in
from assay.wording import all_of, counted, some

_SOURCE_LINE = re.compile(r"^\[(\d{1,4})\]:?[ \t]+(\S.*)$", re.MULTILINE)
_NUMBERED_CONTEXT = re.compile(r"(?:context|passage)_?(\d{1,4})")
_FILE_KEYS = ("source", "file", "file_name", "filename", "file_path", "filepath", "title", "url")
_USED = {
    *TOPIC_ID,
    *QUESTION,
    *RUN,
    *ANSWER,
    *CONTEXTS,
    *KEY,
    *ANSWERABLE,
    "text",
    "references",
    "metadata",
    "",
}


class Known(NamedTuple):
    """What has been read so far, and gives meaning to a row that is not complete in itself."""

    topic_ids: Mapping[str, str]  # by the digest of the question
    ranking: Callable[[str, str], Ranking | None]  # by run and topic
    task: Callable[[str], tuple[Rubric, ItemId, str] | None]  # a sheet's item, with its digest, by its id
    passage: Callable[[str], Passage | None] = lambda id: None


def read_answer(
    row: Row, file_run: str, known: Known
) -> Iterator[Topic | Implied | Passage | Ranking | Answer]:
    metadata = row.values.get("metadata")
    who = Row(row.place, {**row.written, **metadata}) if isinstance(metadata, dict) else row
    row.require((*ANSWER, "text"))
    question = who.text(QUESTION).strip() if who.has(*TOPIC_ID) else who.needed_text(QUESTION)
    topic = id_of_topic(who, question, known.topic_ids)
    run = who.id(RUN) if who.has(*RUN) else file_run
    name, body = row.find((*ANSWER, "text"))
    references = [row.as_id("references", entry) for entry in row.list(["references"])]
    if isinstance(body, list):
        if question:
            yield Implied(Topic(topic, question))
        sentences = [_sentence(row, entry, references) for entry in body]
        row.as_text(name, " ".join(sentence.text for sentence in sentences))  # its length has a limit too
        references = references or list(dict.fromkeys(cited for s in sentences for cited in s.citations))
    else:
        if question:
            yield Topic(topic, question, read_keys(row, KEY), answerable=read_answerable(row))
        text, sources = row.as_text(name, body), []
        if contexts := [(context_passage(row, context), context) for context in _contexts(row)]:
            sources = [source_of(passage, *_files_of(context)) for passage, context in contexts]
            references = [source.id for source in sources]
            yield from (passage for passage, _ in contexts)
            yield Ranking(run, topic, tuple(dict.fromkeys(references)))
        elif not row.has("references", *CONTEXTS):
            text, references, listed = _cut_source_list(row, text)
            yield from listed
            if not references and (ranking := known.ranking(run, topic)):
                references = list(ranking.passages)
        sources = sources or [source_of(known.passage(id) or Passage(id, "")) for id in references]
        sentences = _marked_sentences(row, text, sources)
    yield Answer(run, topic, tuple(sentences), tuple(references))


def is_submission(row: Row) -> bool:
    """In the track's formats an answer is a list of sentences. In a table it is one text."""
    return isinstance(row.find((*ANSWER, "text"))[1], list)


def source_of(passage: Passage, *files: str) -> Source:
    """A passage as a marker may name it. An id that we made up is none that the system knows."""
    own_id = "" if passage.id == made_up_id(passage.text) else passage.id
    return Source(passage.id, tuple(filter(None, (own_id, passage.title, passage.url, *files))), passage.text)


def warn_of_unused_columns(row: Row) -> None:
    """A table's contexts or keys under a name of their own would otherwise go unnoticed."""
    names = {column_name(written): written for written in row.written}
    unused = [names[name] for name in names if name not in _USED and not _NUMBERED_CONTEXT.fullmatch(name)]
    if unused and not is_submission(row):
        log.warning(
            f"{row.place.file}: not used: {some(unused)}. "
            "The columns that count are system, id, question, answer, contexts, ground_truth and answerable."
        )
    for meaning in (RUN, QUESTION, ANSWER, CONTEXTS, KEY):
        rivals = [
            name
            for name, value in row.written.items()
            if column_name(name) in meaning and value not in (None, "")
        ]
        if len(rivals) > 1:
            used = next((name for name in rivals if row.written[name] == row.find(meaning)[1]), rivals[0])
            log.warning(
                f"{row.place.file}: {all_of([f'`{name}`' for name in rivals])} could each be the {meaning[0]}, "
                f"and `{used}` is taken. If that is wrong, rename or remove it."
            )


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


def cited_passages(citations: Any, references: Sequence[str]) -> tuple[list[str], list[str]]:
    """The passages that a sentence cites, strongest first, and what is wrong with its other citations."""
    if isinstance(citations, dict) and all(isinstance(value, int | float) for value in citations.values()):
        citations = sorted(citations, key=citations.__getitem__, reverse=True)
    if not isinstance(citations, list):
        return [], [f"`citations` is {citations!r:.40}, not a list. Write a list, such as [0, 2]."]
    passages, faults = [], []
    for citation in citations:
        if isinstance(citation, str) and citation.strip():
            if citation in references or not references:
                passages.append(citation)
            else:
                faults.append(f"citation {citation!r} is not among the references. Add it to them.")
        elif isinstance(citation, bool) or not isinstance(citation, int | float) or citation % 1 != 0:
            faults.append(
                f"citation {citation!r:.40} is neither an index nor a passage id. Write one of them."
            )
        elif 0 <= citation < len(references):
            passages.append(references[int(citation)])
        else:
            faults.append(
                f"citation {citation} points outside the {counted(len(references), 'reference')} listed, "
                "counted from 0. Fix the number or add the reference."
            )
    return passages, faults


def submission_row(answer: Answer, question: str, year: int) -> dict[str, Any]:
    references = (*answer.references, *dict.fromkeys(answer.invented))
    index = {passage: number for number, passage in reversed(list(enumerate(references)))}
    body = {
        "references": references,
        "answer": [{"text": s.text, "citations": [index[c] for c in s.citations]} for s in answer.sentences],
    }
    if year == 2024:
        length = count_words(answer.text, year)
        return {
            "run_id": answer.run,
            "topic_id": answer.topic,
            "topic": question,
            "response_length": length,
        } | body
    about = {"type": "automatic"} if year == 2025 else {"run_desc": answer.run}
    who = {
        "team_id": "assay",
        "run_id": answer.run,
        **about,
        "narrative_id": answer.topic,
        "narrative": question,
    }
    return {"metadata": who} | body


def count_words(text: str, year: int) -> int:
    return len((text if year >= 2026 else unicodedata.normalize("NFKC", text)).split())


def _sentence(row: Row, entry: Any, references: Sequence[str]) -> Sentence:
    sentence = Row(row.place, {"text": entry}) if isinstance(entry, str) else row.as_row("answer", entry)
    sentence.require(["text"])
    citations = sentence.values.get("citations")
    passages, faults = cited_passages([] if citations is None else citations, references)
    if faults:
        raise row.error(faults[0])
    ids = (row.as_id("citations", passage) for passage in passages)
    return Sentence(sentence.text(["text"]), tuple(dict.fromkeys(ids)))


def _contexts(row: Row) -> Sequence[Any]:
    """From one column, or from `context 1`, `context 2` and so on."""
    numbered = {
        int(match[1]): value
        for name, value in row.values.items()
        if (match := _NUMBERED_CONTEXT.fullmatch(name))
    }
    contexts = list(row.list(CONTEXTS)) or [numbered[number] for number in sorted(numbered)]
    while contexts and not contexts[-1]:
        contexts.pop()
    return contexts


def _files_of(context: Any) -> list[str]:
    """The names under which retrieval libraries keep a passage's file."""
    if not isinstance(context, dict):
        return []
    about = context | (context["metadata"] if isinstance(context.get("metadata"), dict) else {})
    return [name for key in _FILE_KEYS if isinstance(name := about.get(key), str)]


def _cut_source_list(row: Row, text: str) -> tuple[str, list[str], list[Passage]]:
    """Text without its closing `[1] source` lines, their ids, and the sources that are text, not ids."""
    text, entries = without_source_list(text)
    if list(entries) != list(range(1, len(entries) + 1)):
        raise row.error("the sources under the answer are not numbered 1, 2, 3 and so on. Number them so.")
    passages = {source: context_passage(row, source) for source in entries.values() if " " in source}
    ids = [passages[source].id if source in passages else source for source in entries.values()]
    return text, ids, list(passages.values())


def _marked_sentences(row: Row, text: str, sources: Sequence[Source]) -> list[Sentence]:
    if is_blank(text):
        return []
    sentences = cited_sentences(text, sources)
    if sources and not any(source.names for source in sources) and (file := file_cited_in(text)):
        log.warning(
            f"{row.place}: {file} stays as text, since the contexts have no names. "
            'Write each as {"source": FILE, "text": TEXT}.'
        )
    if unreadable := unreadable_marker_in(text):
        log.warning(
            f"{row.place}: {unreadable} stays as text, since it does not say which context it means. "
            "Write such markers as [1], counting the contexts from 1."
        )
    if sources or row.has("references", *CONTEXTS):
        return sentences
    if marker := next((cited for sentence in sentences for cited in sentence.citations), None):
        log.warning(f"{row.place}: {marker} stays as text, since the answer comes with no sources.")
    return uncited_sentences(text)
