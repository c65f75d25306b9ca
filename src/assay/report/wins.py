"""This module presents each run's share of the pairwise preferences against each other run."""

from itertools import permutations
from typing import Any

from assay.data.snapshot import LabelSet
from assay.errors import AssayError
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.measures.rating import outcomes, position_notes
from assay.wording import call


class Wins(Result):
    """`scores` has, for each two runs that met, the first run's score on each topic: 1 for a win, 0.5 for a tie."""

    def __init__(self, label_set: LabelSet, runs: list[str]) -> None:
        self.runs = runs
        self.scores: dict[tuple[str, str], list[float]] = {}
        for (_, first, second), score in outcomes(label_set).items():
            self.scores.setdefault((first, second), []).append(score)
            self.scores.setdefault((second, first), []).append(1 - score)
        if not self.scores:
            raise AssayError(f"There are no preferences yet. Run {call('judge', 'preference')}.")
        legend = "A cell has the row's share of wins against the column (ties count half), and the topics."
        self.notes = [legend, *position_notes(label_set)]

    def share(self, run: str, other: str) -> float | None:
        scores = self.scores.get((run, other))
        return sum(scores) / len(scores) if scores else None

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "run_id": run,
                "against": other,
                "share": self.share(run, other),
                "topics": len(self.scores[run, other]),
            }
            for run, other in permutations(self.runs, 2)
            if (run, other) in self.scores
        ]

    def tables(self) -> list[TextTable]:
        cells = {pair: f"{self.share(*pair):.0%} ({len(scores)})" for pair, scores in self.scores.items()}
        numbers = {run: str(number) for number, run in enumerate(self.runs, 1)}
        rows = [[n, run, *(cells.get((run, other), "") for other in numbers)] for run, n in numbers.items()]
        return [TextTable(["#", "Run", *numbers.values()], rows, self.notes)]
