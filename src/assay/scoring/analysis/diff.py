"""The topics on which two runs' scores differ."""

from typing import NamedTuple

import numpy as np

from assay.data.snapshot import Snapshot
from assay.errors import AssayError, check_runs
from assay.records import History
from assay.scoring.analysis.reasons import Reasons
from assay.scoring.scores import Scoring
from assay.scoring.stats.intervals import TIE


class Change(NamedTuple):
    topic_id: str
    question: str
    old: float
    new: float
    change: float  # new less old
    is_worse: bool
    old_answer: str | None  # None where the run has none
    new_answer: str | None
    why: tuple[str, ...]
    history: History


class Diffed(NamedTuple):
    measure: str
    old: str
    new: str
    changes: list[Change]  # the worst first
    worse_topics: list[str]
    better: int
    same: int
    unscored: list[str]  # topics on which either run has no score
    is_models: bool  # by a model's labels

    @property
    def worse(self) -> int:
        return len(self.worse_topics)


def diff(
    snapshot: Snapshot, scoring: Scoring, measure: str, old: str, new: str, limit: int | None = None
) -> Diffed:
    grid = scoring.grids[measure]
    scored = grid.scored_runs
    check_runs([old, new], snapshot.runs, "answers or rankings")
    if lacking := [run for run in (old, new) if run not in scored]:
        raise AssayError(
            f"{lacking[0]} has no {measure} score. `assay status` shows what is missing, or has failed."
        )
    if old == new:
        raise AssayError(f"{old} is held against itself. Name two runs.")
    before, after = grid.head_to_head(grid.runs.index(old), grid.runs.index(new))
    gains = (before - after if grid.lower_is_better else after - before).round(9)
    changed = [at for at in np.argsort(gains, kind="stable").tolist() if abs(gains[at]) > TIE]
    reasons, changes = Reasons(snapshot, scoring, grid, old, new), []
    for at in changed[:limit]:
        topic, scores = grid.topics[at], (float(before[at]), float(after[at]))
        old_text, new_text = (
            answer.text if (answer := snapshot.answers.get((run, topic))) else None for run in (old, new)
        )
        changes.append(
            Change(
                topic,
                snapshot.question(topic),
                *scores,
                round(scores[1] - scores[0], 12),
                bool(gains[at] < 0),
                old_text,
                new_text,
                reasons.of(at, *scores),
                snapshot.history(topic, new),
            )
        )
    worse = [grid.topics[at] for at in changed if gains[at] < 0]
    unscored = [grid.topics[at] for at in np.flatnonzero(np.isnan(gains))]
    same = len(gains) - len(changed) - len(unscored)
    return Diffed(
        measure,
        old,
        new,
        changes,
        worse,
        len(changed) - len(worse),
        same,
        unscored,
        any(found.is_models for found in scoring.label_sets.values()),
    )
