"""Giving people their links."""

from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store import access
from assay.data.store.database import Database
from assay.data.store.labels import is_model
from assay.errors import AssayError, Conflict
from assay.progress import log

LONGEST_NAME = 60


def checked_name(db: Database, name: str) -> str:
    """Return a person's name as it is stored."""
    name = " ".join(name.split())
    is_taken = name in (PEOPLE, "local") or ":" in name or is_model(db, name)
    if is_taken or not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise AssayError(
            f"Give a name of up to {LONGEST_NAME} characters, with no colon, that is no model's."
        )
    return name


def invite(db: Database, name: str, *, lead: bool, only_new: bool) -> str:
    """Return the secret of a new link, which ends any earlier one. A new lead takes the earlier lead's place."""
    name = checked_name(db, name)
    held = next((person for person in access.assessors(db) if person.name == name), None)
    if held and held.is_lead and not lead:
        raise AssayError(f"{name} is the lead. Choose another name.")
    if only_new:
        _check_is_new(db, name)
    # A lead gets a link at each start of the app, and their open pages carry on.
    if held and not held.is_lead:
        access.sign_out(db, name)
        becomes = ", and is now the lead" if lead else ""
        log.warning(f"{name} was invited before{becomes}. Their old link has ended, and they are signed out.")
    if lead:
        _end_other_leads(db, name)
    return access.new_link(db, name, is_lead=lead)


def _end_other_leads(db: Database, name: str) -> None:
    for person in access.assessors(db):
        if person.is_lead and person.name != name:
            access.revoke(db, person.name)
            log.warning(
                f"{name} is the lead in place of {person.name}, whose link has ended. Their labels and rulings "
                "stay, and the lead's page can give them an assessor's link."
            )


def _check_is_new(db: Database, name: str) -> None:
    snapshot = Snapshot(db)
    labellers = (known for rubric in snapshot.rubrics for known in snapshot.names(rubric))
    for known in (*(person.name for person in access.assessors(db)), *labellers):
        if known.casefold() == name.casefold():
            raise Conflict(
                f"The study already knows {known}. Whoever opens a link under that name takes over their labels. "
                "For another person, give another name.",
                known,
            )
