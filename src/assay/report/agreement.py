"""How far judges agree, which way they lean, and the disagreements to read."""

from collections.abc import Sequence
from textwrap import shorten
from typing import Any

from assay.data.items import Items
from assay.data.snapshot import Snapshot
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.rubrics import Rubric
from assay.scoring.analysis.agreement import Agreed, Disagreement, agreements
from assay.text.formatting import number_text

MOST_IN_DETAIL = 6  # pairs of judges
FIGURES = {
    "exact": "Exact",
    "kappa": "Kappa",
    "weighted_kappa": "Weighted",
    "alpha": "Alpha",
    "tau_runs": "Tau, runs",
    "tau_topics": "Tau, topics",
}


class Agreement(Result):
    """`pairs` has the figures for each two judges that share items; `alpha`, by rubric, those for all at once."""

    def __init__(self, snapshot: Snapshot, rubrics: Sequence[Rubric], names: Sequence[str] = ()) -> None:
        found = {rubric.name: agreements(snapshot, rubric, names) for rubric in rubrics}
        self.pairs = [pair for agreed in found.values() for pair in agreed.pairs]
        self.alpha = {name: agreed.alpha for name, agreed in found.items() if agreed.alpha is not None}
        self.notes = [
            *(leaning(pair, snapshot.rubric(pair.rubric)) for pair in self.pairs[:MOST_IN_DETAIL]),
            *(
                f"Krippendorff's alpha over all judges of {name}: {alpha:.2f}."
                for name, alpha in self.alpha.items()
            ),
            *(note for agreed in found.values() for note in agreed.notes[: 2 * MOST_IN_DETAIL]),
            "Weighted kappa is quadratic, and alpha ordinal. Tau is on the primary measure, over the shared items "
            "as they are.",
        ]
        self._details = [
            table
            for pair in self.pairs[:MOST_IN_DETAIL]
            for table in _details(snapshot, pair, found[pair.rubric].scale)
        ]

    def rows(self) -> list[dict[str, Any]]:
        return [pair._asdict() | {"worst": list(map(_as_row, pair.worst))} for pair in self.pairs]

    def tables(self) -> list[TextTable]:
        header = ["Rubric", "First", "Second", "Agreed", "Figures for", *FIGURES.values()]
        rows = [
            [
                p.rubric,
                p.first,
                p.second,
                f"{p.agreed:,} of {p.items:,}",
                "all items" if p.is_estimate else "these",
                *(number_text(getattr(p, name), 2) for name in FIGURES),
            ]
            for p in self.pairs
        ]
        notes = list(self.notes)
        if len(rows) > MOST_IN_DETAIL:
            notes.append("Name two judges with --by for the details of the other pairs.")
        return [TextTable(header, rows, notes), *self._details]


def _as_row(found: Disagreement) -> dict[str, Any]:
    return found.key._asdict() | {"labels": [found.first.label.value, found.second.label.value]}


def leaning(pair: Agreed, rubric: Rubric) -> str:
    kinder = -1 if rubric.lower_is_better else 1
    lean = f"leans neither way from {pair.second}"
    if pair.lean is not None and pair.lean_margin is not None and abs(pair.lean) > pair.lean_margin:
        lean = f"is {'more generous' if kinder * pair.lean > 0 else 'stricter'} than {pair.second}"
    text = f"On {pair.rubric}, {pair.first} {lean} ({_with_margin(pair.lean, pair.lean_margin)} a label)"
    if pair.length_lean is None or pair.length_margin is None:
        return text + "."
    way = "shows no clear taste for length"
    if abs(pair.length_lean) > pair.length_margin:
        way = f"favours {'long' if kinder * pair.length_lean > 0 else 'short'} answers"
    return f"{text}, and {way} ({_with_margin(pair.length_lean, pair.length_margin)} for twice the length)."


def _with_margin(value: float | None, margin: float | None) -> str:
    return f"{value or 0:+.2f}" + ("" if margin is None else f" ± {margin:.2f}")


def _details(snapshot: Snapshot, pair: Agreed, scale: list[int]) -> list[TextTable]:
    rubric = snapshot.rubric(pair.rubric)
    names = [f"{label} {rubric.label_names.get(label, 'off the scale')}" for label in scale]
    counts = [
        [name, *(f"{count:,}" for count in row)] for name, row in zip(names, pair.confusion, strict=True)
    ]
    items = Items.of(rubric, snapshot, [found.key for found in pair.worst])
    claim, worst = rubric.judged_field, []
    for key, first, second in pair.worst:
        texts = items[key].fields[claim], first.label.evidence or first.label.reason
        shown = [shorten(str(text or ""), 90, placeholder="…") for text in texts]
        worst.append(
            [key.topic, key.run or key.passage, f"{first.label.value}", f"{second.label.value}", *shown]
        )
    header = ["Topic", "Run or passage", "First", "Second", claim.title(), "The first's evidence"]
    return [
        TextTable(["", *names], counts, (), f"{pair.rubric}: {pair.first} down, {pair.second} across"),
        *([TextTable(header, worst, (), "Their worst disagreements")] if worst else []),
    ]
