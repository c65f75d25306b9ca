"""Writing an export without losing what a person has changed in the file."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from assay.data.formats.files import is_study, unpacked, write_file
from assay.data.store.database import Database
from assay.data.store.exports import exported_names, is_exported, record_export
from assay.errors import AssayError


def write_export(db: Database, path: Path, text: str, *, overwrite: bool) -> Path:
    """Write `text`. Unless told to `overwrite`, refuse to replace a file whose content the study does not hold."""
    digest = hashlib.sha256(text.encode()).hexdigest()
    if path.is_file() and path.stat().st_size and not (overwrite or is_study(path)):
        present = _digest_of(path)
        if present != digest and not is_exported(db, present):
            raise AssayError(
                f"{path}: this file was edited, or was not exported from this study, and its content would be lost. "
                "Add it with `assay add` first, name another file, or give --overwrite."
            )
    write_file(path, [text])
    if db.path and os.access(db.path, os.W_OK) and os.access(db.path.parent, os.W_OK):
        record_export(db, path.name, digest)
    return path


def record_added(db: Database, paths: Iterable[Path]) -> None:
    """Note that these files were added. An export among them may be overwritten again, as its edits are safe."""
    names = exported_names(db)
    for path in paths:
        if path.name in names:
            record_export(db, path.name, _digest_of(path))


def _digest_of(path: Path) -> str:
    with unpacked(path) as file:
        return hashlib.sha256(file.read()).hexdigest()
