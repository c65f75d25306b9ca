"""What people's labels make of a model's scores."""

from collections.abc import Iterator
from typing import NamedTuple

from assay.data.snapshot import PEOPLE, Snapshot
from assay.report.comparison import Comparison
from assay.report.leaderboard import Leaderboard, score_text
from assay.report.overview import sampled_measures
from assay.report.tables import TextTable
from assay.scoring.analysis.comparison import compare
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.scores import Scoring, score_study


class Correction(NamedTuple):
    measure: LinearMeasure
    table: TextTable
    comparison: Comparison | None  # None with fewer than two runs


def corrections(snapshot: Snapshot, scoring: Scoring) -> Iterator[Correction]:
    """For each rubric with a sample that people have begun to label: of the headline, or else its primary measure."""
    headline = scoring.measures[0]
    for measure in sampled_measures(snapshot):
        if snapshot.label_set(snapshot.rubric(measure.rubric), PEOPLE).source:
            if isinstance(headline, LinearMeasure) and headline.rubric == measure.rubric:
                measure = headline
            shown = scoring.label_sets.get(measure.rubric)
            by = shown.source.name if shown and shown.source and shown.is_by_model else None
            yield _correction(snapshot, measure, by)


def by_people_alone(snapshot: Snapshot, measure: str) -> Comparison | None:
    """Compare the runs on the items that people labelled, however those were chosen.

    This can only withhold a model's verdict. Allowing for the items that they left would silence their objection.
    """
    grid = score_study(snapshot, [measure], by=PEOPLE).grids[measure]
    return Comparison(compare(grid, allow_for_missing=False), ()) if len(grid.scored_runs) > 1 else None


def _correction(snapshot: Snapshot, measure: LinearMeasure, by: str | None) -> Correction:
    scoring = score_study(snapshot, [measure.name], by=by, corrected=True)
    grid, plain = scoring.grids[measure.name], Leaderboard(score_study(snapshot, [measure.name], by=by))
    like, these = Leaderboard(scoring), Leaderboard(scoring, these_topics=True)
    rows = [
        [run, *(score_text(board.find(run, measure.name)) for board in (plain, like, these))]
        for run in like.runs
    ]
    header = [
        "Run",
        f"{measure.name} by {plain.sources[measure.rubric]}",
        "Corrected, for topics like these",
        "For exactly these topics",
    ]
    comparison = Comparison(compare(grid, looks=snapshot.looks), ()) if len(grid.scored_runs) > 1 else None
    title = comparison.summary if comparison else ""
    return Correction(measure, TextTable(header, rows, [*like.attribution(), *like.notes], title), comparison)
