"""Reads and writes the TREC RAG track's files of nuggets, nugget assignments and support labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from assay.data.formats.column_names import QUESTION, TOPIC_ID, Names
from assay.data.formats.row import Row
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

Labels = Mapping[ItemId, int]

FAILED = Failure("imported", "The file says that judging this item failed.")
# The track has one mark for all unjudged items. This extra field tells a missing label from an assessor's choice.
UNJUDGED = "unjudged"
IMPORTANCE = {"vital": True, "okay": False, "ok": False}

_TEXT, _SUB_NARRATIVE = ("text", "nugget"), ("mapped_sub_narrative", "sub_narrative", "subnarrative")
_NUGGET_FIELDS = (*_TEXT, *_SUB_NARRATIVE, *TOPIC_ID[:-1], *QUESTION, "importance", "sources", "assignment")
_SUPPORT = {str(value): Label(value) for value in (2, 1, 0, SET_ASIDE)}


class JudgedList(NamedTuple):
    """Describes a format whose rows each list a topic's nuggets or criteria, with one answer's label for each."""

    rubric: str
    item_field: str  # the rubric's name for an entry's text
    text_names: Names  # the file's names for an entry's text
    label_field: str
    label_names: Names  # lowest first

    def read(self, row: Row, entries: Iterable[Row], default_run: str) -> Iterator[ImportedLabel]:
        topic, run, answer = row.id(TOPIC_ID), row.run(default_run), row.optional_text("answer_text")
        outcomes: dict[str, Label | Failure] = {name: Label(n) for n, name in enumerate(self.label_names)}
        given: dict[str, Label | Failure] = {}
        for entry in entries:
            text = entry.needed_text(self.text_names)
            part, outcome = digest_of(text), entry.choice(self.label_field, outcomes | {"failed": FAILED})
            if given.get(part, outcome) != outcome:
                raise row.error(
                    f"the {self.item_field} {text!r:.80} has two different {self.label_field}s. Make them agree."
                )
            if part not in given and not entry.has(UNJUDGED):
                given[part], fields = outcome, {"answer": answer, self.item_field: text}
                yield ImportedLabel(self.rubric, ItemId(topic, run, part), fields, outcome)

    def written(self, answer: Answer, text: str, labels: Labels) -> dict[str, Any]:
        """Return the fields that give an answer's label for the entry with this text."""
        label = labels.get(ItemId(answer.topic, answer.run, digest_of(text)))
        if label is None:
            return {self.label_field: "failed", UNJUDGED: True}
        return {self.label_field: self.label_names[label]}


_ASSIGNMENT_NAMES = ("not_support", "partial_support", "support")
ASSIGNMENTS = JudgedList("assignment", "nugget", _TEXT, "assignment", _ASSIGNMENT_NAMES)


def rows_by_topic(rows: Iterable[Row]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.id(TOPIC_ID)].append(row)
    return grouped


def read_nuggets(topic: str, entries: Iterable[Row]) -> NuggetList:
    nuggets: dict[str, Nugget] = {}
    for entry in entries:
        text, is_vital = entry.needed_text(_TEXT), entry.choice("importance", IMPORTANCE)
        if digest_of(text) in nuggets:
            raise entry.error(f"the nugget {text!r:.80} is listed twice. Remove one.")
        sources, others = entry.ids("sources"), entry.others(*_NUGGET_FIELDS, UNJUDGED)
        nuggets[digest_of(text)] = Nugget(text, is_vital, sources, entry.text(_SUB_NARRATIVE), others)
    return NuggetList(topic, tuple(nuggets.values()))


def read_support(row: Row, default_run: str) -> Iterator[ImportedLabel]:
    topic, run = row.id(TOPIC_ID), row.run(default_run)
    for count, sentence in enumerate(row.rows(["sentences"])):
        position, fields = (
            sentence.text(["sentence_id"]) or str(count),
            {"sentence": sentence.optional_text("text")},
        )
        labels: dict[str, Label] = {}
        for citation in sentence.rows(["citations"]):
            if not citation.has(UNJUDGED):  # if a citation is repeated, its first label counts
                labels.setdefault(citation.id(["reference"]), citation.choice("support", _SUPPORT))
        for passage, label in labels.items():
            yield ImportedLabel("support", ItemId(topic, run, position, passage), fields, label)


def nuggets_row(listed: NuggetList, question: str) -> dict[str, Any]:
    entries = [_nugget_entry(n) | ({"sources": n.passages} if n.passages else {}) for n in listed.nuggets]
    return {"qid": listed.topic, "query": question, "nuggets": entries}


def assignment_row(topic: Topic, answer: Answer, nuggets: Sequence[Nugget], labels: Labels) -> dict[str, Any]:
    entries = [_nugget_entry(nugget) | ASSIGNMENTS.written(answer, nugget.text, labels) for nugget in nuggets]
    return answer_fields(answer, topic.question) | {"nuggets": entries}


def answer_fields(answer: Answer, question: str) -> dict[str, Any]:
    return {"qid": answer.topic, "query": question, "run_id": answer.run, "answer_text": answer.text}


def support_row(answer: Answer, question: str, labels: Labels) -> dict[str, Any]:
    sentences = []
    for position, sentence in enumerate(answer.sentences):
        citations = []
        for number, passage in enumerate(sentence.citations):
            label = labels.get(ItemId(answer.topic, answer.run, str(position), passage))
            judged = {"support": str(SET_ASIDE), UNJUDGED: True} if label is None else {"support": str(label)}
            citations.append({"citationID": number, "reference": passage} | judged)
        sentences.append({"sentenceID": position, "text": sentence.text, "citations": citations})
    return {"topic_id": answer.topic, "question": question, "run_id": answer.run, "sentences": sentences}


def _nugget_entry(nugget: Nugget) -> dict[str, Any]:
    mapped = {_SUB_NARRATIVE[0]: nugget.sub_narrative} if nugget.sub_narrative else {}
    return {
        "text": nugget.text,
        **mapped,
        "importance": "vital" if nugget.vital else "okay",
        **dict(nugget.others),
    }
