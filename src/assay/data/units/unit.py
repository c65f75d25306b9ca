"""What every unit has, and the fields of a topic, which any item may have."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from assay.data.texts import StudyTexts
from assay.records import Claim, ItemId
from assay.rubrics import Rubric


class Field(NamedTuple):
    text: Callable[[StudyTexts, ItemId], Any]  # None where the study lacks it
    depends_on: tuple[str, ...] = ("topic",)  # the parts of the id; items that share them share the text


class Hints(Protocol):
    """What pairing goes by. It takes scores and models, which lie above this layer."""

    def ratings(self) -> Mapping[str, float]: ...

    def suspects(self) -> Iterator[tuple[str, Claim, Claim]]: ...


def _of_topic(text: Callable[[Any], Any]) -> Field:
    """Rankings and qrels may name topics that the study does not have."""
    return Field(lambda study, id: text(study.topics[id.topic]) if id.topic in study.topics else None)


class Unit(ABC):
    """What a rubric has one item for. It knows the items' ids, their texts, their pairing and their batches."""

    needs: ClassVar[tuple[str, ...]]  # a rubric that names no unit is known by these fields
    scored_by: ClassVar[Literal["mean", "rating"] | None] = None  # how labels give runs a score, if they do
    # The fields with the answers of `runs_of`, where a label that is imported without them is for the present ones.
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
        """The items that scores need; with `every`, also those that they could use."""
        if "references" not in self.rubric.fields:
            return self._ids(study, every)
        topics = set(self.topics(study))
        return (id for id in self._ids(study, every) if id.topic in topics)

    @abstractmethod
    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]: ...

    def topics(self, study: StudyTexts) -> list[str]:
        """Those that can have items."""
        return [t.id for t in study.topics.values() if t.references or "references" not in self.rubric.fields]

    def gaps(self, study: StudyTexts) -> list[str]:
        """What keeps topics from having items, and could be mended."""
        return []

    @property
    def is_whole_answer(self) -> bool:
        """Whether a run and a topic are enough to name an item."""
        return self.needs == ("answer",)

    def runs_of(self, id: ItemId) -> tuple[str, ...]:
        """Those whose answers the item holds."""
        return (id.run,) if id.run else ()

    def error_group(self, id: ItemId) -> str:
        """What the item shares with some of its topic's items in other runs, and so may share a judge's errors by."""
        return ""

    def batch(self, id: ItemId) -> tuple[str, ...]:
        """Items with the same batch share their longest text, and are served together."""
        return tuple(id)

    def rounds(self, opponents: int) -> range:
        """Where items are pairs, a study cannot have them all, and chooses some in each round."""
        return range(0)

    def pair(self, study: StudyTexts, round: int, hints: Hints) -> bool:
        """Add a round's pairs to `study`, in memory. Returns whether there may be new ones."""
        return False

    def can_pair(self, study: StudyTexts) -> bool:
        """Whether pairing is sure to give items."""
        return False

    def repeats(self, digests: Mapping[ItemId, str], asked: Container[ItemId]) -> set[ItemId]:
        """Return the items that would show a person another item again, given those that people were `asked`."""
        return set()
