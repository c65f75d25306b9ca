"""An answer's text as sentences: without their markers, with what each cites, and with the line breaks between."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence

from assay.records import Sentence
from assay.text.citations.markers import SOURCE_HEADING, Marker, markers_in
from assay.text.citations.source_lists import read_source_lists
from assay.text.citations.sources import Cited, Source, Sources
from assay.text.parsing import Segment, segments
from assay.text.terms import terms


def uncited_sentences(text: str) -> list[Sentence]:
    """Any markers stay as text."""
    text = _with_plain_line_ends(text)
    return _sentences(text, segments(text), {})


def cited_sentences(text: str, sources: Sequence[Source]) -> list[Sentence]:
    """Return the sentences without their markers and lists of sources, unless the answer has nothing else.

    An invented citation is kept as it was written, in brackets, where a passage's id would be.
    """
    known = Sources(sources)
    body, listed, after_lists = read_source_lists(_with_plain_line_ends(text), known)
    plain, markers = _lifted(body, markers_in(body, known))
    if markers and not plain.strip(" \t\n.,;"):
        return uncited_sentences(text)
    parts = segments(plain)
    starts = [part.start for part in parts]
    cited: dict[int, list[Cited]] = {}
    for place, marker in markers:
        cited.setdefault(max(bisect_right(starts, place) - 1, 0), []).extend(marker.cited)
    if listed and not markers:
        cited = dict.fromkeys(range(len(parts) - len(segments(after_lists))), listed)
    written = [*(one for of_a_part in cited.values() for one in of_a_part), *listed]
    cited = _with_every_invention(_handed_down(plain, parts, cited), written, plain, parts)
    ids = {
        at: [_id_of(one, plain[parts[at].start : parts[at].end], sources) for one in cited[at]]
        for at in cited
    }
    return _sentences(plain, parts, ids)


def _with_every_invention(
    cited: Mapping[int, list[Cited]], written: Sequence[Cited], text: str, parts: Sequence[Segment]
) -> dict[int, list[Cited]]:
    """An invented source that no sentence has taken goes to the last that cites, so that it is counted."""
    claims = [at for at in range(len(parts)) if not _claims_nothing(text, parts, at)]
    kept = {at: cited[at] for at in claims if at in cited}
    taken = {one for of_a_part in kept.values() for one in of_a_part}
    if claims and (left := [one for one in written if isinstance(one, str) and one not in taken]):
        last = max(kept, default=claims[-1])
        kept[last] = [*kept.get(last, ()), *left]
    return kept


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
        opens_line = not line.strip() and re.match(r"(:?[ \t]*+)[^\s\[【]", rest)
        placed.append((len(plain) if opens_line else len(plain.rstrip()) - 1, marker))
        if opens_line:
            done += len(opens_line[1])
        elif rest[:1].isalnum() and plain[-1:].isascii() and not marker.words:
            plain += " "
    return plain + text[done:], placed


def _id_of(cited: Cited, sentence: str, sources: Sequence[Source]) -> str:
    """A document's name means whichever of its passages has the most of the sentence's terms."""
    if isinstance(cited, str):
        return f"[{'_'.join(cited.split())}]"
    if len(cited) == 1:
        return sources[cited[0]].id
    wanted = set(terms(sentence))
    return max((sources[at] for at in cited), key=lambda one: len(wanted.intersection(terms(one.text)))).id


def _handed_down(
    text: str, parts: Sequence[Segment], citations: Mapping[int, list[Cited]]
) -> dict[int, list[Cited]]:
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
                tuple(dict.fromkeys(citations.get(at, ()))),
                re.sub(r"[^\S\n]+\n", "\n", gap) if "\n" in gap else " ",
                "" if is_heading else part.in_context,
                is_heading,
            )
        )
    return sentences
