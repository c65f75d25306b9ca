"""One reader for answers, passages and documents: plain prose, Markdown, or a JSON record."""

from functools import lru_cache

from assay.records import well_formed
from assay.text.parsing.blocks import markdown_statements
from assay.text.parsing.json_records import record_statements
from assay.text.parsing.segments import Segment, segments_of
from assay.text.parsing.statement import Statement, as_prose

__all__ = ["Segment", "Statement", "as_prose", "parse", "segments", "statements_in"]


@lru_cache(maxsize=512)  # an answer is read once for each of its nuggets
def parse(text: str) -> tuple[Statement, ...]:
    """All the parts of a text in their order, headings among them."""
    text = well_formed(text)
    return tuple(record_statements(text) or markdown_statements(text))


def statements_in(text: str) -> list[Statement]:
    """What a text says. Its headings and lead-ins are in the statements' contexts."""
    return [statement for statement in parse(text) if statement.is_claim]


def segments(text: str) -> list[Segment]:
    """Together they hold all of the text but white space."""
    return segments_of(text, parse(text))
