"""The topics on which two runs' scores differ."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from assay.data.snapshot import Snapshot
from assay.errors import AssayError, check_runs
from assay.records import History
from assay.scoring.analysis.reasons import Reasons
from assay.scoring.grid import Grid
from assay.scoring.measures.steps import step_rows
from assay.scoring.scores import Scoring
from assay.scoring.stats.arrays import TOLERANCE
from assay.text.edits import edits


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
    measure: str
    edits: tuple[str, ...]  # the statements that changed, with the changed words marked
    old_steps: list[dict[str, Any]] | None  # None where the answer records none
    new_steps: list[dict[str, Any]] | None


class Diffed(NamedTuple):
    measures: Sequence[str]
    old: str
    new: str
    changes: list[Change]  # the worst first
    worse_topics: list[str]
    better: int
    same: int
    unscored: list[str]  # topics on which either run has no score
    is_by_model: bool  # by a model's labels
    mixed: int  # of the worse topics, those that are better on another measure
    is_estimated: bool  # checks have overruled the judge on answers that were not checked themselves
    held_out: int  # changes that are counted, but not among `changes`

    @property
    def worse(self) -> int:
        return len(self.worse_topics)


class _Move(NamedTuple):
    gain: float
    grid: Grid
    column: int
    scores: tuple[float, float]


def diff(
    snapshot: Snapshot,
    scoring: Scoring,
    measures: Sequence[str],
    old: str,
    new: str,
    limit: int | None = None,
) -> Diffed:
    """With several measures, a topic goes by the one on which it fell most; or, if it fell on none, rose most."""
    grids = [scoring.grids[name] for name in measures]
    check_runs([old, new], snapshot.runs, "answers or rankings")
    if lacking := [run for run in (old, new) if run not in grids[0].scored_runs]:
        raise AssayError(
            f"{lacking[0]} has no {measures[0]} score. `assay status` shows what is missing, or has failed."
        )
    if old == new:
        raise AssayError(f"{old} is held against itself. Name two runs.")
    moves: dict[str, list[_Move]] = {}
    for grid in grids:
        for move in _moves(grid, old, new):
            moves.setdefault(grid.topics[move.column], []).append(move)
    telling = (
        min(some, key=lambda move: (move.gain > -TOLERANCE, -abs(move.gain))) for some in moves.values()
    )
    reasons = {grid.measure: Reasons(snapshot, scoring, grid, old, new) for grid in grids}
    changed = [move for move in telling if abs(move.gain) > TOLERANCE]
    changed.sort(key=lambda move: (move.gain, bool(reasons[move.grid.measure].estimated(move.column))))
    changes = []
    held_out = snapshot.held_out
    shown = [move for move in changed if move.grid.topics[move.column] not in held_out]
    for gain, grid, column, scores in shown[:limit]:
        topic = grid.topics[column]
        before, after = (snapshot.answers.get((run, topic)) for run in (old, new))
        changes.append(
            Change(
                topic,
                snapshot.question(topic),
                *scores,
                round(scores[1] - scores[0], 12),
                gain < 0,
                before.text if before else None,
                after.text if after else None,
                reasons[grid.measure].of(column, *scores),
                snapshot.history(topic, new),
                grid.measure,
                edits(before.sentences, after.sentences) if before and after else (),
                step_rows(snapshot, before),
                step_rows(snapshot, after),
            )
        )
    worse = [move.grid.topics[move.column] for move in changed if move.gain < 0]
    unscored = [topic for topic in grids[0].topics if topic not in moves]
    is_by_model = any(found.is_by_model for found in scoring.label_sets.values())
    mixed = sum(any(move.gain > TOLERANCE for move in moves[topic]) for topic in worse)
    is_estimated = any(
        reasons[move.grid.measure].estimated(move.column) for some in moves.values() for move in some
    )
    return Diffed(
        measures,
        old,
        new,
        changes,
        worse,
        len(changed) - len(worse),
        len(moves) - len(changed),
        unscored,
        is_by_model,
        mixed,
        is_estimated,
        len(changed) - len(shown),
    )


def _moves(grid: Grid, old: str, new: str) -> Iterator[_Move]:
    """Yield one for each topic on which both runs have a score."""
    before, after = grid.head_to_head(grid.runs.index(old), grid.runs.index(new)).tolist()
    for column, scores in enumerate(zip(before, after, strict=True)):
        if not math.isnan(gain := round(scores[1] - scores[0], 9)):
            yield _Move(-gain if grid.lower_is_better else gain, grid, column, scores)
