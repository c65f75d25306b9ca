"""Turns Markdown into a tree of a few known tags around text, which is safe to show. `markdown.js` renders it."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from markdown_it.tree import SyntaxTreeNode as Node
from msgspec import Struct

from assay.records import Sentence
from assay.text.parsing.parser import parser

_MAY_BE_MARKUP = re.compile(r"[\n*_`~<\[]|^\s*(?:[#>+-]|\d+[.)])")
_STARTS_A_BLOCK = re.compile(r"(?:#{1,6}|[-*+]|\d{1,2}[.)])(?: |$)")
_SAFE_URL = re.compile(r"https?://|mailto:", re.IGNORECASE)
_AMOUNT = re.compile(r"[=$€£]?\s?\d")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


class TextNode(Struct, frozen=True, omit_defaults=True):
    text: str
    sentence: int = 0  # the index of the sentence that the text belongs to


class Element(Struct, frozen=True, omit_defaults=True):
    tag: str
    children: "list[Element | TextNode]"
    href: str = ""  # a link's URL, which always leads to a web page or an email address
    value: int | None = None  # a list item's number, as it was written


def display_sentences(sentences: Sequence[Sentence]) -> list[Element | TextNode] | None:
    """Return the tree for an answer, or None if it is plain prose. `msgspec.to_builtins` makes JSON of the tree.

    Raw HTML stays text, and an image is named but not loaded.
    """
    if not any("\n" in sentence.gap or _MAY_BE_MARKUP.search(sentence.text) for sentence in sentences):
        return None
    texts = [sentences[0].text, *(_gap(before, after) + after.text for before, after in pairwise(sentences))]
    builder = _TreeBuilder([re.sub(r"\r\n?", "\n", text).replace("\0", " ") for text in texts])
    return builder.convert(Node(parser().parse(builder.source)).children)


def _gap(before: Sentence, after: Sentence) -> str:
    """Restore the line breaks that a submission's sentences lack, or one heading would swallow them all."""
    needs_break = _STARTS_A_BLOCK.match(after.text) or before.text.startswith("#")
    return "\n\n" if needs_break and "\n" not in after.gap else after.gap


class _TreeBuilder:
    """Finds each token's sentence by searching forward in the source, as markdown-it gives only line numbers."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self.source = "".join(sentences)
        self._lines = self.source.split("\n")
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._sentence_ends = list(accumulate(map(len, sentences[:-1])))
        self._offset = 0

    def convert(self, nodes: Sequence[Node]) -> list[Element | TextNode]:
        return [converted for node in nodes for converted in self._convert(node)]

    def _convert(self, node: Node) -> Iterator[Element | TextNode]:
        if node.map:
            self._offset = max(self._offset, self._line_starts[node.map[0]])
        match node.type:
            case "text" | "html_inline":
                yield from self._text(node.content)
            case "text_special":
                yield from self._text(node.content, written=node.markup)
            case "inline" | "paragraph" if (
                node.type == "inline" or node.hidden
            ):  # tight lists hide paragraphs
                yield from self.convert(node.children)
            case "softbreak" | "hardbreak":
                yield Element("br", [])
            case "fence" | "formula" | "html_table":
                yield Element("pre", self._text(node.content.rstrip("\n")))
            case "code_inline" | "mathematics":
                yield Element("code", self._text(node.content))
            case "image":
                yield from self._text(f"[image: {node.content}, {node.attrs['src']}]", written="![")
            case "link" if _SAFE_URL.match(str(node.attrs["href"])):
                yield Element("a", self.convert(node.children), href=str(node.attrs["href"]))
            case "link":
                yield from (*self.convert(node.children), *self._text(f" ({node.attrs['href']})", written=""))
            case "list_item":
                yield Element("li", self.convert(node.children), value=int(node.info) if node.info else None)
            case "blockquote" if _is_greater_than_sign(node):
                yield Element("p", self._text("> ", written=">") + self.convert(node.children[0].children))
                yield from self.convert(node.children[1:])
            case "tr":
                yield Element("tr", self.convert(node.children) + self._extra_cells(node))
            case _:
                yield Element("h4" if node.type == "heading" else node.tag, self.convert(node.children))

    def _extra_cells(self, row: Node) -> list[Element | TextNode]:
        """Return the cells beyond the header's count, which markdown-it drops although a judge has read them."""
        line = self._lines[row.map[0]] if row.map else ""
        cells = _CELL_BORDER.split(line.lstrip("> \t").rstrip().removeprefix("|"))[len(row.children) :]
        return [Element("td", self._text(cell.strip())) for cell in cells if cell.strip()]

    def _text(self, text: str, written: str | None = None) -> list[Element | TextNode]:
        """Split a text where sentences end. `written` is its spelling in the source, if that differs."""
        wanted = text if written is None else written
        found = self.source.find(wanted, self._offset)
        if found >= 0:
            self._offset = found + len(wanted)
        if found < 0 or written is not None:
            return [TextNode(text, bisect_right(self._sentence_ends, self._offset - 1))]
        borders = [found, *(end for end in self._sentence_ends if found < end < self._offset), self._offset]
        return [
            TextNode(self.source[start:end], bisect_right(self._sentence_ends, start))
            for start, end in pairwise(borders)
            if start < end
        ]


def _is_greater_than_sign(quote: Node) -> bool:
    """Return whether a block quote is really a comparison, such as `> 5 mg`."""
    first = quote.children[0] if quote.children else None
    return bool(first and first.type == "paragraph" and _AMOUNT.match(first.children[0].content))
