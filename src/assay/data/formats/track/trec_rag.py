"""The track's files of nuggets, nugget assignments and support labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from assay.data.formats.column_names import QUESTION, TOPIC_ID
from assay.data.formats.row import Row
from assay.errors import Place
from assay.records import (
    SET_ASIDE,
    Answer,
    Failure,
    ImportedLabel,
    ItemId,
    Label,
    Nugget,
    NuggetList,
    Topic,
    digest_of,
)

FAILED = Failure("imported", "The file says that judging this item failed.")
# The track has one mark for all unjudged items. This extra field tells our gaps from an assessor's choice.
GAP = "unjudged"

_TEXT, _SUB_NARRATIVE = ("text", "nugget"), ("mapped_sub_narrative", "sub_narrative", "subnarrative")
_READ = (*_TEXT, *_SUB_NARRATIVE, *TOPIC_ID[:-1], *QUESTION, "importance", "sources", "assignment", GAP)
IMPORTANCE = {"vital": True, "okay": False, "ok": False}
_ASSIGNMENTS = ("not_support", "partial_support", "support")
_ASSIGNMENT_OUTCOMES: dict[str, Label | Failure] = {name: Label(n) for n, name in enumerate(_ASSIGNMENTS)} | {
    "failed": FAILED
}
_SUPPORT_OUTCOMES = {str(value): Label(value) for value in (2, 1, 0, SET_ASIDE)}


def read_nuggets(row: Row) -> NuggetList:
    return _listed(row.id(TOPIC_ID), row.rows(["nuggets"]))


def read_nugget_rows(rows: Iterable[Row]) -> Iterator[tuple[Place, NuggetList]]:
    """A row for each nugget."""
    by_topic: dict[str, list[Row]] = {}
    for row in rows:
        by_topic.setdefault(row.id(TOPIC_ID), []).append(row)
    return ((entries[0].place, _listed(topic, entries)) for topic, entries in by_topic.items())


def _listed(topic: str, entries: Sequence[Row]) -> NuggetList:
    nuggets: dict[str, Nugget] = {}
    for entry in entries:
        if (digest := digest_of((nugget := read_nugget(entry)).text)) in nuggets:
            raise entry.error(f"the nugget {nugget.text!r:.80} is listed twice. Remove one.")
        nuggets[digest] = nugget
    return NuggetList(topic, tuple(nuggets.values()))


def read_nugget(row: Row) -> Nugget:
    sources = tuple(row.as_id("sources", source) for source in row.list(["sources"]))
    text, is_vital = row.needed_text(_TEXT), row.choice("importance", IMPORTANCE)
    return Nugget(text, is_vital, sources, row.text(_SUB_NARRATIVE), row.others(*_READ))


def is_assignment(row: Row) -> bool:
    return any(
        isinstance(entry, dict) and Row(row.place, entry).has("assignment") for entry in row.list(["nuggets"])
    )


def read_assignments(row: Row, file_run: str) -> Iterator[ImportedLabel]:
    topic, run = row.id(TOPIC_ID), row.run(file_run)
    answer = row.text(["answer_text"]) if row.has("answer_text") else None
    for entry in row.rows(["nuggets"]):
        text, outcome = entry.needed_text(["text"]), entry.choice("assignment", _ASSIGNMENT_OUTCOMES)
        if not entry.has(GAP):
            key = ItemId(topic, run, digest_of(text))
            yield ImportedLabel("assignment", key, {"answer": answer, "nugget": text}, outcome)


def read_support(row: Row, file_run: str) -> Iterator[ImportedLabel]:
    topic, run = row.id(TOPIC_ID), row.run(file_run)
    for count, sentence in enumerate(row.rows(["sentences"])):
        position = sentence.text(["sentence_id"]) or str(count)
        fields = {"sentence": sentence.text(["text"]) if sentence.has("text") else None}
        outcomes = {
            citation.id(["reference"]): citation.choice("support", _SUPPORT_OUTCOMES)
            for citation in reversed(sentence.rows(["citations"]))  # of a repeated citation, the first counts
            if not citation.has(GAP)
        }
        for passage, outcome in reversed(outcomes.items()):
            yield ImportedLabel("support", ItemId(topic, run, position, passage), fields, outcome)


def nuggets_row(listed: NuggetList, question: str) -> dict[str, Any]:
    entries = [_nugget_entry(n) | ({"sources": n.passages} if n.passages else {}) for n in listed.nuggets]
    return {"qid": listed.topic, "query": question, "nuggets": entries}


def assignment_row(
    topic: Topic, answer: Answer, nuggets: Sequence[Nugget], labels: Mapping[ItemId, int]
) -> dict[str, Any]:
    def entry(nugget: Nugget) -> dict[str, Any]:
        label = labels.get(ItemId(topic.id, answer.run, digest_of(nugget.text)))
        judged = {"assignment": "failed", GAP: True} if label is None else {"assignment": _ASSIGNMENTS[label]}
        return _nugget_entry(nugget) | judged

    who = {"qid": topic.id, "query": topic.question, "run_id": answer.run}
    return who | {"answer_text": answer.text, "nuggets": [entry(nugget) for nugget in nuggets]}


def support_row(answer: Answer, question: str, labels: Mapping[ItemId, int]) -> dict[str, Any]:
    def entry(position: int, number: int, passage: str) -> dict[str, Any]:
        label = labels.get(ItemId(answer.topic, answer.run, str(position), passage))
        judged = {"support": str(SET_ASIDE), GAP: True} if label is None else {"support": str(label)}
        return {"citationID": number, "reference": passage} | judged

    sentences = [
        {
            "sentenceID": position,
            "text": sentence.text,
            "citations": [entry(position, *citation) for citation in enumerate(sentence.citations)],
        }
        for position, sentence in enumerate(answer.sentences)
    ]
    return {"topic_id": answer.topic, "question": question, "run_id": answer.run, "sentences": sentences}


def _nugget_entry(nugget: Nugget) -> dict[str, Any]:
    mapped = {_SUB_NARRATIVE[0]: nugget.sub_narrative} if nugget.sub_narrative else {}
    importance = "vital" if nugget.vital else "okay"
    return {"text": nugget.text, **mapped, "importance": importance, **dict(nugget.others)}
