"""A verdict in plain words: who is best, how sure that is, why the runner-up lost, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from assay.report.tables import note_html, notes_text


class Point(NamedTuple):
    title: str
    sentences: list[str]


@dataclass(frozen=True, repr=False)
class Verdict:
    """`winner` is the run that `assay compare` finds better than every other, unless people's labels doubt it."""

    headline: str
    points: Sequence[Point] = ()
    steps: Sequence[str] = ()  # what to do next
    terms: Sequence[str] = ()  # what the measure is, and what the words mean
    winner: str | None = None
    leader: str | None = None  # of the comparison, whether it wins or not
    runner_up: str | None = None

    def __repr__(self) -> str:
        steps = ["What next:", *(f"- {step}" for step in self.steps)] if self.steps else []
        parts = ([self.headline], [*self._point_texts(), *steps], [" ".join(self.terms)])
        return "\n\n".join(filter(None, map(notes_text, parts)))

    def _repr_html_(self) -> str:
        rest = [*self._point_texts(), *self.steps, " ".join(self.terms)]
        return f"<p><b>{note_html(self.headline)}</b></p>" + "".join(
            f"<p>{note_html(text)}</p>" for text in rest
        )

    def _point_texts(self) -> list[str]:
        return [f"{point.title}: {' '.join(point.sentences)}" for point in self.points]
