"""A user's own rubric is also a measure, under the same name."""

from functools import partial

from assay.data.snapshot import Snapshot
from assay.rubrics import Rubric, built_in
from assay.scoring.measures.linear import LinearMeasure, evenly


def custom_measures(snapshot: Snapshot) -> list[LinearMeasure]:
    """Those whose items belong to runs. A rubric for passages says nothing of any run."""
    return [
        LinearMeasure(
            rubric.name,
            rubric.name,
            f"The mean label: {rubric.task}",
            rubric.values,
            partial(evenly, rubric.name),
        )
        for rubric in snapshot.rubrics
        if rubric.name not in built_in() and _is_about_runs(rubric)
    ]


def _is_about_runs(rubric: Rubric) -> bool:
    return not {"answer", "sentence"}.isdisjoint(rubric.fields) or (
        "nugget" in rubric.fields and "passage" not in rubric.fields
    )
