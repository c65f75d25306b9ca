"""Markdown's blocks as statements: each under its headings, a list's item with its lead-in, a cell with its row."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from markdown_it.tree import SyntaxTreeNode as Node

from assay.text.parsing.html import markdown_of
from assay.text.parsing.inline import inline_sentences, plain_text, stripped, tidy
from assay.text.parsing.parser import parser
from assay.text.parsing.statement import Statement

Context = tuple[str, ...]

BOLD_LEVEL = 7  # a line in bold stands for a heading, below all real ones
LONGEST_LABEL = 8  # words
SCATTERED = 30  # lines, of about a word each

_TORN = re.compile(r"^[^\W\d][^\n|]*[a-z,] *\n\s*\n *(?=[a-z]+ [a-z])", re.MULTILINE)
_BULLET = re.compile(r"^([ \t]*)[•◦▪●○‣](?=[ \t])", re.MULTILINE)
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*(:?)")
_CELL = re.compile(r"(?:\\\||`[^`\n]*`|[^|])*")
_TICKS = str.maketrans(dict.fromkeys("✅✓✔☑", " Yes ") | dict.fromkeys("❌✗✘✖❎🚫", " No ") | {"\ufe0f": ""})
_LISTS = ("bullet_list", "ordered_list")


def markdown_statements(text: str) -> list[Statement]:
    # Each change keeps the length, so that places in the one are places in the other.
    source = _BULLET.sub(r"\1-", text.replace("\r\n", " \n").replace("\r", "\n").replace("\0", " "))
    source = _with_sentences_joined(source)
    statements = list(_Document(source).blocks(Node(parser().parse(source)).children, ()))
    if statements and not statements[-1].is_claim:  # a table with no rows, or a lead-in to nothing
        statements[-1] = statements[-1]._replace(kind="sentence")
    return statements


def _with_sentences_joined(source: str) -> str:
    """Text that was pulled from a PDF or a page has line breaks amid its sentences, at times after every word."""
    lines = [line for line in source.split("\n") if line.strip()]
    if "```" in source:
        return source
    if len(lines) > SCATTERED and len(source.split()) < 1.5 * len(lines) and re.search(r"[a-z]\.\s", source):
        return source.replace("\n", " ")
    return _TORN.sub(lambda found: found[0].replace("\n", " "), source)


class _Document:
    def __init__(self, source: str) -> None:
        self.source = source
        self.lines = source.split("\n")
        self.line_starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def blocks(self, nodes: Sequence[Node], outer: Context) -> Iterator[Statement]:
        headings: dict[int, str] = {}  # by level
        lead_in: Context = ()
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            level = self._level(node)
            headings = {at: heading for at, heading in headings.items() if not level or at < level}
            context = (*outer, *headings.values(), *(() if level else lead_in))
            statements = list(self._block(node, context))
            if lead_in and not level and node.type == "paragraph":  # it leads into the first sentence alone
                statements[1:] = list(self._block(node, context[:-1]))[1:]
            lead_in = ()
            # With nothing below it, a heading is what the text says, as in `#### 42`.
            if level and statements and following and not 0 < self._level(following) <= level:
                words = " ".join(statement.text for statement in statements)
                statements = [Statement(statements[0].start, statements[-1].end, words, context, "heading")]
                headings[level] = words.rstrip(": ")
            elif statements and following and node.type == "paragraph":
                last = statements[-1]
                if following.type != "heading" and self._is_lead_in(last, following):
                    statements[-1] = last._replace(kind="heading")
                if statements[-1].kind == "heading":
                    lead_in = (last.text.rstrip(":. "),)
                elif following.type in _LISTS and node.level:  # an item, with items of its own
                    lead_in = (statements[0].text.rstrip(":. "),)
            yield from statements

    def _level(self, node: Node) -> int:
        if node.type == "heading":
            return int(node.tag[1])
        bold = _BOLD.fullmatch(node.children[0].content) if node.type == "paragraph" else None
        return BOLD_LEVEL if bold and not re.search(r"[.!]$|: |^(?:yes|no)\b", bold[1], re.IGNORECASE) else 0

    def _is_lead_in(self, statement: Statement, following: Node) -> bool:
        is_label = len(statement.text.split()) <= LONGEST_LABEL and not (
            statement.text.endswith((".", "!", "?")) or ": " in statement.text
        )
        return statement.text.endswith(":") or (is_label and following.type in (*_LISTS, "table"))

    def _block(self, node: Node, context: Context) -> Iterator[Statement]:
        if node.type in ("paragraph", "heading"):
            yield from self._paragraph(node, context)
        elif node.type == "table":
            yield from self._table(node, context)
        elif node.type == "html_table":
            start, end = self._place(node)
            for statement in markdown_statements(markdown_of(node.content)):
                yield statement._replace(start=start, end=end, context=(*context, *statement.context))
        elif node.type in ("fence", "formula"):
            is_prose = re.match(r"[^\s=]+ [^={]+$", node.info.strip())  # where the language's name should be
            if content := f"{node.info if is_prose else ''}\n{node.content}".strip():
                yield Statement(*self._place(node), content, context, "code")
        elif node.type == "list_item" and not node.children and node.info:  # "42." is an answer, and no list
            yield Statement(*self._place(node), node.info + node.markup, context)
        elif node.type in _LISTS:
            for item in node.children:
                yield from self._block(item, context)
        else:
            yield from self.blocks(node.children, context)

    def _paragraph(self, node: Node, context: Context) -> Iterator[Statement]:
        start, source = self._inline_source(node)
        bold = _BOLD.match(source)
        label = plain_text(bold[1]).rstrip(":. ") if bold and ":" in bold[1][-1] + bold[2] else ""
        for number, sentence in enumerate(inline_sentences(source)):
            if "\n" in source[: sentence.start]:
                label = ""
            under = (*context, label) if label and number else context
            yield Statement(start + sentence.start, start + sentence.end, sentence.text, under)

    def _inline_source(self, node: Node) -> tuple[int, str]:
        """Where its words start, and its source from there, with later lines' `>` blanked."""
        first, lines = _lines(node)[0], []
        for number, content in enumerate(node.children[0].content.split("\n"), first):
            margin = max(self.lines[number].rfind(content.strip()), 0)
            lines.append((" " * margin + content.strip()).ljust(len(self.lines[number])))
        margin = len(lines[0]) - len(lines[0].lstrip())
        marker = self.lines[first][:margin]
        if _is_part_of_the_words(marker.strip(), node):
            lines[0], margin = marker + lines[0][margin:], 0
        return self.line_starts[first] + margin, "\n".join(lines)[margin:]

    def _table(self, node: Node, context: Context) -> Iterator[Statement]:
        header, *rows = (_lines(row)[0] for part in node.children for row in part.children)
        columns = [cell.text for cell in self._cells(header)]
        start, _ = self._place(node)
        end = self.line_starts[header + 1] + len(self.lines[header + 1].rstrip())
        yield Statement(start, end, ", ".join(filter(None, columns)), context, "columns")
        for line in rows:
            yield from _row(columns, self._cells(line), context)

    def _cells(self, line: int) -> list[Statement]:
        """All of them: the parser drops those past the header's count."""
        text, cells = self.lines[line].rstrip(), []
        at = len(text) - len(text.lstrip("> \t").removeprefix("|"))
        while at < len(text) and (cell := _CELL.match(text, at)):
            place = stripped(self.source, *(self.line_starts[line] + offset for offset in cell.span()))
            cells.append(Statement(*place, tidy(plain_text(cell[0].strip()).translate(_TICKS)), kind="cell"))
            at = cell.end() + 1
        return cells

    def _place(self, node: Node) -> tuple[int, int]:
        first, stop = _lines(node)
        return stripped(self.source, self.line_starts[first], self.line_starts[stop] - 1)


def _lines(node: Node) -> tuple[int, int]:
    assert node.map  # every block has one
    return node.map


def _is_part_of_the_words(marker: str, node: Node) -> bool:
    """`> 5 mg` quotes nothing, and `1998. It rained.` lists nothing."""
    if marker == ">":
        return bool(re.match(r"[=$€£]?\s?\d[\d,.]*(?![\d,.]*\) )", node.children[0].content))
    item = node.parent
    is_alone = bool(item and item.type == "list_item" and len(item.siblings) == 1)
    return is_alone and marker[:-1].isdecimal() and int(marker[:-1]) > 9


def _row(columns: Sequence[str], cells: Sequence[Statement], context: Context) -> Iterator[Statement]:
    """The first cell names the row, together with the second where the first only counts."""
    named = [
        (columns[number] if number < len(columns) else "", cell)
        for number, cell in enumerate(cells)
        if cell.text
    ]
    if len(cells) == 1 < len(columns):  # a line of prose straight after the table
        yield from (cell._replace(context=context, kind="sentence") for _, cell in named)
        return
    naming = 2 if len(named) > 2 and re.fullmatch(r"\d{1,2}\.?", named[0][1].text) else min(len(named) - 1, 1)
    name = ", ".join(f"{column} {cell.text}".strip() for column, cell in named[:naming])
    for _, cell in named[:naming]:
        yield cell._replace(context=context, kind="heading")
    for column, cell in named[max(naming, 0) :]:
        yield cell._replace(
            text=f"{column}: {cell.text}" if column else cell.text,
            context=(*context, name) if name else context,
        )
