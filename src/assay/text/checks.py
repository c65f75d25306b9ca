"""Checks of an answer's text that need no model."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, NoReturn
from unicodedata import normalize

from assay.errors import AssayError
from assay.records import Answer, Check, is_blank
from assay.text.responses import without_thinking
from assay.wording import quoted

QUOTED = 120  # characters


def answer_passes(check: Check, answer: Answer) -> bool:
    """Check the answer without its thinking. An empty answer never passes.

    JSON must be valid as it was written. Text and patterns are looked for both in that and in the answer without
    its citation markers and lists of sources; but the number in a marker is no number that the answer states.
    """
    written, plain = (without_thinking(text).strip() for text in (answer.as_written, answer.text))
    if is_blank(plain):
        return False
    if check.kind == "is_json":
        return passes(check, written)
    is_wanted = check.kind != "not_contains"
    numbers = " ".join(map(str, range(len(answer.references) + 1))) if answer.references else ""
    texts = [plain] if passes(check, numbers) == is_wanted else [plain, written]
    return (any if is_wanted else all)(passes(check, text) for text in texts)


def described(check: Check) -> str:
    """Return what an answer must do to pass, such as `contain "Paris"`."""
    if check.kind == "is_json":
        return "be valid JSON"
    verb = {"contains": "contain", "not_contains": "not contain", "matches": "match"}[check.kind]
    return f"{verb} {quoted(check.value, QUOTED)}"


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

    try:
        adapter: TypeAdapter[str] = TypeAdapter(
            Annotated[str, StringConstraints(pattern=normalize("NFC", pattern))]
        )
    except Exception as error:  # pydantic does not export its SchemaError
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
