"""Items on which assessors disagree, and the lead's rulings on them."""

from collections.abc import Collection
from typing import Any

from assay.data.snapshot import PEOPLE, Snapshot, sources_named
from assay.data.store import labels
from assay.data.store.database import Database
from assay.data.units import unit_of
from assay.errors import AssayError, Conflict
from assay.records import SET_ASIDE, ItemId, JudgeVersion, Label
from assay.rubrics import Rubric
from assay.scoring.measures.steps import step_rows
from assay.steps.assess.views import gist, markdown_of, rubric_view


def disputes(snapshot: Snapshot) -> list[dict[str, Any]]:
    return [
        case
        | {
            "rubric": rubric_view(rubric),
            "steps": step_rows(snapshot, snapshot.answers.get((key.run, key.topic)))
            if unit_of(rubric).scored_by == "mean"
            else None,
        }
        for rubric in snapshot.rubrics
        for key, case in _cases(snapshot, rubric, snapshot.label_set(rubric, PEOPLE).disputed).items()
    ]


def _cases(snapshot: Snapshot, rubric: Rubric, keys: Collection[ItemId]) -> dict[ItemId, dict[str, Any]]:
    """Return the text of each item, and the label that each assessor gave it."""
    if not keys:
        return {}
    items = snapshot.items(rubric)
    given: dict[ItemId, dict[str, Label]] = {}
    people = sources_named(PEOPLE, labels.current_sources(snapshot.db, rubric.name))
    for stored in labels.labels_from(snapshot.db, people):
        if stored.key in keys and items.has(stored.key, stored.digest):
            by_person = given.setdefault(stored.key, {})
            if not stored.is_ruling:
                by_person[stored.by] = stored.label
    return {
        key: {
            "key": key,
            "digest": items[key].digest,
            "fields": items[key].fields,
            "markdown": markdown_of(items[key].fields),
            "labels": [
                {
                    "by": by,
                    "label": label.value,
                    "name": rubric.label_names.get(label.value),
                    "note": label.reason,
                }
                for by, label in by_person.items()
                if label.value > SET_ASIDE
            ],
        }
        for key, by_person in given.items()
    }


def rule(
    snapshot: Snapshot, by: str, name: str, key: ItemId, digest: str, label: Label, *, only_first: bool
) -> None:
    """The ruling counts from now on, and the labels that it settles are kept."""
    rubric = next((known for known in snapshot.rubrics if known.name == name), None)
    if not rubric or label.value not in rubric.values:
        raise AssayError("That is no label of this rubric. Choose one that the page offers.")
    if key not in snapshot.items(rubric) or snapshot.items(rubric)[key].digest != digest:
        raise Conflict("That item's text has changed, so nothing was saved.")
    held = snapshot.label_set(rubric, PEOPLE).labels.get(key)
    ruling = held if held and held.is_ruling else None
    if ruling and (ruling.by, ruling.label) == (by, label):
        return  # sent twice
    if ruling and only_first:
        raise Conflict(
            f"Meanwhile {ruling.by} has ruled on that item, so nothing was saved. Take that ruling back first."
        )
    labels.add_label(snapshot.db, JudgeVersion(by, name, False), key, digest, label, is_ruling=True)


def rulings(snapshot: Snapshot) -> list[dict[str, Any]]:
    """Return the rulings on text that the study still has, newest first, each with its item and its labels."""
    db = snapshot.db
    ruled = [(row, snapshot.rubric(name), labels.label_at(db, row)) for row, name in labels.rulings(db)]
    cases = {
        rubric.name: _cases(snapshot, rubric, {stored.key for _, under, stored in ruled if under == rubric})
        for rubric in snapshot.rubrics
    }
    return [
        cases[rubric.name][stored.key]
        | {
            "id": row,
            "rubric": rubric.name,
            "gist": gist(rubric, snapshot.items(rubric)[stored.key].fields),
            "label": rubric.label_names[stored.label.value],
            "by": stored.by,
            "note": stored.label.reason,
        }
        for row, rubric, stored in ruled
        if snapshot.items(rubric).has(stored.key, stored.digest)
    ]


def take_back(db: Database, ruling: int) -> None:
    """It stays on record. The item is in dispute again, unless an earlier ruling stands."""
    if ruling in dict(labels.rulings(db)):
        labels.set_withdrawn(db, ruling, is_withdrawn=True)
