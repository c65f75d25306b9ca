"""Checks for a user's CI. What is not known fails: a gap in the labels can never make a run pass."""

import math
import shlex
from collections.abc import Mapping
from typing import Literal, NamedTuple

from assay.data.formats.track.criteria import RUBRIC
from assay.data.parts import Slice
from assay.data.snapshot import Snapshot
from assay.errors import AssayError, check_runs
from assay.records import Score
from assay.scoring.analysis.comparison import ON_DIFFERENT_QUESTIONS, gate_level
from assay.scoring.analysis.drop_test import (
    FEWEST_TOPICS,
    RELEASE_LEVEL,
    Fall,
    check_drop,
    last_passing_version,
)
from assay.scoring.analysis.gate_gaps import (
    missing_answers,
    missing_labels,
    named_topics,
    topics_of,
    uncovered_topics,
)
from assay.scoring.analysis.gate_rules import GateRules
from assay.scoring.grid import Grid, Measure
from assay.scoring.scores import Scoring, grid_on_topics
from assay.scoring.stats.arrays import TOLERANCE
from assay.text.formatting import decimals_of, interval_text, p_text, value_text
from assay.wording import counted, some

_NEEDS = {
    "grade": "key",
    "key_claims": "key",
    RUBRIC: "weighted rubric",
}  # what a topic must have, for these rubrics to cover it


class Check(NamedTuple):
    measure: str
    check: str
    passed: bool
    detail: str


class Finding(NamedTuple):
    """A check, with what programs would otherwise have to read out of its words."""

    check: Check
    fall: Fall | None = None
    slice: Slice | None = None

    @property
    def verdict(self) -> Literal["pass", "fail", "worse", "inconclusive"]:
        if self.fall:
            return self.fall.verdict
        return "pass" if self.check.passed else "fail"


def with_baseline(scoring: Scoring, rules: GateRules) -> GateRules:
    """Return the rules with a baseline that is chosen among the run's earlier versions, if it is to be."""
    if not rules.earlier:
        return rules
    grids = [
        scoring.grids[name] for name in dict.fromkeys([*rules.measures, *rules.beside, *rules.max_drops])
    ]
    baseline = last_passing_version(grids, rules.earlier, gate_level(1 + len(rules.beside)))
    return rules._replace(baseline=baseline, earlier=[])


def findings_of(snapshot: Snapshot, scoring: Scoring, rules: GateRules) -> list[Finding]:
    return [found for measure in scoring.measures for found in _findings(snapshot, scoring, measure, rules)]


def _findings(snapshot: Snapshot, scoring: Scoring, measure: Measure, rules: GateRules) -> list[Finding]:
    grid, is_main = scoring.grids[measure.name], measure.name in rules.measures
    is_beside = measure.name in rules.beside
    references = list(rules.references) if is_main or is_beside or measure.name in rules.max_drops else []
    check_runs([rules.run, *references], grid.runs, f"a {grid.measure} score")
    if is_beside and measure.name not in rules.floors | rules.max_drops:
        references = [run for run in references if run in grid.scored_runs]
        if not references:
            return []  # as where they have no contexts
    runs = [rules.run, *references]
    scores = {score.run_id: score for score in grid.mean_scores()}
    unscored = [f"{run} has no score" for run in runs if scores[run].value is None]
    gaps = missing_labels(snapshot, scoring, measure, runs, rules.allow_missing_text or is_beside) + unscored
    uncovered = uncovered_topics(snapshot, grid, rules.run)
    if uncovered and measure.name == rules.default_measure and measure.rubric in _NEEDS:
        lacking = _NEEDS[measure.rubric]
        gaps.append(f"{uncovered}, as the others have no {lacking} (-m {measure.name} accepts that)")
    found = [
        Finding(Check(measure.name, "labels", not gaps, "; ".join(gaps) or uncovered or "nothing is missing"))
    ]
    absences = (missing_answers(snapshot, grid, rules, other) for other in rules.references or [""])
    if not is_beside and (lacking := next(filter(None, absences), "")):
        found.append(Finding(Check(measure.name, "answers", False, lacking)))
    if unscored:
        return found
    parts: dict[Slice | None, Grid] = {
        None: grid,
        **{part: grids[measure.name] for part, grids in scoring.slices.items()},
    }
    for part, within in parts.items():
        if not set(runs[:2]) <= set(within.scored_runs):
            continue  # the measure does not cover that part
        if within.measure in rules.floors:
            [score] = (score for score in within.mean_scores() if score.run_id == rules.run)
            found.append(Finding(_floor(within, score, rules.floors[within.measure]), slice=part))
        for baseline in (run for run in references if run in within.scored_runs):
            # The run earns nothing on topics that the baseline lacks, even where the baseline scores 0 for that.
            topics = topics_of(snapshot, within, baseline)
            is_whole = len(topics) == len(within.topics) or within.is_unpaired(rules.run, baseline)
            shared = within if is_whole else grid_on_topics(snapshot, scoring, measure, topics)
            found.append(_against(shared, rules, baseline, part, within, has_gaps=bool(gaps)))
    if is_main and rules.must_pass:
        found.append(Finding(_must_pass(snapshot, scoring.questions, grid, rules)))
    return found


def _against(
    grid: Grid, rules: GateRules, baseline: str, part: Slice | None, whole: Grid, *, has_gaps: bool
) -> Finding:
    """Hold the run to its baseline or the release. `grid` has that one's topics, and `whole` all those of `part`."""
    role = rules.references[baseline]
    scores = {score.run_id: score.value for score in grid.mean_scores()}
    if scores.get(rules.run) is None or scores.get(baseline) is None:
        detail = f"{rules.run} and {baseline} have scores on none of the same topics"
        return Finding(Check(grid.measure, role, False, detail), slice=part)
    max_drop = _max_drop(grid, rules)
    level = gate_level(1 + len(rules.beside) if max_drop is None else 1)
    level = RELEASE_LEVEL if rules.baseline not in (None, baseline) else level
    # Without gaps, whatever is missing is text that the user has accepted to do without.
    fall = check_drop(grid, rules.run, baseline, max_drop, allow_for_missing=has_gaps, level=level)
    own, other = (value_text(grid.measure, scores[run]) for run in (rules.run, baseline))
    detail, words = f"{own}, against {other} for {baseline}", _in_words(grid, fall, max_drop)
    if fall.pair.is_unpaired:
        detail += ON_DIFFERENT_QUESTIONS
    elif (shared := grid.shared_topics(rules.run, baseline)) < len(whole.topics):
        detail += f", compared on the {counted(shared, 'topic')} that both have a score for"
        overall = value_text(grid.measure, whole.means()[0][whole.runs.index(rules.run)])
        detail += f" ({overall} on all of its own)" if overall != own else ""
    has_fallen = (fall.seen or 0) > TOLERANCE if fall.pair.is_unpaired else fall.pair.losses
    # Else a facet with one rare value, or checks on a few topics, would fail every run.
    if (
        (part or grid.measure in rules.beside)
        and max_drop is None
        and fall.verdict == "inconclusive"
        and not (has_fallen or fall.cause == "missing")
    ):
        fall, words = (
            fall._replace(verdict="pass", more_topics=None),
            "too few topics for a test" + ", but none fell" * (not fall.pair.is_unpaired),
        )
    return Finding(Check(grid.measure, role, fall.verdict == "pass", f"{detail}; {words}"), fall, part)


def _max_drop(grid: Grid, rules: GateRules) -> float | None:
    bottom, top = grid.scale
    if (max_drop := rules.max_drops.get(grid.measure)) is not None and max_drop >= top - bottom:
        raise AssayError(
            f"{grid.measure} goes from {bottom:g} to {top:g}, so --max-drop {max_drop:g} would let any fall pass. "
            "Give it on that scale, not in per cent."
        )
    return max_drop


def _floor(grid: Grid, score: Score, limit: float) -> Check:
    assert score.value is not None
    if grid.lower_is_better and limit > grid.scale[1]:
        raise AssayError(
            f"{grid.measure} goes up to {grid.scale[1]:g}, so a limit of {limit:g} would let any run pass. "
            "Give it on that scale, not in per cent."
        )
    interval = interval_text(score.low, score.high, decimals_of(grid.measure, score.value))
    return Check(
        grid.measure,
        "ceiling" if grid.lower_is_better else "floor",
        _reaches(grid, score.value, limit),
        f"{value_text(grid.measure, score.value)}{interval}, against {limit:g}",
    )


def _must_pass(snapshot: Snapshot, questions: Mapping[str, str], grid: Grid, rules: GateRules) -> Check:
    best = grid.scale[0] if grid.lower_is_better else grid.scale[1]
    if math.isinf(best) and any(needed is None for _, needed in rules.must_pass):
        raise AssayError(
            f"{grid.measure} has no best score. Give one to reach, as in --must-pass TOPIC=1000."
        )
    values = dict(zip(grid.topics, grid.values[grid.runs.index(rules.run)].tolist(), strict=True))
    failed = []
    for topic, needed in rules.must_pass:
        value, limit = values.get(topic, math.nan), best if needed is None else needed
        if topic in snapshot.thought_unanswerable:
            failed.append(
                f"{named_topics(questions, [topic])} (no passage seems to answer it; mark it with `answerable`)"
            )
        elif not _reaches(grid, value, limit):
            got = "no score" if math.isnan(value) else f"{value:.4g}, against {limit:g}"
            failed.append(f"{named_topics(questions, [topic])} ({got})")
    detail = f"{len(rules.must_pass) - len(failed):,} of {counted(len(rules.must_pass), 'topic')} passed"
    return Check(grid.measure, "must pass", not failed, f"{detail}; not {some(failed)}" if failed else detail)


def _reaches(grid: Grid, value: float, limit: float) -> bool:
    """A mean of exactly the limit does, however it was rounded."""
    return value <= limit + TOLERANCE if grid.lower_is_better else value >= limit - TOLERANCE


def _in_words(grid: Grid, fall: Fall, max_drop: float | None) -> str:
    if fall.seen is None or fall.possible is None:
        return "inconclusive: there is too little to compare them on"
    seen, possible = (value_text(grid.measure, size) for size in (fall.seen, fall.possible))
    worse = f"worse by {seen} (one-sided p: {p_text(fall.p)})"
    if fall.verdict == "worse":
        return worse
    if fall.verdict == "pass" and max_drop is not None:
        within = f"a fall of more than {max_drop:g} is ruled out"
        if fall.with_bias > max_drop:
            hidden = value_text(grid.measure, fall.with_bias)
            within += f" by the judge's labels, though its bias could hide one of up to {hidden}"
        return f"{worse}, but {within}" if fall.pair.better == fall.pair.second else within
    doubt = f"a fall of up to {possible} is not ruled out"
    if fall.possible <= 0:
        doubt = "any fall is ruled out"
    elif fall.pair.better == fall.pair.first:
        doubt = f"ahead here, but topics that were not seen could make a fall of up to {possible}"
    confirm = (
        f"`assay confirm STUDY {shlex.join(['--pair', fall.pair.first, fall.pair.second])}` would settle it"
    )
    if fall.pair.is_unpaired:
        confirm = "people's labels from `assay sample` would settle it, with --corrected"
    if fall.verdict == "pass" and fall.pair.provisional == fall.pair.second:
        return f"a fall of {seen} is no more than the judge's bias could make; {confirm}"
    if fall.verdict == "pass":
        return doubt
    if fall.cause == "provisional":
        return f"inconclusive: a fall of {seen} is unlikely to be luck, but the judge's bias may add to it; {confirm}"
    if fall.cause == "broken":
        return f"inconclusive: {counted(fall.pair.losses, 'topic')} got worse, and none better"
    if fall.cause == "missing":
        return f"inconclusive: with the items that are missing, a fall of up to {possible} is not ruled out"
    if max_drop is None:
        units = "topics" if grid.clusters is None else f"{grid.cluster_name}s of equal weight"
        return f"inconclusive: too few {units} for a pass, which takes {FEWEST_TOPICS}"
    if fall.more_topics is None:
        return f"inconclusive: {doubt}, and more topics like these would not change that"
    goal = "show that it is worse" if fall.seen >= max_drop else f"rule out one of more than {max_drop:g}"
    return f"inconclusive: {doubt}; about {counted(fall.more_topics, 'more topic')} would {goal}"
