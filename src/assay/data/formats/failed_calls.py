"""Rows of a table which say that the call to the system failed. Such a row is kept, and is never scored."""

import re
from collections.abc import Sequence

from assay.data.formats.columns import Columns
from assay.data.formats.row import Row
from assay.progress import log
from assay.text.redaction import redacted
from assay.wording import counted, quoted

CALL_ERROR = "call error"
"""The column under which a failed row's error is stored with its answer."""

_NO_ERROR = re.compile(
    r"|0|0\.0|false|no|none|null|nan|n/?a|<na>|ok|-|\{\}|\[\]|no error|success|200", re.IGNORECASE
)


def read_errors(columns: Columns, written: Sequence[Row]) -> list[str]:
    """Return each row's error, or an empty string where the call succeeded."""
    errors = [error_in(row.values.get("error")) for row in columns.rows]
    if "error" not in columns.named:
        # promptfoo also writes there why its own assertions rejected an answer that it did get.
        are_graded = (row.find(["grading_result"])[1] for row in written)
        errors = ["" if is_graded else error for error, is_graded in zip(errors, are_graded, strict=True)]
    if failed := [at for at, error in enumerate(errors) if error]:
        log.warning(
            f"{columns.rows[failed[0]].place}: `{columns.name_of('error')}` says that the system failed on "
            f"{counted(len(failed), 'row')} ({quoted(errors[failed[0]])}). They get no score; add them again once "
            "they are answered. If the column means something else, give --column error= to score them."
        )
    return errors


def error_in(value: object) -> str:
    """Return the error that a row or a system's reply gives, or an empty string if it says that there is none."""
    text = str(value).strip()
    return "" if _NO_ERROR.fullmatch(text) else redacted(text)
