"""Reads a table's reference answers, checks and contexts, whatever saving it as CSV has done to their cells."""

import json
import re
from collections.abc import Mapping, Sequence

from assay.data.formats.column_names import CHECKS, column_argument, column_name
from assay.data.formats.nested import decoded, is_broken_list, value_in
from assay.data.formats.row import EMPTY_WORDS, Row
from assay.data.formats.tables.columns import Columns
from assay.data.formats.topics_and_passages import read_references, read_yes_or_no
from assay.errors import AssayError, Place
from assay.progress import log, warn_of_row
from assay.records import Check
from assay.settings.project_file import check_keys
from assay.text.checks import compiled

_JSON_STRING = re.compile(r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"')
_LIST_LIKE = re.compile(r"[;|]|^\[.*,")
_NUMBERED_CONTEXT = re.compile(r"(?:context|passage)_?(\d{1,4})")


def reference_answers(columns: Columns) -> list[tuple[str, ...]]:
    """Return each row's reference answers."""
    if "ground_truth" not in columns.chosen:
        return [()] * len(columns.rows)
    path = columns.chosen["ground_truth"]
    name, cells = column_name(path), [row.value(["ground_truth"]) for row in columns.rows]
    lists = [value_in(cell) if isinstance(cell, str) and not name.endswith("s") else None for cell in cells]
    listed = [at for at, one in enumerate(lists) if isinstance(one, list) and set(map(type, one)) <= {str}]
    # A data frame saves alternatives as lists. But if only some cells are lists, their questions asked for a list.
    if listed and len(listed) == len(cells) - cells.count(None):
        cells = lists
        log.warning(
            f"{columns.file}: each `{path}` is a list, so any one of its entries is taken to be right. "
            "If the whole list is the answer, put its text in a list of its own."
        )
    elif listed:
        log.warning(
            f"{columns.rows[listed[0]].place}: this list is taken as one reference answer. "
            "If any of its entries is right, name the column `ground_truths`."
        )
    rows = (Row(row.place, {name: cell}) for row, cell in zip(columns.rows, cells, strict=True))
    return [read_references(row, [name]) for row in rows]


def read_checks(row: Row) -> tuple[Check, ...]:
    checks = [Check("is_json")] if read_yes_or_no(row, ["is_json"]) else []
    for kind in ("contains", "not_contains", "matches"):
        checks += [Check(kind, text.strip()) for text in _check_texts(row, kind) if text.strip()]
    try:
        for pattern in (check.value for check in checks if check.kind == "matches"):
            compiled(pattern)
    except AssayError as error:
        raise row.error(str(error)) from error
    return tuple(checks)


def _check_texts(row: Row, kind: str) -> list[str]:
    """Read a cell that holds a list, or a text on each line. `[1]` is a text, and so is the pattern `[1, 2]`."""
    cell, is_pattern = row.value([kind]), kind == "matches"
    listed = decoded(cell)
    if isinstance(listed, list):
        is_ambiguous = listed is not cell and (is_pattern or len(listed) <= 1)
        if not is_ambiguous or all(isinstance(entry, str) for entry in listed):
            return [row.as_text(kind, entry) for entry in listed]
    texts = row.text([kind]).splitlines()
    if texts and (texts[0].lower() in EMPTY_WORDS or (not is_pattern and _LIST_LIKE.search(texts[0]))):
        warn_of_row(row.place, f"`{kind}` is the one text {texts[0]!r:.40}. For several, write one per line.")
    return texts


def shared_checks(given: Mapping[str, object]) -> tuple[Check, ...]:
    """Read the checks that apply to all questions. They have the same names as a row's checks."""
    check_keys(given, CHECKS, "In the checks, ")
    return read_checks(Row(Place("The checks"), given))


def decode_cells(columns: Columns, written: Sequence[Row]) -> None:
    """Undo what saving as CSV does to texts, empty cells and lists, and gather the columns that make up contexts."""
    for meaning in ("question", "answer", "ground_truth"):
        filled = [row.values for row in columns.rows if row.values.get(meaning)]
        cells = [str(values[meaning]) for values in filled]
        if all(map(_JSON_STRING.fullmatch, cells)) and (len(cells) > 1 or "\\" in "".join(cells)):
            for values in filled:
                values[meaning] = json.loads(values[meaning])
    matches = ((_NUMBERED_CONTEXT.fullmatch(column_name(path)), path) for path in columns.paths)
    numbered = sorted({int(found[1]): path for found, path in matches if found}.items())
    for row, given, others in zip(columns.rows, written, columns.others, strict=True):
        if numbered and not row.value(["contexts"]):
            for _, path in numbered:
                given.value([column_name(path)])  # this refuses a workbook's errors
            row.values["contexts"] = [others.pop(path, "") for _, path in numbered]
        nans = [name for name in ("answer", "ground_truth", "contexts") if row.values.get(name) == "nan"]
        if "contexts" in nans or (nans and "nan" in others.values()):
            row.values |= dict.fromkeys(nans, "")
            warn_of_row(row.place, "`nan` is taken as an empty cell.")
        elif nans:
            warn_of_row(row.place, "`nan` stays as text. If it means nothing, empty the cell.")
        if isinstance(row.values.get("contexts"), str):
            row.values["contexts"] = _split_contexts(row, is_deepeval=written[0].has("actual_output"))
        if ids := row.list(["context_ids"]):
            texts = row.list(["contexts"]) or [None] * len(ids)
            if len(texts) != len(ids):
                raise row.error(f"there are {len(texts)} contexts, but {len(ids)} ids. Give one for each.")
            contexts = (text if isinstance(text, dict) else {"text": text} for text in texts)
            row.values["contexts"] = [context | {"id": id} for context, id in zip(contexts, ids, strict=True)]


def _split_contexts(row: Row, *, is_deepeval: bool) -> object:
    """Return the list in a cell of contexts, which DeepEval joins with bars; or else the cell as it is."""
    cell: str = row.values["contexts"]
    if (value := value_in(cell)) is not None:
        return value if isinstance(value, list) else cell
    if is_broken_list(cell):
        raise row.error(
            "the contexts start as a list, but cannot be read as one. Export it again, in full, as JSON Lines; "
            f"or give {column_argument('contexts', '')} to leave the contexts out."
        )
    if not (is_deepeval and "|" in cell):
        return cell
    if not re.search(r"\| ?:?-{3}", cell):
        return [part for part in cell.split("|") if part.strip()]
    fault = "the contexts hold a table, so are not split at `|`. Export as JSON."
    if re.search(r"\[(?:[2-9]|\d\d)\]", str(row.values.get("answer"))):
        raise row.error(f"the answer cites contexts by number, but {fault}")
    warn_of_row(row.place, fault)
    return cell
