"""Items on which assessors disagree, and the lead's rulings on them."""

from typing import Any

import msgspec

from assay.data.snapshot import PEOPLE, Snapshot, sources_named
from assay.data.store.labels import add_outcomes, current_sources, labels_from, use_source
from assay.errors import AssayError, Conflict
from assay.records import SET_ASIDE, ItemId, JudgeVersion, Label, StoredLabel


def disputes(snapshot: Snapshot) -> list[dict[str, Any]]:
    found = []
    for rubric in snapshot.rubrics:
        if not (disputed := snapshot.label_set(rubric, PEOPLE).disputed):
            continue
        items = snapshot.items(rubric)
        given: dict[ItemId, dict[str, StoredLabel]] = {}
        people = sources_named(PEOPLE, current_sources(snapshot.db, rubric.name))
        for stored in labels_from(snapshot.db, people):
            if stored.key in disputed and items.has(stored.key, stored.digest):
                given.setdefault(stored.key, {})[stored.by] = stored
        found += [
            {
                "rubric": msgspec.to_builtins(rubric),
                "key": key,
                "digest": items[key].digest,
                "fields": items[key].fields,
                "labels": [
                    {"by": by, "label": stored.label.value, "note": stored.label.reason}
                    for by, stored in labels.items()
                    if stored.label.value > SET_ASIDE
                ],
            }
            for key, labels in given.items()
        ]
    return found


def rule(snapshot: Snapshot, by: str, name: str, key: ItemId, digest: str, label: Label) -> None:
    """The ruling counts from now on, and the labels that it settles are kept."""
    rubric = next((known for known in snapshot.rubrics if known.name == name), None)
    if not rubric or label.value not in rubric.values:
        raise AssayError("That is no label of this rubric. Choose one that the page offers.")
    if key not in snapshot.items(rubric) or snapshot.items(rubric)[key].digest != digest:
        raise Conflict("This item's text has changed. Load the page again.")
    held = snapshot.label_set(rubric, by).labels.get(key)
    if not (held and held.is_ruling and held.label == label):
        source = use_source(snapshot.db, JudgeVersion(by, name, False))
        add_outcomes(snapshot.db, source, [(key, digest, label)], is_ruling=True)
