"""Defines the results of parsing: statements with their context, and the segments that group them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple


class Statement(NamedTuple):
    """A statement is one thing that a text says: a sentence, a table cell, a JSON value or a block of code."""

    start: int  # offset in the original text; the span includes markup
    end: int
    text: str  # without markup; a cell starts with its column name, and a JSON value with its key
    context: tuple[str, ...] = ()  # its headings, lead-ins, row name or JSON path, outermost first
    kind: Literal["sentence", "cell", "value", "code", "heading", "columns"] = "sentence"

    @property
    def is_claim(self) -> bool:
        """A heading, a lead-in or a table header claims nothing, and is only context for what follows."""
        return self.kind not in ("heading", "columns")

    @property
    def alone(self) -> str:
        """Return the statement with its context, so that it can be understood by itself."""
        return as_prose([self])


class Segment(NamedTuple):
    """A segment is what a writer cites and a person labels: a sentence, a list item or a table row."""

    start: int
    end: int
    text: str  # as written, with its markup
    statements: tuple[Statement, ...]

    @property
    def claims(self) -> list[Statement]:
        return [statement for statement in self.statements if statement.is_claim]

    @property
    def is_heading(self) -> bool:
        """Return whether the segment claims nothing, because it is a heading, a lead-in or a table header."""
        return bool(self.statements) and not self.claims

    @property
    def is_table_header(self) -> bool:
        return self.is_heading and self.statements[-1].kind == "columns"

    @property
    def in_context(self) -> str:
        """Return the segment as prose with its headings or column names, or "" if it has none."""
        has_context = any(claim.context or claim.kind in ("cell", "value") for claim in self.claims)
        return as_prose(self.claims) if has_context else ""


def as_prose(statements: Iterable[Statement]) -> str:
    """Join statements into running text. Context that consecutive statements share is written only once."""
    pieces: list[str] = []
    previous: tuple[str, ...] = ()
    for _, _, text, context, kind in statements:
        shared = 0
        while shared < min(len(previous), len(context)) and previous[shared] == context[shared]:
            shared += 1
        if shared == len(context) < len(previous) and kind != "value":
            shared = max(shared - 1, 0)  # a nested list has ended, so repeat the heading above it
        pieces += [f"{name}:" for name in context[shared:]]
        has_stop = text.rstrip("\"'”’)").endswith((".", "!", "?", ":", ";", "。", "！", "？"))
        pieces.append(text if has_stop else f"{text}.")
        previous = context
    return " ".join(pieces)
