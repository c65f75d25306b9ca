"""Which topics are turns of one conversation, and so are no independent evidence."""

from collections.abc import Collection

from assay.records import Topic, digest_of


def conversations_of(topics: Collection[Topic]) -> dict[str, int]:
    """A number for each topic; nothing if each stands alone.

    Turns belong together by their conversation's id. Without one, a topic belongs with each that it carries on from.
    """
    if not any(topic.history or topic.conversation for topic in topics):
        return {}
    said = {topic.id: tuple(map(digest_of, topic.user_turns)) for topic in topics}
    asked = {said[topic.id] for topic in topics if not topic.conversation}

    def opening(topic: Topic) -> object:
        turns = said[topic.id]
        starts = (turns[:length] for length in range(1, len(turns) + 1))
        return topic.conversation or next(start for start in starts if start in asked)

    numbers: dict[object, int] = {}
    found = {topic.id: numbers.setdefault(opening(topic), len(numbers)) for topic in topics}
    return found if len(numbers) < len(found) else {}
