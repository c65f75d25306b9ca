"""List the items on which assessors disagree, and store the lead's rulings on them."""

from collections.abc import Collection

from assay.data.snapshot import PEOPLE, Snapshot, sources_named
from assay.data.store import labels
from assay.data.units import unit_of
from assay.errors import AssayError, Conflict
from assay.records import SET_ASIDE, ItemId, JudgeVersion, Label
from assay.rubrics import Rubric
from assay.scoring.measures.steps import step_rows
from assay.steps.assess.queues import study_rubric
from assay.steps.assess.views import Json, gist, markdown_of, rubric_view


def list_disputes(snapshot: Snapshot) -> list[Json]:
    """Return the items that wait for a ruling, each with its assessors' labels and its answer's steps."""
    listed = []
    for rubric in snapshot.rubrics:
        has_steps = unit_of(rubric).scored_by == "mean"
        disputed = snapshot.label_set(rubric, PEOPLE).disputed
        for key, item in _labelled_items(snapshot, rubric, disputed).items():
            steps = step_rows(snapshot, snapshot.answers.get((key.run, key.topic))) if has_steps else None
            listed.append(item | {"rubric": rubric_view(rubric), "steps": steps})
    return listed


def list_rulings(snapshot: Snapshot) -> list[Json]:
    """Return the rulings on text that the study still has, newest first, each with its item and its labels."""
    rulings = [(row, name, labels.label_at(snapshot.db, row)) for row, name in labels.rulings(snapshot.db)]
    listed = []
    for rubric in snapshot.rubrics:
        own = {row: stored for row, name, stored in rulings if name == rubric.name}
        items = _labelled_items(snapshot, rubric, {stored.key for stored in own.values()})
        for row, stored in own.items():
            if snapshot.items(rubric).has(stored.key, stored.digest):
                item, label = items[stored.key], rubric.label_names[stored.label.value]
                ruling = {"id": row, "label": label, "by": stored.by, "note": stored.label.reason}
                listed.append(item | ruling | {"rubric": rubric.name, "gist": gist(rubric, item["fields"])})
    return sorted(listed, key=lambda ruling: -ruling["id"])


def _labelled_items(snapshot: Snapshot, rubric: Rubric, keys: Collection[ItemId]) -> dict[ItemId, Json]:
    """Return the text of each of these items, with the newest label that each assessor gave it."""
    if not keys:
        return {}
    items, given = snapshot.items(rubric), dict[ItemId, dict[str, Label]]()
    people = sources_named(PEOPLE, labels.current_sources(snapshot.db, rubric.name))
    for stored in labels.labels_from(snapshot.db, people):
        if stored.key in keys and items.has(stored.key, stored.digest):
            by_person = given.setdefault(stored.key, {})
            if not stored.is_ruling:
                by_person[stored.by] = stored.label
    found: dict[ItemId, Json] = {}
    for key, by_person in given.items():
        item = items[key]
        found[key] = {"key": key, "digest": item.digest, "fields": item.fields}
        found[key]["markdown"] = markdown_of(item.fields)
        found[key]["labels"] = [
            {
                "by": by,
                "label": label.value,
                "name": rubric.label_names.get(label.value),
                "note": label.reason,
            }
            for by, label in by_person.items()
            if label.value > SET_ASIDE
        ]
    return found


def rule(
    snapshot: Snapshot,
    assessor: str,
    rubric: str,
    key: ItemId,
    digest: str,
    label: int,
    note: str = "",
    only_first: bool = False,
) -> None:
    """Store a ruling, which outranks the item's other labels. With `only_first`, an earlier ruling is a `Conflict`."""
    applied, ruling = study_rubric(snapshot, rubric), Label(label, reason=note.strip())
    if label not in applied.values:
        raise AssayError(f"{label} is not a label of {rubric}. Choose one that the page offers.")
    if key not in snapshot.items(applied) or snapshot.items(applied)[key].digest != digest:
        raise Conflict("That item's text has changed, so nothing was saved.")
    earlier = snapshot.label_set(applied, PEOPLE).labels.get(key)
    if earlier and earlier.is_ruling:
        if (earlier.by, earlier.label) == (assessor, ruling):
            return  # the request was sent twice
        if only_first:
            raise Conflict(f"Meanwhile {earlier.by} has ruled on that item. Take that ruling back first.")
    labels.add_label(snapshot.db, JudgeVersion(assessor, rubric, False), key, digest, ruling, is_ruling=True)


def take_back_ruling(snapshot: Snapshot, ruling: int) -> None:
    """Withdraw a ruling, which stays on record. Its item is in dispute again, unless it has an earlier ruling."""
    if ruling in dict(labels.rulings(snapshot.db)):
        labels.set_withdrawn(snapshot.db, ruling, is_withdrawn=True)
