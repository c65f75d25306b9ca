"""A plan, and a gate's verdict."""

import shlex
from collections.abc import Sequence
from typing import Any

from assay.data.snapshot import Snapshot
from assay.report.diff import Diff
from assay.report.leaderboard import attribution
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.analysis.comparison import CHANGED_QUESTIONS
from assay.scoring.analysis.diff import diff
from assay.scoring.analysis.gate import Finding, findings_of, with_baseline
from assay.scoring.analysis.gate_rules import GateRules
from assay.scoring.scores import Scoring
from assay.wording import minute_text

MOST_LISTED = 5  # of the topics that got worse


class Gate(Result):
    """`verdict` is "pass", "worse" than the baseline, "fail" for any other cause, or else "inconclusive".

    `worst` has the topics that fell furthest from the `baseline` or the `release`, as `Diff` has them.
    """

    def __init__(self, snapshot: Snapshot, scoring: Scoring, rules: GateRules) -> None:
        self.run, self.notes = rules.run, attribution(scoring) + scoring.cautions
        rules = with_baseline(scoring, rules)
        self.baseline, self.release = rules.baseline, rules.release
        self._findings = findings = findings_of(snapshot, scoring, rules)
        # Of the first measure that fell, or else of the first.
        falls = sorted((found for found in findings if found.fall), key=lambda found: found.check.passed)
        self._diff = None
        if any(found.fall and found.fall.pair.is_unpaired for found in falls):
            self.notes.append(f"{CHANGED_QUESTIONS} `assay failures` shows what fails in each log.")
        elif falls and falls[0].fall:
            measure, reference = falls[0].check.measure, falls[0].fall.pair.second
            self._diff = Diff(diff(snapshot, scoring, [measure], reference, rules.run, MOST_LISTED))
        self.worst = [change for change in self._diff.changes if change.is_worse] if self._diff else []
        self.checks = [
            found.check._replace(check=f"{found.check.check} ({found.slice})") if found.slice else found.check
            for found in findings
        ]
        self.passed = all(check.passed for check in self.checks)
        verdicts = {finding.verdict for finding in findings}
        self.verdict = next(name for name in ("worse", "fail", "inconclusive", "pass") if name in verdicts)
        if any(finding.fall for finding in findings):
            tested = "measure and slice" if any(found.slice for found in findings) else "measure"
            self.notes.append(
                f"A fall is a change for the worse. Each {tested} is tested by itself, one-sidedly, at up to 5%."
            )
        self.notes += _on_version(snapshot, rules.run) + _on_release(snapshot, rules, findings)

    def __bool__(self) -> bool:
        return self.passed

    def rows(self) -> list[dict[str, Any]]:
        return [
            found.check._asdict()
            | {
                "verdict": found.verdict,
                "fall": found.fall.seen if found.fall else None,
                "possible_fall": found.fall.possible if found.fall else None,
                "more_topics": found.fall.more_topics if found.fall else None,
            }
            | ({"against": found.fall.pair.second} if found.fall else {})
            | ({"facet": found.slice.facet, "facet_value": found.slice.value} if found.slice else {})
            for found in self._findings
        ]

    def tables(self) -> list[TextTable]:
        rows = [[c.measure, c.check, "pass" if c.passed else "FAIL", c.detail] for c in self.checks]
        title = f"{self.run} {'passes' if self.passed else 'fails'} the gate"
        if self.verdict in ("worse", "inconclusive"):
            title += f": {self.verdict}"
        tables = [TextTable(["Measure", "Check", "Result", "Detail"], rows, self.notes, title)]
        if self._diff and self.worst:
            tables.append(self._diff.table(self.worst, f"The worst changes. {self._diff.summary}"))
        return tables


def _on_version(snapshot: Snapshot, run: str) -> list[str]:
    """Say when a project's version was made, since its code may have changed after that."""
    version = snapshot.versions.get(run)
    if not (version and version.system):
        return []
    commit = f", at commit {version.commit}" if version.commit else ""
    return [f"{run} was made on {minute_text(version.time)} UTC{commit}."]


def _on_release(snapshot: Snapshot, rules: GateRules, findings: Sequence[Finding]) -> list[str]:
    """Say what the gate does not hold the run to, or how to accept a fall from the release."""
    pin = f"`assay pin {shlex.join([str(snapshot.db.path), rules.run])}`"
    if snapshot.release == rules.run and not rules.references:
        return [f"{rules.run} is the release, so there is no earlier run to hold it to."]
    if rules.baseline and not (snapshot.release or rules.release):
        return ["No release is pinned, so many small falls in a row would all pass. `assay pin` pins one."]
    fell_from = {found.fall.pair.second for found in findings if found.fall and not found.check.passed}
    if snapshot.release in fell_from:
        return [f"{snapshot.release} is the release. To accept this run in its place, run {pin}."]
    return []
