"""From runs to items: what there is to judge under each rubric."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from itertools import filterfalse
from operator import itemgetter
from sys import intern
from typing import Any

from assay.data.texts import StudyTexts
from assay.errors import AssayError
from assay.records import (
    Item,
    ItemId,
    digest_of,
)
from assay.rubrics import JUDGED_TEXTS, Rubric

_OF_AN_ANSWER = ("question", "references", "passages", "domain", "open")
_UNITS = {
    "nugget": ("answer", *_OF_AN_ANSWER),
    "sentence": ("passage", "answer", *_OF_AN_ANSWER),
    "answer": _OF_AN_ANSWER,
    "passage": ("question", "nugget"),
    "statement": ("other", "question"),
    "second": ("first", "question", "references", "criterion"),
}

# The parts of a key that each field's text depends on. Any other field depends on the topic alone.
_DEPENDS = {
    "answer": (0, 1), "first": (0, 1), "passages": (0, 1), "second": (0, 2), "statement": (0, 2), "other": (0, 2),
    "nugget": (2,), "passage": (3,), "sentence": (0, 1, 2),
}  # fmt: skip
_key = partial(tuple.__new__, ItemId)  # twice as fast as Key(), which tells in a million
_EMPTY = digest_of("")


def wanted_ids(rubric: Rubric, study: StudyTexts, *, all_citations: bool = False) -> Iterator[ItemId]:
    """The items that scores need. A rubric's fields say what it is applied to."""
    if not any(
        unit in rubric.fields and set(rubric.all_fields) <= {unit, *rest} for unit, rest in _UNITS.items()
    ):
        shapes = "; ".join(f"{unit}, with any of {', '.join(rest)}" for unit, rest in _UNITS.items())
        raise AssayError(f"A study has no items with the fields of {rubric.name!r}. It has: {shapes}.")
    if "second" in rubric.fields:
        for topic, first, second in study.pairs:
            yield from (ItemId(topic, first, second), ItemId(topic, second, first))
    elif "statement" in rubric.fields:
        yield from study.suspects
    elif "nugget" in rubric.fields and "passage" in rubric.fields:
        listed = dict.fromkeys(
            (answer.topic, name) for answer in study.answers.values() for name in answer.references
        )
        listed |= dict.fromkeys((topic, name) for topic, pool in study.pool.items() for name in pool)
        for topic, passage in listed:
            for nugget in study.nuggets[topic].nuggets if topic in study.nuggets else ():
                yield from [ItemId(topic, "", digest_of(nugget.text), passage)] * nugget.vital
    elif "nugget" in rubric.fields:
        parts = {
            topic: [digest_of(n.text) for n in listed.nuggets] for topic, listed in study.nuggets.items()
        }
        for run, topic in study.answers:
            yield from [_key((topic, run, part, "")) for part in parts.get(topic, ())]
    elif "sentence" in rubric.fields:
        depth = None if all_citations or study.all_citations else 1
        for (run, topic), answer in study.answers.items():
            for position, sentence in enumerate(answer.sentences):
                for passage in sentence.citations[:depth] if "passage" in rubric.fields else [""]:
                    yield ItemId(topic, run, intern(str(position)), passage)
    elif "answer" in rubric.fields:
        for run, topic in study.answers:
            if "references" not in rubric.fields or study.topics[topic].references:
                yield ItemId(topic, run)
    else:
        for topic, passages in study.pool.items():
            for passage in passages:
                yield ItemId(topic, passage=passage)


class Items(Mapping[ItemId, Item]):
    """The items with these keys, with the text that the study holds for them now.

    There can be millions, so only their digests are kept, and an item's fields are put together on demand.
    """

    def __init__(self, rubric: Rubric, study: StudyTexts, keys: Iterable[ItemId]) -> None:
        self._rubric, self._texts = rubric, _Texts(study)
        listed = list(keys)
        self.no_text: set[ItemId] = set()
        self.empty: set[ItemId] = set()  # these get the lowest label, with no judge
        columns = [self._column(name, listed) for name in rubric.all_fields]
        self.no_text -= self.empty
        self.digests = dict(zip(listed, map(".".join, zip(*columns, strict=True)), strict=True))

    def __getitem__(self, key: ItemId) -> Item:
        digest, texts = self.digests[key], ((name, self._text(name, key)) for name in self._rubric.all_fields)
        return Item(key, {name: text for name, text in texts if text or name in self._rubric.fields}, digest)

    def __contains__(self, key: object) -> bool:
        return key in self.digests

    def __iter__(self) -> Iterator[ItemId]:
        return iter(self.digests)

    def __len__(self) -> int:
        return len(self.digests)

    def judgeable(self) -> list[ItemId]:
        """Those that need a judge, and have the text for one."""
        return list(filterfalse((self.no_text | self.empty).__contains__, self.digests))

    def judgeable_digests(self) -> set[str]:
        return {self.digests[key] for key in self.judgeable()}

    def _text(self, name: str, key: ItemId) -> Any:
        return getattr(self._texts, name)(key)

    def _column(self, name: str, keys: list[ItemId]) -> list[str]:
        """One field's part of each digest. A text that many items share is hashed once."""
        shared = itemgetter(*_DEPENDS.get(name, (0,)))
        examples = dict(zip(map(shared, keys), keys, strict=True))
        parts = {ids: self._rubric.digest_part(name, self._text(name, key)) for ids, key in examples.items()}
        column = list(map(parts.__getitem__, map(shared, keys)))
        for part, found in (("", self.no_text), *[(_EMPTY, self.empty)] * (name in JUDGED_TEXTS)):
            if part in parts.values():
                found.update(key for key, own in zip(keys, column, strict=True) if own == part)
        return column


class _Texts:
    """One method for each field that a rubric can name."""

    def __init__(self, study: StudyTexts) -> None:
        self._study = study

    def question(self, key: ItemId) -> str | None:
        topic = self._study.topics.get(key.topic)
        return topic.question if topic else None

    def references(self, key: ItemId) -> list[str] | None:
        return list(self._study.topics[key.topic].references) or None

    def domain(self, key: ItemId) -> str:
        return self._study.topics[key.topic].domain

    def open(self, key: ItemId) -> bool:
        return self._study.topics[key.topic].is_open

    def passage(self, key: ItemId) -> str | None:
        passage = self._study.passage(key.passage)
        return passage.text if passage else None

    def passages(self, key: ItemId) -> list[str] | None:
        """All that the answer lists; unknown if any lacks text, since that one may hold the evidence."""
        listed = [self._study.passage(name) for name in self._study.answers[key.run, key.topic].references]
        return [passage.text for passage in listed if passage] if listed and all(listed) else None

    def answer(self, key: ItemId) -> str:
        return self._study.answers[key.run, key.topic].text

    first = answer

    def second(self, key: ItemId) -> str:
        return self.answer(ItemId(key.topic, key.part))

    def statement(self, key: ItemId) -> str | None:
        return claims[0].text if (claims := self._study.suspects.get(key)) else None

    def other(self, key: ItemId) -> str | None:
        return claims[1].text if (claims := self._study.suspects.get(key)) else None

    def criterion(self, key: ItemId) -> str:
        return self._study.criterion

    def sentence(self, key: ItemId) -> str | None:
        sentences = self._study.answers[key.run, key.topic].sentences
        return sentences[int(key.part)].text if int(key.part) < len(sentences) else None

    def nugget(self, key: ItemId) -> str | None:
        return self._nuggets.get(key.part)

    @cached_property
    def _nuggets(self) -> dict[str, str]:
        lists = self._study.nuggets.values()
        return {digest_of(nugget.text): nugget.text for listed in lists for nugget in listed.nuggets}
