"""These results show how far judges agree with each other, and a learned judge with people."""

from collections.abc import Iterator, Sequence
from textwrap import shorten
from typing import Any

from assay.data.items import Items
from assay.data.snapshot import Snapshot
from assay.report.results import Result
from assay.report.tables import TableRow, TextTable
from assay.rubrics import Rubric
from assay.scoring.analysis.agreement import PairAgreement, rubric_agreement
from assay.steps.learn import LearningResult
from assay.text.formatting import number_text
from assay.wording import argument, call, counted

MAX_PAIRS_IN_DETAIL = 6
STATISTICS = {
    "exact": "Exact",
    "kappa": "Kappa",
    "weighted_kappa": "Weighted",
    "alpha": "Alpha",
    "tau_runs": "Tau, runs",
    "tau_topics": "Tau, topics",
}


class Agreement(Result):
    """`pairs` has the statistics of every two judges that share items, and `alpha` those of all judges by rubric."""

    _header = ("Rubric", "First", "Second", "Agreed", "Figures for", *STATISTICS.values())

    def __init__(self, snapshot: Snapshot, rubrics: Sequence[Rubric], names: Sequence[str] = ()) -> None:
        found = {rubric.name: rubric_agreement(snapshot, rubric, names) for rubric in rubrics}
        self.pairs = self._records = [pair for one in found.values() for pair in one.pairs]
        self.alpha = {name: one.alpha for name, one in found.items() if one.alpha is not None}
        detailed = self.pairs[:MAX_PAIRS_IN_DETAIL]
        self._details = [t for pair in detailed for t in _details(snapshot, pair, found[pair.rubric].scale)]
        self.notes = notes = [
            *(_bias_text(pair, snapshot.rubric(pair.rubric)) for pair in detailed),
            *(f"Krippendorff's alpha over all judges of {name}: {a:.2f}." for name, a in self.alpha.items()),
            *(note for one in found.values() for note in one.notes[: 2 * MAX_PAIRS_IN_DETAIL]),
            "Weighted kappa is quadratic, and alpha is ordinal. Tau is on the primary measure, over the shared items.",
        ]
        if len(detailed) < len(self.pairs):
            notes.append(f"Name two judges with {argument('by')} for the details of the other pairs.")

    def rows(self) -> list[dict[str, Any]]:
        rows = super().rows()
        for row in rows:
            worst = ((key, [first.label.value, second.label.value]) for key, first, second in row["worst"])
            row["worst"] = [key._asdict() | {"labels": labels} for key, labels in worst]
        return rows

    def tables(self) -> list[TextTable]:
        return [*super().tables(), *self._details]

    def _cells(self, pair: PairAgreement) -> TableRow:
        agreed, scope = f"{pair.agreed:,} of {pair.items:,}", "all items" if pair.is_estimate else "these"
        statistics = (number_text(getattr(pair, name), 2) for name in STATISTICS)
        return pair.rubric, pair.first, pair.second, agreed, scope, *statistics


class Learned(Result):
    """`stored` says whether `judge` now has labels. `before` and `after` have `exact` and `kappa`, or are None."""

    def __init__(self, lesson: LearningResult) -> None:
        self._lesson, gain = lesson, lesson.gain
        self.judge, self.stored, self.labels = lesson.judge, not lesson.doubt, lesson.basis.labels
        self.before = gain.before if gain else None
        self.after = gain.after if gain else None
        self.notes = list(self._notes())
        self.summary = f"{lesson.rubric}: {self.judge} has learned from {lesson.basis}."
        if lesson.doubt:
            self.summary = f"{lesson.rubric}: declined to learn from {lesson.basis}, as {lesson.doubt}."

    def rows(self) -> list[dict[str, Any]]:
        row: dict[str, Any] = {"rubric": self._lesson.rubric, "judge": self.judge}
        row |= {"stored": self.stored, "labels": self.labels}
        for name in ("exact", "kappa"):
            row[f"{name}_before"] = getattr(self.before, name, None)
            row[f"{name}_after"] = getattr(self.after, name, None)
        return [row | {"declined": self._lesson.doubt or None}]

    def tables(self) -> list[TextTable]:
        judges = (self._lesson.basis.learned_from or "", self.before), (self.judge, self.after)
        rows = [[name, *(number_text(value, 2) for value in values)] for name, values in judges if values]
        rows = rows or [[self.judge, "–", "–"]]
        return [TextTable(["Judge", "Exact", "Kappa"], rows, self.notes, self.summary)]

    def _notes(self) -> Iterator[str]:
        lesson, base = self._lesson, self._lesson.basis.learned_from
        if lesson.gain:
            yield "Agreement with people is cross-validated: no fit saw a label of the answer that it judged."
        if lesson.doubt:
            yield f"Nothing is stored. More labels may help, and {call('score', corrected=True)} can still use these."
            return
        in_use = f"Scores can now use {self.judge}, and {call('evaluate')} keeps it up to date."
        if not base:
            yield in_use
            return
        yield f"It changes {counted(lesson.changed, 'label')}. {in_use} {argument('by', base)} gives the old labels."
        labelled, topics = lesson.basis.topics
        if labelled < topics:
            yield f"Expect less on the {counted(topics - labelled, 'topic')} that people have not labelled."


def _bias_text(pair: PairAgreement, rubric: Rubric) -> str:
    """Say whether the first judge is more generous than the second, and whether it favours long answers."""

    def described(bias: float, margin: float | None, phrases: tuple[str, str, str]) -> str:
        neither, for_positive, for_negative = phrases
        if margin is None:
            return f"{neither} ({bias:+.2f}"
        clear = for_positive if (bias > 0) != rubric.lower_is_better else for_negative
        return f"{clear if abs(bias) > margin else neither} ({bias:+.2f} ± {margin:.2f}"

    other = pair.second
    leniency = f"is about as strict as {other}", f"is more generous than {other}", f"is stricter than {other}"
    text = f"On {pair.rubric}, {pair.first} {described(pair.lean or 0, pair.lean_margin, leniency)} a label)"
    if pair.length_lean is None or pair.length_margin is None:
        return f"{text}."
    by_length = "shows no clear length bias", "favours long answers", "favours short answers"
    return f"{text}, and {described(pair.length_lean, pair.length_margin, by_length)} for twice the length)."


def _details(snapshot: Snapshot, pair: PairAgreement, scale: list[int]) -> Iterator[TextTable]:
    """Yield the pair's confusion matrix, and a table of its worst disagreements if it has any."""
    rubric = snapshot.rubric(pair.rubric)
    names = [f"{label} {rubric.label_names.get(label, 'off the scale')}" for label in scale]
    counts: list[TableRow] = [[name, *row] for name, row in zip(names, pair.confusion, strict=True)]
    yield TextTable(["", *names], counts, (), f"{pair.rubric}: {pair.first} down, {pair.second} across")
    items, rows = Items.of(rubric, snapshot, [found.key for found in pair.worst]), list[TableRow]()
    for key, first, second in pair.worst:
        texts = items[key].fields[rubric.judged_field], first.label.evidence or first.label.reason
        shown = (shorten(str(text or ""), 90, placeholder="…") for text in texts)
        rows.append([key.topic, key.run or key.passage, first.label.value, second.label.value, *shown])
    if rows:
        field = rubric.judged_field.title()
        header = ["Topic", "Run or passage", "First", "Second", field, "The first's evidence"]
        yield TextTable(header, rows, (), "Their worst disagreements")
