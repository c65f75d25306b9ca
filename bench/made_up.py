"""Made-up studies whose truth is known, as the grids that assay's statistics take."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import betaincinv, expit, ndtr
from scipy.stats import binom

from assay.scoring.analysis.gain import agreement_gain
from assay.scoring.corrected import ItemWeights, corrected_from
from assay.scoring.features import PEER_TERMS_PRIOR
from assay.scoring.grid import Grid
from assay.scoring.measures.rating import RatingGrid
from assay.scoring.stats import sampling
from assay.scoring.stats.arrays import indicators
from assay.scoring.stats.learning import (
    Dataset,
    Feature,
    ItemGroups,
    cross_fit,
    fit_fairly,
    merge_groups,
)
from assay.scoring.stats.prediction_powered import Population, unshared_weights
from assay.scoring.stats.ratings import Battles, connected

BETA_SIZES = {"skewed": 2, "smooth": 8}
MISSING = 0.1
YES = np.array([0.0, 1.0])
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


class Looks:
    """A study's looks, kept in memory."""

    def __init__(self):
        self.seen = {}

    def add(self, shown):
        for key, topics, better in shown:
            self.seen.setdefault(key, {})[topics] = better


def sampled(rng, cases, credit, weight, text, rounds):
    """The items, once people have given their labels in `cases` to each round's draw. A text is asked for once.

    A round is its budget, and the items' weights in what it is for. With no weight, an item is left out of it.
    """
    run, topic, _ = cases.groups
    answer, chance = run * (topic.max() + 1) + topic, np.zeros((len(rounds), len(run)))
    drawn_in, is_asked, folds = np.full(len(run), -1), np.zeros(len(run), bool), merge_groups(answer, text)

    def guessed():
        known = replace(cases, given=np.where(is_asked, cases.given, -1))
        return sampling.credit_moments(cross_fit(known, folds, by_run=True).probabilities, credit)

    def by_text(positions, values):
        return np.bincount(text[positions], values, text.max() + 1)[text]

    for number, (budget, at_stake) in enumerate(rounds):
        if len(left := np.flatnonzero((drawn_in < 0) & (at_stake > 0))):
            importance = (at_stake * np.sqrt(guessed()[1]))[left]
            asked, of_texts, drawn = sampling.draw_texts(
                importance, text[left], run[left], answer[left], budget, rng
            )
            chance[number] = by_text(left[asked], of_texts)
            drawn_in[by_text(left[drawn], None) > 0], is_asked[left[drawn]] = number, True
    observed = np.where(drawn_in >= 0, by_text(is_asked, credit[cases.given[is_asked]]), np.nan)
    scope = sum(2**number * (at_stake == 0) for number, (_, at_stake) in enumerate(rounds))
    stated = credit[cases.judged.argmax(1)]
    return Population(
        run, answer, weight, *guessed(), observed, chance, drawn_in, (0, 1), stated, scope, text
    )


def judged(rng, rates, topics, items, judge):
    """Items that are yes or no, with all of people's labels; and for each, one of a few ways in which it is worded.

    A "fair" judge is wrong on a tenth. A "biased" one also gives run 0 a yes for a fifth of its noes. A "blind" one is
    99% sure of the commoner label, whatever the item. A "strict" one also misses a third of all wordings, in any run.
    """
    runs, size = len(rates), topics * items
    skills = np.repeat(skill(rng, range(runs), topics, 0.3), items, 1)
    labels = scores(rng, 0.7 * skills + 0.51**0.5 * rng.normal(size=skills.shape), "binary", rates)
    said = np.where(rng.random(labels.shape) < 0.1, 1 - labels, labels)
    wording = (2 * np.arange(size) + labels.astype(int)) * 2 + rng.integers(2, size=labels.shape)
    if judge == "biased":
        said[0, rng.random(size) < 0.2] = 1
    if judge == "strict":
        said[(rng.random(4 * size) < 1 / 3)[wording]] = 0
    yes = np.where(said, *rng.uniform([0.7, 0.02], [0.98, 0.3], (*said.shape, 2)).transpose(2, 0, 1)).ravel()
    if judge == "blind":
        yes[:] = 0.99 if rates[0] > 0.5 else 0.01
    kin = np.tile(np.arange(size), runs)
    places = ItemGroups(np.repeat(np.arange(runs), size), kin // items, kin)
    likeness = [Feature(indicators(wording.ravel()), PEER_TERMS_PRIOR)] if judge == "strict" else []
    return Dataset(np.c_[1 - yes, yes], labels.ravel().astype(int), places, likeness)


def corrected(rng, rates, topics, items, judge, budget, rounds=1, copied=0, more=0):
    """A grid from a sample of `budget` labels, and each run's score by all of people's labels.

    With `copied`, run 1 has run 0's answers on that share of topics, and the last round is for their difference.
    With `more`, a further round of so many labels follows.
    """
    cases, runs = judged(rng, rates, topics, items, judge), len(rates)
    run, topic, kin = cases.groups
    is_copy = (run == 1) & (rng.random(topics) < copied)[topic]
    text = np.where(is_copy, kin, np.arange(len(run)))
    cases = replace(cases, judged=cases.judged[text], given=cases.given[text])
    cells = run * topics + topic
    weights = np.full(len(cells), 1 / items)
    shares = ItemWeights(grid_of(np.zeros((runs, topics))), [], cells, weights, np.zeros(len(cells), bool))
    stakes = [shares.in_mean] * rounds
    if copied:
        stakes[-1] = unshared_weights(shares.in_mean, run, text)
    budgets = [(budget // rounds, at) for at in stakes] + [(more, stakes[-1])] * bool(more)
    population = sampled(rng, cases, YES, shares.in_mean, text, budgets)
    grid = corrected_from(shares, population)
    grid.values = (
        np.where(population.known, cases.given, population.stated).reshape(runs, topics, items).mean(2)
    )
    return grid, cases.given.reshape(runs, -1).mean(1)


def learned(rng, rates, topics, items, judge, labels):
    """A grid by a judge that has learned from all labels of run 0, or of 0 and 2; and whether it would be stored."""
    cases = judged(rng, rates, topics, items, judge)
    run, topic, _ = cases.groups
    people = rng.permutation(cases.given) if labels == "random" else cases.given
    is_labelled = np.isin(run, (0, 2) if labels == "two runs" else 0)
    cases = replace(cases, given=np.where(is_labelled, people, -1))
    answer, said = run * topics + topic, cases.judged.argmax(1)
    held_out, at = cross_fit(cases, answer, by_run=False), cases.given >= 0
    gain = agreement_gain(
        people[at], said[at], held_out.probabilities[at].argmax(1), np.ones(at.sum()), answer[at]
    )
    # Stored or not, so that its fairness is tried in every study.
    said = fit_fairly(cases, held_out.strength).argmax(1)
    return grid_of(said.reshape(len(rates), topics, items).mean(2)), not gain.why_rejected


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
