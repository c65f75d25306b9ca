"""The folders of an index. They may stand among a user's own, so each carries proof that assay made it."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

MARK = "made-by-assay"
SEGMENT = re.compile(r"[0-9a-f]{32}\.[\w.]+")
_OF_TANTIVY = re.compile(rf"{SEGMENT.pattern}|meta\.json|\.managed\.json|\.tantivy-\w+\.lock")


def new_folder(parent: Path, prefix: str, later_name: str = "") -> Path:
    """Its mark lists its names, so that a copy which a user keeps under another name is theirs."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(mkdtemp(prefix=prefix, dir=parent))
    (folder / MARK).write_text(f"{folder.name}\n{later_name}\n")
    return folder


def remove_old_folders(parent: Path, kept: Collection[str]) -> None:
    """Only marked ones, and in them only the index's own files."""
    for folder in parent.iterdir():
        with suppress(OSError):  # no mark, or something of the user's is inside
            if folder.name not in kept and _is_marked(folder):
                for file in folder.iterdir():
                    if _OF_TANTIVY.fullmatch(file.name):
                        file.unlink()
                (folder / MARK).unlink()
                folder.rmdir()


def _is_marked(folder: Path) -> bool:
    return not folder.is_symlink() and os.fsencode(folder.name) in (folder / MARK).read_bytes().splitlines()
