"""Bradley-Terry ratings from pairwise preferences. A tie is half a win for each side."""

from typing import NamedTuple

import numpy as np

from assay.stats.intervals import Floats, interval_ends
from assay.stats.sampling import Ints

RIDGE = 0.05  # times the squared strengths, added to the loss: an unbeaten run's stays finite
RESAMPLES = 400


class Battles(NamedTuple):
    topic: Ints
    first: Ints
    second: Ints
    score: Floats  # the first's: 1, 0.5 or 0
    weight: Floats
    edge: Floats  # something else that the first has more of, such as length; all 0 to leave it out


class Ratings(NamedTuple):
    """In log odds, with a mean of 0."""

    strength: Floats
    low: Floats
    high: Floats
    by_topic: Floats  # what each topic makes of each run; their mean is its strength
    edge_effect: float


def connected(battles: Battles, runs: int) -> Ints:
    """The largest set of runs that a chain of comparisons joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    met = coo_array((np.ones(len(battles.first)), (battles.first, battles.second)), (runs, runs))
    group = connected_components(met, directed=False)[1]
    return np.flatnonzero(group == np.bincount(group).argmax())


def rate(battles: Battles, runs: int, topics: int) -> Ratings:
    fitted, curvature, errors = _fit(battles, runs, battles.weight, np.zeros(runs + 1))
    rows = np.concatenate([battles.first, battles.second, np.full(len(errors), runs)])
    amounts = np.concatenate([errors, -errors, errors * battles.edge])
    pulls = np.bincount(rows * topics + np.tile(battles.topic, 3), amounts, (runs + 1) * topics).reshape(
        -1, topics
    )
    influence = topics * np.linalg.solve(curvature, pulls - pulls.mean(1, keepdims=True))
    present = np.unique(battles.topic)
    low = high = np.full(runs, np.nan)
    if (count := len(present)) > 1:
        times = np.zeros((RESAMPLES, topics))
        times[:, present] = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        again = [_fit(battles, runs, battles.weight * own[battles.topic], fitted)[0][:runs] for own in times]
        low, high = np.quantile(again, interval_ends(count), axis=0)
    strength = fitted[:runs]
    return Ratings(
        strength,
        np.minimum(low, strength),
        np.maximum(high, strength),
        (fitted[:, None] + influence)[:runs],
        fitted[runs],
    )


def _fit(battles: Battles, runs: int, weight: Floats, start: Floats) -> tuple[Floats, Floats, Floats]:
    """By Newton's method: the strengths with the edge's effect last, the curvature, and each battle's error."""
    from scipy.special import expit

    first, second, edge, fitted = battles.first, battles.second, battles.edge, start.copy()

    def signed(amounts: Floats) -> Floats:
        return np.append(
            np.bincount(first, amounts, runs) - np.bincount(second, amounts, runs), amounts @ edge
        )

    for _ in range(100):
        chance = expit(fitted[first] - fitted[second] + fitted[runs] * edge)
        errors, spread = weight * (battles.score - chance), weight * chance * (1 - chance)
        met = np.bincount(first * runs + second, spread, runs**2).reshape(runs, runs)
        curvature = np.zeros((runs + 1, runs + 1))
        curvature[:runs, :runs] = np.diag((met + met.T).sum(1)) - met - met.T
        curvature[runs] = curvature[:, runs] = signed(spread * edge)
        curvature += 2 * RIDGE * np.eye(runs + 1)
        step = np.linalg.solve(curvature, signed(errors) - 2 * RIDGE * fitted)
        fitted += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-7:
            break
    return fitted, curvature, errors
