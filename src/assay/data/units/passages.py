"""These units have items that are about a topic's passages, and belong to no run."""

from collections.abc import Iterator
from typing import ClassVar

from assay.data.texts import StudyTexts
from assay.data.units.unit import Field, Unit
from assay.records import ItemId


def _of_passage(name: str) -> Field:
    return Field(lambda study, id: getattr(study.passage(id.passage), name, None), ("passage",))


PASSAGE, TITLE = _of_passage("text"), _of_passage("title")
NUGGET = Field(lambda study, id: study.nugget_texts.get(id.part), ("part",))


class PassageUnit(Unit):
    """There is one item for each pooled passage."""

    needs: ClassVar[tuple[str, ...]] = ("passage",)
    fields = Unit.fields | {"passage": PASSAGE, "title": TITLE}

    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]:
        return (ItemId(topic, passage=name) for topic, pool in study.pool.items() for name in pool)


class PassageNuggetUnit(PassageUnit):
    """There is one item for each pooled or listed passage and each vital nugget of its topic."""

    needs = ("passage", "nugget")
    fields = PassageUnit.fields | {"nugget": NUGGET}

    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]:
        listed = [ItemId(a.topic, passage=name) for a in study.answers.values() for name in a.references]
        for id in dict.fromkeys([*listed, *super()._ids(study, every)]):
            yield from (ItemId(id.topic, "", part, id.passage) for part in study.vital_of(id.topic))

    def error_group(self, id: ItemId) -> str:
        return id.part

    def batch(self, id: ItemId) -> tuple[str, ...]:
        return (id.topic, id.passage) if self.rubric.varies == "nugget" else tuple(id)
