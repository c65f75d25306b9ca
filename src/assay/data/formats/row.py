"""Defines `Row`, which looks up a row's values by their usual names and checks them as they are read."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

from assay.data.formats.column_names import RUN, Names, column_name
from assay.data.formats.nested import as_list, value_in
from assay.errors import AssayError, Place
from assay.records import OtherFields, well_formed

T = TypeVar("T")

MAX_TEXT_CHARS = 200_000  # in a question or an answer; the track allows about 7,000
EMPTY_WORDS = ("", "nan", "n/a", "na", "none", "null", "-")  # what people write to mean an empty cell


class NumberCell(str):
    """Holds a workbook's number or date as the text that its cell shows. `unformatted` has it without rounding."""

    unformatted: str

    def __new__(cls, shown: str, unformatted: str) -> Self:
        # A format pads with spaces, and may hide the number; a narrow column shows only `###`.
        cell = super().__new__(cls, " ".join(shown.split()) if shown.strip("# ") else unformatted)
        cell.unformatted = str(unformatted)
        return cell

    def as_id(self) -> str:
        """Return the cell as an id, which keeps leading zeros and letters but is not rounded or grouped."""
        digits = re.sub(r"\D", "", self)
        is_whole = digits.lstrip("0") == self.unformatted.lstrip("0") and not re.search(r"\d[,. ]\d", self)
        return str(self) if digits and is_whole else self.unformatted


class ErrorCell(str):
    """Stands for a workbook's error or uncalculated formula. Reading its value raises an error with `message`."""

    message: str


class Row:
    """Holds a row's values: `written` has them under the file's own names, and `values` under normalised names.

    A method that takes `names` reads the first of those columns that has a value.
    """

    def __init__(self, place: Place, written: Mapping[str, Any]) -> None:
        self.place, self.written = place, written
        self.values = dict(zip(map(column_name, written), written.values(), strict=True))
        if len(self.values) < len(written):  # `id` beside `_id`: the exact spelling wins
            self.values |= {name: value for name, value in written.items() if name in self.values}

    def error(self, message: str) -> AssayError:
        return self.place.error(message)

    def has(self, *names: str) -> bool:
        return not self.values.keys().isdisjoint(names)

    def require(self, names: Names) -> None:
        if not self.has(*names):
            found = ", ".join(self.written) or "none"
            raise self.error(f"there is no `{names[0]}` field (the fields are: {found}). Add or rename one.")

    def find(self, names: Names) -> tuple[str, Any]:
        """Return the name and value of the first column that has a value. If none has, the value is None."""
        first_empty = ""
        for name in filter(self.values.__contains__, names):
            value = self.values[name]
            if isinstance(value, ErrorCell):
                raise AssayError(value.message)
            if not (value is None or value == "" or (isinstance(value, float) and math.isnan(value))):
                return name, value
            first_empty = first_empty or name
        return first_empty or names[0], None

    def value(self, names: Names) -> Any:
        return self.find(names)[1]

    def text(self, names: Names, max_chars: float = MAX_TEXT_CHARS) -> str:
        """Return the value as text, or an empty string if there is no value."""
        name, value = self.find(names)
        return "" if value is None else self.as_text(name, value, max_chars)

    def optional_text(self, name: str) -> str | None:
        """Return a column's text, or None if the row does not have that column at all."""
        return self.text([name]) if self.has(name) else None

    def needed_text(self, names: Names) -> str:
        """Return the value as stripped text, and refuse the row if that is missing or empty."""
        self.require(names)
        if not (text := self.text(names).strip()):
            raise self.error(f"`{self.find(names)[0]}` is empty. Fill it in, or remove the row.")
        return text

    def unformatted(self, names: Names) -> str:
        """Return a number as text, without the rounding of a workbook's number format."""
        name, value = self.find(names)
        return value.unformatted if isinstance(value, NumberCell) else self.as_text(name, value)

    def choice(self, name: str, choices: Mapping[str, T]) -> T:
        written = self.needed_text([name])
        choice = "_".join(written.lower().split())
        if choice not in choices:
            raise self.error(f"`{name}` is {written!r:.40}. Write one of: {', '.join(choices)}.")
        return choices[choice]

    def others(self, *read: str) -> OtherFields:
        """Return the fields that hold a single value and are not among those named in `read`."""
        return tuple(
            (well_formed(name), well_formed(str(value)) if isinstance(value, str) else value)
            for name, value in self.written.items()
            if column_name(name) not in read and isinstance(value, str | int | float | None)
            if not isinstance(value, float) or math.isfinite(value)
        )

    def id(self, names: Names) -> str:
        text, (name, value) = self.needed_text(names), self.find(names)
        return self.as_id(name, value if isinstance(value, NumberCell) else text)

    def ids(self, name: str) -> tuple[str, ...]:
        return tuple(self.as_id(name, entry) for entry in self.list([name]))

    def run(self, default: str) -> str:
        return self.id(RUN) if self.has(*RUN) else default

    def list(self, names: Names) -> Sequence[Any]:
        """Return the value as a list. A cell may hold JSON, a printed list, or texts between blank lines."""
        name, value = self.find(names)
        if isinstance(value, dict):
            raise self.error(f"`{name}` should be a list, not an object. Put it in square brackets.")
        if not isinstance(value, str):
            return as_list(value)
        if isinstance(listed := value_in(value), list):
            return listed
        return [part.strip() for part in re.split(r"\n\s*\n", value) if part.strip()]

    def rows(self, names: Names) -> "Sequence[Row]":
        """Return a list of objects as rows."""
        self.require(names)
        name = self.find(names)[0]
        return [self.as_row(name, entry) for entry in self.list(names)]

    def as_row(self, name: str, value: Any) -> "Row":
        if not isinstance(value, dict):
            raise self.error(f"`{name}` should hold objects, but holds {value!r:.40}. See docs/formats.md.")
        return Row(self.place, value)

    def as_text(self, name: str, value: Any, max_chars: float = MAX_TEXT_CHARS) -> str:
        if isinstance(value, ErrorCell):
            raise AssayError(value.message)
        if isinstance(value, str):
            if len(value) > max_chars:
                raise self.error(f"`{name}` is over {max_chars:,} characters long. Shorten or split it.")
            if not value.isascii() and re.search("[\ud800-\udfff]", value):
                raise self.error(f"`{name}` holds half of a surrogate pair. Remove the broken character.")
            return str(value)
        if not isinstance(value, int | float | None):
            raise self.error(f"`{name}` should be text, but is {value!r:.40}. See docs/formats.md.")
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        return "" if value is None else str(value)

    def as_id(self, name: str, value: Any) -> str:
        text = value.as_id() if isinstance(value, NumberCell) else self.as_text(name, value).strip()
        if not text or isinstance(value, bool) or not text.isprintable():
            raise self.error(f"`{name}` holds {value!r:.40}, which is not a valid id. Use one line of text.")
        if re.fullmatch(r"\d[.,]\d+E\+\d+|\dE\+[1-9]\d", text):
            raise self.error(f"a spreadsheet has rounded the id {text}. Format the column as text.")
        return text
