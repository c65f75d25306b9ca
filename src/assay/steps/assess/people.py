"""Check assessors' names, and make or revoke the links with which they sign in."""

from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store import access
from assay.data.store.database import Database
from assay.data.store.labels import is_model
from assay.errors import AssayError, Conflict
from assay.progress import log

MAX_NAME_CHARACTERS = 60


def checked_name(db: Database, name: str) -> str:
    """Normalise the spacing in a person's name, and refuse a name that could be taken for a model's."""
    name = " ".join(name.split())
    is_reserved = name in (PEOPLE, "local") or ":" in name or is_model(db, name)
    if is_reserved or not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()):
        raise AssayError(
            f"A name must have 1 to {MAX_NAME_CHARACTERS} characters and no colon, and must not be a model's name."
        )
    return name


def invite(snapshot: Snapshot, name: str, *, renew: bool = False) -> str:
    """Return the secret for a new link for an assessor. Only its hash is stored.

    A name that the study already knows raises `Conflict`, unless `renew` is set, which ends their earlier link.
    """
    name, people = checked_name(snapshot.db, name), access.assessors(snapshot.db)
    if access.Assessor(name, is_lead=True) in people:
        raise AssayError(f"{name} is the lead. Choose another name.")
    labellers = [known for rubric in snapshot.rubrics for known in snapshot.names(rubric)]
    for known in [person.name for person in people] + labellers:
        if known.casefold() == name.casefold() and not renew:
            raise Conflict(
                f"The study already knows {known}. Whoever opens a link under that name takes over their labels. "
                "For another person, give another name.",
                known,
            )
    access.sign_out(snapshot.db, name)
    return access.new_link(snapshot.db, name, is_lead=False)


def invite_lead(snapshot: Snapshot, name: str) -> str:
    """Return the secret for a new link for the study's one lead. A lead who keeps the role stays signed in."""
    db, name = snapshot.db, checked_name(snapshot.db, name)
    for person in access.assessors(db):
        if person.name == name and not person.is_lead:
            access.sign_out(db, name)
            log.warning(f"{name} was an assessor, and is now the lead. Their old link no longer works.")
        elif person.name != name and person.is_lead:
            access.revoke(db, person.name)
            log.warning(
                f"{name} is the lead in place of {person.name}, whose link no longer works. Their labels and rulings "
                "are kept, and you can give them an assessor's link on the lead's page."
            )
    return access.new_link(db, name, is_lead=True)


def revoke(snapshot: Snapshot, assessor: str, name: str) -> None:
    """End the link and the sessions of the person called `name`. Their labels are kept."""
    if name == assessor:
        raise AssayError("You cannot revoke your own link.")
    access.revoke(snapshot.db, name)
