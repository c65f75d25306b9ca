"""Reads and writes the weighted rubrics of ResearchRubrics and RAGDoll, and RAGDoll's verdicts on their criteria."""

import math
import re
from collections.abc import Iterable
from typing import Any

from assay.data.formats.column_names import QUESTION, RUN, TOPIC_ID, Names
from assay.data.formats.row import Row
from assay.data.formats.track.trec_rag import UNJUDGED, JudgedList, Labels, answer_fields
from assay.records import Answer, Criterion, CriterionList, digest_of

RUBRIC = "weighted_criteria"
LISTS = ("rubrics", "criteria")
QUESTION_FACETS = ("domain", "conceptual_breadth", "logical_nesting", "exploration")  # in ResearchRubrics
MAX_WEIGHT = 1e6

_TEXT, _AXIS = ("criterion", "criteria", "text", "nugget"), ("axis", "type")
_VERDICT_FIELDS = (*RUN, "answer_text", "response_length", "verdict", UNJUDGED)

_VERDICT_NAMES = ("not_satisfied", "partially_satisfied", "satisfied")
VERDICTS = JudgedList(RUBRIC, "criterion", _TEXT, "verdict", _VERDICT_NAMES)


def is_criterion(row: Row) -> bool:
    """Return whether a table's row is a criterion. A table of nuggets may have a column of weights too."""
    return row.has("weight") and (row.has("criterion") or not row.has("importance"))


def read_criteria(row: Row) -> CriterionList:
    """Read a row that lists all of one topic's criteria."""
    others = row.others(*TOPIC_ID, *QUESTION, *LISTS, *_VERDICT_FIELDS)
    criteria = _criteria(row.rows(LISTS), _VERDICT_FIELDS)
    return CriterionList(row.id(TOPIC_ID), criteria, others, in_ragdolls_form=not row.has("rubrics"))


def read_criterion_rows(topic: str, rows: Iterable[Row]) -> CriterionList:
    return CriterionList(topic, _criteria(rows, (*TOPIC_ID, *QUESTION)))


def _criteria(entries: Iterable[Row], ignored: Names) -> tuple[Criterion, ...]:
    criteria: dict[tuple[str, str], Criterion] = {}  # by text and axis, as one text may be under two axes
    for entry in entries:
        entry.needed_text(_TEXT)
        text, axis = entry.text(_TEXT), entry.text(_AXIS).strip()
        if (digest_of(text), axis) in criteria:
            raise entry.error(f"the criterion {text!r:.80} is listed twice. Remove one.")
        others = entry.others(entry.find(_TEXT)[0], entry.find(_AXIS)[0], "weight", *ignored)
        criteria[digest_of(text), axis] = Criterion(text, _weight(entry, text), axis, others)
    return tuple(criteria.values())


def _weight(entry: Row, text: str) -> float:
    written = entry.unformatted(["weight"]).strip()
    try:
        weight = float(re.sub(r",(?=\d\d?$)", ".", written).replace("−", "-"))
    except ValueError:
        weight = math.nan
    if not abs(weight) <= MAX_WEIGHT:
        shown = f"{written!r:.20}" if written else "missing"
        raise entry.error(
            f"the `weight` of {text!r:.60} is {shown}. Write a number, such as 2.5, or -3 for a fault."
        )
    return weight


def criteria_row(listed: CriterionList, question: str) -> dict[str, Any]:
    """Return a weighted rubric in the format that it was imported in."""
    if listed.in_ragdolls_form:
        entries = [_entry(criterion, "text", "type") for criterion in listed.criteria]
        return {"qid": listed.topic, "query": question, **dict(listed.others), "criteria": entries}
    entries = [_entry(criterion, "criterion", "axis") for criterion in listed.criteria]
    return {"qid": listed.topic, **dict(listed.others), "rubrics": entries}


def verdicts_row(listed: CriterionList, question: str, answer: Answer, labels: Labels) -> dict[str, Any]:
    entries = [_entry(c, "text", "type") | VERDICTS.written(answer, c.text, labels) for c in listed.criteria]
    return answer_fields(answer, question) | {
        "response_length": len(answer.text.split()),
        "criteria": entries,
    }


def _entry(criterion: Criterion, text_field: str, axis_field: str) -> dict[str, Any]:
    axis = {axis_field: criterion.axis} if criterion.axis else {}
    return {text_field: criterion.text, "weight": criterion.weight, **axis, **dict(criterion.others)}
