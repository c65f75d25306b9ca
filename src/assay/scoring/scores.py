"""All runs held to one source of labels for each rubric."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from assay.data.parts import Part, Slice, slices_of
from assay.data.snapshot import PEOPLE, RELEVANCE, LabelSet, Snapshot
from assay.data.store.queues import samples
from assay.errors import AssayError
from assay.records import with_repeats
from assay.scoring.checked_labels import CheckedLabels, checked_by, checked_labels
from assay.scoring.corrected import corrected_grid
from assay.scoring.grid import Grid, Measure
from assay.scoring.judge_uncertainty import ModelJudging
from assay.scoring.learned import learning_notes
from assay.scoring.logs import logs_of, sample_notes
from assay.scoring.measures import deciding_among, default_measures, find_measure, no_verdict_note
from assay.scoring.measures.claim_f1 import CLAIM_F1
from assay.scoring.measures.expectations import Expectation
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.measures.pasting import PASTED, pasting_runs
from assay.scoring.measures.rating import RatingGrid
from assay.scoring.missing import missing_from
from assay.scoring.notes import cautions
from assay.scoring.overfitting import overfitting_notes
from assay.scoring.probabilities import by_probabilities
from assay.scoring.stats.arrays import TOLERANCE
from assay.text.formatting import value_text
from assay.wording import counted, some

_BY_ANSWERABILITY = {
    "assignment",
    "declining",
    "grade",
}  # rubrics whose scores turn on what the drafter found
_OVERRIDDEN = (
    "Warning: people's labels override the model's, so runs with more of them are held to another standard."
)


@dataclass(frozen=True)
class Scoring:
    measures: list[Measure]
    grids: dict[str, Grid]  # by measure; Length is always there, to stand beside the others
    label_sets: dict[str, LabelSet]  # by rubric
    notes: list[str]
    is_default: bool  # nobody named the measures
    judges: dict[str, str]  # whose labels, by rubric
    corrected: set[str]  # the rubrics whose labels are a model's, and are corrected by people's
    label_notes: dict[str, list[str]]  # by rubric, those of `notes` that are on whose labels count
    cautions: list[str]  # those on which topics were taken, and on how far the nuggets can be trusted
    slices: dict[Slice, dict[str, Grid]]  # the grids again, for each value of the facets that were asked for
    questions: Mapping[str, str]  # by topic
    deciding: list[Measure]  # those that the verdict rests on
    checked: dict[str, CheckedLabels]  # by rubric, where the checks of verdicts correct the labels
    pasting: set[str]  # the runs that paste their passages, and so rank last, unless a measure was named
    by: str | None  # whose labels were asked for

    @property
    def has_verdict(self) -> bool:
        """Measures that need no labels rank the runs only if asked for, or if they hold the user's expectations."""
        return not self.is_default or bool(self.label_sets) or isinstance(self.measures[0], Expectation)

    def notes_on(self, names: Collection[str]) -> list[str]:
        """`notes`, without those that are only about other measures."""
        of_all = _measure_notes(self.measures, self.grids)
        kept = _measure_notes([measure for measure in self.measures if measure.name in names], self.grids)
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
    """`with_checks`, the labels from `assay confirm` correct the judge's, unless `by` names whose to use."""
    snapshot.check_name(by, snapshot.rubrics)
    measures = [find_measure(name, snapshot) for name in names] or default_measures(snapshot, by)
    measures = list({measure.name: measure for measure in measures}.values())
    labels_of = snapshot.overridden if override else snapshot.label_set
    label_sets = {m.rubric: labels_of(snapshot.rubric(m.rubric), by) for m in measures if m.rubric}
    judges = {rubric: found.source.name for rubric, found in label_sets.items() if found.source}
    checked = _checked(snapshot, label_sets, corrected) if corrected or (with_checks and by is None) else {}
    for rubric, of_rubric in checked.items():
        if of_rubric.given:
            label_sets[rubric] = of_rubric.corrected
            judges[rubric] += f", checked by {checked_by(snapshot, of_rubric.given.values())}"
    unchecked = [measure for measure in measures if measure.rubric not in checked]
    to_correct = _correctable(snapshot, unchecked, bool(names), override) if corrected else {}
    corrected_rubrics = {measure.rubric for measure in to_correct.values()}
    for rubric in corrected_rubrics:
        label_sets[rubric] = model = snapshot.model_label_set(snapshot.rubric(rubric), by)
        people = snapshot.label_set(model.rubric, PEOPLE).source
        name = model.source.name if model.source else "nobody"
        judges[rubric] = f"{name}, corrected by {people.name}" if people else f"{name}, not yet corrected"
    grids = _grids(snapshot, measures, label_sets, to_correct, checked)
    if not any(grid.runs for grid in grids.values()):
        raise AssayError(
            "There is nothing to score yet. Add answers or rankings, then judge them or add labels."
        )
    if snapshot.answers and not all(grid.is_of_rankings for grid in grids.values()):
        grids |= {} if "Length" in grids else _grids(snapshot, [find_measure("Length", snapshot)], {}, {}, {})
    slices = {}
    for found in slices_of(snapshot, facets):
        slices[found] = _grids_on(snapshot, found.topics, measures, label_sets, to_correct, checked)
    for measure in unchecked:
        if corrected and measure.rubric and measure.name not in to_correct:
            why = (
                "no sample has been drawn."
                if isinstance(measure, LinearMeasure)
                else _why_not_corrected(measure)
            )
            grids[measure.name].notes.append(f"Not corrected: {why}")
    notes = [
        f"There are no {name} labels{f' by {by}' if by else ''}. `assay judge STUDY {name}` makes them."
        for name in label_sets
        if name not in judges
    ]
    if snapshot.relevance.name in label_sets.keys() - judges.keys():
        notes += [
            f"The labels of {name} are on another scale. `assay add STUDY --relevance-scale {top}` goes back to it."
            for top, name in RELEVANCE.items()
            if top != snapshot.relevance_scale and snapshot.names(snapshot.rubric(name))
        ]
    if not (names or label_sets or isinstance(measures[0], Expectation)):
        notes.append(no_verdict_note(snapshot))
    label_notes = {
        name: checked[name].notes
        if name in checked and checked[name].given
        else _label_notes(snapshot, label_set, override=override, corrected=name in corrected_rubrics)
        for name, label_set in label_sets.items()
    }
    notes += dict.fromkeys(note for of_rubric in label_notes.values() for note in of_rubric)
    cautioned = cautions(snapshot, grids) if snapshot.nuggets and judges.keys() & _BY_ANSWERABILITY else []
    deciding = (not names and deciding_among(snapshot, measures)) or measures[:1]
    tested = [grids[measure.name] for measure in (measures if names else deciding)]
    cautioned = [*filter(None, [snapshot.selection]), *cautioned, *overfitting_notes(snapshot, tested)]
    notes += (
        cautioned
        + _older_versions(snapshot)
        + snapshot.errata_notes
        + _unfinished(snapshot)
        + sample_notes(snapshot)
        + unasked_notes(snapshot, grids[measures[0].name])
        + _unanswered(snapshot, measures, grids)
        + _without_text(snapshot, label_sets)
        + _invented(snapshot, label_sets)
        + _measure_notes(measures, grids)
        + cluster_notes(grids[measures[0].name])
        + _noise(grids[measures[0].name])
    )
    pasting = pasting_runs(snapshot) if PASTED in deciding[1:] else set()
    if pasting:
        notes.append(f"Ranked last, as most of their answers only paste passages: {some(sorted(pasting))}.")
    questions = snapshot.shown_questions
    return Scoring(
        measures,
        grids,
        label_sets,
        notes,
        not names,
        judges,
        corrected_rubrics,
        label_notes,
        cautioned,
        slices,
        questions,
        deciding,
        checked,
        pasting,
        by,
    )


def _checked(
    snapshot: Snapshot, label_sets: Mapping[str, LabelSet], corrected: bool
) -> dict[str, CheckedLabels]:
    """A score that is asked for as `corrected` goes by a sample of the rubric, if there is one."""
    unsampled = (name for name in label_sets if not (corrected and samples(snapshot.db, name)))
    found = {name: checked_labels(snapshot, label_sets[name]) for name in unsampled}
    return {name: checked for name, checked in found.items() if checked}


def grid_on_topics(snapshot: Snapshot, scoring: Scoring, measure: Measure, topics: Collection[str]) -> Grid:
    """Score one of the scoring's measures again, on these topics alone."""
    to_correct = {}
    if isinstance(measure, LinearMeasure) and measure.rubric in scoring.corrected:
        to_correct[measure.name] = measure
    return _grids_on(snapshot, topics, [measure], scoring.label_sets, to_correct, scoring.checked)[
        measure.name
    ]


def _grids_on(
    snapshot: Snapshot,
    topics: Collection[str],
    measures: Sequence[Measure],
    label_sets: Mapping[str, LabelSet],
    to_correct: Mapping[str, LinearMeasure],
    checked: Mapping[str, CheckedLabels],
) -> dict[str, Grid]:
    part = Part(snapshot, topics=topics)
    of_part = {rubric: part.own(label_set) for rubric, label_set in label_sets.items()}
    return _grids(part, measures, of_part, to_correct, checked)


def _grids(
    snapshot: Snapshot,
    measures: Sequence[Measure],
    label_sets: Mapping[str, LabelSet],
    to_correct: Mapping[str, LinearMeasure],
    checked: Mapping[str, CheckedLabels],
) -> dict[str, Grid]:
    grids = {}
    for measure in measures:
        label_set, linear = label_sets.get(measure.rubric or ""), to_correct.get(measure.name)
        corrected = corrected_grid(linear, snapshot, label_set) if linear and label_set else None
        of_rubric = checked.get(measure.rubric or "")
        if measure is CLAIM_F1 and label_set:  # few long sentences are wholly there or missing
            likely = by_probabilities(label_set, of_rubric.given if of_rubric else (), sharpness=1)
            label_set = replace(label_set, soft={**likely.soft, **label_set.soft})
        grids[measure.name] = grid = _grid(snapshot, measure, label_set, corrected)
        if label_set and label_set.is_by_model and not corrected:
            grid_of = partial(_grid, snapshot, measure)
            grid.uncertainty = ModelJudging(snapshot, measure, grid, label_set, of_rubric, grid_of)
    return grids


def _grid(
    snapshot: Snapshot, measure: Measure, label_set: LabelSet | None, corrected: Grid | None = None
) -> Grid:
    grid = corrected or measure.grid(snapshot, label_set)
    grid.leave_out_absences(snapshot)
    grid.group_topics(snapshot)
    if grid.find_missing is None:
        grid.find_missing = partial(missing_from, measure, snapshot, label_set)
    return grid


def cluster_notes(grid: Grid) -> list[str]:
    if grid.clusters is None:
        return []
    topics, count = (
        f"The {len(grid.topics):,} topics",
        counted(int(grid.clusters.max()) + 1, grid.cluster_name),
    )
    if grid.cluster_name == "conversation":
        return [f"{topics} are turns of {count}. Intervals and tests take each as a whole."]
    if grid.copies is None and not grid.is_of_rankings:
        return [f"{topics} ask only {count}. Intervals and tests take the repeats of each as a whole."]
    return [
        f"{topics} ask only {count}, and each counts once. If the same words are different questions, "
        "give each its own key or wording."
    ]


def unasked_notes(snapshot: Snapshot, grid: Grid) -> list[str]:
    """Name the runs that lack test questions. No run is due a log's requests."""
    if grid.unasked is None:
        return []
    is_test = np.array([topic not in logs_of(snapshot).topics for topic in grid.topics])
    asked, total = zip(grid.runs, (is_test & ~grid.unasked).sum(1), strict=True), is_test.sum()
    lacking = [
        f"{run} ({counted(count, 'topic')})"
        for run, count in asked
        if count < total and (count or run not in logs_of(snapshot).runs)
    ]
    note = (
        f"Asked only some of the {total:,} topics: {some(lacking, 10)}. A score is over its run's own topics, "
        "while ranks and comparisons go by the topics that runs share."
    )
    return [note] if lacking else []


def _noise(grid: Grid) -> list[str]:
    """How far a system differs from itself, where it was asked more than once."""
    notes = []
    for run in grid.runs:
        rows = [grid.runs.index(name) for name in with_repeats(run, grid.runs)]
        if len(rows := [row for row in rows if grid.has_score(row)]) > 1:
            scores, values = grid.means()[0][rows], grid.values[rows]
            varying = int((np.fmax.reduce(values) - np.fmin.reduce(values) > TOLERANCE).sum())
            low, high = (value_text(grid.measure, score) for score in (scores.min(), scores.max()))
            notes.append(
                f"{run}'s own noise: asked {len(rows)} times, it has {grid.measure} from {low} to {high}, and "
                f"differs from itself on {varying:,} of {counted(len(grid.topics), 'topic')}."
            )
    return notes


def _correctable(
    snapshot: Snapshot, measures: list[Measure], are_named: bool, override: bool
) -> dict[str, LinearMeasure]:
    if override:
        raise AssayError("People's labels either correct the model's or override them. Choose one.")
    linear = {measure.name: measure for measure in measures if isinstance(measure, LinearMeasure)}
    if other := next((m for m in measures if m.rubric and m.name not in linear and are_named), None):
        raise AssayError(
            f"{other.name} cannot be corrected: {_why_not_corrected(other)} For {other.name}, leave out --corrected."
        )
    if are_named:
        return linear
    sampled = {r.name for r in snapshot.rubrics if samples(snapshot.db, r.name)}
    with_people = sampled | {r.name for r in snapshot.rubrics if snapshot.label_set(r, PEOPLE).source}
    return {name: measure for name, measure in linear.items() if measure.rubric in with_people} or linear


def _why_not_corrected(measure: Measure) -> str:
    instead = " Its recall can be corrected, with -m V_strict." if measure.name == "NuggetF" else ""
    return f"it is no weighted sum of its labels.{instead}"


def _label_notes(snapshot: Snapshot, label_set: LabelSet, *, override: bool, corrected: bool) -> list[str]:
    rubric, people = label_set.rubric, snapshot.label_set(label_set.rubric, PEOPLE)
    if override:
        return [_OVERRIDDEN, *label_set.dispute_notes]
    if corrected:
        return people.dispute_notes
    if learned := learning_notes(snapshot, label_set):
        return learned
    unused = people.values.keys() - snapshot.items(rubric).empty
    if unused and label_set.is_by_model:
        count = counted(len(unused), f"{rubric.name} label")
        remedy = "`assay score` can, with --corrected, --override or --by; and `assay learn` fits the judge to them."
        return [f"Not used: {count} by people. {remedy}"]
    return label_set.dispute_notes


def _unanswered(snapshot: Snapshot, measures: list[Measure], grids: dict[str, Grid]) -> list[str]:
    """Where lower is better they are left out, and that measure's own note counts them."""
    of_answers = [grids[m.name] for m in measures if not grids[m.name].is_of_rankings]
    if all(
        grid.lower_is_better or grid.measure == "Length" or isinstance(grid, RatingGrid)
        for grid in of_answers
    ):
        return []
    absent = snapshot.unanswered
    runs = sorted({run for run, _ in absent})
    missing = {run: [t for t in snapshot.topics if (run, t) in absent] for run in runs}
    named = [f"{run} ({some(topics, 3)})" for run, topics in missing.items() if topics]
    count = counted(sum(map(len, missing.values())), "unanswered topic")
    where = " where higher is better" if any(grid.lower_is_better for grid in of_answers) else ""
    return [f"Scored 0{where}: {count}, in {some(named, 3)}."] if named else []


def _older_versions(snapshot: Snapshot) -> list[str]:
    if not snapshot.with_older_versions:
        return []
    count = counted(len(snapshot.with_older_versions.versions) - len(snapshot.versions), "older version")
    return [f"Left out: {count}, which `assay trend` shows."]


def _unfinished(snapshot: Snapshot) -> list[str]:
    runs = some(sorted({run for run, _ in snapshot.unfinished}), 3)
    which = f"{counted(len(snapshot.unfinished), 'topic')} on which the call to the system failed"
    return [f"In no score: {which}, in {runs}."] if runs else []


def _invented(snapshot: Snapshot, label_sets: dict[str, LabelSet]) -> list[str]:
    if "support" not in label_sets:
        return []
    counts = Counter(answer.run for answer in snapshot.answers.values() for _ in answer.invented_citations)
    runs = some((f"{run} ({counted(count, 'citation')})" for run, count in counts.most_common()), 10)
    return [f"Citations to no source that the answer lists count as unsupported: {runs}."] if counts else []


def _without_text(snapshot: Snapshot, label_sets: dict[str, LabelSet]) -> list[str]:
    counts = {
        name: sum(key not in found.given for key in snapshot.items(found.rubric).no_text)
        for name, found in label_sets.items()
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
