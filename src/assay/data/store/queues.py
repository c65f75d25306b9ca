"""Store queues of items for people to label, and the sampling frames of the queues that are random samples."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from sys import intern
from typing import NamedTuple

import msgspec
from msgspec import Struct

from assay.data.store.database import Database, as_json
from assay.data.store.labels import decode_probabilities
from assay.records import ItemId, digest_of

_FRAME = "topic, run, part, passage, digest, chance, probabilities"
_TASK = "id, queue, batch, topic, run, part, passage, digest"


class Focus(Struct, frozen=True):
    """A sample's focus is the scores that it should make more precise."""

    measures: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    pair: tuple[str, ...] = ()  # two runs whose difference is to be estimated
    model: str | None = None
    seed: int = 0


class Queue(Struct, frozen=True):
    rubric: str
    kind: str  # "sample", "check", "unsure", "marked" or "all"
    model: str | None  # the judge whose labels chose the items, and are shown in post-editing
    about: str = ""  # how a sample was drawn
    overlap: float = 0  # the share of its batches that two assessors judge
    post_editing: bool = False
    is_closed: bool = False
    focus: Focus = Focus()
    more_rounds: int = 0  # how many more rounds the app is to draw, one after another
    next_round: int | None = None  # the next round's queue, once it is drawn
    is_deleted: bool = False  # its tasks stay, so that a sheet of them can still be read
    answers: tuple[str, ...] = ()  # in a check, a digest of all the answers of each of the two runs
    checker: str | None = None  # the model that labels a check, unless people do


class Task(NamedTuple):
    id: str
    queue: int
    batch: int  # tasks that share their longest text are served together
    key: ItemId
    digest: str


class FrameItem(NamedTuple):
    """A frame item is one that a sample could have drawn, as it was at the time of the draw."""

    key: ItemId
    digest: str
    inclusion_probability: float  # 0 where the round was for a comparison that the item has no part in
    probabilities: tuple[float, ...]  # the model's probability of each label


def add_queue(
    db: Database, queue: Queue, batches: Iterable[Sequence[tuple[ItemId, str]]], salt: str = ""
) -> int:
    """Store a queue whose tasks are served in the given order. A `salt` makes the tasks' ids reproducible."""
    with db.transaction():
        number = db.insert("queues", record=as_json(queue))
        salt = salt or secrets.token_hex()
        tasks = [(batch, *key, digest) for batch, items in enumerate(batches) for key, digest in items]
        rows = ((at, f"i{digest_of([salt, number, task])}", number, *task) for at, task in enumerate(tasks))
        db.insert_many("tasks", f"position, {_TASK}", rows)
        db.run("INSERT INTO batches SELECT DISTINCT queue, batch FROM tasks WHERE queue = ?", number)
    return number


def change_queue(db: Database, number: int, queue: Queue) -> None:
    db.run("UPDATE queues SET record = ? WHERE id = ?", as_json(queue), number)


def queues(db: Database, *, with_deleted: bool = False) -> dict[int, Queue]:
    rows = db.query("SELECT id, record FROM queues ORDER BY id")
    every = {number: msgspec.json.decode(record, type=Queue) for number, record in rows}
    return {number: queue for number, queue in every.items() if with_deleted or not queue.is_deleted}


def samples(db: Database, rubric: str) -> dict[int, Queue]:
    """Return the rounds of random samples for a rubric, oldest first."""
    return {n: queue for n, queue in queues(db).items() if (queue.kind, queue.rubric) == ("sample", rubric)}


def checks(db: Database) -> dict[int, Queue]:
    """Return the rounds that were drawn to confirm a verdict, oldest first."""
    return {number: queue for number, queue in queues(db).items() if queue.kind == "check"}


def _tasks_where(db: Database, condition: str, *values: object) -> list[Task]:
    rows = db.query(f"SELECT {_TASK} FROM tasks WHERE {condition} ORDER BY position", *values)
    return [Task(id, queue, batch, ItemId(*key), digest) for id, queue, batch, *key, digest in rows]


def tasks_in(db: Database, queue: int) -> list[Task]:
    return _tasks_where(db, "queue = ?", queue)


def awaiting_blind_labels(db: Database, rubric: str) -> set[ItemId]:
    """Return the items that still need a label in an open, blind queue. No page may show their other labels."""
    return {
        task.key
        for number, queue in queues(db).items()
        if queue.rubric == rubric and not (queue.is_closed or queue.post_editing)
        for task in _tasks_where(db, "queue = ? AND coalesce(labels, 0) < copies", number)
    }


def tasks_in_batch(db: Database, queue: int, batch: int) -> list[Task]:
    return _tasks_where(db, "(queue, batch) = (?, ?)", queue, batch)


def counted_tasks_for(db: Database, key: ItemId) -> list[Task]:
    """Return an item's tasks in all queues, except those whose text the study lacks."""
    return _tasks_where(db, "(topic, run, part, passage) = (?, ?, ?, ?) AND labels NOT NULL", *key)


def find_task(db: Database, id: str) -> Task | None:
    return next(iter(_tasks_where(db, "id = ?", id)), None)


def add_frame(db: Database, queue: int, frame: Iterable[FrameItem]) -> None:
    rows = ((queue, *key, *rest, as_json(probabilities)) for key, *rest, probabilities in frame)
    db.insert_many("frames", f"queue, {_FRAME}", rows)


def frame_of(db: Database, queue: int) -> Iterator[FrameItem]:
    sql = f"SELECT {_FRAME} FROM frames WHERE queue = ?"
    for *ids, digest, inclusion, predicted in db.query(sql, queue):
        key = ItemId._make(map(intern, ids))  # a frame can have millions of items, whose ids repeat
        yield FrameItem(key, digest, inclusion, decode_probabilities(predicted))
