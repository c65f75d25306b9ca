"""Checks for a user's CI. What is not known fails: a gap in the labels can never make a run pass."""

import math
from typing import NamedTuple

from assay.analysis.comparison import compare
from assay.errors import AssayError, check_runs, counted, some
from assay.measures.corrected import CorrectedGrid
from assay.measures.grid import Grid, Measure
from assay.measures.scoring import Scoring
from assay.snapshot import Snapshot


class Check(NamedTuple):
    measure: str
    check: str
    passed: bool
    detail: str


class Rules(NamedTuple):
    run: str
    baseline: str | None
    floor: float | None
    allow_missing_text: bool


def checks(study: Snapshot, scoring: Scoring, rules: Rules) -> list[Check]:
    if rules.baseline is None and rules.floor is None:
        raise AssayError("A gate needs something to hold the run to. Give --baseline, --floor or both.")
    if rules.floor is not None and (len(scoring.measures) > 1 or math.isnan(rules.floor)):
        raise AssayError("A floor is one number for one measure. Run the gate once for each.")
    return [check for measure in scoring.measures for check in _checks(study, scoring, measure, rules)]


def _checks(study: Snapshot, scoring: Scoring, measure: Measure, rules: Rules) -> list[Check]:
    grid, runs = scoring.grids[measure.name], [rules.run, *filter(None, [rules.baseline])]
    check_runs(runs, grid.runs, f"a {grid.measure} score")
    values = {score.run_id: score.value for score in grid.mean_scores()}
    gaps = _gaps(study, scoring, measure, grid, runs, rules.allow_missing_text)
    gaps += [f"{run} has no score" for run in runs if values[run] is None]
    found = [Check(measure.name, "labels", not gaps, "; ".join(gaps) or "nothing is missing")]
    if (value := values[rules.run]) is None or None in map(values.get, runs):
        return found
    if rules.floor is not None:
        is_within = value <= rules.floor if grid.lower_is_better else value >= rules.floor
        limit = "ceiling" if grid.lower_is_better else "floor"
        found.append(Check(measure.name, limit, is_within, f"{value:.3f}, against {rules.floor:g}"))
    if rules.baseline:
        compared = compare(grid, [(rules.run, rules.baseline)])
        (pair,) = compared.pairs
        detail = f"{value:.3f}, against {values[rules.baseline]:.3f} for {rules.baseline}; p = {pair.p:.4f}"
        can_fail = compared.can_tell and pair.wins + pair.ties + pair.losses > 5
        detail += "" if can_fail else "; too few topics for any fall to be significant"
        found.append(Check(measure.name, "baseline", can_fail and pair.better != rules.baseline, detail))
    return found


def _gaps(
    study: Snapshot, scoring: Scoring, measure: Measure, grid: Grid, runs: list[str], allow_missing_text: bool
) -> list[str]:
    gaps = [
        f"{run} has topics that `assay answer` did not finish"
        for run in runs
        if any(r == run for r, _ in study.unfinished)
    ]
    if measure.rubric is None:
        return gaps
    labelling = scoring.labellings[measure.rubric]
    if isinstance(grid, CorrectedGrid):
        rows = [grid.runs.index(run) for run in runs]
        missing, no_text = (
            int(grid.waiting[rows].sum() + grid.found.unreached[rows].sum()),
            int(grid.total[rows].sum() - grid.usable[rows].sum()),
        )
    else:
        ranked = {
            (topic, p)
            for (run, topic), ranking in study.rankings.items()
            if run in runs
            for p in ranking.passages
        }
        lacking = [
            key
            for key in study.items(labelling.rubric)
            if key not in labelling.labels
            if key.run in runs
            or (not key.run and labelling.was_judged_here and (key.topic, key.passage) in ranked)
        ]
        missing = sum(key not in study.items(labelling.rubric).no_text for key in lacking)
        no_text = len(lacking) - missing
    gaps += [f"{counted(missing, 'item')} failed or unlabelled"] if missing else []
    if no_text and not allow_missing_text:
        gaps.append(f"{counted(no_text, 'item')} with no passage text (--allow-missing-text accepts those)")
    if measure.rubric == "assignment" and (without := study.topics.keys() - study.nuggets.keys()):
        gaps.append(f"no nuggets for {some(sorted(without), 3)}")
    return gaps
