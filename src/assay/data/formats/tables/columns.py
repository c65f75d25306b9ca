"""Decides which of a table's columns has each meaning. The choice holds for the whole table."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import product
from typing import Any

from assay.data.formats.column_names import (
    ANSWER,
    ANSWER_COLUMNS,
    CHECKS,
    OTHER_COLUMNS,
    REFERENCE,
    Names,
    column_argument,
    column_name,
)
from assay.data.formats.messages import reply_in
from assay.data.formats.nested import ABSENT, decoded, leaves, value_at
from assay.data.formats.row import Row
from assay.errors import AssayError, Place
from assay.progress import log
from assay.text.redaction import redacted_cell
from assay.wording import all_of, some

MAX_COLUMNS = 10_000

# Tools keep each side of a test in an object. These are the objects' names, and the meanings that each may hold.
_INPUT_MEANINGS = ("question", "history", "messages", "contexts")
_OUTPUT_MEANINGS = ("answer", "contexts", "steps", "error", "cost", "tokens", "prompt_tokens", "reply_tokens")
CONTAINERS: dict[str, Collection[str]] = {
    **dict.fromkeys(("outputs", "output", "response", "usage"), _OUTPUT_MEANINGS),
    **dict.fromkeys(("inputs", "input", "vars"), _INPUT_MEANINGS),
    **dict.fromkeys(("metadata", "additional_metadata"), ANSWER_COLUMNS.keys() - {"answer", "references"}),
}
_EXPECTED = ("reference", "reference_outputs", "reference_output", "expected", "expected_output")
_ALWAYS_FLATTENED = ("inputs", "metadata", "additional_metadata")  # even as JSON in a cell
_NAMES_IN_CONTAINERS = {"contexts": ("documents", "docs"), "answer": ("content",)}
_SURELY_GENERATED = r"prediction|(?:predicted|generated)_answer|(?:actual|model)_output|model_response"
_VAGUE_NAMES = {"topic", "text", "title", "prompt", "context"}  # these often mean something else
_VERDICTS = {"true", "false", "pass", "fail", "passed", "failed", "correct", "incorrect", "ok", "error"}


class NamedColumns:
    """Holds the columns that the user has named, as a path for each meaning. An empty path means no such column."""

    def __init__(self, given: Mapping[str, str]) -> None:
        every = ANSWER_COLUMNS | OTHER_COLUMNS
        self.paths: dict[str, str] = {}
        for written, path in given.items():
            name = column_name(written)
            meaning = name if name in every else next((m for m in every if name in every[m]), None)
            if meaning is None:
                raise AssayError(
                    f"{column_argument(written, path)}: no column has that meaning. Choose from {some(every, 60)}."
                )
            self.paths[meaning] = str(path or "").strip()
        self._used = {"rows"}
        self._seen: dict[str, object] = {}

    def among(self, rows: Sequence[Row], meanings: Collection[str]) -> dict[str, str]:
        """Return the named columns that these rows have, since one import may add files of several layouts."""
        if self.paths:
            self._seen |= dict(leaves(rows[0].written))
        found = {
            meaning: path
            for meaning, path in self.paths.items()
            if meaning in meanings
            and (not path or any(value_at(r.written, path) is not ABSENT for r in rows))
        }
        self._used.update(found)
        return found

    def unused(self) -> dict[str, str]:
        """Hand the columns of answers that no file has had so far to a reader that will look for them itself."""
        left = {m: p for m, p in self.paths.items() if m in ANSWER_COLUMNS and not (p and m in self._used)}
        self._used.update(left)
        return left

    def check_all_found(self) -> None:
        for meaning, path in self.paths.items():
            if meaning not in self._used:
                raise AssayError(
                    f"{column_argument(meaning, path)}: no file that takes `{meaning}` has such a column. "
                    f"There are: {some(self._seen, 30) or 'none'}."
                )


def renamed(rows: Iterable[Row], named: Mapping[str, str], meanings: Mapping[str, Names]) -> Iterator[Row]:
    """Give each named column the usual name of its meaning, and drop other columns that could have that meaning."""
    displaced = {name for meaning in named for name in meanings[meaning]}
    for row in rows:
        values = {meanings[meaning][0]: value_at(row.written, p) for meaning, p in named.items() if p}
        kept = {name: value for name, value in row.written.items() if column_name(name) not in displaced}
        yield Row(row.place, kept | {name: value for name, value in values.items() if value is not ABSENT})


class Columns:
    """Chooses one of a table's columns for each meaning that the table has.

    `chosen` has the path of each meaning. `rows` hold each value under its meaning, and `others` hold the rest of
    each row as text.
    """

    def __init__(self, rows: Sequence[Row], meanings: Mapping[str, Names], named: Mapping[str, str]) -> None:
        self.file, self.named = Place(rows[0].place.file), named
        self._written, self._meanings, self._cells = rows, meanings, _cells_by_path(rows)
        self.paths = list(self._cells)
        if len(self.paths) > MAX_COLUMNS:
            raise self.file.error(
                f"there are over {MAX_COLUMNS:,} columns. Remove those that are not needed."
            )
        self._free = {column_name(path): path for path in self.paths if column_name(path)}  # not yet chosen
        self._free |= {path: path for path in self.paths if path in self._free}  # `id` wins over `_id`
        self.chosen: dict[str, str] = {}
        self.rows = [Row(row.place, {}) for row in rows]
        for meaning, path in named.items():
            if path:
                self._take(meaning, [path])
        # The reference answer comes last, as it may be in a column `answer` that was not chosen as the answer.
        for meaning in sorted(meanings, key=lambda meaning: meaning == "ground_truth"):
            if meaning not in named and (paths := self._choose(meaning)):
                self._take(meaning, paths)
        self.others: list[dict[str, str]] = [{} for _ in rows]
        for path in self._free.values():
            self._keep_as_other(path, self._cells[path])

    def other_columns(self) -> dict[str, dict[int, str]]:
        """Return the texts in `others` by their path, and then by the position of their row."""
        columns: dict[str, dict[int, str]] = defaultdict(dict)
        for at, others in enumerate(self.others):
            for path, text in others.items():
                columns[path][at] = text
        return columns

    def unread(self) -> list[str]:
        """Return the columns that are neither chosen nor kept, because they hold lists of objects."""
        kept, named = set[str]().union(*self.others), [column_name(path) for path in self.named.values()]
        free = (path for name, path in self._free.items() if not any(one.startswith(name) for one in named))
        return [path for path in free if path not in kept and list in map(type, self._filled(path))]

    def release(self, meaning: str) -> None:
        """Treat a chosen column as one of the others, because it turned out to mean something else."""
        cells = {at: row.values.pop(meaning, None) for at, row in enumerate(self.rows)}
        self._keep_as_other(self.chosen.pop(meaning), cells)

    def rename(self, meaning: str, new_meaning: str) -> None:
        self.chosen[new_meaning] = self.chosen.pop(meaning)
        for row in self.rows:
            row.values[new_meaning] = row.values.pop(meaning, None)

    def require(self, meaning: str) -> None:
        """Refuse a table that lacks a column, and suggest the likeliest path in its first row."""
        if meaning in self.chosen:
            return
        names, taken = {*self._meanings[meaning], "reply"}, tuple(self.chosen.values())
        values = {path: value for path, value in leaves(self._written[0].written) if path}

        def likelihood(path: str) -> tuple[int, bool, int]:
            words = names.intersection(column_name(path).split("_"))
            return len(words), ("?" in values[path]) == (meaning == "question"), len(values[path])

        free = (path for path in values if not path.startswith(taken) and column_name(path) not in names)
        texts = (path for path in free if isinstance(values[path], str))
        likeliest = max(texts, key=likelihood, default="NAME")
        raise self.rows[0].error(
            f"there is no `{meaning}` field (the fields are: {some(values, 30) or 'none'}). "
            f"Say which it is, as in {column_argument(meaning, likeliest)}."
        )

    def describe(self) -> str:
        """List the chosen columns that are not named after their meaning, for a message."""
        chosen = ((meaning, self.chosen.get(meaning, meaning)) for meaning in self._meanings)
        return ", ".join(f"{meaning} is `{path}`" for meaning, path in chosen if column_name(path) != meaning)

    def _take(self, meaning: str, paths: Sequence[str]) -> None:
        """Give each row the value at the first of the paths that it has."""
        self.chosen[meaning] = paths[0]
        for path in paths:
            self._free.pop(column_name(path), None)
        for at, (row, written) in enumerate(zip(self.rows, self._written, strict=True)):
            path = next((path for path in paths if at in self._cells.get(path, ())), paths[0])
            value = self._cells.get(path, {}).get(at, ABSENT)
            if value is ABSENT and meaning in self.named:
                value = value_at(written.written, path)
            if meaning == "id":  # the reader has turned a spreadsheet's 14.0 into 14 there
                value = written.values.get(column_name(path), value)
            if value is not ABSENT or "." in path:  # a call that failed has no outputs
                row.values[meaning] = None if value is ABSENT else value

    def _keep_as_other(self, path: str, cells: Mapping[int, Any]) -> None:
        redacted = cache(partial(redacted_cell, path))
        for at, value in cells.items():
            if text := _as_text(self.rows[at], path, value):
                self.others[at][path] = redacted(text)

    def _choose(self, meaning: str) -> list[str]:
        """Return the best column, and any that replace it in rows that lack it, as in two tools' files joined."""
        found = [self._free[name] for name in dict.fromkeys(self._usual_names(meaning)) if name in self._free]
        found = [path for path in found if not self._means_something_else(meaning, path)]
        if meaning != "answer":  # an empty column gives way, but answers can all be empty
            found = list(filter(self._filled, found)) or found
        if not found:
            return self._only_field(meaning)
        best, *rest = found
        fallbacks = [path for path in rest if self._cells[best].keys().isdisjoint(self._cells[path])]
        rivals = [path for path in rest if path not in fallbacks and self._is_rival(meaning, best, path)]
        if meaning == "answer" and column_name(best) == "answer" and rivals:
            best, rivals = self._system_answer(best, rivals)
        if rivals:
            log.warning(
                f"{self.file}: {all_of([f'`{path}`' for path in (best, *rivals)])} could each be the {meaning}, "
                f"and `{best}` is taken. If that is wrong, give {column_argument(meaning, rivals[0])}."
            )
        return [best, *fallbacks]

    def _usual_names(self, meaning: str) -> Iterator[str]:
        names = self._meanings[meaning]
        yield from names
        containers = (container for container in CONTAINERS if meaning in CONTAINERS[container])
        for container, name in product(containers, (*names, *_NAMES_IN_CONTAINERS.get(meaning, ()))):
            # The column `input_tokens` is not the field `tokens` of an object `input`.
            if "." in self._free.get(f"{container}_{name}", "") or name in ("question", "answer"):
                yield f"{container}_{name}"
        if meaning == "ground_truth":
            # In a table of questions alone, the outputs are the expected ones.
            expected = _EXPECTED if "answer" in self._meanings else (*_EXPECTED, "outputs")
            yield from map("_".join, product(expected, (*names, *ANSWER, "text")))
            if "answer" in self.chosen:
                yield from ("answer", "answers", "target", "expected", "gold")

    def _means_something_else(self, meaning: str, path: str) -> bool:
        """Return whether a column holds traces' ids, a system prompt, verdicts or counts, despite its name."""
        name = column_name(path)
        if meaning == "system":
            texts, questions = self._texts(path), self._texts(self.chosen.get("question", ""))
            is_unique = len(set(texts)) == len(set(questions)) == len(texts) > 2
            is_trace_id = name == "run_id" and (is_unique or "inputs" in map(_container, self.paths))
            return is_trace_id or any(len(text.split()) > 4 and text[-1] in ".!" for text in set(texts))
        if meaning == "answer" and name == "result":
            has_rival = any(other in self._free for other in ANSWER if other != "result")
            words = {text.lower() for text in self._texts(path) if any(map(str.isalpha, text))}
            return words <= _VERDICTS and (has_rival or not words <= {"true", "false"})
        if meaning == "steps":
            return not any(isinstance(decoded(value), list) for value in self._cells[path].values())
        return meaning in CHECKS[:3] and set(map(str.lower, self._texts(path))) <= {"true", "false", ""}

    def _only_field(self, meaning: str) -> list[str]:
        """Take the only field of `inputs` as the question, whatever its name; and likewise for the answers."""
        holders = {"question": ["inputs"], "answer": ["outputs"], "ground_truth": _EXPECTED}.get(meaning, ())
        inside = [path for path in self._free.values() if _container(path) in holders and self._filled(path)]
        return inside if len(inside) == 1 else []

    def _is_rival(self, meaning: str, best: str, other: str) -> bool:
        """Return whether choosing the other column would change the results, so that the user must be told."""
        if meaning == "system":  # a finer split, such as a model within a run
            pairs = set(zip(self._texts(best), self._texts(other), strict=True))
            return len(pairs) > len(dict(pairs))
        if column_name(other) in _VAGUE_NAMES and column_name(best) not in (*_VAGUE_NAMES, "result"):
            return False
        is_judged = meaning in ("question", "answer", "contexts", "ground_truth")
        return is_judged and bool(self._filled(other)) and self._texts(best) != self._texts(other)

    def _system_answer(self, answer: str, rivals: list[str]) -> tuple[str, list[str]]:
        """Choose between `answer` and its rivals. It is often the reference answer, which would score perfectly."""
        references = [path for path in map(self._free.get, REFERENCE) if path and self._filled(path)]
        references += filter(None, [self.chosen.get("ground_truth")])
        generated = [path for path in rivals if re.fullmatch(_SURELY_GENERATED, column_name(path))]
        if generated or self._texts(answer) in map(self._texts, references):
            best = (generated or rivals)[0]
            return best, [answer, *(path for path in rivals if path != best)]
        if not references:
            raise self.file.error(
                f"`{answer}` and `{rivals[0]}` could each be the system's answer. If `{answer}` is the reference "
                f"answer, give {column_argument('answer', rivals[0])}; if not, {column_argument('answer', answer)}."
            )
        return answer, rivals

    def _filled(self, path: str) -> list[Any]:
        return [value for value in self._cells[path].values() if value not in (None, "", [])]

    def _texts(self, path: str) -> list[str]:
        values = map(self._cells.get(path, {}).get, range(len(self.rows)))
        return ["" if value is None else str(value).strip() for value in values]


def _cells_by_path(rows: Iterable[Row]) -> dict[str, dict[int, Any]]:
    """Return each column's values, by the positions of the rows that have that column."""
    cells: dict[str, dict[int, Any]] = defaultdict(dict)
    spellings: dict[str, str] = {}
    for at, row in enumerate(rows):
        opened = (*_ALWAYS_FLATTENED, "outputs", *_EXPECTED) if row.has("inputs") else _ALWAYS_FLATTENED
        flat = _flattened(row.written, opened)
        for path, value in flat.items():
            # `Answer` in one sheet is the `answer` of another, but within a row two spellings are two columns.
            first = spellings.setdefault(column_name(path), path)
            cells[path if first in flat else first][at] = value
    return dict(cells)


def _flattened(fields: Mapping[str, Any], opened: Names, prefix: str = "", depth: int = 2) -> dict[str, Any]:
    """Return values by their paths. An answer may itself be JSON, so most cells that hold JSON stay whole."""
    flat: dict[str, Any] = {}
    for field, value in fields.items():
        path = f"{prefix}{field}"
        name = column_name(path)
        inner = decoded(value) if name in opened or name in CONTAINERS else value
        is_object = isinstance(inner, dict) and (inner is value or name in opened or "answer" in inner)
        if is_object and inner and depth and (name in _ALWAYS_FLATTENED or reply_in(inner) is None):
            flat |= _flattened(inner, opened, f"{path}.", depth - 1)
        else:
            flat[path] = value
    return flat


def _container(path: str) -> str:
    return column_name(path.partition(".")[0]) if "." in path else ""


def _as_text(row: Row, path: str, value: Any) -> str:
    """Return a single value, or a list such as tags, as text. Anything larger gives an empty string."""
    try:
        if isinstance(value, list):
            return ", ".join(row.as_text(path, entry).strip() for entry in value if entry == entry)
        return row.as_text(path, value).strip() if value == value else ""  # NaN is unequal to itself
    except AssayError:
        return ""
