"""Reads rows that hold the whole text of an item, for judging without a study."""

from pathlib import Path

from assay.data.formats.column_names import CONTEXTS, HISTORY, REFERENCE, Names, column_name
from assay.data.formats.messages import read_messages
from assay.data.formats.readers import RowFile
from assay.data.formats.row import Row
from assay.data.formats.topics_and_passages import read_references
from assay.records import Fields
from assay.rubrics import Rubric

# These fields are lists. Each has the names that it may have in a table of answers.
_LISTS = {"references": REFERENCE, "passages": CONTEXTS, "history": HISTORY, "sub_narratives": ()}
_TEXTS = {
    "question", "answer", "sentence", "passage", "nugget", "first", "second", "statement", "other",
    "domain", "criterion", "title", "in_context",
}  # fmt: skip


def item_rows(path: Path, rubric: Rubric) -> list[Row]:
    file = RowFile(path, map(column_name, rubric.fields))
    if not file.has_names:
        raise next(file.lines())[0].error(
            f"expected JSON Lines, or a table with a header. Give each row {', '.join(rubric.fields)}."
        )
    return list(file.rows())


def item_fields(row: Row, rubric: Rubric) -> Fields:
    """Return the fields of the rubric that a row has. A needed field is None if it is too empty to be judged."""
    fields: dict[str, object] = {}
    for name in rubric.all_fields:
        names, is_optional = (column_name(name), *_LISTS.get(name, ())), name in rubric.optional
        if is_optional and not row.value(names):
            continue
        row.require(names)
        value = _field(row, name, names, is_optional=is_optional)
        if value or not (is_optional or name == "open"):
            fields[name] = value
    return fields


def _field(row: Row, name: str, names: Names, *, is_optional: bool) -> object:
    value = row.value(names)
    if name == "history" and is_optional:
        return list(map(str, read_messages(row, name, value)))
    if name == "open":
        return row.text(names).lower() in ("true", "yes", "1")
    if name == "references":
        return list(read_references(row, names)) or None
    if name in _LISTS or (isinstance(value, list) and name not in _TEXTS):
        return [row.as_text(name, entry) for entry in row.list(names)] or None
    if isinstance(value, int | float) and name not in _TEXTS:
        return value
    return None if name == "passage" and not row.text(names).strip() else row.text(names)
