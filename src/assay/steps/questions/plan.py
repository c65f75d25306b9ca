"""Plan each question's type, passages and facts, so that the questions spread evenly over the documents."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from random import Random
from typing import Literal, NamedTuple, TypeVar

from assay.data.parts import NO_VALUE
from assay.records import Passage, Topic
from assay.steps.benchmark.balance import Share
from assay.steps.nuggets.facts import Fact, facts_in
from assay.text.terms import terms

T = TypeVar("T")
QuestionType = Literal["fact", "table", "broad", "two passages", "unanswerable"]

TYPE_SHARES: dict[QuestionType, float] = {
    "fact": 0.3,
    "table": 0.2,
    "broad": 0.2,
    "two passages": 0.15,
    "unanswerable": 0.15,
}
TYPE_FACET = "Question type"
ANGLES = [  # what an unanswerable question may ask about
    "the person in charge",
    "a phone number",
    "the year it began",
    "a penalty",
    "an extra charge",
    "other countries",
    "a rival",
    "students or pensioners",
]
MIN_FACT_TERMS = 3
MIN_FACTS_FOR_BROAD = 3
MAX_PASSAGES_TO_PAIR = 200


class QuestionPlan(NamedTuple):
    type: QuestionType
    passages: tuple[Passage, ...]
    facts: tuple[Fact, ...] = ()  # the fact to ask for in each passage
    angle: str = ""  # what an unanswerable question is to ask about
    facets: Mapping[str, str] = {}


class Planner:
    """The planner picks the type that is furthest below its share, and the document with the fewest questions."""

    def __init__(
        self, passages: Sequence[Passage], topics: Sequence[Topic], types: Iterable[QuestionType]
    ) -> None:
        self._seed, self._types = len(topics), list(types)
        self._passages = Random(self._seed).sample(passages, len(passages))
        self._facts_by_passage: dict[str, list[Fact]] = {}
        self._by_type = Counter(topic.facets.get(TYPE_FACET, "") for topic in topics)
        self._by_passage = Counter(id for topic in topics for id in topic.sources)
        self._by_document = Counter(_document_of(p) for p in passages for _ in range(self._by_passage[p.id]))
        self._misses: Counter[str] = Counter()
        self._tried: set[object] = set()

    def next(self) -> QuestionPlan | None:
        """Return the next plan, or None when the passages have nothing more to ask about."""
        while self._types:
            type = min(self._types, key=self._share_used)
            for plan in self._options(type, sorted(self._passages, key=self._times_used)):
                # Overlapping passages share facts, and each fact is asked for only once.
                identity = type, plan.angle, frozenset(plan.facts or plan.passages)
                if identity not in self._tried:
                    self._tried.add(identity)
                    self._by_type[type] += 1
                    self._by_passage.update(passage.id for passage in plan.passages)
                    self._by_document.update(map(_document_of, plan.passages))
                    return plan
            self._types.remove(type)
        return None

    def missed(self, plan: QuestionPlan) -> None:
        """Record that a plan gave no question. Its passages stay counted, so that the next attempt uses others."""
        self._by_type[plan.type] -= 1
        self._misses[plan.type] += 1

    def _share_used(self, type: QuestionType) -> float:
        """Return how much of its share a type has used. Failed attempts count a little, so no type can use them all."""
        return (self._by_type[type] + 0.5 + self._misses[type] / 3) / TYPE_SHARES[type]

    def _times_used(self, passage: Passage) -> tuple[int, int]:
        return self._by_document[_document_of(passage)], self._by_passage[passage.id]

    def _options(self, type: QuestionType, passages: Sequence[Passage]) -> Iterator[QuestionPlan]:
        passages = passages[:MAX_PASSAGES_TO_PAIR] if type == "two passages" else passages
        for passage in passages:
            facts, plan = self._facts(passage), QuestionPlan(type, (passage,))
            if type == "unanswerable" and facts:
                yield from (plan._replace(angle=angle) for angle in self._shuffled(ANGLES, passage))
            elif type == "broad" and len(facts) >= MIN_FACTS_FOR_BROAD:
                yield plan
            elif type in ("fact", "table"):
                yield from (plan._replace(facts=(f,)) for f in facts if f.is_cell == (type == "table"))
            elif type == "two passages":
                yield from self._pairs(passage, passages)

    def _pairs(self, passage: Passage, others: Sequence[Passage]) -> list[QuestionPlan]:
        """Pair a fact that only this passage has with one that only another has. The closest pairs come first."""
        own, pairs = self._facts(passage), []
        for other in others:
            theirs = self._facts(other)
            only_own = {fact: {*filter(str.isalpha, terms(fact.alone))} for fact in own if fact not in theirs}
            only_theirs = {fact: set(terms(fact.alone)) for fact in theirs if fact not in own}
            for first, second in product(only_own, only_theirs):
                if shared := len(only_own[first] & only_theirs[second]):
                    pairs.append((shared, QuestionPlan("two passages", (passage, other), (first, second))))
        return [plan for _, plan in sorted(pairs, key=lambda pair: -pair[0])]

    def _facts(self, passage: Passage) -> list[Fact]:
        if passage.id not in self._facts_by_passage:
            facts = [fact for fact in facts_in(passage.text) if len(terms(fact.alone)) >= MIN_FACT_TERMS]
            self._facts_by_passage[passage.id] = self._shuffled(facts, passage)
        return self._facts_by_passage[passage.id]

    def _shuffled(self, values: Sequence[T], passage: Passage) -> list[T]:
        return Random(f"{self._seed} {passage.id}").sample(values, len(values))


def _document_of(passage: Passage) -> str:
    return passage.id.partition("#")[0]


def neediest_facets(shares: Iterable[Share]) -> Iterator[dict[str, str]]:
    """Yield, for each further question, the value of each facet that is furthest below its target or an even share."""
    shares = [s for s in shares if s.value != NO_VALUE and s.target != 0 and s.facet != TYPE_FACET]
    counts = Counter({share.group: share.questions for share in shares})
    while True:
        ranked = sorted(shares, key=lambda share: -(counts[share.group] + 1) / (share.target or 1))
        chosen = {share.facet: share.value for share in ranked}
        counts.update(list(chosen.items()))
        yield chosen
