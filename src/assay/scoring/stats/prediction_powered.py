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

from assay.scoring.stats.arrays import Flags, Floats, Ints
from assay.scoring.stats.intervals import MeasurementError

# These keep intervals honest where labels are few. bench/certainty.py checks the coverage that they give.
PRIOR_LABELS = 24  # a run's labels can all agree with the model by luck, so its variance leans on all runs'
COIN_LABELS = 2  # so can all runs' labels, so this many are imagined on which the model did as a coin would
EXTRA_ERROR = 0.25  # the weight of an imagined error, which gives the skew where none was seen
GROWTH = 0.7  # of Wilson's, which allows for 3.8 errors where none was seen; 2.7 are enough beside the prior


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

    @property
    def error(self) -> Floats:
        """People's label less the guess, or 0 where they gave none."""
        return np.where(self.known, self.observed - self.guess, 0)

    def distinct(self, is_wanted: Flags) -> Ints:
        """Return the position of one wanted item for each text."""
        at = np.flatnonzero(is_wanted)
        return at if self.text is None else at[np.unique(self.text[at], return_index=True)[1]]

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
    error: MeasurementError
    low: Floats  # the 95% interval, for exactly these topics
    high: Floats
    stands_for: Floats  # for each item, how many items its label counts as; 0 where it has none that counts
    unreached: Ints  # items that no labelled sample could have drawn
    inflation: float  # how many times larger the squared errors are than the model expects

    @property
    def used(self) -> Flags:
        return self.stands_for > 0


class _Design(NamedTuple):
    """What follows from the way that the labels were drawn."""

    stands_for: Floats  # for each item
    unreached: Flags  # for each item
    variance: Floats  # for each run
    df: Floats  # its degrees


class _Round(NamedTuple):
    """One draw, as it bears on a cohort's items."""

    chance: Floats
    labelled: Flags
    response: float  # the share of the drawn items that were labelled
    expected_variance: float  # by the model's probabilities alone


def estimate(items: Population, runs: int) -> Estimate:
    units, unit = _merged(items)
    inflation = _inflation(units)
    of_units = _design(units, runs, inflation)
    design = of_units._replace(stands_for=of_units.stands_for[unit], unreached=of_units.unreached[unit])
    credit = np.where(design.stands_for == 1, items.observed, items.guess + design.stands_for * items.error)
    if items.stated is not None:  # with nothing to correct it by, the model's label stands
        credit = np.where(design.unreached & ~np.isnan(items.stated), items.stated, credit)
    if items.text is not None:
        credit = _pooled(items, items.text, runs, credit, design)
    share = _share_of_own(units, runs)
    down, up = (share * _growth(units, runs, of_units.stands_for, end) for end in items.scale)
    of_labels = MeasurementError(design.variance, design.df, down, up)
    low, high = _interval(items, runs, credit, of_labels, design.unreached)
    unreached = items.by_run(design.unreached, runs).astype(np.int64)
    return Estimate(credit, of_labels, low, high, design.stands_for, unreached, inflation)


def apart(pair: Population, first: int) -> Population:
    """The items of run `first` and one other, without the text that weighs the same in both."""
    assert pair.text is not None
    side = (pair.run != first).astype(np.int64)
    weight = unshared_weights(pair.weight, side, pair.text)
    return replace(pair, run=side, weight=weight).only(np.flatnonzero(weight > 0))


def unshared_weights(weight: Floats, side: Ints, text: Ints) -> Floats:
    """Each item's weight in the difference of two runs, 0 and 1, where the same text gets the same label."""
    _, text = np.unique(text, return_inverse=True)
    sums = np.array([np.bincount(text, weight * (side == run)) for run in (0, 1)])
    own, other = sums[side, text], sums[1 - side, text]
    return np.asarray(weight * np.maximum(1 - other / np.maximum(own, 1e-300), 0).round(9))


def _merged(items: Population) -> tuple[Population, Ints]:
    """Make one item of a run's copies that were drawn as one, as they err as one. Also return each item's number."""
    if items.text is None:
        return items, np.arange(len(items.run))
    unit = items.run
    for trait in (items.text, items.drawn_in, items.chance.sum(0), items.observed):
        values = np.unique(trait, return_inverse=True)[1]
        _, first, unit = np.unique(unit * len(unit) + values, return_index=True, return_inverse=True)
    return replace(items.only(first), weight=np.bincount(unit, items.weight).astype(float)), unit


def _pooled(items: Population, text: Ints, runs: int, credit: Floats, design: _Design) -> Floats:
    """Items that read the same share one estimate, so that the luck of the draw cannot set their runs apart.

    Assessors are blind to the run, so each copy's estimate is as unbiased for the others. A label that stands for
    itself alone is no estimate: it is kept. In a run that has all its labels it outweighs any. Elsewhere it has no
    say, as it may be known only because a draw chose its copy.
    """
    is_exact, is_whole = design.stands_for == 1, items.by_run(~items.known, runs) == 0
    density = items.by_run(items.sampled, runs) / np.maximum(np.bincount(items.run, minlength=runs), 1)
    has_say = ~design.unreached & items.chance.any(0)
    say = np.where(is_whole[items.run], 1e9, has_say * density[items.run])
    total = np.bincount(text, say)[text]
    is_copy = ~is_exact & (total > say)
    return np.divide(np.bincount(text, say * credit)[text], total, out=credit.copy(), where=is_copy)


def _design(items: Population, runs: int, inflation: float) -> _Design:
    """Each run's items are taken by cohort: those that were first there to be drawn in the same round, in one scope.

    So items that came later, with a new run or a reworded nugget, are estimated from the rounds that had them.
    """
    known, sampled, error = items.known, items.sampled, items.error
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
            rounds = _rounds(items, cohort, first_round[cohort[0]], known[cohort])
            if not rounds:
                unreached[cohort] = True
                continue
            stands_for[cohort], spread = _weigh_cohort(items, cohort, rounds, error[cohort], inflation)
            variance[run] += spread
            freedom[run] += len(np.unique(items.group[cohort][sampled[cohort]]))
    return _Design(stands_for, unreached, variance, freedom)


def _interval(
    items: Population, runs: int, credit: Floats, of_labels: MeasurementError, unreached: Flags
) -> tuple[Floats, Floats]:
    """That from the sample, widened for any label on the unreached items, and held to what is possible."""
    least, most = (
        items.by_run(items.weight * np.where(items.known, items.observed, end), runs) for end in items.scale
    )
    low, high = of_labels.interval(items.by_run(items.weight * credit, runs).clip(least, most))
    below, above = (items.by_run(items.weight * unreached * (end - credit), runs) for end in items.scale)
    low, high = np.clip([low + below, high + above], least, most)
    return low.round(12), high.round(12)


def _share_of_own(items: Population, runs: int) -> Floats:
    """How far each run's variance rests on its own labels, and so falls short when those happen to miss its errors.

    That is their weight in the blend with the model's variance; or more, where they also set the scale of that.
    """
    own, labels = items.by_run(items.sampled, runs), len(items.distinct(items.sampled))
    return np.clip(2 * own / max(labels, 1), own / (own + PRIOR_LABELS), 1)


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


def _inflation(items: Population) -> float:
    """How many times larger the squared errors are than the model expects, over all runs."""
    if not len(at := items.distinct(items.sampled)):
        return 1.0
    leverage = (items.weight[at] / items.chance[items.drawn_in[at], at]) ** 2
    seen = leverage @ items.error[at] ** 2 / (leverage @ items.variance[at])
    of_a_coin = np.ptp(items.scale) ** 2 / 4 / items.variance.mean()
    return float((len(at) * seen + COIN_LABELS * of_a_coin) / (len(at) + COIN_LABELS))


def _rounds(items: Population, cohort: Ints, first: int, known: Flags) -> list[_Round]:
    """The rounds that can speak for the cohort: those that gave it labels, and gave a chance to all that needed one.

    A round misses items whose text was not in the study at the time, or not in the pair that it was drawn for.
    """
    drawn_in = items.drawn_in[cohort]
    rounds, survival = [], np.ones(len(cohort))
    for number in range(first, len(items.chance)):
        chance, drawn = items.chance[number, cohort], drawn_in == number
        response = (drawn & known).sum() / max(drawn.sum(), 1)
        is_missed = (chance == 0) & ~known & ((drawn_in < 0) | (drawn_in > number))
        if is_missed.any() or not response:  # later rounds stand for the items that it left unlabelled too
            survival = survival * (1 - chance * (1 - response))
            continue
        chance = chance * survival
        there = chance > 0
        at_stake = items.weight[cohort] ** 2 * items.variance[cohort]
        expected = at_stake[there] @ (1 / (response * chance[there]) - 1)
        rounds.append(_Round(chance, drawn & known, response, max(expected, 1e-30)))
    return rounds


def _weigh_cohort(
    items: Population, cohort: Ints, rounds: list[_Round], error: Floats, inflation: float
) -> tuple[Floats, float]:
    """What each item's error is multiplied by, and the variance of the sum.

    Each round gives an estimate that is unbiased given the rounds before it. They are averaged by their expected
    precision. The variance is blended with the model's, but never falls below what the cohort's own labels show:
    other runs cannot vouch for one on which the judge errs more.
    """
    shares = np.array([1 / round.expected_variance for round in rounds])
    shares /= shares.sum()
    factor, seen, prior = np.zeros(len(cohort)), 0.0, 0.0
    for share, round in zip(shares, rounds, strict=True):
        factor[round.labelled] += share / round.chance[round.labelled]
        factor[(round.chance == 0) & ~np.isnan(items.observed[cohort])] += share
    for share, (chance, labelled, response, expected) in zip(shares, rounds, strict=True):
        amounts, groups = (items.weight[cohort] * error)[labelled], items.group[cohort][labelled]
        seen += share**2 * _spread(amounts / chance[labelled], 1 - chance[labelled]) / response
        seen += (1 - response) * _spread_of_groups(amounts * factor[labelled] / response, groups)
        prior += share**2 * inflation * expected
        factor[labelled] /= response
    count = sum(int(round.labelled.sum()) for round in rounds)
    return factor, max((count * seen + PRIOR_LABELS * prior) / (count + PRIOR_LABELS), seen)


def _spread(amounts: Floats, rest: Floats) -> float:
    """Hájek's variance of a total, for a sample of fixed size with unequal chances.

    The errors' mean is shrunk toward the model's, which is 0. About their own mean, a single error, or a few that
    are alike, would show no variance at all.
    """
    return float(rest @ (amounts - rest @ amounts / (rest.sum() + PRIOR_LABELS)) ** 2)


def _spread_of_groups(amounts: Floats, group: Ints) -> float:
    """The variance of a total where whole groups were labelled or not, as in a queue that was left early."""
    _, index = np.unique(group, return_inverse=True)
    sums = np.bincount(index, amounts - amounts.mean())
    return float(sums @ sums * len(sums) / max(len(sums) - 1, 1))
