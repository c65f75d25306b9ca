"""Group the topics that are not independent evidence: a conversation's turns, and copies of one question."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple
from unicodedata import normalize

from assay.records import Answer, Topic, digest_of


class Clusters(NamedTuple):
    """Clusters map a topic's id to the id that represents its group. Topics in no group are left out."""

    conversations: dict[str, str]  # identical conversations form one group
    copies: dict[str, str]


def clusters_of(topics: Collection[Topic]) -> Clusters:
    """Group topics into conversations and copies. A topic with no history is a conversation of one turn.

    Conversations with the same questions are copies, unless each has its own reference answers, as "Which of these
    is true?" would. Passages cannot tell them apart, since a system may retrieve different ones each time.
    """
    alike: dict[frozenset[tuple[str, ...]], list[list[Topic]]] = defaultdict(list)
    for turns in _conversations(topics):
        alike[frozenset(map(normalized_turns, turns))].append(turns)
    clusters = Clusters({}, {})
    for conversations in alike.values():
        groups: dict[int, list[Topic]] = defaultdict(list)
        for turns, group in zip(conversations, _group_by_references(conversations), strict=True):
            groups[group] += turns
        for members in (members for members in groups.values() if len(members) > 1):
            firsts: dict[tuple[str, ...], str] = {}
            for topic in members:
                clusters.conversations[topic.id] = members[0].id
                clusters.copies[topic.id] = firsts.setdefault(normalized_turns(topic), topic.id)
    return clusters


def logged_conversations(requests: Iterable[tuple[Topic, Answer]]) -> dict[str, str]:
    """Group the turns of a log's conversations, as in `Clusters`. Repeated questions are not grouped.

    Without an id, a conversation is identified by its opening question and the reply to that. Of several requests
    that opened alike, only the first is assumed to have been continued.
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
    """Group turns by their conversation's id, or else under the earliest topic that their history starts with."""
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


def _group_by_references(conversations: list[list[Topic]]) -> list[int]:
    """Number each conversation's group. If all have reference answers, only a shared one joins two conversations."""
    references = [{_normalized(text) for t in turns for text in t.references} for turns in conversations]
    if len(references) == 1 or not all(references):
        return [0] * len(references)
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(range(len(references)))
    first_with: dict[str, int] = {}
    for at, texts in enumerate(references):
        for text in texts:
            groups.merge(first_with.setdefault(text, at), at)
    return [groups[at] for at in range(len(references))]


def normalized_turns(topic: Topic) -> tuple[str, ...]:
    """Return the user's turns with letter case, spacing and closing punctuation normalized."""
    return tuple(map(_normalized, topic.user_turns))


def _normalized(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split()).rstrip("?.!。 ")
