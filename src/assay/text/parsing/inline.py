"""The words of a paragraph or a cell without their markup, and its sentences with their places."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from markdown_it.token import Token

from assay.text.parsing.parser import parser
from assay.text.sentences import sentence_spans
from assay.text.terms import has_words

WRAPPED = 50  # characters; a shorter line was ended by its writer, and not by the margin

_TAG = re.compile(
    r"</?(?:a|b|i|u|s|p|em|strong|span|div|font|sub|sup|code|kbd|small|mark|abbr|ul|ol|li|br|hr|h[1-6]|img"
    r"|details|summary|center)(?:\s[^>=]*=[^>]*| open|\s*)/?>|<!--.*-->",
    re.IGNORECASE | re.DOTALL,
)
_TAG_TEXT = {"sup": "^", "br": "\n", "li": "\n", "p": "\n", "div": "\n"}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad"))


class Piece(NamedTuple):
    text: str
    start: int  # in the source
    is_whole: bool = False  # code or mathematics, in which no sentence ends


class InlineSentence(NamedTuple):
    start: int
    end: int
    text: str


def plain_text(source: str) -> str:
    return tidy("".join(piece.text for piece in _pieces(source)))


def tidy(text: str) -> str:
    return " ".join(text.translate(_INVISIBLE).split())


def inline_sentences(source: str) -> list[InlineSentence]:
    """Their places take in the markup around them, so that only white space lies between two."""
    pieces = list(_pieces(source))
    text = "".join(piece.text for piece in pieces)
    masked = "".join("X" * len(piece.text) if piece.is_whole else piece.text for piece in pieces)
    places = [piece.start + offset for piece in pieces for offset in range(len(piece.text))]
    spans = [
        (line + start, line + end)
        for line, line_end in pairwise([0, *_line_ends(masked), len(masked)])
        for start, end in sentence_spans(masked[line:line_end])
        if tidy(text[line + start : line + end])
    ]
    # An emoji after a sentence is no further one.
    spans = [(start, end) for start, end in spans if has_words(masked[start:end])] or spans
    cuts = [_cut(source, places[end - 1] + 1, places[start]) for (_, end), (start, _) in pairwise(spans)]
    return [
        InlineSentence(*stripped(source, *place), tidy(text[start:end]))
        for (start, end), place in zip(spans, pairwise([0, *cuts, len(source)]), strict=False)
    ]


def stripped(source: str, start: int, end: int) -> tuple[int, int]:
    """The place without white space at its ends."""
    part = source[start:end]
    return end - len(part.lstrip()), max(start + len(part.rstrip()), end - len(part.lstrip()))


def _cut(source: str, after: int, before: int) -> int:
    """Where to part the markup between two sentences: at its last white space."""
    return next((at for at in range(before - 1, after - 1, -1) if source[at].isspace()), min(after, before))


def _line_ends(text: str) -> Iterator[int]:
    """The line breaks that end a sentence, even with no full stop."""
    end = 0
    for line, following in pairwise(text.split("\n")):
        end += len(line) + 1
        runs_on = following.lstrip()[:1].islower() or len(line) >= WRAPPED or line.rstrip().endswith(",")
        if not runs_on or re.match(r" *(?:\(?[A-Za-z][).]|[A-Z][\w ]{0,20}:) ", following):
            yield end


def _pieces(source: str) -> Iterator[Piece]:
    at, struck = 0, 0
    for token in parser().parseInline(source)[0].children or ():
        written = _as_written(token)
        found = source.find(written, at)
        start = at if found < 0 else found  # an address in <> is decoded, and so may differ
        at = token.meta.get("end", start + len(written) * (found >= 0))
        if token.type == "code_inline":
            at = source.find(token.markup, at) + len(token.markup)
        struck += {"s_open": 1, "s_close": -1}.get(token.type, 0)
        if not struck:  # what is struck out is taken back
            yield Piece(_as_read(token), start, token.type in ("code_inline", "mathematics"))


def _as_written(token: Token) -> str:
    if token.type in ("softbreak", "hardbreak"):
        return "\n"
    if token.type in ("text", "mathematics", "html_inline", "image"):
        return token.content
    return "" if token.type.startswith("link") else token.markup


def _as_read(token: Token) -> str:
    if token.type in ("softbreak", "hardbreak"):
        return "\n"
    if token.type == "html_inline" and _TAG.fullmatch(token.content):  # `<your key>` is text
        return _TAG_TEXT.get(re.split(r"[\s/>]", token.content[1:])[0].lower(), "")
    return token.content
