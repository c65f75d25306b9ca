"""Which topic a row is about, where it has no id, or one that may only be the row's own."""

import re
from collections.abc import Callable, Iterable, Sequence

from assay.records import Answer, History, Message, Topic, digest_of

ROW_ID = "row id"  # among an answer's columns: the id of its row, where that is not its topic's
_MADE_UP = re.compile(r"q-[0-9a-f]{8,16}(?:~\d+)?")


def identity(topic: Topic) -> str:
    return digest_of([*map(str, topic.history), topic.question] if topic.history else topic.question)


def is_same_question(one: str, other: str) -> bool:
    """But for the closing mark, and for capitals that tell nothing. `Co` is still not `CO`."""
    one, other = _bare(one), _bare(other)
    return one.lower() == other.lower() and (one[1:] == other[1:] or any(map(_has_one_case, (one, other))))


def question_digest(topic: Topic) -> str:
    """Return a digest of the user's turns, in which a first capital and a closing mark make no difference."""
    return digest_of([turn[:1].lower() + turn[1:] for turn in map(_bare, topic.user_turns)])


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
        digest = identity(topic)
        return self._exact.get(digest) or f"q-{digest if f'q-{digest[:8]}' in self.topics else digest[:8]}"

    def is_taken(self, topic: Topic) -> bool:
        """Return whether another question has the topic's id."""
        return topic.id in self.topics and not self._asks(self.topics[topic.id], topic.question)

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
        history = (answer and answer.history) or held.history
        said = (*history, Message("user", held.question), Message("assistant", reply))
        return tuple(message for message in said if message.content)

    def resolve(self, rows: Sequence[tuple[str, Topic]]) -> list[str]:
        """Return the topic of each row and its run. Two rows of a run are one topic only if they are the very same."""
        ids = [self._surely(row) for _, row in rows]
        claimed = {(run, id) for (run, _), id in zip(rows, ids, strict=True)}
        spelled = {(run, row.id, identity(row)) for run, row in rows}
        for at, (run, row) in enumerate(rows):
            if not (id := ids[at] or self._surely(row)):
                free = (
                    held
                    for held in map(self.topics.__getitem__, self._alike.get(_outline(row), ()))
                    if (run, held.id) not in claimed
                    if (run, row.id and held.id, identity(held)) not in spelled and self._fits(run, row, held)
                )
                id = next((held.id for held in free), row.id or self.id_of(row))
            if id not in self.topics and row.question:
                self.add(Topic(id, row.question, row.references, history=row.history))
            claimed.add((run, id))
            ids[at] = id
        return ids

    def _forms(self, topic: Topic) -> list[Topic]:
        return [topic, *self._earlier.get(topic.id, ())]

    def _asks(self, topic: Topic, question: str) -> bool:
        return any(is_same_question(form.question, question) for form in self._forms(topic))

    def _surely(self, row: Topic) -> str:
        if not row.id:
            return self._exact.get(identity(row), "")
        held = self.topics.get(row.id)
        return row.id if not row.question or (held and self._asks(held, row.question)) else ""

    def _fits(self, run: str, row: Topic, held: Topic) -> bool:
        """Under another id, the same words may be another question: of another document, with another key."""
        if not self._asks(held, row.question):
            return False
        if not row.id or _MADE_UP.fullmatch(held.id):
            return True
        stored = self._stored(run, held.id)
        keys = {key for topic in self._forms(held) for key in topic.references}
        has_other_key = row.references and keys and not set(row.references) & keys
        return not has_other_key and (stored is None or ROW_ID in stored.columns)
