"""markdown-it, taught what chat models write besides CommonMark: mathematics, and asterisks that multiply."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, image, link

# A price is no formula: the closing sign follows no space, and no digit follows it.
MATHEMATICS = re.compile(
    r"\$\$[^$]{1,2000}\$\$|\\\(.{1,2000}?\\\)|\\\[.{1,2000}?\\\]|\$(?=\S)(?:\\\$|[^$\n]){1,500}(?<=[^\s\\(/*])\$(?!\d)",
    re.DOTALL,
)
_NO_EMPHASIS = re.compile(r"(?<=[^\W_]|\))(?:\*\*(?=-?\d|\(-?\d)|\*(?=[^\W_]|\())|__[a-z]+__")
_WHOLE_BLOCKS = {"$$": ("$$", "formula"), "\\[": ("\\]", "formula"), "<table": ("</table>", "html_table")}
MOST_LINES = 2000  # of one such block


@cache
def parser() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    # Indented prose is no code, `[1]: ...` is text to keep, and a tag alone on a line hides nothing below it.
    markdown.disable(["code", "reference", "html_block", "text_join"])
    markdown.block.ruler.before("table", "whole", _whole_block, {"alt": ["paragraph"]})
    markdown.inline.ruler.before("escape", "mathematics", _mathematics)
    markdown.inline.ruler.before("emphasis", "no_emphasis", _no_emphasis)
    markdown.inline.ruler.at("link", _link)
    markdown.inline.ruler.at("image", _link)
    return markdown


def _whole_block(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
    """Lines that are not Markdown, from an opening sign to the closing one at the end of a line."""
    start = state.bMarks[first] + state.tShift[first]
    opening = next((sign for sign in _WHOLE_BLOCKS if state.src.startswith(sign, start)), None)
    if not opening:
        return False
    closing, kind = _WHOLE_BLOCKS[opening]
    end = state.src.find(closing, start + len(opening), state.eMarks[min(stop, first + MOST_LINES) - 1])
    last = first + state.src.count("\n", start, end)
    if end < 0 or state.src[end + len(closing) : state.eMarks[last]].strip():
        return False
    if not silent:
        token = state.push(kind, "", 0)
        token.map, token.content = [first, last + 1], state.src[start : end + len(closing)]
        state.line = last + 1
    return True


def _mathematics(state: StateInline, silent: bool) -> bool:
    found = MATHEMATICS.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            state.push("mathematics", "", 0).content = found[0]
        state.pos = found.end()
    return bool(found)


def _no_emphasis(state: StateInline, silent: bool) -> bool:
    """`10**14`, `2*3*4` and `__init__`."""
    found = _NO_EMPHASIS.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            state.pending += found[0]
        state.pos = found.end()
    return bool(found)


def _link(state: StateInline, silent: bool) -> bool:
    """As the library reads a link or an image, but noting where it ends, since its address leaves no token."""
    is_found = link(state, silent) or image(state, silent)
    if is_found and not silent:
        state.tokens[-1].meta["end"] = state.pos
    return is_found
