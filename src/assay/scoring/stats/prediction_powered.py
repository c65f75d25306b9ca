"""What a score would be had people labelled everything, from a model's predictions and a sample of labels.

For one run, estimate = Σ weight × guess + Σ over sampled items of weight × (label − guess) / chance.

That is the estimator of active statistical inference (Zrnic and Candès, 2024, arXiv:2403.03208). Its second sum
is a Horvitz-Thompson total, with the variance of Hájek (1964). It is unbiased for any guesses that have not seen
their own item's label. Several rounds, unfinished ones and the allowances for small samples are assay's;
docs/statistics.md describes them.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.scoring.stats.intervals import TAIL, Floats, KnownError
from assay.scoring.stats.sampling import Ints

Flags = NDArray[np.bool_]

# These keep intervals honest where labels are few. bench/certainty.py checks the coverage that they give.
PRIOR_LABELS = 24  # a run's labels can all agree with the model by luck, so its variance leans on all runs'
LEAST_OF_OWN = 0.5  # but keeps this share of what its own labels show, as the judge may err on that run alone
COIN_LABELS = 2  # so can all runs' labels, so this many are imagined on which the model did as a coin would
EXTRA_ERROR = 0.25  # the weight of an imagined error, which gives the skew where none was seen
GROWTH = 0.7  # of Wilson's, which allows for 3.8 errors where none was seen; 2.7 are enough beside the prior
FAR_TAIL = 0.002  # of an interval's 5%, the least that is kept for a truth further from the guesses than the estimate


@dataclass(frozen=True)
class Population:
    """The items of one measure. Each array has an entry for each item."""

    run: Ints
    group: Ints  # items that are served together
    weight: Floats  # in its run's score
    guess: Floats  # at people's label, made without it
    variance: Floats  # of its label about that, as the model sees it
    observed: Floats  # people's; NaN where there is none
    chance: Floats  # a row for each round; 0 where the item was not there to be drawn
    drawn_in: Ints  # the round, or -1
    scale: tuple[float, float]  # the lowest and the highest credit
    stated: Floats | None = None  # the credit of the model's own label; NaN where it gave none
    scope: Ints | None = (
        None  # differs between items that some round took for different: in a comparison, or not
    )
    text: Ints | None = None  # the same for items that read the same

    @property
    def known(self) -> Flags:
        return ~np.isnan(self.observed)

    @property
    def sampled(self) -> Flags:
        return self.known & (self.drawn_in >= 0)

    def by_run(self, amounts: NDArray[np.generic], runs: int) -> Floats:
        return np.bincount(self.run, amounts.astype(float), runs).astype(float)

    def only(self, at: Ints) -> "Population":
        arrays: dict[str, Any] = {
            name: array[..., at] for name, array in vars(self).items() if isinstance(array, np.ndarray)
        }
        return replace(self, **arrays)


class Estimate(NamedTuple):
    """Arrays have an entry for each run, unless they say otherwise."""

    credit: Floats  # for each item; Σ weight × credit is its run's estimate
    error: KnownError
    low: Floats  # the 95% interval, for exactly these topics
    high: Floats
    stands_for: Floats  # for each item, how many items its label counts as; 0 where it has none that counts
    unreached: Ints  # items that no labelled sample could have drawn

    @property
    def used(self) -> Flags:
        return self.stands_for > 0


class _Design(NamedTuple):
    """What follows from the way that the labels were drawn."""

    stands_for: Floats  # for each item
    unreached: Flags  # for each item
    variance: Floats  # for each run
    freedom: Floats  # its degrees


class _Round(NamedTuple):
    """One draw, as it bears on a cohort's items."""

    chance: Floats
    labelled: Flags
    response: float  # the share of the drawn items that were labelled
    expected_variance: float  # by the model's probabilities alone


def estimate(items: Population, runs: int) -> Estimate:
    error = np.where(items.known, items.observed - items.guess, 0)
    design = _design(items, runs, error)
    credit = np.where(design.stands_for == 1, items.observed, items.guess + design.stands_for * error)
    if items.stated is not None:  # with nothing to correct it by, the model's label stands
        credit = np.where(design.unreached & ~np.isnan(items.stated), items.stated, credit)
    if items.text is not None:
        credit = _pooled(items, items.text, runs, credit, design)
    # The fewer of all labels are a run's own, the more its guesses and its variance rest on other runs' many.
    alone = np.minimum(2 * items.by_run(items.sampled, runs) / max(items.sampled.sum(), 1), 1)
    down, up = (alone * _growth(items, runs, design.stands_for, end) for end in items.scale)
    of_labels = KnownError(design.variance, design.freedom, down, up)
    low, high = _interval(items, runs, credit, of_labels, design, FAR_TAIL + alone * (TAIL - FAR_TAIL))
    unreached = items.by_run(design.unreached, runs).astype(np.int64)
    return Estimate(credit, of_labels, low, high, design.stands_for, unreached)


def apart(items: Population, rows: Ints, first: int) -> Population:
    """The items at `rows`, of run `first` and one other, without the text that weighs the same in both."""
    pair = items.only(rows)
    assert pair.text is not None
    side = (pair.run != first).astype(np.int64)
    weight = unshared(pair.weight, side, pair.text)
    return replace(pair, run=side, weight=weight, text=None).only(np.flatnonzero(weight > 0))


def unshared(weight: Floats, side: Ints, text: Ints) -> Floats:
    """Each item's weight in the difference of two runs, 0 and 1, where the same text gets the same label."""
    _, text = np.unique(text, return_inverse=True)
    sums = np.array([np.bincount(text, weight * (side == run)) for run in (0, 1)])
    own, other = sums[side, text], sums[1 - side, text]
    return np.asarray(weight * np.maximum(1 - other / np.maximum(own, 1e-300), 0).round(9))


def _pooled(items: Population, text: Ints, runs: int, credit: Floats, design: _Design) -> Floats:
    """Items that read the same share one estimate, so that the luck of the draw cannot set their runs apart.

    Assessors are blind to the run, so each copy's estimate is as unbiased for the others. A label that stands for
    itself alone is no estimate: it is kept, and outweighs any.
    """
    is_exact = design.stands_for == 1
    density = items.by_run(items.sampled, runs) / np.maximum(np.bincount(items.run, minlength=runs), 1)
    say = np.where(is_exact, 1e9, np.where(design.unreached, 0, density[items.run]))
    total = np.bincount(text, say)[text]
    is_copy = ~is_exact & (total > say)
    return np.divide(np.bincount(text, say * credit)[text], total, out=credit.copy(), where=is_copy)


def _design(items: Population, runs: int, error: Floats) -> _Design:
    """Each run's items are taken by cohort: those that were first there to be drawn in the same round, in one scope.

    So items that came later, with a new run or a reworded nugget, are estimated from the rounds that had them.
    """
    known, sampled, inflation = items.known, items.sampled, _inflation(items, error)
    in_round = items.chance > 0
    first_round = np.where(in_round.any(0), np.vstack([in_round, np.ones(len(known))]).argmax(0), -1)
    is_whole = items.by_run(~known, runs) == 0
    # A label that no draw could have chosen stands for itself, and so does each in a run that has them all.
    stands_for = (((first_round < 0) & known) | is_whole[items.run]).astype(float)
    unreached = (first_round < 0) & ~known
    variance, freedom = np.zeros(runs), np.full(runs, PRIOR_LABELS - 1.0)
    cohorts = first_round + len(items.chance) * (0 if items.scope is None else items.scope)
    for run in np.flatnonzero(~is_whole):
        framed = np.flatnonzero((items.run == run) & (first_round >= 0))
        for number in np.unique(cohorts[framed]):
            cohort = framed[cohorts[framed] == number]
            first = first_round[cohort[0]]
            if not sampled[cohort].any():
                unreached[cohort] = True
                continue
            stands_for[cohort], spread = _weigh_cohort(items, cohort, first, error[cohort], inflation)
            variance[run] += spread
            freedom[run] += len(np.unique(items.group[cohort][sampled[cohort]]))
    return _Design(stands_for, unreached, variance, freedom)


def _interval(
    items: Population, runs: int, credit: Floats, of_labels: KnownError, design: _Design, far_tail: Floats
) -> tuple[Floats, Floats]:
    """That from the sample, widened for any label on the unreached items, and held to what is possible.

    The 5% is split unevenly, as by Pratt (1963): a score is ruled out sooner by an estimate that lies on its side
    toward the guesses. Any true score is still covered 95% of the time, and one near the guesses by a shorter interval.
    """
    unreached = design.unreached
    least, most = (
        items.by_run(items.weight * np.where(items.known, items.observed, end), runs) for end in items.scale
    )
    guesses = np.where(unreached | (design.stands_for == 1), credit, items.guess)
    mean, guessed = (items.by_run(items.weight * each, runs).clip(least, most) for each in (credit, guesses))
    near, far = (of_labels.interval(mean, tail) for tail in (2 * TAIL - far_tail, far_tail))
    low, high = guessed.clip(far[0], near[0]), guessed.clip(near[1], far[1])
    below, above = (items.by_run(items.weight * unreached * (end - credit), runs) for end in items.scale)
    low, high = np.clip([low + below, high + above], least, most)
    return low.round(12), high.round(12)


def _growth(items: Population, runs: int, stands_for: Floats, end: float) -> Floats:
    """For each run, how fast its variance grows as the truth lies further toward that `end` of the scale.

    It is the skew of the sampled errors, with a part of one more: a typical unknown label that turns out to be `end`.
    """
    at = np.flatnonzero(stands_for > 1)

    def by_run(amounts: Floats) -> Floats:
        return np.bincount(items.run[at], amounts, runs).astype(float)

    def ratio(above: Floats, below: Floats) -> Floats:
        return np.divide(above, below, out=np.zeros(runs), where=below > 0)

    leverage = items.weight[at] * (stands_for[at] - 1)
    room = leverage * np.abs(end - items.guess[at])
    extra = ratio(by_run(room**2), by_run(room))
    errors = leverage * (items.observed[at] - items.guess[at]) * (1 if end == items.scale[1] else -1)
    errors -= ratio(by_run(errors), by_run(np.ones(len(at))))[items.run[at]]
    skew = ratio(by_run(errors**3) + EXTRA_ERROR * extra**3, by_run(errors**2) + EXTRA_ERROR * extra**2)
    return np.maximum(GROWTH * skew, 0)


def _inflation(items: Population, error: Floats) -> float:
    """How many times larger the squared errors are than the model expects, over all runs."""
    if not len(at := np.flatnonzero(items.sampled)):
        return 1.0
    leverage = (items.weight[at] / items.chance[items.drawn_in[at], at]) ** 2
    seen = leverage @ error[at] ** 2 / (leverage @ items.variance[at])
    of_a_coin = np.ptp(items.scale) ** 2 / 4 / items.variance.mean()
    return float((len(at) * seen + COIN_LABELS * of_a_coin) / (len(at) + COIN_LABELS))


def _rounds(items: Population, cohort: Ints, first: int) -> tuple[list[_Round], Flags]:
    """The rounds that gave the cohort labels; and the items of those that gave none, which count as not drawn."""
    known = ~np.isnan(items.observed[cohort])
    rounds, survival, is_void = [], np.ones(len(cohort)), np.zeros(len(cohort), bool)
    for number in range(first, len(items.chance)):
        chance, drawn = items.chance[number, cohort], items.drawn_in[cohort] == number
        if not (drawn & known).any():  # later rounds stand for its items too
            survival, is_void = survival * (1 - chance), is_void | drawn
            continue
        chance, response = chance * survival, (drawn & known).sum() / drawn.sum()
        there = chance > 0
        at_stake = items.weight[cohort] ** 2 * items.variance[cohort]
        expected = at_stake[there] @ (1 / (response * chance[there]) - 1)
        rounds.append(_Round(chance, drawn & known, response, max(expected, 1e-30)))
    return rounds, is_void


def _weigh_cohort(
    items: Population, cohort: Ints, first: int, error: Floats, inflation: float
) -> tuple[Floats, float]:
    """What each item's error is multiplied by, and the variance of the sum.

    Each round gives an estimate that is unbiased given the rounds before it. They are averaged by their expected
    precision.
    """
    rounds, is_void = _rounds(items, cohort, first)
    shares = np.array([1 / round.expected_variance for round in rounds])
    shares /= shares.sum()
    factor, variance = np.zeros(len(cohort)), 0.0
    for share, round in zip(shares, rounds, strict=True):
        factor[round.labelled] += share / round.chance[round.labelled]
        factor[(round.chance == 0) & ~np.isnan(items.observed[cohort]) & ~is_void] += share
    for share, (chance, labelled, response, expected) in zip(shares, rounds, strict=True):
        count, amounts = labelled.sum(), (items.weight[cohort] * error)[labelled]
        seen = share**2 * _spread(amounts / chance[labelled], 1 - chance[labelled]) / response
        groups = items.group[cohort][labelled]
        seen += (1 - response) * _spread_of_groups(amounts * factor[labelled] / response, groups)
        prior = share**2 * inflation * expected
        blended = ((count - 1) * seen + PRIOR_LABELS * prior) / (count - 1 + PRIOR_LABELS)
        # The prior knows nothing of errors that a group shares, so in an unfinished round it may only widen.
        variance += max(blended, seen * (LEAST_OF_OWN if response == 1 else 1))
        factor[labelled] /= response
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
