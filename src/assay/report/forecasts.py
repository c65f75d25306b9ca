"""What the dry run of an evaluation gives back."""

from dataclasses import dataclass

from assay.judges.jobs.dry_run import Forecast, ask_for_prices
from assay.report.results import Result
from assay.report.tables import TextTable


@dataclass(repr=False)
class Forecasts(Result):
    """It holds a forecast for each step that has work to do, in order. Drafting is the step `nuggets`."""

    steps: list[Forecast]

    @property
    def total(self) -> Forecast:
        steps = self.steps
        costs = [step.cost for step in steps if step.calls]
        return Forecast(
            "total",
            sum(step.items for step in steps),
            sum(step.calls for step in steps),
            sum(step.prompt_tokens for step in steps),
            sum(step.reply_tokens for step in steps),
            None if None in costs else sum(filter(None, costs)),
            is_estimate=any(step.is_estimate for step in steps),
        )

    def rows(self) -> list[dict[str, object]]:
        return [
            {name: value for name, value in step._asdict().items() if name != "prompt"}
            for step in (*self.steps, self.total)
        ]

    def tables(self) -> list[TextTable]:
        total = self.total
        notes = ["This is a dry run: nothing was sent, and nothing was stored."]
        if total.is_estimate:
            notes.append(
                "~ marks an estimate: it depends on what an earlier step gives, such as which passages are "
                "relevant and how many nuggets they hold."
            )
        if total.calls:
            notes.append("Tokens are approximate, and leave out reasoning, retries and the server's cache.")
        if total.cost is None:
            notes.append(ask_for_prices())
        header = ["Step", "Items", "Requests", "Prompt tokens", "Reply tokens", "Cost"]
        return [TextTable(header, [_cells(step) for step in (*self.steps, total)], notes)]


def _cells(step: Forecast) -> list[str]:
    mark = "~" if step.is_estimate else ""
    counts = (step.items, step.calls, step.prompt_tokens, step.reply_tokens)
    cost = (
        "–" if step.cost is None or not step.calls else f"{mark}{step.cost:,.{2 if step.cost >= 1 else 4}f}"
    )
    return [step.rubric, *(f"{mark if count else ''}{count:,}" for count in counts), cost]
