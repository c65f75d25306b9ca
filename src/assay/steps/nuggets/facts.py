"""Split a passage into facts: its sentences, a table's cells, a list's items and a record's values."""

import math
from typing import NamedTuple

from assay.text.parsing import Statement, statements_in
from assay.text.science.notation import normalize_notation
from assay.text.science.quantities import in_unit, quantities
from assay.text.terms import words

MAX_FACT_CHARACTERS = 1000  # anything longer is a page that has lost its punctuation
MAX_HEADING_WORDS, MIN_SENTENCE_WORDS = 20, 4


class Fact(NamedTuple):
    text: str  # worded as a sentence where possible, with no full stop
    headings: tuple[str, ...]  # the outermost first
    needs_heading: bool = False  # true for an item, a value or code
    is_cell: bool = False

    @property
    def in_context(self) -> str:
        return _joined(*self.headings, self.text) + "."

    @property
    def alone(self) -> str:
        return _joined(*self.headings[-1:], self.text) if self.needs_heading else self.text

    def titled(self, title: str) -> "Fact":
        """Return the fact with its document's title as the heading, if it has no heading of its own."""
        return self._replace(headings=(title,)) if title and not self.headings else self


def facts_in(passage: str, question: str = "") -> list[Fact]:
    """Return a passage's facts. If a table's rows are ranges, only the row with the question's number is kept."""
    statements = [statement for statement in statements_in(passage) if not statement.text.endswith("?")]
    if len(statements) > 1 and statements[0].kind == "value" and not statements[0].context:
        # A record is read as a table's row that is named by its first value.
        row = statements[0].text.replace(": ", " ", 1)
        values = (value._replace(text=": ".join([*value.context, value.text])) for value in statements[1:])
        statements = [value._replace(context=(row,), kind="cell") for value in values]
    facts = map(_fact, filter(None, (_resolve_range(statement, question) for statement in statements)))
    return list(dict.fromkeys(f for f in facts if words(f.text) and len(f.text) <= MAX_FACT_CHARACTERS))


def _fact(statement: Statement) -> Fact:
    text = " ".join(statement.text.split())
    headings = tuple(name for name in statement.context if len(name.split()) <= MAX_HEADING_WORDS)
    if statement.kind == "cell" and statement.context:
        column, _, value = text.removesuffix(".").partition(": ")
        row = statement.context[-1]
        sentence = f"For {row}, {column} is {value}" if value else f"{row}: {column}"
        return Fact(sentence, headings[:-1], is_cell=True)
    is_whole = statement.kind == "sentence" and text.endswith(".") and len(text.split()) >= MIN_SENTENCE_WORDS
    return Fact(text.removesuffix("."), headings, not is_whole, is_cell=statement.kind == "value")


def _resolve_range(cell: Statement, question: str) -> Statement | None:
    """If a cell's row is a range, put the question's number in its place. Return None if the number is outside it."""
    if cell.kind != "cell" or not cell.context or not any(map(str.isdigit, question)):
        return cell
    ends, asked = quantities(normalize_notation(cell.context[-1])), normalize_notation(question)
    if not (len(ends) == 2 or (len(ends) == 1 and ends[0].bound)):
        return cell
    low = -math.inf if ends[0].bound < 0 else ends[0].value
    high = math.inf if ends[-1].bound > 0 else ends[-1].value
    converted = ((asked[q.start : q.end], in_unit(q, ends[-1].unit)) for q in quantities(asked))
    numbers = [(text, quantity.value) for text, quantity in converted if quantity]
    if len(numbers) != 1 or low >= high:
        return cell
    [(text, value)] = numbers
    return cell._replace(context=(*cell.context[:-1], text)) if low <= value <= high else None


def _joined(*parts: str) -> str:
    return ": ".join(parts).replace("?: ", "? ")
