"""These results come from evaluating a study: in full, as a dry run, or to confirm a verdict."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from assay.judges.jobs.dry_run import Forecast, ask_for_prices
from assay.report.findings import Findings
from assay.report.leaderboard import Leaderboard
from assay.report.results import Result
from assay.report.tables import TableRow, TextTable, note_html, notes_text
from assay.report.verdict import Verdict
from assay.wording import call, counted


class Evaluation:
    """An evaluation prints as its verdict and a short leaderboard. Its `results` print in full.

    Attributes:
        failed: The number of items and topics that the judge failed on. Running again retries them.
        medals: The medal table, if topics have reference answers.
        report: The path of the HTML report, if one was asked for.
    """

    def __init__(self, findings: Findings, verdict: Verdict, failed: int, report: Path | None) -> None:
        self._mask, self.failed, self.report = findings.mask, failed, report
        self.verdict = verdict.masked(findings.mask)
        self.leaderboard = Leaderboard(replace(findings.scoring, slices={}))  # only the report shows facets
        self.medals = findings.medals and findings.medals.overall()
        self.results: list[Result] = [self.medals, self.leaderboard] if self.medals else [self.leaderboard]
        for result in self.results:
            result.notes = findings.mask(result.notes)

    def to_pandas(self) -> Any:
        return self.leaderboard.to_pandas()

    def __repr__(self) -> str:
        return "\n".join([f"{self.verdict}\n", *(table.text() for table in self._tables())]).rstrip("\n")

    def _repr_html_(self) -> str:
        return self.verdict._repr_html_() + "".join(table.html() for table in self._tables())

    def _tables(self) -> list[TextTable]:
        brief = self.leaderboard.brief([self.verdict.headline])
        medals = self.medals.tables() if self.medals else []
        brief.notes = [*self._mask(brief.notes), *self.verdict.cautions]
        for table in medals:
            shown = {*brief.notes, *self.leaderboard.notes}
            table.notes = [note for note in table.notes if note not in shown]
        return [brief, *medals]


class Forecasts(Result):
    """`steps` has a forecast for each step that has work to do, and `total` their sum. Drafting is `nuggets`."""

    _header = ("Step", "Items", "Requests", "Prompt tokens", "Reply tokens", "Cost")

    def __init__(self, steps: list[Forecast]) -> None:
        costs = [step.cost for step in steps if step.calls]
        self.steps = steps
        self.total = Forecast(
            "total",
            sum(step.items for step in steps),
            sum(step.calls for step in steps),
            sum(step.prompt_tokens for step in steps),
            sum(step.reply_tokens for step in steps),
            None if None in costs else sum(filter(None, costs)),
            is_estimate=any(step.is_estimate for step in steps),
        )
        self._records = [*steps, self.total]
        self.notes = notes = ["This is a dry run: nothing was sent, and nothing was stored."]
        if self.total.is_estimate:
            notes.append(
                "~ marks an estimate: it depends on the results of an earlier step, such as which passages are "
                "relevant and how many nuggets they hold."
            )
        if self.total.calls:
            notes.append("Tokens are approximate, and leave out reasoning, retries and the server's cache.")
        if self.total.cost is None:
            notes.append(ask_for_prices())

    def rows(self) -> list[dict[str, Any]]:
        return [{name: value for name, value in row.items() if name != "prompt"} for row in super().rows()]

    def _cells(self, step: Forecast) -> TableRow:
        mark, cost = "~" if step.is_estimate else "", None
        if step.cost is not None and step.calls:
            cost = f"{mark}{step.cost:,.{2 if step.cost >= 1 else 4}f}"
        counts = step.items, step.calls, step.prompt_tokens, step.reply_tokens
        return step.rubric, *(f"{mark if count else ''}{count:,}" for count in counts), cost


@dataclass(frozen=True, repr=False)
class Confirmed:
    """A confirmation prints as the verdict or, while items are waiting, as what to do next."""

    verdict: Verdict
    labelled: int  # items that were labelled in this call
    waiting: int  # items in the current round; 0 once nothing is left to check
    failed: int
    sheet: Path | None
    by_model: bool

    def __repr__(self) -> str:
        return notes_text(self._unfinished()) if self.waiting else repr(self.verdict)

    def _repr_html_(self) -> str:
        paragraphs = (f"<p>{note_html(text)}</p>" for text in self._unfinished())
        return "".join(paragraphs) if self.waiting else self.verdict._repr_html_()

    def _unfinished(self) -> list[str]:
        items = counted(self.waiting, "item")
        if self.failed:
            step = f"The model failed on {items}. {call('status')} says why. Run this again to retry them."
        elif self.by_model:
            step = f"The budget is spent. Run this again to continue, with {items} in the next round."
        elif self.sheet:
            add = call("add", labels="FILE", by="NAME")
            step = f"Fill in the {items} of {self.sheet}, add it with {add}, and run this again."
        else:
            step = f"Still to check in this round: {items}. Run this again, or label them in `assay serve STUDY`."
        return [self.verdict.headline, f"Not confirmed yet. {step}"]
