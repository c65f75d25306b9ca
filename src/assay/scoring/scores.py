"""This module scores a study: it holds all runs to one source of labels for each rubric, and computes the grids."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from assay.data.parts import Part, Slice, slices_of
from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.data.store.queues import samples
from assay.errors import AssayError
from assay.scoring import notes
from assay.scoring.checked_labels import CheckedLabels, checked_by, checked_labels
from assay.scoring.corrected import corrected_grid
from assay.scoring.grid import Grid, Measure
from assay.scoring.judge_uncertainty import JudgeUncertainty
from assay.scoring.measures import deciding_among, default_measures, find_measure, no_verdict_note
from assay.scoring.measures.answer_text import PASTED, pasting_runs
from assay.scoring.measures.expectations import Expectation
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.measures.nuggets import NUGGET_F
from assay.scoring.measures.references import CLAIM_F1
from assay.scoring.missing import missing_from
from assay.scoring.overfitting import overfitting_notes
from assay.scoring.probabilities import by_probabilities
from assay.wording import argument, some

_NUGGET_MEASURES = {"NuggetF", "V_strict", "V", "A_strict", "A", "W_strict", "W"}
_RUBRICS_USING_DRAFTS = {"assignment", "declining", "grade"}


@dataclass
class Scoring:
    """A scoring holds a study's grids, with the labels behind them and the notes on them."""

    measures: list[Measure]
    is_default: bool  # the user named no measure
    deciding: list[Measure]  # the measures that the verdict rests on
    by: str | None  # whose labels the user asked for
    questions: Mapping[str, str]  # by topic
    label_sets: dict[str, LabelSet]  # by rubric
    judges: dict[str, str] = field(default_factory=dict)  # by rubric, a phrase for whose labels those are
    checked: dict[str, CheckedLabels] = field(default_factory=dict)  # by rubric, where verdicts were checked
    corrected: set[str] = field(default_factory=set)  # the rubrics on which a sample corrects the model
    grids: dict[str, Grid] = field(default_factory=dict)  # by measure; Length is added to those of answers
    slices: dict[Slice, dict[str, Grid]] = field(default_factory=dict)  # the grids for each value of a facet
    pasting: set[str] = field(default_factory=set)  # the runs that rank last for pasting their passages
    notes: list[str] = field(default_factory=list)
    label_notes: dict[str, list[str]] = field(default_factory=dict)  # by rubric, the notes on its labels
    cautions: list[str] = field(default_factory=list)  # the notes on the choice of topics, and on nuggets

    @property
    def has_verdict(self) -> bool:
        """Return whether runs are ranked, which takes labels, the user's checks, or a measure that the user named."""
        return not self.is_default or bool(self.label_sets) or isinstance(self.measures[0], Expectation)

    def notes_on(self, names: Collection[str]) -> list[str]:
        """Return the notes, without those that are only about other measures than these."""
        grids = [self.grids[measure.name] for measure in self.measures]
        of_all, kept = notes.measure_notes(grids), notes.measure_notes(g for g in grids if g.measure in names)
        return [*(note for note in self.notes if note not in of_all), *kept]


def score_study(
    snapshot: Snapshot,
    names: Sequence[str] = (),
    *,
    by: str | None = None,
    override: bool = False,
    corrected: bool = False,
    facets: Sequence[str] = (),
    with_checks: bool = False,
) -> Scoring:
    """Score the named measures, or else the default ones. `Study.score` describes the arguments.

    If `with_checks` is set, the labels that were given to confirm verdicts correct the judge's, unless `by` is given.
    """
    snapshot.check_name(by, snapshot.rubrics)
    measures = [find_measure(name, snapshot) for name in names] or default_measures(snapshot, by)
    measures = list({measure.name: measure for measure in measures}.values())
    labels_of = snapshot.overridden if override else snapshot.label_set
    label_sets = {m.rubric: labels_of(snapshot.rubric(m.rubric), by) for m in measures if m.rubric}
    deciding = (not names and deciding_among(snapshot, measures)) or measures[:1]
    scoring = Scoring(measures, not names, deciding, by, snapshot.shown_questions, label_sets)
    scoring.judges = {rubric: labels.source.name for rubric, labels in label_sets.items() if labels.source}
    if corrected and override:
        raise AssayError("People's labels either correct the model's or override them. Choose one.")
    if corrected or (with_checks and by is None):
        _apply_checks(snapshot, scoring, unless_sampled=corrected)
    uncorrected = _apply_samples(snapshot, scoring) if corrected else {}

    grids = scoring.grids = _grids(snapshot, scoring, measures)
    if not any(grid.runs for grid in grids.values()):
        raise AssayError("There is nothing to score yet. Add answers or rankings, and judge or label them.")
    if snapshot.answers and "Length" not in grids and not all(grid.is_of_rankings for grid in grids.values()):
        grids |= _grids(snapshot, scoring, [find_measure("Length", snapshot)])
    for name, why in uncorrected.items():
        grids[name].notes.append(f"Not corrected: {why}")
    for part in slices_of(snapshot, facets):
        scoring.slices[part] = _grids(snapshot, scoring, measures, part.topics)
    scoring.pasting = pasting_runs(snapshot) if PASTED in deciding[1:] else set()
    _add_notes(snapshot, scoring, override)
    return scoring


def _apply_checks(snapshot: Snapshot, scoring: Scoring, *, unless_sampled: bool) -> None:
    """Let checkers' labels correct the judge's. With `unless_sampled`, skip the rubrics that have a sample."""
    for rubric, label_set in scoring.label_sets.items():
        is_skipped = unless_sampled and samples(snapshot.db, rubric)
        checked = None if is_skipped else checked_labels(snapshot, label_set)
        if checked:
            scoring.checked[rubric] = checked
        if checked and checked.given:
            scoring.label_sets[rubric] = checked.corrected
            scoring.judges[rubric] += f", checked by {checked_by(snapshot, checked.given.values())}"


def _apply_samples(snapshot: Snapshot, scoring: Scoring) -> dict[str, str]:
    """Choose the rubrics to correct by people's samples. Return the reason for each measure that stays uncorrected."""
    measures = [m for m in scoring.measures if m.rubric and m.rubric not in scoring.checked]
    linear = {measure.rubric for measure in measures if isinstance(measure, LinearMeasure)}
    people = {name: snapshot.label_set(snapshot.rubric(name), PEOPLE).source for name in linear}
    with_people = {name for name in linear if people[name] or samples(snapshot.db, name)}
    scoring.corrected = with_people if scoring.is_default and with_people else linear
    reasons = {}
    for measure in measures:
        if not isinstance(measure, LinearMeasure):
            reasons[measure.name] = "it is not a weighted sum of its labels."
            if measure is NUGGET_F:
                reasons[measure.name] += f" To correct its recall, use {argument('measures', 'V_strict')}."
            if not scoring.is_default:
                remedy = f"For {measure.name}, leave out {argument('corrected')}."
                raise AssayError(f"{measure.name} cannot be corrected: {reasons[measure.name]} {remedy}")
        elif measure.rubric not in scoring.corrected:
            reasons[measure.name] = "no sample has been drawn."
    for rubric in scoring.corrected:
        scoring.label_sets[rubric] = model = snapshot.model_label_set(snapshot.rubric(rubric), scoring.by)
        name, source = model.source.name if model.source else "nobody", people[rubric]
        status = f"corrected by {source.name}" if source else "not yet corrected"
        scoring.judges[rubric] = f"{name}, {status}"
    return reasons


def grid_on_topics(snapshot: Snapshot, scoring: Scoring, measure: Measure, topics: Collection[str]) -> Grid:
    """Score one of the scoring's measures again, on these topics alone."""
    return _grids(snapshot, scoring, [measure], topics)[measure.name]


def _grids(
    snapshot: Snapshot, scoring: Scoring, measures: Sequence[Measure], topics: Collection[str] | None = None
) -> dict[str, Grid]:
    label_sets, grids = scoring.label_sets, {}
    if topics is not None:
        snapshot = part = Part(snapshot, topics=topics)
        label_sets = {name: part.own(label_sets[name]) for name in {m.rubric for m in measures} if name}
    for measure in measures:
        label_set, checked = label_sets.get(measure.rubric or ""), scoring.checked.get(measure.rubric or "")
        if label_set and isinstance(measure, LinearMeasure) and measure.rubric in scoring.corrected:
            corrected = corrected_grid(measure, snapshot, label_set)
            grids[measure.name] = _grid(snapshot, measure, label_set, corrected)
            continue
        if label_set and measure is CLAIM_F1:  # few long sentences are wholly present or wholly missing
            soft = by_probabilities(label_set, checked.given if checked else (), sharpness=1).soft
            label_set = replace(label_set, soft={**soft, **label_set.soft})
        grids[measure.name] = grid = _grid(snapshot, measure, label_set)
        if label_set and label_set.is_by_model:
            rescore = partial(_grid, snapshot, measure)
            grid.uncertainty = JudgeUncertainty(snapshot, measure, grid, label_set, checked, rescore)
    return grids


def _grid(
    snapshot: Snapshot, measure: Measure, label_set: LabelSet | None, corrected: Grid | None = None
) -> Grid:
    grid = corrected or measure.grid(snapshot, label_set)
    grid.leave_out_absences(snapshot)
    grid.group_topics(snapshot)
    grid.find_missing = grid.find_missing or partial(missing_from, measure, snapshot, label_set)
    return grid


def _add_notes(snapshot: Snapshot, scoring: Scoring, override: bool) -> None:
    for rubric, label_set in scoring.label_sets.items():
        checked, corrected = scoring.checked.get(rubric), rubric in scoring.corrected
        if checked and checked.given:
            scoring.label_notes[rubric] = [checked.note]
        else:
            scoring.label_notes[rubric] = notes.label_notes(snapshot, label_set, override, corrected)
    grids = [scoring.grids[measure.name] for measure in scoring.measures]
    tested = [scoring.grids[measure.name] for measure in scoring.deciding] if scoring.is_default else grids
    uses_drafts = scoring.judges.keys() & _RUBRICS_USING_DRAFTS and scoring.grids.keys() & _NUGGET_MEASURES
    scoring.cautions = [
        *filter(None, [snapshot.selection]),
        *(notes.nugget_cautions(snapshot) if snapshot.nuggets and uses_drafts else ()),
        *overfitting_notes(snapshot, tested),
    ]
    scoring.notes = [
        *notes.no_labels_notes(
            snapshot, [name for name in scoring.label_sets if name not in scoring.judges], scoring.by
        ),
        *([] if scoring.has_verdict else [no_verdict_note(snapshot)]),
        *dict.fromkeys(note for of_rubric in scoring.label_notes.values() for note in of_rubric),
        *scoring.cautions,
        *notes.coverage_notes(snapshot, grids, scoring.label_sets),
        *notes.measure_notes(grids),
        *notes.dependence_notes(grids[0]),
    ]
    if scoring.pasting:
        runs = some(sorted(scoring.pasting))
        scoring.notes.append(f"Ranked last, as most of their answers only paste passages: {runs}.")
