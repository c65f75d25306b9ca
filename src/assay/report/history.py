"""What was added to a study, removed and renamed, and when."""

from collections.abc import Sequence
from typing import Any

from assay.data.store.changes import Change
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.wording import minute_text


class ChangeLog(Result):
    """Oldest first."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self._changes = changes
        self.notes = [
            "`assay undo STUDY` takes back the last that stands, and `assay undo STUDY N` an earlier removal."
            if changes
            else "No change is on record. Those made by assay 0.1.0 are not."
        ]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"number": number, "time": created, "action": operation.action, "subject": operation.subject}
            | {"outcome": operation.outcome, "undone": is_undone}
            for number, operation, is_undone, _, created in self._changes
        ]

    def tables(self) -> list[TextTable]:
        rows = [
            [
                str(number),
                minute_text(created),
                f"{operation.action} {operation.subject}",
                operation.outcome or "It stopped early.",
                "undone" if is_undone else "",
            ]
            for number, operation, is_undone, _, created in self._changes
        ]
        return [TextTable(["#", "When (UTC)", "Change", "Outcome", ""], rows, self.notes)]
