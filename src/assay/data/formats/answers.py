"""Answers: the track's submissions, plain text with markers, and tables of question, answer and contexts."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from assay.data.formats.row import ANSWER, CONTEXTS, KEY, QUESTION, RUN, TOPIC_ID, Row, column_name
from assay.data.formats.topics_and_passages import context_passage, id_of_topic, read_keys
from assay.errors import Place
from assay.progress import log
from assay.records import Answer, Implied, ItemId, Passage, Ranking, Sentence, Topic
from assay.rubrics import Rubric
from assay.text.markers import split_cited
from assay.text.sentences import split_sentences
from assay.wording import all_of, counted, some

_SOURCE_LINE = re.compile(r"^\[(\d{1,4})\]:?[ \t]+(\S.*)$", re.MULTILINE)
_NUMBERED_CONTEXT = re.compile(r"(?:context|passage)_?(\d{1,4})")
_USED = {*TOPIC_ID, *QUESTION, *RUN, *ANSWER, *CONTEXTS, *KEY, "text", "references", "metadata", ""}
_SOURCE_HEADING = re.compile(r"\n[#* ]*(references|sources)[:* ]*\s*$", re.IGNORECASE)


class Known(NamedTuple):
    """What has been read so far, and gives meaning to a row that is not complete in itself."""

    topic_ids: Mapping[str, str]  # by the digest of the question
    ranking: Callable[[str, str], Ranking | None]  # by run and topic
    task: Callable[[str], tuple[Rubric, ItemId, str] | None]  # a sheet's item, with its digest, by its id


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
    else:
        if question:
            yield Topic(topic, question, read_keys(row, KEY))
        text = row.as_text(name, body)
        if contexts := [context_passage(row, context) for context in _contexts(row)]:
            references = [context.id for context in contexts]
            yield from contexts
            yield Ranking(run, topic, tuple(dict.fromkeys(references)))
        elif not row.has("references", *CONTEXTS):
            text, references, listed = _cut_source_list(row, text)
            yield from listed
            if not references and (ranking := known.ranking(run, topic)):
                references = list(ranking.passages)
        sentences = _marked_sentences(row, text, references)
    cited = (passage for sentence in sentences for passage in sentence.citations)
    yield Answer(run, topic, tuple(sentences), tuple(references or dict.fromkeys(cited)))


def warn_of_unused_columns(row: Row) -> None:
    """A table's contexts or keys under a name of their own would otherwise go unnoticed."""
    names = {column_name(written): written for written in row.written}
    unused = [names[name] for name in names if name not in _USED and not _NUMBERED_CONTEXT.fullmatch(name)]
    if unused and not isinstance(row.find(ANSWER)[1], list):
        log.warning(
            f"{row.place.file}: not used: {some(unused)}. "
            "The columns that count are system, id, question, answer, contexts and ground_truth."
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
            faults.append(_points_nowhere(f"citation {citation}", references, first=0))
    return passages, faults


def submission_row(answer: Answer, question: str, year: int) -> dict[str, Any]:
    index = {passage: number for number, passage in reversed(list(enumerate(answer.references)))}
    body = {
        "references": answer.references,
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


def _cut_source_list(row: Row, text: str) -> tuple[str, list[str], list[Passage]]:
    """Text without its closing `[1] source` lines, their ids, and the sources that are text, not ids."""
    entries = list(_SOURCE_LINE.finditer(text))
    if not entries or _SOURCE_LINE.sub("", text[entries[0].start() :]).strip() or not entries[0].start():
        return text, [], []
    if [int(entry[1]) for entry in entries] != list(range(1, len(entries) + 1)):
        raise row.error("the sources under the answer are not numbered 1, 2, 3 and so on. Number them so.")
    sources = [entry[2].strip() for entry in entries]
    passages = {source: context_passage(row, source) for source in sources if " " in source}
    ids = [passages[source].id if source in passages else source for source in sources]
    return _SOURCE_HEADING.sub("", text[: entries[0].start()]), ids, list(passages.values())


def _marked_sentences(row: Row, text: str, references: Sequence[str]) -> list[Sentence]:
    sentences = split_cited(text)
    numbers = [number for sentence in sentences for number in sentence.sources]
    if numbers and not references and not row.has("references", *CONTEXTS):
        log.warning(f"{row.place}: [{numbers[0]}] stays as text, since the answer comes with no sources.")
        return [Sentence(sentence) for sentence in split_sentences(text)]
    for number in numbers:
        if not 1 <= number <= len(references):
            raise row.error(_points_nowhere(f"citation [{number}]", references, first=1))
    return [Sentence(s.text, tuple(dict.fromkeys(references[n - 1] for n in s.sources))) for s in sentences]


def _points_nowhere(citation: str, references: Sequence[str], first: int) -> str:
    return (
        f"{citation} points outside the {counted(len(references), 'reference')} listed, counted from {first}. "
        "Fix the number or add the reference."
    )
