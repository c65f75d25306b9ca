"""Why a question that a model wrote is not worth a person's time."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from assay.judges.local import LocalJudge
from assay.models.local.embeddings import embed
from assay.models.local.runtime import Array
from assay.records import Fields, Label, Passage, Topic
from assay.rubrics import built_in
from assay.steps.benchmark.audit import faults
from assay.steps.nuggets.facts import facts_in
from assay.steps.nuggets.ranking import Ranking, rank
from assay.steps.questions.plan import Assignment
from assay.steps.questions.writers import EXAMPLES_SUBJECT
from assay.text.terms import terms

NEAREST = 5  # passages that a retriever would bring
# The probability of an answer. That is even odds, as three in four of the fitted questions had one.
ANSWERED_FROM = 0.75
ON_THE_SUBJECT = 0.25  # the cosine of an unanswerable question with its passage
CLAIMS_FOR_BROAD = 2

_POINTS_AT_TEXT = re.compile(
    r"\b(?:the|this|that|these|given|provided) (?:passage|text|document|table|article|excerpt|section|fact|context)s?\b"
    r"|\b(?:mentioned|described|stated|listed|shown) (?:above|here|in)\b|\b(?:this|these)\b(?! (?:year|month|week))"
    r"|^(?:\w+ ){0,3}(?:it|they|he|she)\b(?! (?:possible|safe|true|cost to|take to|necessary))",
    re.IGNORECASE,
)


class Checker:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages, self._judge = passages, LocalJudge()

    def fault(self, topic: Topic, assignment: Assignment, held: Sequence[Topic]) -> str:
        """In a few words, or nothing."""
        if _POINTS_AT_TEXT.search(topic.question) or len(set(terms(topic.question))) < 2:
            return "does not stand alone"
        if EXAMPLES_SUBJECT in topic.question and all(
            EXAMPLES_SUBJECT not in p.text for p in assignment.passages
        ):
            return "copies the prompt's example"
        found = {fault.kind.partition(",")[0] for fault in faults([*held, topic], {}, only=topic.id)}
        if "near duplicates" in found or any(
            terms(other.question) == terms(topic.question) for other in held
        ):
            return "near-duplicate"
        if assignment.type == "unanswerable":
            return self._of_unanswerable(topic.question, assignment.passages[0])
        if "key given away" in found and " or " not in topic.question:
            return "gives its key away"
        return self._of_key(topic.question, topic.references[0], assignment)

    def _of_unanswerable(self, question: str, source: Passage) -> str:
        asked, written_from = embed([question, source.text])
        if asked @ written_from < ON_THE_SUBJECT:
            return "off the subject"
        nearest = [self._passages[at] for at in np.argsort(-self._vectors @ asked)[:NEAREST]]
        return (
            ""
            if self._ranking(question, [source, *nearest]).answerable < ANSWERED_FROM
            else "may have an answer"
        )

    def _of_key(self, question: str, key: str, assignment: Assignment) -> str:
        passages = assignment.passages
        if not self._is_borne_out(question, key, passages):
            return "key not borne out"
        if assignment.type == "two passages":
            if any(self._is_borne_out(question, key, [passage]) for passage in passages):
                return "needs only one passage"
            one, other = (set(terms(fact.in_context)) & set(terms(question)) for fact in assignment.facts)
            return "" if one - other and other - one else "key beside the question"
        if (
            self._ranking(question, passages).answerable
            < self._judge.profile.calibration("answerable").threshold
        ):
            return "not answered by its passage"
        if assignment.type == "broad":
            return "" if len(facts_in(key)) >= CLAIMS_FOR_BROAD or key.count(",") >= 2 else "not broad"
        return "" if self._is_the_answer(question, key, passages[0]) else "key beside the question"

    def _is_borne_out(self, question: str, key: str, passages: Sequence[Passage]) -> bool:
        item = {"question": question, "answer": key, "passages": [passage.text for passage in passages]}
        return self._label("hallucination", item) == 0

    def _is_the_answer(self, question: str, key: str, passage: Passage) -> bool:
        """A key may be true, and yet be the answer to another question."""
        best, *_ = self._ranking(question, [passage]).scores
        item = {"question": question, "references": [key], "answer": best.alone}
        return (set(terms(key)) <= set(terms(best.in_context)) and bool(terms(key))) or self._label(
            "grade", item
        ) == 5

    def _ranking(self, question: str, passages: Sequence[Passage]) -> Ranking:
        facts = (fact for passage in passages for fact in facts_in(passage.text))
        return rank(self._judge.profile, question, list(dict.fromkeys(facts)))

    def _label(self, rubric: str, item: Fields) -> int | None:
        [outcome] = self._judge.judge(built_in()[rubric], [item])
        return outcome.value if isinstance(outcome, Label) else None

    @cached_property
    def _vectors(self) -> Array:
        return embed([passage.text for passage in self._passages])
