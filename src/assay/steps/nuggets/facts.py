"""What a passage says, one fact at a time: its sentences, a table's cells, a list's items, a record's values."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from assay.steps.nuggets.statements import statements
from assay.text.reading import Statement, read
from assay.text.science.notation import plain
from assay.text.science.quantities import Quantity, in_unit, quantities
from assay.text.terms import words

LONGEST = 1000  # characters; beyond that it is no sentence, but a page that has lost its punctuation
LONGEST_HEADING, SHORTEST_SENTENCE = 12, 4
LONGEST_REPLY = 3  # sentences, to a question in a list of FAQs

_RUN_IN_HEADING = re.compile(r"\*\*(?!Yes|No)[^\W\d]+(?: [^\W\d]+)?\.\*\*")
_COMMAND = re.compile(r"(?:\$ )?[a-z][\w./-]* [\w-][^=(){};]*$")
_RANGE = re.compile(
    r"(?:\b(?:over|above|under|below|up to|(?:more|less|fewer) than|at least) |[<>≤≥] ?)[$€£¥]?\d.*"
    r"|[$€£¥]?\d[\d.,]*\S*(?: \w+)?(?: to | ?[-–] ?)[$€£¥]?\d.*|[$€£¥]?\d[\d.,]*(?:\+| or more).*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Fact:
    text: str  # as a sentence, as far as that can be; with no full stop
    under: tuple[str, ...]  # the headings that it stands under, the outermost first
    is_prose: bool  # or else an item, a value or code, which needs its heading
    cell: tuple[str, ...] = ()  # its row's name and its value, if it is a table's or a record's
    # As it was written, if it has several lines or no full stop: it may hold a heading that nothing marks.
    lines: str = field(default="", compare=False)
    before: str = field(default="", compare=False)  # the sentences that lead up to it

    @property
    def in_context(self) -> str:
        return _joined([*self.under, self.text]) + "."

    def titled(self, title: str) -> "Fact":
        """Under its document's title, if it has no heading of its own."""
        return replace(self, under=(title,)) if title and not self.under else self

    @property
    def is_lack(self) -> bool:
        return bool(self.cell) and self.cell[1].lower() == "no"

    @property
    def clauses(self) -> list[str]:
        """Those of a sentence that can be read alone."""
        return statements(self.lines or f"{self.text}.")

    @property
    def alone(self) -> str:
        """With its heading, if it needs one."""
        return self.text if self.is_prose or self.cell else _joined([*self.under[-1:], self.text])


def _joined(parts: Sequence[str]) -> str:
    return ": ".join(parts).replace("?: ", "? ")


def facts_in(passage: str, question: str = "", *, may_have_title: bool = True) -> list[Fact]:
    """Of a table whose rows are ranges, only the row in which a figure of `question` falls."""
    parts = read(passage)
    facts = _facts(passage, parts[1:] if may_have_title and _is_title(parts) else parts, question)
    return list(dict.fromkeys(fact for fact in facts if words(fact.text) and len(fact.text) <= LONGEST))


def _facts(passage: str, parts: Sequence[Statement], question: str) -> Iterator[Fact]:
    record = _name_of_record(parts)
    for at, statement in enumerate(parts):
        text, written = " ".join(statement.text.split()), passage[statement.start : statement.end]
        is_heading = not statement.is_claim or (_RUN_IN_HEADING.fullmatch(written) and len(parts) > 1)
        if is_heading or text.endswith("?"):
            continue
        under = tuple(name for name in statement.context if len(name.split()) <= LONGEST_HEADING)
        if statement.kind == "cell" and statement.context:
            if row := _for_the_figure(statement.context[-1], question):
                yield _cell(row, text, statement.context[:-1])
        elif statement.kind == "value" and record and at:
            yield _cell(record, ": ".join([*under, text]), ())
        elif statement.kind == "code" and "\n" not in statement.text and under and _COMMAND.match(text):
            yield Fact(f"the command {text}", under, is_prose=False)
        elif statement.kind != "sentence":
            yield Fact(text, under, is_prose=False)
        elif (asked := _frequently_asked(passage, parts[max(at - LONGEST_REPLY - 1, 0) : at + 1])) and (
            (is_brief := len(text.split()) < 2 * SHORTEST_SENTENCE) or parts[at - 1].text.endswith("?")
        ):
            yield Fact(text.removesuffix("."), (*under, asked), is_prose=not is_brief)
        else:
            is_item = bool(under) and (not text.endswith(".") or len(text.split()) < SHORTEST_SENTENCE)
            before = [p.text for p in parts[max(at - 2, 0) : at] if p.kind == "sentence" and not is_item]
            lines = written if "\n" in written or not text.endswith(".") else ""
            yield Fact(text.removesuffix("."), under, not is_item, lines=lines, before=" ".join(before))


def _frequently_asked(passage: str, parts: Sequence[Statement]) -> str:
    """The line that the last of `parts` replies to, if one of the others ends it with a question mark."""
    for at in range(len(parts) - 2, -1, -1):
        gap = passage[parts[at].end : parts[at + 1].start]
        if parts[at].text.endswith("?") and "\n" in gap:
            line = passage.rfind("\n", 0, parts[at].start) + 1
            asked = " ".join(part.text for part in parts[: at + 1] if part.start >= line)
            return asked if len(asked.split()) <= 2 * LONGEST_HEADING else ""
        if gap.count("\n") > 1:
            break
    return ""


def _is_title(parts: Sequence[Statement]) -> bool:
    """Whether a text opens with a title that nothing marks as one."""
    if len(parts) < 2:
        return False
    first, second = parts[:2]
    is_bare = first.kind == "sentence" and first.start == 0 and not re.search(r"[.!:\d]", first.text)
    return is_bare and len(first.text.split()) <= LONGEST_HEADING and second.text.endswith(".")


def _name_of_record(parts: Sequence[Statement]) -> str:
    """Its first value names it, as a row's first cell does."""
    if parts and parts[0].kind == "value" and not parts[0].context:
        name = parts[0].text.replace(": ", " ", 1)
        return name if len(name.split()) <= LONGEST_HEADING else ""
    return ""


def _cell(row: str, cell: str, under: tuple[str, ...]) -> Fact:
    column, _, value = cell.removesuffix(".").partition(": ")
    text = _in_words(row, column, value) if value else f"{row}: {column}"
    return Fact(text, under, is_prose=False, cell=(row, value or column))


def _in_words(row: str, column: str, value: str) -> str:
    """The models read sentences far better than they read tables."""
    column = column[0].lower() + column[1:] if re.match(r"[A-Z][a-z]+\b", column) else column
    match value.lower():
        case "yes":
            return f"{row} has {column}"
        case "no":
            return f"{row} does not have {column}"
    return f"For {row}, the {column} is {value}"


def _for_the_figure(row: str, question: str) -> str:
    """A row's name, with the question's figure in the place of a range that holds it. Empty if it lies outside."""
    name, asked = plain(row), plain(question)
    if not (found := _RANGE.search(name)) or not (ends := quantities(found[0])):
        return row
    figures = [
        (figure, value) for figure in quantities(asked) if (value := _like(figure, ends[-1])) is not None
    ]
    if len(figures) != 1 or (limits := _limits(ends, found[0])) is None:
        return row
    [(figure, value)] = figures
    currency = next((sign for sign in "$€£¥" if sign in row), "")
    said = currency + asked[figure.start : figure.end].removeprefix(currency)
    return f"{name[: found.start()]}{said}" if limits[0] <= value <= limits[1] else ""


def _like(figure: Quantity, end: Quantity) -> float | None:
    """Its value in the unit of `end`, if it has one."""
    if not end.unit:
        return None if figure.unit == (("percent", 1),) else figure.value
    converted = in_unit(figure, end.unit) if figure.unit else None
    return converted.value if converted else None


def _limits(ends: Sequence[Quantity], text: str) -> tuple[float, float] | None:
    match ends:
        case [low, high]:
            return low.value, high.value
        case [end] if end.bound > 0 or re.search(r"\+|or more", text):
            return end.value, math.inf
        case [end] if end.bound < 0:
            return -math.inf, end.value
    return None
