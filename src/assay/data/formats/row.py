"""One row of a file, whose values are asked for by meaning and checked as they are taken."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

from assay.data.formats.column_names import RUN, column_name
from assay.data.formats.nested import value_in
from assay.errors import AssayError, Place
from assay.records import OtherFields, well_formed

Names = Sequence[str]
T = TypeVar("T")

MAX_TEXT_CHARS = 200_000  # characters in a question or an answer; the track allows about 7,000


class NumberCell(str):
    """A workbook's number or date, as the text that is shown. That may be rounded, and `unformatted` is not."""

    unformatted: str

    def __new__(cls, shown: str, unformatted: str) -> Self:
        # A format pads with spaces, and may hide the number; a narrow column shows only `###`.
        cell = super().__new__(cls, " ".join(shown.split()) if shown.strip("# ") else unformatted)
        cell.unformatted = str(unformatted)
        return cell

    @property
    def as_id(self) -> str:
        """Zeros and letters before a whole number belong to an id. Rounding and separators do not."""
        digits = re.sub(r"\D", "", self)
        is_whole = digits.lstrip("0") == self.unformatted.lstrip("0") and not re.search(r"\d[,. ]\d", self)
        return str(self) if digits and is_whole else self.unformatted


class FaultyCell(str):
    """A workbook's error or uncalculated formula. Whatever asks for its value is refused with `message`."""

    message: str

    def __new__(cls, shown: str, message: str) -> Self:
        cell = super().__new__(cls, shown)
        cell.message = message
        return cell


class Row:
    def __init__(self, place: Place, written: Mapping[str, Any]) -> None:
        self.place = place
        self.written = written
        self.values = {column_name(name): value for name, value in written.items()}
        if len(self.values) < len(written):  # `id` beside `_id`: the exact spelling wins
            self.values |= {name: value for name, value in written.items() if name in self.values}

    def error(self, message: str) -> AssayError:
        return self.place.error(message)

    def has(self, *names: str) -> bool:
        return any(name in self.values for name in names)

    def find(self, names: Names) -> tuple[str, Any]:
        """The first of `names` that has a value, and that value, which is None where none has."""
        for name in names:
            value = _sound(self.values.get(name))
            if not (value is None or value == "" or (isinstance(value, float) and math.isnan(value))):
                return name, value
        return next((name for name in names if name in self.values), names[0]), None

    def require(self, names: Names) -> None:
        if not self.has(*names):
            found = ", ".join(map(str, self.written)) or "none"
            raise self.error(f"there is no `{names[0]}` field (the fields are: {found}). Add or rename one.")

    def text(self, names: Names) -> str:
        """The text under the first of `names`, or "" where there is none."""
        name, value = self.find(names)
        return self.as_text(name, value)

    def unformatted(self, names: Names) -> str:
        """Return the text of a value that is computed with, which a workbook's format must not round."""
        name, value = self.find(names)
        return value.unformatted if isinstance(value, NumberCell) else self.as_text(name, value)

    def needed_text(self, names: Names) -> str:
        self.require(names)
        if not (text := self.text(names).strip()):
            raise self.error(f"`{self.find(names)[0]}` is empty. Fill it in, or remove the row.")
        return text

    def whole_text(self, names: Names) -> str:
        """Of any length, as a passage may be a whole document."""
        name, value = self.find(names)
        return self.as_text(name, value, longest=math.inf)

    def choice(self, name: str, choices: Mapping[str, T]) -> T:
        written = self.needed_text([name])
        if (choice := "_".join(written.lower().split())) not in choices:
            raise self.error(f"`{name}` is {written!r:.40}. Write one of: {', '.join(choices)}.")
        return choices[choice]

    def others(self, *read: str) -> OtherFields:
        """Those that hold one value, and are not among the fields that were `read`."""
        return tuple(
            (well_formed(name), well_formed(str(value)) if isinstance(value, str) else value)
            for name, value in self.written.items()
            if column_name(name) not in read and isinstance(value, str | int | float | None)
            if not isinstance(value, float) or math.isfinite(value)
        )

    def id(self, names: Names) -> str:
        text, (name, value) = self.needed_text(names), self.find(names)
        return self.as_id(name, value if isinstance(value, NumberCell) else text)

    def run(self, default: str) -> str:
        return self.id(RUN) if self.has(*RUN) else default

    def list(self, names: Names) -> Sequence[Any]:
        """A list, also where a table's cell holds one as JSON or as Python prints it."""
        name, value = self.find(names)
        if isinstance(value, str):
            return _list_in_cell(value)
        if isinstance(value, dict):
            raise self.error(f"`{name}` should be a list, not an object. Put it in square brackets.")
        return value if isinstance(value, list) else [] if value is None else [value]

    def rows(self, names: Names) -> "Sequence[Row]":
        """A list of objects."""
        self.require(names)
        return [self.as_row(self.find(names)[0], entry) for entry in self.list(names)]

    def as_row(self, name: str, value: Any) -> "Row":
        if not isinstance(value, dict):
            raise self.error(f"`{name}` should hold objects, but holds {value!r:.40}. See docs/formats.md.")
        return Row(self.place, value)

    def as_text(self, name: str, value: Any, longest: float = MAX_TEXT_CHARS) -> str:
        if isinstance(_sound(value), str):
            if len(value) > longest:
                raise self.error(f"`{name}` is over {longest:,} characters long. Shorten or split it.")
            if not value.isascii() and re.search("[\ud800-\udfff]", value):
                raise self.error(f"`{name}` holds half of a surrogate pair. Remove the broken character.")
            return str(value)
        if not isinstance(value, int | float | None):
            raise self.error(f"`{name}` should be text, but is {value!r:.40}. See docs/formats.md.")
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        return "" if value is None else str(value)

    def as_id(self, name: str, value: Any) -> str:
        text = value.as_id if isinstance(value, NumberCell) else self.as_text(name, value).strip()
        if not text or isinstance(value, bool) or not text.isprintable():
            raise self.error(f"`{name}` holds {value!r:.40}, which is no id. Use one line of text.")
        if re.fullmatch(r"\d[.,]\d+E\+\d+|\dE\+[1-9]\d", text):
            raise self.error(f"a spreadsheet has rounded the id {text}. Format the column as text.")
        return text


def _sound(value: T) -> T:
    if isinstance(value, FaultyCell):
        raise AssayError(value.message)
    return value


def _list_in_cell(cell: str) -> Sequence[Any]:
    if isinstance(listed := value_in(cell), list):
        return listed
    return [part.strip() for part in re.split(r"\n\s*\n", cell) if part.strip()]


def unwrapped(value: Any) -> Any:
    """An object as LangChain serialises it, without the envelope."""
    if isinstance(value, dict) and isinstance(inner := value.get("kwargs", value.get("data")), dict):
        kind = value["id"][-1] if isinstance(value.get("id"), list) and value["id"] else value.get("type")
        return {"type": kind} | inner
    return value
