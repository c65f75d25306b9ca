"""What the job loop asks of a judge."""

from collections.abc import Sequence
from typing import Any, Protocol

from assay.records import Failure, Fields, Label
from assay.rubrics import Rubric


class Judge(Protocol):
    name: str  # its labels are stored under this

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        """All that its labels under `rubric` depend on, as JSON data: its fingerprint is the hash of this.

        Loads no model and calls no server. Raises AssayError for a rubric that the judge cannot apply.
        """

    def batch_size(self, rubric: Rubric) -> int:
        """The most items that it should be given at once."""

    def judge(self, rubric: Rubric, items: Sequence[Fields]) -> list[Label | Failure]:
        """One outcome for each item, in order. Raises AssayError only where no item could succeed."""
