"""An answer's text as sentences: without their markers, with what each cites, and with the line breaks between."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from assay.records import Sentence
from assay.text.markers import SOURCE_HEADING, Marker, Sources, markers_in
from assay.text.reading import Segment, segments
from assay.text.terms import terms

_LISTED = re.compile(r"(?:[-*] +)?\[\^?(\d{1,4})\]:?[ \t]+(\S.*)")
_ITEM = re.compile(r"(?:[-*•] +|(?P<number>\d{1,3})[.)] +)?(?P<entry>.*)")


class Source(NamedTuple):
    id: str
    names: tuple[str, ...] = ()  # all that a marker may call it
    text: str = ""


def uncited_sentences(text: str) -> list[Sentence]:
    """Any markers stay as text."""
    text = _with_plain_line_ends(text)
    return _sentences(text, segments(text), {})


def cited_sentences(text: str, sources: Sequence[Source]) -> list[Sentence]:
    """A citation that points nowhere is kept as it was written, in brackets, where a passage's id would be."""
    text, listed = without_source_list(_with_plain_line_ends(text))
    known = Sources([source.names for source in sources])
    for number, entry in listed.items():
        names = [entry, *re.findall(r"[^\s()<>\[\],]*[^\s()<>\[\],.:]", entry)]
        if named := next(filter(None, (known.named(name) for name in names if not name.isdecimal())), ()):
            known.numbered[number] = named
    text, closing = _without_closing_sources(text, known)
    plain, markers = _lifted(text, markers_in(text, known))
    parts = segments(plain) or ([Segment(0, 0, ())] if markers else [])
    starts = [part.start for part in parts]
    citations: dict[int, list[str]] = {}
    for place, marker in markers:
        at = max(bisect_right(starts, place) - 1, 0)
        said = plain[parts[at].start : parts[at].end]
        citations.setdefault(at, []).extend(_id_of(cited, said, sources) for cited in marker.cited)
    for at, part in enumerate(parts if closing and not markers else ()):
        citations[at] = [_id_of(cited, plain[part.start : part.end], sources) for cited in closing]
    return _sentences(plain, parts, _handed_down(plain, parts, citations))


def without_source_list(text: str) -> tuple[str, dict[int, str]]:
    """The text without its closing `[1] source` lines, and those by their numbers."""
    lines, entries = text.rstrip().split("\n"), []
    while lines and ((entry := _LISTED.fullmatch(lines[-1].strip())) or not lines[-1].strip()):
        entries += [(int(entry[1]), entry[2].strip())] if entry else []
        lines.pop()
    if (
        not entries
        or not lines
        or (lines[-1].rstrip().endswith(":") and not SOURCE_HEADING.fullmatch(lines[-1]))
    ):
        return text, {}
    has_heading = len(lines) > 1 and SOURCE_HEADING.fullmatch(lines[-1])
    return "\n".join(lines[:-1] if has_heading else lines), dict(reversed(entries))


def _without_closing_sources(text: str, known: Sources) -> tuple[str, list[tuple[int, ...] | str]]:
    """The text without a last section `Sources` that only names them, and what that cites. Its numbers are noted."""
    lines = [line.strip() for line in text.split("\n")]
    heading = max((at for at, line in enumerate(lines) if SOURCE_HEADING.fullmatch(line)), default=0)
    items = [item for line in lines[heading + 1 :] if line and (item := _ITEM.fullmatch(line))]
    cited = [_named_by(item["entry"], known) for item in items] if any(lines[:heading]) else []
    if not (cited and all(cited)):
        return text, []
    for item, (first, *_) in zip(items, cited, strict=True):
        if item["number"] and not isinstance(first, str):
            known.numbered[int(item["number"])] = first
    return "\n".join(text.split("\n")[:heading]), [one for of_an_item in cited for one in of_an_item]


def _named_by(entry: str, known: Sources) -> Sequence[tuple[int, ...] | str]:
    """The sources with which a list's entry opens. "Oranges [1]" names none: it answers a question about sources."""
    entry = entry.strip("*_` ")
    if named := known.named(re.split(r" [-–—(]|[:,] |[*_`]{2}|`", entry)[0]):
        return [named]
    markers = markers_in(f"Source: {entry}", known)
    opens_it = markers and markers[0].start == len("Source: ")
    return [cited for marker in markers for cited in marker.cited] if opens_it else []


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _lifted(text: str, markers: Sequence[Marker]) -> tuple[str, list[tuple[int, Marker]]]:
    """The text without markers, and for each marker a place within the sentence that it belongs to."""
    plain, placed, done = "", list[tuple[int, Marker]](), 0
    for marker in markers:
        between = text[done : marker.start]
        if marker.words:
            plain += between + marker.words
        elif not (placed and between.strip(" ") in ("", ",")):
            line = between.rpartition("\n")[2]
            plain += between if "\n" in between and not line.strip() else between.rstrip(" \t")
        done, line, rest = marker.end, plain[plain.rfind("\n") + 1 :], text[marker.end : marker.end + 9]
        opens_line = not line.strip() and re.match(r" *[^\s\[【]", rest)
        placed.append((len(plain) if opens_line else len(plain.rstrip()) - 1, marker))
        if opens_line:
            done += len(rest) - len(rest.lstrip(" "))
        elif rest[:1].isalnum() and plain[-1:].isascii() and not marker.words:
            plain += " "
    return plain + text[done:], placed


def _id_of(cited: tuple[int, ...] | str, sentence: str, sources: Sequence[Source]) -> str:
    """A document's name means whichever of its passages has the most of the sentence's terms."""
    if isinstance(cited, str):
        return f"[{'_'.join(cited.split())}]"
    if len(cited) == 1:
        return sources[cited[0]].id
    wanted = set(terms(sentence))
    return max((sources[at] for at in cited), key=lambda one: len(wanted.intersection(terms(one.text)))).id


def _handed_down(
    text: str, parts: Sequence[Segment], citations: Mapping[int, list[str]]
) -> dict[int, list[str]]:
    """A heading's citations count for what stands under it; those of a line `Sources:`, for what stands above."""
    handed = dict(citations)
    for at in (at for at in citations if _claims_nothing(text, parts, at)):
        if SOURCE_HEADING.fullmatch(text[parts[at].start : parts[at].end].rstrip(".")):
            heirs = list(range(at))
        else:
            heirs = _under(parts, at)
        handed = dict.fromkeys(heirs, citations[at]) | handed
    return handed


def _under(parts: Sequence[Segment], heading: int) -> list[int]:
    name, heirs = parts[heading].statements[-1].text.rstrip(":. "), []
    for at in range(heading + 1, len(parts)):
        first = parts[at].statements[0]
        is_row = parts[at].statements[-1].kind == "cell" and parts[heading].is_table_header
        if name not in first.context and not is_row:
            break
        heirs.append(at)
    return heirs


def _claims_nothing(text: str, parts: Sequence[Segment], at: int) -> bool:
    said = text[parts[at].start : parts[at].end].rstrip(".")
    return parts[at].is_heading or (at > 0 and bool(SOURCE_HEADING.fullmatch(said)))


def _sentences(text: str, parts: Sequence[Segment], citations: Mapping[int, list[str]]) -> list[Sentence]:
    sentences = []
    for at, part in enumerate(parts):
        gap = text[parts[at - 1].end : part.start] if at else ""
        is_heading = _claims_nothing(text, parts, at)
        sentences.append(
            Sentence(
                text[part.start : part.end],
                () if is_heading else tuple(dict.fromkeys(citations.get(at, ()))),
                re.sub(r"[^\S\n]+\n", "\n", gap) if "\n" in gap else " ",
                "" if is_heading else part.in_context,
                is_heading,
            )
        )
    return sentences
