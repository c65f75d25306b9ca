"""This module finds the topics on which two runs' scores differ, and the causes that they have in common."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from assay.data.formats.track import criteria
from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.errors import AssayError, check_runs
from assay.records import History, ItemId, digest_of
from assay.scoring.analysis.comparison import check_distinct
from assay.scoring.analysis.reasons import Explainer, changed_label
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.expectations import CHECKS, TOOL_F1
from assay.scoring.measures.nuggets import NUGGET_F
from assay.scoring.measures.steps import step_rows
from assay.scoring.scores import Scoring
from assay.scoring.stats.arrays import TOLERANCE
from assay.text.edits import edits
from assay.wording import call

_CAUSE_BY_RUBRIC = {
    "key_claims": "it shares fewer claims with the reference answer",
    "support": "its citations back up less of what it says",
    criteria.RUBRIC: "it meets less of the weighted rubric, or has more of its faults",
}


class TopicChange(NamedTuple):
    topic_id: str
    question: str
    old: float
    new: float
    change: float  # new minus old
    is_worse: bool
    old_answer: str | None  # None if the run has no answer
    new_answer: str | None
    why: tuple[str, ...]
    history: History
    measure: str
    edits: tuple[str, ...]  # the statements that changed, with the changed words marked
    old_steps: list[dict[str, Any]] | None  # None if the answer records no steps
    new_steps: list[dict[str, Any]] | None


class RunDiff(NamedTuple):
    measures: Sequence[str]
    old: str
    new: str
    changes: list[TopicChange]  # the worst first
    worse_topics: list[str]
    better: int
    same: int
    mixed: int  # the number of worse topics that are better on another measure
    held_out: int  # the number of changes that are counted, but left out of `changes`
    unscored: list[str]  # topics on which either run has no score
    is_by_model: bool
    is_estimated: bool  # checks have overruled the judge on answers that were not checked themselves


class _ScoreChange(NamedTuple):
    gain: float  # positive if the new run is better
    topic: str
    measure: str
    column: int
    scores: tuple[float, float]


def diff(
    snapshot: Snapshot,
    scoring: Scoring,
    measures: Sequence[str],
    old: str,
    new: str,
    limit: int | None = None,
) -> RunDiff:
    """Compare two runs by topic. A topic goes by the measure with its largest drop, or else its largest gain."""
    grids = [scoring.grids[name] for name in measures]
    check_runs([old, new], snapshot.runs, "answers or rankings")
    if lacking := [run for run in (old, new) if run not in grids[0].scored_runs]:
        raise AssayError(f"{lacking[0]} has no {measures[0]} score. {call('status')} shows what is missing.")
    check_distinct(old, new)
    explainers = {grid.measure: Explainer(snapshot, scoring, grid, old, new) for grid in grids}

    def is_estimated(change: _ScoreChange) -> bool:
        return bool(explainers[change.measure].estimated_runs(change.column))

    def described(change: _ScoreChange) -> TopicChange:
        gain, topic, measure, column, scores = change
        before, after = (snapshot.answers.get((run, topic)) for run in (old, new))
        return TopicChange(
            topic,
            snapshot.question(topic),
            *scores,
            round(scores[1] - scores[0], 12),
            gain < 0,
            before.text if before else None,
            after.text if after else None,
            explainers[measure].explain(column, *scores),
            snapshot.history(topic, new),
            measure,
            edits(before.sentences, after.sentences) if before and after else (),
            step_rows(snapshot, before),
            step_rows(snapshot, after),
        )

    by_topic = _score_changes(grids, old, new)
    largest = (min(some, key=lambda c: (c.gain > -TOLERANCE, -abs(c.gain))) for some in by_topic.values())
    changed = [one for one in largest if abs(one.gain) > TOLERANCE]
    changed.sort(key=lambda one: (one.gain, is_estimated(one)))
    shown = [one for one in changed if one.topic not in snapshot.held_out]
    worse = [one.topic for one in changed if one.gain < 0]
    return RunDiff(
        measures,
        old,
        new,
        list(map(described, shown[:limit])),
        worse,
        better=len(changed) - len(worse),
        same=len(by_topic) - len(changed),
        mixed=sum(any(one.gain > TOLERANCE for one in by_topic[topic]) for topic in worse),
        held_out=len(changed) - len(shown),
        unscored=[topic for topic in grids[0].topics if topic not in by_topic],
        is_by_model=any(label_set.is_by_model for label_set in scoring.label_sets.values()),
        is_estimated=any(is_estimated(one) for some in by_topic.values() for one in some),
    )


def _score_changes(grids: Sequence[Grid], old: str, new: str) -> dict[str, list[_ScoreChange]]:
    """Return, by topic, the change in each measure on which both runs have a score there."""
    by_topic: dict[str, list[_ScoreChange]] = {}
    for grid in grids:
        sides = grid.head_to_head(grid.runs.index(old), grid.runs.index(new)).T.tolist()
        for column, (topic, (before, after)) in enumerate(zip(grid.topics, sides, strict=True)):
            gain = round(before - after if grid.lower_is_better else after - before, 9)
            if not math.isnan(gain):
                change = _ScoreChange(gain, topic, grid.measure, column, (before, after))
                by_topic.setdefault(topic, []).append(change)
    return by_topic


def count_causes(snapshot: Snapshot, scoring: Scoring, diffed: RunDiff) -> Counter[str]:
    """Count the first cause that the deciding measures give for each topic on which the new run is worse."""
    old, new = runs = diffed.old, diffed.new
    expected = [scoring.grids[measure.name] for measure in scoring.deciding if measure in (CHECKS, TOOL_F1)]
    changes = _score_changes(expected, old, new).values()
    unmet = {(one.topic, one.measure) for some in changes for one in some if one.gain < 0}

    def cause(topic: str, measure: Measure) -> str:
        label_set = scoring.label_sets.get(measure.rubric or "")
        if label_set and label_set.rubric == snapshot.relevance:
            return _ranking_cause(snapshot, label_set, topic, old, new)
        if measure is TOOL_F1 and (topic, measure.name) in unmet and (new, topic) in snapshot.answers:
            return "its tool calls are further from those expected"
        if (new, topic) in snapshot.silent:
            return "it gave no answer"
        if measure is CHECKS and (topic, measure.name) in unmet:
            return "it fails a check"
        if not label_set or (old, topic) in snapshot.silent:
            return ""
        rubric = label_set.rubric
        if measure.rubric == NUGGET_F.rubric:
            digests = (digest_of(nugget.text) for nugget in snapshot.nuggets_of(topic))
            labels = (changed_label(label_set, topic, runs, digest) for digest in digests)
            if any(now < was for was, now in filter(None, labels)):
                return f"it lacks facts that {old} has"
            is_longer = len(snapshot.answers[new, topic].text) > len(snapshot.answers[old, topic].text)
            return "it takes more words to say as much" if measure is NUGGET_F and is_longer else ""
        if measure.rubric in _CAUSE_BY_RUBRIC:
            return _CAUSE_BY_RUBRIC[measure.rubric]
        if unit_of(rubric).scored_by == "rating":
            return f"{old}'s answer was preferred"
        change = changed_label(label_set, topic, runs)
        if change and (change[1] > change[0]) == rubric.lower_is_better:
            return f'its {rubric.name} label is "{rubric.label_names[change[1]]}"'
        return ""

    causes = ((cause(topic, measure) for measure in scoring.deciding) for topic in diffed.worse_topics)
    return Counter(filter(None, (next(filter(None, of_topic), "") for of_topic in causes)))


def _ranking_cause(snapshot: Snapshot, relevance: LabelSet, topic: str, old: str, new: str) -> str:
    before, after = (snapshot.rankings.get((run, topic)) for run in (old, new))
    if not after:
        return "it gave no ranking"
    missed = set(before.passages[: snapshot.depth] if before else ()) - set(after.passages)
    if any(relevance.values.get(ItemId(topic, passage=name)) for name in missed):
        return f"it misses relevant passages that {old} finds"
    return "it ranks the relevant passages lower"
