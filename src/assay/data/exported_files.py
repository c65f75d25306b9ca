"""Write an export without losing a person's edits to the file, which are recognized by the file's hash."""

import hashlib
import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from assay.data.formats.files import is_study, open_binary, write_file
from assay.data.store.database import Database
from assay.data.store.exports import exported_paths, record_export, was_edited
from assay.errors import AssayError
from assay.progress import log
from assay.records import digest_of
from assay.wording import argument, call


def write_export(db: Database, path: Path, text: str | bytes, *, overwrite: bool) -> Path:
    """Write an export. Without `overwrite`, refuse to replace a file whose content is not in the study."""
    written = text.encode() if isinstance(text, str) else text
    content = hashlib.sha256(written).hexdigest()
    is_at_risk = path.is_file() and path.stat().st_size and not (overwrite or is_study(path))
    present = _content_hash(path) if is_at_risk else content
    is_edited = present != content and was_edited(db, present)
    if is_edited is None:
        raise AssayError(
            f"{path}: this file was edited, or was not exported from this study, and its content would be lost. "
            f"Add it with {call('add')} first, name another file, or give {argument('overwrite', True)}."
        )
    if is_edited:  # an import does not take every column, so notes may be in the file alone
        copies = (path.with_name(f".{path.name}.edited-{number}") for number in count(1))
        kept = write_file(next(copy for copy in copies if not copy.exists()), path.read_bytes())
        log.info(f"The edited {path} is kept as {kept}.")
    write_file(path, written)
    if db.path and os.access(db.path, os.W_OK) and os.access(db.path.parent, os.W_OK):
        record_export(db, digest_of(str(path.resolve())), content, is_edited=False)
    return path


def record_added(db: Database, paths: Iterable[Path]) -> None:
    """Record that these files were imported, so that an edited export among them may be overwritten."""
    exported = exported_paths(db)
    for path in paths if exported else ():
        place = digest_of(str(path.resolve()))
        if place in exported:
            record_export(db, place, _content_hash(path), is_edited=True)


def _content_hash(path: Path) -> str:
    with open_binary(path) as file:
        return hashlib.sha256(file.read()).hexdigest()
