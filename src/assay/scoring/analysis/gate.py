"""Checks for a user's CI. What is not known fails: a gap in the labels can never make a run pass."""

import math
from typing import Literal, NamedTuple

from assay.data.parts import Slice
from assay.data.snapshot import Snapshot
from assay.data.units import unit_of
from assay.errors import AssayError, check_runs
from assay.records import Score
from assay.scoring.analysis.falls import FEWEST_TOPICS, Fall, fall_of
from assay.scoring.analysis.gate_rules import GateRules
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.usage import UsageGrid
from assay.scoring.scores import Scoring
from assay.scoring.stats.intervals import TIE
from assay.text.figures import decimals_of, interval_text, p_text, value_text
from assay.wording import counted, quoted, some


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


def findings_of(snapshot: Snapshot, scoring: Scoring, rules: GateRules) -> list[Finding]:
    return [found for measure in scoring.measures for found in _findings(snapshot, scoring, measure, rules)]


def _findings(snapshot: Snapshot, scoring: Scoring, measure: Measure, rules: GateRules) -> list[Finding]:
    grid, is_main = scoring.grids[measure.name], measure.name in rules.measures
    baseline = rules.baseline if is_main or measure.name in rules.max_drops else None
    runs = [rules.run, baseline] if baseline else [rules.run]
    check_runs(runs, grid.runs, f"a {grid.measure} score")
    scores = {score.run_id: score for score in grid.mean_scores()}
    unscored = [f"{run} has no score" for run in runs if scores[run].value is None]
    gaps = _gaps(snapshot, scoring, measure, grid, runs, rules.allow_missing_text) + unscored
    found = [Finding(Check(measure.name, "labels", not gaps, "; ".join(gaps) or "nothing is missing"))]
    if lacking := _lacking(snapshot, grid, rules.run, rules.baseline):
        found.append(Finding(Check(measure.name, "answers", False, lacking)))
    if unscored:
        return found
    found += _of_scores(grid, rules, baseline, None)
    for part, grids in scoring.slices.items():
        found += _of_scores(grids[measure.name], rules, baseline, part)
    if is_main and rules.must_pass:
        found.append(Finding(_must_pass(snapshot, grid, rules)))
    return found


def _of_scores(grid: Grid, rules: GateRules, baseline: str | None, part: Slice | None) -> list[Finding]:
    """Against the floor and the baseline: on all topics, or on a `part` of them."""
    scores, found = {score.run_id: score for score in grid.mean_scores()}, []
    if any(scores[run].value is None for run in (rules.run, baseline) if run):
        return []  # the measure does not cover that part
    if grid.measure in rules.floors:
        found.append(Finding(_floor(grid, scores[rules.run], rules.floors[grid.measure])))
    if baseline:
        fall = fall_of(grid, rules.run, baseline, max_drop := _max_drop(grid, rules))
        own, other = (value_text(grid.measure, scores[run].value) for run in (rules.run, baseline))
        detail, words = f"{own}, against {other} for {baseline}", _in_words(grid, fall, max_drop)
        if fall.topics < grid.spread().turns[[grid.runs.index(run) for run in (rules.run, baseline)]].max():
            detail += f", compared on the {counted(fall.topics, 'topic')} that both have a score for"
        # Else a facet with one rare value would fail every run.
        if part and max_drop is None and fall.verdict == "inconclusive" and not fall.pair.losses:
            fall, words = (
                fall._replace(verdict="pass", more_topics=None),
                "too few topics for a test, but none fell",
            )
        found.append(
            Finding(Check(grid.measure, "baseline", fall.verdict == "pass", f"{detail}; {words}"), fall)
        )
    return [finding._replace(slice=part) for finding in found]


def _max_drop(grid: Grid, rules: GateRules) -> float | None:
    bottom, top = grid.scale
    if (max_drop := rules.max_drops.get(grid.measure)) is not None and max_drop >= top - bottom:
        raise AssayError(
            f"{grid.measure} goes from {bottom:g} to {top:g}, so --max-drop {max_drop:g} would let any fall pass. "
            "Give it on that scale, not in per cent."
        )
    return max_drop


def _lacking(snapshot: Snapshot, grid: Grid, run: str, baseline: str | None) -> str:
    """What the run did not answer. With no baseline, that matters only where it would not lower the score."""
    if grid.runs is snapshot.answering_runs:
        kind, given = "answer", snapshot.answers.keys() - snapshot.silent
    else:
        kind, given = "ranking", set(snapshot.rankings)
    if baseline:
        due = [topic for name, topic in given if name == baseline]
    else:
        due = grid.topics if grid.lower_is_better else []
    if not (lacking := sorted(topic for topic in due if (run, topic) not in given)):
        return ""
    whose = f"that {baseline} has" if baseline else "that are due"
    return (
        f"{run} lacks {len(lacking):,} of the {counted(len(due), kind)} {whose}: {_named(snapshot, lacking)}"
    )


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


def _must_pass(snapshot: Snapshot, grid: Grid, rules: GateRules) -> Check:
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
                f"{_named(snapshot, [topic])} (no passage seems to answer it; mark it with `answerable`)"
            )
        elif not _reaches(grid, value, limit):
            got = "no score" if math.isnan(value) else f"{value:.4g}, against {limit:g}"
            failed.append(f"{_named(snapshot, [topic])} ({got})")
    detail = f"{len(rules.must_pass) - len(failed):,} of {counted(len(rules.must_pass), 'topic')} passed"
    return Check(grid.measure, "must pass", not failed, f"{detail}; not {some(failed)}" if failed else detail)


def _reaches(grid: Grid, value: float, limit: float) -> bool:
    """A mean of exactly the limit does, however it was rounded."""
    return value <= limit + TIE if grid.lower_is_better else value >= limit - TIE


def _named(snapshot: Snapshot, topics: list[str]) -> str:
    """A table's topics have hashes for ids, which tell a reader nothing."""
    texts = (snapshot.topics[topic].question if topic in snapshot.topics else topic for topic in topics)
    return some(map(quoted, texts), 3)


def _in_words(grid: Grid, fall: Fall, max_drop: float | None) -> str:
    if fall.seen is None or fall.possible is None:
        return "inconclusive: there is too little to compare them on"
    seen, possible = (value_text(grid.measure, size) for size in (fall.seen, fall.possible))
    worse = f"worse by {seen} (one-sided p: {p_text(fall.p)})"
    if fall.verdict == "worse":
        return worse
    if fall.verdict == "pass" and max_drop is not None:
        within = f"a fall of more than {max_drop:g} is ruled out"
        return f"{worse}, but {within}" if fall.pair.better == fall.pair.second else within
    doubt = f"a fall of up to {possible} is not ruled out"
    if fall.possible <= 0:
        doubt = "any fall is ruled out"
    elif fall.pair.better == fall.pair.first:
        doubt = f"ahead here, but topics that were not seen could make a fall of up to {possible}"
    if fall.verdict == "pass":
        return doubt
    if max_drop is None:
        units = "topics" if grid.conversations is None else "conversations of equal length"
        return f"inconclusive: too few {units} for a pass, which takes {FEWEST_TOPICS}"
    if fall.more_topics is None:
        return f"inconclusive: {doubt}, and more topics like these would not change that"
    goal = "show that it is worse" if fall.seen >= max_drop else f"rule out one of more than {max_drop:g}"
    return f"inconclusive: {doubt}; about {counted(fall.more_topics, 'more topic')} would {goal}"


def _gaps(
    snapshot: Snapshot,
    scoring: Scoring,
    measure: Measure,
    grid: Grid,
    runs: list[str],
    allow_missing_text: bool,
) -> list[str]:
    gaps = [
        f"{run} has topics that `assay answer` did not finish"
        for run in runs
        if any(r == run for r, _ in snapshot.unfinished)
    ]
    if isinstance(grid, UsageGrid):
        cells = (ids for at, ids in grid.cells() if ids[0] in runs and not grid.judged[at])
        if unknown := sum(ids not in snapshot.silent for ids in cells):
            gaps.append(f"{counted(unknown, 'answer')} with no figure for it")
    if measure.rubric is None:
        return gaps
    label_set = scoring.label_sets[measure.rubric]
    if isinstance(grid, CorrectedGrid):
        rows = [grid.runs.index(run) for run in runs]
        missing, no_text = (
            int(grid.waiting[rows].sum() + grid.found.unreached[rows].sum()),
            int(grid.total[rows].sum() - grid.usable[rows].sum()),
        )
    else:
        ranked = {
            (topic, p)
            for (run, topic), ranking in snapshot.rankings.items()
            if run in runs
            for p in ranking.passages
        }
        lacking = [
            key
            for key in snapshot.items(label_set.rubric)
            if key not in label_set.labels
            if key.run in runs
            or (not key.run and label_set.was_judged_here and (key.topic, key.passage) in ranked)
        ]
        missing = sum(key not in snapshot.items(label_set.rubric).no_text for key in lacking)
        no_text = len(lacking) - missing
    remedy = " (`assay sample` draws some for people)" if isinstance(grid, CorrectedGrid) else ""
    gaps += [f"{counted(missing, 'item')} failed or unlabelled{remedy}"] if missing else []
    if no_text and not allow_missing_text:
        gaps.append(f"{counted(no_text, 'item')} with no passage text (--allow-missing-text accepts those)")
    # Otherwise a system that retrieves nothing of use, and declines everything, would be perfect.
    if 2 * len(guessed := set(snapshot.thought_unanswerable) & set(grid.topics)) > len(snapshot.topics):
        gaps.append(
            f"no passage seems to answer {counted(len(guessed), 'question')}; mark them with `answerable`"
        )
    return gaps + unit_of(label_set.rubric).gaps(snapshot)
