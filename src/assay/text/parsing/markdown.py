"""Parses Markdown blocks into statements, each with its headings, its list's lead-in or its table row as context."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, zip_longest

from markdown_it.tree import SyntaxTreeNode as Node

from assay.text.parsing.html import markdown_of
from assay.text.parsing.inline import PLAIN_LINE, inline_sentences, normalize_spaces, plain_text, strip_span
from assay.text.parsing.parser import parser
from assay.text.parsing.statements import Statement

Context = tuple[str, ...]

BOLD_LEVEL = 7  # a line in bold acts as a heading below all real ones
MAX_LEAD_IN_WORDS = 8  # for a lead-in that has no colon
SCATTERED_LINES = 30  # more lines than this, of about one word each, come from a badly extracted page

_BROKEN_SENTENCE = re.compile(r"^[^\W\d][^\n|]*[a-z,] *\n\s*\n *(?=[a-z]+ [a-z])", re.MULTILINE)
_BULLET = re.compile(r"^([ \t]*)[•◦▪●○‣](?=[ \t])", re.MULTILINE)
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*(:?)")
_CELL = re.compile(r"(?:\\\||`[^`\n]*`|[^|])*")
_CHECK_MARKS = str.maketrans(
    dict.fromkeys("✅✓✔☑", " Yes ") | dict.fromkeys("❌✗✘✖❎🚫", " No ") | {"\ufe0f": ""}
)
_LISTS = ("bullet_list", "ordered_list")


def markdown_statements(text: str) -> list[Statement]:
    if text[:1].isalpha() and PLAIN_LINE.fullmatch(text):  # most answers, which need no Markdown parser
        return inline_sentences(text)
    # Every replacement keeps the length, so that offsets in the source are offsets in the text.
    source = _BULLET.sub(r"\1-", text.replace("\r\n", " \n").replace("\r", "\n").replace("\0", " "))
    source = _join_broken_sentences(source)
    statements = list(_MarkdownReader(source).blocks(Node(parser().parse(source)).children, ()))
    if statements and not statements[-1].is_claim:  # a table with no rows, or a lead-in to nothing
        statements[-1] = statements[-1]._replace(kind="sentence")
    return statements


def _join_broken_sentences(source: str) -> str:
    """Replace the line breaks that extraction from a PDF or a web page leaves inside sentences."""
    if "```" in source:
        return source
    lines = sum(bool(line.strip()) for line in source.split("\n"))
    if lines > SCATTERED_LINES and len(source.split()) < 1.5 * lines and re.search(r"[a-z]\.\s", source):
        return source.replace("\n", " ")
    return _BROKEN_SENTENCE.sub(lambda match: match[0].replace("\n", " "), source)


class _MarkdownReader:
    def __init__(self, source: str) -> None:
        self.source = source
        self.lines = source.split("\n")
        self.line_starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def blocks(self, nodes: Sequence[Node], outer: Context) -> Iterator[Statement]:
        """Yield the statements of sibling blocks, and keep track of the headings and lead-ins among them."""
        headings: dict[int, str] = {}  # by level
        lead_in: Context = ()
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            level = _heading_level(node)
            if level:
                headings, lead_in = {above: name for above, name in headings.items() if above < level}, ()
            context = (*outer, *headings.values(), *lead_in)
            statements = list(self._block(node, context))
            if lead_in and node.type == "paragraph":  # a lead-in applies only to its first sentence
                statements[1:] = list(self._block(node, context[:-1]))[1:]
            lead_in = ()
            # A heading with nothing below it is a claim, as in `#### 42`.
            if level and statements and following and not 0 < _heading_level(following) <= level:
                words = " ".join(statement.text for statement in statements)
                statements = [Statement(statements[0].start, statements[-1].end, words, context, "heading")]
                headings[level] = words.rstrip(": ")
            elif statements and following and node.type == "paragraph":
                if _is_lead_in(statements[-1].text, following):
                    statements[-1] = statements[-1]._replace(kind="heading")
                    lead_in = (statements[-1].text.rstrip(":. "),)
                elif following.type in _LISTS and node.level:  # a list item with a nested list
                    lead_in = (statements[0].text.rstrip(":. "),)
            yield from statements

    def _block(self, node: Node, context: Context) -> Iterator[Statement]:
        match node.type:
            case "paragraph" | "heading":
                yield from self._paragraph(node, context)
            case "table":
                yield from self._table(node, context)
            case "html_table":
                for inner in markdown_statements(markdown_of(node.content)):
                    yield Statement(*self._span(node), inner.text, (*context, *inner.context), inner.kind)
            case "fence" | "formula":
                is_prose = re.match(r"[^\s=]+ [^={]+$", node.info.strip())  # in place of a language name
                if content := f"{node.info if is_prose else ''}\n{node.content}".strip():
                    yield Statement(*self._span(node), content, context, "code")
            case "list_item" if node.info and not node.children:  # "42." is an answer, not a list
                yield Statement(*self._span(node), node.info + node.markup, context)
            case "bullet_list" | "ordered_list":
                for item in node.children:
                    yield from self._block(item, context)
            case _:
                yield from self.blocks(node.children, context)

    def _paragraph(self, node: Node, context: Context) -> Iterator[Statement]:
        """Yield a paragraph's sentences. An opening such as `**Fees:**` is context for the rest of its line."""
        offset, source = self._inline_source(node)
        bold = _BOLD.match(source)
        label = plain_text(bold[1]).rstrip(":. ") if bold and ":" in bold[1][-1] + bold[2] else ""
        for index, (start, end, text, *_) in enumerate(inline_sentences(source)):
            has_label = label and index and "\n" not in source[:start]
            yield Statement(offset + start, offset + end, text, (*context, label) if has_label else context)

    def _inline_source(self, node: Node) -> tuple[int, str]:
        """Return the offset of a block's first word, and its source from there, with later lines' `>` blanked."""
        first, lines = _line_range(node)[0], []
        for number, content in enumerate(node.children[0].content.split("\n"), first):
            margin = max(self.lines[number].rfind(content.strip()), 0)
            lines.append((" " * margin + content.strip()).ljust(len(self.lines[number])))
        margin = len(lines[0]) - len(lines[0].lstrip())
        prefix = self.lines[first][:margin]
        if _only_looks_like_markup(prefix.strip(), node):
            lines[0], margin = prefix + lines[0][margin:], 0
        return self.line_starts[first] + margin, "\n".join(lines)[margin:]

    def _table(self, node: Node, context: Context) -> Iterator[Statement]:
        header, *rows = (_line_range(row)[0] for part in node.children for row in part.children)
        columns = [cell.text for cell in self._cells(header)]
        end = self.line_starts[header + 1] + len(self.lines[header + 1].rstrip())
        yield Statement(self._span(node)[0], end, ", ".join(filter(None, columns)), context, "columns")
        for line in rows:
            yield from _row_statements(columns, self._cells(line), context)

    def _cells(self, line: int) -> list[Statement]:
        """Split a row into cells. markdown-it cannot be used, since it drops cells beyond the header's count."""
        text, cells = self.lines[line].rstrip(), []
        offset = len(text) - len(text.lstrip("> \t").removeprefix("|"))
        while offset < len(text) and (cell := _CELL.match(text, offset)):
            span = strip_span(self.source, *(self.line_starts[line] + edge for edge in cell.span()))
            words = normalize_spaces(plain_text(cell[0].strip()).translate(_CHECK_MARKS))
            cells.append(Statement(*span, words, kind="cell"))
            offset = cell.end() + 1
        return cells

    def _span(self, node: Node) -> tuple[int, int]:
        first, stop = _line_range(node)
        return strip_span(self.source, self.line_starts[first], self.line_starts[stop] - 1)


def _line_range(node: Node) -> tuple[int, int]:
    assert node.map  # every block has one
    return node.map


def _heading_level(node: Node) -> int:
    """Return a heading's level, or 0 for any other block."""
    if node.type == "heading":
        return int(node.tag[1])
    bold = _BOLD.fullmatch(node.children[0].content) if node.type == "paragraph" else None
    return BOLD_LEVEL if bold and not re.search(r"[.!]$|: |^(?:yes|no)\b", bold[1], re.IGNORECASE) else 0


def _is_lead_in(text: str, following: Node) -> bool:
    is_label = len(text.split()) <= MAX_LEAD_IN_WORDS and not (text.endswith((".", "!", "?")) or ": " in text)
    if text.endswith(":"):
        return following.type != "heading"
    return is_label and following.type in (*_LISTS, "table")


def _only_looks_like_markup(prefix: str, node: Node) -> bool:
    """Return whether the prefix is part of the sentence: `> 5 mg` is no quote, and `1998. It rained.` is no list."""
    if prefix == ">":
        return bool(re.match(r"[=$€£]?\s?\d[\d,.]*(?![\d,.]*\) )", node.children[0].content))
    is_only_item = bool(node.parent and node.parent.type == "list_item" and len(node.parent.siblings) == 1)
    return is_only_item and prefix[:-1].isdecimal() and int(prefix[:-1]) > 9


def _row_statements(columns: list[str], cells: list[Statement], context: Context) -> Iterator[Statement]:
    """Yield a row's cells. The first cell names the row, together with the second if the first is a row number."""
    filled = [(column or "", cell) for column, cell in zip_longest(columns, cells) if cell and cell.text]
    if len(cells) == 1 < len(columns):  # a line of prose straight after the table
        yield from (cell._replace(context=context, kind="sentence") for _, cell in filled)
        return
    is_numbered = len(filled) > 2 and re.fullmatch(r"\d{1,2}\.?", filled[0][1].text)
    name_cells = 2 if is_numbered else int(len(filled) > 1)
    name = ", ".join(f"{column} {cell.text}".strip() for column, cell in filled[:name_cells])
    yield from (cell._replace(context=context, kind="heading") for _, cell in filled[:name_cells])
    for column, cell in filled[name_cells:]:
        text = f"{column}: {cell.text}" if column else cell.text
        yield cell._replace(text=text, context=(*context, name) if name else context)
