"""Weighted rubrics, as ResearchRubrics and RAGDoll write them; and RAGDoll's verdicts on their criteria."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from assay.data.formats.column_names import QUESTION, RUN, TOPIC_ID
from assay.data.formats.row import Row
from assay.data.formats.track.trec_rag import FAILED, GAP
from assay.errors import Place
from assay.records import (
    Answer,
    Criterion,
    CriterionList,
    Failure,
    ImportedLabel,
    ItemId,
    Label,
    digest_of,
)

RUBRIC = "weighted_criteria"
LISTS = ("rubrics", "criteria")
QUESTION_FACETS = ("domain", "conceptual_breadth", "logical_nesting", "exploration")  # in ResearchRubrics
HEAVIEST = 1e6

_TEXT, _AXIS = ("criterion", "criteria", "text", "nugget"), ("axis", "type")
_VERDICTS = ("not_satisfied", "partially_satisfied", "satisfied")
_OUTCOMES: dict[str, Label | Failure] = {name: Label(n) for n, name in enumerate(_VERDICTS)} | {
    "failed": FAILED
}
_OF_AN_ANSWER = (*RUN, "answer_text", "response_length", "verdict", GAP)


class _Form(NamedTuple):
    listed: str
    text: str
    axis: str


_RESEARCH_RUBRICS, _RAGDOLL = _Form("rubrics", "criterion", "axis"), _Form("criteria", "text", "type")


def is_criterion(row: Row) -> bool:
    """A table of nuggets may have a column of weights too."""
    return row.has("weight") and (row.has("criterion") or not row.has("importance"))


def read_criteria(row: Row) -> CriterionList:
    others = row.others(*TOPIC_ID, *QUESTION, *LISTS, *_OF_AN_ANSWER)
    criteria = _criteria(row.rows(LISTS), _OF_AN_ANSWER)
    return CriterionList(row.id(TOPIC_ID), criteria, others, in_ragdolls_form=not row.has("rubrics"))


def read_criterion_rows(rows: Iterable[Row]) -> Iterator[tuple[Place, CriterionList]]:
    """A row for each criterion."""
    by_topic: dict[str, list[Row]] = {}
    for row in rows:
        by_topic.setdefault(row.id(TOPIC_ID), []).append(row)
    for topic, entries in by_topic.items():
        yield entries[0].place, CriterionList(topic, _criteria(entries, (*TOPIC_ID, *QUESTION)))


def _criteria(entries: Sequence[Row], of_others: Sequence[str]) -> tuple[Criterion, ...]:
    """One text may stand under two axes."""
    criteria: dict[tuple[str, str], Criterion] = {}
    for entry in entries:
        entry.needed_text(_TEXT)
        text, axis = entry.text(_TEXT), entry.text(_AXIS).strip()
        if (digest_of(text), axis) in criteria:
            raise entry.error(f"the criterion {text!r:.80} is listed twice. Remove one.")
        others = entry.others(entry.find(_TEXT)[0], entry.find(_AXIS)[0], "weight", *of_others)
        criteria[digest_of(text), axis] = Criterion(text, _weight(entry, text), axis, others)
    return tuple(criteria.values())


def _weight(entry: Row, text: str) -> float:
    written = entry.unformatted(["weight"]).strip()
    try:
        weight = float(re.sub(r",(?=\d\d?$)", ".", written).replace("−", "-"))
    except ValueError:
        weight = math.nan
    if not abs(weight) <= HEAVIEST:
        shown = f"{written!r:.20}" if written else "missing"
        raise entry.error(
            f"the `weight` of {text!r:.60} is {shown}. Write a number, such as 2.5, or -3 for a fault."
        )
    return weight


def has_verdicts(row: Row) -> bool:
    return any(entry.has("verdict") for entry in row.rows(LISTS))


def read_verdicts(row: Row, file_run: str) -> Iterator[ImportedLabel]:
    topic, run = row.id(TOPIC_ID), row.run(file_run)
    answer = row.text(["answer_text"]) if row.has("answer_text") else None
    given: dict[str, Label | Failure] = {}
    for entry in row.rows(LISTS):
        text, outcome = entry.needed_text(_TEXT), entry.choice("verdict", _OUTCOMES)
        if (part := digest_of(text)) in given:
            if given[part] != outcome:
                raise row.error(f"the criterion {text!r:.80} has two different verdicts. Make them agree.")
        elif not entry.has(GAP):
            given[part] = outcome
            yield ImportedLabel(
                RUBRIC, ItemId(topic, run, part), {"answer": answer, "criterion": text}, outcome
            )


def criteria_row(listed: CriterionList, question: str) -> dict[str, Any]:
    """In the form that it came in."""
    form = _RAGDOLL if listed.in_ragdolls_form else _RESEARCH_RUBRICS
    asked = {"query": question} if listed.in_ragdolls_form else {}
    entries = [_entry(criterion, form) for criterion in listed.criteria]
    return {"qid": listed.topic, **asked, **dict(listed.others), form.listed: entries}


def verdicts_row(
    listed: CriterionList, question: str, answer: Answer, labels: Mapping[ItemId, int]
) -> dict[str, Any]:
    def entry(criterion: Criterion) -> dict[str, Any]:
        label = labels.get(ItemId(answer.topic, answer.run, digest_of(criterion.text)))
        judged = {"verdict": "failed", GAP: True} if label is None else {"verdict": _VERDICTS[label]}
        return _entry(criterion, _RAGDOLL) | judged

    return {
        "qid": answer.topic,
        "query": question,
        "run_id": answer.run,
        "answer_text": answer.text,
        "response_length": len(answer.text.split()),
        "criteria": list(map(entry, listed.criteria)),
    }


def _entry(criterion: Criterion, form: _Form) -> dict[str, Any]:
    axis = {form.axis: criterion.axis} if criterion.axis else {}
    return {form.text: criterion.text, "weight": criterion.weight, **axis, **dict(criterion.others)}
