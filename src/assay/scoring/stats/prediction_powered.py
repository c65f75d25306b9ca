"""What a score would be had people labelled everything, from a model's predictions and a sample of labels.

For one run, estimate = Σ weight × guess + Σ over sampled items of weight × (label − guess) / chance.
docs/statistics.md has the rest.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.scoring.stats.intervals import Floats, KnownError
from assay.scoring.stats.sampling import Ints

FOLDS = 10
TRUST = 0.6  # pulls the model's weight toward 1, about as hard as five labels would
KIN_LABELS = 12  # a run's, topic's or nugget's own errors get half their say at this many labels
PRIOR_LABELS = 24  # a run's variance leans on that of all runs, as if on this many labels
EXTRA_ERROR = 0.25  # the weight of an imagined error, which gives the skew where none was seen
GROWTH = 0.7  # of Wilson's, which allows for 3.8 errors where none was seen; 2.7 are enough beside the prior


@dataclass(frozen=True)
class Population:
    """The items of one measure. Each array has an entry for each item."""

    run: Ints
    kin: list[Ints]  # other things that items share, and so may share errors by: topic, nugget
    group: Ints  # items that are served together
    weight: Floats  # in its run's score
    predicted: Floats
    variance: Floats  # of its label about that, as the model sees it
    observed: Floats  # people's; NaN where there is none
    chance: Floats  # a row for each round; 0 where the item was not there to be drawn
    drawn_in: Ints  # the round, or -1
    scale: tuple[float, float]  # the lowest and the highest credit
    stated: Floats | None = None  # the credit of the model's own label; NaN where it gave none


class Estimate(NamedTuple):
    """Arrays have an entry for each run, unless they say otherwise."""

    credit: Floats  # for each item; Σ weight × credit is its run's estimate
    error: KnownError
    low: Floats  # the 95% interval, for exactly these topics
    high: Floats
    stands_for: Floats  # for each item, how many items its label counts as; 0 where it has none that counts
    unreached: Ints  # items that no labelled sample could have drawn
    model_weight: float

    @property
    def used(self) -> NDArray[np.bool_]:
        return self.stands_for > 0


def estimate(items: Population, runs: int, model_weight: float | None = None) -> Estimate:
    """With `model_weight`, the guesses are just that many times the predictions, as in plain PPI."""

    def by_run(values: NDArray[np.generic]) -> Floats:
        return np.bincount(items.run, values.astype(float), runs).astype(float)

    known = ~np.isnan(items.observed)
    sampled = known & (items.drawn_in >= 0)
    guess, model_weight = (
        _guesses(items, sampled) if model_weight is None else (model_weight * items.predicted, model_weight)
    )
    error = np.where(known, items.observed - guess, 0)
    inflation = _inflation(items, sampled, error)
    credit, variance, freedom = guess.copy(), np.zeros(runs), np.full(runs, PRIOR_LABELS - 1.0)
    in_round = items.chance > 0
    # Items that came later, with a new run or a reworded nugget, are estimated from the rounds that had them.
    cohort = np.where(in_round.any(0), np.vstack([in_round, np.ones(len(guess))]).argmax(0), -1)
    unreached, certain = (cohort < 0) & ~known, (cohort < 0) & known
    credit[certain], stands_for = items.observed[certain], certain.astype(float)
    is_whole = by_run(~known) == 0
    for run in np.flatnonzero(~is_whole):
        for first in np.unique(cohort[(items.run == run) & (cohort >= 0)]):
            own = np.flatnonzero((items.run == run) & (cohort == first))
            if not sampled[own].any():
                unreached[own] = True
                continue
            factor, spread = _stratum(items, own, first, error[own], inflation)
            credit[own] += factor * error[own]
            stands_for[own] = factor
            variance[run] += spread
            freedom[run] += len(np.unique(items.group[own][sampled[own]]))
    whole = is_whole[items.run]
    credit[whole], stands_for[whole] = items.observed[whole], 1
    if items.stated is not None:  # with nothing to correct it by, the model's label stands
        credit = np.where(unreached & ~np.isnan(items.stated), items.stated, credit)

    growths = (_growth(items, runs, stands_for, guess, end) for end in items.scale)
    of_labels = KnownError(variance, freedom, *growths)
    low, high = of_labels.interval(by_run(items.weight * credit))
    # No score lies outside what it would be if every unknown label were the lowest, or the highest.
    least, most = (by_run(items.weight * np.where(known, items.observed, end)) for end in items.scale)
    below, above = (by_run(items.weight * unreached * (end - credit)) for end in items.scale)
    low, high = np.clip([low + below, high + above], least, most)
    low, high = low.round(12), high.round(12)
    return Estimate(
        credit, of_labels, low, high, stands_for, by_run(unreached).astype(np.int64), model_weight
    )


def _growth(items: Population, runs: int, stands_for: Floats, guess: Floats, end: float) -> Floats:
    """For each run, how fast its variance grows as the truth lies further toward that `end` of the scale.

    It is the skew of the sampled errors, with a part of one more: a typical unknown label that turns out to be `end`.
    """
    at = np.flatnonzero(stands_for > 1)

    def by_run(amounts: Floats) -> Floats:
        return np.bincount(items.run[at], amounts, runs).astype(float)

    def ratio(above: Floats, below: Floats) -> Floats:
        return np.divide(above, below, out=np.zeros(runs), where=below > 0)

    leverage = items.weight[at] * (stands_for[at] - 1)
    room = leverage * np.abs(end - guess[at])
    extra = ratio(by_run(room**2), by_run(room))
    errors = leverage * (items.observed[at] - guess[at]) * (1 if end == items.scale[1] else -1)
    errors -= ratio(by_run(errors), by_run(np.ones(len(at))))[items.run[at]]
    skew = ratio(by_run(errors**3) + EXTRA_ERROR * extra**3, by_run(errors**2) + EXTRA_ERROR * extra**2)
    return np.maximum(GROWTH * skew, 0)


def _guesses(items: Population, sampled: NDArray[np.bool_]) -> tuple[Floats, float]:
    """Predictions tuned to people's labels. No item's guess has seen its own label, or it would be biased."""
    if not sampled.any():
        return items.predicted, 1.0
    fold = np.random.default_rng(0).integers(FOLDS, size=len(sampled))
    guess, slopes = np.empty(len(fold)), []
    trust, centred = TRUST * np.ptp(items.scale) ** 2, items.predicted - items.predicted.mean()
    for held_out in range(FOLDS):
        seen = sampled & (fold != held_out)
        count = max(seen.sum(), 1)
        x, y = centred[seen] - centred[seen].sum() / count, items.observed[seen]
        slopes.append(float(np.clip((x @ y + trust) / (x @ x + trust), 0, 1.5)))
        fitted = items.predicted.mean() + slopes[-1] * centred
        fitted += (y - fitted[seen]).sum() / (count + 2)
        for kind in (items.run, *items.kin):
            sums, counts = (np.bincount(kind[seen], w, kind.max() + 1) for w in (y - fitted[seen], None))
            fitted += (sums / (counts + KIN_LABELS))[kind]
        guess[fold == held_out] = fitted[fold == held_out]
    return np.clip(guess, *items.scale), float(np.mean(slopes))


def _inflation(items: Population, sampled: NDArray[np.bool_], error: Floats) -> float:
    """How many times larger the errors are than the model expects, over all runs."""
    at = np.flatnonzero(sampled)
    leverage = (items.weight[at] / items.chance[items.drawn_in[at], at]) ** 2
    seen = leverage @ error[at] ** 2 / (leverage @ items.variance[at]) if len(at) else 1
    # Until there are labels to show otherwise, the model is taken to be no better than a coin.
    worst = np.ptp(items.scale) ** 2 / 4 / items.variance.mean() if len(at) else 1
    return float((len(at) * seen + 2 * worst) / (len(at) + 2))


def _stratum(
    items: Population, own: Ints, first: int, error: Floats, inflation: float
) -> tuple[Floats, float]:
    """What each item's error is multiplied by, and the variance of the sum, for items that share their rounds."""
    weight, drawn_in, known = items.weight[own], items.drawn_in[own], ~np.isnan(items.observed[own])
    rounds, survival = [], np.ones(len(own))
    is_void = np.zeros(len(own), bool)
    for number in range(first, len(items.chance)):
        chance, drawn = items.chance[number, own], drawn_in == number
        if not (drawn & known).any():  # as if never drawn: later rounds stand for its items too
            survival, is_void = survival * (1 - chance), is_void | drawn
            continue
        chance, response = chance * survival, (drawn & known).sum() / drawn.sum()
        there = chance > 0
        expected = (weight**2 * items.variance[own])[there] @ (1 / (response * chance[there]) - 1)
        rounds.append((chance, drawn & known, response, max(expected, 1e-30)))

    # Each round gives an estimate that is unbiased given the rounds before it. No label enters their shares.
    shares = np.array([1 / expected for *_, expected in rounds])
    shares /= shares.sum()
    factor, variance = np.zeros(len(own)), 0.0
    for share, (chance, done, *_) in zip(shares, rounds, strict=True):
        factor[done] += share / chance[done]
        factor[(chance == 0) & known & ~is_void] += share
    for share, (chance, done, response, expected) in zip(shares, rounds, strict=True):
        count, amounts = done.sum(), (weight * error)[done]
        seen = share**2 * _spread(amounts / chance[done], 1 - chance[done]) / response
        seen += (1 - response) * _spread_of_groups(amounts * factor[done] / response, items.group[own][done])
        prior = share**2 * inflation * expected
        blended = ((count - 1) * seen + PRIOR_LABELS * prior) / (count - 1 + PRIOR_LABELS)
        # The prior knows nothing of errors that a group shares, so in an unfinished round it may only widen.
        variance += blended if response == 1 else max(blended, seen)
        factor[done] /= response
    return factor, variance


def _spread(amounts: Floats, rest: Floats) -> float:
    """Hájek's variance of a total, for a sample of fixed size with unequal chances."""
    if len(amounts) < 2 or not rest.any():
        return 0.0
    return float(rest @ (amounts - rest @ amounts / rest.sum()) ** 2 * len(amounts) / (len(amounts) - 1))


def _spread_of_groups(amounts: Floats, group: Ints) -> float:
    """The variance of a total where whole groups were labelled or not, as in a queue that was left early."""
    _, index = np.unique(group, return_inverse=True)
    sums = np.bincount(index, amounts - amounts.mean())
    return float(sums @ sums * len(sums) / max(len(sums) - 1, 1))
