"""Which topic a row is about, where it has no id, or one that may only be the row's own."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from assay.records import Answer, History, Message, Topic, digest_of

ROW_ID = "row id"  # among an answer's columns: the id of its row, where that is not its topic's
_MADE_UP = re.compile(r"q-[0-9a-f]{8}")


class Asked(NamedTuple):
    """What a row says of its topic."""

    run: str
    id: str
    question: str
    history: History = ()
    keys: tuple[str, ...] = ()

    def as_topic(self, id: str) -> Topic:
        return Topic(id, self.question, self.keys, history=self.history)


def identity(topic: Topic) -> str:
    return digest_of([*map(str, topic.history), topic.question] if topic.history else topic.question)


def is_same_question(one: str, other: str) -> bool:
    """But for the closing mark, and for capitals that tell nothing. `Co` is still not `CO`."""
    one, other = _bare(one), _bare(other)
    return one.lower() == other.lower() and (one[1:] == other[1:] or any(map(_has_one_case, (one, other))))


def _bare(question: str) -> str:
    return " ".join(question.split()).rstrip("?.？。 ")


def _has_one_case(text: str) -> bool:
    return text.islower() or text.isupper()


def _outline(topic: Topic) -> str:
    """Without the replies in its history, which are each run's own."""
    return digest_of([digest_of(_bare(turn).lower()) for turn in topic.user_turns])


class TopicIndex:
    def __init__(
        self,
        topics: Iterable[Topic] = (),
        stored: Callable[[str, str], Answer | None] = lambda run, topic: None,
        earlier: Iterable[Topic] = (),
    ) -> None:
        """`earlier` are the forms that topics had before a revision. A row that fits one is still about that topic."""
        self.topics: dict[str, Topic] = {}
        self._stored = stored
        self._exact: dict[str, str] = {}
        self._alike: dict[str, dict[str, None]] = {}
        self._earlier: dict[str, list[Topic]] = {}
        for topic in topics:
            self.add(topic)
        for form in earlier:
            self._earlier.setdefault(form.id, []).append(form)
            self._index(form)

    def add(self, topic: Topic) -> None:
        self.topics[topic.id] = topic
        self._index(topic)

    def _index(self, topic: Topic) -> None:
        self._exact.setdefault(identity(topic), topic.id)
        self._alike.setdefault(_outline(topic), {})[topic.id] = None

    def id_of(self, topic: Topic) -> str:
        """That of the topic with just this question and history, or else one made from them."""
        return self._exact.get(digest := identity(topic)) or f"q-{digest[:8]}"

    def asking(self, question: str) -> list[str]:
        """The topics with this question, after any history."""
        if exact := self._exact.get(digest_of(question)):
            return [exact]
        return [id for id, topic in self.topics.items() if self._asks(topic, question)]

    def said_until(self, run: str, topic: str) -> History:
        """A stored turn's history, question and answer; nothing if there is no such turn."""
        held, answer = self.topics.get(topic), self._stored(run, topic)
        if not held or (run and not answer):
            return ()
        reply = answer.text if answer else "".join(held.references[:1])
        said = (
            *((answer and answer.history) or held.history),
            Message("user", held.question),
            Message("assistant", reply),
        )
        return tuple(message for message in said if message.content)

    def resolve(self, rows: Sequence[Asked]) -> list[str]:
        """The topics of a table's rows. Two rows of one run are never made one topic unless they are the very same."""
        ids = [self._surely(row) for row in rows]
        claimed = {(row.run, id) for row, id in zip(rows, ids, strict=True)}
        spelled = {(row.run, row.id, identity(row.as_topic(""))) for row in rows}
        for at, row in enumerate(rows):
            if not (id := ids[at] or self._surely(row)):
                topic = row.as_topic("")
                free = (
                    held
                    for held in map(self.topics.__getitem__, self._alike.get(_outline(topic), ()))
                    if (row.run, held.id) not in claimed
                    if (row.run, row.id and held.id, identity(held)) not in spelled and self._fits(row, held)
                )
                id = next((held.id for held in free), row.id or self.id_of(topic))
            if id not in self.topics and row.question:
                self.add(row.as_topic(id))
            claimed.add((row.run, id))
            ids[at] = id
        return ids

    def _forms(self, topic: Topic) -> list[Topic]:
        return [topic, *self._earlier.get(topic.id, ())]

    def _asks(self, topic: Topic, question: str) -> bool:
        return any(is_same_question(form.question, question) for form in self._forms(topic))

    def _surely(self, row: Asked) -> str:
        if not row.id:
            return self._exact.get(identity(row.as_topic("")), "")
        held = self.topics.get(row.id)
        return row.id if not row.question or (held and self._asks(held, row.question)) else ""

    def _fits(self, row: Asked, held: Topic) -> bool:
        """Under another id, the same words may be another question: of another document, with another key."""
        if not self._asks(held, row.question):
            return False
        if not row.id or _MADE_UP.fullmatch(held.id):
            return True
        stored = self._stored(row.run, held.id)
        keys = {key for topic in self._forms(held) for key in topic.references}
        has_other_key = row.keys and keys and not set(row.keys) & keys
        return not has_other_key and (stored is None or ROW_ID in stored.columns)
