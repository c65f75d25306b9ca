"""The track's rules for a submission, year by year."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from assay.data.formats.answers import cited_passages, count_words
from assay.data.formats.files import lines
from assay.data.formats.tabular import json_row
from assay.errors import AssayError, Place
from assay.wording import counted, some


class Rules(NamedTuple):
    year: int
    identity: tuple[str, ...]  # fields that say whose answer to what; from 2025 they sit in `metadata`
    most_references: int | None
    most_citations: int | None
    most_words: int

    @property
    def topic_field(self) -> str:
        return "topic_id" if self.year == 2024 else "narrative_id"


RULES = {
    2024: Rules(2024, ("run_id", "topic_id", "topic"), 20, None, 400),
    2025: Rules(2025, ("team_id", "run_id", "type", "narrative_id", "narrative"), 100, None, 400),
    2026: Rules(2026, ("team_id", "run_id", "run_desc", "narrative_id", "narrative"), None, 3, 1024),
}


class Checked(NamedTuple):
    year: int
    answers: int
    breaches: list[str]  # each with its file and line


def rules_of(year: int) -> Rules:
    if year not in RULES:
        raise AssayError(f"The track has no format for {year}. Choose from {some(map(str, RULES))}.")
    return RULES[year]


def check_submission(path: Path, year: int | None = None, topics: Collection[str] | None = None) -> Checked:
    """Every breach of one year's rules; by default of the year that the first answer looks like."""
    breaches, run = [], None
    answered: dict[str, int] = {}
    for number, line in enumerate(lines(path), 1):
        if not line.strip():
            continue
        place = Place(str(path), number)
        try:
            answer = dict(json_row(place, line).written)
        except AssayError as error:
            breaches.append(str(error))
            continue
        rules = rules_of(year := year or _year_of(answer))
        who = answer if year == 2024 else answer.get("metadata")
        faults = [*_identity_faults(who, rules), *_body_faults(answer, rules)]
        if isinstance(who, dict):
            run = run or who.get("run_id")
            if who.get("run_id", run) != run:
                faults.append(f"`run_id` is {who['run_id']!r}, but {run!r} above. Put one run in a file.")
            if (topic := who.get(rules.topic_field)) is not None:
                if (first := answered.setdefault(str(topic), number)) != number:
                    faults.append(f"topic {topic} is answered again, after line {first}. Remove one.")
                if topics is not None and str(topic) not in topics:
                    faults.append(f"topic {topic} is not among the topics. Fix the id or remove the answer.")
        breaches += [f"{place}: {fault}" for fault in faults]
    if missing := [topic for topic in topics or () if topic not in answered]:
        breaches.append(f"{path}: no answer to {counted(len(missing), 'topic')} ({some(missing)}). Add them.")
    if not (answered or breaches):
        breaches.append(f"{path}: the file holds no answers. Write one JSON object on each line.")
    return Checked(year or min(RULES), len(answered), breaches)


def _year_of(answer: dict[str, Any]) -> int:
    metadata = answer.get("metadata")
    return 2024 if not isinstance(metadata, dict) else 2026 if "run_desc" in metadata else 2025


def _identity_faults(who: Any, rules: Rules) -> Iterator[str]:
    if not isinstance(who, dict):
        yield f"`metadata` is missing or no object. Add it, with {', '.join(rules.identity)}."
        return
    for name in rules.identity:
        value, shown = who.get(name), name if rules.year == 2024 else f"metadata.{name}"
        is_number = name == "narrative_id" and rules.year == 2025 and type(value) is int
        if not (is_number or (isinstance(value, str) and value.strip())):
            yield f"`{shown}` is missing, empty or not text. Add it as text."


def _body_faults(answer: dict[str, Any], rules: Rules) -> Iterator[str]:
    references = answer.get("references")
    if not isinstance(references, list) or not all(isinstance(entry, str) for entry in references):
        yield "`references` is missing or no list of passage ids. Add it."
        references = references if isinstance(references, list) else []
    if rules.most_references and len(references) > rules.most_references:
        yield f"there are {len(references)} references. List at most {rules.most_references}."
    if len(set(map(str, references))) < len(references):
        yield "a reference is listed twice. Remove one, and renumber the citations."
    sentences = answer.get("answer")
    if not isinstance(sentences, list):
        yield "`answer` is missing or no list of sentences. Add it."
        return
    words = 0
    for number, sentence in enumerate(sentences, 1):
        if isinstance(sentence, dict) and isinstance(sentence.get("text"), str):
            words += count_words(sentence["text"], rules.year)
        else:
            yield f"sentence {number}: `text` is missing or not text. Add it."
        if isinstance(sentence, dict):
            faults = _citation_faults(sentence.get("citations"), references, rules)
            yield from (f"sentence {number}: {fault}" for fault in faults)
    if words > rules.most_words:
        yield f"the answer has {words:,} words. Cut it to {rules.most_words:,}."
    if rules.year == 2024 and (stated := answer.get("response_length")) != words:
        given = "missing" if stated is None else repr(stated)
        yield f"`response_length` is {given}, but the answer has {counted(words, 'word')}. Write that number."


def _citation_faults(citations: Any, references: list[str], rules: Rules) -> Iterator[str]:
    if not isinstance(citations, list):
        yield "`citations` is missing or no list. Write [] where there are none."
        return
    if rules.most_citations and len(citations) > rules.most_citations:
        yield f"there are {len(citations)} citations. Keep the strongest {rules.most_citations}."
    for citation in citations:
        if isinstance(citation, str) and rules.year == 2024:
            yield f"citation {citation!r} is not an index. Write its position in `references`, from 0."
        elif isinstance(citation, str) and not references:
            yield f"citation {citation!r} is not among the references. Add it to them."
        else:
            yield from cited_passages([citation], references)[1]
