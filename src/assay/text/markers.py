"""Citation markers in plain text: `[1][10]`, `[2, 3]`, `[1-3]`, `[^1]`, `【1】`."""

import re
from bisect import bisect_right
from typing import NamedTuple

from assay.text.sentences import sentence_spans

_RANGE = r"\^?\d{1,4}(?:[ ]?[-–][ ]?\d{1,4})?"
_MARKER = rf"[\[【][ ]?{_RANGE}(?:[ ]?[,;，][ ]?{_RANGE})*[ ]?(?:†[^\]】\n]{{0,80}})?[\]】]"
_MARKERS = re.compile(rf"{_MARKER}(?:[ ]?,?[ ]?{_MARKER})*")
_NUMBERS = re.compile(r"†[^\]】]*|(\d+)(?:[ ]?[-–][ ]?(\d+))?")
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)


class CitedSentence(NamedTuple):
    text: str
    sources: tuple[int, ...]  # as written: counted from 1, strongest first


def split_cited(text: str) -> list[CitedSentence]:
    """The sentences of `text` without their markers, each with the numbers that it cites."""
    plain, markers = _lift_markers(text)
    spans = sentence_spans(plain)
    if not spans:
        spans = [(0, 0)] if markers else []
    starts = [start for start, _ in spans]
    cited: list[list[int]] = [[] for _ in spans]
    for position, numbers in markers:
        cited[max(bisect_right(starts, position - 1) - 1, 0)] += numbers
    return [
        CitedSentence(plain[start:end], tuple(dict.fromkeys(numbers)))
        for (start, end), numbers in zip(spans, cited, strict=True)
    ]


def _lift_markers(text: str) -> tuple[str, list[tuple[int, list[int]]]]:
    """The text without markers, and the place in it at which each stood."""
    pieces, markers, done, length = [], [], 0, 0
    outside_code = _CODE.sub(lambda code: "x" * len(code[0]), text)
    for match in _MARKERS.finditer(outside_code):
        if _is_part_of_a_word(text, match):
            continue
        before = text[done : match.start()].rstrip(" \t")
        opens_line = before.endswith("\n")
        markers.append((length + len(before) + 2 * opens_line, _numbers(match[0])))
        if text[match.end() : match.end() + 1].isalnum() and before[-1:].isascii():
            before += " "
        pieces.append(before)
        length, done = length + len(before), match.end()
    return "".join(pieces) + text[done:], markers


def _is_part_of_a_word(text: str, match: re.Match[str]) -> bool:
    """`[18]F` is a nuclide and `[2]benzo` a molecule, but `hot.[1]Next` only lacks a space."""
    before, after = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
    return after.isascii() and after.isalpha() and not (before and before in '.!?"”')


def _numbers(markers: str) -> list[int]:
    numbers: list[int] = []
    for first, last in _NUMBERS.findall(markers):
        if first:
            low, high = int(first), int(last or first)
            numbers += range(low, high + 1) if low <= high else (low, high)
    return numbers
