"""A verdict: an opening that a manager can read, a picture of the difference, and the questions that changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import NamedTuple

from assay.report.gaps import Gap, gaps_text
from assay.report.masking import Mask
from assay.report.tables import note_html, notes_text

MOST_WORDS = 60  # in the opening


class Changed(NamedTuple):
    """A question on which the leader and its rival differ."""

    question: str
    what: str  # which run is worse there, and why
    edit: str  # the first statement that changed, with its words marked; empty where the answers are unlike


@dataclass(frozen=True, repr=False)
class Verdict:
    """`winner` is the run that `assay compare` finds better than every other, unless people's labels doubt it."""

    headline: str
    advice: str = ""  # whether to ship
    sureness: str = ""
    step: str = ""  # the one thing to do next
    gaps: Sequence[Gap] = ()  # between the leader and its rival, on each measure that decides
    tally: str = ""  # on how many questions each is better
    changes: Sequence[Changed] = ()
    cautions: Sequence[str] = ()  # on the scores, and shown with those
    winner: str | None = None
    leader: str | None = None  # of the comparison, whether it wins or not
    runner_up: str | None = None
    is_unpaired: bool = False  # the two are logs of different requests

    @property
    def opening(self) -> list[str]:
        """The headline, whether to ship and how sure that is, and the next step."""
        advice = f"{self.advice} {self.sureness}".strip()
        return [line for line in (self.headline, advice, self.step and f"Next: {self.step}") if line]

    def masked(self, mask: Mask) -> "Verdict":
        return replace(
            self,
            headline=mask(self.headline),
            sureness=mask(self.sureness),
            step=mask(self.step),
            changes=[Changed(*mask(list(change))) for change in self.changes],
            cautions=mask(list(self.cautions)),
        )

    def __repr__(self) -> str:
        changes = [
            f"{notes_text([f'- {change.question}'])}\n{notes_text(list(filter(None, change[1:])), indent='  ')}"
            for change in self.changes
        ]
        parts = (
            notes_text(self.opening),
            "\n".join([notes_text([self.tally]), *changes]),
            gaps_text(self.gaps),
        )
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        headline, *rest = map(note_html, [*self.opening, self.tally])
        changes = "".join(
            f"<li>{'<br>'.join(map(note_html, filter(None, one)))}</li>" for one in self.changes
        )
        paragraphs = "".join(f"<p>{text}</p>" for text in rest)
        return (
            f"<p><b>{headline}</b></p>{paragraphs}<ul>{changes}</ul><pre>{escape(gaps_text(self.gaps))}</pre>"
        )
