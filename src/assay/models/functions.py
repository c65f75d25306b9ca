"""Load a user's Python object, named as FILE.py:NAME or MODULE:NAME."""

import importlib
import runpy
import sys
from pathlib import Path
from typing import Any

from assay.errors import AssayError
from assay.models.network import first_line
from assay.progress import printing_aside
from assay.text.redaction import redacted


def load_python(where: str) -> Any:
    """Run the file or import the module, and return the named object. A file may import its neighbours."""
    source, _, name = where.rpartition(":")
    is_file = source.endswith(".py")
    folder = str(Path(source).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        with printing_aside():
            names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except (Exception, SystemExit) as error:
        raise AssayError(
            f"Could not load {source or name!r}: {type(error).__name__}: {redacted(first_line(error))}. "
            "Fix that, and name it as python:FILE.py:FUNCTION."
        ) from error
    if name not in names:
        raise AssayError(f"{source} has no function named {name!r}. Check the name.")
    return names[name]
