"""Measures turn labels into scores. Each has one name, the same in Python, commands and reports."""

from collections import Counter
from collections.abc import Collection
from difflib import get_close_matches

from assay.data.snapshot import Snapshot
from assay.data.units import unit_of
from assay.errors import AssayError
from assay.rubrics import Rubric, built_in
from assay.rubrics.rubric import DeclaredMeasure
from assay.scoring.grid import Measure
from assay.scoring.logs import logs_of
from assay.scoring.measures import (
    as_passage,
    citations,
    claim_f1,
    coverage,
    criteria,
    declining,
    diagnosis,
    expectations,
    lexical,
    nuggets,
    overlap,
    pasting,
    rating,
    steps,
    support,
    usage,
)
from assay.scoring.measures.linear import mean_of

_FORMULAS: dict[str, Measure] = {
    measure.name: measure
    for module in (
        nuggets,
        claim_f1,
        pasting,
        coverage,
        criteria,
        support,
        overlap,
        as_passage,
        rating,
        citations,
        declining,
        diagnosis,
        lexical,
        usage,
        steps,
        expectations,
    )
    for measure in module.MEASURES
}
_OF_CORRECTNESS = ("weighted_criteria", "grade", "key_claims", "assignment")
# These names came after the first release, so a user's rubric may have them, and then keeps them.
_YIELDING = {
    measure.name
    for module in (usage, coverage, criteria, claim_f1, pasting, steps, expectations)
    for measure in module.MEASURES
}


def measures_of(rubric: Rubric) -> list[Measure]:
    """Those that it declares. With none, the mean label is one, where its items belong to runs."""
    if not rubric.measures and unit_of(rubric).scored_by == "mean":
        return [mean_of(rubric, DeclaredMeasure(rubric.name))]
    return [_declared(rubric, declared) for declared in rubric.measures]


def _declared(rubric: Rubric, declared: DeclaredMeasure) -> Measure:
    if declared.name in _FORMULAS and rubric in built_in().values():
        return _FORMULAS[declared.name]
    if unit_of(rubric).scored_by == "mean":
        return mean_of(rubric, declared)
    if unit_of(rubric).scored_by == "rating" and not (declared.credit or declared.better):
        return rating.Rating(declared.name, declared.about or f"A rating: {rubric.task}", rubric=rubric.name)
    raise AssayError(
        f"{rubric.name} cannot have the measure {declared.name}. Only labels on a run's answers have credit, "
        "and pairs of answers a rating. Remove the measure, or its `credit` and `better`."
    )


def check_measures(snapshot: Snapshot, rubric: Rubric) -> None:
    """Before a user's rubric is kept: its measures can be made, and each has a name of its own."""
    measures = measures_of(rubric)
    if rubric.measures and rubric not in snapshot.rubrics:
        others = (
            m.name
            for other in snapshot.rubrics
            if other.name != rubric.name
            for m in measures_of(other)
            if m is not _FORMULAS.get(m.name)
        )
        formulas = _FORMULAS.keys() - _YIELDING
        taken = {name.lower() for name in (*formulas, *others)}
        for measure in measures:
            if measure.name.lower() in taken:
                raise AssayError(
                    f"There is already a measure named {measure.name}. Give {rubric.name}'s another."
                )
            taken.add(measure.name.lower())


def find_measure(name: str, snapshot: Snapshot) -> Measure:
    named = _FORMULAS | {m.name: m for rubric in snapshot.rubrics for m in measures_of(rubric)}
    if measure := named.get(name) or {known.lower(): m for known, m in named.items()}.get(name.lower()):
        return measure
    from assay.scoring.measures.retrieval import retrieval_measure

    if measure := criteria.axis_measure(name, snapshot.whole) or retrieval_measure(
        name, snapshot.relevance.name
    ):
        return measure
    nearest = "".join(f"Did you mean {known}? " for known in get_close_matches(name, named, 1))
    raise AssayError(
        f"There is no measure named {name!r}. {nearest}Choose from {', '.join(named)}, "
        "or a retrieval measure such as nDCG@20, P@10, RR or AP."
    )


def primary_measure(snapshot: Snapshot, rubric: Rubric) -> Measure | None:
    """The one that a rubric's labels are mainly for."""
    return next((m for m in measures_of(rubric) or _of_rankings(snapshot) if m.rubric == rubric.name), None)


def _of_rankings(snapshot: Snapshot) -> list[Measure]:
    names = [f"nDCG@{snapshot.depth or 20}", *([] if snapshot.answers else ["P@10", "RR", "AP"])]
    return [find_measure(name, snapshot) for name in names] if snapshot.rankings else []


def default_measures(snapshot: Snapshot, by: str | None = None) -> list[Measure]:
    """Return those that the study has the material and the labels for. The ones that decide come first."""
    measures = [
        measure
        for rubric in sorted(snapshot.rubrics, key=lambda rubric: rubric.order)
        for measure in measures_of(rubric)
        if snapshot.answers
        if _has_material(snapshot, rubric, measure)
    ]
    if snapshot.answers:
        measures += criteria.by_axis(snapshot)
    measures += _of_rankings(snapshot) + ([_FORMULAS["Length"]] if snapshot.answers else [])
    taken = {measure.name for measure in measures}
    for module in (expectations, usage, steps):
        measures += [m for m in module.MEASURES if m.name not in taken and m.has_material(snapshot)]
    measures = [
        m for m in measures if not m.rubric or snapshot.label_set(snapshot.rubric(m.rubric), by).source
    ]
    deciding = (
        [find_measure(snapshot.headline, snapshot)] if snapshot.headline else _deciding(snapshot, measures)
    )
    names = {measure.name for measure in deciding}
    return [*deciding, *(measure for measure in measures if measure.name not in names)]


def _deciding(snapshot: Snapshot, measures: list[Measure]) -> list[Measure]:
    """Return the measures by judges and by the user's expectations, the headline first.

    Expectations on most topics lead where the user has said nothing else of what is right. `Checks` always decides.
    """
    judged, study = _judged_deciding(snapshot, measures), snapshot.whole
    has_truth = (
        study.has_references or study.criteria or not all(n.is_replaceable for n in study.nuggets.values())
    )
    expected = [measure for measure in expectations.MEASURES if measure in measures]
    leading = [
        measure
        for measure in expected
        if not has_truth
        and (2 * len(measure.topics(study)) > len(study.topics) or not (judged or study.pool))
    ]
    if not (leading or judged):
        return []  # checks must not stand in for labels that are yet to be made
    checks = [measure for measure in expected if measure is expectations.CHECKS and measure not in leading]
    return [*leading, *judged, *checks]


def _judged_deciding(snapshot: Snapshot, measures: list[Measure]) -> list[Measure]:
    """Return the measure of whether the runs answer. For a table, add whether they say anything false, or paste."""
    of_a_log = [m for name in ("Hallucination", "Declined") for m in measures if m.name == name]
    if of_a_log and _has_only_drafts_of_periods(snapshot.whole):
        return of_a_log
    passed_over = _marginal_rubrics(snapshot.whole, {measure.rubric for measure in measures})
    if claim_f1.CLAIM_F1 in measures and snapshot.whole.has_long_references:
        passed_over.add("grade")
    else:
        passed_over.add("key_claims")
    first = next(
        (measure for measure in measures if measure.rubric and measure.rubric not in passed_over), None
    )
    if not (first and snapshot.is_table) or first.rubric == snapshot.relevance.name:
        return [first] if first else []
    of_falsehood = [m for m in measures if m.name == "Hallucination" and m is not first]
    return [first, *of_falsehood, *([pasting.PASTED] if pasting.pasting_runs(snapshot) else [])]


def _has_only_drafts_of_periods(study: Snapshot) -> bool:
    """Return whether most topics are one log's own, with nothing of the user's to say what is right.

    Their nuggets are drafted from what that log retrieved, so worse retrieval would not lower a nugget score.
    """
    if not (study.is_table_without_references and logs_of(study).runs) or study.criteria:
        return False
    runs = Counter(topic for _, topic in study.stored_answers)
    own = sum(runs[topic] == 1 for topic in logs_of(study).topics)
    return 2 * own > len(runs) and all(listed.is_replaceable for listed in study.nuggets.values())


def _marginal_rubrics(snapshot: Snapshot, labelled: Collection[str | None]) -> set[str]:
    """Return the rubrics of correctness that cover at most half as many topics as another.

    A key or a weighted rubric on a few topics must not decide the headline for all of them.
    """
    rubrics = (snapshot.rubric(name) for name in _OF_CORRECTNESS if name in labelled)
    covered = {rubric.name: len(unit_of(rubric).topics(snapshot)) for rubric in rubrics}
    return {name for name, count in covered.items() if 2 * count <= max(covered.values())}


def _has_material(snapshot: Snapshot, rubric: Rubric, measure: Measure) -> bool:
    if measure is coverage.COVERAGE and not snapshot.sub_narratives:
        return False
    if measure is claim_f1.CLAIM_F1 and not snapshot.names(rubric):
        return False  # which saves cutting every key into sentences
    if measure is citations.UNRELIABLE:
        return bool(snapshot.unreliable)
    if measure in declining.MEASURES and not snapshot.unanswerable:
        return False  # `Declined` says it all
    if measure is declining.WRONGLY and len(snapshot.unanswerable) == len(snapshot.topics):
        return False
    return any(unit_of(rubric).ids(snapshot))


def no_verdict_note(snapshot: Snapshot) -> str:
    remedy = "`assay eval STUDY` makes them."
    if snapshot.answers and snapshot.criteria:
        remedy = "Weighted rubrics need `assay eval STUDY --judge openai:MODEL`, or people."
    elif snapshot.answers and not (snapshot.pool or snapshot.has_references or snapshot.nuggets):
        remedy = "Give the answers `contexts`, or the questions a `ground_truth`, and run `assay eval STUDY`."
    return f"There is no verdict yet, as no measure has labels to go by. {remedy}"


def deciding_measures(snapshot: Snapshot, by: str | None = None) -> list[Measure]:
    """Return what a verdict goes by where no measure is named. Length and word overlap never decide one unasked."""
    snapshot.check_name(by, snapshot.rubrics)
    if snapshot.headline:
        return [find_measure(snapshot.headline, snapshot)]
    if deciding := deciding_among(snapshot, default_measures(snapshot, by)):
        return deciding
    raise AssayError(f"{no_verdict_note(snapshot)} To go by a measure that needs none, name it with -m.")


def deciding_among(snapshot: Snapshot, defaults: list[Measure]) -> list[Measure]:
    """Return those of the default measures that decide."""
    return defaults[:1] if snapshot.headline else _deciding(snapshot, defaults)
