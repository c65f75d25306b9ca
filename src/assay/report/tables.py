"""A table and its notes can be rendered as plain text, Markdown, LaTeX or HTML, with cells escaped in each."""

import html
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence

from rich.cells import cell_len

from assay.wording import without_controls

LINE_CHARS = 110

_LATEX = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after a line break, a bare bracket starts an option
        "]": "{]}",
        "*": "{*}",
        "–": "--",
    }
    | {character: "\\" + character for character in "&%$#_{}"}
)

TableRow = Iterable[str | int | None]
"""In a row of cells, an integer is shown with thousands separators, and None as a dash."""


class Best(str):
    """A cell of this type is highlighted as the best of its column."""


class TextTable:
    line_break = " "  # joins the lines of a cell in Markdown and HTML

    def __init__(
        self, header: Iterable[str], rows: Iterable[TableRow], notes: Iterable[str] = (), title: str = ""
    ) -> None:
        self.header, self.notes, self.title = list(header), list(notes), title
        self.rows = [list(map(_cell_text, row)) for row in rows]

    def text(self) -> str:
        rows = [self.header, *self._escaped(str, "{}*", " ")]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = [
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            for row in rows
        ]
        return _paragraphs(_one_line(self.title), "\n".join(map(str.rstrip, lines)), notes_text(self.notes))

    def markdown(self) -> str:
        body = self._escaped(_markdown, "**{}**", self.line_break)
        rows = [map(_markdown, self.header), ["---"] * len(self.header), *body]
        return _paragraphs(
            self.title and f"### {_markdown(self.title)}",
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            "\n".join(f"- {_with_code(_one_line(note), _markdown, '`{}`'.format)}" for note in self.notes),
        )

    def latex(self) -> str:
        cells = map(_latex, self.header), *self._escaped(_latex, r"\textbf{{{}}}", " ")
        header, *rows = (" & ".join(row) + r" \\" for row in cells)
        begin, end, rule = rf"\begin{{tabular}}{{{'l' * len(self.header)}}}", r"\end{tabular}", r"\hline"
        comments = [f"% {_one_line(note)}" for note in (self.title, *self.notes) if note]
        return "\n".join([begin, rule, header, rule, *rows, rule, end, *comments]) + "\n"

    def html(self) -> str:
        header = "".join(f"<th>{html.escape(cell)}</th>" for cell in self.header)
        body = self._escaped(html.escape, "<b>{}</b>", self.line_break)
        rows = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in body)
        caption = self.title and f"<caption>{html.escape(self.title)}</caption>"
        notes = "".join(f"<p><small>{note_html(note)}</small></p>" for note in self.notes)
        return f"<table>{caption}<thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>{notes}"

    def _escaped(self, escape: Callable[[str], str], highlight: str, line_break: str) -> list[list[str]]:
        def written(cell: str) -> str:
            text = line_break.join(escape(_one_line(line)) for line in cell.split("\n"))
            return highlight.format(text) if isinstance(cell, Best) else text

        return [list(map(written, row)) for row in self.rows]


class BlockTable(TextTable):
    """A block table prints each row as a block of lines, for cells that are too long for a terminal's columns."""

    line_break = "<br>"

    def text(self) -> str:
        indent, blocks = max(map(len, self.header[1:])), []
        wrap = textwrap.TextWrapper(max(LINE_CHARS - indent - 4, 40)).wrap
        for first, *cells in self.rows:
            lines = textwrap.wrap(first, LINE_CHARS)
            for name, cell in zip(self.header[1:], cells, strict=True):
                wrapped = (line for part in cell.splitlines() for line in wrap(part))
                lines += [f"  {'' if at else name:{indent}}  {line}" for at, line in enumerate(wrapped)]
            blocks.append("\n".join(lines))
        return without_controls(_paragraphs(self.title, *blocks, notes_text(self.notes)))


def notes_text(notes: Sequence[str], indent: str = "") -> str:
    wrapper = textwrap.TextWrapper(LINE_CHARS, indent, f"{indent}  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(_one_line(note)) for note in notes)


def note_html(note: str) -> str:
    return _with_code(note, html.escape, lambda code: f"<code>{html.escape(code)}</code>")


def _cell_text(cell: str | int | None) -> str:
    if isinstance(cell, str):
        return cell
    return "–" if cell is None else f"{cell:,}"


def _with_code(note: str, format_text: Callable[[str], str], format_code: Callable[[str], str]) -> str:
    """Format a note, in which text between backticks is code."""
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", note)
    return "".join(format_code(part) if at % 2 else format_text(part) for at, part in enumerate(parts))


def _markdown(text: str) -> str:
    # An underscore within a word, and a bracket that no link follows, mean nothing to Markdown.
    special = r"[\\`*|<>&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|^#"
    return re.sub(special, r"\\\g<0>", _one_line(text))


def _latex(text: str) -> str:
    return text.translate(_LATEX)


def _one_line(text: str) -> str:
    """Replace line breaks and other control characters, which a terminal would obey, with spaces."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
