"""Items on which assessors disagree, and the lead's rulings on them."""

from typing import Any

import msgspec

from assay.data.snapshot import PEOPLE, Snapshot, sources_named
from assay.data.store.labels import add_outcomes, current_sources, labels_from, use_source
from assay.errors import AssayError, Conflict
from assay.records import SET_ASIDE, Key, Label, Source, Verdict
from assay.rubrics import fits


def disputes(study: Snapshot) -> list[dict[str, Any]]:
    found = []
    for rubric in study.rubrics:
        if not (disputed := study.labelling(rubric, PEOPLE).disputed):
            continue
        items = study.items(rubric)
        given: dict[Key, dict[str, Label]] = {}
        for label in labels_from(study.db, sources_named(PEOPLE, current_sources(study.db, rubric.name))):
            if label.key in disputed and label.key in items and fits(label.digest, items.digests[label.key]):
                given.setdefault(label.key, {})[label.by] = label
        found += [
            {
                "rubric": msgspec.to_builtins(rubric),
                "key": key,
                "digest": items[key].digest,
                "fields": items[key].fields,
                "labels": [
                    {"by": by, "label": own.verdict.label, "note": own.verdict.reason}
                    for by, own in labels.items()
                    if own.verdict.label > SET_ASIDE
                ],
            }
            for key, labels in given.items()
        ]
    return found


def rule(study: Snapshot, by: str, name: str, key: Key, digest: str, verdict: Verdict) -> None:
    """The ruling counts from now on, and the labels that it settles are kept."""
    rubric = next((known for known in study.rubrics if known.name == name), None)
    if not rubric or verdict.label not in rubric.values:
        raise AssayError("That is no label of this rubric. Choose one that the page offers.")
    if key not in study.items(rubric) or study.items(rubric)[key].digest != digest:
        raise Conflict("This item's text has changed. Load the page again.")
    held = study.labelling(rubric, by).labels.get(key)
    if not (held and held.is_ruling and held.verdict == verdict):
        add_outcomes(
            study.db, use_source(study.db, Source(by, name, False)), [(key, digest, verdict)], is_ruling=True
        )
