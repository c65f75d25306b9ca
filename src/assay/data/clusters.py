"""Which topics are no independent evidence: the turns of one conversation, and one question under several ids."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from unicodedata import normalize

from assay.records import Topic, digest_of


def clusters_of(topics: Collection[Topic], passages_of: Callable[[str], Iterable[str]]) -> dict[str, str]:
    """Return, for each topic that shares a cluster with another, the id of one topic in that cluster.

    Conversations with the same questions are one cluster, and a topic with no history is a conversation of one turn.
    The same words may still be different questions, such as "Which of these is true?". So they are kept apart where
    each has keys of its own or, lacking keys, passages of its own.
    """
    alike: dict[frozenset[tuple[str, ...]], list[list[Topic]]] = defaultdict(list)
    for turns in _conversations(topics):
        alike[frozenset(tuple(map(_folded, turn.user_turns)) for turn in turns)].append(turns)
    clusters = {}
    for conversations in alike.values():
        leaders = _linked(_subjects(conversations, passages_of)) if len(conversations) > 1 else [0]
        for turns, leader in zip(conversations, leaders, strict=True):
            if len(turns) > 1 or len(conversations) > 1:
                clusters.update({turn.id: conversations[leader][0].id for turn in turns})
    return clusters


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


def _subjects(
    conversations: list[list[Topic]], passages_of: Callable[[str], Iterable[str]]
) -> list[set[str]]:
    """Return what each conversation is about: its keys if all have some, else its passages if all have some."""
    keys = [{_folded(key) for turn in turns for key in turn.references} for turns in conversations]
    if all(keys):
        return keys
    passages = [{name for turn in turns for name in passages_of(turn.id)} for turns in conversations]
    return passages if all(passages) else [{""}] * len(conversations)


def _linked(subjects: list[set[str]]) -> list[int]:
    """Return, for each set, the position of one set among those that a chain of shared members joins it to."""
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(range(len(subjects)))
    first_with: dict[str, int] = {}
    for at, members in enumerate(subjects):
        for member in members:
            groups.merge(first_with.setdefault(member, at), at)
    return [groups[at] for at in range(len(subjects))]


def _folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split()).rstrip("?.!。 ")
