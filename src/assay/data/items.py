"""Derive a rubric's items from a study, with the digests of their texts."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import compress, filterfalse
from operator import attrgetter
from typing import Any

from assay.data.texts import StudyTexts
from assay.data.units import unit_of
from assay.data.units.unit import Field
from assay.records import Item, ItemId, digest_of
from assay.rubrics.rubric import JUDGED_TEXTS, Rubric, digest_matches

_MISSING_FIELD = Field(lambda study, id: None)


class ItemIndex:
    """An item index holds the digest of each item's texts, but not the texts, as there can be millions of items.

    It keeps no reference to the study, so a snapshot that caches it is freed at once, without the garbage collector.
    """

    def __init__(self, rubric: Rubric, study: StudyTexts, keys: Iterable[ItemId]) -> None:
        self.rubric = rubric
        self.fields = {name: unit_of(rubric).fields.get(name, _MISSING_FIELD) for name in rubric.all_fields}
        self.no_text: set[ItemId] = set()  # these cannot be judged, as the study lacks one of their texts
        self.empty: set[ItemId] = set()  # these get the lowest label, with no judge
        listed = list(keys)
        columns = [self._column(name, study, listed) for name in self.fields]
        self.no_text -= self.empty
        self.digests = dict(zip(listed, map(".".join, zip(*columns, strict=True)), strict=True))

    def _column(self, name: str, study: StudyTexts, keys: list[ItemId]) -> list[str]:
        """Return one field's part of each item's digest. A text that many items share is hashed only once."""
        text, shared = self.fields[name].text, attrgetter(*self.fields[name].depends_on)
        parts: dict[object, Any] = dict(zip(map(shared, keys), keys, strict=True))
        for ids, key in parts.items():  # each example item is replaced in place, to save memory
            parts[ids] = self.rubric.digest_part(name, text(study, key))
        column = list(map(parts.__getitem__, map(shared, keys)))
        if "" in parts.values():
            self.no_text.update(compress(keys, map("".__eq__, column)))
        if name in (*JUDGED_TEXTS, "passage") and digest_of("") in parts.values():
            self.empty.update(compress(keys, map(digest_of("").__eq__, column)))
        return column


class Items(Mapping[ItemId, Item]):
    """`Items` maps the ids of a rubric's items to the items, whose texts are looked up in the study on access."""

    def __init__(self, study: StudyTexts, index: ItemIndex) -> None:
        self._study, self._index = study, index
        self.digests, self.no_text, self.empty = index.digests, index.no_text, index.empty

    @classmethod
    def of(cls, rubric: Rubric, study: StudyTexts, keys: Iterable[ItemId]) -> "Items":
        return cls(study, ItemIndex(rubric, study, keys))

    def __getitem__(self, key: ItemId) -> Item:
        digest, optional = self.digests[key], self._index.rubric.optional
        texts = ((name, field.text(self._study, key)) for name, field in self._index.fields.items())
        return Item(key, {name: text for name, text in texts if text or name not in optional}, digest)

    def __contains__(self, key: object) -> bool:
        return key in self.digests

    def __iter__(self) -> Iterator[ItemId]:
        return iter(self.digests)

    def __len__(self) -> int:
        return len(self.digests)

    def has(self, key: ItemId, digest: str) -> bool:
        """Return whether an item still exists, and still has the text with this digest."""
        return key in self.digests and digest_matches(digest, self.digests[key])

    def full_digest(self, key: ItemId, digest: str) -> str:
        """Complete the digest of an imported label, which may lack some fields, if it matches the item's text."""
        return self.digests[key] if self.has(key, digest) else digest

    def judgeable(self) -> list[ItemId]:
        """List the items that have all their texts and are not empty."""
        return list(filterfalse((self.no_text | self.empty).__contains__, self.digests))

    def judgeable_digests(self) -> set[str]:
        return {self.digests[key] for key in self.judgeable()}
