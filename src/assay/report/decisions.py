"""A plan, and a gate's verdict."""

from collections.abc import Sequence
from typing import Any

from assay.analysis.gate import Check
from assay.analysis.plan import Need
from assay.report.results import Result
from assay.report.tables import TextTable


class Plan(Result):
    def __init__(self, needs: Sequence[Need]) -> None:
        self.needs = needs
        self.notes = [
            "Either number is enough by itself; a dash means that no amount of that would do.",
            "These are rough. They take the scores so far to be true, and new topics to be labelled as densely.",
            "To tell two runs apart means a chance of four in five, in a test of that pair alone.",
        ]

    def rows(self) -> list[dict[str, Any]]:
        return [need._asdict() for need in self.needs]

    def tables(self) -> list[TextTable]:
        rows = [
            [
                n.measure,
                n.goal,
                n.interval,
                f"{n.width:.3f}",
                *("–" if more is None else f"{more:,}" for more in (n.more_labels, n.more_topics)),
            ]
            for n in self.needs
        ]
        return [
            TextTable(["Measure", "Goal", "For", "Width now", "More labels", "More topics"], rows, self.notes)
        ]


class Gate(Result):
    def __init__(self, run: str, checks: Sequence[Check], notes: Sequence[str]) -> None:
        self.run, self.checks, self.notes = run, checks, notes
        self.passed = all(check.passed for check in checks)

    def __bool__(self) -> bool:
        return self.passed

    def rows(self) -> list[dict[str, Any]]:
        return [check._asdict() for check in self.checks]

    def tables(self) -> list[TextTable]:
        rows = [[c.measure, c.check, "pass" if c.passed else "FAIL", c.detail] for c in self.checks]
        title = f"{self.run} {'passes' if self.passed else 'fails'} the gate"
        return [TextTable(["Measure", "Check", "Result", "Detail"], rows, self.notes, title)]
