"""Rubrics are data. Each `.toml` file here is a built-in one."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from assay.errors import AssayError
from assay.rubrics.rubric import Rubric, digest_matches

__all__ = ["GivenRubric", "Rubric", "built_in", "digest_matches", "is_question", "load_rubric"]

GivenRubric = str | PathLike[str] | Rubric
"""A rubric, its name, its file, or a yes-or-no question."""


@cache
def built_in() -> dict[str, Rubric]:
    paths = sorted((path for path in files(__name__).iterdir() if path.name.endswith(".toml")), key=str)
    written = {path.name.removesuffix(".toml"): tomllib.loads(path.read_text("utf-8")) for path in paths}
    for keys in written.values():
        keys["labels"] = written[keys.pop("labels_of", keys["name"])]["labels"]
    return {name: msgspec.convert(keys, Rubric) for name, keys in written.items()}


def is_question(given: str) -> bool:
    """As against a rubric's name or its file."""
    return given.strip().endswith(("?", "？"))


def load_rubric(given: GivenRubric | Mapping[str, Any], stored: Iterable[Rubric] = ()) -> Rubric:
    """A name is that of a built-in rubric, or of one that a study has `stored`."""
    known = built_in() | {rubric.name: rubric for rubric in stored}
    if isinstance(given, str) and given in known:
        return known[given]
    if isinstance(given, str) and is_question(given):
        return next((r for r in known.values() if r.task == given.strip()), None) or Rubric.yes_no(given)
    if isinstance(given, str) and not (given.endswith(".toml") or Path(given).is_file()):
        raise AssayError(
            f"There is no rubric named {given!r}. Choose from {', '.join(known)}; "
            "or give a .toml file, or a yes-or-no question with its question mark."
        )
    rubric = given if isinstance(given, Rubric) else _read(given)
    if built_in().get(rubric.name, rubric) != rubric:
        raise AssayError(f"{rubric.name!r} is the name of a built-in rubric. Choose another.")
    return rubric.after(known[rubric.name]) if rubric.name in known else rubric


def _read(given: str | PathLike[str] | Mapping[str, Any]) -> Rubric:
    is_file = isinstance(given, str | PathLike)
    try:
        keys = (
            tomllib.loads(Path(given).read_text("utf-8-sig")) if isinstance(given, str | PathLike) else given
        )
        return msgspec.convert(keys, Rubric)
    except (OSError, ValueError, AssayError) as error:
        where, cause = given if is_file else f"{given!r:.40}", str(error).rstrip(".")
        raise AssayError(f"{where}: this is no rubric: {cause}. docs/rubrics.md shows the form.") from error
