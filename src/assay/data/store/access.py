"""Store assessors, their invitation links and their browser sessions. Secrets are stored only as hashes."""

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
    """Give an assessor a new link in place of any earlier one, and return the link's secret."""
    secret = secrets.token_urlsafe(24)
    sql = "INSERT INTO assessors VALUES (?1, ?2, ?3) ON CONFLICT (name) DO UPDATE SET link = ?2, is_lead = ?3"
    db.run(sql, name, _hashed(secret), is_lead)
    return secret


def sign_out(db: Database, name: str) -> None:
    """End an assessor's sessions in every browser."""
    db.run("DELETE FROM sessions WHERE assessor = ?", name)


def revoke(db: Database, name: str) -> None:
    """End an assessor's link, sessions, leases and role as a lead."""
    with db.transaction():
        db.run("UPDATE assessors SET link = NULL, is_lead = 0 WHERE name = ?", name)
        sign_out(db, name)
        db.run("UPDATE leases SET expires = 0 WHERE assessor = ? AND NOT is_done", name)


def assessors(db: Database) -> list[Assessor]:
    rows = db.query("SELECT name, is_lead, link IS NULL FROM assessors ORDER BY rowid")
    return [Assessor(name, bool(is_lead), bool(is_revoked)) for name, is_lead, is_revoked in rows]


def new_session(db: Database, link: str) -> str | None:
    """Start a session for a link's owner and return its cookie, or None if the link is not valid."""
    name = db.value("SELECT name FROM assessors WHERE link = ?", _hashed(link))
    if name is None:
        return None
    cookie = secrets.token_urlsafe(32)
    db.insert("sessions", cookie=_hashed(cookie), assessor=name, expires=time.time() + SESSION_SECONDS)
    return cookie


def holder_of(db: Database, cookie: str) -> Assessor | None:
    sql = "SELECT name, is_lead FROM sessions JOIN assessors ON name = assessor WHERE cookie = ? AND expires > ?"
    row = db.row(sql, _hashed(cookie), time.time())
    return Assessor(row[0], bool(row[1])) if row else None


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
