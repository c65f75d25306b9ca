"""This module fits Bradley-Terry ratings to pairwise preferences. A tie is half a win for each side."""

from typing import NamedTuple

import numpy as np
import scipy

from assay.scoring.stats.arrays import Floats, Ints

RIDGE = 0.05  # the L2 penalty on strengths, which keeps an unbeaten run's strength finite


class Battles(NamedTuple):
    """A battle is one comparison of two runs on a topic. Each array has an entry for each battle."""

    topic: Ints
    first: Ints
    second: Ints
    score: Floats  # of the first run: 1, 0.5 or 0
    weight: Floats
    covariate: Floats  # the first run's advantage in something to control for, such as length; or all 0


class Ratings(NamedTuple):
    """The fitted Bradley-Terry model gives each run a strength in log odds. Strengths have a mean of 0."""

    strength: Floats
    shares: Floats  # what each topic adds to each run's strength; NaN for a topic with no battle
    by_topic: Floats  # each run's strength if all topics were like that topic, to first order
    covariance: Floats  # of the strengths, if the battles are independent
    lead: Floats  # each run's P(win) − P(loss), averaged over its battles by their information
    links: Floats  # for two runs, how many direct battles all the chains between them are worth
    covariate_effect: float


def connected(battles: Battles, runs: int) -> Ints:
    """Return the largest set of runs that chains of battles connect."""
    edges = np.ones(len(battles.first)), (battles.first, battles.second)
    graph = scipy.sparse.coo_array(edges, (runs, runs))
    _, component = scipy.sparse.csgraph.connected_components(graph, directed=False)
    return np.flatnonzero(component == np.bincount(component).argmax())


def rate(battles: Battles, runs: int, topics: int) -> Ratings:
    """Fit the ratings. Every run must be connected with the others."""
    parameters, hessian = _fit(battles, runs)
    log_odds = _log_odds(battles, parameters)
    p_win = scipy.special.expit(log_odds)
    residuals, information = battles.weight * (battles.score - p_win), battles.weight * p_win * (1 - p_win)
    inverse = np.linalg.inv(hessian)[:runs]
    inverse -= inverse.mean(0)  # the mean strength is fixed, and so has no variance
    both_sides = np.concatenate([battles.first, battles.second])

    def effect_by_topic(amounts: Floats) -> Floats:
        cells = np.append(both_sides, np.full(len(amounts), runs)) * topics + np.tile(battles.topic, 3)
        gradients = np.concatenate([amounts, -amounts, amounts * battles.covariate])
        sums = np.bincount(cells, gradients, (runs + 1) * topics).reshape(-1, topics)
        return np.where(np.bincount(battles.topic, minlength=topics), inverse @ sums, np.nan)

    influence = len(np.unique(battles.topic)) * effect_by_topic(residuals)
    # A tie varies less than a win or a loss. One imagined battle keeps a study of only ties from seeming certain.
    tied = min(battles.weight @ (battles.score * (1 - battles.score)), information.sum())
    dispersion = 1 - tied / (information.sum() + 1)
    leads = information * (2 * p_win - 1)
    # Links are the conductance between two runs, where each battle is a wire of conductance 1.
    resistance = variance_of_gaps(np.linalg.inv(_laplacian(battles, runs, battles.weight) + 1).astype(float))
    return Ratings(
        strength=parameters[:runs],
        shares=effect_by_topic(residuals + information * log_odds),
        by_topic=parameters[:runs, None] + influence - np.nanmean(influence, axis=1, keepdims=True),
        covariance=dispersion * inverse[:, :runs],
        lead=np.bincount(both_sides, np.append(leads, -leads))
        / np.bincount(both_sides, np.tile(information, 2)),
        links=(1 / (resistance + np.eye(runs))).round(9),
        covariate_effect=parameters[runs],
    )


def variance_of_gaps(covariance: Floats) -> Floats:
    """Return the variance of the difference between every two variables, given their covariance matrix."""
    return np.asarray(np.add.outer(np.diag(covariance), np.diag(covariance)) - 2 * covariance)


def _laplacian(battles: Battles, runs: int, amounts: Floats) -> Floats:
    edges = np.bincount(battles.first * runs + battles.second, amounts, runs**2).reshape(runs, runs)
    return np.asarray(np.diag((edges + edges.T).sum(1)) - edges - edges.T)


def _log_odds(battles: Battles, parameters: Floats) -> Floats:
    return parameters[battles.first] - parameters[battles.second] + float(parameters[-1]) * battles.covariate


def _fit(battles: Battles, runs: int) -> tuple[Floats, Floats]:
    """Return the strengths followed by the covariate's effect, and the Hessian of the loss, by Newton's method."""
    _, first, second, score, weight, covariate = battles
    parameters = np.zeros(runs + 1)

    def by_parameter(amounts: Floats) -> Floats:
        by_run = np.bincount(first, amounts, runs) - np.bincount(second, amounts, runs)
        return np.append(by_run, amounts @ covariate)

    for _ in range(100):
        p_win = scipy.special.expit(_log_odds(battles, parameters))
        information = weight * p_win * (1 - p_win)
        hessian = np.pad(_laplacian(battles, runs, information), (0, 1))
        hessian[runs] = hessian[:, runs] = by_parameter(information * covariate)
        hessian += 2 * RIDGE * np.eye(runs + 1)
        step = np.linalg.solve(hessian, by_parameter(weight * (score - p_win)) - 2 * RIDGE * parameters)
        parameters += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-7:
            break
    return parameters, hessian
