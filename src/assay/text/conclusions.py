"""The part of a response that is marked as its answer: boxed, tagged, or after a label such as `Final answer:`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from assay.text.reading import as_prose, segments

_NAMED = r"(?:(?:final|correct|right|best|short) )?"
_LABEL = re.compile(
    rf"(?:^|(?<=[.!?] ))[#*_>\- \t]*(?:(?:my|the) )?{_NAMED}(?:answers?|correction)[*_ ]*(?::|$)[*_]*"
    rf"|\b(?:the|my) {_NAMED}(?:answer|option|choice)s? (?:is|are)\b[*_ ]*:?"
    r"|^####(?= +[^\n]*\d[^\n]*\s*\Z)",
    re.IGNORECASE | re.MULTILINE,
)
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_BOX_END = re.compile(r"\A\s*(?:\$+|\\[)\]])")
_TAG = re.compile(r"<answer>(.*?)</answer>", re.IGNORECASE | re.DOTALL)


class Conclusion(NamedTuple):
    stated: str  # what the last mark gives as the answer, without markup; empty if nothing is marked
    onward: str  # the response from the marked sentence on, which may yet take it back; else all of it


def conclusion_of(response: str) -> Conclusion:
    """The last mark counts."""
    marked = [*_labelled(response), *_boxed(response)]
    marked += [(tag.start(), Conclusion(tag[1].strip(), tag[1].strip())) for tag in _TAG.finditer(response)]
    return max(marked)[1] if marked else Conclusion("", response)


def _labelled(response: str) -> Iterator[tuple[int, Conclusion]]:
    for label in reversed(list(_LABEL.finditer(response))[-3:]):
        rest = response[label.end() :].lstrip()
        if (line := rest.partition("\n")[0]).count("**") % 2:  # the label's own bold ends later in the line
            rest = line.replace("**", "") + rest[len(line) :]
        if stated := _first_statement(rest):
            opening = max(part.start for part in segments(response) if part.start < label.end())
            is_amid_a_sentence = re.search(r"[^\W\d]", response[opening : label.start()])
            yield label.start(), Conclusion(stated, response[opening:] if is_amid_a_sentence else rest)
            return


def _first_statement(text: str) -> str:
    """Or all of a list, if that is how the text opens."""
    parts = [part for part in segments(text) if part.claims]
    count = 1
    while count < len(parts) and re.match(r"[-*•|]|\d+[.)] ", text[parts[count].start :]):
        count += 1
    return as_prose(claim for part in parts[:count] for claim in part.claims)


def _boxed(response: str) -> Iterator[tuple[int, Conclusion]]:
    """Several boxes in one sentence are the parts of one answer."""
    boxes = [
        (box.start(), content)
        for box in _BOX.finditer(response)
        if (content := response[box.end() : _closing(response, box.start())].strip())
    ]
    if boxes:
        line = response.rfind("\n", 0, boxes[-1][0])
        together = [content for start, content in boxes if start > line]
        between = response[min(start for start, _ in boxes if start > line) : boxes[-1][0]]
        stated = ", ".join(f"${one}$" for one in together[-1 if re.search(r"[.!?] ", between) else 0 :])
        rest = _BOX_END.sub("", response[_closing(response, boxes[-1][0]) + 1 :])
        yield boxes[-1][0], Conclusion(stated, stated + rest if re.search(r"[^\W\d]{3}", rest) else stated)


def _closing(text: str, start: int) -> int:
    """Where the first brace from `start` on is closed; `start`, if it never is."""
    depth = 0
    for at, character in enumerate(text[start : start + 1000], start):
        depth += {"{": 1, "}": -1}.get(character, 0)
        if character == "}" and not depth:
            return at
    return start
