"""Items on which assessors disagree, and the lead's rulings on them."""

from typing import Any

from assay.data.snapshot import PEOPLE, Snapshot, sources_named
from assay.data.store import labels
from assay.data.store.database import Database
from assay.data.units import unit_of
from assay.errors import AssayError, Conflict
from assay.records import SET_ASIDE, ItemId, JudgeVersion, Label, StoredLabel
from assay.scoring.measures.steps import step_rows
from assay.steps.assess.views import gist, markdown_of, rubric_view


def disputes(snapshot: Snapshot) -> list[dict[str, Any]]:
    found = []
    for rubric in snapshot.rubrics:
        if not (disputed := snapshot.label_set(rubric, PEOPLE).disputed):
            continue
        items = snapshot.items(rubric)
        given: dict[ItemId, dict[str, StoredLabel]] = {}
        people = sources_named(PEOPLE, labels.current_sources(snapshot.db, rubric.name))
        for stored in labels.labels_from(snapshot.db, people):
            if stored.key in disputed and items.has(stored.key, stored.digest):
                given.setdefault(stored.key, {})[stored.by] = stored
        found += [
            {
                "rubric": rubric_view(rubric),
                "key": key,
                "digest": items[key].digest,
                "fields": items[key].fields,
                "markdown": markdown_of(items[key].fields),
                "steps": step_rows(snapshot, snapshot.answers.get((key.run, key.topic)))
                if unit_of(rubric).scored_by == "mean"
                else None,
                "labels": [
                    {"by": by, "label": stored.label.value, "note": stored.label.reason}
                    for by, stored in by_person.items()
                    if stored.label.value > SET_ASIDE
                ],
            }
            for key, by_person in given.items()
        ]
    return found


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
    """Those on the text that the study has now, newest first."""
    found = []
    for row, name in labels.rulings(snapshot.db):
        rubric, stored = snapshot.rubric(name), labels.label_at(snapshot.db, row)
        if (items := snapshot.items(rubric)).has(stored.key, stored.digest):
            found.append(
                {
                    "id": row,
                    "rubric": name,
                    "key": stored.key,
                    "gist": gist(rubric, items[stored.key].fields),
                    "label": rubric.label_names[stored.label.value],
                    "by": stored.by,
                    "note": stored.label.reason,
                }
            )
    return found


def take_back(db: Database, ruling: int) -> None:
    """It stays on record. The item is in dispute again, unless an earlier ruling stands."""
    if ruling in dict(labels.rulings(db)):
        labels.set_standing(db, ruling, stands=False)
