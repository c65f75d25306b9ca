"""What the lead watches while people judge: progress, agreement, and the corrected scores."""

from typing import Any

import numpy as np
from msgspec.structs import asdict

from assay.data.snapshot import Snapshot
from assay.data.store.access import assessors
from assay.data.store.queues import samples
from assay.data.store.responses import efforts, notes
from assay.data.units import unit_of
from assay.report.agreement import FIGURES
from assay.report.leaderboard import Leaderboard
from assay.report.status import Status
from assay.rubrics import Rubric
from assay.scoring.analysis.agreement import Agreed, agreements
from assay.scoring.grid import none_if_nan
from assay.scoring.measures import primary_measure
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.scores import score_study
from assay.scoring.stats.agreement import kappa


def overview(snapshot: Snapshot) -> dict[str, Any]:
    status, done = Status(snapshot), efforts(snapshot.db)
    pairs = [pair for rubric in snapshot.rubrics for pair in agreements(snapshot, rubric).pairs]
    rubrics = [
        rubric
        for rubric in sorted(snapshot.rubrics, key=lambda rubric: rubric.order)
        if snapshot.items(rubric).judgeable() or unit_of(rubric).can_pair(snapshot)
    ]
    unfinished = [rubric for rubric in rubrics if not _is_all_labelled(snapshot, rubric)]
    return {
        "summary": status.summary,
        "rubrics": [rubric.name for rubric in unfinished],
        "finished": [rubric.name for rubric in rubrics if rubric not in unfinished],
        "correctable": [measure.rubric for measure in _correctable(snapshot, unfinished)],
        "notes": sum(1 for _ in notes(snapshot.db)),
        "coverage": status.rows(),
        "assessors": [
            assessor._asdict() | (done[assessor.name]._asdict() if assessor.name in done else {})
            for assessor in assessors(snapshot.db)
        ],
        "agreement": list(map(_agreement, pairs)),
        "scores": [_scores(snapshot, measure.name) for measure in sampled_measures(snapshot)],
    }


def _is_all_labelled(snapshot: Snapshot, rubric: Rubric) -> bool:
    """Return whether people have labelled every text, so that no queue or sample is left to make."""
    items, labelled = snapshot.items(rubric), snapshot.people_by_text(rubric).given
    if not labelled:
        return False
    repeats = unit_of(rubric).repeats(items.digests, labelled)
    return all(key in labelled or key in repeats for key in items.judgeable())


def _agreement(pair: Agreed) -> dict[str, Any]:
    """Return the pair's figures, with the kappa of the shared items as they are beside any estimate for all."""
    names = ("rubric", "first", "second", "items", "agreed", "is_estimate", *FIGURES)
    plain_kappa = none_if_nan(kappa(np.array(pair.confusion, float)))
    return {name: getattr(pair, name) for name in names} | {"plain_kappa": plain_kappa}


def sampled_measures(snapshot: Snapshot) -> list[LinearMeasure]:
    """The primary measure of each rubric that has a sample."""
    return _correctable(snapshot, [r for r in snapshot.rubrics if samples(snapshot.db, r.name)])


def _correctable(snapshot: Snapshot, rubrics: list[Rubric]) -> list[LinearMeasure]:
    measures = [primary_measure(snapshot, rubric) for rubric in rubrics]
    return [measure for measure in measures if isinstance(measure, LinearMeasure)]


def _scores(snapshot: Snapshot, measure: str) -> dict[str, Any]:
    board = Leaderboard(score_study(snapshot, [measure], corrected=True), these_topics=True)
    return {"measure": measure, "runs": [asdict(score) for score in board.scores if score.value is not None]}
