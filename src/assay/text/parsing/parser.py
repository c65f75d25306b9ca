"""Extends markdown-it with what chat models write besides CommonMark: LaTeX, and asterisks that mean multiplication."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, image, link

MAX_RAW_BLOCK_LINES = 2000

# Two prices are not a formula: a closing `$` has no space before it and no digit after it.
MATHEMATICS = re.compile(
    r"\$\$[^$]{1,2000}\$\$|\\\(.{1,2000}?\\\)|\\\[.{1,2000}?\\\]|\$(?=\S)(?:\\\$|[^$\n]){1,500}(?<=[^\s\\(/*])\$(?!\d)",
    re.DOTALL,
)
_NOT_EMPHASIS = re.compile(r"(?<=[^\W_]|\))(?:\*\*(?=-?\d|\(-?\d)|\*(?=[^\W_]|\())|__[a-z]+__")
_RAW_BLOCKS = {"$$": ("$$", "formula"), "\\[": ("\\]", "formula"), "<table": ("</table>", "html_table")}


@cache
def parser() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    # Indented prose is not code, `[1]: ...` is text to keep, and a tag alone on a line must not hide what follows.
    markdown.disable(["code", "reference", "html_block", "text_join"])
    markdown.block.ruler.before("table", "raw", _raw_block, {"alt": ["paragraph"]})
    markdown.inline.ruler.before("escape", "mathematics", _mathematics)
    markdown.inline.ruler.before("emphasis", "not_emphasis", _not_emphasis)
    markdown.inline.ruler.at("link", _link)
    markdown.inline.ruler.at("image", _link)
    return markdown


def _raw_block(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
    """Read a display formula or an HTML table as one token, if its closing delimiter ends a line."""
    start = state.bMarks[first] + state.tShift[first]
    opening = next((delimiter for delimiter in _RAW_BLOCKS if state.src.startswith(delimiter, start)), None)
    if not opening:
        return False
    closing, kind = _RAW_BLOCKS[opening]
    limit = state.eMarks[min(stop, first + MAX_RAW_BLOCK_LINES) - 1]
    end = state.src.find(closing, start + len(opening), limit)
    last = first + state.src.count("\n", start, end)
    if end < 0 or state.src[end + len(closing) : state.eMarks[last]].strip():
        return False
    if not silent:
        token = state.push(kind, "", 0)
        token.map, token.content = [first, last + 1], state.src[start : end + len(closing)]
        state.line = last + 1
    return True


def _mathematics(state: StateInline, silent: bool) -> bool:
    if match := MATHEMATICS.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("mathematics", "", 0).content = match[0]
        state.pos = match.end()
    return bool(match)


def _not_emphasis(state: StateInline, silent: bool) -> bool:
    """Keep the asterisks and underscores of `10**14`, `2*3*4` and `__init__` as text."""
    if match := _NOT_EMPHASIS.match(state.src, state.pos, state.posMax):
        if not silent:
            state.pending += match[0]
        state.pos = match.end()
    return bool(match)


def _link(state: StateInline, silent: bool) -> bool:
    """Read a link or an image as markdown-it does, and record where it ends, since its URL leaves no token."""
    is_found = link(state, silent) or image(state, silent)
    if is_found and not silent:
        state.tokens[-1].meta["end"] = state.pos
    return is_found
