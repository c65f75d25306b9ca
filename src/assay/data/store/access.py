"""Assessors, their links and their sessions. Secrets are stored only as hashes."""

import hashlib
import secrets
import time
from typing import NamedTuple

from assay.data.store.database import Database

SESSION_SECONDS = 30 * 24 * 3600


class Assessor(NamedTuple):
    name: str
    is_lead: bool
    is_revoked: bool = False


def new_link(db: Database, name: str, *, is_lead: bool) -> str:
    """The secret in the link, which takes the place of any earlier one."""
    secret = secrets.token_urlsafe(24)
    db.run(
        """INSERT INTO assessors VALUES (?, ?, ?)
        ON CONFLICT (name) DO UPDATE SET link = excluded.link, is_lead = excluded.is_lead""",
        name,
        _hashed(secret),
        is_lead,
    )
    return secret


def sign_out(db: Database, name: str) -> None:
    """In every browser."""
    db.run("DELETE FROM sessions WHERE assessor = ?", name)


def revoke(db: Database, name: str) -> None:
    """End their link and their sessions. A lead is a lead no longer."""
    with db.transaction():
        db.run("UPDATE assessors SET link = NULL, is_lead = 0 WHERE name = ?", name)
        sign_out(db, name)
        db.run("UPDATE leases SET expires = 0 WHERE assessor = ? AND NOT is_done", name)


def assessors(db: Database) -> list[Assessor]:
    rows = db.query("SELECT name, is_lead, link IS NULL FROM assessors ORDER BY rowid")
    return [Assessor(name, bool(is_lead), bool(is_revoked)) for name, is_lead, is_revoked in rows]


def new_session(db: Database, link: str) -> str | None:
    """A cookie for the holder of the link; None if it is nobody's."""
    if (name := db.value("SELECT name FROM assessors WHERE link = ?", _hashed(link))) is None:
        return None
    cookie = secrets.token_urlsafe(32)
    db.run("INSERT INTO sessions VALUES (?, ?, ?)", _hashed(cookie), name, time.time() + SESSION_SECONDS)
    return cookie


def holder_of(db: Database, cookie: str) -> Assessor | None:
    rows = db.query(
        "SELECT name, is_lead FROM sessions JOIN assessors ON name = assessor WHERE cookie = ? AND expires > ?",
        _hashed(cookie),
        time.time(),
    )
    return next((Assessor(name, bool(is_lead)) for name, is_lead in list(rows)), None)


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
