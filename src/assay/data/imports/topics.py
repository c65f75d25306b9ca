"""Merge what the study and an import's rows say about each topic."""

from collections.abc import Mapping

from msgspec.structs import replace

from assay.data.formats.topic_index import is_same_question
from assay.data.imports.pending import PendingImport
from assay.errors import Place
from assay.records import Topic, digest_of
from assay.wording import argument


class TopicMerger:
    def __init__(self, stored: Mapping[str, Topic], pending: PendingImport) -> None:
        self._stored, self._pending = stored, pending
        # Where this import first gave each topic's `answerable`, and its reference answers.
        self._answerable_at: dict[str, Place] = {}
        self._references_at: dict[str, Place] = {}

    def merged(self, place: Place, topic: Topic, *, is_incidental: bool) -> Topic:
        """Complete a topic with all that is known of it, or refuse a row that contradicts another."""
        merged = self._merge(place, topic, is_incidental)
        if topic.answerable is not None:
            self._answerable_at.setdefault(topic.id, place)
        if topic.references:
            self._references_at.setdefault(topic.id, place)
        return merged

    def _merge(self, place: Place, new: Topic, is_incidental: bool) -> Topic:
        read = self._pending.records[Topic].get(new.id)
        old = read or self._stored.get(new.id)
        if old is None or old == new:
            return new
        conflict = _question_conflict(old, new, is_incidental)
        if not (read or is_incidental) and (conflict or self._pending.options.replace == "topics"):
            return replace(new, domain=new.domain or old.domain)  # a file of topics replaces the study's
        if conflict:
            remedy = "Make the two agree, or give this one its own id."
            if is_incidental:
                remedy += f" If the ids only number the rows, give {argument('columns', {'id': ''})}."
            raise place.error(f"topic {new.id} {conflict}. {remedy}")
        if read:
            self._check_expectations(place, read, new)
        has_more_history = not old.history or (read and len(new.user_turns) > len(old.user_turns))
        expected = with_expectations_of(new, old)
        return replace(
            old,
            answerable=expected.answerable,
            checks=expected.checks,
            expected_tools=expected.expected_tools,
            references=self._references(place, old, new),
            facets=old.facets | new.facets,
            domain=new.domain or old.domain,
            history=new.history if new.history and (has_more_history or not is_incidental) else old.history,
            conversation=old.conversation or new.conversation,
            from_answers=old.from_answers and new.from_answers,
        )

    def _check_expectations(self, place: Place, old: Topic, new: Topic) -> None:
        if {old.answerable, new.answerable} == {True, False} and new.id in self._answerable_at:
            raise place.error(
                f"`answerable` is {new.answerable} here, but {old.answerable} at {self._answerable_at[new.id]}. "
                "It is a property of the question: make the two agree."
            )
        for name in ("checks", "expected_tools"):
            if getattr(new, name) and getattr(old, name) not in ((), getattr(new, name)):
                raise place.error(
                    f"the {name.replace('_', ' ')} differ from those at {self._pending.places[Topic][new.id]}, for "
                    "the same question. They must be the same for all runs: make the two agree."
                )

    def _references(self, place: Place, old: Topic, new: Topic) -> tuple[str, ...]:
        """Choose a topic's reference answers. If two rows of an import give some, one set must contain the other."""
        if not new.references or new.id not in self._references_at:
            return new.references or old.references
        before, now = ({digest_of(text.casefold()) for text in topic.references} for topic in (old, new))
        if not (before <= now or now <= before):
            raise place.error(
                f"the reference answer is {' | '.join(new.references)!r:.60} here, but "
                f"{' | '.join(old.references)!r:.60} at {self._references_at[new.id]}, for the same question. It must "
                "be the same for all runs: make the two agree; or, if these are two questions, give each its own `id`."
            )
        return old.references if now <= before else new.references


def with_expectations_of(topic: Topic, other: Topic) -> Topic:
    """Fill in a topic's missing question, reference answers, checks and expected tools from another topic."""
    return replace(
        topic,
        question=topic.question or other.question,
        references=topic.references or other.references,
        answerable=other.answerable if topic.answerable is None else topic.answerable,
        checks=topic.checks or other.checks,
        expected_tools=topic.expected_tools or other.expected_tools,
    )


def _question_conflict(old: Topic, new: Topic, is_incidental: bool) -> str:
    """Describe how two topics ask different things, or return "". Either may have only part of the history."""
    is_restated = is_incidental and is_same_question(old.question, new.question)
    if not is_restated and digest_of(old.question) != digest_of(new.question):
        return f"is {old.question!r:.60} elsewhere, but {new.question!r:.60} here"
    was, now = old.user_turns[:-1], new.user_turns[:-1]
    shorter, longer = sorted((was, now), key=len)
    if was == now or all(any(is_same_question(turn, other) for other in longer) for turn in shorter):
        return ""
    return f"follows {' / '.join(was)!r:.80} elsewhere, but {' / '.join(now)!r:.80} here"
