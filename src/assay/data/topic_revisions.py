"""Set aside what rested on a question's earlier wording or key, in such a way that it can come back.

An answer or a ranking belongs to the wording that it was given for. A nugget list belongs to the wording and the key.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

from assay.data.formats.topic_index import is_same_question
from assay.data.store.changes import Operation, changes, recording
from assay.data.store.database import Database
from assay.data.store.labels import use_source
from assay.data.store.nuggets import RUBRIC, add_version, nugget_history, repeat_version
from assay.data.store.questions import runs_on
from assay.data.store.tables import ANSWERS, RANKINGS, TOPICS
from assay.records import OUTDATED, JudgeVersion, Topic, digest_of
from assay.wording import all_of, counted


class Outdated(NamedTuple):
    """What stops counting when a topic is revised. As text it is a list in words, and empty if nothing does."""

    answers: list[str]  # by their runs
    rankings: list[str]
    has_nuggets: bool

    def __str__(self) -> str:
        runs = {"answer": self.answers, "ranking": self.rankings}
        parts = [counted(len(names), kind) for kind, names in runs.items() if names]
        parts += ["the nugget list"] if self.has_nuggets else []
        return all_of(parts) if parts else ""

    @property
    def remedy(self) -> str:
        """What happens next, in sentences."""
        asking = "A run is not scored on it until it has been asked the new wording."
        drafting = (
            "`assay eval` drafts a new list; one that people made can be corrected in the nugget editor."
        )
        return " ".join([asking] * bool(self.answers or self.rankings) + [drafting] * self.has_nuggets)


def is_reworded(old: Topic, new: Topic) -> bool:
    return not is_same_question(old.question, new.question)


def outdated_by(db: Database, old: Topic, new: Topic) -> Outdated:
    answers, rankings = (
        runs_on(db, shelf.table, old.id) if is_reworded(old, new) else [] for shelf in (ANSWERS, RANKINGS)
    )
    versions = nugget_history(db, old.id).get(old.id) if _outdates_nuggets(old, new) else None
    return Outdated(answers, rankings, bool(versions and versions[-1].origin != OUTDATED))


def revise(db: Database, old: Topic, new: Topic) -> int:
    """Put `new` in the place of `old`. Return the number of the change that holds a rewording, or else 0."""
    outdated = outdated_by(db, old, new)
    with nuggets_following(db, old.id):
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
def nuggets_following(db: Database, topic: str) -> Iterator[None]:
    """If the topic changes meanwhile, set its nugget list aside, and bring back any that its new form had before."""
    old = TOPICS.get(db, topic)
    yield
    new = TOPICS.get(db, topic)
    if not (old and new and _outdates_nuggets(old, new)):
        return
    versions = nugget_history(db, topic).get(topic, [])
    if versions and versions[-1].origin != OUTDATED:
        source = use_source(db, JudgeVersion("assay", RUBRIC, True))
        add_version(db, topic, (), source=source, origin=OUTDATED, basis=_basis(old))
    ended = (
        listed for listed, end in pairwise(versions) if (end.origin, end.basis) == (OUTDATED, _basis(new))
    )
    if version := max((listed.version for listed in ended), default=0):
        repeat_version(db, topic, version)


def _outdates_nuggets(old: Topic, new: Topic) -> bool:
    """A list that was made with no key cannot hold an earlier one, so a first key leaves it alone."""
    keys = [set(map(digest_of, topic.references)) for topic in (old, new)]
    has_other_key = all(keys) and keys[0] != keys[1]
    return is_reworded(old, new) or has_other_key or (old.answerable is False) != (new.answerable is False)


def _basis(topic: Topic) -> str:
    return digest_of([topic.question, topic.references, topic.answerable is False])
