"""Loads rubrics, which are data. Each `.toml` file in this folder is a built-in rubric."""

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
"""A user gives a rubric as a Rubric, as its name, as its file, or as a yes-or-no question."""


@cache
def built_in() -> dict[str, Rubric]:
    paths = sorted((path for path in files(__name__).iterdir() if path.name.endswith(".toml")), key=str)
    written = {path.name.removesuffix(".toml"): tomllib.loads(path.read_text("utf-8")) for path in paths}
    for table in written.values():
        table["labels"] = written[table.pop("labels_of", table["name"])]["labels"]
    return {name: msgspec.convert(table, Rubric) for name, table in written.items()}


def is_question(given: str) -> bool:
    """Return whether a text is a yes-or-no question, and not a rubric's name or file."""
    return given.strip().endswith(("?", "？"))


def load_rubric(given: GivenRubric | Mapping[str, Any], stored: Iterable[Rubric] = ()) -> Rubric:
    """Return the rubric that the user gave. A name refers to a built-in rubric or to one of a study's `stored` ones."""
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
        raise AssayError(f"{rubric.name!r} is the name of a built-in rubric. Choose another name.")
    return rubric.as_revision_of(known[rubric.name]) if rubric.name in known else rubric


def _read(given: str | PathLike[str] | Mapping[str, Any]) -> Rubric:
    try:
        if isinstance(given, str | PathLike):
            return msgspec.convert(tomllib.loads(Path(given).read_text("utf-8-sig")), Rubric)
        return msgspec.convert(given, Rubric)
    except (OSError, ValueError, AssayError) as error:
        where = given if isinstance(given, str | PathLike) else f"{given!r:.40}"
        cause = str(error).rstrip(".")
        raise AssayError(f"{where}: {cause}. docs/extending.md shows how to write a rubric.") from error
