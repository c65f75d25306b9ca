"""A rubric's items in a study, and the digests of their text."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import compress, filterfalse
from operator import attrgetter

from assay.data.texts import StudyTexts
from assay.data.units import unit_of
from assay.data.units.unit import Field
from assay.records import Item, ItemId, digest_of
from assay.rubrics.rubric import JUDGED_TEXTS, Rubric, digest_matches

_MISSING_FIELD = Field(lambda study, id: None)


class Items(Mapping[ItemId, Item]):
    """This maps the ids of a rubric's items to the items, with the texts that the study has for them now.

    There can be millions, so only their digests are kept, and an item's fields are assembled on access.
    """

    def __init__(self, rubric: Rubric, study: StudyTexts, keys: Iterable[ItemId]) -> None:
        self._rubric, self._study = rubric, study
        self._fields = {name: unit_of(rubric).fields.get(name, _MISSING_FIELD) for name in rubric.all_fields}
        listed = list(keys)
        self.no_text: set[ItemId] = set()  # these cannot be judged, as the study lacks one of their texts
        self.empty: set[ItemId] = set()  # these get the lowest label, with no judge
        columns = [self._column(name, listed) for name in self._fields]
        self.no_text -= self.empty
        self.digests = dict(zip(listed, map(".".join, zip(*columns, strict=True)), strict=True))

    def __getitem__(self, key: ItemId) -> Item:
        digest, optional = self.digests[key], self._rubric.optional
        texts = ((name, field.text(self._study, key)) for name, field in self._fields.items())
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

    def _column(self, name: str, keys: list[ItemId]) -> list[str]:
        """Return one field's part of each item's digest. A text that many items share is hashed only once."""
        text, shared = self._fields[name].text, attrgetter(*self._fields[name].depends_on)
        examples = dict(zip(map(shared, keys), keys, strict=True))
        parts = {ids: self._rubric.digest_part(name, text(self._study, key)) for ids, key in examples.items()}
        column = list(map(parts.__getitem__, map(shared, keys)))
        if "" in parts.values():
            self.no_text.update(compress(keys, map("".__eq__, column)))
        if name in (*JUDGED_TEXTS, "passage") and digest_of("") in parts.values():
            self.empty.update(compress(keys, map(digest_of("").__eq__, column)))
        return column
