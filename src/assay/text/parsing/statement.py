"""One thing that a text says, with its place and what it stands under."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Kind = Literal["sentence", "cell", "value", "code", "heading", "columns"]


class Statement(NamedTuple):
    start: int  # in the original text, markup included
    end: int
    text: str  # without markup; a cell's opens with its column, and a record's value with its key
    context: tuple[str, ...] = ()  # headings, lead-ins, a row's name or a path; the outermost first
    kind: Kind = "sentence"

    @property
    def is_claim(self) -> bool:
        """A heading, a lead-in or a table's header claims nothing, but is the context of what follows."""
        return self.kind not in ("heading", "columns")

    @property
    def alone(self) -> str:
        """As it reads with nothing around it."""
        return as_prose([self])


def as_prose(statements: Iterable[Statement]) -> str:
    """Statements as running text, in which a context is said once for all those in a row that share it."""
    pieces: list[str] = []
    said: tuple[str, ...] = ()
    for statement in statements:
        shared = 0
        while shared < min(len(said), len(statement.context)) and said[shared] == statement.context[shared]:
            shared += 1
        if shared == len(statement.context) < len(said) and statement.kind != "value":
            # Back out of a list, so say again where we are.
            shared = max(shared - 1, 0)
        pieces += [f"{name}:" for name in statement.context[shared:]]
        is_closed = statement.text.rstrip("\"'”’)").endswith((".", "!", "?", ":", ";", "。", "！", "？"))
        pieces.append(statement.text if is_closed else f"{statement.text}.")
        said = statement.context
    return " ".join(pieces)
