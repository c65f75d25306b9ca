"""A text cut into the parts that a writer cites and a person labels: sentences, a list's items, a table's rows."""

from itertools import pairwise
from typing import NamedTuple

from assay.text.parsing.statement import Statement, as_prose


class Segment(NamedTuple):
    """With its markup, so that only white space lies between one and the next."""

    start: int
    end: int
    statements: tuple[Statement, ...]

    @property
    def claims(self) -> list[Statement]:
        return [statement for statement in self.statements if statement.is_claim]

    @property
    def is_heading(self) -> bool:
        """Or a lead-in, or a table's header."""
        return bool(self.statements) and not self.claims

    @property
    def is_table_header(self) -> bool:
        return self.is_heading and self.statements[-1].kind == "columns"

    @property
    def in_context(self) -> str:
        """How it reads under its headings or its table's columns. Empty if it stands under nothing."""
        is_alone = all(not claim.context and claim.kind in ("sentence", "code") for claim in self.claims)
        return "" if is_alone else as_prose(self.claims)


def segments_of(text: str, statements: tuple[Statement, ...]) -> list[Segment]:
    groups: list[list[Statement]] = []
    is_record = any(statement.kind == "value" for statement in statements)
    for statement in statements:
        if groups and (is_record or _belongs_with(groups[-1], statement, text)):
            groups[-1].append(statement)
        else:
            groups.append([statement])
    first = len(text) - len(text.lstrip())
    starts = [first, *(_start(text, before[-1].end, after[0].start) for before, after in pairwise(groups))]
    return [
        Segment(start, start + len(text[start:stop].rstrip()), tuple(group))
        for (start, stop), group in zip(pairwise([*starts, len(text)]), groups or [[]], strict=True)
        if start < stop
    ]


def _belongs_with(group: list[Statement], statement: Statement, text: str) -> bool:
    """The cells of a row are one segment, and so is all of a table in HTML."""
    last = group[-1]
    if statement.start < last.end:
        return True
    between = text[last.end : statement.start]
    return "|" in between and "\n" not in between


def _start(text: str, after: int, before: int) -> int:
    """Where its line's first mark is, if it opens a line."""
    line = text.rfind("\n", after, before) + 1
    return before - len(text[line:before].lstrip()) if line else before
