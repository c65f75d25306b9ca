"""assay's claims of certainty about a judge that is biased toward one run, each tried on one made-up study."""

from types import SimpleNamespace

import numpy as np

from assay.scoring.analysis.comparison import GATE_ALPHA, compare, gate_alpha
from assay.scoring.analysis.confirmation import ROUND_ITEMS
from assay.scoring.analysis.drop_test import check_drop
from assay.scoring.analysis.pair_tests import LAST_LOOK
from assay.scoring.stats.intervals import MeasurementError
from assay.scoring.stats.sequential import SequentialCheck
from assay.scoring.stats.significance import ALPHA, paired_p
from bench import made_up
from bench.claims import is_false

ALLOWANCE = 0.15
MEASURES = 2  # that a verdict rests on


def with_allowance(grid):
    grid.uncertainty = SimpleNamespace(
        by_probabilities=grid,
        by_labels=grid,
        confirmations={},
        allowance=lambda pairs: np.full(len(pairs), ALLOWANCE),
        shared_faults=lambda pairs: None,
        measurement_error=lambda: MeasurementError.none(2),
    )
    return grid


def biased_judge(rng, topics, rate):
    """Two equal runs, with a bias that is within the allowance 95 times in 100."""
    bias = rng.normal(scale=ALLOWANCE / 1.96)
    rates = np.clip([rate + bias / 2, rate - bias / 2], 0.005, 0.995).round(2)
    grid = made_up.grid_of(made_up.scores(rng, made_up.skill(rng, [0, 1], topics, 0.3), "binary", rates))
    seed = rng.integers(2**31)
    (naive,) = compare(grid, seed=seed).pairs
    (pair,) = compare(with_allowance(grid), seed=seed).pairs
    return {
        "false alarms": is_false(pair, [0, 0]),
        "with no allowance": bool(naive.better),
        "gate's stops": check_drop(grid, "1", "0", None, seed).verdict != "pass",
    }


def confirmed(rng, topics, rate, bias, gap):
    """`assay confirm` on two measures that mostly agree, with the truth as the checker, until it stops.

    Run 1 is truly better by `gap`. The judge is wrong on a tenth of the answers, and also passes a `bias` of run 0's
    wrong answers and denies as many of run 1's right ones.
    """
    skills = made_up.skill(rng, [0, 1], topics, 0.3)
    states, winners, labels = [], set(), 0
    for _ in range(MEASURES):
        truth = made_up.scores(rng, _on_one_measure(rng, skills), "binary", [rate - gap, rate])
        judged = np.where(rng.random(truth.shape) < 0.1, 1 - truth, truth)
        judged = np.where(rng.random(truth.shape) < bias, [[1], [0]], judged)
        likely = np.abs(judged - rng.uniform(0, 0.3, truth.shape))
        states.append((truth, SequentialCheck(judged, likely, 0 * truth, 0 * truth + 1, topics)))
    with_gap = [(truth, state) for truth, state in states if state.judge_p < GATE_ALPHA]
    turn = 1
    for truth, state in with_gap or states[:1]:
        if state.leader not in winners:
            state.turn = turn
            winner, count = _checked(truth, state)
            winners, labels, turn = winners | {winner} - {None}, labels + count, turn + 1
    figures = {"false verdicts": winners == {0} or (len(winners) == 1 and not gap)}
    return figures | (
        {"power": winners == {1}, "labels": labels} if gap else {"labels for equal runs": labels}
    )


def _checked(truth, state):
    """Return the row of the run that is confirmed as better, if one is, and how many labels that took."""
    while (p := state.p_values()).min() >= ALPHA and not state.is_futile:
        if state.is_known.all():
            leads = truth[:1] - truth[1:]
            is_apart = LAST_LOOK * MEASURES * paired_p(leads)[0] < ALPHA
            return int(leads.sum() < 0) if is_apart else None, truth.size
        for topic, run in np.argwhere(state.wanted().T)[:ROUND_ITEMS]:
            state.least[run, topic] = state.most[run, topic] = truth[run, topic]
    return int(p.argmin()) if p.min() < ALPHA else None, int(state.is_known.sum())


def equal_runs_at_the_gate(rng, shape, topics, rate, closeness):
    """It is stopped on either of two measures, which mostly agree. The labels are people's, with no allowance."""
    skills, seed = made_up.skill(rng, [0, 0], topics, closeness), rng.integers(2**31)
    grids = [
        made_up.grid_of(made_up.scores(rng, _on_one_measure(rng, skills), shape, [rate] * 2))
        for _ in range(MEASURES)
    ]
    falls = (check_drop(grid, "1", "0", None, seed, alpha=gate_alpha(len(grids))) for grid in grids)
    return {"gate's stops": any(fall.verdict != "pass" for fall in falls)}


def _on_one_measure(rng, skills):
    return 0.8 * skills + 0.6 * rng.normal(size=skills.shape)
