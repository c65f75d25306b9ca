"""assay's claims about a history of versions, each tried on one made-up history. The labels are people's."""

import numpy as np

from assay.scoring.analysis.comparison import gate_alpha
from assay.scoring.analysis.drop_test import RELEASE_ALPHA, check_drop, last_passing_version
from assay.scoring.analysis.trend import change_points
from assay.scoring.overfitting import are_overfitted
from bench import made_up

VERSIONS = 10
FALL = 0.25  # of the one change in a trend
GAIN = 0.3  # of a system that is tuned on the questions in sight


def _history(rng, shape, rates, topics, closeness):
    """With a `closeness` of 1 the system gives the same answer each time, and with 0.3 it is asked afresh."""
    skills = made_up.skill(rng, [0] * len(rates), topics, closeness)
    return made_up.grid_of(made_up.scores(rng, skills, shape, np.round(rates, 3)))


def _gates(grids):
    """Yield, for each version after the first, whether it passes against its baseline, and against the first."""
    (release, *later), levels = grids[0].runs, (gate_alpha(len(grids)), RELEASE_ALPHA)
    baseline = release
    for run in later:
        is_sound = last_passing_version(grids, [baseline, run], levels[0]) == run
        falls = (
            check_drop(grid, run, release, None, alpha=levels[1]) for grid in grids if baseline != release
        )
        yield is_sound, all(fall.verdict == "pass" for fall in falls)
        baseline = run if is_sound else baseline


def sliding_versions(rng, topics, closeness):
    """Ten versions slide evenly from 0.96 to 0.60, and the first is the release."""
    passes = np.array(
        list(_gates([_history(rng, "binary", np.linspace(0.96, 0.6, VERSIONS), topics, closeness)]))
    )
    return {
        "failed by the fifth": not passes[:4].all(),
        "failed by the tenth": not passes.all(),
        "by the fifth, with no release": not passes[:4, 0].all(),
    }


def equal_versions(rng, shape, topics, rate, closeness, measures):
    """The measures are unrelated, which is the worst case."""
    grids = [_history(rng, shape, [rate] * VERSIONS, topics, closeness) for _ in range(measures)]
    passes = np.array(list(_gates(grids)))
    return {
        "versions that pass": passes.all(1).mean(),
        "histories that all pass": passes.all(),
        "histories that the release never stops": passes[:, 1].all(),
    }


def trends(rng, shape, topics, versions, closeness):
    """One history has no change. In another the score falls once, in the middle."""
    steady = _history(rng, shape, [0.85] * versions, topics, closeness)
    at = versions // 2
    fallen = _history(rng, shape, [0.85] * at + [0.85 - FALL] * (versions - at), topics, closeness)
    marks = [change for change in change_points(fallen, fallen.runs) if change.is_worse]
    return {
        "false marks": bool(change_points(steady, steady.runs)),
        "power": bool(marks),
        "marked at the right version": [change.began for change in marks] == [str(at)] if marks else np.nan,
    }


def overfitting(rng, shape, topics, closeness):
    """Three tenths of the topics are held out. A second version is the same, or gains only on the others."""
    same, tuned, first = _history(rng, shape, [0.6, 0.6 + GAIN, 0.6], topics, closeness).values
    grid, is_held = made_up.grid_of(first[None]), rng.permutation(topics) < 0.3 * topics
    rows = {"false warnings": same, "power": np.where(is_held, same, tuned)}
    return {
        name: are_overfitted(np.array([first, row, row - first]), is_held, grid).any()
        for name, row in rows.items()
    }
