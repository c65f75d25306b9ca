"""The files whose content the study holds, because it exported them or has added them since."""

from assay.data.store.database import Database


def record_export(db: Database, name: str, digest: str) -> None:
    db.run("INSERT OR IGNORE INTO exports VALUES (?, ?)", name, digest)


def exported_names(db: Database) -> set[str]:
    return {name for (name,) in db.query("SELECT name FROM exports")}


def is_exported(db: Database, digest: str) -> bool:
    return bool(db.value("SELECT 1 FROM exports WHERE digest = ?", digest))
