"""An answer's own lists of sources: which lines only name a source, and what they say its markers mean.

Lines that may be part of what the answer says are left in it. docs/formats.md gives the rules.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from assay.text.citations.markers import (
    FIRST_YEAR,
    LINK,
    LOWERED,
    SOURCE_HEADING,
    cited_by,
    markers_in,
    without_code,
)
from assay.text.citations.sources import FILE_ENDING, Cited, Source, Sources
from assay.text.citations.titles import is_phrase, is_title
from assay.text.parsing.json_records import record_statements
from assay.text.terms import has_words
from assay.text.urls import URL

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
_ONLY_AN_ADDRESS = re.compile(rf"(?:[ \t]+[-*] )?[ \t]*(?:(?i:url|link): *)?<?({URL.pattern})>?\s*")
_ID = re.compile(r"(?=\S*[^\W\d])\S*[\d_]\S*")
_WITH_ADDRESS = re.compile(rf"\[\^?(\d\d?)\]\]?(?::|\.(?= \S+$))? ?[(<]{{0,2}}({URL.pattern})", re.MULTILINE)
_ANY_NUMBER = Sources([Source("")] * (FIRST_YEAR - 1))


class Entry(NamedTuple):
    start: int
    end: int
    text: str  # after its bullet and its label
    label: str = ""  # what markers call it, such as `1`, `^1`, `doc1` or `loans`
    is_labelled: bool = False  # as a marker would be, and not just numbered as any list's item is

    @property
    def number(self) -> int | None:
        return _number_in(self.label)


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
    if not _MAY_HAVE_A_LIST.search(text) or record_statements(text):
        return ListsRead(text, [], "")
    meanings = [
        (found[1], known.at(found[2], known.numbered.get(int(found[1]), ())))
        for found in _WITH_ADDRESS.finditer(without_code(text))
    ]
    listed, spans = list[Cited](), list[tuple[int, int]]()
    for listing in _listings(text):
        references = {entry: _reference(entry, known) for entry in listing.entries}
        used = _labels_used(listing, text)
        taken = _sources_among(listing, references, text, known, is_cited=bool(used))
        meanings += _meanings(references, taken, used, known)
        listed += (cited for entry in taken for cited in references[entry].cited)
        if taken == listing.entries:
            spans.append((listing.start, taken[-1].end))
        else:
            spans += ((entry.start, entry.end) for entry in taken)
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
    nothing = Sources([])
    are_names = all(_ID.fullmatch(one.text) or _reference(one, nothing).has_name for one in listing.entries)
    are_notes = any(
        one.label.startswith("^") or "[" not in text[one.start : one.end] for one in listing.entries
    )
    is_cited = bool(_labels_used(listing, text))
    is_list = (is_cited or listing.has_heading) if are_names else (is_cited and not are_notes)
    if not is_list or _is_led_into(listing, text):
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
            or (is_item and (listing.has_heading or (entry.label and URL.search(entry.text))))
            or (is_open_to_any and not (listing.entries and listing.entries[-1].label))
        ) and "\n" not in entry.text  # a block of code
        last = listing.entries[-1] if listing.entries and not follows_a_gap else None
        if last and not URL.search(last.text) and (address := _ONLY_AN_ADDRESS.fullmatch(line[0])):
            listing.entries[-1] = last._replace(end=line.end(), text=f"{last.text} - {address[1]}")
        elif is_entry and not (is_heading or in_one_line):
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
    """Read a line that ends as `Sources: URL, URL` does."""
    heading = next((found for found in _IN_ONE_LINE.finditer(line[0]) if set(":：") & set(found[0])), None)
    if not heading or not URL.search(line[0], heading.end()):
        return None
    first = line.start() + heading.end()
    gaps = [found.span() for found in _NEXT_IN_THE_LINE.finditer(text, first, line.end())]
    starts, ends = [first, *(end for _, end in gaps)], [*(start for start, _ in gaps), line.end()]
    entries = [_entry(text, start, end)[0] for start, end in zip(starts, ends, strict=True)]
    return Listing(line.start() + heading.start(), entries, has_heading=True, is_one_line=True)


@lru_cache(maxsize=1)
def _citing(text: str) -> list[tuple[int, int, bool]]:
    """Return the place and the number of each citation by number, and whether it opens its line."""
    return [
        (
            marker.start,
            cited[0] + 1,
            not has_words(text[text.rfind("\n", 0, marker.start) + 1 : marker.start]),
        )
        for marker in markers_in(text, _ANY_NUMBER)
        for cited in marker.cited
        if not isinstance(cited, str)
    ]


def _labels_used(listing: Listing, text: str) -> set[str]:
    """Return the labels that the text above cites. A number that opens a line may only be another list's."""
    numbers = {
        n
        for at, n, opens_line in _citing(text)
        if at < listing.start and (listing.has_heading or not opens_line)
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
        is_titled = not has_words(text[: link.start()]) or is_phrase(link["text"] or link["anchor"])
        return reference._replace(is_set_off=reference.is_set_off and is_titled)
    if address := URL.search(text) or _FILE.search(text):
        return _around(address, address[0], claimed, known)
    name = next(filter(None, _SEPARATOR.split(text)), "").strip()
    cited = cited_by(name.strip("[]"), known) if name.strip("0123456789 ,–-") else ()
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
    listing: Listing, references: Mapping[Entry, Reference], text: str, known: Sources, *, is_cited: bool
) -> list[Entry]:
    """Return the entries that only name a source. Each needs less where a heading or a marker vouches for the list."""
    if _is_led_into(listing, text):
        return []
    follows_markers = any(at < listing.start for at, *_ in _citing(text))

    def is_source(entry: Entry, reference: Reference) -> bool:
        words = reference.words.strip(' -–—|:,;()<>*_`"“”…') if has_words(reference.words) else ""
        is_named = reference.has_name and reference.is_set_off
        says_no_more = is_phrase(words) or (
            is_cited and len(words.split()) > 2 and bool(known.quoted_by(words))
        )
        if entry.label and entry.number is None:  # as in `[loans]: URL`
            return is_cited and is_named and bool(reference.cited) and says_no_more
        if listing.has_heading and reference.has_name:
            return is_named and says_no_more and (follows_markers or bool(reference.cited))
        if listing.has_heading:
            return is_cited and says_no_more
        if is_cited and entry.is_labelled:
            is_note = entry.label.startswith("^")
            return (is_named and says_no_more) if reference.has_name else (is_title(words) and not is_note)
        is_known = entry.is_labelled and any(not isinstance(cited, str) for cited in reference.cited)
        return is_named and not words and (is_cited or is_known)

    taken = [entry for entry, reference in references.items() if is_source(entry, reference)]
    may_be_mixed = is_cited and not listing.is_one_line
    return taken if may_be_mixed or len(taken) == len(references) else []


def _is_led_into(listing: Listing, text: str) -> bool:
    """Return whether the list is the answer itself: nothing is above it, or a line such as "Use these forms:"."""
    above = text[: listing.start].rstrip("*_ \t\n")
    return not above or (not listing.has_heading and above.endswith((":", "：")))


def _meanings(
    references: Mapping[Entry, Reference], taken: Collection[Entry], used: Collection[str], known: Sources
) -> Iterator[tuple[str, Cited]]:
    """Yield a list's labels, each with what it stands for. A note that is cited counts too, by its address."""
    named = {
        at for entry in taken for cited in references[entry].cited if isinstance(cited, tuple) for at in cited
    }
    for number, (entry, reference) in enumerate(references.items(), 1):
        if not (reference.cited and (entry in taken or (entry.is_labelled and entry.label in used))):
            continue
        if entry.label:
            yield entry.label, reference.cited[0]
        elif isinstance(reference.cited[0], str) and number - 1 not in named:
            # The list has no numbers, and has this invented entry in the place of that source.
            yield str(number), reference.cited[0]


def _define(meanings: Sequence[tuple[str, Cited]], known: Sources) -> None:
    """Where a label is given twice the last counts; but an invented address is never overruled."""
    for label, cited in sorted(meanings, key=lambda meaning: isinstance(meaning[1], str)):
        if cited:
            known.labelled[label] = cited
            if (number := _number_in(label)) is not None:
                known.numbered[number] = cited


def _number_in(label: str) -> int | None:
    found = re.fullmatch(r"\^?(?:(?:source|doc|document|ref|s) ?)?(\d+)", label)
    return int(found[1]) if found else None


def _without(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """Each span takes the white space before it along, and a list at the end the rule above it too."""
    starts, ends = [0, *(end for _, end in spans)], [start for start, _ in spans]
    kept = "".join(text[start:end].rstrip() for start, end in zip(starts, ends, strict=False))
    rest = text[starts[-1] :]
    return kept + rest if rest.strip() or not spans else re.sub(r"(?<=\S)\n\n[-*_]{3,}\Z", "", kept)
