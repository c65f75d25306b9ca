"""A table with notes, as plain text, Markdown, LaTeX or HTML. Cells stay text in each."""

import html
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from rich.cells import cell_len

_LATEX = {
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
} | {character: "\\" + character for character in "&%$#_{}"}


class Best(str):
    """A cell that is the best of its column."""


@dataclass
class TextTable:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = field(default_factory=list)
    title: str = ""
    line_break: ClassVar[str] = " "  # between the lines of a cell, in Markdown and HTML

    def text(self) -> str:
        rows = [self.header, *self._cells(str, "{}*")]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = [
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            for row in rows
        ]
        return _paragraphs(_one_line(self.title), "\n".join(map(str.rstrip, lines)), notes_text(self.notes))

    def markdown(self) -> str:
        rows = [
            map(markdown_text, self.header),
            ["---"] * len(self.header),
            *self._cells(markdown_text, "**{}**", self.line_break),
        ]
        return _paragraphs(
            self.title and f"### {markdown_text(self.title)}",
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            "\n".join(f"- {_markdown_note(note)}" for note in self.notes),
        )

    def latex(self) -> str:
        header, *rows = (
            " & ".join(r) + r" \\" for r in (map(_latex, self.header), *self._cells(_latex, r"\textbf{{{}}}"))
        )
        lines = [
            rf"\begin{{tabular}}{{{'l' * len(self.header)}}}",
            r"\hline",
            header,
            r"\hline",
            *rows,
            r"\hline",
        ]
        comments = [f"% {_one_line(note)}" for note in (self.title, *self.notes) if note]
        return "\n".join([*lines, r"\end{tabular}", *comments]) + "\n"

    def html(self) -> str:
        header = "".join(f"<th>{html.escape(cell)}</th>" for cell in self.header)
        rows = "".join(
            f"<tr><td>{'</td><td>'.join(row)}</td></tr>"
            for row in self._cells(html.escape, "<b>{}</b>", self.line_break)
        )
        caption = self.title and f"<caption>{html.escape(self.title)}</caption>"
        notes = "".join(f"<p><small>{note_html(note)}</small></p>" for note in self.notes)
        return f"<table>{caption}<thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>{notes}"

    def _cells(self, escape: Callable[[str], str], best: str, line_break: str = " ") -> list[list[str]]:
        def written(cell: str) -> str:
            text = line_break.join(escape(_one_line(line)) for line in cell.split("\n"))
            return best.format(text) if isinstance(cell, Best) else text

        return [list(map(written, row)) for row in self.rows]


def notes_text(notes: Sequence[str], indent: str = "") -> str:
    wrapper = textwrap.TextWrapper(110, indent, f"{indent}  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(_one_line(note)) for note in notes)


def markdown_text(text: str) -> str:
    # An underscore within a word, and a bracket that no link follows, mean nothing to Markdown.
    special = r"[\\`*|<>&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|^#"
    return re.sub(special, r"\\\g<0>", _one_line(text))


def note_html(note: str) -> str:
    return _with_commands(note, html.escape, lambda command: f"<code>{html.escape(command)}</code>")


def _markdown_note(note: str) -> str:
    return _with_commands(_one_line(note), markdown_text, "`{}`".format)


def _with_commands(note: str, of_text: Callable[[str], str], of_command: Callable[[str], str]) -> str:
    """A note has its commands between backticks."""
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", note)
    return "".join(of_command(part) if at % 2 else of_text(part) for at, part in enumerate(parts))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def _one_line(text: str) -> str:
    """Also without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
