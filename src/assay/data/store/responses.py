"""Store assessors' responses to tasks, and their notes. All responses are kept, and one per task is current."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from assay.data.store.database import Database

State = Literal["stands", "replaced", "undone"]  # "stands" marks the current response


class Response(NamedTuple):
    id: int
    task: str
    label: int | None  # None for a skip
    row: int | None  # the label's row in the table of labels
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
    sql = f"""SELECT responses.id, task, labels.label, labels.id, state
        FROM responses LEFT JOIN labels ON labels.id = responses.label
        WHERE responses.id = (SELECT max(id) FROM responses WHERE {condition})"""
    row = db.row(sql, *values)
    return Response._make(row) if row else None


def response_to(db: Database, task: str, assessor: str, state: State = "stands") -> Response | None:
    return _newest(db, "(task, assessor, state) = (?, ?, ?)", task, assessor, state)


def last_response(db: Database, queue: int, assessor: str) -> Response | None:
    return _newest(db, "(queue, assessor, state) = (?, ?, 'stands')", queue, assessor)


def find_response(db: Database, id: int, queue: int, assessor: str) -> Response | None:
    return _newest(db, "(id, queue, assessor) = (?, ?, ?)", id, queue, assessor)


def add_response(db: Database, task: str, queue: int, assessor: str, row: int | None, seconds: float) -> None:
    db.insert("responses", task=task, queue=queue, assessor=assessor, label=row, seconds=seconds)


def change_response(db: Database, response: Response) -> None:
    sql = "UPDATE responses SET (label, state) = (?, ?) WHERE id = ?"
    db.run(sql, response.row, response.state, response.id)


def has_work(db: Database, queue: int) -> bool:
    """Return whether anyone has given a label or written a note in a queue."""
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
    """Yield all assessors' notes, newest first."""
    return map(Note._make, db.query("SELECT task, assessor, text FROM notes ORDER BY rowid DESC"))


def pace_of(db: Database, queue: int, assessor: str) -> tuple[int, float | None]:
    """Return how many labels an assessor has given in a queue, and the median seconds that one took."""
    labels = "FROM responses WHERE (queue, assessor, state) = (?, ?, 'stands') AND label NOT NULL"
    count = db.value(f"SELECT count(*) {labels}", queue, assessor)
    middle = f"SELECT seconds {labels} ORDER BY seconds LIMIT 1 OFFSET {count // 2}"
    return count, db.value(middle, queue, assessor)


def efforts(db: Database) -> dict[str, Effort]:
    rows = db.query(
        """SELECT assessor, sum(state = 'stands'), sum(state = 'stands' AND label IS NULL), sum(seconds)
        FROM responses GROUP BY assessor"""
    )
    return {row[0]: Effort(*row) for row in rows}
