"""Check submissions and retrieval runs against the track's rules, without reading them into a study."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from assay.data.formats.answers import Lookups
from assay.data.formats.files import PathLike, files_in, lines, open_binary
from assay.data.formats.readers import RowFile
from assay.data.formats.readers.json_files import json_row
from assay.data.formats.tables import read_topics
from assay.data.formats.topic_index import TopicIndex
from assay.data.formats.track.rules import MinorFault, is_of_2026, rules_of
from assay.data.formats.track.submissions import cited_passages, count_words
from assay.data.formats.track.trec import finite_score
from assay.errors import AssayError, Place
from assay.wording import counted, some

_MINOR_FIELDS: dict[str, MinorFault] = {"type": "type", "narrative": "topic text"}

JsonObject = Mapping[str, Any]
Questions = Mapping[str, str] | None  # the official text of each topic by id, if the user gave it
_Fault = tuple[Place, str, MinorFault | None]


class FileCheck:
    """A file check collects one file's breaches and warnings. Each is recorded at the current `place`."""

    def __init__(self, place: Place, noun: str, year: int, topics: Questions, own_corpus: bool) -> None:
        self.place, self.rules, self.official_topics = place, rules_of(year), topics
        self.first_lines: dict[str, int] = {}  # by topic
        self.breaches: list[str] = []
        self._noun, self._own_corpus = noun, own_corpus
        self._warnings: dict[str, list[str]] = defaultdict(list)  # by kind

    def breach(self, fault: str, minor: MinorFault | None = None) -> None:
        """Record a breach, or only a warning if the year's rules tolerate this minor fault."""
        if minor and minor in self.rules.tolerated:
            self.warn(fault, minor)
        else:
            self.breaches.append(f"{self.place}: {fault}")

    def warn(self, fault: str, kind: str) -> None:
        self._warnings[kind].append(f"{self.place}: warning: {fault}")

    def check_passage_ids(self, ids: Iterable[str]) -> None:
        odd = [repr(id) for id in ids if not self.rules.is_passage_id(id)]
        if odd and not self._own_corpus:
            remedy = (
                f"Write its ids, such as {self.rules.passage_id}; or, for another corpus, give --own-corpus."
            )
            self.breach(f"the track's corpus has no id like {some(odd, 2)}. {remedy}", "passage id")

    @property
    def warnings(self) -> list[str]:
        """Return the first warning of each kind, with the number of others like it."""
        kinds = self._warnings.values()
        return [first + (f" The same goes for {len(rest):,} more." if rest else "") for first, *rest in kinds]

    def __str__(self) -> str:
        found = f"{counted(len(self.breaches), 'breach', 'breaches')} of the {self.rules.year} rules"
        warned = f", and {counted(len(self._warnings), 'warning')}" if self._warnings else ""
        return f"{counted(len(self.first_lines), self._noun)}, {found}{warned}."


def check_files(
    paths: list[PathLike], year: int | None, topics: PathLike | None, own_corpus: bool
) -> dict[Path, FileCheck]:
    """Check each file by the rules of `year`, or by default of the year that its content suggests."""
    tables = (list(RowFile(file).rows()) for file in files_in([topics] if topics else []))
    read = (topic for rows in tables if rows for _, topic in read_topics(rows, Lookups(TopicIndex()), {}))
    questions = {topic.id: topic.question for topic in read} if topics else None
    return {file: _check_file(file, year, questions, own_corpus) for file in files_in(paths)}


def _check_file(path: Path, year: int | None, topics: Questions, own_corpus: bool) -> FileCheck:
    file = Place(str(path))
    rows = {file._replace(line=n): line for n, line in enumerate(lines(path), 1) if line.strip()}
    is_submission = next(iter(rows.values()), "{").lstrip().startswith(("{", "["))
    if is_submission:
        answers = {place: _parse_answer(place, line) for place, line in rows.items()}
        year = year or _submission_year([row for row in answers.values() if not isinstance(row, str)])
    noun = "answer" if is_submission else "ranking"
    check = FileCheck(file, noun, year or _run_year(rows.values()), topics, own_corpus)
    with open_binary(path) as stream:
        content = stream.read()
    if content.decode("utf-8-sig", "replace").encode() != content:
        check.breach("the track reads only UTF-8 with no byte-order mark. Save the file in that encoding.")
    if is_submission:
        _check_submission(check, answers)
    else:
        _check_run(check, rows)
    check.place = file
    if missing := [topic for topic in topics or () if topic not in check.first_lines]:
        fault = f"no {noun} to {counted(len(missing), 'topic')} ({some(missing)}). Add them."
        check.breach(fault, "missing answer" if is_submission else "missing ranking")
    if not rows:
        check.breach("the file holds no answers. Write one JSON object on each line.")
    return check


class _Hit(NamedTuple):
    place: Place
    passage: str
    rank: int
    score: float


def _run_year(rows: Iterable[str]) -> int:
    split = [cells for cells in map(str.split, rows) if len(cells) > 2]
    if is_of_2026((cells[0] for cells in split), (cells[2] for cells in split)):
        return 2026
    return 2024 if any(cells[0].startswith("2024-") for cells in split) else 2025


def _check_run(check: FileCheck, rows: Mapping[Place, str]) -> None:
    by_topic, runs = defaultdict(list), list[str]()
    for place, line in rows.items():
        check.place = place
        try:
            topic, run, hit = _parse_hit(place, line.split())
        except AssayError as error:
            check.breaches.append(str(error))
            continue
        by_topic[topic].append(hit)
        if run not in runs:
            runs.append(run)
            if fault := check.rules.run_id_fault(run):  # the track states this rule only for answers
                check.warn(fault, "run id")
            if len(runs) > 1:
                check.breach(f"the run is {run!r}, but {runs[0]!r} above. Put one run in a file.")
    for topic, hits in by_topic.items():
        check.first_lines[topic] = hits[0].place.line
        for place, fault, minor in _ranking_faults(check, topic, hits):
            check.place = place
            check.breach(fault, minor)
        if odd := [hit for hit in hits if not check.rules.is_passage_id(hit.passage)]:
            check.place = odd[0].place
            check.check_passage_ids(hit.passage for hit in odd)
        check.place, depth = hits[0].place, check.rules.max_depth
        if depth and len(hits) > depth:
            fault = f"topic {topic} has {len(hits):,} passages, of which the track takes the first {depth}."
            check.warn(fault, "depth")


def _parse_hit(place: Place, cells: list[str]) -> tuple[str, str, _Hit]:
    if len(cells) != 6:
        raise place.error(f"this has {len(cells)} fields. Write six fields: topic Q0 passage rank score run.")
    topic, constant, passage, rank, score, run = cells
    if constant != "Q0":
        raise place.error(f"the second field is {constant!r}. Write Q0.")
    if not (rank.isdecimal() and len(rank) < 10):
        raise place.error(f"the rank {rank!r:.20} is not a whole number. Count from 1.")
    return topic, run, _Hit(place, passage, int(rank), finite_score(place, score))


def _ranking_faults(check: FileCheck, topic: str, hits: Sequence[_Hit]) -> Iterator[_Fault]:
    """Yield a ranking's faults. Faults of order tend to run through a ranking, so only the first of each is named."""
    start, first_lines = hits[0], dict[str, int]()
    if check.official_topics is not None and topic not in check.official_topics:
        yield start.place, f"topic {topic} is not among the topics. Fix the id or remove its lines.", None
    for place, passage, _, _ in hits:
        line = first_lines.setdefault(passage, place.line)
        if line != place.line:
            yield place, f"{passage} is ranked again for topic {topic}, after line {line}. Remove one.", None
    if start.rank != 1:
        yield start.place, f"topic {topic} begins at rank {start.rank}. Count from 1 in each topic.", "order"
    if late := next((b for a, b in pairwise(hits) if b.rank <= a.rank), None):
        yield late.place, f"rank {late.rank} is not past the one before. Sort each topic by rank.", "order"
    if late := next((b for a, b in pairwise(hits) if b.score > a.score), None):
        yield late.place, "the score rises, and scores decide the order. Make them fall with rank.", "order"


def _parse_answer(place: Place, line: str) -> JsonObject | str:
    """Return the JSON object on a line, or else a message that says what is wrong with the line."""
    try:
        json_row(place, line)
        return dict(json.loads(line))
    except AssayError as error:
        return str(error)
    except ValueError:
        return f"{place}: a text holds a raw tab or other control character. Escape it, as JSON requires."


def _submission_year(answers: Sequence[JsonObject]) -> int:
    metadata = [answer["metadata"] for answer in answers if isinstance(answer.get("metadata"), dict)]
    topics = (fields.get(name) for fields in (*answers, *metadata) for name in ("narrative_id", "topic_id"))
    passages = [str(id) for answer in answers for id in _list_in(answer, "references")]
    if is_of_2026(topics, passages):
        return 2026
    if 2 * len(metadata) <= len(answers) and not (answers and "metadata" in answers[0]):
        return 2024
    has_2025_ids = any(map(rules_of(2025).is_passage_id, passages))
    is_2025 = has_2025_ids and any("type" in fields for fields in metadata)
    return 2026 if any("run_desc" in fields for fields in metadata) and not is_2025 else 2025


def _list_in(parent: Any, name: str) -> list[Any]:
    value = parent.get(name) if isinstance(parent, dict) else None
    return value if isinstance(value, list) else []


def _check_submission(check: FileCheck, answers: Mapping[Place, JsonObject | str]) -> None:
    rules, run, first_citation = check.rules, None, None
    for place, answer in answers.items():
        check.place = place
        if isinstance(answer, str):
            check.breaches.append(answer)
            continue
        metadata = answer if rules.year == 2024 else answer.get("metadata")
        if isinstance(metadata, dict):
            _check_metadata(check, metadata)
            if not run:
                run = metadata.get("run_id")
                if fault := run and rules.run_id_fault(str(run)):
                    check.breach(fault)
            if metadata.get("run_id", run) != run:
                check.breach(f"`run_id` is {metadata['run_id']!r}, but {run!r} above. Put one run in a file.")
        else:
            check.breach(f"`metadata` is missing or not an object. Add it, with {', '.join(rules.identity)}.")
        _check_answer(check, answer)
        cited = (c for sentence in _list_in(answer, "answer") for c in _list_in(sentence, "citations"))
        for citation in (c for c in cited if type(c) in (int, str) and rules.year == 2025):
            first_citation = citation if first_citation is None else first_citation
            if type(citation) is not type(first_citation):
                fault = f"citation {citation!r} is of another kind than the file's first, {first_citation!r}."
                check.breach(f"{fault} Use indexes throughout, or ids throughout.")
                break


def _check_metadata(check: FileCheck, metadata: JsonObject) -> None:
    rules, topics = check.rules, check.official_topics
    for name in rules.identity:
        value, shown = metadata.get(name), name if rules.year == 2024 else f"metadata.{name}"
        is_number = name == "narrative_id" and rules.year == 2025 and type(value) is int
        if name == "type" and name in metadata and value not in ("automatic", "manual"):
            check.breach(f"`{shown}` is {value!r:.40}. Write automatic or manual.")
        elif not (is_number or (isinstance(value, str) and value.strip())):
            check.breach(f"`{shown}` is missing, empty or not text. Add it as text.", _MINOR_FIELDS.get(name))
    if metadata.get(rules.topic_field) is None:
        return
    topic, text = str(metadata[rules.topic_field]), metadata.get(rules.text_field)
    first_line = check.first_lines.setdefault(topic, check.place.line)
    if first_line != check.place.line:
        check.breach(f"topic {topic} is answered again, after line {first_line}. Remove one.")
    if topics is not None and topic not in topics:
        check.breach(f"topic {topic} is not among the topics. Fix the id or remove the answer.")
    elif topics is not None and isinstance(text, str) and text.strip() and text != topics[topic]:
        same = sum(takewhile(bool, map(str.__eq__, text, topics[topic])))
        at = text.rfind(" ", 0, same) + 1  # the start of the first word that differs
        difference = f"{text[at : at + 30]!r} where the topic has {topics[topic][at : at + 30]!r}"
        check.breach(f"`{rules.text_field}` has {difference}. Copy the topic's text exactly.", "topic text")


def _check_answer(check: FileCheck, answer: JsonObject) -> None:
    rules, references, sentences = check.rules, _list_in(answer, "references"), answer.get("answer")
    ids = [id for id in references if isinstance(id, str)]
    if answer.get("references") != ids:
        check.breach("`references` is missing or not a list of passage ids. Add it.")
    check.check_passage_ids(ids)
    if rules.max_references and len(references) > rules.max_references:
        check.breach(f"there are {len(references)} references. List at most {rules.max_references}.")
    if len(set(map(str, references))) < len(references):
        fault = "a reference is listed twice. Remove one, and renumber the citations."
        check.breach(fault, "repeated reference")
    if not isinstance(sentences, list):
        check.breach("`answer` is missing or not a list of sentences. Add it.")
        return
    for number, sentence in enumerate(sentences, 1):
        for fault in _sentence_faults(sentence, references, rules.year):
            check.breach(f"sentence {number}: {fault}")
        cited, limit = len(_list_in(sentence, "citations")), rules.max_citations
        if limit and cited > limit:
            fault = f"sentence {number} has {cited} citations, of which the track judges the first {limit}."
            check.warn(fault, "citations")
    texts = (sentence.get("text") for sentence in sentences if isinstance(sentence, dict))
    words = sum(count_words(text, rules.year) for text in texts if isinstance(text, str))
    if words > rules.max_words:
        check.breach(f"the answer has {words:,} words. Cut it to {rules.max_words:,}.")
    stated = answer.get("response_length")
    if rules.year == 2024 and stated != words:
        given = "missing" if stated is None else repr(stated)
        fault = f"`response_length` is {given}, but the answer has {counted(words, 'word')}."
        check.breach(f"{fault} Write that number.", "length field" if type(stated) is int else None)


def _sentence_faults(sentence: Any, references: list[str], year: int) -> Iterator[str]:
    if not (isinstance(sentence, dict) and isinstance(sentence.get("text"), str)):
        yield "`text` is missing or not text. Add it."
    elif year >= 2026 and not sentence["text"].strip():
        yield "`text` is empty. Remove the sentence."
    if isinstance(sentence, dict) and not isinstance(sentence.get("citations"), list):
        yield "`citations` is missing or not a list. Write [] where there are none."
    for citation in _list_in(sentence, "citations"):
        if isinstance(citation, float) or (isinstance(citation, str) and year == 2024):
            yield f"citation {citation!r} is not an index. Write its position in `references`, from 0."
        elif isinstance(citation, str) and not references:
            yield f"citation {citation!r} is not among the references. Add it to them."
        else:
            yield from cited_passages([citation], references)[1]
