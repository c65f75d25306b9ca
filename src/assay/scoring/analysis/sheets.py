"""Queued items, written as a blind sheet."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from assay.data.formats.files import write_file
from assay.data.formats.row import Row
from assay.data.formats.sheets import check_ending, read_label, sheet
from assay.data.formats.tabular import Table
from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store.labels import has_outcome
from assay.data.store.queues import find_task, queues, tasks_in
from assay.errors import AssayError
from assay.rubrics import Rubric
from assay.wording import counted


def write_sheet(snapshot: Snapshot, rubric: Rubric, numbers: Sequence[int], path: Path) -> int:
    """The tasks of these queues that nobody has labelled yet. Returns how many."""
    check_ending(path)
    if unsaved := _unsaved_labels(snapshot, path):
        raise AssayError(
            f"{path}: this sheet has {counted(unsaved, 'label')} that the study lacks, which would be lost. "
            "Add it with `assay add STUDY --labels` first, or name another file."
        )
    items, people = snapshot.items(rubric), snapshot.label_set(rubric, PEOPLE)
    rows = [
        (task.id, items[task.key].fields)
        for number in numbers
        for task in tasks_in(snapshot.db, number)
        if items.has(task.key, task.digest) and task.key not in people.labels
    ]
    write_file(path, sheet(path, rubric, rows))
    return len(rows)


def _unsaved_labels(snapshot: Snapshot, path: Path) -> int:
    try:
        rows = list(Table(path).rows()) if path.is_file() else []
        filled = [row for row in rows if row.has("item") and row.text(["label"]).strip()]
    except AssayError:
        return 0  # no sheet
    known = queues(snapshot.db, with_deleted=True)

    def is_saved(row: Row) -> bool:
        with suppress(AssayError):  # a mistyped label is somebody's work too
            if task := find_task(snapshot.db, row.id(["item"])):
                rubric = snapshot.rubric(known[task.queue].rubric)
                outcome = read_label(row, rubric)
                return not outcome or has_outcome(snapshot.db, rubric.name, task.key, task.digest, outcome)
        return False

    return sum(not is_saved(row) for row in filled)
