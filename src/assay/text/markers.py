"""Citation markers as systems write them, and brackets that only look like them. docs/formats.md lists both."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from assay.text.reading import read
from assay.text.reading.parser import MATHEMATICS

FIRST_YEAR = 100  # a number from here up that is no source's is a year or a value, and not a slip

_LABEL = r"(?:sources?|doc(?:ument)?s?|passages?|contexts?)"
_ANY_LABEL = rf"(?:{_LABEL}|ref(?:erence)?s?|cit(?:e|ations?)|chunks?|snippets?|results?|web|id|s(?=\d))"
_ENDING = r"(?:pdf|txt|md|docx?|html?|csv|xlsx?|pptx?)"
_BRACKETS = re.compile(
    r"(?P<link>(?P<round>\()?\[(?P<text>\[[^\[\]\n]{1,20}\]|[^\[\]\n]{1,200})\]"
    r"\((?P<address>(?:[^()\s]|\([^()\s]{0,99}\)){1,999})(?: \"[^\"\n]{0,200}\")?\)(?(round)\)))"
    r"|<sup>\[(?P<raised>[^\[\]\n]{1,200})\]</sup>|\[\[(?P<double>[^\[\]\n]{1,200})\]\]"
    r"|<cite>(?P<tagged>[^<>\n]{1,200})</cite>|\\\[(?P<escaped>\d\d?)\\\]"
    r"|[\[【](?P<inside>[^\[\]【】\n]{1,200})[\]】]"
    rf"|\((?P<labelled>{_LABEL}(?:[ _]?\d|:)[^()\[\]\n]{{0,200}})\)"
    rf"|\((?P<file>[^()\[\]\s]{{1,200}}\.{_ENDING}(?:, [^()\n]{{1,20}})?)\)",
    re.IGNORECASE,
)
_ENTRY = re.compile(rf"(?P<label>{_ANY_LABEL}(?![a-z]))?[ _:#^-]*(?P<rest>.*?)\^?", re.IGNORECASE)
_RANGE = re.compile(r"([0-9]{1,4})(?: ?[-–] ?([0-9]{1,4}))?")
_ASSISTANT = re.compile(r"(?:[0-9]{1,4}:(?P<index>[0-9]{1,4})|(?P<number>[0-9]{1,4}))†(?P<name>.*)")
_PLACE_IN_SOURCE = re.compile(r"(?:pp?\.?|pages?|section|§|lines?) ?\d[\d.–-]*", re.IGNORECASE)
_FILE = re.compile(rf"[^\[\]]+\.{_ENDING}(?:#\S*)?", re.IGNORECASE)
# Mistral's and ChatGPT's count in lists of their own, which a table of answers does not hold.
_UNKNOWN_NUMBERING = re.compile(r"\[REF\][\d, ]{1,40}\[/REF\]|(?<=\ue202)turn\d+[a-z]+\d+")
SOURCE_HEADING = re.compile(r"[#* ]*(?:references|sources?|citations)[:* ]*", re.IGNORECASE)
_ON_A_SOURCE_LINE = re.compile(rf"(?im)^{SOURCE_HEADING.pattern}(?:\[.*\)[,; ]*(?:and )?)?\Z")
_ESCAPED = re.compile(r"\\\[\d\d?\\\]")  # as exporters write `[1]`; amid a line, it is no formula
_RAISED = re.compile(
    r"(?:(?<=[a-z]{3})|(?<=[^\W_][.,;!?])|(?<=[.,;!?][\"”]))"
    r"(?:<sup>(?P<tagged>\d\d?(?:, ?\d\d?)*)</sup>|(?P<digits>[¹²³⁴-⁹][⁰¹²³⁴-⁹]?(?:[,˒][¹²³⁴-⁹][⁰¹²³⁴-⁹]?)*))(?!\w)"
)
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹˒", "0123456789,")
_CODE_SPAN = re.compile(r"`[^`\n]+`")
# Where a bracket of several numbers is what the sentence speaks of. "Shown in [1, 2]" still cites.
_BEFORE_A_VALUE = re.compile(
    r"(?:^|[=∈\[]|\b(?:is|are|be|becomes|returns?|gives|gets?|equals|yields|prints|outputs?|results?|answer|list|array"
    r"|vector|interval|range|set|the|into|over|(?<!ed )(?<!shown )(?<!found )(?<!seen )(?:in|on))\b:?)[ *]*$",
    re.IGNORECASE,
)


class Marker(NamedTuple):
    start: int
    end: int
    # For each citation, the positions of the sources that it may mean; or, if there are none, how it was written.
    cited: tuple[tuple[int, ...] | str, ...]
    words: str = ""  # a link's, which stay in the sentence


class Sources:
    """What an answer could cite, each with the names that it goes by: its id, title, address or file."""

    def __init__(self, names: Sequence[Sequence[str]]) -> None:
        self.count = len(names)
        self.numbered: dict[int, tuple[int, ...]] = {number + 1: (number,) for number in range(len(names))}
        self._named: dict[str, tuple[int, ...]] = {}
        for position, own_names in enumerate(names):
            for spelling in {spelling for name in own_names for spelling in _spellings(name)}:
                self._named[spelling] = (*self._named.get(spelling, ()), position)
        self._shapes = set(map(_shape, self._named))
        self.have_addresses = any("://" in name for own_names in names for name in own_names)

    def named(self, name: str) -> tuple[int, ...]:
        """Several, if they are passages of one document."""
        return next((self._named[one] for one in _spellings(name)[:2] if one in self._named), ())

    @property
    def have_names(self) -> bool:
        return bool(self._named)

    def look_like(self, name: str) -> bool:
        """Whether it differs from a source's name in its numbers alone, as an invented id does."""
        return bool(re.search(r"[^\W\d]", name)) and _shape(name) in self._shapes


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name.casefold())


def _spellings(name: str) -> list[str]:
    """Whole, without its place in a document, and then as a file's name alone."""
    whole = re.sub(r"^https?://(?:www\.)?|[?&]utm_.*", "", name.strip().casefold()).rstrip("/")
    document = whole.partition("#")[0]
    file = re.split(r"[/\\]", document)[-1]
    return [spelling for spelling in (whole, document, file if _FILE.fullmatch(file) else "") if spelling]


def markers_in(text: str, sources: Sources) -> list[Marker]:
    if not re.search(r"[\[【(¹²³⁴-⁹]|<sup>|<cite>", text):
        return []
    outside, markers = _without_code(text), list[Marker]()
    for found in _BRACKETS.finditer(outside):
        follows_marker = bool(markers) and markers[-1].end == found.start()
        if found["link"]:
            markers += _link(found, sources)
        elif follows_marker or not _is_text(found):
            cited = _cited(found[found.lastindex or 0].strip(), sources)
            is_only_mentioned = found["file"] and any(isinstance(one, str) for one in cited)
            markers += [Marker(*found.span(), cited)] if cited and not is_only_mentioned else []
    return [
        _with_emphasis(marker, text) for marker in sorted([*markers, *_footnotes(outside, sources, markers)])
    ]


def file_cited_in(text: str) -> str:
    """The first bracket that holds a file's name, if there is one."""
    brackets = _BRACKETS.finditer(_without_code(text)) if "[" in text else ()
    return next((found[0] for found in brackets if _FILE.match(found["inside"] or "")), "")


def unreadable_marker_in(text: str) -> str:
    """The first whose number cannot be matched to a source, if there is one."""
    found = _UNKNOWN_NUMBERING.search(text)
    return found[0] if found else ""


def _footnotes(text: str, sources: Sources, others: Sequence[Marker]) -> list[Marker]:
    """`height²` is a power, so raised numbers cite only where one of them can be none: a 1, or after a full stop."""
    found = [
        (raised, raised["tagged"] or raised["digits"].translate(_LOWERED))
        for raised in _RAISED.finditer(text)
        if not any(other.start <= raised.start() < other.end for other in others)
    ]
    if not any(numbers == "1" or not text[raised.start() - 1].isalpha() for raised, numbers in found):
        return []
    return [Marker(*raised.span(), cited) for raised, numbers in found if (cited := _cited(numbers, sources))]


def _with_emphasis(marker: Marker, text: str) -> Marker:
    """`**[3]**` leaves no asterisks behind."""
    is_bold = text.endswith(" **", 0, marker.start) and text.startswith("**", marker.end) and not marker.words
    return marker._replace(start=marker.start - 2, end=marker.end + 2) if is_bold else marker


def _without_code(text: str) -> str:
    """Code, mathematics and a record's own brackets are blanked."""
    statements = read(text)
    if any(statement.kind == "value" for statement in statements):
        return re.sub(r'("(?:[^"\\]|\\.)*+")|[\[\]]', lambda found: found[1] or "x", text)
    blanked = list(text)
    places = [(statement.start, statement.end) for statement in statements if statement.kind == "code"]
    places += [found.span() for pattern in (_CODE_SPAN, MATHEMATICS) for found in pattern.finditer(text)]
    for start, end in places:
        if not (
            _ESCAPED.fullmatch(text, start, end)
            and re.search(r"[\w.\]] ?\Z", text[max(start - 2, 0) : start])
        ):
            blanked[start:end] = "x" * (end - start)
    return "".join(blanked)


def _is_text(found: re.Match[str]) -> bool:
    """Only bare numbers can be mistaken."""
    inside, text = found["inside"] or found["double"] or "", found.string
    if not re.fullmatch(r"[\d ,]+", inside) or found[0][0] == "【":
        return False
    before, after = text[max(found.start() - 60, 0) : found.start()], text[found.end() : found.end() + 3]
    if re.match(r"[A-Za-z]", after) and not before.endswith(tuple('.!?"”')):
        return True  # `[18]F` is a nuclide, but `hot.[1]Next` only lacks a space
    numbers = re.findall(r"\d+", inside)
    if len(numbers) > 1:
        is_nested = before.endswith("], ") and after.startswith("]")
        return (
            "0" in numbers
            or len(set(numbers)) < len(numbers)
            or is_nested
            or bool(_BEFORE_A_VALUE.search(before))
        )
    if name := re.search(r"(?<![\w.])(?:[A-Za-z_]\w*\.)*[A-Za-z_]\w*(?:\[\d+\])*$", before):
        is_indexed = any(f"{name[0].partition('[')[0]}[{index}]" in text for index in ("0", "i", "-1"))
        is_code = re.search(r"^[a-z]$|_|[a-z]{2}\.[a-z]", name[0]) or re.match(r" ?[=+]|\.[a-z]", after)
        return is_indexed or bool(is_code)
    return before.rstrip().endswith("=")


def _link(found: re.Match[str], sources: Sources) -> list[Marker]:
    """A link to anything else is text, unless it stands as a citation does, and the sources have addresses."""
    text, start = found["text"].strip("[]"), found.start()
    if found.string[start - 1 : start] == "!":
        return []
    by_address = sources.named(found["address"])
    by_text = _cited(text, sources) if _RANGE.search(text) or not by_address else ()
    is_only_a_mark = (
        found["round"]
        or re.fullmatch(rf"{_ANY_LABEL}?[\W\d_]*|link", text, re.IGNORECASE)
        or _ON_A_SOURCE_LINE.search(found.string, max(start - 1000, 0), start)
    )
    if not by_address and not by_text:
        is_invented = is_only_a_mark and sources.have_addresses
        return [Marker(*found.span(), (found["address"],))] if is_invented else []
    words = "" if is_only_a_mark or _FILE.fullmatch(text) else found["text"]
    return [Marker(*found.span(), (by_address,) if by_address else by_text, words)]


def _cited(inside: str, sources: Sources) -> tuple[tuple[int, ...] | str, ...]:
    """Nothing, unless all that is in the bracket is a citation."""
    if assistant := _ASSISTANT.fullmatch(inside):
        number = int(assistant["index"]) + 1 if assistant["index"] else int(assistant["number"])
        named, numbered = sources.named(assistant["name"]), sources.numbered.get(number, ())
        return ((numbered if set(numbered) <= set(named) and numbered else named or numbered) or inside,)
    if not _RANGE.fullmatch(inside) and (named := sources.named(inside)):
        return (named,)
    cited: list[tuple[int, ...] | str] = []
    label = ""
    for part in re.split(r" ?[,;，] ?(?:and )?| (?:and|&) ", inside):
        entry = _ENTRY.fullmatch(part.strip())
        if cited and _PLACE_IN_SOURCE.fullmatch(part):
            continue
        label = (entry and entry["label"]) or label
        if not (entry and (found := list(_entry(entry, label, sources)))):
            return ()
        cited += found
    return tuple(cited)


def _entry(entry: re.Match[str], label: str, sources: Sources) -> Iterator[tuple[int, ...] | str]:
    written, numbers = entry[0], _RANGE.fullmatch(entry["rest"])
    if numbers and not label and not re.match(r"[\d^#]", written):  # a negative number
        return
    is_position = numbers and not entry["label"] and int(numbers[1]) in sources.numbered and not label
    if not is_position and (
        named := sources.named(written) or (not numbers and sources.named(entry["rest"]))
    ):
        yield named
    elif numbers:
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        shift = 1 if label.lower() == "id" else 0  # RAGFlow counts from 0
        if label.lower() == "id" and (named := sources.named(entry["rest"])):
            yield named
        elif first <= last < max(FIRST_YEAR, sources.count + 1) and (first or first == last):
            for number in range(first, last + 1):
                yield sources.numbered.get(number + shift) or (written if first == last else str(number))
    elif (
        entry["rest"]
        and sources.have_names
        and (_FILE.fullmatch(entry["rest"]) or (label and ":" in written) or sources.look_like(written))
    ):
        yield written
