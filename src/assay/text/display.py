"""Markdown as a tree that is safe to show: a few known tags around text. `markdown.js` turns it into elements."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from markdown_it.tree import SyntaxTreeNode as Node
from msgspec import Struct

from assay.records import Sentence
from assay.text.parsing.parser import parser

_MAY_BE_MARKUP = re.compile(r"[\n*_`~<\[]|^\s*(?:[#>+-]|\d+[.)])")
_OPENS_A_BLOCK = re.compile(r"(?:#{1,6}|[-*+]|\d{1,2}[.)])(?: |$)")
_SAFE_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)
_AMOUNT = re.compile(r"[=$€£]?\s?\d")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


class Words(Struct, frozen=True, omit_defaults=True):
    text: str
    sentence: int = 0  # the position of the one that they belong to


class Element(Struct, frozen=True, omit_defaults=True):
    tag: str
    children: "list[Element | Words]"
    href: str = ""  # of a link, which is always to a web page or an email address
    value: int | None = None  # of a numbered list's item, as it was written


Shown = Element | Words


def display_sentences(sentences: Sequence[Sentence]) -> list[Shown] | None:
    """Each stretch of words is tied to its sentence. None for plain prose, which needs no tree.

    Raw HTML stays text, and an image is only named. `msgspec.to_builtins` makes JSON of it.
    """
    if not any("\n" in s.gap or _MAY_BE_MARKUP.search(s.text) for s in sentences):
        return None
    texts = [sentences[0].text, *(_gap(before, after) + after.text for before, after in pairwise(sentences))]
    reader = _Reader([text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ") for text in texts])
    return reader.children(Node(parser().parse(reader.source)))


def _gap(before: Sentence, after: Sentence) -> str:
    """A submission lists its sentences with no line breaks, so that one heading would swallow them all."""
    is_apart = _OPENS_A_BLOCK.match(after.text) or before.text.startswith("#")
    return "\n\n" if is_apart and "\n" not in after.gap else after.gap


class _Reader:
    """The parser gives no places within a line, so each text is looked for from where the last one ended."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self.source = "".join(sentences)
        self._lines = self.source.split("\n")
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._sentence_ends = list(accumulate(map(len, sentences[:-1])))
        self._at = 0

    def children(self, node: Node) -> list[Shown]:
        return [shown for child in node.children for shown in self._shown(child)]

    def _shown(self, node: Node) -> Iterator[Shown]:
        if node.map:
            self._at = max(self._at, self._line_starts[node.map[0]])
        match node.type:
            case "inline":
                yield from self.children(node)
            case "paragraph" if node.hidden:  # in a list with no blank lines
                yield from self.children(node)
            case "softbreak" | "hardbreak":
                yield Element("br", [])
            case "fence" | "formula" | "html_table":
                yield Element("pre", self._words(node.content.rstrip("\n")))
            case "code_inline" | "mathematics":
                yield Element("code", self._words(node.content))
            case "text_special":
                yield from self._words(node.content, written=node.markup)
            case "image":
                yield from self._words(f"[image: {node.content}, {node.attrs['src']}]", written="![")
            case "link":
                yield from self._link(node)
            case "heading":
                yield Element("h4", self.children(node))
            case "list_item":
                yield Element("li", self.children(node), value=int(node.info) if node.info else None)
            case "blockquote" if _is_comparison(node):
                yield Element("p", [*self._words("> ", written=">"), *self.children(node.children[0])])
                yield from (shown for child in node.children[1:] for shown in self._shown(child))
            case "tr":
                yield Element("tr", [*self.children(node), *self._cells_beyond_header(node)])
            case "text" | "html_inline":
                yield from self._words(node.content)
            case _:
                yield Element(node.tag, self.children(node))

    def _link(self, node: Node) -> Iterator[Shown]:
        address, words = str(node.attrs["href"]), self.children(node)
        if _SAFE_ADDRESS.match(address):
            yield Element("a", words, href=address)
        else:
            yield from (*words, *self._words(f" ({address})", written=""))

    def _cells_beyond_header(self, row: Node) -> list[Shown]:
        """The parser drops them, but a judge has read them."""
        line = self._lines[row.map[0]] if row.map else ""
        cells = _CELL_BORDER.split(line.lstrip("> \t").rstrip().removeprefix("|"))[len(row.children) :]
        return [Element("td", self._words(cell.strip())) for cell in cells if cell.strip()]

    def _words(self, text: str, written: str | None = None) -> list[Shown]:
        """Cut where sentences end. `written` is what stands for the text in the source, if that differs."""
        wanted = text if written is None else written
        found = self.source.find(wanted, self._at)
        if found >= 0:
            self._at = found + len(wanted)
        if found < 0 or written is not None:
            return [Words(text, bisect_right(self._sentence_ends, self._at - 1))]
        cuts = [found, *(end for end in self._sentence_ends if found < end < self._at), self._at]
        return [
            Words(self.source[start:end], bisect_right(self._sentence_ends, start))
            for start, end in pairwise(cuts)
            if start < end
        ]


def _is_comparison(quote: Node) -> bool:
    """`> 5 mg` quotes nothing."""
    first = quote.children[0] if quote.children else None
    return bool(first and first.type == "paragraph" and _AMOUNT.match(first.children[0].content))
