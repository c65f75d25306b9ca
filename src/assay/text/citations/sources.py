"""Resolves the number, name or URL in a citation to the passages that it refers to."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from assay.text.urls import URL, canonical_url

MAX_CITED_NUMBER = 99  # a larger number that matches no source is a year or a value, not a wrong citation
HEADER_CHARS = 500  # a passage may state its own URL or file name within this many characters

FILE_EXTENSION = r"(?:pdf|txt|md|docx?|html?|csv|xlsx?|pptx?)"
FILE = re.compile(rf"[^\[\]]+\.{FILE_EXTENSION}(?:#\S*)?", re.IGNORECASE)
SOURCE_WORD = r"(?:sources?|doc(?:ument)?s?|passages?|contexts?)"
_PREFIX = rf"(?:{SOURCE_WORD}|ref(?:erence)?s?|cit(?:e|ations?)|chunks?|snippets?|results?|web|id|s(?=\d))"
# This matches text that only points to a source and says nothing itself, such as "1", "source 2" or "link".
POINTER = re.compile(rf"(?:{_PREFIX}|link)?[ _:#^]*(?:\d\d?(?:[,–-] ?\d\d?)*\^?)?|\W*", re.IGNORECASE)

_ITEM = re.compile(rf"(?P<prefix>{_PREFIX}(?![a-z]))?[ _:#^-]*(?P<rest>.*?)\^?", re.IGNORECASE)
_CITING_PREFIX = re.compile(r"sources?|ref|cit|doc|passage", re.IGNORECASE)  # `[Result: none]` cites nothing
_RANGE = re.compile(r"([0-9]{1,4})(?: ?[-–] ?([0-9]{1,4}))?")
_OPENAI_FILE_CITATION = re.compile(
    r"(?:[0-9]{1,4}:(?P<index>[0-9]{1,4})|(?P<number>[0-9]{1,4}))†(?P<name>.*)"
)
_PAGE_OR_SECTION = re.compile(r"(?:pp?\.?|pages?|section|§|lines?) ?\d[\d.–-]*", re.IGNORECASE)
_OWN_URL = re.compile(rf"(?:\A\W{{0,3}}|^\W{{0,3}}(?i:source|url)\W{{1,5}})({URL.pattern})", re.MULTILINE)
_OWN_FILE = re.compile(rf"\A([^\s\[\]:]+\.{FILE_EXTENSION}(?:#[^\s:]*)?):\s", re.IGNORECASE)

Target = tuple[int, ...] | str
"""A citation refers to the indices of some sources. An invented citation is kept as the text that was written."""


class Source(NamedTuple):
    id: str
    names: tuple[str, ...] = ()  # what a marker may call it: its id, title, URL or file name
    text: str = ""


class Sources:
    """Looks up the sources of one answer. The answer's own source lists may add to `by_number` and `by_label`."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources, self.count = sources, len(sources)
        self.by_number: dict[int, Target] = {index + 1: (index,) for index in range(len(sources))}
        self.by_label: dict[str, Target] = {}  # labels are in lower case, as in `[loans]: URL`

    def resolve(self, text: str) -> tuple[Target, ...]:
        """Return what the text inside a bracket cites. The result is empty unless all of the text is a citation."""
        urls = URL.findall(text)
        if len(urls) == 1:
            rest = text.replace(urls[0], "").strip(" ,:;-–<>")
            stated = self.resolve(rest) if rest else ()
            if stated or POINTER.fullmatch(rest):
                return self.resolve_link(urls[0], stated)
        if match := _OPENAI_FILE_CITATION.fullmatch(text):
            number = int(match["index"]) + 1 if match["index"] else int(match["number"])
            return (self.resolve_url(match["name"], self.by_number.get(number, ())) or text,)
        if not _RANGE.fullmatch(text) and self.named(text):
            return (self.named(text),)
        targets, prefix = list[Target](), ""
        for part in re.split(r" ?[,;，] ?(?:and )?| (?:and|&) ", text):
            if targets and _PAGE_OR_SECTION.fullmatch(part):
                continue
            item = _ITEM.fullmatch(part.strip())
            prefix = (item and item["prefix"]) or prefix  # in `[docs 1, 2]` it applies to both numbers
            resolved = self._resolve_item(item, prefix.lower()) if item else ()
            if not resolved:
                return ()
            targets += resolved
        return tuple(targets)

    def resolve_url(self, url: str, stated: Target = ()) -> Target:
        """Return what a URL or file name cites, given the source that the citation's number or text states.

        A reader follows the URL, so the URL decides. It is invented if no source has it, even in its text. But if
        the sources have no URLs or file names to check it against, the `stated` source is accepted.
        """
        if indices := self.named(url) or self._with_file_name(url):
            return tuple(index for index in indices if index in tuple(stated)) or indices
        if mentioning := self.mentioning(url):
            return stated if stated and not isinstance(stated, str) else mentioning
        if URL.match(url) or (url.startswith("/") and self.have_urls):
            return url if self.have_urls else stated
        return url if FILE.fullmatch(url) and any(map(FILE.fullmatch, self._by_name)) else stated

    def resolve_link(self, url: str, stated: tuple[Target, ...] = ()) -> tuple[Target, ...]:
        """Return the sources that a link's text states, unless its URL leads elsewhere than the first of them."""
        first = stated[0] if stated else ()
        target = self.resolve_url(url, first)
        return stated if target == first else (target,)

    def named(self, name: str) -> tuple[int, ...]:
        """Return the sources with this name. Several passages of one document share its name."""
        return next((self._by_name[key] for key in _spellings(name)[:2] if key in self._by_name), ())

    def mentioning(self, url: str) -> tuple[int, ...]:
        """Return the sources whose text contains this URL or file name."""
        if URL.match(url):
            return tuple(index for index, pages in enumerate(self._pages_in_text) if _page(url) in pages)
        return self.containing(url) if FILE.fullmatch(url) else ()

    def containing(self, phrase: str) -> tuple[int, ...]:
        """Return the sources whose text contains the phrase, ignoring case and punctuation."""
        return tuple(index for index, text in enumerate(self._folded_texts) if _folded(phrase) in text)

    @property
    def have_names(self) -> bool:
        return any(self._names)

    def _resolve_item(self, item: re.Match[str], prefix: str) -> Sequence[Target]:
        """Resolve one of a bracket's comma-separated items, such as `2`, `1-3`, `doc 4` or a name."""
        written, rest = item[0], item["rest"]
        numbers = _RANGE.fullmatch(rest)
        if not numbers:
            if named := self.named(written) or self.named(rest):
                return [named]
            if URL.fullmatch(rest):
                return self.resolve_link(rest)
            is_explicit = FILE.fullmatch(rest) or (_CITING_PREFIX.match(prefix) and ":" in written)
            is_invented = rest and self.have_names and (is_explicit or self._is_like_a_name(written))
            return [written] if is_invented else []
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        if not prefix and not re.match(r"[\d^#]", written):  # a negative number
            return []
        if prefix or first not in self.by_number:
            named = self.named(written) or (self.named(rest) if prefix == "id" else ())
            if named:
                return [named]
        if not first <= last <= max(MAX_CITED_NUMBER, self.count) or first == 0 < last:
            return []
        offset = 1 if prefix == "id" else 0  # RAGFlow counts from 0
        invented = written if first == last else ""
        return [self.by_number.get(n + offset) or invented or str(n) for n in range(first, last + 1)]

    def _is_like_a_name(self, text: str) -> bool:
        """Return whether the text differs from a source's name only in its digits, as an invented id does."""
        shape, *shapes = (re.sub(r"\d+", "0", name.casefold()) for name in (text, *self._by_name))
        return any(map(str.isalpha, text)) and shape in shapes

    def _with_file_name(self, url: str) -> tuple[int, ...]:
        """Return the sources whose name ends in this path or file name. Two full URLs must match exactly."""
        page = _page(url)
        file = _file_name(page.partition("?")[0])
        indices = self.named(file) if file else ()
        if URL.match(url):
            return tuple(index for index in indices if not any(map(URL.match, self._names[index])))
        if url.startswith("/") and page and not indices:
            return next((found for name, found in self._by_name.items() if name.endswith(page)), ())
        return indices

    @cached_property
    def _names(self) -> list[tuple[str, ...]]:
        headers = ((source.names, source.text[:HEADER_CHARS]) for source in self._sources)
        return [(*names, *_OWN_URL.findall(text), *_OWN_FILE.findall(text)) for names, text in headers]

    @cached_property
    def have_urls(self) -> bool:
        return any(URL.match(name) for names in self._names for name in names)

    @cached_property
    def _by_name(self) -> dict[str, tuple[int, ...]]:
        by_name: dict[str, tuple[int, ...]] = {}
        for index, names in enumerate(self._names):
            for spelling in {spelling for name in names for spelling in _spellings(name)}:
                by_name[spelling] = (*by_name.get(spelling, ()), index)
        return by_name

    @cached_property
    def _pages_in_text(self) -> list[set[str]]:
        return [set(map(_page, URL.findall(source.text))) for source in self._sources]

    @cached_property
    def _folded_texts(self) -> list[str]:
        return [_folded(source.text) for source in self._sources]


def _page(url: str) -> str:
    return canonical_url(url)[0]


def _file_name(path: str) -> str:
    """Return the last part of a path, or "" if that is not the name of a document file."""
    name = path.replace("\\", "/").rpartition("/")[2]
    return name if FILE.fullmatch(name) else ""


def _folded(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])


def _spellings(name: str) -> list[str]:
    """Return the full name, the name without its `#fragment`, and its file name alone."""
    full = name.strip().casefold().rstrip("/")
    document = full.partition("#")[0]
    if URL.match(full):
        document, fragment = canonical_url(full)
        full = document + fragment
    return [spelling for spelling in (full, document, _file_name(document)) if spelling]
