"""Each run's share of the comparisons with each other run."""

from typing import Any

from assay.data.snapshot import LabelSet
from assay.errors import AssayError
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.measures.rating import outcomes, position_notes


class Wins(Result):
    """`scores` has, for two runs that met, the first's score on each topic: 1 for a win and 0.5 for a tie."""

    def __init__(self, label_set: LabelSet, runs: list[str]) -> None:
        self.runs = runs
        self.scores: dict[tuple[str, str], list[float]] = {}
        for (_, first, second), score in outcomes(label_set).items():
            self.scores.setdefault((first, second), []).append(score)
            self.scores.setdefault((second, first), []).append(1 - score)
        if not self.scores:
            raise AssayError("There are no preferences yet. Run `assay judge STUDY preference`.")
        self.notes = [
            "The row's share of wins against the column, with ties as half, and on how many topics.",
            *position_notes(label_set),
        ]

    def share(self, run: str, other: str) -> float | None:
        return sum(scores) / len(scores) if (scores := self.scores.get((run, other))) else None

    def rows(self) -> list[dict[str, Any]]:
        met = ((run, other) for run in self.runs for other in self.runs if (run, other) in self.scores)
        return [
            {"run_id": a, "against": b, "share": self.share(a, b), "topics": len(self.scores[a, b])}
            for a, b in met
        ]

    def tables(self) -> list[TextTable]:
        rows = [
            [
                str(number),
                run,
                *(
                    f"{self.share(run, b):.0%} ({len(self.scores[run, b])})"
                    if (run, b) in self.scores
                    else ""
                    for b in self.runs
                ),
            ]
            for number, run in enumerate(self.runs, 1)
        ]
        return [
            TextTable(["#", "Run", *(str(number) for number in range(1, len(rows) + 1))], rows, self.notes)
        ]
