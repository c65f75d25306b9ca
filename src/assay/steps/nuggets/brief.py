"""What a drafter is given."""

from collections.abc import Sequence
from typing import NamedTuple

from assay.data.snapshot import LabelSet, Snapshot
from assay.judges.local.judge import LOCAL_JUDGES
from assay.records import ItemId, Nugget, Passage, Topic

LOWEST_RELEVANT = 1  # as in the track
ANSWERS = 3
CHARACTERS_A_FACT, CHARACTERS_A_NUGGET = 150, 60  # a dry run expects a nugget from each sentence or so


class Brief(NamedTuple):
    topic: str
    question: str
    passages: Sequence[tuple[Passage, int]]  # with their relevance labels, the most relevant first
    start: Sequence[Nugget]  # to be kept as they are, and added to
    has_answer: bool = False  # the user or a label says so, or some passage is unread that may hold it
    history: Sequence[str] = ()
    answers: Sequence[str] = ()  # the runs', for the local drafter


def stand_in_nuggets(passages: Sequence[tuple[Passage, int]]) -> list[Nugget]:
    """Return pieces of the passages, which a dry run takes for the nuggets that would be drafted from them."""
    pieces = {
        passage.text[start : start + CHARACTERS_A_NUGGET].strip(): passage.id
        for passage, _ in passages
        for start in range(0, len(passage.text), CHARACTERS_A_FACT)
    }
    return [Nugget(text, True, (source,)) for text, source in pieces.items() if text]


class Material:
    """The passages that each topic's nuggets are drafted from."""

    def __init__(self, snapshot: Snapshot, relevance: LabelSet, *, is_local: bool) -> None:
        self._snapshot, self._relevance = snapshot, relevance
        self._answers: dict[str, set[str]] = {}
        for (_, topic), answer in snapshot.answers.items() if is_local else ():
            self._answers.setdefault(topic, set()).add(answer.text)
        self._answered = {topic for _, topic in snapshot.answers}
        # The local drafter finds an answer in a table or a record that the local judge takes to be unrelated.
        self._doubts_labels = (
            is_local and relevance.source is not None and relevance.source.name in LOCAL_JUDGES
        )
        self._passages = _by_label(snapshot, relevance, 0 if self._doubts_labels else LOWEST_RELEVANT)
        self.with_failures = {key.topic for key in relevance.failures}

    def brief(self, topic: Topic, start: Sequence[Nugget]) -> Brief | None:
        """One with no passages means that none bears on the question. None means that it cannot be told."""
        passages = self._passages.get(topic.id, [])
        is_vouched_for = not self._doubts_labels and any(label >= ANSWERS for _, label in passages)
        has_answer = bool(topic.answerable or start) or is_vouched_for or not self._is_all_read(topic.id)
        if has_answer and not any(label for _, label in passages) and not (passages and topic.answerable):
            return None
        history, answers = list(map(str, topic.history)), sorted(self._answers.get(topic.id, ()))
        return Brief(topic.id, topic.question, passages, start, has_answer, history, answers)

    def _is_all_read(self, topic: str) -> bool:
        """In a table, a question that has no contexts where others do is one for which nothing was found."""
        snapshot = self._snapshot
        if not (pool := snapshot.pool.get(topic)):
            return bool(snapshot.pool) and snapshot.began_as_table and topic in self._answered
        return all(
            snapshot.passage(name) and ItemId(topic, passage=name) in self._relevance.values for name in pool
        )


def _by_label(snapshot: Snapshot, relevance: LabelSet, lowest: int) -> dict[str, list[tuple[Passage, int]]]:
    """For each topic, the most relevant first."""
    relevant: dict[str, list[tuple[Passage, int]]] = {}
    for key, grade in sorted(relevance.values.items(), key=lambda entry: (-entry[1], entry[0])):
        if grade >= lowest and (passage := snapshot.passage(key.passage)):
            relevant.setdefault(key.topic, []).append((passage, grade))
    return relevant
