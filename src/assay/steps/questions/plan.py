"""What each question is to be about: its type, its passages and its fact, spread evenly over the documents."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from assay.data.parts import NO_VALUE
from assay.records import Passage, Topic
from assay.steps.benchmark.balance import Share
from assay.steps.nuggets.facts import Fact, facts_in
from assay.text.terms import terms

Type = Literal["fact", "table", "broad", "two passages", "unanswerable"]

TYPES: tuple[Type, ...] = get_args(Type)
FACET = "Question type"
SHARES: dict[Type, float] = {
    "fact": 0.3,
    "table": 0.2,
    "broad": 0.2,
    "two passages": 0.15,
    "unanswerable": 0.15,
}
ANGLES = (
    "the person in charge",
    "a phone number",
    "the year it began",
    "a penalty",
    "an extra charge",
    "other countries",
    "a rival",
    "students or pensioners",
)
SHORTEST_FACT, FACTS_FOR_BROAD = 3, 3  # terms, and facts
MOST_LOOKED_AT = 200  # passages, for one question


class Assignment(NamedTuple):
    """One question to write."""

    type: Type
    passages: tuple[Passage, ...]
    facts: tuple[Fact, ...] = ()  # one of each passage, which the question is to ask for
    angle: str = ""  # of an unanswerable question
    facets: Mapping[str, str] = {}


class Planner:
    """Takes the type that is furthest below its share, and the document that has been asked about least."""

    def __init__(self, passages: Sequence[Passage], held: Sequence[Topic], types: Sequence[Type]) -> None:
        self._passages = random.Random(len(held)).sample(passages, len(passages))
        self._facts_of: dict[str, list[Fact]] = {}
        self._seed = len(held)
        self._types = list(types)
        self._kept = Counter(topic.facets.get(FACET, "") for topic in held)
        self._missed: Counter[str] = Counter()
        self._used = Counter(name for topic in held for name in topic.sources)
        self._documents = Counter(_document_of(p) for p in passages for _ in range(self._used[p.id]))
        self._tried: set[object] = set()

    def next(self) -> Assignment | None:
        """None once the passages have nothing more to ask about."""
        while self._types:
            # A type that the model keeps failing at must not take all the tries.
            type = min(self._types, key=lambda t: (self._kept[t] + 0.5 + self._missed[t] / 3) / SHARES[t])
            ordered = sorted(
                self._passages, key=lambda p: (self._documents[_document_of(p)], self._used[p.id])
            )
            options = self._options(type, ordered[:MOST_LOOKED_AT] if type == "two passages" else ordered)
            if chosen := next((option for option in options if _identity(option) not in self._tried), None):
                self._tried.add(_identity(chosen))
                self._kept[type] += 1
                self._used.update(passage.id for passage in chosen.passages)
                self._documents.update(map(_document_of, chosen.passages))
                return chosen
            self._types.remove(type)
        return None

    def missed(self, assignment: Assignment) -> None:
        """No question came of it. Its passages stay counted, so that the next try is elsewhere."""
        self._kept[assignment.type] -= 1
        self._missed[assignment.type] += 1

    def _options(self, type: Type, passages: Sequence[Passage]) -> Iterator[Assignment]:
        for passage in passages:
            facts = self._facts(passage)
            if type == "unanswerable" and facts:
                angles = random.Random(f"{self._seed} {passage.id}").sample(ANGLES, len(ANGLES))
                yield from (Assignment(type, (passage,), angle=angle) for angle in angles)
            elif type == "broad" and len(facts) >= FACTS_FOR_BROAD:
                yield Assignment(type, (passage,))
            elif type in ("fact", "table"):
                fitting = (fact for fact in facts if fact.is_cell == (type == "table"))
                yield from (Assignment(type, (passage,), (fact,)) for fact in fitting)
            elif type == "two passages":
                yield from self._pairs(passage, facts, passages)

    def _pairs(self, passage: Passage, facts: Sequence[Fact], others: Sequence[Passage]) -> list[Assignment]:
        """Facts of two passages that share the most terms, and that neither passage has both of."""
        pairs = []
        for other in others:
            theirs = self._facts(other)
            for own in (fact for fact in facts if fact not in theirs):
                for fact in (fact for fact in theirs if fact not in facts):
                    if shared := len(_subjects(own) & _subjects(fact)):
                        pairs.append((shared, Assignment("two passages", (passage, other), (own, fact))))
        return [assignment for _, assignment in sorted(pairs, key=lambda pair: -pair[0])]

    def _facts(self, passage: Passage) -> list[Fact]:
        if passage.id not in self._facts_of:
            facts = [fact for fact in facts_in(passage.text) if len(terms(fact.alone)) >= SHORTEST_FACT]
            self._facts_of[passage.id] = random.Random(f"{self._seed} {passage.id}").sample(facts, len(facts))
        return self._facts_of[passage.id]


def _identity(assignment: Assignment) -> object:
    """Overlapping passages share facts, which are asked for once."""
    return assignment.type, assignment.angle, frozenset(assignment.facts or assignment.passages)


def _subjects(fact: Fact) -> set[str]:
    return {term for term in terms(fact.alone) if term.isalpha()}


def _document_of(passage: Passage) -> str:
    return passage.id.partition("#")[0]


def thinnest(shares: Iterable[Share]) -> Iterator[dict[str, str]]:
    """For each further question, the value of each facet that is furthest below its share; even, with no target."""
    shares = [
        share for share in shares if share.value != NO_VALUE and share.target != 0 and share.facet != FACET
    ]
    counts = Counter({share.group: share.questions for share in shares})
    while True:
        ranked = sorted(shares, key=lambda share: -(counts[share.group] + 1) / (share.target or 1))
        chosen = {share.facet: share.value for share in ranked}
        counts.update(list(chosen.items()))
        yield chosen
