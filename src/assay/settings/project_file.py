"""This module reads `assay.toml`, and defines what the file may hold."""

import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from assay.errors import AssayError
from assay.wording import some

FILE = "assay.toml"
_SYNONYMS = {"questions": "topics"}

Texts = str | list[str]
Limits = float | dict[str, float] | None
T = TypeVar("T", bound=Struct)


class SystemTable(Struct):
    """A system's table holds arguments of `Study.answer`, and perhaps settings such as its own `base_url`."""

    system: str
    ranking: str | None = None
    top: int | None = None
    attribute: bool | None = None
    max_tokens: int | None = None
    max_open_tokens: int | None = None
    repeats: Annotated[int, Meta(ge=1)] | None = None
    details: dict[str, str | int | float | bool] | None = None


class ChecksTable(Struct):
    """The `[checks]` table lists the checks that every answer must pass."""

    contains: Texts = []
    not_contains: Texts = []
    matches: Texts = []
    is_json: bool = False


class GateTable(Struct):
    """The `[gate]` table holds arguments of `Study.gate`."""

    run: str | None = None
    measures: Texts | None = None
    baseline: str | None = None
    release: str | None = None
    max_drop: Limits = None
    floor: Limits = None
    must_pass: Texts | dict[str, float] | None = None
    by: str | None = None
    corrected: bool | None = None
    allow_missing_text: bool | None = None
    facets: Texts | None = None
    where: dict[str, Texts] | None = None


class InputKeys(Struct):
    """These keys of the file are arguments of `Study.add`."""

    topics: Texts | None = None
    passages: Texts | None = None
    corpus: Texts | None = None
    answers: Texts | None = None
    traces: Texts | None = None
    rankings: Texts | None = None
    nuggets: Texts | None = None
    columns: dict[str, str] | None = None
    domain: str | None = None
    headline: str | None = None
    hold_out: float | str | None = None


class ProjectKeys(InputKeys):
    """These are all of the file's keys, apart from the judge's settings."""

    study: str = "study.db"
    rubrics: Texts = []
    systems: dict[str, Any] = {}
    checks: dict[str, Any] = {}
    gate: dict[str, Any] = {}


def read_file(path: Path) -> dict[str, Any]:
    """Return the file's values by their keys, or nothing if there is no such file."""
    if not path.is_file():
        return {}
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise AssayError(f"{path}: cannot be read: {error}. Correct it, or remove it.") from error
    return with_plain_keys(written, f"{path}: ")


def with_plain_keys(table: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Return the table with `Max-Drop` spelled as `max_drop`."""
    plain: dict[str, Any] = {}
    for written, value in table.items():
        name = written.replace("-", "_").lower()
        name = _SYNONYMS.get(name, name)
        if name in plain:
            raise AssayError(f"{where}`{written}` is given twice, in two spellings. Remove one.")
        plain[name] = value
    return plain


def check_keys(names: Iterable[str], known: Collection[str], where: str, outer: Collection[str] = ()) -> None:
    """Refuse an unknown key, and name the nearest known one. `outer` are the keys that belong above any table."""
    for name in (name for name in names if name not in known):
        if re.search(r"(key|secret)$", name):
            raise AssayError(
                f"{where}API keys cannot go in the settings. Remove `{name}`, and set OPENAI_API_KEY."
            )
        if name in outer:
            raise AssayError(
                f"{where}`{name}` does not belong in this table. Move it above the first [table]."
            )
        nearest = get_close_matches(
            name, [*known, *(word for word in _SYNONYMS if _SYNONYMS[word] in known)], 1
        )
        remedy = f"Did you mean `{nearest[0]}`?" if nearest else f"Choose from {some(known, 50)}."
        raise AssayError(f"{where}there is no setting `{name}`. {remedy}")


def converted(values: Mapping[str, Any], kind: type[T], where: str) -> T:
    """Convert the values to the struct `kind`, or raise an error that names the value with the wrong type."""
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise AssayError(f"{where}{str(error).replace('$.', '')}. Correct that setting.") from error
