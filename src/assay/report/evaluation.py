"""What `evaluate` gives back."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from assay.report.findings import Findings
from assay.report.leaderboard import Leaderboard
from assay.report.masking import Mask
from assay.report.medals import Medals
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.report.verdict import Verdict


@dataclass(frozen=True, repr=False)
class Evaluation:
    """It prints as the verdict and a short leaderboard. Its `results` print in full."""

    verdict: Verdict
    leaderboard: Leaderboard
    failed: int  # items and topics that the judge failed on; running again retries them
    medals: Medals | None = None  # where topics have keys
    report: Path | None = None  # if one was asked for
    _mask: Mask = field(kw_only=True, compare=False)

    @classmethod
    def of(cls, findings: Findings, verdict: Verdict, failed: int, report: Path | None) -> "Evaluation":
        """The facets are for the report alone."""
        board = Leaderboard(replace(findings.scoring, slices={}))
        mask, medals = findings.mask, findings.medals and findings.medals.overall()
        for result in filter(None, [board, medals]):
            result.notes = mask(result.notes)
        return cls(verdict.masked(mask), board, failed, medals, report, _mask=mask)

    @property
    def results(self) -> list[Result]:
        return [self.medals, self.leaderboard] if self.medals else [self.leaderboard]

    def to_pandas(self) -> Any:
        return self.leaderboard.to_pandas()

    def __repr__(self) -> str:
        return "\n".join([f"{self.verdict}\n", *(table.text() for table in self._tables())]).rstrip("\n")

    def _repr_html_(self) -> str:
        return self.verdict._repr_html_() + "".join(table.html() for table in self._tables())

    def _tables(self) -> list[TextTable]:
        brief = self.leaderboard.brief([self.verdict.headline])
        tables = [replace(brief, notes=[*self._mask(brief.notes), *self.verdict.cautions])]
        for table in self.medals.tables() if self.medals else ():
            shown = {*tables[0].notes, *self.leaderboard.notes}
            tables.append(replace(table, notes=[note for note in table.notes if note not in shown]))
        return tables
