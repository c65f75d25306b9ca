"""Bradley-Terry ratings from pairwise preferences. A tie is half a win for each side."""

from typing import NamedTuple

import numpy as np

from assay.scoring.stats.arrays import Floats, Ints

RIDGE = 0.05  # times the squared strengths, added to the loss: an unbeaten run's stays finite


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
    shares: Floats  # what each topic adds to each run's strength; NaN for one with no comparison
    by_topic: Floats  # its strength if all topics were like that one, to first order
    covariance: Floats  # of the strengths, if the comparisons are independent
    lead: Floats  # for each run, its chance of a win less that of a loss, in the comparisons that tell most
    links: Floats  # for two runs, how many direct comparisons all the chains between them are worth
    edge_effect: float


def connected(battles: Battles, runs: int) -> Ints:
    """The largest set of runs that a chain of comparisons joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    met = coo_array((np.ones(len(battles.first)), (battles.first, battles.second)), (runs, runs))
    group = connected_components(met, directed=False)[1]
    return np.flatnonzero(group == np.bincount(group).argmax())


def rate(battles: Battles, runs: int, topics: int) -> Ratings:
    """Every run must be connected with the others."""
    from scipy.special import expit

    fitted, curvature = _fit(battles, runs)
    odds = _log_odds(battles, fitted)
    chance = expit(odds)
    errors, spread = battles.weight * (battles.score - chance), battles.weight * chance * (1 - chance)
    inverse = np.linalg.inv(curvature)[:runs]
    inverse -= inverse.mean(0)  # the level of all strengths together is fixed, and so is not uncertain

    def effect_by_topic(amounts: Floats) -> Floats:
        rows = np.concatenate([battles.first, battles.second, np.full(len(amounts), runs)])
        pulls = np.concatenate([amounts, -amounts, amounts * battles.edge])
        sums = np.bincount(rows * topics + np.tile(battles.topic, 3), pulls, (runs + 1) * topics)
        return np.where(
            np.bincount(battles.topic, minlength=topics), inverse @ sums.reshape(-1, topics), np.nan
        )

    influence = len(np.unique(battles.topic)) * effect_by_topic(errors)
    # A tie varies less than a win or a loss. One more comparison keeps nothing but ties from seeming certain.
    tied = min(battles.weight @ (battles.score * (1 - battles.score)), spread.sum())
    dispersion = 1 - tied / (spread.sum() + 1)
    both = np.concatenate([battles.first, battles.second])
    leads = spread * (2 * chance - 1)
    return Ratings(
        strength=fitted[:runs],
        shares=effect_by_topic(errors + spread * odds),
        by_topic=fitted[:runs, None] + influence - np.nanmean(influence, axis=1, keepdims=True),
        covariance=dispersion * inverse[:, :runs],
        lead=np.bincount(both, np.append(leads, -leads)) / np.bincount(both, np.tile(spread, 2)),
        links=_links(battles, runs),
        edge_effect=fitted[runs],
    )


def variance_of_gaps(covariance: Floats) -> Floats:
    """For each two runs."""
    return np.asarray(np.add.outer(np.diag(covariance), np.diag(covariance)) - 2 * covariance)


def _links(battles: Battles, runs: int) -> Floats:
    """The conductance between two runs, where each comparison is a wire of conductance 1."""
    resistance = variance_of_gaps(np.linalg.inv(_laplacian(battles, runs, battles.weight) + 1).astype(float))
    return np.asarray(1 / (resistance + np.eye(runs))).round(9)


def _laplacian(battles: Battles, runs: int, amounts: Floats) -> Floats:
    met = np.bincount(battles.first * runs + battles.second, amounts, runs**2).reshape(runs, runs)
    return np.asarray(np.diag((met + met.T).sum(1)) - met - met.T)


def _log_odds(battles: Battles, fitted: Floats) -> Floats:
    return np.asarray(fitted[battles.first] - fitted[battles.second] + fitted[-1] * battles.edge)


def _fit(battles: Battles, runs: int) -> tuple[Floats, Floats]:
    """By Newton's method: the strengths with the edge's effect last, and the curvature of the loss."""
    from scipy.special import expit

    first, second, edge, weight = battles.first, battles.second, battles.edge, battles.weight
    fitted = np.zeros(runs + 1)

    def signed(amounts: Floats) -> Floats:
        return np.append(
            np.bincount(first, amounts, runs) - np.bincount(second, amounts, runs), amounts @ edge
        )

    for _ in range(100):
        chance = expit(_log_odds(battles, fitted))
        errors, spread = weight * (battles.score - chance), weight * chance * (1 - chance)
        curvature = np.zeros((runs + 1, runs + 1))
        curvature[:runs, :runs] = _laplacian(battles, runs, spread)
        curvature[runs] = curvature[:, runs] = signed(spread * edge)
        curvature += 2 * RIDGE * np.eye(runs + 1)
        step = np.linalg.solve(curvature, signed(errors) - 2 * RIDGE * fitted)
        fitted += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-7:
            break
    return fitted, curvature
