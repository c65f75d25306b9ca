"""Strips inline Markdown from a paragraph or a cell, and splits it into sentences that keep their source offsets."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from markdown_it.token import Token

from assay.text.parsing.parser import parser
from assay.text.parsing.statements import Statement
from assay.text.sentences import sentence_spans
from assay.text.terms import has_words

MIN_WRAPPED_CHARS = 50  # a shorter line was ended by its writer, not by word wrap

_TAG = re.compile(
    r"</?(?:a|b|i|u|s|p|em|strong|span|div|font|sub|sup|code|kbd|small|mark|abbr|ul|ol|li|br|hr|h[1-6]|img"
    r"|details|summary|center)(?:\s[^>=]*=[^>]*| open|\s*)/?>|<!--.*-->",
    re.IGNORECASE | re.DOTALL,
)
_TAG_TEXT = {"sup": "^", "br": "\n", "li": "\n", "p": "\n", "div": "\n"}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad"))

PLAIN_LINE = re.compile(r"[A-Za-z0-9À-ž .,;:?!'\"’%()/-]+")  # one line with no markup


def plain_text(source: str) -> str:
    return normalize_spaces("".join(text for text, _, _ in _pieces(source)))


def normalize_spaces(text: str) -> str:
    return " ".join((text if text.isascii() else text.translate(_INVISIBLE)).split())


def strip_span(source: str, start: int, end: int) -> tuple[int, int]:
    """Return the span without the white space at its ends."""
    part = source[start:end]
    return end - len(part.lstrip()), max(start + len(part.rstrip()), end - len(part.lstrip()))


def inline_sentences(source: str) -> list[Statement]:
    """Split inline Markdown into sentences. Their spans include markup, so only white space lies between two."""
    pieces = list(_pieces(source))
    plain = "".join(text for text, _, _ in pieces)
    masked = "".join("X" * len(text) if is_code else text for text, _, is_code in pieces)
    offsets = list(chain(*(range(start, start + len(text)) for text, start, _ in pieces)))  # into the source
    spans = [
        (line + start, line + end)
        for line, line_end in pairwise([0, *_hard_line_ends(masked), len(masked)])
        for start, end in sentence_spans(masked[line:line_end])
        if normalize_spaces(plain[line + start : line + end])
    ]
    # An emoji after a sentence is not a sentence of its own.
    spans = [(start, end) for start, end in spans if has_words(masked[start:end])] or spans
    gaps = [(offsets[end - 1] + 1, offsets[start]) for (_, end), (start, _) in pairwise(spans)]
    borders = [0, *(_border(source, *gap) for gap in gaps), len(source)]
    return [
        Statement(*strip_span(source, *in_source), normalize_spaces(plain[start:end]))
        for (start, end), in_source in zip(spans, pairwise(borders), strict=False)
    ]


def _border(source: str, start: int, end: int) -> int:
    """Return where to divide the markup between two sentences, which is at its last white space."""
    return next((index for index in reversed(range(start, end)) if source[index].isspace()), min(start, end))


def _hard_line_ends(text: str) -> Iterator[int]:
    """Yield the offset after each line break that ends a sentence even without a full stop."""
    end = 0
    for line, following in pairwise(text.split("\n")):
        end += len(line) + 1
        continues = following.lstrip()[:1].islower() or line.rstrip().endswith(",")
        starts_an_item = re.match(r" *(?:\(?[A-Za-z][).]|[A-Z][\w ]{0,20}:) ", following)
        if starts_an_item or not (continues or len(line) >= MIN_WRAPPED_CHARS):
            yield end


def _pieces(source: str) -> Iterator[tuple[str, int, bool]]:
    """Yield each token's plain text, its offset, and whether it is code or a formula, inside which no sentence ends."""
    if PLAIN_LINE.fullmatch(source):
        yield source, 0, False
        return
    offset, strikethrough_depth = 0, 0
    for token in parser().parseInline(source)[0].children or ():
        written, plain = _written_and_plain(token)
        found = source.find(written, offset)
        start = offset if found < 0 else found  # a URL in <> is decoded, and so may differ from its source
        offset = token.meta.get("end", start + len(written) * (found >= 0))
        if token.type == "code_inline":
            offset = source.find(token.markup, offset) + len(token.markup)
        strikethrough_depth += {"s_open": 1, "s_close": -1}.get(token.type, 0)
        if not strikethrough_depth:  # text that is struck out has been retracted
            yield plain, start, token.type in ("code_inline", "mathematics")


def _written_and_plain(token: Token) -> tuple[str, str]:
    match token.type:
        case "softbreak" | "hardbreak":
            return "\n", "\n"
        case "html_inline" if _TAG.fullmatch(token.content):  # `<your key>` is text
            return token.content, _TAG_TEXT.get(re.split(r"[\s/>]", token.content[1:])[0].lower(), "")
        case "text" | "mathematics" | "html_inline" | "image":
            return token.content, token.content
    return "" if token.type.startswith("link") else token.markup, token.content
