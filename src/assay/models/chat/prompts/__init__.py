"""Prompts are text files. One of the same name in the user's own folder takes the place of ours."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from assay.errors import AssayError
from assay.text.decoding import decoded_lines


def prompt_text(folder: str | None, *names: str) -> str:
    """The first of `names` that the user's folder has; else the last, which the package has."""
    if folder is not None:
        if not Path(folder).is_dir():
            raise AssayError(f"{folder}: there is no such folder of prompts. Check --prompts.")
        for name in names:
            if (path := Path(folder, f"{name}.txt")).is_file():
                with path.open("rb") as file:
                    return "".join(decoded_lines(file, str(path))).strip()
    return files(__name__).joinpath(f"{names[-1]}.txt").read_text("utf-8").strip()


def as_data(fields: dict[str, Any]) -> str:
    """JSON is the fence: no text can close its own string, and so none can pose as an instruction."""
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def object_schema(**properties: Any) -> dict[str, Any]:
    """In the subset that every server takes. Counts and ranges are checked when the reply is read."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
