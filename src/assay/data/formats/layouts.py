"""How tools lay out a table: within one JSON object, or in rows of their own making."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from assay.data.formats.inspect_logs import is_log, sample_rows
from assay.data.formats.messages import messages_in
from assay.data.formats.paths import ABSENT, value_at
from assay.data.formats.row import ANSWER, QUESTION, TOPIC_ID, Row, column_name
from assay.errors import Place
from assay.wording import some

_SIDES = {
    "inputs",
    "outputs",
    "input",
    "output",
    "reference",
    "metadata",
}  # of one row, however alike they look
_NO_TABLES = {"nuggets", "rubrics", "criteria", "sentences", "candidates", "messages"}  # lists within one row


def rows_in(document: Row, known: Collection[str]) -> Iterator[Row]:
    """The rows that one object holds; or else that object, as the only row."""
    if (records := _records(document, known)) is None:
        yield document
    for number, record in enumerate(records or (), 1):
        yield Row(Place(document.place.file, number, is_row=True), record)


def _records(document: Row, known: Collection[str]) -> Sequence[Any] | None:
    written, values = document.written, list(document.written.values())
    if is_log(document):
        return list(sample_rows(document))
    if isinstance(written.get("columns"), list) and isinstance(
        data := written.get("data"), list
    ):  # pandas' "split"
        if not all(isinstance(cells, list) and len(cells) == len(written["columns"]) for cells in data):
            raise document.error("a row of `data` does not fit `columns`. Export the table again.")
        rows = [dict(zip(map(str, written["columns"]), cells, strict=True)) for cells in data]
        index = written.get("index")
        return _with_index(index, rows) if isinstance(index, list) and len(index) == len(rows) else rows
    has_known = any(name in known for name in document.values)
    if values and all(isinstance(value, dict) for value in values) and not document.values.keys() <= _SIDES:
        inner = list(dict.fromkeys(name for value in values for name in value))
        is_square = all(len(value) == len(inner) for value in values)
        if inner and ((is_square and has_known) or all(map(str.isdecimal, inner))):  # "columns"
            return _with_index(
                inner, [{name: written[name].get(label) for name in written} for label in inner]
            )
        if (
            not has_known
            and any(column_name(name) in known for name in inner)
            and not _lists_in(written, known)
        ):
            return _with_index(list(written), values)  # "index"
    are_columns = all(isinstance(value, list) and len(value) == len(values[0]) for value in values)
    if has_known and are_columns and len(values) > 1 and values[0] and not any(map(messages_in, values)):
        return [dict(zip(written, cells, strict=True)) for cells in zip(*values, strict=True)]
    if document.has(*QUESTION, *TOPIC_ID[:-1], *_NO_TABLES, *ANSWER, "text") or not (
        lists := _lists_in(written, known)
    ):
        return None
    if len(lists) > 1:
        raise document.error(
            f"{some(f'`{name}`' for name in lists)} could each be the table. Save one as a file of its own."
        )
    return next(iter(lists.values()))


def _lists_in(holder: Mapping[str, Any], known: Collection[str], depth: int = 2) -> dict[str, list[Any]]:
    """Those of objects with names that we know, such as DeepEval's `testCases` and the `data` of pandas' "table"."""
    found: dict[str, list[Any]] = {}
    for name, value in holder.items():
        if column_name(name) in (*known, "schema", "metadata"):
            continue
        if isinstance(value, dict) and depth:
            found |= {f"{name}.{inner}": rows for inner, rows in _lists_in(value, known, depth - 1).items()}
        elif isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            has_known = any(column_name(column) in known for column in value[0])
            found |= {name: value} if has_known and not messages_in(value) else {}
    return found


def _with_index(labels: Sequence[Any], rows: Sequence[dict[str, Any]]) -> Sequence[dict[str, Any]]:
    """An index that does not merely count holds the ids."""
    if all(str(label).isdecimal() for label in labels) or any(
        column_name(name) in TOPIC_ID for name in rows[0]
    ):
        return rows
    return [{"id": label} | row for label, row in zip(labels, rows, strict=True)]


def is_harness_sample(row: Row) -> bool:
    return row.has("doc_id") and row.has("resps", "filtered_resps")


def harness_samples(rows: Sequence[Row]) -> tuple[list[Row], dict[str, str]]:
    """lm-eval's samples, once each, and the columns to take. It writes a sample once for each of its filters."""
    first = rows[0]
    answer = "resps.0.0" if first.has("resps") else "filtered_resps.0"
    if isinstance(value_at(first.written, answer), list):
        raise first.error(
            "these samples hold the likelihoods of choices, and no written answers. Run a generate_until task."
        )
    questions = (
        *(f"doc.{name}" for name in (*QUESTION, "problem")),
        "arguments.gen_args_0.arg_0",
        "arguments.0.0",
    )
    question = next((path for path in questions if value_at(first.written, path) is not ABSENT), "")
    paths = {"id": "doc_id", "question": question, "answer": answer, "ground_truth": "target"}
    left_out = ("arguments", "filter", "metrics")
    kept = [
        Row(
            row.place,
            {
                name: value
                for name, value in row.written.items()
                if name not in left_out or question.startswith(name)
            },
        )
        for row in rows
        if row.values.get("filter") == first.values.get("filter")
    ]
    return kept, paths
