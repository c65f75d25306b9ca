"""A table's keys, checks and contexts, whatever saving it has done to their cells."""

import json
import re
from collections.abc import Mapping, Sequence

from assay.data.formats.column_names import CHECKS, NOTHING, column_name
from assay.data.formats.nested import decoded, is_broken_list, value_in
from assay.data.formats.row import Row
from assay.data.formats.tables.columns import Columns
from assay.data.formats.topics_and_passages import read_references, read_yes_or_no
from assay.errors import AssayError, Place
from assay.progress import log, warn_of_row
from assay.records import Check
from assay.settings.project_file import check_keys
from assay.text.checks import compiled

_JSON_STRING = re.compile(r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"')
_LIKE_A_LIST = re.compile(r"[;|]|^\[.*,")
_NUMBERED = re.compile(r"(?:context|passage)_?(\d{1,4})")


def keys_in(columns: Columns) -> list[tuple[str, ...]]:
    if "ground_truth" not in columns.chosen:
        return [()] * len(columns.rows)
    name = column_name(written := columns.name_of("ground_truth"))
    cells = [row.find(["ground_truth"])[1] for row in columns.rows]
    lists = [value_in(cell) if isinstance(cell, str) and not name.endswith("s") else None for cell in cells]
    are_lists = [isinstance(listed, list) and all(isinstance(key, str) for key in listed) for listed in lists]
    # A data frame saves alternatives so. But where only some keys are lists, a list is what was asked for.
    if any(are_lists) and all(
        is_list or cell is None for is_list, cell in zip(are_lists, cells, strict=True)
    ):
        cells = lists
        log.warning(
            f"{columns.file}: each `{written}` is a list, so any one of its entries is taken to be right. "
            "If the whole list is the answer, put its text in a list of its own."
        )
    elif any(are_lists):
        log.warning(
            f"{columns.rows[are_lists.index(True)].place}: this list is taken for one key. "
            "If any of its entries is right, name the column `ground_truths`."
        )
    rows = (Row(row.place, {name: cell}) for row, cell in zip(columns.rows, cells, strict=True))
    return [read_references(row, [name]) for row in rows]


def checks_in(row: Row) -> tuple[Check, ...]:
    """Read a row's checks. A cell holds one text or a list, so the pattern `[123]` is no list."""
    checks = [Check("is_json")] if read_yes_or_no(row, ["is_json"]) else []
    for kind in ("contains", "not_contains", "matches"):
        cell = row.find([kind])[1]
        listed = decoded(cell)
        is_list = isinstance(listed, list) and (
            listed is cell
            or (kind != "matches" and len(listed) > 1)
            or all(isinstance(one, str) for one in listed)
        )
        texts = [row.as_text(kind, entry) for entry in listed] if is_list else row.text([kind]).splitlines()
        if (
            not is_list
            and texts
            and (texts[0].lower() in NOTHING or (kind != "matches" and _LIKE_A_LIST.search(texts[0])))
        ):
            warn_of_row(
                row.place, f"`{kind}` is the one text {texts[0]!r:.40}. For several, write one on each line."
            )
        checks += [Check(kind, text.strip()) for text in texts if text.strip()]
    for check in (check for check in checks if check.kind == "matches"):
        try:
            compiled(check.value)
        except AssayError as error:
            raise row.error(str(error)) from error
    return tuple(checks)


def shared_checks(given: Mapping[str, object]) -> tuple[Check, ...]:
    """Read the checks for all questions, which are named as a row's are."""
    check_keys(given, CHECKS, "In the checks, ")
    return checks_in(Row(Place("The checks"), dict(given)))


def decode_cells(columns: Columns, written: Sequence[Row]) -> None:
    """Undo what saving as CSV does to texts, empty cells and lists, and gather the columns that make up contexts."""
    for meaning in ("question", "answer", "ground_truth"):
        cells = [str(row.values[meaning]) for row in columns.rows if row.values.get(meaning)]
        if all(map(_JSON_STRING.fullmatch, cells)) and (len(cells) > 1 or "\\" in "".join(cells)):
            for row in (row for row in columns.rows if row.values.get(meaning)):
                row.values[meaning] = json.loads(row.values[meaning])
    numbered = {int(n[1]): path for path in columns.paths if (n := _NUMBERED.fullmatch(column_name(path)))}
    for row, given, others in zip(columns.rows, written, columns.others, strict=True):
        if numbered and not row.find(["contexts"])[1]:
            for path in numbered.values():
                given.find([column_name(path)])  # this refuses a workbook's errors
            row.values["contexts"] = [others.pop(numbered[number], "") for number in sorted(numbered)]
        nans = [name for name in ("answer", "ground_truth", "contexts") if row.values.get(name) == "nan"]
        if "contexts" in nans or (nans and "nan" in others.values()):
            row.values |= dict.fromkeys(nans, "")
            warn_of_row(row.place, "`nan` is taken for an empty cell.")
        elif nans:
            warn_of_row(row.place, "`nan` stays as text. If it means nothing, empty the cell.")
        if isinstance(cell := row.values.get("contexts"), str) and value_in(cell) is None:
            row.values["contexts"] = _joined_contexts(row, cell, has_bars=written[0].has("actual_output"))
        if ids := row.list(["context_ids"]):
            texts = row.list(["contexts"]) or [None] * len(ids)
            if len(texts) != len(ids):
                raise row.error(
                    f"there are {len(texts)} contexts, but {len(ids)} ids for them. Give one for each."
                )
            contexts = (text if isinstance(text, dict) else {"text": text} for text in texts)
            row.values["contexts"] = [context | {"id": id} for context, id in zip(contexts, ids, strict=True)]


def _joined_contexts(row: Row, cell: str, *, has_bars: bool) -> str | list[str]:
    """DeepEval joins them with bars."""
    if is_broken_list(cell):
        raise row.error(
            "the contexts start as a list, but cannot be read as one. "
            "Export it again, in full, as JSON Lines; or give --column contexts= to leave the contexts out."
        )
    if not (has_bars and "|" in cell):
        return cell
    if not re.search(r"\| ?:?-{3}", cell):
        return [part for part in cell.split("|") if part.strip()]
    fault = "the contexts hold a table, so are not split at `|`. Export as JSON."
    if re.search(r"\[(?:[2-9]|\d\d)\]", str(row.values.get("answer"))):
        raise row.error(f"the answer cites contexts by number, but {fault}")
    warn_of_row(row.place, f"{fault}")
    return cell
