"""This package finds measures by name, and chooses the default ones. formula.py shows how to add a measure."""

from collections import Counter
from collections.abc import Collection
from difflib import get_close_matches
from functools import partial

from assay.data.snapshot import Snapshot
from assay.data.units import unit_of
from assay.errors import AssayError
from assay.rubrics import Rubric, built_in
from assay.rubrics.rubric import DeclaredMeasure
from assay.scoring.grid import Measure
from assay.scoring.logs import logs_of
from assay.scoring.measures import (
    answer_text,
    citations,
    criteria,
    diagnosis,
    expectations,
    nuggets,
    rating,
    references,
    retrieval,
    steps,
    usage,
)
from assay.scoring.measures.formula import Formula
from assay.scoring.measures.linear import mean_of
from assay.wording import argument, call

# Measures that no rubric declares are shown in this order.
_MODULES = (
    nuggets,
    references,
    criteria,
    citations,
    retrieval,
    rating,
    diagnosis,
    answer_text,
    expectations,
    usage,
    steps,
)
_BUILT_IN: dict[str, Measure] = {measure.name: measure for module in _MODULES for measure in module.MEASURES}
_CORRECTNESS_RUBRICS = ("weighted_criteria", "grade", "key_claims", "assignment")


def measures_of(rubric: Rubric) -> list[Measure]:
    """Return the measures that a rubric declares. A rubric of runs' answers that declares none has its mean label."""
    if not rubric.measures and unit_of(rubric).scored_by == "mean":
        return [mean_of(rubric, DeclaredMeasure(rubric.name))]
    return [_declared(rubric, declared) for declared in rubric.measures]


def _declared(rubric: Rubric, declared: DeclaredMeasure) -> Measure:
    if declared.name in _BUILT_IN and rubric in built_in().values():
        return _BUILT_IN[declared.name]
    if unit_of(rubric).scored_by == "mean":
        return mean_of(rubric, declared)
    if unit_of(rubric).scored_by == "rating" and not (declared.credit or declared.better):
        about = declared.about or f"A rating: {rubric.task}"
        return Formula(declared.name, about, rubric.name, partial(rating.rating, False))
    raise AssayError(
        f"{rubric.name} cannot have the measure {declared.name}: only labels on a run's answers can earn credit, "
        "and only pairs of answers can have a rating. Remove the measure, or its `credit` and `better`."
    )


def _by_name(rubrics: list[Rubric]) -> dict[str, Measure]:
    """Return all measures by name. Where a user's measure has the name of a built-in one, it takes its place."""
    return _BUILT_IN | {measure.name: measure for rubric in rubrics for measure in measures_of(rubric)}


def check_measures(snapshot: Snapshot, rubric: Rubric) -> None:
    """Raise an error if a new rubric declares a measure that cannot be made, or whose name is taken."""
    measures = measures_of(rubric)
    if not rubric.measures or rubric in snapshot.rubrics:
        return
    # A rubric that the study already holds keeps its measures' names when it is edited.
    own = {m.name.lower() for held in snapshot.rubrics if held.name == rubric.name for m in measures_of(held)}
    taken = set(map(str.lower, _by_name(snapshot.rubrics))) - own
    for measure in measures:
        if measure.name.lower() in taken:
            raise AssayError(f"There is already a measure named {measure.name}. Rename it in {rubric.name}.")
        taken.add(measure.name.lower())


def find_measure(name: str, snapshot: Snapshot) -> Measure:
    """Return the measure with this name, in any case, or raise an error that lists the choices."""
    named = _by_name(snapshot.rubrics)
    measure = (
        named.get(name)
        or {known.lower(): m for known, m in named.items()}.get(name.lower())
        or criteria.axis_measure(name, snapshot.whole)
        or retrieval.retrieval_measure(name, snapshot.relevance.name)
    )
    if measure:
        return measure
    nearest = "".join(f"Did you mean {known}? " for known in get_close_matches(name, named, 1))
    raise AssayError(
        f"There is no measure named {name!r}. {nearest}Choose from {', '.join(named)}, "
        "or a retrieval measure such as nDCG@20, P@10, RR or AP."
    )


def primary_measure(snapshot: Snapshot, rubric: Rubric) -> Measure | None:
    """Return the first measure that uses a rubric's labels."""
    measures = measures_of(rubric) or _ranking_measures(snapshot)
    return next((measure for measure in measures if measure.rubric == rubric.name), None)


def _ranking_measures(snapshot: Snapshot) -> list[Measure]:
    names = [f"nDCG@{snapshot.depth or 20}", *([] if snapshot.answers else ["P@10", "RR", "AP"])]
    return [find_measure(name, snapshot) for name in names] if snapshot.rankings else []


def default_measures(snapshot: Snapshot, by: str | None = None) -> list[Measure]:
    """Return the measures that the study has the data and the labels for. Those that decide the verdict come first."""

    def has_labels(measure: Measure) -> bool:
        return not measure.rubric or bool(snapshot.label_set(snapshot.rubric(measure.rubric), by).source)

    measures: list[Measure] = []
    if snapshot.answers:
        for rubric in sorted(snapshot.rubrics, key=lambda rubric: rubric.order):
            measures += [m for m in measures_of(rubric) if has_labels(m) and _has_data(snapshot, rubric, m)]
        measures += filter(has_labels, criteria.axis_measures(snapshot))
    measures += filter(has_labels, _ranking_measures(snapshot))
    unjudged = (m for m in _by_name(snapshot.rubrics).values() if not m.rubric and m not in measures)
    measures += [measure for measure in unjudged if measure.is_shown(snapshot)]
    headline = snapshot.headline
    deciding = [find_measure(headline, snapshot)] if headline else _deciding(snapshot, measures)
    names = {measure.name for measure in deciding}
    return [*deciding, *(measure for measure in measures if measure.name not in names)]


def _has_data(snapshot: Snapshot, rubric: Rubric, measure: Measure) -> bool:
    if measure.shown_if and not measure.rubric:
        return measure.is_shown(snapshot)
    return (not measure.shown_if or measure.is_shown(snapshot)) and any(unit_of(rubric).ids(snapshot))


def deciding_measures(snapshot: Snapshot, by: str | None = None) -> list[Measure]:
    """Return the measures that a verdict rests on when none is named. Length and word overlap are never among them."""
    snapshot.check_name(by, snapshot.rubrics)
    if snapshot.headline:
        return [find_measure(snapshot.headline, snapshot)]
    if deciding := _deciding(snapshot, default_measures(snapshot, by)):
        return deciding
    remedy = f"To use a measure that needs no labels, name it with {argument('measure')}."
    raise AssayError(f"{no_verdict_note(snapshot)} {remedy}")


def deciding_among(snapshot: Snapshot, defaults: list[Measure]) -> list[Measure]:
    """Return those of the default measures that decide the verdict."""
    return defaults[:1] if snapshot.headline else _deciding(snapshot, defaults)


def _deciding(snapshot: Snapshot, measures: list[Measure]) -> list[Measure]:
    """Return the deciding measures, the headline first. `Checks` is among them wherever there is a verdict.

    Checks or expected tools are the headline if most topics have them, and the user has given no other ground truth.
    """
    judged, study = _deciding_by_labels(snapshot, measures), snapshot.whole
    has_own_nuggets = not all(listed.is_replaceable for listed in study.nuggets.values())
    has_truth = study.has_references or study.criteria or has_own_nuggets
    expected = [measure for measure in expectations.MEASURES if measure in measures and not has_truth]
    has_nothing_else = not (judged or study.pool)
    leading = [m for m in expected if has_nothing_else or 2 * len(m.topics(study)) > len(study.topics)]
    if not (leading or judged):
        return []  # checks must not stand in for labels that are yet to be made
    return [*leading, *judged, *(m for m in measures if m is expectations.CHECKS and m not in leading)]


def _deciding_by_labels(snapshot: Snapshot, measures: list[Measure]) -> list[Measure]:
    """Return the main measure of correctness. For a table, add `Hallucination`, and `Pasted` if some run pastes."""
    study = snapshot.whole
    for_logs = [m for name in ("Hallucination", "Declined") for m in measures if m.name == name]
    if for_logs and _has_only_drafts_from_logs(study):
        return for_logs
    skipped = _marginal_rubrics(study, {measure.rubric for measure in measures})
    skipped.add("grade" if references.CLAIM_F1 in measures and study.has_long_references else "key_claims")
    first = next((measure for measure in measures if measure.rubric and measure.rubric not in skipped), None)
    if not (first and snapshot.is_table) or first.rubric == snapshot.relevance.name:
        return [first] if first else []
    hallucination = [m for m in measures if m.name == "Hallucination" and m is not first]
    return [first, *hallucination, *([answer_text.PASTED] if answer_text.pasting_runs(snapshot) else [])]


def _has_only_drafts_from_logs(study: Snapshot) -> bool:
    """Return whether most topics belong to a single log each, and the user has given no ground truth.

    Their nuggets are drafted from what that log retrieved, so worse retrieval would not lower a nugget score.
    """
    if not (study.is_table_without_references and logs_of(study).runs) or study.criteria:
        return False
    runs = Counter(topic for _, topic in study.stored_answers)
    unshared = sum(runs[topic] == 1 for topic in logs_of(study).topics)
    return 2 * unshared > len(runs) and all(listed.is_replaceable for listed in study.nuggets.values())


def _marginal_rubrics(study: Snapshot, labelled: Collection[str | None]) -> set[str]:
    """Return the correctness rubrics that cover at most half as many topics as another, and so cannot decide."""
    rubrics = (study.rubric(name) for name in _CORRECTNESS_RUBRICS if name in labelled)
    covered = {rubric.name: len(unit_of(rubric).topics(study)) for rubric in rubrics}
    return {name for name, count in covered.items() if 2 * count <= max(covered.values())}


def no_verdict_note(snapshot: Snapshot) -> str:
    remedy = f"{call('evaluate')} makes them."
    if snapshot.answers and snapshot.criteria:
        remedy = f"Weighted rubrics need {call('evaluate', judge='openai:MODEL')}, or labels by people."
    elif snapshot.answers and not (snapshot.pool or snapshot.has_references or snapshot.nuggets):
        remedy = f"Add a `contexts` or a `ground_truth` column, and run {call('evaluate')}."
    return f"There is no verdict yet, because no measure has labels. {remedy}"
