"""Read files that are older than an approved revision, without undoing it or answering it with what they hold."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from assay.data.formats.inputs import Entry, Record
from assay.data.formats.topic_index import is_same_question
from assay.data.store.questions import replaced_topics, revisions, set_aside
from assay.data.store.tables import ANSWERS
from assay.data.texts import StudyTexts
from assay.data.topic_revisions import is_reworded
from assay.progress import log
from assay.records import Answer, Cell, Implied, ImportedLabel, Ranking, Topic, digest_of
from assay.wording import some


class RevisedTopic:
    """A topic that people have approved a revision of, with every form that the study has held it in."""

    def __init__(self, present: Topic, approved: Sequence[Topic], earlier: Sequence[Topic]) -> None:
        self._present, self._approved, self._earlier = present, approved, earlier
        stands = any(topic.question == present.question for topic in approved)
        self.forms = [topic for topic in earlier if stands or topic.question == present.question]
        self._wordings = [topic for topic in self.forms if topic.question != present.question]
        self.is_reworded = any(is_reworded(topic, present) for topic in self._wordings)

    def is_earlier_wording(self, question: str) -> bool:
        is_earlier = any(is_same_question(topic.question, question) for topic in self._wordings)
        return is_earlier and not is_same_question(self._present.question, question)

    def without_earlier(self, given: Topic) -> Topic:
        """Return what a file says of the topic, less the values that approved ones have taken the place of."""
        is_of_another_question = self.is_earlier_wording(given.question)
        if is_of_another_question or any(topic.question == given.question for topic in self._wordings):
            given = replace(given, question=self._present.question)
        if is_of_another_question or self._is_earlier_key(given):
            given = replace(given, references=(), answerable=None)
        facets = {
            name: value for name, value in given.facets.items() if not self._is_earlier_facet(name, value)
        }
        return replace(given, facets=facets)

    def _is_earlier_key(self, given: Topic) -> bool:
        """A row may give only some of the keys that the topic had."""

        def fits(topic: Topic) -> bool:
            is_marked_alike = given.answerable is None or given.answerable == (topic.answerable is not False)
            return is_marked_alike and _keys(given) <= _keys(topic)

        others = (topic for topic in self._earlier if _keys(topic) != _keys(self._present))
        stands = any(_keys(topic) == _keys(self._present) for topic in self._approved)
        is_present = fits(self._present) and _keys(given) in (set(), _keys(self._present))
        return stands and not is_present and any(map(fits, others))

    def _is_earlier_facet(self, name: str, value: str) -> bool:
        present = _facet(self._present, name)
        stands = any(_facet(topic, name) == present for topic in self._approved)
        is_earlier = any(_facet(topic, name) == value.casefold() for topic in self._earlier)
        return stands and is_earlier and value.casefold() != present


class Revised:
    """A study's revised topics, as one import meets them."""

    def __init__(self, study: StudyTexts) -> None:
        approved = {
            id: [step.topic for step in steps if step.step == "approved"]
            for id, steps in revisions(study.db).items()
            if id in study.published
        }
        earlier = replaced_topics(study.db) if approved else {}
        self._topics = {
            id: RevisedTopic(study.published[id], approved[id], earlier[id])
            for id in approved
            if approved[id] and id in earlier
        }
        self._db = study.db
        self._set_aside = set(map(_outline, set_aside(study.db)))
        self._listed_as_before: set[str] = set()  # the topics that this import lists in an earlier wording
        self._kept: dict[str, None] = {}  # the topics whose revisions it would have undone
        self._passed_over: dict[Cell, None] = {}
        self._answered: set[Cell] = set()

    @property
    def earlier(self) -> list[Topic]:
        """The forms that they had before, by which a row that has no id, or one of its own, still finds its topic."""
        return [form for topic in self._topics.values() for form in topic.forms]

    def sifted(self, entries: Iterable[Entry]) -> Iterable[Entry]:
        """Return the entries without what belongs to an earlier wording or key."""
        if not self._topics:
            return entries
        # Rows that share a line have equal places, but only the entries of one row share the object.
        rows = groupby(entries, lambda entry: id(entry.place))
        return (entry for _, row in rows for entry in self._sifted_row(list(row)))

    def tell(self) -> None:
        if self._kept:
            log.warning(
                f"Kept the approved revisions of {some(self._kept)}, which the files give as they were before. "
                "`assay export STUDY benchmark` writes the questions as they are now."
            )
        if self._passed_over:
            runs, topics = (some(dict.fromkeys(names)) for names in zip(*self._passed_over, strict=True))
            log.warning(
                f"Left out what {runs} gave for an earlier wording of {topics}, with any labels on it. Ask the "
                "present wording, and add the answers with their questions beside them."
            )

    def _sifted_row(self, row: Sequence[Entry]) -> Iterator[Entry]:
        # A table's row that gives only an id comes with the study's own question, which tells nothing.
        stated = (
            _inner(entry.record) for entry in row if not (entry.from_table and type(entry.record) is Topic)
        )
        asked = {record.id: record.question for record in stated if isinstance(record, Topic)}
        # An answer comes after the ranking that its contexts make, and decides for both.
        replies = {(r.run, r.topic): r for _, r, *_ in row if isinstance(r, Answer | Ranking)}
        stale = {cell for cell, reply in replies.items() if self._is_stale(reply, asked.get(reply.topic))}
        self._answered |= {cell for cell, reply in replies.items() if isinstance(reply, Answer)} - stale
        for entry in row:
            record = entry.record
            if isinstance(record, Topic) and record.id in self._topics:
                yield entry._replace(record=self._as_revised(record, is_incidental=entry.is_incidental))
            elif isinstance(record, Answer | Ranking) and (record.run, record.topic) in stale:
                self._passed_over[record.run, record.topic] = None
            elif isinstance(record, ImportedLabel) and self._is_stale_label(
                record, asked.get(record.key.topic)
            ):
                self._passed_over[record.key.run, record.key.topic] = None
            else:
                yield entry

    def _as_revised(self, given: Topic, *, is_incidental: bool) -> Topic:
        topic = self._topics[given.id]
        if not is_incidental and topic.is_earlier_wording(given.question):
            self._listed_as_before.add(given.id)
        if (revised := topic.without_earlier(given)) != given:
            self._kept[given.id] = None
        return revised

    def _is_stale(self, reply: Answer | Ranking, question: str | None) -> bool:
        """Where its row has no question, the import's topics tell, or else its being what was set aside."""
        if reply.topic not in self._topics:
            return False
        if question:
            return self._topics[reply.topic].is_earlier_wording(question)
        return reply.topic in self._listed_as_before or _outline(reply) in self._set_aside

    def _is_stale_label(self, label: ImportedLabel, question: str | None) -> bool:
        """With no answer to hold on to, a label would count for whichever came next."""
        topic, cell = self._topics.get(label.key.topic), (label.key.run, label.key.topic)
        if not (topic and label.key.run) or label.digest or label.fields.get("answer") is not None:
            return False
        if question and topic.is_earlier_wording(question):
            return True
        return topic.is_reworded and cell not in self._answered and not ANSWERS.get(self._db, *cell)


def _inner(record: Record) -> Record:
    return record.record if isinstance(record, Implied) else record


def _outline(reply: Answer | Ranking) -> tuple[object, ...]:
    return reply.run, reply.topic, digest_of(reply.text) if isinstance(reply, Answer) else reply.passages


def _keys(topic: Topic) -> set[str]:
    return set(map(digest_of, topic.references))


def _facet(topic: Topic, name: str) -> str | None:
    """Facets and their values are the same in any letter case."""
    values = (
        value.casefold() for known, value in topic.facets.items() if known.casefold() == name.casefold()
    )
    return next(values, None)
