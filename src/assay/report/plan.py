"""A plan shows how many more labels or topics each goal needs."""

from collections.abc import Sequence

from assay.report.results import Result
from assay.report.tables import TableRow
from assay.scoring.analysis.plan import ON_DIFFERENT_QUESTIONS, Need
from assay.wording import argument, call, either, some


class Plan(Result):
    """`needs` has a row for each goal, with the `more_labels` or `more_topics` that would reach it."""

    _header = ("Measure", "Goal", "For", "Width now", "More labels", "More topics")

    def __init__(self, needs: Sequence[Need], is_corrected: bool = False) -> None:
        self.needs = self._records = needs
        compare = call("compare", corrected=True) if is_corrected else call("compare")
        self.notes = notes = [
            "Either number is enough by itself. 0 means that the goal is met, and a dash that no amount is sure to.",
            "These estimates are rough. They assume that the scores so far are the true ones, and that new topics "
            "are labelled as densely.",
            f"To tell two runs apart means with 80% power, in {compare} with all the runs. "
            "A comparison on more topics is a further look, and the plan allows for its stricter level.",
        ]
        if any(need.goal.endswith(ON_DIFFERENT_QUESTIONS) for need in needs):
            notes.append("The topics are for the smaller log. The other must grow in proportion.")
        if is_corrected:
            option = either(shell="--uncorrected", python="`corrected=False`")
            self.summary = f"For the scores as corrected by people's labels ({option} plans for the model's)."
            sample, pair = call("sample", runs="RUN"), argument("pair", ("A", "B"))
            notes.append(f"Draw the labels with {sample}, or with {pair} for a pair.")
            goals = some((need.goal for need in needs if need.more_labels is None and need.more_topics), 3)
            if goals:
                notes.insert(
                    0, f"Even with every item labelled, the topics may be too few for: {goals}. Add topics."
                )

    def _cells(self, need: Need) -> TableRow:
        return need.measure, need.goal, need.interval, f"{need.width:.3f}", need.more_labels, need.more_topics
