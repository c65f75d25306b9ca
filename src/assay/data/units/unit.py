"""`Unit` is the base class of all units. It provides a topic's fields, which any item may use."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from assay.data.texts import StudyTexts
from assay.records import Claim, ItemId
from assay.rubrics import Rubric


class Field(NamedTuple):
    """A field looks up one of an item's texts."""

    text: Callable[[StudyTexts, ItemId], Any]  # returns None where the study lacks the text
    depends_on: tuple[str, ...] = ("topic",)  # the parts of the item's id that decide the text


class PairingHints(Protocol):
    """Pairing hints guide the choice of pairs. They need scores and models, so a higher layer provides them."""

    def ratings(self) -> Mapping[str, float]: ...

    def suspects(self) -> Iterator[tuple[str, Claim, Claim]]: ...


def _of_topic(text: Callable[[Any], Any]) -> Field:
    # Rankings and qrels may name topics that the study does not have.
    return Field(lambda study, id: text(study.topics[id.topic]) if id.topic in study.topics else None)


class Unit(ABC):
    """A unit lists a rubric's items, looks up their texts, and groups them into batches."""

    needs: ClassVar[tuple[str, ...]]  # the fields that identify this unit in a rubric that names none
    # This says how labels become a run's score, if they do.
    scored_by: ClassVar[Literal["mean", "rating"] | None] = None
    # The fields that hold whole answers. A label that is imported without them is bound to the present answers.
    answer_fields: ClassVar[tuple[str, ...]] = ()
    fields: ClassVar[dict[str, Field]] = {
        "question": _of_topic(lambda topic: topic.question),
        "references": _of_topic(lambda topic: list(topic.references) or None),
        "domain": _of_topic(lambda topic: topic.domain),
        "open": _of_topic(lambda topic: topic.is_open),
        "history": Field(lambda study, id: list(map(str, study.history(id.topic)))),
        "sub_narratives": Field(lambda study, id: list(study.sub_narratives.get(id.topic, ())) or None),
    }

    def __init__(self, rubric: Rubric) -> None:
        self.rubric = rubric

    def ids(self, study: StudyTexts, *, every: bool = False) -> Iterator[ItemId]:
        """Yield the ids of the items that scores need. With `every`, also yield those that scores could use."""
        if "references" not in self.rubric.fields:
            return self._ids(study, every)
        topics = set(self.topics(study))
        return (id for id in self._ids(study, every) if id.topic in topics)

    @abstractmethod
    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]: ...

    def topics(self, study: StudyTexts) -> list[str]:
        """List the topics that can have items."""
        return [t.id for t in study.topics.values() if t.references or "references" not in self.rubric.fields]

    def gaps(self, study: StudyTexts) -> list[str]:
        """Describe what is missing for some topics to have items, where the user can fix that."""
        return []

    @property
    def is_whole_answer(self) -> bool:
        """Return whether a run and a topic are enough to identify an item."""
        return self.needs == ("answer",)

    def runs_of(self, id: ItemId) -> tuple[str, ...]:
        """Return the runs whose answers an item contains."""
        return (id.run,) if id.run else ()

    def error_group(self, id: ItemId) -> str:
        """Return the nugget or passage that an item shares with other runs' items, whose errors may be correlated."""
        return ""

    def batch(self, id: ItemId) -> tuple[str, ...]:
        """Return a value that is equal for items that share their longest text, and so are served together."""
        return tuple(id)

    def rounds(self, opponents: int) -> range:
        """Return the rounds in which pairs are chosen. There are none unless the items are pairs."""
        return range(0)

    def pair(self, study: StudyTexts, round: int, hints: PairingHints) -> bool:
        """Add one round's pairs to `study`, in memory only. Return whether there may be new items."""
        return False

    def can_pair(self, study: StudyTexts) -> bool:
        """Return whether pairing is certain to give items."""
        return False

    def repeats(self, digests: Mapping[ItemId, str], asked: Container[ItemId]) -> set[ItemId]:
        """Return the items that only mirror another item, given those that people have already been `asked`."""
        return set()
