"""Finds the topic that a row is about, when the row has no id or its id may only number the row."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from assay.records import Answer, History, Message, Topic, digest_of

ROW_ID = "row id"  # the column in which an answer keeps its row's id, if that is not its topic's id
_GENERATED_ID = re.compile(r"q-[0-9a-f]{8,16}(?:~\d+)?")


def identity(topic: Topic) -> str:
    """Return a digest of a topic's exact question and history."""
    return digest_of([*map(str, topic.history), topic.question] if topic.history else topic.question)


def question_digest(topic: Topic) -> str:
    """Return a digest of the user's turns, in which a first capital and a closing mark make no difference."""
    return digest_of([turn[:1].lower() + turn[1:] for turn in map(_bare, topic.user_turns)])


def is_same_question(one: str, other: str) -> bool:
    """Compare questions, ignoring the closing mark and capitals that carry no meaning. `Co` is still not `CO`."""
    one, other = _bare(one), _bare(other)
    has_one_case = any(text.islower() or text.isupper() for text in (one, other))
    return one.lower() == other.lower() and (has_one_case or one[1:] == other[1:])


def _bare(question: str) -> str:
    return " ".join(question.split()).rstrip("?.？。 ")


def _loose_key(topic: Topic) -> tuple[str, ...]:
    """Return a key that ignores case, and the replies in the history, which differ from run to run."""
    return tuple(digest_of(_bare(turn).lower()) for turn in topic.user_turns)


class TopicIndex:
    """Indexes the topics that have been read so far by their ids and by their questions."""

    def __init__(
        self,
        topics: Iterable[Topic] = (),
        stored_answer: Callable[[str, str], Answer | None] = lambda run, topic: None,
        earlier: Iterable[Topic] = (),
    ) -> None:
        """`earlier` are versions of topics from before a revision. A row that fits one is still about that topic."""
        self.topics: dict[str, Topic] = {}
        self._stored_answer = stored_answer
        self._exact: dict[str, str] = {}
        self._similar: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
        self._by_question: dict[str, dict[str, None]] = defaultdict(dict)
        self._earlier: dict[str, list[Topic]] = defaultdict(list)
        for topic in topics:
            self.add(topic)
        for version in earlier:
            self._earlier[version.id].append(version)
            self._index(version)

    def add(self, topic: Topic) -> None:
        old = self.topics.get(topic.id)
        self.topics[topic.id] = topic
        if not old or (old.question, old.history) != (topic.question, topic.history):
            self._index(topic)

    def _index(self, topic: Topic) -> None:
        self._exact.setdefault(identity(topic), topic.id)
        self._similar[_loose_key(topic)][topic.id] = None
        self._by_question[_bare(topic.question).lower()][topic.id] = None

    def id_of(self, topic: Topic) -> str:
        """Return the id of the topic with exactly this question and history, or else generate an id from them."""
        digest = identity(topic)
        return self._exact.get(digest) or f"q-{digest if f'q-{digest[:8]}' in self.topics else digest[:8]}"

    def is_taken(self, topic: Topic) -> bool:
        """Return whether a different question already has the topic's id."""
        return topic.id in self.topics and not self._asks(topic.id, topic.question)

    def asking(self, question: str) -> list[str]:
        """Return the ids of the topics that ask this question, whatever their history."""
        exact = self._exact.get(digest_of(question))
        similar = self._by_question.get(_bare(question).lower(), ())
        return [exact] if exact else [id for id in similar if id in self.topics and self._asks(id, question)]

    def conversation_until(self, run: str, id: str) -> History:
        """Return a stored turn's history, question and answer; or no messages if there is no such turn."""
        topic, answer = self.topics.get(id), self._stored_answer(run, id)
        if not topic or (run and not answer):
            return ()
        reply = answer.text if answer else "".join(topic.references[:1])
        history = (answer and answer.history) or topic.history
        said = (*history, Message("user", topic.question), Message("assistant", reply))
        return tuple(message for message in said if message.content)

    def resolve(self, rows: Sequence[tuple[str, Topic]]) -> list[str]:
        """Return a topic's id for each run and row. Two rows of a run share a topic only if they match exactly."""
        ids = [self._certain_id(row) for _, row in rows]
        answered = {(run, id) for (run, _), id in zip(rows, ids, strict=True)}
        exact_rows = {(run, row.id, identity(row)) for run, row in rows}
        for at, (run, row) in enumerate(rows):
            id = ids[at] or self._certain_id(row)
            if not id:
                free = (
                    other
                    for other in self._similar.get(_loose_key(row), ())
                    if (run, other) not in answered and self._fits(run, row, other)
                    if (run, row.id and other, identity(self.topics[other])) not in exact_rows
                )
                id = next(free, row.id or self.id_of(row))
            if id not in self.topics and row.question:
                self.add(Topic(id, row.question, row.references, history=row.history))
            answered.add((run, id))
            ids[at] = id
        return ids

    def _versions(self, id: str) -> list[Topic]:
        return [self.topics[id], *self._earlier.get(id, ())]

    def _asks(self, id: str, question: str) -> bool:
        return any(is_same_question(version.question, question) for version in self._versions(id))

    def _certain_id(self, row: Topic) -> str:
        if not row.id:
            return self._exact.get(identity(row), "")
        agrees = not row.question or (row.id in self.topics and self._asks(row.id, row.question))
        return row.id if agrees else ""

    def _fits(self, run: str, row: Topic, id: str) -> bool:
        """Return whether a row may be about a topic. Under another id, the same words may ask about another text."""
        if not self._asks(id, row.question):
            return False
        if not row.id or _GENERATED_ID.fullmatch(id):
            return True
        stored = self._stored_answer(run, id)
        references = {reference for version in self._versions(id) for reference in version.references}
        disagrees = row.references and references and references.isdisjoint(row.references)
        return not disagrees and (stored is None or ROW_ID in stored.columns)
