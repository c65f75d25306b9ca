"""From what a system gave to an answer with citations, which keeps to the track's rules."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from assay.data.formats.answers import Known, count_words, read_answer, source_of
from assay.data.formats.row import CONTEXTS, LONGEST_TEXT, Row
from assay.errors import AssayError, Place
from assay.progress import log
from assay.records import Answer, Failure, Passage, Sentence, well_formed
from assay.steps.answer.protocol import AnswerTask
from assay.text.cited import cited_sentences, uncited_sentences
from assay.text.responses import without_thinking
from assay.text.terms import terms
from assay.wording import some

MOST_WORDS, MOST_CITATIONS, MOST_REFERENCES = 400, 3, 20  # the strictest of any year


def answer_of(
    run: str, task: AnswerTask, reply: str | dict[str, Any], *, attribute: bool
) -> tuple[Answer, list[Passage]] | Failure:
    """The answer, and any passages that the system brought with it."""
    given, brought = task.passages or (), []
    names = tuple(passage.id for passage in given)
    if isinstance(reply, str):
        if len(reply) > LONGEST_TEXT:
            return Failure("too long", f"The answer is over {LONGEST_TEXT:,} characters long.")
        text = well_formed(reply)
        if task.passages is None:
            return Answer(run, task.topic, tuple(uncited_sentences(text))), []
        answer = Answer(run, task.topic, tuple(_cited(task.topic, without_thinking(text), given)), names)
    else:
        written = {
            name: value
            for name, value in reply.items()
            if name in ("answer", "response", "references", *CONTEXTS)
        }
        sources = (
            {} if not names or written.keys() & {"references", *CONTEXTS} else {"references": list(names)}
        )
        row = Row(Place(f"The reply to topic {task.topic}"), written | sources | {"id": task.topic})
        try:
            *records, last = read_answer(row, run, Known({}, lambda run, topic: None, lambda id: None))
        except AssayError as error:
            return Failure("unreadable", str(error))
        assert isinstance(last, Answer)
        answer, brought = last, [record for record in records if isinstance(record, Passage)]
    if answer.invented:
        log.warning(
            f"Topic {task.topic}: {some(answer.invented)} points to no passage, and counts as unsupported."
        )
    sentences = [_attributed(s, [*given, *brought]) if attribute else s for s in answer.sentences]
    return replace(
        answer, sentences=tuple(sentences if task.passages is None else _within_rules(task.topic, sentences))
    ), brought


def _cited(topic: str, text: str, passages: Sequence[Passage]) -> list[Sentence]:
    sentences = cited_sentences(text, [source_of(passage) for passage in passages])
    kept = [sentence for sentence in sentences if sentence.text]
    if text.strip() and not kept:
        log.warning(f"Topic {topic}: the reply holds only markers, and stays as text. Try --attribute.")
        return [Sentence(text.strip())]
    return kept


def _attributed(sentence: Sentence, passages: Sequence[Passage]) -> Sentence:
    """An uncited sentence cites the passage that has the most of its terms, if any has one."""
    shared = [len(set(terms(sentence.text)) & set(terms(passage.text))) for passage in passages]
    if sentence.citations or sentence.is_heading or not any(shared):
        return sentence
    return replace(sentence, citations=(passages[shared.index(max(shared))].id,))


def _within_rules(topic: str, sentences: list[Sentence]) -> list[Sentence]:
    totals = accumulate(count_words(sentence.text, 2024) for sentence in sentences)
    kept = [
        replace(s, citations=s.citations[:MOST_CITATIONS])
        for s, total in zip(sentences, totals, strict=True)
        if total <= MOST_WORDS
    ]
    if len(kept) < len(sentences):
        log.warning(f"Topic {topic}: the sentences past the track's {MOST_WORDS} words are left out.")
    return kept
