"""Select the passages, and the other inputs, from which a topic's nuggets are drafted."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from assay.data.snapshot import LabelSet, Snapshot
from assay.judges.local.judge import LOCAL_JUDGES
from assay.records import ItemId, Nugget, Passage, Topic

RELATED, ANSWERS = 1, 3  # relevance labels; as in the track, nuggets come from any related passage
CHARACTERS_PER_FACT, CHARACTERS_PER_NUGGET = 150, 60  # a dry run expects about one nugget for each sentence


class DraftInput(NamedTuple):
    topic: str
    question: str
    passages: Sequence[tuple[Passage, int]] = ()  # with their relevance labels, the most relevant first
    start: Sequence[Nugget] = ()  # existing nuggets, which are kept and added to
    has_answer: bool = False  # the user or a label says so, or an unjudged passage may hold the answer
    history: Sequence[str] = ()
    answers: Sequence[str] = ()  # the runs' answers, which only the local drafter reads


def placeholder_nuggets(passages: Sequence[tuple[Passage, int]]) -> list[Nugget]:
    """Return pieces of the passages, which a dry run uses in place of the nuggets that would be drafted."""
    pieces = {
        passage.text[start : start + CHARACTERS_PER_NUGGET].strip(): passage.id
        for passage, _ in passages
        for start in range(0, len(passage.text), CHARACTERS_PER_FACT)
    }
    return [Nugget(text, True, (source,)) for text, source in pieces.items() if text]


class InputSelector:
    def __init__(self, snapshot: Snapshot, relevance: LabelSet, *, is_local: bool) -> None:
        self._snapshot, self._relevance = snapshot, relevance
        self._answered = {topic for _, topic in snapshot.answers}
        self._answers = defaultdict(set)
        for (_, topic), answer in snapshot.answers.items() if is_local else ():
            self._answers[topic].add(answer.text)
        # The local drafter can find an answer in a table or a record that the local judge labels as unrelated.
        self._trusts_labels = not (is_local and relevance.source and relevance.source.name in LOCAL_JUDGES)
        self._passages = defaultdict(list)
        for key, label in sorted(relevance.values.items(), key=lambda entry: (-entry[1], entry[0])):
            passage = snapshot.passage(key.passage) if label >= RELATED or not self._trusts_labels else None
            if passage:
                self._passages[key.topic].append((passage, label))

    def select(self, topic: Topic, start: Sequence[Nugget]) -> DraftInput | None:
        """Return an input with no passages if nothing answers the question, and None if that cannot be told yet."""
        passages = self._passages[topic.id]
        is_labelled_answered = self._trusts_labels and any(label >= ANSWERS for _, label in passages)
        is_known_answerable = bool(topic.answerable or start) or is_labelled_answered
        has_answer = is_known_answerable or not self._is_all_judged(topic.id)
        if has_answer and not any(label for _, label in passages) and not (passages and topic.answerable):
            return None
        history, answers = list(map(str, topic.history)), sorted(self._answers[topic.id])
        return DraftInput(topic.id, topic.question, passages, start, has_answer, history, answers)

    def _is_all_judged(self, topic: str) -> bool:
        snapshot, pool = self._snapshot, self._snapshot.pool.get(topic)
        if not pool:  # in a table where other questions have contexts, retrieval found nothing for this one
            return bool(snapshot.pool) and snapshot.began_as_table and topic in self._answered
        labels = self._relevance.values
        return all(snapshot.passage(id) and ItemId(topic, passage=id) in labels for id in pool)
