"""The files that a study has exported, by the hashes of their paths and their contents."""

from assay.data.store.database import Database


def record_export(db: Database, path: str, content: str, *, is_edited: bool) -> None:
    db.run("INSERT OR IGNORE INTO exports VALUES (?, ?, ?)", path, content, is_edited)


def exported_paths(db: Database) -> set[str]:
    return {path for (path,) in db.query("SELECT path FROM exports")}


def was_edited(db: Database, content: str) -> bool | None:
    """Return whether a file with this content was edited before it was added, or None if the study does not know it."""
    is_edited = db.value("SELECT min(is_edited) FROM exports WHERE content = ?", content)
    return None if is_edited is None else bool(is_edited)
