"""Check a model's draft question, so that a poor one is dropped before a person spends time on it."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from assay.judges.local import LocalJudge
from assay.models.local.embeddings import embed
from assay.models.local.runtime import Array
from assay.records import Fields, Label, Passage, Topic
from assay.rubrics import built_in
from assay.steps.benchmark.audit import audit
from assay.steps.nuggets.facts import facts_in
from assay.steps.nuggets.ranking import FactRanking, rank
from assay.steps.questions.plan import QuestionPlan
from assay.steps.questions.writers import EXAMPLE_SUBJECT
from assay.text.terms import terms

RETRIEVED_PASSAGES = 5
ANSWERABLE_THRESHOLD = 0.75  # this is even odds, as three in four calibration questions had an answer
MIN_SUBJECT_COSINE = 0.25  # between an unanswerable question and its passage

_REFERS_TO_TEXT = re.compile(
    r"\b(?:the|this|that|these|given|provided) (?:passage|text|document|table|article|excerpt|section|fact|context)s?\b"
    r"|\b(?:mentioned|described|stated|listed|shown) (?:above|here|in)\b|\b(?:this|these)\b(?! (?:year|month|week))"
    r"|^(?:\w+ ){0,3}(?:it|they|he|she)\b(?! (?:possible|safe|true|cost to|take to|necessary))",
    re.IGNORECASE,
)


class DraftChecker:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages, self._judge = passages, LocalJudge()

    def fault(self, topic: Topic, plan: QuestionPlan, existing: Sequence[Topic]) -> str:
        """Return the name of the first check that a draft fails, or an empty string."""
        question = topic.question
        if _REFERS_TO_TEXT.search(question) or len(set(terms(question))) < 2:
            return "does not stand alone"
        if EXAMPLE_SUBJECT in question and all(EXAMPLE_SUBJECT not in p.text for p in plan.passages):
            return "copies the prompt's example"
        warnings = {warning.kind.partition(",")[0] for warning in audit([*existing, topic], only=topic.id)}
        if "near duplicates" in warnings or terms(question) in (terms(t.question) for t in existing):
            return "near-duplicate"
        if plan.type == "unanswerable":
            return self._unanswerable_fault(question, plan.passages[0])
        if "key given away" in warnings and " or " not in question:
            return "gives its answer away"
        return self._reference_fault(question, topic.references[0], plan)

    def _unanswerable_fault(self, question: str, source: Passage) -> str:
        question_embedding, source_embedding = embed([question, source.text])
        if question_embedding @ source_embedding < MIN_SUBJECT_COSINE:
            return "off the subject"
        nearest = np.argsort(-self._embeddings @ question_embedding)[:RETRIEVED_PASSAGES]
        ranking = self._rank(question, [source, *(self._passages[at] for at in nearest)])
        return "" if ranking.answerable < ANSWERABLE_THRESHOLD else "may have an answer"

    def _reference_fault(self, question: str, reference: str, plan: QuestionPlan) -> str:
        def is_supported_by(*passages: Passage) -> bool:
            item = {"question": question, "answer": reference, "passages": [p.text for p in passages]}
            return self._label("hallucination", item) == 0

        if not is_supported_by(*plan.passages):
            return "reference answer not supported by its passages"
        if plan.type == "two passages":
            if any(map(is_supported_by, plan.passages)):
                return "needs only one passage"
            first, second = (set(terms(fact.in_context)) & set(terms(question)) for fact in plan.facts)
            return "" if first - second and second - first else "reference answer does not fit the question"
        ranking = self._rank(question, plan.passages)
        if ranking.answerable < self._judge.profile.calibration("answerable").threshold:
            return "not answered by its passage"
        if plan.type == "broad":
            return "" if len(facts_in(reference)) >= 2 or reference.count(",") >= 2 else "not broad"
        # A reference answer can be true, and yet answer a different question.
        best = next(iter(ranking.scores))
        is_in_best = terms(reference) and set(terms(reference)) <= set(terms(best.in_context))
        item = {"question": question, "references": [reference], "answer": best.alone}
        return (
            ""
            if is_in_best or self._label("grade", item) == 5
            else "reference answer does not fit the question"
        )

    def _rank(self, question: str, passages: Sequence[Passage]) -> FactRanking:
        facts = (fact for passage in passages for fact in facts_in(passage.text))
        return rank(self._judge.profile, question, list(dict.fromkeys(facts)))

    def _label(self, rubric: str, item: Fields) -> int | None:
        [outcome] = self._judge.judge(built_in()[rubric], [item])
        return outcome.value if isinstance(outcome, Label) else None

    @cached_property
    def _embeddings(self) -> Array:
        return embed([passage.text for passage in self._passages])
