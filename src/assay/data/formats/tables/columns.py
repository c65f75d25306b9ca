"""Which of a table's columns means what. One is chosen for the whole table, and the user is told."""

import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from assay.data.formats import column_names as names
from assay.data.formats.column_names import ANSWER_COLUMNS, CHECKS, OTHER_COLUMNS, Names, column_name
from assay.data.formats.messages import reply_in
from assay.data.formats.nested import ABSENT, decoded, leaves, value_at
from assay.data.formats.row import Row
from assay.errors import AssayError, Place
from assay.progress import log
from assay.text.redaction import redacted_cell
from assay.wording import all_of, some

MOST_COLUMNS = 10_000
# The objects in which tools keep each side of a test, and what each may hold.
_EXPECTED = ("reference", "reference_outputs", "reference_output", "expected", "expected_output")
_ASKED = ("question", "history", "messages", "contexts")
_GIVEN = ("answer", "contexts", "steps", "error", "cost", "tokens", "prompt_tokens", "reply_tokens")
HOLDERS: dict[str, Collection[str]] = {
    **dict.fromkeys(("outputs", "output", "response", "usage"), _GIVEN),
    **dict.fromkeys(("inputs", "input", "vars"), _ASKED),
    **dict.fromkeys(("metadata", "additional_metadata"), ANSWER_COLUMNS.keys() - {"answer", "references"}),
}
_ALWAYS_OPENED = ("inputs", "metadata", "additional_metadata")  # even as JSON in a cell
_ONLY_INSIDE = {"contexts": ("documents", "docs"), "answer": ("content",)}
_ONLY_A_SYSTEMS = r"prediction|(?:predicted|generated)_answer|(?:actual|model)_output|model_response"
_NO_RIVALS = {"topic", "text", "title", "prompt", "context", "result"}  # they often mean something else
_VERDICTS = {"true", "false", "pass", "fail", "passed", "failed", "correct", "incorrect", "ok", "error"}


class NamedColumns:
    """The columns that the user has named, as `meaning: path`. An empty path says that there is none."""

    def __init__(self, given: Mapping[str, str]) -> None:
        every = ANSWER_COLUMNS | OTHER_COLUMNS
        self.paths: dict[str, str] = {}
        for written, path in given.items():
            name = column_name(written)
            meaning = name if name in every else next((m for m in every if name in every[m]), None)
            if meaning is None:
                raise AssayError(
                    f"--column {written}: no column has that meaning. Choose from {some(every, 60)}."
                )
            self.paths[meaning] = str(path or "").strip()
        self._found = {"rows"}
        self._seen: dict[str, object] = {}

    def among(self, rows: Sequence[Row], meanings: Collection[str]) -> dict[str, str]:
        """Those that these rows have. One call may add files of several layouts."""
        if not self.paths:
            return {}
        self._seen |= dict(leaves(rows[0].written))
        paths = {meaning: path for meaning, path in self.paths.items() if meaning in meanings}
        there = {p for p in paths.values() if any(value_at(row.written, p) is not ABSENT for row in rows)}
        found = {meaning: path for meaning, path in paths.items() if not path or path in there}
        self._found.update(found)
        return found

    def unused(self) -> dict[str, str]:
        """Return those that no file has had so far, to a reader that will check them itself."""
        paths = {
            meaning: path for meaning, path in self.paths.items() if meaning not in self._found or not path
        }
        self._found.update(paths)
        return paths

    def check_all_found(self) -> None:
        for meaning, path in self.paths.items():
            if meaning not in self._found:
                raise AssayError(
                    f"--column {meaning}={path}: no file that takes `{meaning}` has such a column. "
                    f"There are: {some(self._seen, 30) or 'none'}."
                )


def renamed(rows: Iterable[Row], named: Mapping[str, str], meanings: Mapping[str, Names]) -> Iterator[Row]:
    """For readers that go by the usual names: each named column takes the place of all that could mean the same."""
    displaced = {name for meaning in named for name in meanings[meaning]}
    for row in rows:
        values = {
            meanings[meaning][0]: value_at(row.written, path) for meaning, path in named.items() if path
        }
        kept = {name: value for name, value in row.written.items() if column_name(name) not in displaced}
        yield Row(row.place, kept | {name: value for name, value in values.items() if value is not ABSENT})


class Columns:
    """`rows` hold each value under its meaning, and `others` the rest of each row, as text."""

    def __init__(self, rows: Sequence[Row], meanings: Mapping[str, Names], named: Mapping[str, str]) -> None:
        self.file, self.named, self._meanings = Place(rows[0].place.file), named, meanings
        spellings: dict[str, str] = {}
        self._flat = [_spelled_alike(_flattened(row), spellings) for row in rows]
        self.paths = list(dict.fromkeys(path for flat in self._flat for path in flat))
        if len(self.paths) > MOST_COLUMNS:
            raise self.file.error(
                f"there are over {MOST_COLUMNS:,} columns. Remove those that assay does not need."
            )
        self._first = rows[0]
        self._free = {column_name(path): path for path in self.paths if column_name(path)}
        self._free |= {path: path for path in self.paths if path in self._free}  # `id` beside `_id`
        for path in filter(None, named.values()):
            self._free.pop(column_name(path), None)
        self.chosen = {meaning: [path] for meaning, path in named.items() if path}
        for meaning in sorted(meanings, key=lambda meaning: meaning == "ground_truth"):
            if meaning not in named and (found := self._choose(meaning)):
                self.chosen[meaning] = found
                self._free = {name: path for name, path in self._free.items() if path not in found}
        pairs = list(zip(rows, self._flat, strict=True))
        self.rows = [Row(row.place, self._meant(row, flat)) for row, flat in pairs]
        self.others = [self._others(row, flat) for row, flat in pairs]

    @property
    def unread(self) -> list[str]:
        """Other columns that hold lists of objects."""
        read = {path for others in self.others for path in others}
        named = [column_name(path) for path in self.named.values()]
        free = (path for name, path in self._free.items() if not any(one.startswith(name) for one in named))
        return [path for path in free if path not in read and list in map(type, self._values(path))]

    def name_of(self, meaning: str) -> str:
        return self.chosen[meaning][0]

    def give_up(self, meaning: str) -> None:
        """Its column turns out to mean something else."""
        path = self.chosen.pop(meaning)[0]
        for row, others in zip(self.rows, self.others, strict=True):
            if text := _as_text(row, path, row.values.pop(meaning, None)):
                others[path] = text

    def require(self, meaning: str) -> None:
        """Refuse a table that lacks the column, and suggest the first row's likeliest path."""
        if meaning in self.chosen:
            return
        own, taken = {*self._meanings[meaning], "reply"}, tuple(paths[0] for paths in self.chosen.values())
        paths = {path: value for path, value in leaves(self._first.written) if path}
        texts = {path: text for path, text in paths.items() if isinstance(text, str)}

        def likelihood(path: str) -> tuple[int, bool, int]:
            words = own.intersection(column_name(path).split("_"))
            return len(words), ("?" in texts[path]) == (meaning == "question"), len(texts[path])

        free = (path for path in texts if not path.startswith(taken) and column_name(path) not in own)
        likeliest = max(free, key=likelihood, default="NAME")
        raise self._first.error(
            f"there is no `{meaning}` field (the fields are: {some(paths, 30) or 'none'}). "
            f"Say which it is, as in --column {meaning}={shlex.quote(likeliest)}."
        )

    def taken(self) -> list[str]:
        """In words, those that are not named after their meaning."""
        renames = ((meaning, self.name_of(meaning)) for meaning in self._meanings if meaning in self.chosen)
        return [f"{meaning} is `{path}`" for meaning, path in renames if column_name(path) != meaning]

    def _others(self, row: Row, flat: dict[str, Any]) -> dict[str, str]:
        texts = ((path, _as_text(row, path, flat[path])) for path in self._free.values() if path in flat)
        return {path: redacted_cell(path, text) for path, text in texts if text}

    def _meant(self, row: Row, flat: dict[str, Any]) -> dict[str, Any]:
        meant = {}
        for meaning, paths in self.chosen.items():
            path = next((path for path in paths if path in flat), paths[0])
            is_nested = path not in flat and meaning in self.named
            value = value_at(row.written, path) if is_nested else flat.get(path, ABSENT)
            if meaning == "id":  # a spreadsheet's 14.0 has been made 14 there
                value = row.values.get(column_name(path), value)
            if value is not ABSENT or "." in path:  # a run that failed has no outputs
                meant[meaning] = None if value is ABSENT else value
        return meant

    def _choose(self, meaning: str) -> list[str]:
        """A column, and any that stand in for it in rows that lack it, as where two tools' files were joined."""
        found = [self._free[name] for name in dict.fromkeys(self._spellings(meaning)) if name in self._free]
        found = [path for path in found if not self._means_something_else(meaning, path)]
        # An empty column gives way, but answers can all be empty.
        found = found if meaning == "answer" else [path for path in found if self._values(path)] or found
        if not found:
            return self._only_field(meaning)
        first, *rest = found
        stand_ins = [path for path in rest if not any(first in flat and path in flat for flat in self._flat)]
        rivals = [path for path in rest if path not in stand_ins and self._is_rival(meaning, first, path)]
        if meaning == "answer" and column_name(first) == "answer" and rivals:
            first, rivals = self._beside_answer(first, rivals)
        if rivals:
            log.warning(
                f"{self.file}: {all_of([f'`{path}`' for path in (first, *rivals)])} could each be the {meaning}, "
                f"and `{first}` is taken. If that is wrong, give --column {meaning}={rivals[0]}."
            )
        return [first, *stand_ins]

    def _spellings(self, meaning: str) -> Iterator[str]:
        own = self._meanings[meaning]
        yield from own
        inside = (*own, *_ONLY_INSIDE.get(meaning, ()))
        for holder, name in product((holder for holder in HOLDERS if meaning in HOLDERS[holder]), inside):
            # `input_tokens` is no `tokens` of the `input`.
            if "." in self._free.get(f"{holder}_{name}", "") or name in ("question", "answer"):
                yield f"{holder}_{name}"
        if meaning == "ground_truth":
            # Where only questions are given, their outputs are the expected ones.
            holders = _EXPECTED if "answer" in self._meanings else (*_EXPECTED, "outputs")
            yield from map("_".join, product(holders, (*own, *names.ANSWER, "text")))
            if "answer" in self.chosen:
                yield from ("answer", "answers", "target", "expected", "gold")

    def _means_something_else(self, meaning: str, path: str) -> bool:
        """Return whether the column holds traces' ids, a system prompt, verdicts or counts, despite its name."""
        name = column_name(path)
        if meaning == "system":
            texts, questions = self._texts(path), self._texts(self.chosen.get("question", [""])[0])
            is_each_rows_own = len(set(texts)) == len(set(questions)) == len(texts) > 2
            is_trace_id = name == "run_id" and (is_each_rows_own or "inputs" in map(_holder, self.paths))
            return is_trace_id or any(len(text.split()) > 4 and text[-1] in ".!" for text in texts)
        if meaning == "answer" and name == "result":
            is_alone = not any(other in self._free for other in names.ANSWER if other != "result")
            words = {text.lower() for text in self._texts(path) if any(map(str.isalpha, text))}
            return words <= _VERDICTS and (not is_alone or bool(words - {"true", "false"}))
        if meaning == "steps":
            return not any(isinstance(decoded(flat.get(path)), list) for flat in self._flat)
        return meaning in CHECKS[:3] and set(map(str.lower, self._texts(path))) <= {"true", "false", ""}

    def _only_field(self, meaning: str) -> list[str]:
        """Whatever it is called, the one field of `inputs` is the question."""
        holders = {"question": ("inputs",), "answer": ("outputs",), "ground_truth": _EXPECTED}.get(
            meaning, ()
        )
        inside = [path for path in self._free.values() if _holder(path) in holders and self._values(path)]
        return inside if len(inside) == 1 else []

    def _is_rival(self, meaning: str, first: str, other: str) -> bool:
        if meaning == "system":  # a finer split, such as a model within a run
            pairs = set(zip(self._texts(first), self._texts(other), strict=True))
            return len(pairs) > len(dict(pairs))
        is_usual = column_name(other) in _NO_RIVALS - {"result"} and column_name(first) not in _NO_RIVALS
        is_telling = meaning in ("question", "answer", "contexts", "ground_truth") and not is_usual
        return is_telling and bool(self._values(other)) and self._texts(first) != self._texts(other)

    def _beside_answer(self, answer: str, rivals: list[str]) -> tuple[str, list[str]]:
        """In most datasets `answer` is the right one, and to score that would make any system perfect."""
        keys = [path for path in map(self._free.get, names.REFERENCE) if path and self._values(path)]
        keys += self.chosen.get("ground_truth", [])
        own = next((path for path in rivals if re.fullmatch(_ONLY_A_SYSTEMS, column_name(path))), None)
        if own or any(self._texts(key) == self._texts(answer) for key in keys):
            taken = own or rivals[0]
            return taken, [answer, *(path for path in rivals if path != taken)]
        if not keys:
            raise self.file.error(
                f"`{answer}` and `{rivals[0]}` could each be the system's answer. If `{answer}` is the right one, "
                f"give --column answer={rivals[0]}; if it is the system's, --column answer={answer}."
            )
        return answer, rivals

    def _values(self, path: str) -> list[Any]:
        return [value for flat in self._flat if (value := flat.get(path)) not in (None, "", [])]

    def _texts(self, path: str) -> list[str]:
        return ["" if (value := flat.get(path)) is None else str(value).strip() for flat in self._flat]


def _flattened(row: Row) -> dict[str, Any]:
    """Return the row's values by their paths. An answer may itself be JSON, so not every cell is opened."""
    opened = (*_ALWAYS_OPENED, "outputs", *_EXPECTED) if row.has("inputs") else _ALWAYS_OPENED

    def values(path: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
        name = column_name(path)
        inner = decoded(value) if name in opened or name in HOLDERS else value
        is_opened = isinstance(inner, dict) and (inner is value or name in opened or "answer" in inner)
        if is_opened and inner and depth and (name in _ALWAYS_OPENED or reply_in(inner) is None):
            for field, entry in inner.items():
                yield from values(f"{path}.{field}", entry, depth - 1)
        else:
            yield path, value

    return {path: leaf for name, value in row.written.items() for path, leaf in values(name, value, 2)}


def _spelled_alike(flat: dict[str, Any], spellings: dict[str, str]) -> dict[str, Any]:
    """`Answer` in one sheet is the `answer` of another. Within a row, two spellings are two columns."""
    first = {path: spellings.setdefault(column_name(path), path) for path in flat}
    return {path if first[path] in flat else first[path]: value for path, value in flat.items()}


def _holder(path: str) -> str:
    return column_name(path.partition(".")[0]) if "." in path else ""


def _as_text(row: Row, path: str, value: Any) -> str:
    """Of a value, or of a list such as tags. Anything larger is a tool's own record, and stays in its file."""
    values = value if isinstance(value, list) else [value]
    try:
        return ", ".join(row.as_text(path, entry).strip() for entry in values if entry == entry)  # NaN is not
    except AssayError:
        return ""
