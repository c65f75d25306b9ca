"""What a verdict's scores leave out, and what would mend that."""

import shlex
from collections.abc import Iterator

import numpy as np

from assay.data.releases import past_runs
from assay.records import LEARNED, Score
from assay.report.findings import Findings
from assay.report.glossary import both_names
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Grid
from assay.scoring.logs import logs_of
from assay.wording import all_of, counted, some

MOST_NAMED = 3
MOST_MEASURES = 2
# These follow an answer's wording, and not its truth.
STYLE_MEASURES = ("Length", "ExactMatch", "TokenF1", "Pourpre")


def named(runs: list[str]) -> str:
    return all_of(runs) if len(runs) <= MOST_NAMED else f"{runs[0]} and {len(runs) - 1:,} other runs"


def coverage(findings: Findings) -> str:
    """Say so where the measure leaves out most of the topics, as `Correct` does if few have a key."""
    grid, total = findings.grid, len(findings.snapshot.topics)
    if grid.is_of_rankings or not 0 < 2 * len(grid.topics) <= total:
        return ""
    return f"{grid.measure} covers only {len(grid.topics):,} of the {total:,} topics."


def left_out(findings: Findings, runs: list[str]) -> Iterator[str]:
    """Say what the scores of these runs leave out, where the leaderboard's own notes do not."""
    grid, total = findings.grid, len(findings.snapshot.topics)
    if unscored := sorted(set(findings.snapshot.runs) - set(grid.scored_runs)):
        yield f"Not compared, having no {grid.measure} score: {some(unscored, MOST_NAMED)}."
    if total < 2 * len(grid.topics) < 2 * total and not grid.is_of_rankings:
        yield f"{grid.measure} covers {len(grid.topics):,} of the {total:,} topics."
    for run in runs:
        if missing := grid.unscored_topics(run):
            yield f"{run} has no score on {missing:,} of {counted(grid.asked_topics(run), 'topic')}."
    if findings.measure.rubric and not isinstance(grid, CorrectedGrid):
        scores = [findings.board.score(run, grid.measure) for run in runs]
        judged, items = sum(score.judged for score in scores), sum(score.total for score in scores)
        if judged < items:
            yield f"Of the {items:,} items behind the scores of {all_of(runs)}, {judged:,} have a label."
    yield from findings.compared.warnings if findings.compared else ()


def beside_the_verdict(findings: Findings, leader: str, rival: str) -> Iterator[str]:
    """Name the runs that a leader with rivals does beat, and the other measures on which either is well ahead."""
    if findings.rivals and (beaten := [run for run in findings.contenders[1:] if run not in findings.rivals]):
        yield f"{leader} is better than {named(beaten)}."
    for run, other in ((rival, leader), (leader, rival)):
        if names := well_ahead_on(findings, run, other)[:MOST_MEASURES]:
            yield f"{run} is well ahead of {other} on {all_of(list(map(both_names, names)))}."


def well_ahead_on(findings: Findings, run: str, other: str) -> list[str]:
    """Return the measures that do not decide, and on which the run is well ahead of the other."""
    board = findings.board
    passed_over = {*STYLE_MEASURES, *(measure.name for measure in findings.scoring.deciding)}
    scores = {name: (board.find(run, name), board.find(other, name)) for name in board.main}
    return [
        name
        for name, (own, others) in scores.items()
        if name not in passed_over and own and others
        if _is_well_ahead(own, others, findings.scoring.grids[name])
    ]


def remedies(findings: Findings) -> Iterator[str]:
    """Say how to get the answers and labels that are missing."""
    snapshot, label_sets = findings.snapshot, findings.scoring.label_sets
    deciding = (label_sets[measure.rubric] for measure in findings.scoring.deciding if measure.rubric)
    label_set = next((found for found in deciding if found.is_by_model and found.failures), None)
    runs = snapshot.systems.keys() - past_runs(snapshot.whole)  # that can still be asked
    if failed_calls := sum(run in runs for run, _ in snapshot.unfinished):
        command = "`assay eval --resume`" if snapshot.has_named_systems else "`assay answer` again"
        yield f"Run {command} for the {counted(failed_calls, 'answer')} that it did not get."
    logged = logs_of(snapshot).topics
    if behind := sorted({run for run, t in snapshot.unasked if run in runs and t not in logged}):
        yield f"Run `assay answer` for the topics that have not been put to {named(behind)}."
    if failed_rows := sum(run not in snapshot.systems for run, _ in snapshot.unfinished):
        yield f"Get answers for the {counted(failed_rows, 'row')} with an error, and add them."
    if label_set:
        failed = counted(len(label_set.failures), "item")
        judge = label_set.source.name.removesuffix(LEARNED) if label_set.source else "local"
        option = "" if judge == "local" else f" --judge {shlex.quote(judge)}"
        yield f"Run `assay eval STUDY{option}` again for the {failed} that the judge failed on."
    elif len(findings.grid.scored_runs) < max(len(findings.grid.runs), 1):
        yield "`assay status STUDY` shows what is not judged, and why."


def _is_well_ahead(score: Score, other: Score, grid: Grid) -> bool:
    """Return whether two scores can be compared, and their intervals do not meet. That only picks what to mention."""
    has_scores = ~np.isnan(grid.values[[grid.runs.index(one.run_id) for one in (score, other)]])
    if (has_scores[0] != has_scores[1]).any() and not grid.is_unpaired(score.run_id, other.run_id):
        return False
    lower, higher = (score, other) if grid.lower_is_better else (other, score)
    return lower.high is not None and higher.low is not None and lower.high < higher.low
