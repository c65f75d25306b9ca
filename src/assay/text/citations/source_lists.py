"""Reads and removes an answer's own lists of sources, which also define what its markers refer to.

A line that may be part of what the answer says is left in the answer. docs/formats.md gives the rules.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from assay.text.citations.markers import (
    FROM_SUPERSCRIPT,
    LINK,
    SOURCE_HEADING,
    is_title,
    markers_in,
    only_names_a_source,
    without_code,
)
from assay.text.citations.sources import FILE_EXTENSION, MAX_CITED_NUMBER, Source, Sources, Target
from assay.text.parsing.json_records import record_statements
from assay.text.terms import has_words
from assay.text.urls import URL

_LABEL = (
    r"\*{0,2}(?:[\[【](?P<bracket>\^?(?:(?i:source|doc|document|ref|s) ?)?\d{1,4})[\]】](?!\()"
    r"|\[(?P<name>[^\[\]\n]{1,40})\](?=:)|<sup>(?P<tagged>\d\d?)</sup>|(?P<raised>[⁰¹²³⁴-⁹]{1,2})(?= |http)"
    r"|(?i:source) (?P<worded>\d\d?)(?=:))\*{0,2}:?\*{0,2}"
)
_ENTRY = re.compile(
    rf"[ \t]*+(?P<bullet>[-*•] +|\(?(?P<item>\d{{1,3}})[.)] +)?(?:{_LABEL}[ \t]*+(?=\S))?(?P<text>(?s:.*))"
)
_INLINE_HEADING = re.compile(
    rf"(?:^|(?<=[.!?\]] ))(?:{SOURCE_HEADING.pattern})(?<=[:：*_ ])(?=\S)", re.IGNORECASE
)
_INLINE_SEPARATOR = re.compile(r"(?:[,;]| and)? (?=\[\^?\d{1,4}\]:? )|(?:[,;]| and) (?=\[|<|https?://)")
_MAY_HAVE_A_LIST = re.compile(
    rf"://|www\.|^\W{{0,9}}(?:[\[【⁰¹²³⁴-⁹]|<sup>|source \d)|^(?:{SOURCE_HEADING.pattern})",
    re.IGNORECASE | re.MULTILINE,
)
_FILE_IN_TEXT = re.compile(
    rf"(?<![^\s(*`\"“<])[^\s()<>\[\]*`\"“]{{1,200}}\.{FILE_EXTENSION}\b(?:#[\w=-]+)?", re.IGNORECASE
)
_AFTER_A_NAME = re.compile(r" [-–—|] |[:,;.] | ?[()<>\"“”`]|\*+|^_+|_+$")
_BEFORE_A_NAME = re.compile(r"(?:^|[-–—|:,;.(<*_`\"“]|\b(?:see|from|available at))\s*$", re.IGNORECASE)
_URL_LINE = re.compile(rf"(?:[ \t]+[-*] )?[ \t]*(?:(?i:url|link): *)?<?({URL.pattern})>?\s*")
_PASSAGE_ID = re.compile(r"(?=\S*[^\W\d])\S*[\d_]\S*")
_NUMBER_WITH_URL = re.compile(
    rf"\[\^?(\d\d?)\]\]?(?::|\.(?= \S+$))? ?[(<]{{0,2}}({URL.pattern})", re.MULTILINE
)
_ANY_NUMBER = Sources([Source("")] * MAX_CITED_NUMBER)


class ListEntry(NamedTuple):
    start: int
    end: int
    text: str  # without its bullet and label
    label: str  # what markers call it, such as `1`, `^1`, `doc1` or `loans`
    has_marker: bool  # its label is written as a citation marker, not as the number of an ordinary list item
    has_bullet: bool  # it has a bullet or an item number

    @property
    def number(self) -> int | None:
        return _number_in(self.label)


class SourceList(NamedTuple):
    """Holds consecutive lines that have the form of a list of sources."""

    start: int  # includes the heading
    entries: list[ListEntry]
    has_heading: bool = False
    is_inline: bool = False


class Mention(NamedTuple):
    """Holds the source that a list entry names, and the rest of the entry's text."""

    targets: tuple[Target, ...]  # empty if the name cannot be checked against the sources
    other_text: str
    has_name: bool = True
    is_separate: bool = True  # the name stands apart, and is not inside a sentence


def remove_source_lists(text: str, sources: Sources) -> tuple[str, list[Target], str]:
    """Return the text without its source lists, the sources that they name, and the text below the last list.

    The numbers and labels that the lists define are added to `sources`.
    """
    if not _MAY_HAVE_A_LIST.search(text) or record_statements(text):
        return text, [], ""
    definitions = [
        (match[1], sources.resolve_url(match[2], sources.by_number.get(int(match[1]), ())))
        for match in _NUMBER_WITH_URL.finditer(without_code(text))
    ]
    listed, spans = list[Target](), list[tuple[int, int]]()
    for candidate in _candidate_lists(text):
        mentions = {entry: _mention(entry, sources) for entry in candidate.entries}
        cited_labels = _cited_labels(candidate, text)
        removed = _source_entries(candidate, mentions, text, sources, is_cited=bool(cited_labels))
        definitions += _definitions(mentions, removed, cited_labels)
        listed += (target for entry in removed for target in mentions[entry].targets)
        if removed == candidate.entries:
            spans.append((candidate.start, removed[-1].end))
        else:
            spans += ((entry.start, entry.end) for entry in removed)
    # The last definition of a label wins, except that an invented URL is never overridden.
    for label, target in sorted(definitions, key=lambda definition: isinstance(definition[1], str)):
        number = _number_in(label)
        if target:
            sources.by_label[label] = target
        if target and number is not None:
            sources.by_number[number] = target
    return _without_spans(text, spans), listed, text[spans[-1][1] :] if spans else ""


def closing_sources(text: str) -> tuple[str, dict[int, str]]:
    """Return the text without its closing `[1] source` lines, and the text of those lines by number.

    This is for an answer that comes with no other sources, so a line may hold a passage's text. Such lines count
    as part of the answer unless the answer cites them.
    """
    last = next((one for one in _candidate_lists(text) if not text[one.entries[-1].end :].strip()), None)
    if not last or not all(entry.has_marker and entry.number is not None for entry in last.entries):
        return text, {}
    entries, is_cited = last.entries, bool(_cited_labels(last, text))
    if all(_PASSAGE_ID.fullmatch(entry.text) or _mention(entry, Sources([])).has_name for entry in entries):
        is_list = is_cited or last.has_heading
    else:
        has_footnotes = any(e.label.startswith("^") or "[" not in text[e.start : e.end] for e in entries)
        is_list = is_cited and not has_footnotes
    if not is_list or _is_the_answer(last, text):
        return text, {}
    return text[: last.start].rstrip(), {entry.number or 0: entry.text for entry in entries}


def _candidate_lists(text: str) -> Iterator[SourceList]:
    current, after_blank_line = SourceList(0, []), False
    for line in re.finditer(r"^.*$", without_code(text), re.MULTILINE):
        if not line[0].strip():
            after_blank_line = True
            continue
        entry, last = _entry(text, *line.span()), current.entries[-1] if current.entries else None
        is_heading, inline = bool(SOURCE_HEADING.fullmatch(line[0].strip())), _inline_list(text, line)
        is_entry = (
            entry.has_marker
            or (entry.has_bullet and entry.label and URL.search(entry.text))
            or (current.has_heading and (entry.has_bullet or not (last and (after_blank_line or last.label))))
        )
        url = _URL_LINE.fullmatch(line[0])
        if url and last and not after_blank_line and not URL.search(last.text):
            current.entries[-1] = last._replace(end=line.end(), text=f"{last.text} - {url[1]}")
        elif is_entry and not (is_heading or inline or "\n" in entry.text):  # a code block has several lines
            if not (last or current.has_heading):
                current = SourceList(line.start(), [])
            current.entries.append(entry)
        else:
            yield from (finished for finished in (current, inline) if finished and finished.entries)
            current = SourceList(line.start(), [], is_heading)
        after_blank_line = False
    if current.entries:
        yield current


def _entry(text: str, start: int, end: int) -> ListEntry:
    match = _ENTRY.fullmatch(text, start, end)
    assert match  # every part is optional
    marker = next(filter(None, match.group("bracket", "name", "tagged", "raised", "worded")), "")
    label = (marker or match["item"] or "").translate(FROM_SUPERSCRIPT).casefold()
    return ListEntry(start, end, match["text"].strip(), label, bool(marker), bool(match["bullet"]))


def _inline_list(text: str, line: re.Match[str]) -> SourceList | None:
    """Read a line that ends in a list such as `Sources: URL, URL`."""
    heading = next((match for match in _INLINE_HEADING.finditer(line[0]) if set(":：") & set(match[0])), None)
    if not heading or not URL.search(line[0], heading.end()):
        return None
    entries, start = [], line.start() + heading.end()
    for separator in _INLINE_SEPARATOR.finditer(text, start, line.end()):
        entries.append(_entry(text, start, separator.start()))
        start = separator.end()
    entries.append(_entry(text, start, line.end()))
    return SourceList(line.start() + heading.start(), entries, has_heading=True, is_inline=True)


@lru_cache(maxsize=1)
def _numbered_citations(text: str) -> list[tuple[int, int, bool]]:
    """Return the offset and number of each numbered citation, and whether it starts its line."""
    citations = []
    for start, _, targets, _ in markers_in(text, _ANY_NUMBER):
        starts_line = not has_words(text[text.rfind("\n", 0, start) + 1 : start])
        citations += [(start, target[0] + 1, starts_line) for target in targets if isinstance(target, tuple)]
    return citations


def _cited_labels(candidate: SourceList, text: str) -> set[str]:
    """Return the list's labels that the text above it cites. A number that starts a line may be another list's."""
    numbers = {
        number
        for offset, number, starts_line in _numbered_citations(text)
        if offset < candidate.start and (candidate.has_heading or not starts_line)
    }
    above = text[: candidate.start].casefold()
    return {
        entry.label
        for entry in candidate.entries
        if entry.label and (f"[{entry.label}]" in above if entry.number is None else entry.number in numbers)
    }


def _mention(entry: ListEntry, sources: Sources) -> Mention:
    text, stated = entry.text, sources.by_number.get(entry.number or 0, ())
    name = text.strip('*_`"“” ')
    if not text.isdecimal() and sources.named(name):
        return Mention((sources.resolve_url(name, stated),), "")
    if link := LINK.search(text):
        mention = _url_mention(link, link["address"] or link["href"], stated, sources)
        # The text of a link that starts the entry is the page's title, whatever it says.
        is_titled = not has_words(text[: link.start()]) or only_names_a_source(link["text"] or link["anchor"])
        return mention._replace(is_separate=mention.is_separate and is_titled)
    if url := URL.search(text) or _FILE_IN_TEXT.search(text):
        return _url_mention(url, url[0], stated, sources)
    name = next(filter(None, _AFTER_A_NAME.split(text)), "").strip()
    targets = sources.resolve(name.strip("[]")) if name.strip("0123456789 ,–-") else ()
    return Mention(targets, text.partition(name)[2]) if targets else Mention((), text, has_name=False)


def _url_mention(match: re.Match[str], url: str, stated: Target, sources: Sources) -> Mention:
    before, after = match.string[: match.start()], match.string[match.end() :]
    separator = _BEFORE_A_NAME.search(before[-40:])
    is_separate = bool(separator) and not re.match(r"[*_`]* [^\W\d]", after)
    title = before.removesuffix(separator[0] if separator else "").strip(' *_"“”.')
    by_title = sources.named(title)
    targets = (sources.resolve_url(url, by_title or stated),) if sources.resolve_url(url, by_title) else ()
    return Mention(targets, after if by_title else f"{title} {after}", is_separate=is_separate)


def _source_entries(
    candidate: SourceList,
    mentions: Mapping[ListEntry, Mention],
    text: str,
    sources: Sources,
    *,
    is_cited: bool,
) -> list[ListEntry]:
    """Return the entries that only name a source. The test is looser if the list has a heading or is cited."""
    if _is_the_answer(candidate, text):
        return []
    follows_markers = any(offset < candidate.start for offset, *_ in _numbered_citations(text))

    def is_source(entry: ListEntry, mention: Mention) -> bool:
        rest = mention.other_text.strip(' -–—|:,;()<>*_`"“”…') if has_words(mention.other_text) else ""
        is_quotation = is_cited and len(rest.split()) > 2 and bool(sources.containing(rest))
        says_no_more = is_quotation or only_names_a_source(rest)
        is_name_alone = mention.has_name and mention.is_separate and says_no_more
        if entry.label and entry.number is None:  # as in `[loans]: URL`
            return is_cited and is_name_alone and bool(mention.targets)
        if candidate.has_heading and mention.has_name:
            return is_name_alone and (follows_markers or bool(mention.targets))
        if candidate.has_heading:
            return is_cited and says_no_more
        if is_cited and entry.has_marker:
            return is_name_alone if mention.has_name else is_title(rest) and not entry.label.startswith("^")
        is_known = entry.has_marker and any(isinstance(target, tuple) for target in mention.targets)
        return is_name_alone and not rest and (is_cited or is_known)

    entries = [entry for entry, mention in mentions.items() if is_source(entry, mention)]
    may_be_mixed = is_cited and not candidate.is_inline
    return entries if may_be_mixed or len(entries) == len(mentions) else []


def _is_the_answer(candidate: SourceList, text: str) -> bool:
    """Return whether nothing precedes the list, or a line such as "Use these forms:" introduces it."""
    above = text[: candidate.start].rstrip("*_ \t\n")
    return not above or (not candidate.has_heading and above.endswith((":", "：")))


def _definitions(
    mentions: Mapping[ListEntry, Mention], removed: Collection[ListEntry], cited_labels: Collection[str]
) -> Iterator[tuple[str, Target]]:
    """Yield each label that a list defines, with its source. A cited footnote counts even if it stays in the text."""
    targets = [target for entry in removed for target in mentions[entry].targets]
    listed = {index for target in targets if isinstance(target, tuple) for index in target}
    for index, (entry, mention) in enumerate(mentions.items()):
        if not (mention.targets and (entry in removed or (entry.has_marker and entry.label in cited_labels))):
            continue
        if entry.label:
            yield entry.label, mention.targets[0]
        elif isinstance(mention.targets[0], str) and index not in listed:
            # The list has no numbers, and this invented entry takes the place of the source at its position.
            yield str(index + 1), mention.targets[0]


def _number_in(label: str) -> int | None:
    match = re.fullmatch(r"\^?(?:(?:source|doc|document|ref|s) ?)?(\d+)", label)
    return int(match[1]) if match else None


def _without_spans(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """Remove each span with the white space before it. A list at the very end also takes the rule above it."""
    kept, offset = "", 0
    for start, end in spans:
        kept, offset = kept + text[offset:start].rstrip(), end
    rest = text[offset:]
    return kept + rest if rest.strip() or not spans else re.sub(r"(?<=\S)\n\n[-*_]{3,}\Z", "", kept)
