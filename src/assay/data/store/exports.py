"""Record the files that a study has exported, by the hashes of their paths and contents."""

from assay.data.store.database import Database


def record_export(db: Database, path: str, content: str, *, is_edited: bool) -> None:
    db.run("INSERT OR IGNORE INTO exports VALUES (?, ?, ?)", path, content, is_edited)


def exported_paths(db: Database) -> set[str]:
    return set(db.column("SELECT path FROM exports"))


def was_edited(db: Database, content: str) -> bool | None:
    """Return False if this content was exported, True if it is an edited export that was added back, or else None."""
    is_edited = db.value("SELECT min(is_edited) FROM exports WHERE content = ?", content)
    return None if is_edited is None else bool(is_edited)
