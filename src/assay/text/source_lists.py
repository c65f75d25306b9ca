"""An answer's own lists of sources: which lines only name a source, and what they say its markers mean.

Lines that may be part of what the answer says are left in it. docs/formats.md gives the rules.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from assay.text.addresses import ADDRESS
from assay.text.markers import FIRST_YEAR, LINK, LOWERED, SOURCE_HEADING, cited_by, markers_in, without_code
from assay.text.reading import read
from assay.text.sources import FILE_ENDING, Cited, Source, Sources
from assay.text.titles import is_phrase, is_title

_LABEL = (
    r"\*{0,2}(?:[\[【](?P<bracket>\^?(?:(?i:source|doc|document|ref|s) ?)?\d{1,4})[\]】](?!\()"
    r"|\[(?P<name>[^\[\]\n]{1,40})\](?=:)|<sup>(?P<tagged>\d\d?)</sup>|(?P<raised>[⁰¹²³⁴-⁹]{1,2})(?= |http)"
    r"|(?i:source) (?P<worded>\d\d?)(?=:))\*{0,2}:?\*{0,2}"
)
_ITEM = re.compile(
    rf"[ \t]*+(?P<bullet>[-*•] +|\(?(?P<item>\d{{1,3}})[.)] +)?(?:{_LABEL}[ \t]*+(?=\S))?(?P<text>(?s:.*))"
)
_IN_ONE_LINE = re.compile(
    rf"(?:^|(?<=[.!?\]] ))(?:{SOURCE_HEADING.pattern})(?<=[:：*_ ])(?=\S)", re.IGNORECASE
)
_NEXT_IN_THE_LINE = re.compile(r"(?:[,;]| and)? (?=\[\^?\d{1,4}\]:? )|(?:[,;]| and) (?=\[|<|https?://)")
_MAY_HAVE_A_LIST = re.compile(
    rf"://|www\.|^\W{{0,9}}(?:[\[【⁰¹²³⁴-⁹]|<sup>|source \d)|^(?:{SOURCE_HEADING.pattern})",
    re.IGNORECASE | re.MULTILINE,
)
_FILE = re.compile(
    rf"(?<![^\s(*`\"“<])[^\s()<>\[\]*`\"“]{{1,200}}\.{FILE_ENDING}\b(?:#[\w=-]+)?", re.IGNORECASE
)
_SEPARATOR = re.compile(r" [-–—|] |[:,;.] | ?[()<>\"“”`]|\*+|^_+|_+$")
_LEADS_TO_A_NAME = re.compile(r"(?:^|[-–—|:,;.(<*_`\"“]|\b(?:see|from|available at))\s*$", re.IGNORECASE)
_WITH_ADDRESS = re.compile(rf"\[\^?(\d\d?)\]\]?:? ?[(<]{{0,2}}({ADDRESS.pattern})")


class Entry(NamedTuple):
    start: int
    end: int
    text: str  # after its bullet and its label
    label: str = ""  # what markers call it, such as `1`, `^1`, `doc1` or `loans`
    is_labelled: bool = False  # as a marker would be, and not just numbered as any list's item is

    @property
    def number(self) -> int | None:
        found = re.fullmatch(r"\^?(?:(?:source|doc|document|ref|s) ?)?(\d+)", self.label)
        return int(found[1]) if found else None


class Listing(NamedTuple):
    """Lines in a row that have the form of a list of sources."""

    start: int  # of its heading, if it has one
    entries: list[Entry]
    has_heading: bool
    is_one_line: bool = False


class Reference(NamedTuple):
    """What an entry names, and what else it says."""

    cited: tuple[Cited, ...]  # nothing, if the sources cannot tell
    words: str
    has_name: bool
    is_set_off: bool = True  # whether the name stands apart from the words, and not within a sentence


class ListsRead(NamedTuple):
    body: str  # the text without its lists
    listed: list[Cited]  # all that they name
    after: str  # the text below the last of them


def read_source_lists(text: str, known: Sources) -> ListsRead:
    """Take the lists of sources out of an answer, and note in `known` what its numbers and labels stand for."""
    if not _MAY_HAVE_A_LIST.search(text) or any(statement.kind == "value" for statement in read(text)):
        return ListsRead(text, [], "")
    listings, outside = list(_listings(text)), without_code(text)
    citing = _citing(text) if listings else []
    meanings = [
        (found[1], known.at(found[2], known.numbered.get(int(found[1]), ())))
        for found in _WITH_ADDRESS.finditer(outside)
    ]
    listed, spans = list[Cited](), list[tuple[int, int]]()
    for listing in listings:
        used = _labels_used(listing, text, citing)
        references = {entry: _reference(entry, known) for entry in listing.entries}
        taken = _sources_among(listing, references, text, known, is_cited=bool(used))
        named = [one for entry in taken for one in references[entry].cited]
        for position, (entry, reference) in enumerate(references.items(), 1):
            if reference.cited and (entry in taken or (entry.is_labelled and entry.label in used)):
                meant = reference.cited[0]
                # With no numbers, an invented entry stands in for a cited source that the list leaves out.
                is_stand_in = isinstance(meant, str) and not _is_among(known.numbered.get(position), named)
                meanings.append((entry.label or (str(position) if is_stand_in else ""), meant))
        listed += named
        is_whole = len(taken) == len(listing.entries)
        spans += (
            [(listing.start, taken[-1].end)] if is_whole else [(entry.start, entry.end) for entry in taken]
        )
    _define(meanings, known)
    return ListsRead(_without(text, spans), listed, text[spans[-1][1] :] if spans else "")


def closing_sources(text: str) -> tuple[str, dict[int, str]]:
    """Return the text without its closing `[1] source` lines, and those by their numbers.

    This is for an answer that comes with no other sources, so a line may be a passage's text. Such lines are the
    answer's own words unless it cites them.
    """
    listing = next((one for one in _listings(text) if not text[one.entries[-1].end :].strip()), None)
    if not listing or not all(entry.is_labelled and entry.number is not None for entry in listing.entries):
        return text, {}
    are_names = all(
        _reference(entry, Sources([])).has_name or " " not in entry.text for entry in listing.entries
    )
    are_notes = any(
        entry.label.startswith("^") or "[" not in text[entry.start : entry.end] for entry in listing.entries
    )
    is_cited = _labels_used(listing, text, _citing(text))
    if not is_cited or _has_lead_in(listing, text) or (are_notes and not are_names):
        return text, {}
    return text[: listing.start].rstrip(), {entry.number or 0: entry.text for entry in listing.entries}


def _listings(text: str) -> Iterator[Listing]:
    listing, follows_a_gap = Listing(0, [], has_heading=False), False
    for line in re.finditer(r"^.*$", without_code(text), re.MULTILINE):
        if not line[0].strip():
            follows_a_gap = True
            continue
        entry, is_item = _entry(text, *line.span())
        is_heading, in_one_line = SOURCE_HEADING.fullmatch(line[0].strip()), _in_one_line(text, line)
        is_open_to_any = listing.has_heading and not (listing.entries and follows_a_gap)
        is_entry = (
            entry.is_labelled
            or (is_item and (listing.has_heading or (entry.label and ADDRESS.search(entry.text))))
            or (is_open_to_any and not (listing.entries and listing.entries[-1].label))
        ) and "\n" not in entry.text  # a block of code
        if is_entry and not (is_heading or in_one_line):
            listing = listing if listing.entries or listing.has_heading else Listing(line.start(), [], False)
            listing.entries.append(entry)
        else:
            yield from (one for one in (listing, in_one_line) if one and one.entries)
            listing = Listing(line.start(), [], has_heading=bool(is_heading))
        follows_a_gap = False
    if listing.entries:
        yield listing


def _entry(text: str, start: int, end: int) -> tuple[Entry, bool]:
    """Return the line as an entry, and whether it has a list's bullet or number."""
    found = _ITEM.fullmatch(text, start, end)
    assert found  # every part is optional
    label = next(filter(None, found.group("bracket", "name", "tagged", "raised", "worded")), "")
    entry = Entry(
        start,
        end,
        found["text"].strip(),
        (label or found["item"] or "").translate(LOWERED).casefold(),
        bool(label),
    )
    return entry, bool(found["bullet"])


def _in_one_line(text: str, line: re.Match[str]) -> Listing | None:
    """Read a line that ends as `Sources: ADDRESS, ADDRESS` does."""
    heading = next((found for found in _IN_ONE_LINE.finditer(line[0]) if re.search("[:：]", found[0])), None)
    if not heading or not ADDRESS.search(line[0], heading.end()):
        return None
    first = line.start() + heading.end()
    gaps = [found.span() for found in _NEXT_IN_THE_LINE.finditer(text, first, line.end())]
    starts, ends = [first, *(end for _, end in gaps)], [*(start for start, _ in gaps), line.end()]
    entries = [_entry(text, start, end)[0] for start, end in zip(starts, ends, strict=True)]
    return Listing(line.start() + heading.start(), entries, has_heading=True, is_one_line=True)


def _citing(text: str) -> list[tuple[int, int, bool]]:
    """Return the place and the number of each citation by number, and whether it opens its line."""
    any_number = Sources([Source("")] * (FIRST_YEAR - 1))
    return [
        (
            marker.start,
            cited[0] + 1,
            not re.search(r"\w", text[text.rfind("\n", 0, marker.start) + 1 : marker.start]),
        )
        for marker in markers_in(text, any_number)
        for cited in marker.cited
        if not isinstance(cited, str)
    ]


def _labels_used(listing: Listing, text: str, citing: Sequence[tuple[int, int, bool]]) -> set[str]:
    """Return the labels that the text above cites. A number that opens a line may only be another list's."""
    numbers = {
        n for at, n, opens_line in citing if at < listing.start and (listing.has_heading or not opens_line)
    }
    above = text[: listing.start].casefold()
    return {
        entry.label
        for entry in listing.entries
        if entry.label and (f"[{entry.label}]" in above if entry.number is None else entry.number in numbers)
    }


def _reference(entry: Entry, known: Sources) -> Reference:
    text, claimed = entry.text, known.numbered.get(entry.number or 0, ())
    if not text.isdecimal() and known.named(name := text.strip('*_`"“” ')):
        return Reference((known.at(name, claimed),), "", has_name=True)
    if link := LINK.search(text):
        reference = _around(link, link["address"] or link["href"], claimed, known)
        # The words of a link that opens the entry are the page's title, whatever they say.
        is_titled = not re.search(r"\w", text[: link.start()]) or is_phrase(link["text"] or link["anchor"])
        return reference._replace(is_set_off=reference.is_set_off and is_titled)
    if address := ADDRESS.search(text) or _FILE.search(text):
        return _around(address, address[0], claimed, known)
    name = next(filter(None, _SEPARATOR.split(text)), "").strip()
    cited = cited_by(name.strip("[]"), known) if not re.fullmatch(r"[\d ,–-]*", name) else ()
    if cited:
        return Reference(cited, text.partition(name)[2], has_name=True)
    return Reference((), text, has_name=False)


def _around(name: re.Match[str], address: str, claimed: Cited, known: Sources) -> Reference:
    before, after = name.string[: name.start()], name.string[name.end() :]
    lead = _LEADS_TO_A_NAME.search(before[-40:])
    is_set_off = bool(lead) and not re.match(r"[*_`]* [^\W\d]", after)
    title = before.removesuffix(lead[0] if lead else "").strip(' *_"“”.')
    titled = known.named(title)
    cited = (known.at(address, titled or claimed),) if known.at(address, titled) else ()
    return Reference(cited, after if titled else f"{title} {after}", True, is_set_off)


def _sources_among(
    listing: Listing, references: dict[Entry, Reference], text: str, known: Sources, *, is_cited: bool
) -> list[Entry]:
    """Return the entries that only name a source. The more that shows this to be a list of them, the less each must."""

    def is_source(entry: Entry, reference: Reference) -> bool:
        words = reference.words.strip(' -–—|:,;()<>*_`"“”…')
        words = words if re.search(r"\w", words) else ""
        if entry.number is None and entry.label:  # `[loans]: ADDRESS` is all that a link to `[loans]` has
            return is_cited and bool(reference.cited) and reference.is_set_off and is_phrase(words)
        if listing.has_heading or (is_cited and entry.is_labelled):
            is_quotation = is_cited and len(words.split()) > 2 and bool(known.quoted_by(words))
            if reference.has_name:
                return reference.is_set_off and (is_phrase(words) or is_quotation)
            if listing.has_heading:
                return is_cited and (is_phrase(words) or is_quotation)
            return is_title(words) and not entry.label.startswith("^")
        is_known = bool(reference.cited) and not isinstance(reference.cited[0], str)
        return (
            reference.has_name
            and reference.is_set_off
            and not words
            and (is_cited or (is_known and entry.is_labelled))
        )

    if not text[: listing.start].strip() or _has_lead_in(listing, text):
        return []
    taken = [entry for entry, reference in references.items() if is_source(entry, reference)]
    may_be_mixed = is_cited and not listing.is_one_line
    return taken if may_be_mixed or len(taken) == len(references) else []


def _has_lead_in(listing: Listing, text: str) -> bool:
    """Return whether the line above leads into the list, as "Use these forms:" does."""
    return not listing.has_heading and text[: listing.start].rstrip("*_ \t\n").endswith((":", "："))


def _is_among(cited: Cited | None, named: Sequence[Cited]) -> bool:
    return isinstance(cited, tuple) and any(set(cited) & set(one) for one in named)


def _define(meanings: Sequence[tuple[str, Cited]], known: Sources) -> None:
    """Where a label is given twice the last counts; but an invented address is never overruled."""
    for label, cited in sorted(meanings, key=lambda meaning: isinstance(meaning[1], str)):
        if label and cited:
            known.labelled[label] = cited
            number = Entry(0, 0, "", label).number
            known.numbered |= {} if number is None else {number: cited}


def _without(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """Each span takes the white space before it along, and a list at the end the rule above it too."""
    starts, ends = [0, *(end for _, end in spans)], [start for start, _ in spans]
    kept = "".join(text[start:end].rstrip() for start, end in zip(starts, ends, strict=False))
    rest = text[starts[-1] :]
    return kept + rest if rest.strip() or not spans else re.sub(r"(?<=\S)\n\n[-*_]{3,}\Z", "", kept)
