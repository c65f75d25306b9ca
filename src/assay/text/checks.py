"""Runs the checks on an answer's text that need no model: `contains`, `not_contains`, `matches` and `is_json`."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated
from unicodedata import normalize

from assay.errors import AssayError
from assay.records import Answer, Check, is_blank
from assay.text.responses import without_thinking
from assay.wording import quoted

_VERBS = {"contains": "contain", "not_contains": "not contain", "matches": "match"}


def answer_passes(check: Check, answer: Answer) -> bool:
    """Return whether an answer, without its thinking, passes a check. An empty answer never passes.

    JSON must be valid as it was written. Text and patterns are searched for both in the answer as written and in the
    answer without its citation markers and source lists. The number in a marker does not count as a match.
    """
    written, plain = (without_thinking(text).strip() for text in (answer.as_written, answer.text))
    if is_blank(plain):
        return False
    if check.kind == "is_json":
        return passes(check, written)
    is_wanted = check.kind != "not_contains"
    marker_numbers = " ".join(map(str, range(len(answer.references) + 1))) if answer.references else ""
    texts = [plain] if passes(check, marker_numbers) == is_wanted else [plain, written]
    return (any if is_wanted else all)(passes(check, text) for text in texts)


def described(check: Check) -> str:
    """Return what an answer must do to pass, such as `contain "Paris"`."""
    return "be valid JSON" if check.kind == "is_json" else f"{_VERBS[check.kind]} {quoted(check.value, 120)}"


def passes(check: Check, text: str) -> bool:
    """Return whether a text passes a check. Letter case and spacing matter only to a pattern."""
    if check.kind == "is_json":
        return _is_json(text)
    if check.kind == "matches":
        return compiled(check.value)(normalize("NFC", text))
    return (_folded(check.value) in _folded(text)) == (check.kind == "contains")


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Callable[[str], bool]:
    """Compile a user's pattern into a function that tells whether a text contains a match.

    Python's `re` can take hours over a pattern such as `(a+)+$`. Pydantic's engine, Rust's `regex`, takes linear time.
    """
    from pydantic import StringConstraints, TypeAdapter

    constraints = StringConstraints(pattern=normalize("NFC", pattern))
    try:
        return TypeAdapter[str](Annotated[str, constraints]).validator.isinstance_python
    except Exception as error:  # pydantic does not export its SchemaError
        cause = str(error).splitlines()[-1].rpartition("rror: ")[2].strip(" .")
        raise AssayError(
            f"the pattern {pattern!r:.60} cannot be used: {cause}. Patterns have no look-around or backreferences; "
            "use `not_contains`, or several patterns."
        ) from error


def _folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).replace("’", "'").casefold().split())


def _is_json(text: str) -> bool:
    constants: list[str] = []  # Python accepts NaN and Infinity, which JSON does not have
    try:
        json.loads(text, parse_constant=constants.append)
    except (ValueError, RecursionError):
        return False
    return not constants
