"""Revise a topic, and set aside what depended on its earlier form in such a way that it can be restored.

Answers and rankings depend on the question's wording. A nugget list also depends on the reference answers.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

from assay.data.formats.topic_index import is_same_question
from assay.data.store.changes import Operation, changes, recording
from assay.data.store.database import Database
from assay.data.store.labels import use_source
from assay.data.store.nuggets import RUBRIC, add_version, nugget_history, restore_version
from assay.data.store.tables import ANSWERS, RANKINGS, TOPICS
from assay.records import OUTDATED, JudgeVersion, Topic, digest_of
from assay.wording import all_of, call, counted


class Outdated(NamedTuple):
    """`Outdated` lists what stops counting when a topic is revised, and prints as a phrase, which may be empty."""

    answers: list[str]  # the runs' names
    rankings: list[str]
    has_nuggets: bool

    def __str__(self) -> str:
        runs = {"answer": self.answers, "ranking": self.rankings}
        parts = [counted(len(names), kind) for kind, names in runs.items() if names]
        parts += ["the nugget list"] if self.has_nuggets else []
        return all_of(parts) if parts else ""

    @property
    def remedy(self) -> str:
        """Tell the user how the outdated answers and nuggets get replaced."""
        asking = "A run is not scored on it until it has been asked the new wording."
        drafting = f"{call('evaluate')} drafts a new list; one that people made can be corrected in the nugget editor."
        return " ".join([asking] * bool(self.answers or self.rankings) + [drafting] * self.has_nuggets)


def is_reworded(old: Topic, new: Topic) -> bool:
    return not is_same_question(old.question, new.question)


def reference_digests(topic: Topic) -> set[str]:
    return set(map(digest_of, topic.references))


def outdated_by(db: Database, old: Topic, new: Topic) -> Outdated:
    answers, rankings = (t.runs(db, old.id) if is_reworded(old, new) else [] for t in (ANSWERS, RANKINGS))
    versions = nugget_history(db, old.id).get(old.id) if _outdates_nuggets(old, new) else None
    return Outdated(answers, rankings, bool(versions and versions[-1].origin != OUTDATED))


def revise(db: Database, old: Topic, new: Topic) -> int:
    """Replace a topic. Return the number of the journal's change if the question was reworded, and else 0."""
    outdated = outdated_by(db, old, new)
    with updating_nuggets(db, old.id):
        if not is_reworded(old, new):
            TOPICS.put(db, [new])
            return 0
        outcome = f"Set aside {str(outdated) or 'nothing'}."
        with recording(db, Operation("reword", f"topic {old.id}", outcome, topic=old.id)):
            TOPICS.put(db, [new])
            ANSWERS.remove(db, ((run, old.id) for run in outdated.answers))
            RANKINGS.remove(db, ((run, old.id) for run in outdated.rankings))
    return changes(db)[-1].number


@contextmanager
def updating_nuggets(db: Database, topic: str) -> Iterator[None]:
    """If the block changes a topic, set its nugget list aside, and restore any list that its new form had before."""
    old = TOPICS.get(db, topic)
    yield
    new = TOPICS.get(db, topic)
    if not (old and new and _outdates_nuggets(old, new)):
        return
    versions = nugget_history(db, topic).get(topic, [])
    if versions and versions[-1].origin != OUTDATED:
        source = use_source(db, JudgeVersion("assay", RUBRIC, True))
        add_version(db, topic, (), source=source, origin=OUTDATED, basis=_basis(old))
    marker = OUTDATED, _basis(new)
    if ended := [listed.version for listed, end in pairwise(versions) if (end.origin, end.basis) == marker]:
        restore_version(db, topic, ended[-1])


def _outdates_nuggets(old: Topic, new: Topic) -> bool:
    """Return whether a revision invalidates the nuggets. Adding a first reference answer does not."""
    was, now = reference_digests(old), reference_digests(new)
    is_marked_otherwise = (old.answerable is False) != (new.answerable is False)
    return is_reworded(old, new) or is_marked_otherwise or bool(was and now and was != now)


def _basis(topic: Topic) -> str:
    return digest_of([topic.question, topic.references, topic.answerable is False])
