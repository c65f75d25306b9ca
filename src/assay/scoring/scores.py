"""All runs held to one source of labels for each rubric."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from assay.data.snapshot import PEOPLE, Labelling, Snapshot
from assay.data.store.queues import samples
from assay.errors import AssayError, counted, some
from assay.scoring.corrected import corrected_grid
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures import NO_VERDICT, default_measures, find_measure
from assay.scoring.measures.linear import LinearMeasure

_OVERRIDDEN = (
    "Warning: people's labels override the model's, so runs with more of them are held to another standard."
)
_NOT_LINEAR = "it is no weighted sum of its labels."


@dataclass(frozen=True)
class Scoring:
    measures: list[Measure]
    grids: dict[str, Grid]  # by measure; Length is always there, to stand beside the others
    labellings: dict[str, Labelling]  # by rubric
    notes: list[str]
    is_default: bool  # nobody named the measures
    sources: dict[str, str]  # whose labels, by rubric
    corrected: set[str]  # the rubrics whose labels are a model's, and are corrected by people's
    label_notes: dict[str, list[str]]  # by rubric, those of `notes` that are on whose labels count

    @property
    def has_verdict(self) -> bool:
        """Measures that need no labels rank the runs only where they were asked for."""
        return not self.is_default or bool(self.labellings)


def score_study(
    study: Snapshot,
    names: Sequence[str] = (),
    *,
    by: str | None = None,
    override: bool = False,
    corrected: bool = False,
) -> Scoring:
    study.check_name(by, study.rubrics)
    measures = [find_measure(name, study) for name in names] or default_measures(study, by)
    measures = list({measure.name: measure for measure in measures}.values())
    labellings = {
        measure.rubric: (study.overridden if override else study.labelling)(study.rubric(measure.rubric), by)
        for measure in measures
        if measure.rubric
    }
    sources = {rubric: found.source.name for rubric, found in labellings.items() if found.source}
    to_correct = _correctable(study, measures, bool(names), override) if corrected else {}
    corrected_rubrics = {measure.rubric for measure in to_correct.values()}
    for rubric in corrected_rubrics:
        labellings[rubric] = model = study.model_labelling(study.rubric(rubric), by)
        people = study.labelling(model.rubric, PEOPLE).source
        name = model.source.name if model.source else "nobody"
        sources[rubric] = f"{name}, corrected by {people.name}" if people else f"{name}, not yet corrected"
    grids = {
        m.name: corrected_grid(to_correct[m.name], study, labellings[m.rubric or ""])
        if m.name in to_correct
        else m.grid(study, labellings[m.rubric] if m.rubric else None)
        for m in measures
    }
    if not any(grid.runs for grid in grids.values()):
        raise AssayError(
            "There is nothing to score yet. Add answers or rankings, then judge them or add labels."
        )
    if study.answers and any(grid.runs is study.answering_runs for grid in grids.values()):
        grids.setdefault("Length", find_measure("Length", study).grid(study, None))
    for grid in grids.values():
        grid.leave_out(study.unfinished if grid.runs is study.answering_runs else ())
    for measure in measures:
        if corrected and measure.rubric and measure.name not in to_correct:
            grids[measure.name].notes.append(
                "Not corrected: "
                + ("no sample has been drawn." if isinstance(measure, LinearMeasure) else _NOT_LINEAR)
            )
    notes = [
        f"There are no {name} labels{f' by {by}' if by else ''}. `assay judge STUDY {name}` makes them."
        for name in labellings
        if name not in sources
    ]
    if not (names or labellings):
        notes.append(NO_VERDICT)
    label_notes = {
        name: _label_notes(study, labelling, override=override, corrected=name in corrected_rubrics)
        for name, labelling in labellings.items()
    }
    notes += dict.fromkeys(note for own in label_notes.values() for note in own)
    notes += (
        study.errata_notes
        + _unfinished(study)
        + _unanswered(study, measures, grids)
        + _without_text(study, labellings)
        + _measure_notes(measures, grids)
    )
    return Scoring(measures, grids, labellings, notes, not names, sources, corrected_rubrics, label_notes)


def _correctable(
    study: Snapshot, measures: list[Measure], are_named: bool, override: bool
) -> dict[str, LinearMeasure]:
    if override:
        raise AssayError("People's labels either correct the model's or override them. Choose one.")
    linear = {measure.name: measure for measure in measures if isinstance(measure, LinearMeasure)}
    if other := next((m for m in measures if m.rubric and m.name not in linear and are_named), None):
        raise AssayError(f"{other.name} cannot be corrected: {_NOT_LINEAR} Leave out --corrected.")
    if are_named:
        return linear
    with_people = {
        r.name for r in study.rubrics if samples(study.db, r.name) or study.labelling(r, PEOPLE).source
    }
    return {name: measure for name, measure in linear.items() if measure.rubric in with_people} or linear


def _label_notes(study: Snapshot, labelling: Labelling, *, override: bool, corrected: bool) -> list[str]:
    rubric, people = labelling.rubric, study.labelling(labelling.rubric, PEOPLE)
    if override:
        return [_OVERRIDDEN, *labelling.dispute_notes]
    if corrected:
        return people.dispute_notes
    unused = people.values.keys() - study.items(rubric).empty
    if unused and labelling.source and labelling.source.is_model:
        count = counted(len(unused), f"{rubric.name} label")
        return [f"Not used: {count} by people. `assay score` can, with --corrected, --override or --by."]
    return labelling.dispute_notes


def _unanswered(study: Snapshot, measures: list[Measure], grids: dict[str, Grid]) -> list[str]:
    """Where lower is better they are left out, and that measure's own note counts them."""
    of_answers = [grid for m in measures if (grid := grids[m.name]).runs is study.answering_runs]
    if all(grid.lower_is_better or grid.measure == "Length" for grid in of_answers):
        return []
    runs = [run for run in study.answering_runs if run not in study.systems]
    missing = {run: [topic for topic in study.topics if (run, topic) not in study.answers] for run in runs}
    named = [f"{run} ({some(topics, 3)})" for run, topics in missing.items() if topics]
    count = counted(sum(map(len, missing.values())), "unanswered topic")
    where = " where higher is better" if any(grid.lower_is_better for grid in of_answers) else ""
    return [f"Scored 0{where}: {count}, in {some(named, 3)}."] if named else []


def _unfinished(study: Snapshot) -> list[str]:
    runs = some(sorted({run for run, _ in study.unfinished}), 3)
    count = counted(len(study.unfinished), "topic")
    return (
        [f"In no score: {count} that `assay answer` failed on or has not reached, in {runs}."] if runs else []
    )


def _without_text(study: Snapshot, labellings: dict[str, Labelling]) -> list[str]:
    counts = {
        name: sum(key not in found.given for key in study.items(found.rubric).no_text)
        for name, found in labellings.items()
        if found.was_judged_here
    }
    items = [counted(count, f"{name} item") for name, count in counts.items() if count]
    return [f"Not judged, and in no score, for lack of passage text: {', '.join(items)}."] if items else []


def _measure_notes(measures: list[Measure], grids: dict[str, Grid]) -> list[str]:
    """Each note once, after the measures that it holds for."""
    holds_for = defaultdict(list)
    for measure in measures:
        grid = grids[measure.name]
        for note in grid.notes + (grid.notes_on_left_out() if measure.name != "Length" else []):
            holds_for[note].append(measure.name)
    return [f"{', '.join(names)}. {note}" for note, names in holds_for.items()]
