"""From whatever a user's judge returns or raises, to a label or a failure."""

import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from assay.records import Failure, Label, well_formed
from assay.rubrics import Rubric
from assay.text.redaction import redacted

ROUNDING = 0.03  # how far from 1 probabilities may add up


def label_from(rubric: Rubric, given: Any) -> Label | Failure:
    """A `Label`; a value, a label's name or a truth value; or that with more, as a dict or a tuple."""
    if isinstance(given, Failure):
        return given
    try:
        parts = _parts(given)
        parts["value"] = _value(rubric, parts.get("value"))
        label = msgspec.convert(
            {name: _plain(part) for name, part in parts.items() if part is not None}, Label
        )
        _check_probabilities(rubric, label.probabilities)
    except ValueError as error:
        message = f"The judge gave {redacted(repr(given)):.60}, which is no label: {redacted(str(error))}."
        return Failure("unreadable", well_formed(message))
    return label


def failure_from(error: BaseException) -> Failure:
    last = traceback.extract_tb(error.__traceback__)[-1]
    said = " ".join(redacted(traceback.format_exception_only(error)[-1]).split())[:300]
    return Failure(
        "error", well_formed(f"The judge raised {said} (at {Path(last.filename).name}:{last.lineno}).")
    )


def _parts(given: Any) -> dict[str, Any]:
    if isinstance(given, Label):
        return msgspec.structs.asdict(given)
    if isinstance(given, Mapping):
        if given.get("error"):  # as in a row from `assay.label`
            raise ValueError(given["error"])
        return {name: given[name] for name in Label.__struct_fields__ if name in given} | {
            "value": given.get("label")
        }
    if isinstance(given, tuple) and len(given) == 2:
        return {"value": given[0], "reason" if isinstance(given[1], str) else "probabilities": given[1]}
    if isinstance(given, tuple) and len(given) == 3:
        return dict(zip(("value", "probabilities", "reason"), given, strict=True))
    return {"value": given}


def _value(rubric: Rubric, given: Any) -> int:
    given = _plain(given)
    if isinstance(given, bool) and len(rubric.labels) == 2:
        return rubric.values[given]
    for level in rubric.labels:
        if isinstance(given, str) and given.strip().casefold() in (level.name.casefold(), str(level.value)):
            return level.value
        if isinstance(given, int | float) and not isinstance(given, bool) and given == level.value:
            return level.value
    raise ValueError(
        "the labels are " + ", ".join(f"{level.value} ({level.name})" for level in rubric.labels)
    )


def _check_probabilities(rubric: Rubric, given: tuple[float, ...] | None) -> None:
    if given is not None and not (
        len(given) == len(rubric.labels) and min(given) >= 0 and abs(sum(given) - 1) <= ROUNDING
    ):
        raise ValueError(f"it needs {len(rubric.labels)} probabilities, lowest label first, that add up to 1")


def _plain(value: Any) -> Any:
    """Without the types of NumPy and its like."""
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, str):
        return well_formed(value)
    return value.tolist() if hasattr(value, "tolist") else value
