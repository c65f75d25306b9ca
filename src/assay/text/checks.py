"""Checks of an answer's text that need no model."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, NoReturn
from unicodedata import normalize

from assay.errors import AssayError
from assay.records import Check


def passes(check: Check, answer: str) -> bool:
    """Return whether the answer passes. Letter case and spacing matter only to a pattern."""
    match check.kind:
        case "contains":
            return _folded(check.value) in _folded(answer)
        case "not_contains":
            return _folded(check.value) not in _folded(answer)
        case "matches":
            return compiled(check.value)(normalize("NFC", answer))
        case "is_json":
            return _is_json(answer)


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Callable[[str], bool]:
    """Return a test of whether a text holds a match.

    Python's `re` can take hours over a pattern such as `(a+)+$`. Pydantic's engine, Rust's `regex`, takes linear time.
    """
    from pydantic import StringConstraints, TypeAdapter
    from pydantic_core import SchemaError

    try:
        adapter: TypeAdapter[str] = TypeAdapter(
            Annotated[str, StringConstraints(pattern=normalize("NFC", pattern))]
        )
    except SchemaError as error:
        cause = str(error).splitlines()[-1].rpartition("rror: ")[2].strip(" .")
        raise AssayError(
            f"the pattern {pattern!r:.60} cannot be used: {cause}. Patterns have no look-around or backreferences; "
            "use `not_contains`, or several patterns."
        ) from error
    return adapter.validator.isinstance_python


def _folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).replace("’", "'").casefold().split())


def _is_json(text: str) -> bool:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"JSON has no {constant}.")

    try:
        json.loads(text, parse_constant=refuse)
    except (ValueError, RecursionError):
        return False
    return True
