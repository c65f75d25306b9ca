"""Holding a file of answers to the track's rules."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from assay.data.formats.files import lines
from assay.data.formats.readers import json_row
from assay.data.formats.track.rules import MinorFault, TrackRules, is_of_2026, rules_of
from assay.data.formats.track.submissions import cited_passages, count_words
from assay.errors import AssayError, Place
from assay.steps.check.breaches import Checked, Standard
from assay.wording import counted

_TYPES = ("automatic", "manual")
_OPTIONAL: dict[str, MinorFault] = {"type": "type", "narrative": "topic text"}  # in 2025

Written = Mapping[str, Any]


def check_submission(path: Path, standard: Standard) -> Checked:
    rows = list(_rows(path))
    answers = [answer for _, answer in rows if not isinstance(answer, str)]
    checked = Checked(standard, _year_of(answers), "answer")
    checked.note_encoding(path)
    rules, run, first_citation = checked.rules, None, None
    for place, answer in rows:
        if isinstance(answer, str):
            checked.breaches.append(answer)
            continue
        who = answer if rules.year == 2024 else answer.get("metadata")
        if isinstance(who, dict):
            _check_identity(checked, place, who)
            _check_topic(checked, place, who)
            if not run and who.get("run_id") and (fault := rules.run_id_fault(str(who["run_id"]))):
                checked.note(place, fault)
            if who.get("run_id", run := run or who.get("run_id")) != run:
                checked.note(
                    place, f"`run_id` is {who['run_id']!r}, but {run!r} above. Put one run in a file."
                )
        else:
            checked.note(
                place, f"`metadata` is missing or no object. Add it, with {', '.join(rules.identity)}."
            )
        _check_body(checked, place, answer)
        if rules.year == 2025 and (cited := list(_citations(answer))):
            first_citation = cited[0] if first_citation is None else first_citation
            if odd := [c for c in cited if type(c) is not type(first_citation)]:
                checked.note(
                    place,
                    f"citation {odd[0]!r} is of another kind than the file's first, {first_citation!r}. "
                    "Use indexes throughout, or ids throughout.",
                )
    checked.note_missing(Place(str(path)))
    if not rows:
        checked.note(Place(str(path)), "the file holds no answers. Write one JSON object on each line.")
    return checked


def _rows(path: Path) -> Iterator[tuple[Place, Written | str]]:
    """Each line's object, or why it is none."""
    for number, line in enumerate(lines(path), 1):
        if line.strip():
            place = Place(str(path), number)
            try:
                json_row(place, line)
                yield place, json.loads(line)
            except AssayError as error:
                yield place, str(error)
            except ValueError:
                yield (
                    place,
                    f"{place}: a text holds a raw tab or other control character. Escape it, as JSON does.",
                )


def _year_of(answers: Sequence[Written]) -> int:
    abouts = [answer["metadata"] for answer in answers if isinstance(answer.get("metadata"), dict)]
    topics = (who.get(name) for who in (*answers, *abouts) for name in ("narrative_id", "topic_id"))
    passages = [str(name) for answer in answers for name in _listed(answer, "references")]
    if is_of_2026(topics, passages):
        return 2026
    if 2 * len(abouts) <= len(answers) and not (answers and "metadata" in answers[0]):
        return 2024
    is_of_2025 = any("type" in about for about in abouts) and any(map(rules_of(2025).is_passage_id, passages))
    return 2026 if any("run_desc" in about for about in abouts) and not is_of_2025 else 2025


def _listed(written: Any, name: str) -> list[Any]:
    return found if isinstance(written, dict) and isinstance(found := written.get(name), list) else []


def _citations(answer: Written) -> Iterator[int | str]:
    cited = (c for sentence in _listed(answer, "answer") for c in _listed(sentence, "citations"))
    return (citation for citation in cited if type(citation) in (int, str))


def _check_identity(checked: Checked, place: Place, who: Written) -> None:
    rules = checked.rules
    for name in rules.identity:
        value, shown = who.get(name), name if rules.year == 2024 else f"metadata.{name}"
        is_number = name == "narrative_id" and rules.year == 2025 and type(value) is int
        if name == "type" and name in who and value not in _TYPES:
            checked.note(place, f"`{shown}` is {value!r:.40}. Write {' or '.join(_TYPES)}.")
        elif not (is_number or (isinstance(value, str) and value.strip())):
            checked.note(
                place, f"`{shown}` is missing, empty or not text. Add it as text.", _OPTIONAL.get(name)
            )


def _check_topic(checked: Checked, place: Place, who: Written) -> None:
    rules, topics = checked.rules, checked.standard.topics
    if who.get(rules.topic_field) is None:
        return
    topic, text = str(who[rules.topic_field]), who.get(rules.text_field)
    if (first := checked.topics.setdefault(topic, place.line)) != place.line:
        checked.note(place, f"topic {topic} is answered again, after line {first}. Remove one.")
    if topics is not None and topic not in topics:
        checked.note(place, f"topic {topic} is not among the topics. Fix the id or remove the answer.")
    elif topics is not None and isinstance(text, str) and text.strip() and text != topics[topic]:
        at = _first_difference(text, topics[topic])
        checked.note(
            place,
            f"`{rules.text_field}` has {text[at : at + 30]!r} where the topic has {topics[topic][at : at + 30]!r}. "
            "Copy the topic's text exactly.",
            "topic text",
        )


def _first_difference(one: str, other: str) -> int:
    """The start of the word in which it lies."""
    same = next(
        (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )
    return one.rfind(" ", 0, same) + 1


def _check_body(checked: Checked, place: Place, answer: Written) -> None:
    rules, references = checked.rules, _listed(answer, "references")
    if not isinstance(answer.get("references"), list) or not all(
        isinstance(name, str) for name in references
    ):
        checked.note(place, "`references` is missing or no list of passage ids. Add it.")
    checked.note_passage_ids(place, (name for name in references if isinstance(name, str)))
    if rules.max_references and len(references) > rules.max_references:
        checked.note(place, f"there are {len(references)} references. List at most {rules.max_references}.")
    if len(set(map(str, references))) < len(references):
        fault = "a reference is listed twice. Remove one, and renumber the citations."
        checked.note(place, fault, "repeated reference")
    if not isinstance(answer.get("answer"), list):
        checked.note(place, "`answer` is missing or no list of sentences. Add it.")
        return
    for number, sentence in enumerate(answer["answer"], 1):
        for fault in _sentence_faults(sentence, references, rules):
            checked.note(place, f"sentence {number}: {fault}")
        cited, most = len(_listed(sentence, "citations")), rules.max_citations
        if most and cited > most:
            fault = f"sentence {number} has {cited} citations, of which the track judges the first {most}."
            checked.warn(place, fault, "citations")
    texts = (sentence.get("text") for sentence in answer["answer"] if isinstance(sentence, dict))
    words = sum(count_words(text, rules.year) for text in texts if isinstance(text, str))
    if words > rules.max_words:
        checked.note(place, f"the answer has {words:,} words. Cut it to {rules.max_words:,}.")
    if rules.year == 2024 and (stated := answer.get("response_length")) != words:
        given = "missing" if stated is None else repr(stated)
        fault = (
            f"`response_length` is {given}, but the answer has {counted(words, 'word')}. Write that number."
        )
        checked.note(place, fault, "length field" if type(stated) is int else None)


def _sentence_faults(sentence: Any, references: list[str], rules: TrackRules) -> Iterator[str]:
    if not (isinstance(sentence, dict) and isinstance(sentence.get("text"), str)):
        yield "`text` is missing or not text. Add it."
    elif rules.year >= 2026 and not sentence["text"].strip():
        yield "`text` is empty. Remove the sentence."
    if isinstance(sentence, dict):
        yield from _citation_faults(sentence.get("citations"), references, rules)


def _citation_faults(citations: Any, references: list[str], rules: TrackRules) -> Iterator[str]:
    if not isinstance(citations, list):
        yield "`citations` is missing or no list. Write [] where there are none."
        return
    for citation in citations:
        if isinstance(citation, float) or (isinstance(citation, str) and rules.year == 2024):
            yield f"citation {citation!r} is not an index. Write its position in `references`, from 0."
        elif isinstance(citation, str) and not references:
            yield f"citation {citation!r} is not among the references. Add it to them."
        else:
            yield from cited_passages([citation], references)[1]
