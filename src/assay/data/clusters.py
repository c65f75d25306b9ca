"""Which topics are no independent evidence: the turns of one conversation, and one question under several ids."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple
from unicodedata import normalize

from assay.records import Answer, Topic, digest_of


class Clusters(NamedTuple):
    """Each mapping leads from a topic's id to that of one topic in its group. A topic that stands alone is absent."""

    conversations: dict[str, str]  # equal conversations are one
    copies: dict[str, str]


def clusters_of(topics: Collection[Topic]) -> Clusters:
    """Group the topics. One with no history is a conversation of one turn.

    Conversations with the same questions are copies of each other, unless each has keys of its own, as
    "Which of these is true?" does. Passages do not tell them apart, since a system may retrieve others each time.
    """
    alike: dict[frozenset[tuple[str, ...]], list[list[Topic]]] = defaultdict(list)
    for turns in _conversations(topics):
        alike[frozenset(map(normalized_turns, turns))].append(turns)
    clusters = Clusters({}, {})
    for conversations in alike.values():
        groups: dict[int, list[Topic]] = defaultdict(list)
        for turns, group in zip(conversations, _by_keys(conversations), strict=True):
            groups[group] += turns
        for members in (members for members in groups.values() if len(members) > 1):
            firsts: dict[tuple[str, ...], str] = {}
            for topic in members:
                clusters.conversations[topic.id] = members[0].id
                clusters.copies[topic.id] = firsts.setdefault(normalized_turns(topic), topic.id)
    return clusters


def logged_conversations(requests: Iterable[tuple[Topic, Answer]]) -> dict[str, str]:
    """Group the turns of a log's conversations, as in `Clusters`. Equal questions stay apart.

    Without an id, a conversation is known by its opening question and the reply to that. Of several requests
    that opened alike, only the first is taken to have gone on.
    """
    groups: dict[Hashable, list[str]] = defaultdict(list)
    openings: dict[Hashable, str] = {}
    for topic, answer in requests:
        if topic.conversation:
            groups[answer.run, topic.conversation].append(topic.id)
        elif topic.history:
            replies = (message.content for message in topic.history if message.role == "assistant")
            groups[answer.run, topic.user_turns[0].strip(), next(replies, "").strip()].append(topic.id)
        else:
            openings.setdefault((answer.run, topic.question.strip(), answer.as_written.strip()), topic.id)
    for opening in groups.keys() & openings.keys():
        groups[opening].append(openings[opening])
    return {turn: turns[0] for turns in groups.values() for turn in turns}


def _conversations(topics: Collection[Topic]) -> Iterable[list[Topic]]:
    """Group turns by their conversation's id. Without one, a topic belongs with each that it carries on from."""
    if not any(topic.history or topic.conversation for topic in topics):
        return ([topic] for topic in topics)
    said = {topic.id: tuple(map(digest_of, topic.user_turns)) for topic in topics}
    asked = {said[topic.id] for topic in topics if not topic.conversation}
    conversations: dict[Hashable, list[Topic]] = defaultdict(list)
    for topic in topics:
        turns = said[topic.id]
        starts = (turns[:length] for length in range(1, len(turns) + 1))
        conversations[topic.conversation or next(start for start in starts if start in asked)].append(topic)
    return conversations.values()


def _by_keys(conversations: list[list[Topic]]) -> list[int]:
    """Return a group's number for each conversation. If all have keys, only a shared key joins two."""
    keys = [{_folded(key) for turn in turns for key in turn.references} for turns in conversations]
    if len(keys) == 1 or not all(keys):
        return [0] * len(keys)
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(range(len(keys)))
    first_with: dict[str, int] = {}
    for at, own in enumerate(keys):
        for key in own:
            groups.merge(first_with.setdefault(key, at), at)
    return [groups[at] for at in range(len(keys))]


def normalized_turns(topic: Topic) -> tuple[str, ...]:
    """Return the user's turns without the case, spacing and closing punctuation that make no other question."""
    return tuple(map(_folded, topic.user_turns))


def _folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split()).rstrip("?.!。 ")
