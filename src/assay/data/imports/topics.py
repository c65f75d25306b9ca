"""One topic from all that the study and an import's rows say of it."""

from collections.abc import Mapping

from msgspec.structs import replace

from assay.data.formats.topic_index import is_same_question
from assay.errors import Place
from assay.records import Topic, digest_of


class TopicMerger:
    def __init__(
        self,
        held: Mapping[str, Topic],
        read: Mapping[str, Topic],
        places: Mapping[str, Place],
        *,
        is_exact: bool = False,
    ) -> None:
        """`held` are the study's topics, `read` those that the import has taken so far, and `places` where.

        With `is_exact`, a topic that a file of topics gives keeps nothing but its domain from the study's.
        """
        self._is_exact = is_exact
        self._held, self._read, self._places = held, read, places
        # Where each topic's `answerable` was first given, and its key.
        self._marked: dict[str, Place] = {}
        self._keyed: dict[str, Place] = {}

    def merged(self, place: Place, topic: Topic, *, is_incidental: bool) -> Topic:
        """Return the topic with all that is known of it, or refuse a row that contradicts another."""
        completed = self._completed(place, topic, is_incidental=is_incidental)
        if topic.answerable is not None:
            self._marked.setdefault(topic.id, place)
        if topic.references:
            self._keyed.setdefault(topic.id, place)
        return completed

    def _completed(self, place: Place, topic: Topic, *, is_incidental: bool) -> Topic:
        """A file that gives only the question does not take away the topic's key, history and facets."""
        read = self._read.get(topic.id)
        held = read or self._held.get(topic.id)
        if held is None:
            return topic
        if self._is_exact and not (read or is_incidental):
            return replace(topic, domain=topic.domain or held.domain)
        if other := _other_topic(held, topic, is_restated=is_incidental):
            if is_incidental or read:
                remedy = "Make the two agree, or give this one its own id."
                if is_incidental:
                    remedy += " If the ids only number the rows, give --column id= to go by the questions."
                raise place.error(f"topic {topic.id} {other}. {remedy}")
            return replace(topic, domain=topic.domain or held.domain)
        if read and {read.answerable, topic.answerable} == {True, False} and topic.id in self._marked:
            raise place.error(
                f"`answerable` is {topic.answerable} here, but {read.answerable} at {self._marked[topic.id]}. "
                "It is a property of the question: make the two agree."
            )
        keys = topic.references or held.references
        is_fuller = not held.history or (read and len(topic.user_turns) > len(held.user_turns))
        if topic.id in self._keyed:
            old, new = ({digest_of(key.casefold()) for key in each} for each in (held.references, keys))
            if not (old <= new or new <= old):
                raise place.error(
                    f"the key is {' | '.join(keys)!r:.60} here, but {' | '.join(held.references)!r:.60} at "
                    f"{self._keyed[topic.id]}, for the same question. All runs are held to one key: make the two "
                    "agree; or, if these are two questions, give each its own `id`."
                )
            keys = held.references if new <= old else keys
        for name in ("checks", "expected_tools") if read else ():
            if getattr(topic, name) and getattr(held, name) and getattr(topic, name) != getattr(held, name):
                raise place.error(
                    f"the {name.replace('_', ' ')} differ from those at {self._places[topic.id]}, for the same "
                    "question. All runs are held to the same: make the two agree."
                )
        expected = with_expectations_of(topic, held)
        return replace(
            held,
            answerable=expected.answerable,
            checks=expected.checks,
            expected_tools=expected.expected_tools,
            references=keys,
            facets=held.facets | topic.facets,
            domain=topic.domain or held.domain,
            history=topic.history if topic.history and (is_fuller or not is_incidental) else held.history,
            conversation=held.conversation or topic.conversation,
            from_answers=held.from_answers and topic.from_answers,
        )


def with_expectations_of(topic: Topic, other: Topic) -> Topic:
    """Return the topic with the other's question, key, checks and expected tools, wherever it has none."""
    return replace(
        topic,
        question=topic.question or other.question,
        references=topic.references or other.references,
        answerable=other.answerable if topic.answerable is None else topic.answerable,
        checks=topic.checks or other.checks,
        expected_tools=topic.expected_tools or other.expected_tools,
    )


def _other_topic(held: Topic, new: Topic, *, is_restated: bool) -> str:
    """How `new` differs, if it is another topic. A row may give only part of a history, and the replies are a run's."""
    is_alike = is_restated and is_same_question(held.question, new.question)
    if not is_alike and digest_of(held.question) != digest_of(new.question):
        return f"is {held.question!r:.60} elsewhere, but {new.question!r:.60} here"
    shorter, longer = sorted((held.user_turns[:-1], new.user_turns[:-1]), key=len)
    if shorter == longer or all(any(is_same_question(turn, said) for said in longer) for turn in shorter):
        return ""
    was, now = (" / ".join(topic.user_turns[:-1]) for topic in (held, new))
    return f"follows {was!r:.80} elsewhere, but {now!r:.80} here"
