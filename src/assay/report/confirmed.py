"""What `confirm` gives back."""

from dataclasses import dataclass
from pathlib import Path

from assay.report.tables import note_html, notes_text
from assay.report.verdict import Verdict
from assay.wording import counted


@dataclass(frozen=True, repr=False)
class Confirmed:
    """It prints as the verdict; or, while a round waits, as where to label that."""

    verdict: Verdict
    labelled: int  # items, in this call
    waiting: int  # items of the round that is under way; 0 once nothing is left to check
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
            step = f"The model failed on {items}. `assay status STUDY` says why, and the same command tries again."
        elif self.by_model:
            step = f"The budget is spent. The same command goes on, with {items} in the next round."
        elif self.sheet:
            step = (
                f"Fill in the {items} of {self.sheet}, add it with `assay add STUDY --labels FILE --by NAME`, "
                "and run this command again."
            )
        else:
            step = f"Still to check in this round: {items}. Run this command again, or `assay serve STUDY`."
        return [self.verdict.headline, f"Not confirmed yet. {step}"]
