"""A gate checks a run in CI. Whatever is unknown fails, so a gap in the labels can never make a run pass."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from assay.data.formats.track import criteria
from assay.data.parts import Slice
from assay.data.snapshot import Snapshot
from assay.data.units import unit_of
from assay.errors import AssayError, check_runs
from assay.records import Cell
from assay.scoring.analysis.comparison import gate_alpha
from assay.scoring.analysis.drop_test import (
    MIN_TOPICS_TO_PASS,
    RELEASE_ALPHA,
    Drop,
    check_drop,
    last_passing_version,
)
from assay.scoring.analysis.gate_rules import GateRules
from assay.scoring.analysis.plan import ON_DIFFERENT_QUESTIONS
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Grid, Measure
from assay.scoring.logs import logs_of
from assay.scoring.measures.usage import UsageGrid
from assay.scoring.scores import Scoring, grid_on_topics
from assay.scoring.stats.arrays import TOLERANCE
from assay.text.formatting import decimals_of, interval_text, p_text, value_text
from assay.wording import argument, call, counted, quoted, some

# These rubrics cover a topic only if it has what is named here.
_PREREQUISITES = dict.fromkeys(["grade", "key_claims"], "reference answer")
_PREREQUISITES[criteria.RUBRIC] = "weighted rubric"


class GateCheck(NamedTuple):
    measure: str
    check: str  # "labels", "answers", "floor", "ceiling", "baseline", "release" or "must pass"
    passed: bool
    detail: str


class CheckOutcome(NamedTuple):
    """An outcome holds a check and the data behind its words."""

    check: GateCheck
    drop: Drop | None = None
    slice: Slice | None = None

    @property
    def verdict(self) -> str:
        if self.drop:
            return self.drop.verdict
        return "pass" if self.check.passed else "fail"


def choose_baseline(scoring: Scoring, rules: GateRules) -> GateRules:
    """Return the rules with the baseline chosen from among the candidates, if there are any."""
    if not rules.candidates:
        return rules
    grids = [scoring.grids[name] for name in rules.tested_measures]
    baseline = last_passing_version(grids, rules.candidates, gate_alpha(1 + len(rules.secondary)))
    return rules._replace(baseline=baseline, candidates=[])


class MeasureGate:
    """A measure gate runs all of a gate's checks on one measure."""

    def __init__(self, snapshot: Snapshot, scoring: Scoring, rules: GateRules, measure: Measure) -> None:
        self._snapshot, self._scoring, self._rules, self._measure = snapshot, scoring, rules, measure
        self._name, self._grid = measure.name, scoring.grids[measure.name]
        self._is_secondary = measure.name in rules.secondary

    def outcomes(self) -> Iterator[CheckOutcome]:
        rules, grid, name = self._rules, self._grid, self._name
        baselines = list(rules.roles) if name in rules.tested_measures else []
        check_runs([rules.run, *baselines], grid.runs, f"a {name} score")
        if self._is_secondary and name not in rules.floors | rules.max_drops:
            baselines = [run for run in baselines if run in grid.scored_runs]
            if not baselines:
                return  # for example, the baselines list no passages
        runs, scores = [rules.run, *baselines], _means(grid)
        unscored = [f"{run} has no score" for run in runs if scores[run] is None]
        gaps, coverage = [*self._missing_labels(runs), *unscored], self._partial_coverage()
        if coverage and name == rules.default_measure and self._measure.rubric in _PREREQUISITES:
            lacking = _PREREQUISITES[self._measure.rubric]
            option = argument("measures", name)
            gaps.append(f"{coverage}, as the others have no {lacking} ({option} accepts that)")
        detail = "; ".join(gaps) or coverage or "nothing is missing"
        yield CheckOutcome(GateCheck(name, "labels", not gaps, detail))
        absent = next(filter(None, map(self._missing_answers, rules.roles or [""])), "")
        if absent and not self._is_secondary:
            yield CheckOutcome(GateCheck(name, "answers", False, absent))
        if unscored:
            return
        sliced = [(part, grids[name]) for part, grids in self._scoring.slices.items()]
        for part, within in [(None, grid), *sliced]:
            scored = set(within.scored_runs)
            if not scored.issuperset(runs[:2]):
                continue  # the measure does not cover this slice
            if name in rules.floors:
                yield CheckOutcome(self._floor(within), slice=part)
            yield from (self._against(run, within, part, bool(gaps)) for run in baselines if run in scored)
        if name in rules.measures and rules.must_pass:
            yield CheckOutcome(self._must_pass())

    def _against(self, baseline: str, whole: Grid, part: Slice | None, has_gaps: bool) -> CheckOutcome:
        """Test the run against the baseline or the release. `whole` has all the topics of the slice."""
        snapshot, rules, name, run = self._snapshot, self._rules, self._name, self._rules.run
        # The run gains nothing from topics that the baseline lacks, even if the baseline scores 0 on them.
        given: Collection[Cell] = snapshot.rankings if whole.is_of_rankings else snapshot.answers
        topics = [t for t in whole.topics if (baseline, t) in given or (baseline, t) in snapshot.unfinished]
        grid, role = whole, rules.roles[baseline]
        if len(topics) < len(whole.topics) and not whole.is_unpaired(run, baseline):
            grid = grid_on_topics(snapshot, self._scoring, self._measure, topics)
        scores = _means(grid)
        if scores.get(run) is None or scores.get(baseline) is None:
            detail = f"{run} and {baseline} have scores on none of the same topics"
            return CheckOutcome(GateCheck(name, role, False, detail), slice=part)
        max_drop, (bottom, top) = rules.max_drops.get(name), grid.scale
        if max_drop is not None and max_drop >= top - bottom:
            raise AssayError(
                f"{name} goes from {bottom:g} to {top:g}, so {argument('max_drop', max_drop)} would let any drop "
                "pass. Give it on that scale, not in per cent."
            )
        alpha = gate_alpha(1 + len(rules.secondary) if max_drop is None else 1)
        alpha = alpha if rules.baseline in (None, baseline) else RELEASE_ALPHA
        # With no gaps, all that is missing is passage text that the user has agreed to do without.
        drop = check_drop(grid, run, baseline, max_drop, allow_for_missing=has_gaps, alpha=alpha)
        own, shared = value_text(name, scores[run]), grid.shared_topics(run, baseline)
        detail = f"{own}, against {value_text(name, scores[baseline])} for {baseline}"
        if drop.pair.is_unpaired:
            detail += ON_DIFFERENT_QUESTIONS
        elif shared < len(whole.topics):
            overall = value_text(name, whole.means()[0][whole.runs.index(run)])
            detail += f", compared on the {counted(shared, 'topic')} that both have a score for"
            detail += f" ({overall} on all of its own)" if overall != own else ""
        outcome = _drop_text(grid, drop, max_drop)
        has_loss = (drop.observed or 0) > TOLERANCE if drop.pair.is_unpaired else drop.pair.losses
        is_only_small = drop.verdict == "inconclusive" and not (has_loss or drop.cause == "missing")
        # Without this, a facet with one rare value, or checks on only a few topics, would fail every run.
        if is_only_small and (part or self._is_secondary) and max_drop is None:
            drop = drop._replace(verdict="pass", more_topics=None)
            outcome = "too few topics for a test" + ("" if drop.pair.is_unpaired else ", but none got worse")
        return CheckOutcome(GateCheck(name, role, drop.verdict == "pass", f"{detail}; {outcome}"), drop, part)

    def _floor(self, grid: Grid) -> GateCheck:
        name, limit = self._name, self._rules.floors[self._name]
        [score] = (score for score in grid.mean_scores() if score.run_id == self._rules.run)
        assert score.value is not None
        if grid.lower_is_better and limit > grid.scale[1]:
            raise AssayError(
                f"{name} goes up to {grid.scale[1]:g}, so a limit of {limit:g} would let any run pass. "
                "Give it on that scale, not in per cent."
            )
        interval = interval_text(score.low, score.high, decimals_of(name, score.value))
        detail = f"{value_text(name, score.value)}{interval}, against {limit:g}"
        kind = "ceiling" if grid.lower_is_better else "floor"
        return GateCheck(name, kind, self._reaches(score.value, limit), detail)

    def _must_pass(self) -> GateCheck:
        grid, required = self._grid, self._rules.must_pass
        best = grid.scale[0] if grid.lower_is_better else grid.scale[1]
        if math.isinf(best) and any(needed is None for _, needed in required):
            example = argument("must_pass", {"TOPIC": 1000})
            raise AssayError(f"{self._name} has no best score. Give a score to reach, as in {example}.")
        values = dict(zip(grid.topics, grid.values[grid.runs.index(self._rules.run)].tolist(), strict=True))
        failed = []
        for topic, needed in required:
            value, limit = values.get(topic, math.nan), best if needed is None else needed
            if topic in self._snapshot.thought_unanswerable:
                why = "no passage seems to answer it; mark it with `answerable`"
                failed.append(f"{self._question(topic)} ({why})")
            elif not self._reaches(value, limit):
                got = "no score" if math.isnan(value) else f"{value:.4g}, against {limit:g}"
                failed.append(f"{self._question(topic)} ({got})")
        detail = f"{len(required) - len(failed):,} of {counted(len(required), 'topic')} passed"
        detail += f"; not {some(failed)}" if failed else ""
        return GateCheck(self._name, "must pass", not failed, detail)

    def _reaches(self, value: float, limit: float) -> bool:
        return value <= limit + TOLERANCE if self._grid.lower_is_better else value >= limit - TOLERANCE

    def _question(self, topic: str) -> str:
        return quoted(self._scoring.questions.get(topic, topic))

    def _partial_coverage(self) -> str:
        """Say how many of the run's topics the measure covers, unless it covers them all."""
        run = self._rules.run
        answered = {topic for name, topic in self._snapshot.answers if name == run}
        covered = len(answered.intersection(self._grid.topics))
        text = f"{self._name} covers only {covered:,} of the {len(answered):,} topics that {run} answered"
        return text if covered < len(answered) else ""

    def _missing_answers(self, baseline: str) -> str:
        """Say which required answers or rankings the run lacks.

        All that the baseline has are required. With a floor, or with no baseline, so are those whose absence would
        not lower the score.
        """
        snapshot, grid, run = self._snapshot, self._grid, self._rules.run
        given = set(snapshot.rankings) if grid.is_of_rankings else snapshot.answers.keys() - snapshot.silent
        excused = _excused_topics(snapshot, run)
        due, whose = [t for name, t in given if name == baseline and t not in excused], f"that {baseline} has"
        lacking = [topic for topic in due if (run, topic) not in given]
        if not lacking and (self._name in self._rules.floors or not baseline):
            due, whose = [topic for topic in grid.topics if topic not in excused], "that are required"
            is_left_out = grid.lower_is_better and not baseline
            absent = (topic for topic in due if (run, topic) not in given)
            lacking = [topic for topic in absent if is_left_out or (run, topic) in snapshot.unasked]
        total = counted(len(due), "ranking" if grid.is_of_rankings else "answer")
        questions = some(map(self._question, sorted(lacking)), 3)
        return f"{run} lacks {len(lacking):,} of the {total} {whose}: {questions}" if lacking else ""

    def _missing_labels(self, runs: list[str]) -> Iterator[str]:
        """Say what the scores of these runs lack, apart from missing answers."""
        snapshot, grid = self._snapshot, self._grid
        failed = Counter(run for run, _ in snapshot.unfinished)
        for run in filter(failed.get, runs):
            yield f"the call to {run} failed on {counted(failed[run], 'topic')}"
        if isinstance(grid, UsageGrid):
            cells = (ids for at, ids in grid.cells() if ids[0] in runs and not grid.judged[at])
            if unknown := sum(ids in snapshot.answers and ids not in snapshot.silent for ids in cells):
                yield f"{counted(unknown, 'answer')} with no figure for it"
        if self._measure.rubric is None:
            return
        label_set, remedy = self._scoring.label_sets[self._measure.rubric], ""
        if isinstance(grid, CorrectedGrid):
            rows = [grid.runs.index(run) for run in runs]
            remedy = f" ({call('sample')} draws some for people)"
            unlabelled = int(grid.waiting[rows].sum() + grid.ppi.unreached[rows].sum())
            no_text = int(grid.total[rows].sum() - grid.items[rows].sum())
        else:
            rankings = [r for r in snapshot.rankings.values() if r.run in runs and label_set.was_judged_here]
            ranked = {(ranking.topic, passage) for ranking in rankings for passage in ranking.passages}
            items = snapshot.items(label_set.rubric)
            needed = (k for k in items if (k.run in runs if k.run else (k.topic, k.passage) in ranked))
            lacking = {key for key in needed if key not in label_set.labels}
            unlabelled, no_text = len(lacking - items.no_text), len(lacking & items.no_text)
        if unlabelled:
            yield f"{counted(unlabelled, 'item')} failed or unlabelled{remedy}"
        if no_text and not (self._rules.allow_missing_text or self._is_secondary):
            option = argument("allow_missing_text", True)
            yield f"{counted(no_text, 'item')} with no passage text ({option} accepts those)"
        # Such topics count for no run, so a system that retrieves little would be checked on little.
        unanswerable = set(snapshot.thought_unanswerable) - set(grid.topics)
        if 2 * len(unanswerable) > len(snapshot.topics):
            yield f"no passage seems to answer {counted(len(unanswerable), 'question')}; mark them with `answerable`"
        yield from unit_of(label_set.rubric).gaps(snapshot)


def _means(grid: Grid) -> dict[str, float | None]:
    return {score.run_id: score.value for score in grid.mean_scores()}


def _excused_topics(snapshot: Snapshot, run: str) -> set[str]:
    """Return the topics that the run was not asked and need not answer.

    No run has to answer another log's requests, and a production log has to answer only its own. But a log that
    replays a test set has to answer all of it.
    """
    logs, topics = logs_of(snapshot), snapshot.published
    requests = {id for id, t in topics.items() if id in logs.topics and (t.from_answers or t.repeats)}
    unasked = {id for id in topics if (run, id) not in snapshot.stored_answers}
    is_production_log = run in logs.runs and topics.keys() - unasked <= requests
    return unasked if is_production_log else unasked & requests


def _drop_text(grid: Grid, drop: Drop, max_drop: float | None) -> str:
    if drop.observed is None or drop.possible is None:
        return "inconclusive: there is too little to compare them on"
    pair = drop.pair
    size, possible = value_text(grid.measure, drop.observed), value_text(grid.measure, drop.possible)
    worse = f"worse by {size} (one-sided p: {p_text(pair.p / 2)})"
    bound = f"a drop of up to {possible} is not ruled out"
    if drop.possible <= 0:
        bound = "any drop is ruled out"
    elif pair.better == pair.first:
        bound = f"ahead here, but other topics could show a drop of up to {possible}"
    remedy = f"{call('confirm', pair=(pair.first, pair.second))} would settle it"
    if pair.is_unpaired:
        remedy = f"people's labels from {call('sample')} would settle it, with {argument('corrected', True)}"
    match drop.verdict, drop.cause:
        case "worse", _:
            return worse
        case "pass", _ if max_drop is not None:
            within = f"a drop of more than {max_drop:g} is ruled out"
            if drop.possible_with_bias > max_drop:
                hidden = value_text(grid.measure, drop.possible_with_bias)
                within += f" by the judge's labels, though its bias could hide one of up to {hidden}"
            return f"{worse}, but {within}" if pair.better == pair.second else within
        case "pass", _ if pair.provisional == pair.second:
            return f"a drop of {size} is no more than the judge's bias could cause; {remedy}"
        case "pass", _:
            return bound
        case _, "provisional":
            why = f"a drop of {size} is unlikely to be luck, but the judge's bias may add to it; {remedy}"
        case _, "only losses":
            why = f"{counted(pair.losses, 'topic')} got worse, and none better"
        case _, "missing":
            why = f"with the items that are missing, a drop of up to {possible} is not ruled out"
        case _ if max_drop is None:
            units = "topics" if grid.clusters is None else f"{grid.cluster_name}s of equal weight"
            why = f"too few {units} for a pass, which takes {MIN_TOPICS_TO_PASS}"
        case _ if drop.more_topics is None:
            why = f"{bound}, and more topics like these would not change that"
        case _:
            goal = f"rule out one of more than {max_drop:g}"
            goal = "show that it is worse" if drop.observed >= max_drop else goal
            why = f"{bound}; about {counted(drop.more_topics, 'more topic')} would {goal}"
    return f"inconclusive: {why}"
