"""Parses answers, passages and documents, whether they are plain prose, Markdown or a JSON record."""

from functools import lru_cache
from itertools import pairwise

from assay.records import well_formed
from assay.text.parsing.json_records import record_statements
from assay.text.parsing.markdown import markdown_statements
from assay.text.parsing.statements import Segment, Statement, as_prose

__all__ = ["Segment", "Statement", "as_prose", "parse", "segments", "statements_in"]


@lru_cache(maxsize=512)  # an answer is parsed once for each of its nuggets
def parse(text: str) -> tuple[Statement, ...]:
    """Return all of a text's statements in order, including its headings."""
    text = well_formed(text)
    return tuple(record_statements(text) or markdown_statements(text))


def statements_in(text: str) -> list[Statement]:
    """Return the statements that claim something. Headings and lead-ins appear only as their context."""
    return [statement for statement in parse(text) if statement.is_claim]


def segments(text: str) -> list[Segment]:
    """Split a text into sentences, list items and table rows. Only white space is left between them."""
    statements, groups = parse(text), list[list[Statement]]()
    is_record = any(statement.kind == "value" for statement in statements)
    for statement in statements:
        if groups and (is_record or _in_same_row(groups[-1][-1], statement, text)):
            groups[-1].append(statement)
        else:
            groups.append([statement])
    starts = [len(text) - len(text.lstrip())]
    starts += (_start_with_bullet(before[-1], after[0], text) for before, after in pairwise(groups))
    parts = []
    for (start, stop), group in zip(pairwise([*starts, len(text)]), groups or [[]], strict=True):
        if start < stop:
            written = text[start:stop].rstrip()
            parts.append(Segment(start, start + len(written), written, tuple(group)))
    return parts


def _in_same_row(before: Statement, after: Statement, text: str) -> bool:
    """Return whether two statements are cells of one Markdown row, or of one HTML table, whose span they share."""
    between = text[before.end : after.start]
    return after.start < before.end or ("|" in between and "\n" not in between)


def _start_with_bullet(before: Statement, statement: Statement, text: str) -> int:
    """Return where a statement starts, including the bullet or other markup that opens its line."""
    line = text.rfind("\n", before.end, statement.start) + 1
    return statement.start - len(text[line : statement.start].lstrip()) if line else statement.start
