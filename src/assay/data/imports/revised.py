"""Filter out what a file says about a question as it was before someone approved a revision of it.

Adding an old file again must neither undo the revision, nor count old answers as answers to the new wording.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from assay.data.formats.inputs import Entry
from assay.data.formats.topic_index import is_same_question
from assay.data.store.questions import removed_by_rewording, replaced_topics, revisions
from assay.data.store.tables import ANSWERS
from assay.data.texts import StudyTexts
from assay.data.topic_revisions import is_reworded, reference_digests
from assay.progress import log
from assay.records import Answer, Cell, Implied, ImportedLabel, Ranking, Topic, digest_of
from assay.wording import call, some


class RevisedTopic:
    """A revised topic has its current form, the forms that people approved, and all the forms that it had before."""

    def __init__(self, current: Topic, approved: Sequence[Topic], earlier: Sequence[Topic]) -> None:
        self._current, self._approved, self._earlier = current, approved, earlier
        is_approved = any(topic.question == current.question for topic in approved)
        self.forms = [topic for topic in earlier if is_approved or topic.question == current.question]
        self._wordings = {topic.question for topic in self.forms} - {current.question}
        self.is_reworded = any(is_reworded(topic, current) for topic in self.forms)

    def is_earlier_wording(self, question: str) -> bool:
        is_earlier = any(is_same_question(wording, question) for wording in self._wordings)
        return is_earlier and not is_same_question(self._current.question, question)

    def without_earlier_values(self, given: Topic) -> Topic:
        """Drop from a file's topic the wording, reference answers and facets that approved values have replaced."""
        is_old_question = self.is_earlier_wording(given.question)
        if is_old_question or given.question in self._wordings:
            given = replace(given, question=self._current.question)
        if is_old_question or self._has_earlier_references(given):
            given = replace(given, references=(), answerable=None)
        return replace(given, facets=dict(f for f in given.facets.items() if not self._is_earlier_facet(*f)))

    def _has_earlier_references(self, given: Topic) -> bool:
        current, wanted = reference_digests(self._current), reference_digests(given)

        def matches(topic: Topic) -> bool:  # a row may give only some of the reference answers
            is_marked_alike = given.answerable in (None, topic.answerable is not False)
            return is_marked_alike and wanted <= reference_digests(topic)

        is_approved = any(reference_digests(topic) == current for topic in self._approved)
        is_current = matches(self._current) and wanted in (set(), current)
        is_earlier = any(matches(topic) for topic in self._earlier if reference_digests(topic) != current)
        return is_approved and is_earlier and not is_current

    def _is_earlier_facet(self, name: str, value: str) -> bool:
        current = _facet(self._current, name)
        is_approved = any(_facet(topic, name) == current for topic in self._approved)
        is_earlier = any(_facet(topic, name) == value.casefold() for topic in self._earlier)
        return is_approved and is_earlier and value.casefold() != current


class RevisionFilter:
    """A revision filter removes from one import whatever belongs to the earlier forms of revised topics."""

    def __init__(self, study: StudyTexts) -> None:
        self._db, self._topics = study.db, dict[str, RevisedTopic]()
        history = revisions(study.db)
        earlier = replaced_topics(study.db) if history else {}
        for id, steps in history.items():
            approved = [step.topic for step in steps if step.step == "approved"]
            if approved and id in earlier and id in study.published:
                self._topics[id] = RevisedTopic(study.published[id], approved, earlier[id])
        # A row that has no topic id finds its topic by these too.
        self.earlier_forms = [form for topic in self._topics.values() for form in topic.forms]
        self._removed = set(map(_identity, removed_by_rewording(study.db)))
        self._listed_as_before: set[str] = set()  # the topics that this import lists in an earlier wording
        self._kept: dict[str, None] = {}  # the topics whose revisions it would have undone
        self._left_out: dict[Cell, None] = {}
        self._answered: set[Cell] = set()

    def filter(self, entries: Iterable[Entry]) -> Iterable[Entry]:
        if not self._topics:
            return entries
        # Rows that share a line have equal places, but only the entries of one row share the same object.
        rows = groupby(entries, lambda entry: id(entry.place))
        return (entry for _, row in rows for entry in self._filter_row(list(row)))

    def warn(self) -> None:
        if self._kept:
            log.warning(
                f"Kept the approved revisions of {some(self._kept)}, which the files give as they were before. "
                f"{call('export', 'benchmark')} writes the questions as they are now."
            )
        if self._left_out:
            runs, topics = (some(dict.fromkeys(names)) for names in zip(*self._left_out, strict=True))
            log.warning(
                f"Left out what {runs} gave for an earlier wording of {topics}, with any labels on it. Ask the "
                "present wording, and add the answers with their questions beside them."
            )

    def _filter_row(self, row: Sequence[Entry]) -> Iterator[Entry]:
        # A table fills in the study's own question where a row has only an id, so its topics prove nothing.
        stated = (e.record for e in row if not (e.from_table and isinstance(e.record, Topic)))
        records = (record.record if isinstance(record, Implied) else record for record in stated)
        asked = {record.id: record.question for record in records if isinstance(record, Topic)}
        # An answer follows the ranking of its contexts, and so decides for both.
        replies = {(r.run, r.topic): r for _, r, *_ in row if isinstance(r, Answer | Ranking)}
        stale = {cell for cell, reply in replies.items() if self._is_stale(reply, asked.get(reply.topic))}
        self._answered |= {cell for cell, reply in replies.items() if isinstance(reply, Answer)} - stale
        for entry in row:
            record = entry.record
            if isinstance(record, Topic) and record.id in self._topics:
                yield entry._replace(record=self._as_revised(record, entry.is_incidental))
            elif isinstance(record, Answer | Ranking) and (record.run, record.topic) in stale:
                self._left_out[record.run, record.topic] = None
            elif isinstance(record, ImportedLabel) and self._is_stale_label(record, asked):
                self._left_out[record.key.run, record.key.topic] = None
            else:
                yield entry

    def _as_revised(self, given: Topic, is_incidental: bool) -> Topic:
        topic = self._topics[given.id]
        if not is_incidental and topic.is_earlier_wording(given.question):
            self._listed_as_before.add(given.id)
        revised = topic.without_earlier_values(given)
        if revised != given:
            self._kept[given.id] = None
        return revised

    def _is_stale(self, reply: Answer | Ranking, question: str | None) -> bool:
        """Return whether an answer or ranking was given for an earlier wording of its question."""
        if reply.topic not in self._topics:
            return False
        if question:
            return self._topics[reply.topic].is_earlier_wording(question)
        return reply.topic in self._listed_as_before or _identity(reply) in self._removed

    def _is_stale_label(self, label: ImportedLabel, asked: dict[str, str]) -> bool:
        """Return whether a label is for a removed answer that it does not quote, so would count for the next answer."""
        topic, cell = self._topics.get(label.key.topic), (label.key.run, label.key.topic)
        if not (topic and label.key.run) or label.digest or label.fields.get("answer") is not None:
            return False
        if asked.get(label.key.topic) and topic.is_earlier_wording(asked[label.key.topic]):
            return True
        return topic.is_reworded and cell not in self._answered and not ANSWERS.get(self._db, *cell)


def _identity(reply: Answer | Ranking) -> tuple[object, ...]:
    return reply.run, reply.topic, digest_of(reply.text) if isinstance(reply, Answer) else reply.passages


def _facet(topic: Topic, name: str) -> str | None:
    """Look up a facet in any letter case, and return its value in lower case."""
    values = (value for known, value in topic.facets.items() if known.casefold() == name.casefold())
    return next(map(str.casefold, values), None)
