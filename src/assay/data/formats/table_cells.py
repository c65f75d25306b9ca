"""What saving a table does to its keys, contexts and empty cells, undone."""

import re
from collections.abc import Sequence

from assay.data.formats.columns import Columns
from assay.data.formats.printed import is_broken_list, value_in
from assay.data.formats.row import Row, column_name
from assay.data.formats.topics_and_passages import read_keys
from assay.progress import log

_NUMBERED_CONTEXT = re.compile(r"(?:context|passage)_?(\d{1,4})")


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
    return [
        read_keys(Row(row.place, {name: cell}), (name,))
        for row, cell in zip(columns.rows, cells, strict=True)
    ]


def mend_cells(columns: Columns, written: Sequence[Row]) -> None:
    """Undo what saving as CSV does to empty cells and to lists, and gather `context 1`, `context 2` and so on."""
    has_bars = "contexts" in columns.chosen and written[0].has("actual_output")  # as DeepEval joins contexts
    numbered = {
        int(found[1]): path
        for path in columns.paths
        if (found := _NUMBERED_CONTEXT.fullmatch(column_name(path)))
    }
    doubts: dict[str, list[Row]] = {}
    for row, given, others in zip(columns.rows, written, columns.others, strict=True):
        if numbered and not row.find(["contexts"])[1]:
            for path in numbered.values():
                given.find([column_name(path)])  # this refuses a workbook's errors
            row.values["contexts"] = [others.pop(numbered[number], "") for number in sorted(numbered)]
        if nans := [name for name in ("answer", "ground_truth", "contexts") if row.values.get(name) == "nan"]:
            is_empty = "contexts" in nans or "nan" in others.values()
            row.values |= dict.fromkeys(nans, "") if is_empty else {}
            fate = (
                "is taken for an empty cell"
                if is_empty
                else "stays as text. If it means nothing, empty the cell"
            )
            doubts.setdefault(f"`nan` {fate}", []).append(row)
        if not isinstance(cell := row.values.get("contexts"), str) or value_in(cell) is not None:
            continue
        if is_broken_list(cell):
            raise row.error(
                "the contexts start as a list, but cannot be read as one. "
                "Export it again, in full, as JSON Lines; or give --column contexts= to leave the contexts out."
            )
        if has_bars and re.search(r"\| ?:?-{3}", cell):
            if re.search(r"\[(?:[2-9]|\d\d)\]", str(row.values.get("answer"))):
                raise row.error(
                    "the answer cites contexts by number, but they hold a table, so cannot be split at `|`. "
                    "Export them as JSON."
                )
            doubts.setdefault(
                "the contexts hold a table, so are not split at `|`. Export as JSON", []
            ).append(row)
        elif has_bars and "|" in cell:
            row.values["contexts"] = [part for part in cell.split("|") if part.strip()]
    for doubt, (first, *more) in doubts.items():
        log.warning(f"{first.place}{f' and {len(more):,} more' if more else ''}: {doubt}.")
