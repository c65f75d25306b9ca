"""The passages that an answer could cite, and which of them a number, a name or an address points to."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from assay.text.urls import URL, canonical, is_address

FILE_ENDING = r"(?:pdf|txt|md|docx?|html?|csv|xlsx?|pptx?)"
FILE = re.compile(rf"[^\[\]]+\.{FILE_ENDING}(?:#\S*)?", re.IGNORECASE)

_OWN_ADDRESS = re.compile(rf"(?:\A\W{{0,3}}|^\W{{0,3}}(?i:source|url)\W{{1,5}})({URL.pattern})", re.MULTILINE)
_OWN_FILE = re.compile(rf"\A([^\s\[\]:]+\.{FILE_ENDING}(?:#[^\s:]*)?):\s", re.IGNORECASE)
_HEADER_LENGTH = 500  # characters at the start of a passage, where it may give its own address

Cited = tuple[int, ...] | str
"""The positions of the sources that a citation may mean; or, if it is invented, how it was written."""


class Source(NamedTuple):
    id: str
    names: tuple[str, ...] = ()  # all that a marker may call it: its id, title, address or file
    text: str = ""


class Sources:
    """The sources of one answer. The answer's own lists may add to `numbered` and `labelled`."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources, self.count = sources, len(sources)
        self.numbered: dict[int, Cited] = {number + 1: (number,) for number in range(len(sources))}
        self.labelled: dict[str, Cited] = {}  # by labels in lower case, as in `[loans]: URL`

    def named(self, name: str) -> tuple[int, ...]:
        """Return those with this name. There are several if they are passages of one document."""
        return next((self._named[one] for one in _spellings(name)[:2] if one in self._named), ())

    def at(self, address: str, claimed: Cited = ()) -> Cited:
        """Return what a citation of this address or file points to, where its number or its words say `claimed`.

        A reader follows the address, so that decides. It is invented if no source has it, even in its text. But
        if the sources come with no such addresses it cannot be checked, and `claimed` stands.
        """
        if found := self.named(address) or self._with_file(address):
            return tuple(position for position in found if position in tuple(claimed)) or found
        if mentioning := self.mentioning(address):
            return claimed if claimed and not isinstance(claimed, str) else mentioning
        return address if self._can_check(address) else claimed

    def mentioning(self, address: str) -> tuple[int, ...]:
        """Return those whose text holds this address, or this file's name."""
        if is_address(address):
            return tuple(at for at, pages in enumerate(self._mentioned) if canonical(address)[0] in pages)
        return self.quoted_by(address) if FILE.fullmatch(address) else ()

    def quoted_by(self, words: str) -> tuple[int, ...]:
        """Return those whose text holds these words, in this order."""
        return tuple(at for at, text in enumerate(self._bare_texts) if _bare(words) in text)

    def look_like(self, name: str) -> bool:
        """Return whether it differs from a source's name in its numbers alone, as an invented id does."""
        return any(map(str.isalpha, name)) and _shape(name) in set(map(_shape, self._named))

    @property
    def have_names(self) -> bool:
        return any(self._names)

    @cached_property
    def have_addresses(self) -> bool:
        return any(is_address(name) for names in self._names for name in names)

    def _can_check(self, address: str) -> bool:
        if is_address(address) or (address.startswith("/") and self.have_addresses):
            return self.have_addresses
        return bool(FILE.fullmatch(address)) and any(map(FILE.fullmatch, self._named))

    def _with_file(self, address: str) -> tuple[int, ...]:
        """Return those that end in this path or file. Two web addresses must agree in full."""
        file = _file_name(canonical(address)[0].partition("?")[0])
        found = self.named(file) if FILE.fullmatch(file) else ()
        if is_address(address):
            return tuple(at for at in found if not any(map(is_address, self._names[at])))
        if address.startswith("/") and (path := canonical(address)[0]):
            return found or next((at for name, at in self._named.items() if name.endswith(path)), ())
        return found

    @cached_property
    def _names(self) -> list[tuple[str, ...]]:
        headers = ((one.names, one.text[:_HEADER_LENGTH]) for one in self._sources)
        return [(*names, *_OWN_ADDRESS.findall(text), *_OWN_FILE.findall(text)) for names, text in headers]

    @cached_property
    def _named(self) -> dict[str, tuple[int, ...]]:
        named: dict[str, tuple[int, ...]] = {}
        for position, names in enumerate(self._names):
            for spelling in {spelling for name in names for spelling in _spellings(name)}:
                named[spelling] = (*named.get(spelling, ()), position)
        return named

    @cached_property
    def _mentioned(self) -> list[set[str]]:
        return [{canonical(address)[0] for address in URL.findall(one.text)} for one in self._sources]

    @cached_property
    def _bare_texts(self) -> list[str]:
        return [_bare(source.text) for source in self._sources]


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _bare(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name.casefold())


def _spellings(name: str) -> list[str]:
    """Return the name whole, without its place in a document, and then as a file's name alone."""
    whole = name.strip().casefold().rstrip("/")
    document = whole.partition("#")[0]
    if is_address(whole):
        document, fragment = canonical(whole)
        whole = document + fragment
    file = _file_name(document)
    return [spelling for spelling in (whole, document, file if FILE.fullmatch(file) else "") if spelling]
