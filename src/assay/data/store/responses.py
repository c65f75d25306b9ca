"""Assessors' answers to tasks, and their notes. Each answer is kept, and one for each task stands."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from assay.data.store.database import Database

State = Literal["stands", "replaced", "undone"]


class Response(NamedTuple):
    id: int
    task: str
    label: int | None  # None for a skip
    row: int | None  # the label's
    state: State


class Note(NamedTuple):
    task: str
    assessor: str
    text: str


class Effort(NamedTuple):
    assessor: str
    responses: int
    skipped: int
    seconds: float


def _newest(db: Database, condition: str, *values: object) -> Response | None:
    row = db.row(
        f"""SELECT responses.id, task, labels.label, labels.id, state
        FROM responses LEFT JOIN labels ON labels.id = responses.label
        WHERE responses.id = (SELECT max(id) FROM responses WHERE {condition})""",
        *values,
    )
    return Response._make(row) if row else None


def response_to(db: Database, task: str, assessor: str, state: State = "stands") -> Response | None:
    return _newest(db, "(task, assessor, state) = (?, ?, ?)", task, assessor, state)


def last_response(db: Database, queue: int, assessor: str) -> Response | None:
    return _newest(db, "(queue, assessor, state) = (?, ?, 'stands')", queue, assessor)


def find_response(db: Database, id: int, queue: int, assessor: str) -> Response | None:
    return _newest(db, "(id, queue, assessor) = (?, ?, ?)", id, queue, assessor)


def add_response(db: Database, task: str, queue: int, assessor: str, row: int | None, seconds: float) -> None:
    db.run(
        "INSERT INTO responses (task, queue, assessor, label, seconds) VALUES (?, ?, ?, ?, ?)",
        task, queue, assessor, row, seconds,
    )  # fmt: skip


def change_response(db: Database, response: Response) -> None:
    db.run(
        "UPDATE responses SET (label, state) = (?, ?) WHERE id = ?", response.row, response.state, response.id
    )


def has_work(db: Database, queue: int) -> bool:
    """Whether a label or a note was given in it."""
    labelled = "SELECT 1 FROM responses WHERE queue = ?1 AND label NOT NULL AND state = 'stands'"
    noted = "SELECT 1 FROM notes JOIN tasks ON tasks.id = task WHERE queue = ?1"
    return bool(db.value(f"{labelled} UNION ALL {noted} LIMIT 1", queue))


def note_on(db: Database, task: str, assessor: str) -> str:
    return str(db.value("SELECT text FROM notes WHERE (task, assessor) = (?, ?)", task, assessor) or "")


def set_note(db: Database, task: str, assessor: str, text: str) -> None:
    db.run("DELETE FROM notes WHERE (task, assessor) = (?, ?)", task, assessor)
    if text:
        db.run("INSERT INTO notes VALUES (?, ?, ?)", task, assessor, text)


def notes(db: Database) -> Iterator[Note]:
    """Newest first."""
    return map(Note._make, db.query("SELECT task, assessor, text FROM notes ORDER BY rowid DESC"))


def pace_of(db: Database, queue: int, assessor: str) -> tuple[int, float | None]:
    """The assessor's count of labels, and their median seconds."""
    their_labels = "FROM responses WHERE (queue, assessor, state) = (?, ?, 'stands') AND label NOT NULL"
    count = db.value(f"SELECT count(*) {their_labels}", queue, assessor)
    return count, db.value(
        f"SELECT seconds {their_labels} ORDER BY seconds LIMIT 1 OFFSET ?", queue, assessor, count // 2
    )


def efforts(db: Database) -> dict[str, Effort]:
    rows = db.query(
        """SELECT assessor, sum(state = 'stands'), sum(state = 'stands' AND label IS NULL), sum(seconds)
        FROM responses GROUP BY assessor"""
    )
    return {row[0]: Effort(*row) for row in rows}
