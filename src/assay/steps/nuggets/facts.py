"""What a passage says, one fact at a time: its sentences, a table's cells, a list's items, a record's values."""

import math
from dataclasses import dataclass, replace

from assay.text.parsing import Statement, statements_in
from assay.text.science.notation import normalize_notation
from assay.text.science.quantities import in_unit, quantities
from assay.text.terms import words

LONGEST = 1000  # characters; beyond that it is no sentence, but a page that has lost its punctuation
LONGEST_HEADING, SHORTEST_SENTENCE = 20, 4  # words


@dataclass(frozen=True)
class Fact:
    text: str  # as a sentence, as far as that can be; with no full stop
    under: tuple[str, ...]  # the headings that it stands under, the outermost first
    needs_heading: bool = False  # as an item, a value or code does
    is_cell: bool = False

    @property
    def in_context(self) -> str:
        return _joined(*self.under, self.text) + "."

    @property
    def alone(self) -> str:
        return _joined(*self.under[-1:], self.text) if self.needs_heading else self.text

    def titled(self, title: str) -> "Fact":
        """Return it under its document's title, if it has no heading of its own."""
        return replace(self, under=(title,)) if title and not self.under else self


def facts_in(passage: str, question: str = "") -> list[Fact]:
    """Of a table whose rows are ranges, only the row that holds the question's figure is kept."""
    statements = [statement for statement in statements_in(passage) if not statement.text.endswith("?")]
    if len(statements) > 1 and statements[0].kind == "value" and not statements[0].context:
        # A record is read as a table's row, which its first value names.
        name, *values = statements
        statements = [
            one._replace(
                text=": ".join([*one.context, one.text]),
                context=(name.text.replace(": ", " ", 1),),
                kind="cell",
            )
            for one in values
        ]
    facts = map(_fact, filter(None, (_for_the_figure(statement, question) for statement in statements)))
    return list(dict.fromkeys(fact for fact in facts if words(fact.text) and len(fact.text) <= LONGEST))


def _fact(statement: Statement) -> Fact:
    text = " ".join(statement.text.split())
    under = tuple(name for name in statement.context if len(name.split()) <= LONGEST_HEADING)
    if statement.kind == "cell" and statement.context:
        column, _, value = text.removesuffix(".").partition(": ")
        row = statement.context[-1]
        return Fact(
            f"For {row}, {column} is {value}" if value else f"{row}: {column}", under[:-1], is_cell=True
        )
    is_sentence = (
        statement.kind == "sentence" and text.endswith(".") and len(text.split()) >= SHORTEST_SENTENCE
    )
    return Fact(
        text.removesuffix("."), under, needs_heading=not is_sentence, is_cell=statement.kind == "value"
    )


def _for_the_figure(cell: Statement, question: str) -> Statement | None:
    """Return a cell whose row is a range with the question's figure in the place of that; or None if it is outside."""
    if cell.kind != "cell" or not cell.context or not any(map(str.isdigit, question)):
        return cell
    row, asked = normalize_notation(cell.context[-1]), normalize_notation(question)
    ends = quantities(row)
    if not (len(ends) == 2 or (len(ends) == 1 and ends[0].bound)):
        return cell
    figures = [
        (one, converted.value) for one in quantities(asked) if (converted := in_unit(one, ends[-1].unit))
    ]
    low, high = (
        -math.inf if ends[0].bound < 0 else ends[0].value,
        math.inf if ends[-1].bound > 0 else ends[-1].value,
    )
    if len(figures) != 1 or low >= high:
        return cell
    [(figure, value)] = figures
    name = asked[figure.start : figure.end]
    return cell._replace(context=(*cell.context[:-1], name)) if low <= value <= high else None


def _joined(*parts: str) -> str:
    return ": ".join(parts).replace("?: ", "? ")
