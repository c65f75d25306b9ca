"""The overview shows a study's lead the assessors' progress, their agreement, and the corrected scores."""

from typing import Any

import numpy as np
from msgspec.structs import asdict

from assay.data.snapshot import Snapshot
from assay.data.store.access import assessors
from assay.data.store.responses import efforts, notes
from assay.data.units import unit_of
from assay.report.agreement import STATISTICS
from assay.report.leaderboard import Leaderboard
from assay.report.status import Status
from assay.rubrics import Rubric
from assay.scoring.analysis.agreement import PairAgreement, rubric_agreement
from assay.scoring.analysis.verdict import correctable_measures, sampled_measures
from assay.scoring.grid import none_if_nan
from assay.scoring.scores import score_study
from assay.scoring.stats.agreement import kappa


def overview(snapshot: Snapshot) -> dict[str, Any]:
    status, done = Status(snapshot), {name: effort._asdict() for name, effort in efforts(snapshot.db).items()}
    ordered = sorted(snapshot.rubrics, key=lambda rubric: rubric.order)
    rubrics = [r for r in ordered if snapshot.items(r).judgeable() or unit_of(r).can_pair(snapshot)]
    unfinished = [rubric for rubric in rubrics if not _is_all_labelled(snapshot, rubric)]
    return {
        "summary": status.summary,
        "rubrics": [rubric.name for rubric in unfinished],
        "finished": [rubric.name for rubric in rubrics if rubric not in unfinished],
        "correctable": [measure.rubric for measure in correctable_measures(snapshot, unfinished)],
        "notes": sum(1 for _ in notes(snapshot.db)),
        "coverage": status.rows(),
        "assessors": [
            assessor._asdict() | done.get(assessor.name, {}) for assessor in assessors(snapshot.db)
        ],
        "agreement": [
            _agreement(pair) for r in snapshot.rubrics for pair in rubric_agreement(snapshot, r).pairs
        ],
        "scores": [_corrected_scores(snapshot, measure.name) for measure in sampled_measures(snapshot)],
    }


def _is_all_labelled(snapshot: Snapshot, rubric: Rubric) -> bool:
    """Return whether people have labelled every text, so that no queue or sample is left to make."""
    items, labelled = snapshot.items(rubric), snapshot.people_by_text(rubric).given
    if not labelled:
        return False
    repeats = unit_of(rubric).repeats(items.digests, labelled)
    return all(key in labelled or key in repeats for key in items.judgeable())


def _agreement(pair: PairAgreement) -> dict[str, Any]:
    """Return the pair's statistics, and also the kappa of the shared items without sampling weights."""
    names = ("rubric", "first", "second", "items", "agreed", "is_estimate", *STATISTICS)
    plain_kappa = none_if_nan(kappa(np.array(pair.confusion, float)))
    return {name: getattr(pair, name) for name in names} | {"plain_kappa": plain_kappa}


def _corrected_scores(snapshot: Snapshot, measure: str) -> dict[str, Any]:
    board = Leaderboard(score_study(snapshot, [measure], corrected=True), these_topics=True)
    return {"measure": measure, "runs": [asdict(score) for score in board.scores if score.value is not None]}
