"""A benchmark's balance, and what its author should look at again."""

from typing import Any

from assay.data.parts import MAX_FACET_VALUES
from assay.data.snapshot import Snapshot
from assay.errors import AssayError
from assay.records import Targets, normalized_facet
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.steps.benchmark.audit import audit
from assay.steps.benchmark.balance import balance
from assay.wording import counted, some


class Audit(Result):
    """`balance` has a row for each value of each facet, and `faults` one for each warning."""

    def __init__(self, snapshot: Snapshot, targets: Targets) -> None:
        topics = list(snapshot.topics.values())
        if not topics:
            raise AssayError("There are no questions to audit. Add them with --topics.")
        answers: dict[str, dict[str, str]] = {}
        for (run, topic), answer in snapshot.answers.items():
            answers.setdefault(topic, {})[run] = answer.text
        self.balance, self.faults = balance(topics, targets), audit(topics, answers)
        self.notes = snapshot.errata_notes + (
            [] if targets.shares else ["Give --targets to see what is still needed."]
        )
        listed = {normalized_facet(share.facet) for share in self.balance}
        if left_out := {
            name: None for topic in topics for name in topic.facets if normalized_facet(name) not in listed
        }:
            self.notes.append(
                f"Not listed, for having over {MAX_FACET_VALUES} values and no target: {some(left_out)}."
            )
        self._size = len(topics)

    def rows(self) -> list[dict[str, Any]]:
        return [{"kind": "balance"} | share._asdict() for share in self.balance] + [
            {"kind": fault.kind, "topics": " ".join(fault.topics), "detail": fault.detail}
            for fault in self.faults
        ]

    def tables(self) -> list[TextTable]:
        columns = 6 if any(share.target is not None for share in self.balance) else 4
        shares = [
            [s.facet, s.value, str(s.questions), f"{s.share:.0%}", *_aim(s.target, s.needed)][:columns]
            for s in self.balance
        ]
        header = ["Facet", "Value", "Questions", "Share", "Target", "Needed"][:columns]
        found = [[", ".join(fault.topics), fault.kind, fault.detail] for fault in self.faults]
        return [
            TextTable(header, shares, self.notes, f"The balance of {counted(self._size, 'question')}"),
            TextTable(["Topics", "Warning", "Detail"], found, (), counted(len(found), "warning")),
        ]


def _aim(target: float | None, needed: int | None) -> list[str]:
    return ["" if target is None else f"{target:.0%}", f"{needed} more" if needed else ""]
