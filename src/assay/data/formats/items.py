"""Rows that hold an item's text themselves, for judging with no study."""

from pathlib import Path

from assay.data.formats.column_names import CONTEXTS, HISTORY, REFERENCE, column_name
from assay.data.formats.messages import read_messages
from assay.data.formats.readers import RowFile
from assay.data.formats.row import Row
from assay.data.formats.topics_and_passages import read_references
from assay.records import Fields
from assay.rubrics import Rubric

# Each field that is a list, with its names in a table of answers.
_LISTS = {"references": REFERENCE, "passages": CONTEXTS, "history": HISTORY, "sub_narratives": ()}
_TEXTS = {
    "question", "answer", "sentence", "passage", "nugget", "first", "second", "statement", "other",
    "domain", "criterion", "title", "in_context",
}  # fmt: skip


def item_rows(path: Path, rubric: Rubric) -> list[Row]:
    table = RowFile(path, also_known=map(column_name, rubric.fields))
    if not table.has_names:
        raise next(table.lines())[0].error(
            f"expected JSON Lines, or a table with a header. Give each row {', '.join(rubric.fields)}."
        )
    return list(table.rows())


def item_fields(row: Row, rubric: Rubric) -> Fields:
    fields: dict[str, object] = {}
    for name in rubric.all_fields:
        names = [column_name(name), *_LISTS.get(name, ())]
        if name in rubric.optional and not row.find(names)[1]:
            continue
        row.require(names)
        if name == "history" and name in rubric.optional:
            fields[name] = list(map(str, read_messages(row, name, row.find(names)[1])))
        elif name == "open":
            fields |= {name: True} if row.text(names).lower() in ("true", "yes", "1") else {}
        elif name == "references":
            fields[name] = list(read_references(row, tuple(names))) or None
        elif name in _LISTS or (isinstance(row.find(names)[1], list) and name not in _TEXTS):
            fields[name] = [row.as_text(name, entry) for entry in row.list(names)] or None
        elif name not in _TEXTS and isinstance(value := row.find(names)[1], int | float):
            fields[name] = value
        else:
            text = row.text(names)
            fields[name] = None if name == "passage" and not text.strip() else text
    return {name: text for name, text in fields.items() if text or name not in rubric.optional}
