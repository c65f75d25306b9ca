"""Made-up studies whose truth is known, as the grids that assay's statistics take."""

from functools import cache

import numpy as np
from scipy.special import betaincinv, expit, ndtr
from scipy.stats import binom

from assay.scoring.corrected import Shares, estimated
from assay.scoring.grid import Grid
from assay.scoring.measures.rating import RatingGrid
from assay.scoring.stats import sampling
from assay.scoring.stats.prediction_powered import Population
from assay.scoring.stats.ratings import Battles, connected

BETA_SIZES = {"skewed": 2, "smooth": 8}
MISSING = 0.1
_STEPS = (np.arange(20_000) + 0.5) / 20_000


@cache
def _quantiles(shape, rate):
    if shape in BETA_SIZES:
        return betaincinv(rate * BETA_SIZES[shape], (1 - rate) * BETA_SIZES[shape], _STEPS)
    trials = {"binary": 1, "tied": 4}[shape]
    return binom.ppf(_STEPS, trials, rate) / trials


def skill(rng, families, topics, closeness):
    """Standard normal. Runs share a topic's difficulty (0.3), and those of a family correlate by `closeness`."""
    family = rng.normal(size=(max(families) + 1, topics))[list(families)]
    alone = rng.normal(size=family.shape)
    return (
        0.3**0.5 * rng.normal(size=topics)
        + (closeness - 0.3) ** 0.5 * family
        + (1 - closeness) ** 0.5 * alone
    )


def scores(rng, skills, shape, rates, missing=""):
    """With these means, but for `missing`: a tenth "unanswered", which score 0, or "unjudged"."""
    steps = (ndtr(skills) * len(_STEPS)).astype(int).clip(max=len(_STEPS) - 1)
    values = np.array([_quantiles(shape, rate)[row] for rate, row in zip(rates, steps, strict=True)])
    if missing:
        values[rng.random(values.shape) < MISSING] = 0 if missing == "unanswered" else np.nan
    return values


def true_means(rates, missing=""):
    return np.array(rates) * (1 - MISSING if missing == "unanswered" else 1)


def grid_of(values):
    """Its runs are named "0", "1", and so on."""
    runs, topics = (list(map(str, range(count))) for count in values.shape)
    judged = (~np.isnan(values)).astype(int)
    return Grid("V", runs, topics, values, judged, np.ones_like(judged))


def corrected(rng, rates, topics, items, judge, budget):
    """A grid from a sample of `budget` labels, and each run's score by all of people's labels.

    Items are yes or no. A "fair" judge is wrong on a tenth. A "biased" one also gives run 0 a yes for a fifth of its
    noes. A "blind" one is 99% sure of the commoner label, whatever the item.
    """
    runs = len(rates)
    skills = np.repeat(skill(rng, range(runs), topics, 0.3), items, 1)
    labels = scores(rng, 0.7 * skills + 0.51**0.5 * rng.normal(size=skills.shape), "binary", rates)
    said = np.where(rng.random(labels.shape) < 0.1, 1 - labels, labels)
    if judge == "biased":
        said[0, rng.random(topics * items) < 0.2] = 1
    yes = np.where(said, *rng.uniform([0.7, 0.02], [0.98, 0.3], (*said.shape, 2)).transpose(2, 0, 1)).ravel()
    if judge == "blind":
        yes[:] = 0.99 if rates[0] > 0.5 else 0.01
    predicted, variance = sampling.expected(np.c_[1 - yes, yes], np.array([0.0, 1.0]))
    cells = np.repeat(np.arange(runs * topics), items)
    shares = Shares(grid_of(np.zeros((runs, topics))), [], cells, np.full(len(cells), 1 / items))
    chance = sampling.chances(np.sqrt(variance), budget)
    is_drawn = np.isin(np.arange(len(cells)), sampling.draw(chance, cells, rng))
    population = Population(
        run=shares.runs,
        kin=[cells % topics, np.tile(np.arange(topics * items), runs)],
        group=cells,
        weight=shares.in_mean,
        predicted=predicted,
        variance=variance,
        observed=np.where(is_drawn, labels.ravel(), np.nan),
        chance=chance[None],
        drawn_in=np.where(is_drawn, 0, -1),
        scale=(0, 1),
    )
    grid = estimated(shares, population)
    grid.values = np.where(is_drawn, labels.ravel(), yes > 0.5).reshape(runs, topics, items).mean(2)
    return grid, labels.mean(1)


def rated(rng, strengths, topics, design, ties):
    """From comparisons that share their topic's luck. `ties` is the share of them between equal runs.

    "all": every pair on every topic. "sparse": a quarter of those. "bridge": the two halves of the field meet once.
    """
    runs = len(strengths)
    first, second = np.triu_indices(runs, 1)
    topic, first, second = (
        np.repeat(np.arange(topics), len(first)),
        np.tile(first, topics),
        np.tile(second, topics),
    )
    is_played = rng.random(len(topic)) < (0.25 if design == "sparse" else 1)
    if design == "bridge":
        is_played = (first < runs / 2) == (second < runs / 2)
        is_played[rng.choice(np.flatnonzero(~is_played))] = True
    is_played[0] = True
    topic, first, second = topic[is_played], first[is_played], second[is_played]
    form = rng.normal(size=(runs, topics))
    luck = ndtr(0.5 * (form[first, topic] - form[second, topic]) + 0.5**0.5 * rng.normal(size=len(topic)))
    chance = expit(strengths[first] - strengths[second])
    score = np.where(np.abs(luck - chance) < ties * np.minimum(chance, 1 - chance), 0.5, luck < chance)
    battles = Battles(topic, first, second, score, np.ones(len(topic)), np.zeros(len(topic)))
    return RatingGrid.fitted(grid_of(np.zeros((runs, topics))), battles, connected(battles, runs))
