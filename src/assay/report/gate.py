"""This module presents a gate's checks, its verdict, and the topics that got worse."""

import shlex
from collections.abc import Iterator
from typing import Any

from assay.data.snapshot import Snapshot
from assay.report.comparison import CHANGED_QUESTIONS
from assay.report.diff import Diff
from assay.report.leaderboard import attribution
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.analysis.diff import diff
from assay.scoring.analysis.gate import MeasureGate, choose_baseline
from assay.scoring.analysis.gate_rules import GateRules
from assay.scoring.scores import Scoring
from assay.wording import call, minute_text, naming_study

MAX_WORST_TOPICS = 5


class Gate(Result):
    """A gate holds the outcomes of its checks, and is true if the run passed them all.

    Attributes:
        verdict: "pass", "worse" than the baseline, "fail" for any other cause, or else "inconclusive".
        worst: The topics that dropped the most from the `baseline` or the `release`, as `Diff` has them.
    """

    def __init__(self, snapshot: Snapshot, scoring: Scoring, rules: GateRules) -> None:
        rules = choose_baseline(scoring, rules)
        self.run, self.baseline, self.release = rules.run, rules.baseline, rules.release
        gates = (MeasureGate(snapshot, scoring, rules, measure) for measure in scoring.measures)
        self._outcomes = [outcome for gate in gates for outcome in gate.outcomes()]
        self.checks = [
            c._replace(check=f"{c.check} ({part})") if part else c for c, _, part in self._outcomes
        ]
        self.passed = all(check.passed for check in self.checks)
        verdicts = {outcome.verdict for outcome in self._outcomes}
        self.verdict = next(name for name in ("worse", "fail", "inconclusive", "pass") if name in verdicts)
        self._drops = [outcome.drop for outcome in self._outcomes if outcome.drop]
        self._diff = None
        if self._drops and not any(drop.pair.is_unpaired for drop in self._drops):
            pair = min(self._drops, key=lambda drop: drop.verdict == "pass").pair  # the first failure, if any
            changes = diff(snapshot, scoring, [pair.measure], pair.second, self.run, MAX_WORST_TOPICS)
            self._diff = Diff(changes)
        self.worst = [change for change in self._diff.changes if change.is_worse] if self._diff else []
        self.notes = [*attribution(scoring), *scoring.cautions, *self._notes(snapshot, rules)]

    def __bool__(self) -> bool:
        return self.passed

    def rows(self) -> list[dict[str, Any]]:
        rows = []
        for outcome in self._outcomes:
            check, drop, part = outcome
            row = check._asdict() | {"verdict": outcome.verdict, "fall": drop and drop.observed}
            row |= {"possible_fall": drop and drop.possible, "more_topics": drop and drop.more_topics}
            row |= {"against": drop.pair.second} if drop else {}
            rows.append(row | ({"facet": part.facet, "facet_value": part.value} if part else {}))
        return rows

    def tables(self) -> list[TextTable]:
        rows = [[c.measure, c.check, "pass" if c.passed else "FAIL", c.detail] for c in self.checks]
        title = f"{self.run} {'passes' if self.passed else 'fails'} the gate"
        title += f": {self.verdict}" if self.verdict in ("worse", "inconclusive") else ""
        tables = [TextTable(["Measure", "Check", "Result", "Detail"], rows, self.notes, title)]
        if self._diff and self.worst:
            tables.append(self._diff.table(self.worst, (), f"The worst changes. {self._diff.summary}"))
        return tables

    def _notes(self, snapshot: Snapshot, rules: GateRules) -> Iterator[str]:
        if any(drop.pair.is_unpaired for drop in self._drops):
            yield f"{CHANGED_QUESTIONS} {call('failures')} shows what fails in each log."
        if self._drops:
            tested = "measure and slice" if any(outcome.slice for outcome in self._outcomes) else "measure"
            yield f"A drop is any change for the worse. Each {tested} has its own one-sided test, at up to 5%."
        version = snapshot.versions.get(self.run)
        if version and version.system:  # the project's code may have changed since
            commit = f", at commit {version.commit}" if version.commit else ""
            yield f"{self.run} was made on {minute_text(version.time)} UTC{commit}."
        if snapshot.release == self.run and not rules.roles:
            yield f"{self.run} is the release, so there is no earlier run to test it against."
        elif rules.baseline and not (snapshot.release or rules.release):
            yield f"No release is pinned, so many small drops in a row would all pass. {call('pin')} pins one."
        elif any(drop.pair.second == snapshot.release and drop.verdict != "pass" for drop in self._drops):
            pin = naming_study(call("pin", self.run), shlex.quote(str(snapshot.db.path)))
            yield f"{snapshot.release} is the release. To accept this run in its place, run {pin}."
