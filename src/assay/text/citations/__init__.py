"""Splits an answer into sentences, and turns its citation markers into the ids of the passages that they cite."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from assay.records import Sentence
from assay.text.citations.markers import SOURCE_HEADING, Marker, markers_in
from assay.text.citations.source_lists import remove_source_lists
from assay.text.citations.sources import Source, Sources, Target
from assay.text.parsing import Segment, segments
from assay.text.terms import terms


def uncited_sentences(text: str) -> list[Sentence]:
    """Split a text into sentences, and leave any citation markers in them."""
    text = re.sub(r"\r\n?", "\n", text)
    return _sentences(text, segments(text), {}, ())


def cited_sentences(text: str, sources: Sequence[Source]) -> list[Sentence]:
    """Split a text into sentences, without its markers and source lists unless it consists of nothing else.

    An invented citation is kept as it was written, in brackets, in place of a passage id.
    """
    lookup = Sources(sources)
    body, listed, after_lists = remove_source_lists(re.sub(r"\r\n?", "\n", text), lookup)
    plain, markers = _remove_markers(body, markers_in(body, lookup))
    if markers and not plain.strip(" \t\n.,;"):
        return uncited_sentences(text)
    parts = segments(plain)
    starts = [part.start for part in parts]
    cited: dict[int, list[Target]] = {}  # by the index of the sentence
    for offset, marker in markers:
        cited.setdefault(max(bisect_right(starts, offset) - 1, 0), []).extend(marker.targets)
    if listed and not markers:
        cited = dict.fromkeys(range(len(parts) - len(segments(after_lists))), listed)
    return _sentences(plain, parts, _moved_to_claims(parts, cited, listed), sources)


def _remove_markers(text: str, markers: Sequence[Marker]) -> tuple[str, list[tuple[int, Marker]]]:
    """Return the text without its markers, and for each marker an offset inside the sentence that it belongs to."""
    plain, placed, done = "", list[tuple[int, Marker]](), 0
    for marker in markers:
        between = text[done : marker.start]
        if marker.kept_text:
            plain += between + marker.kept_text
        elif not (placed and between.strip(" ") in ("", ",")):
            is_indent = "\n" in between and not between.rpartition("\n")[2].strip()
            plain += between if is_indent else between.rstrip(" \t")
        done, following = marker.end, text[marker.end : marker.end + 9]
        gap = re.match(r"(:?[ \t]*+)[^\s\[【]", following)
        starts_line = not plain[plain.rfind("\n") + 1 :].strip()
        if starts_line and gap:  # such a marker cites the text that follows it
            placed.append((len(plain), marker))
            done += len(gap[1])
        else:
            placed.append((len(plain.rstrip()) - 1, marker))
            if following[:1].isalnum() and plain[-1:].isascii() and not marker.kept_text:
                plain += " "
    return plain + text[done:], placed


def _moved_to_claims(
    parts: Sequence[Segment], cited: dict[int, list[Target]], listed: Sequence[Target]
) -> dict[int, list[Target]]:
    """Move a heading's citations to the sentences under it, and those of a `Sources:` line to the sentences above.

    An invented source that no sentence then cites goes to the last sentence that has citations, so it is counted.
    """
    claims = [index for index in range(len(parts)) if not _is_heading(parts, index)]
    inherited = dict(cited)
    for index, targets in cited.items():
        if _is_heading(parts, index):
            covered = range(index) if _is_source_heading(parts[index]) else _section(parts, index)
            inherited = dict.fromkeys(covered, targets) | inherited
    moved = {index: inherited[index] for index in claims if index in inherited}
    used = {target for targets in moved.values() for target in targets}
    written = [*(target for targets in cited.values() for target in targets), *listed]
    unused = [target for target in written if isinstance(target, str) and target not in used]
    if claims and unused:
        last = max(moved, default=claims[-1])
        moved[last] = [*moved.get(last, ()), *unused]
    return moved


def _section(parts: Sequence[Segment], heading: int) -> range:
    """Return the indices of the sentences or table rows under a heading."""
    name = parts[heading].statements[-1].text.rstrip(":. ")
    for index in range(heading + 1, len(parts)):
        is_row = parts[index].statements[-1].kind == "cell" and parts[heading].is_table_header
        if name not in parts[index].statements[0].context and not is_row:
            return range(heading + 1, index)
    return range(heading + 1, len(parts))


def _is_source_heading(part: Segment) -> bool:
    return bool(SOURCE_HEADING.fullmatch(part.text.rstrip(".")))


def _is_heading(parts: Sequence[Segment], index: int) -> bool:
    return parts[index].is_heading or (index > 0 and _is_source_heading(parts[index]))


def _passage_id(target: Target, sentence: str, sources: Sequence[Source]) -> str:
    """Return the cited passage's id. If a document has several passages, the closest to the sentence is cited."""
    if isinstance(target, str):
        return f"[{'_'.join(target.split())}]"
    if len(target) == 1:
        return sources[target[0]].id
    wanted = set(terms(sentence))
    return sources[max(target, key=lambda index: len(wanted.intersection(terms(sources[index].text))))].id


def _sentences(
    text: str, parts: Sequence[Segment], cited: dict[int, list[Target]], sources: Sequence[Source]
) -> list[Sentence]:
    sentences = []
    for index, part in enumerate(parts):
        ids = tuple(dict.fromkeys(_passage_id(target, part.text, sources) for target in cited.get(index, ())))
        gap = text[parts[index - 1].end : part.start] if index else ""
        gap = re.sub(r"[^\S\n]+\n", "\n", gap) if "\n" in gap else " "
        is_heading = _is_heading(parts, index)
        sentences.append(Sentence(part.text, ids, gap, "" if is_heading else part.in_context, is_heading))
    return sentences
