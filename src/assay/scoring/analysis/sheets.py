"""This module writes queued items to a blind sheet, for people to label."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from assay.data.formats.files import write_file
from assay.data.formats.readers import RowFile
from assay.data.formats.row import Row
from assay.data.formats.sheets import check_ending, read_label, sheet
from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store.labels import has_outcome
from assay.data.store.queues import Task, find_task, queues, samples, tasks_in
from assay.errors import AssayError
from assay.records import ItemId
from assay.rubrics import Rubric
from assay.wording import call, counted


def write_sheet(snapshot: Snapshot, rubric: Rubric, numbers: Sequence[int], path: Path) -> int:
    """Write the tasks of these queues that nobody has labelled yet, and return how many there are."""
    return write_tasks(snapshot, rubric, list(_unlabelled(snapshot, rubric, numbers)), path)


def write_tasks(snapshot: Snapshot, rubric: Rubric, tasks: Sequence[tuple[Task, ItemId]], path: Path) -> int:
    """Write each task with the text of its item, and return how many there are."""
    check_ending(path)
    if unsaved := _unsaved_labels(snapshot, path):
        raise AssayError(
            f"{path}: this sheet has {counted(unsaved, 'label')} that the study lacks, which would be lost. "
            f"Add it with {call('add', labels=str(path))} first, or name another file."
        )
    items = snapshot.items(rubric)
    rows = [(task.id, items[key].fields) for task, key in tasks]
    write_file(path, sheet(path, rubric, rows))
    return len(rows)


def _unlabelled(snapshot: Snapshot, rubric: Rubric, numbers: Sequence[int]) -> Iterator[tuple[Task, ItemId]]:
    """Yield each unlabelled task with an item that has its text. A sample asks for a text once, across runs."""
    items, rounds = snapshot.items(rubric), samples(snapshot.db, rubric.name)
    own, by_text = snapshot.label_set(rubric, PEOPLE).given, snapshot.people_by_text(rubric).given
    unasked = {digest: key for key, digest in items.digests.items() if key not in by_text}
    for number in numbers:
        for task in tasks_in(snapshot.db, number):
            if number not in rounds:
                if items.has(task.key, task.digest) and task.key not in own:
                    yield task, task.key
            elif key := unasked.pop(items.full_digest(task.key, task.digest), None):
                yield task, key


def _rows_in(path: Path) -> list[Row]:
    """Return the rows of the sheet that is about to be overwritten, if any. Refuse a file that is not a sheet."""
    if not (path.is_file() and path.stat().st_size):
        return []
    with suppress(AssayError):
        rows = list(RowFile(path).rows())
        if all(row.has("item") and row.has("rubric") for row in rows):
            return rows
    raise AssayError(f"{path}: this file cannot be read as a sheet, and would be lost. Name another file.")


def _unsaved_labels(snapshot: Snapshot, path: Path) -> int:
    filled = [row for row in _rows_in(path) if row.text(["label"]).strip()]
    known = queues(snapshot.db, with_deleted=True)

    def is_saved(row: Row) -> bool:
        with suppress(AssayError):  # a mistyped label is somebody's work too
            if task := find_task(snapshot.db, row.id(["item"])):
                rubric = snapshot.rubric(known[task.queue].rubric)
                outcome = read_label(row, rubric)
                return not outcome or has_outcome(snapshot.db, rubric.name, task.key, task.digest, outcome)
        return False

    return sum(not is_saved(row) for row in filled)
