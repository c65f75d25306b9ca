"""Prompts are text files. A file of the same name in the user's folder overrides ours."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from assay.errors import AssayError
from assay.text.decoding import decoded_lines
from assay.wording import argument


def prompt_text(folder: str | None, *names: str) -> str:
    """Return the first of the named prompts that the user's folder has, or else the built-in one of the last name."""
    if folder is not None:
        if not Path(folder).is_dir():
            raise AssayError(f"{folder}: there is no such folder of prompts. Check {argument('prompts')}.")
        for name in names:
            path = Path(folder, f"{name}.txt")
            if path.is_file():
                with path.open("rb") as file:
                    return "".join(decoded_lines(file, str(path))).strip()
    return files(__name__).joinpath(f"{names[-1]}.txt").read_text("utf-8").strip()


def as_data(fields: dict[str, Any]) -> str:
    """Quote the judged text as JSON, so that it cannot end its own string and pose as an instruction."""
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def object_schema(**properties: Any) -> dict[str, Any]:
    """Return a JSON schema for an object with these properties, in the subset that every server accepts."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
