"""A plan, and a gate's verdict."""

from collections.abc import Sequence
from typing import Any

from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.analysis.comparison import ON_DIFFERENT_QUESTIONS
from assay.scoring.analysis.plan import Need
from assay.wording import some


class Plan(Result):
    def __init__(self, needs: Sequence[Need], is_corrected: bool = False) -> None:
        self.needs, self._title = needs, ""
        if is_corrected:
            self._title = (
                "For the scores as corrected by people's labels (--uncorrected plans for the model's own)."
            )
        command = "assay compare --corrected" if is_corrected else "assay compare"
        self.notes = [
            "Either number is enough by itself. 0 means that the goal is met, and a dash that no amount is sure to do.",
            "These are rough. They take the scores so far to be true, and new topics to be labelled as densely.",
            f"To tell two runs apart means a chance of four in five, in `{command}` with all the runs. "
            "With more topics that is a further look, and the plan allows for its stricter level.",
        ]
        if any(need.goal.endswith(ON_DIFFERENT_QUESTIONS) for need in needs):
            self.notes.append("The topics are for the smaller log. The other must grow in proportion.")
        if is_corrected:
            self.notes.append(
                "Draw the labels with `assay sample --run RUN`, or with `--pair A B` for a pair."
            )
            if short := [n.goal for n in needs if n.more_labels is None and n.more_topics]:
                self.notes.insert(
                    0,
                    f"Even with every item labelled, the topics may be too few for: {some(short, 3)}. Add topics.",
                )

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
        header = ["Measure", "Goal", "For", "Width now", "More labels", "More topics"]
        return [TextTable(header, rows, self.notes, self._title)]
