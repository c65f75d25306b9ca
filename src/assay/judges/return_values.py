"""Convert whatever a user's judge returns or raises into a label or a failure."""

import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from assay.records import Failure, Label, well_formed
from assay.rubrics import Rubric
from assay.text.redaction import redacted

SUM_TOLERANCE = 0.03  # how far from 1 the sum of the probabilities may be


def label_from(rubric: Rubric, given: Any) -> Label | Failure:
    """Accept a `Label`, a value, a label's name or a bool; or a dict or tuple that adds a reason or probabilities."""
    if isinstance(given, Failure):
        return given
    try:
        parts = {name: _plain(part) for name, part in _parts(given).items() if part is not None}
        label = msgspec.convert(parts | {"value": _value(rubric, parts.get("value"))}, Label)
        p, count = label.probabilities, len(rubric.labels)
        if p is not None and not (len(p) == count and min(p) >= 0 and abs(sum(p) - 1) <= SUM_TOLERANCE):
            raise ValueError(f"it needs {count} probabilities, lowest label first, that add up to 1")
    except ValueError as error:
        message = f"The judge gave {redacted(repr(given)):.60}, which is not a label: {redacted(str(error))}."
        return Failure("unreadable", well_formed(message))
    return label


def failure_from(error: BaseException) -> Failure:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    summary = " ".join(redacted(traceback.format_exception_only(error)[-1]).split())[:300]
    return Failure("error", well_formed(f"The judge raised {summary} (at {place})."))


def _parts(given: Any) -> dict[str, Any]:
    if isinstance(given, Label):
        return msgspec.structs.asdict(given)
    if isinstance(given, Mapping):
        if given.get("error"):  # as in a row from `assay.label`
            raise ValueError(given["error"])
        return {name: given.get("label" if name == "value" else name) for name in Label.__struct_fields__}
    if isinstance(given, tuple) and len(given) == 2:
        return {"value": given[0], "reason" if isinstance(given[1], str) else "probabilities": given[1]}
    if isinstance(given, tuple) and len(given) == 3:
        return dict(zip(("value", "probabilities", "reason"), given, strict=True))
    return {"value": given}


def _value(rubric: Rubric, given: Any) -> int:
    if isinstance(given, bool) and len(rubric.labels) == 2:
        return rubric.values[given]
    key = given.strip().casefold() if isinstance(given, str) else given
    for value, name in rubric.label_names.items():
        if key in (value, str(value), name.casefold()) and not isinstance(key, bool):
            return value
    choices = ", ".join(f"{value} ({name})" for value, name in rubric.label_names.items())
    raise ValueError(f"the labels are {choices}")


def _plain(value: Any) -> Any:
    """Replace NumPy's and similar types with Python's own."""
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, str):
        return well_formed(value)
    return value.tolist() if hasattr(value, "tolist") else value
