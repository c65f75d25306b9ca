"""Prediction-powered inference estimates people's scores from a model's predictions and a sample of their labels.

    estimate = Σ weight × prediction + Σ over sampled items of weight × (label − prediction) / inclusion probability

That is the estimator of active statistical inference (Zrnic and Candès, 2024, arXiv:2403.03208). Its second sum is a
Horvitz-Thompson total, with the variance of Hájek (1964). It is unbiased if no prediction has seen its own item's
label. docs/statistics.md describes assay's additions: several rounds, unfinished rounds, and priors for small samples.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from assay.scoring.stats.arrays import Flags, Floats, Ints
from assay.scoring.stats.intervals import MeasurementError, Scale

# These priors keep up the intervals' coverage where labels are few. bench/certainty.py measures it.
PRIOR_LABELS = 24  # the weight of all runs' variance in that of one run, whose few labels may show no error
COIN_LABELS = 2  # imagined labels that the model predicted no better than a coin, in case all runs are lucky
PSEUDO_ERRORS = 0.25  # the weight of an imagined error, which supplies a skew where no error was observed
GROWTH_FACTOR = 0.7  # Wilson allows for 3.8 errors where none was seen; with the prior, 2.7 are enough


@dataclass(frozen=True)
class Population:
    """A population holds all items of one measure, sampled or not. Each array has an entry for each item."""

    run: Ints
    group: Ints  # equal for items that an assessor is served together
    weight: Floats  # in its run's score
    prediction: Floats  # of the credit that people would give, made without their label
    variance: Floats  # of that credit, according to the model
    observed: Floats  # the credit that people gave, or NaN
    inclusion: Floats  # a row of inclusion probabilities for each round; 0 outside that round's frame
    drawn_in: Ints  # the round, or -1
    scale: Scale  # the lowest and the highest credit
    stated: Floats | None = None  # the credit of the model's own label, or NaN
    stratum: Ints | None = None  # equal for items that every round for a pair of runs took or excluded alike
    text: Ints | None = None  # equal for items with the same text

    @property
    def known(self) -> Flags:
        return ~np.isnan(self.observed)

    @property
    def sampled(self) -> Flags:
        return self.known & (self.drawn_in >= 0)

    @property
    def pending(self) -> Flags:
        return ~self.known & (self.drawn_in >= 0)

    @property
    def residual(self) -> Floats:
        return np.where(self.known, self.observed - self.prediction, 0)

    def distinct(self, is_wanted: Flags) -> Ints:
        """Return the position of one wanted item for each text."""
        at = np.flatnonzero(is_wanted)
        return at if self.text is None else at[np.unique(self.text[at], return_index=True)[1]]

    def sum_by_run(self, amounts: Floats | Flags, runs: int) -> Floats:
        return np.bincount(self.run, amounts, runs).astype(float)

    def only(self, at: Ints) -> "Population":
        arrays: dict[str, Any] = {n: a[..., at] for n, a in vars(self).items() if isinstance(a, np.ndarray)}
        return replace(self, **arrays)


class Estimate(NamedTuple):
    """An estimate is the result of prediction-powered inference. Its arrays are by run, unless noted."""

    credit: Floats  # for each item; Σ weight × credit is its run's estimate
    error: MeasurementError
    low: Floats  # the 95% interval for exactly these topics
    high: Floats
    expansion: Floats  # for each item, how many items its label represents; 0 if it has no usable label
    unreached: Ints  # the number of items that no labelled sample could have drawn
    inflation: float  # the ratio of the observed squared residuals to those that the model expects

    @property
    def used(self) -> Flags:
        return self.expansion > 0


class _Round(NamedTuple):
    """A round is one draw of a sample, as it applies to the items of one cohort."""

    inclusion: Floats
    labelled: Flags
    response_rate: float
    expected_variance: float  # by the model's probabilities alone


def estimate(items: Population, runs: int) -> Estimate:
    """Estimate each run's weighted sum of people's credit, with its variance and its 95% interval."""
    units, unit = _merge_copies(items)
    inflation = _inflation(units)
    expansion, unreached, variance, df = _design_weights(units, runs, inflation)
    # A run's variance falls short when its own labels miss its errors, to the extent that it rests on those labels.
    own, all_labels = units.sum_by_run(units.sampled, runs), len(units.distinct(units.sampled))
    reliance = np.clip(2 * own / max(all_labels, 1), own / (own + PRIOR_LABELS), 1)
    down, up = (reliance * _variance_growth(units, runs, expansion, end) for end in items.scale)
    error = MeasurementError(variance, df, down, up)

    expansion, unreached = expansion[unit], unreached[unit]
    credit = np.where(expansion == 1, items.observed, items.prediction + expansion * items.residual)
    if items.stated is not None:  # with no sample to correct it, the model's own label is used
        credit = np.where(unreached & ~np.isnan(items.stated), items.stated, credit)
    credit = _pool_copies(items, runs, credit, expansion, unreached)

    def total(amounts: Floats) -> Floats:
        return items.sum_by_run(items.weight * amounts, runs)

    # The interval allows for any label on unreached items, and stays within what the known labels leave possible.
    least, most = (total(np.where(items.known, items.observed, end)) for end in items.scale)
    ends = np.array(error.interval(total(credit).clip(least, most)))
    ends += [total(unreached * (end - credit)) for end in items.scale]
    low, high = ends.clip(least, most).round(12)
    counts = np.bincount(items.run[unreached], minlength=runs)
    return Estimate(credit, error, low, high, expansion, counts, inflation)


def unshared_weights(weight: Floats, side: Ints, text: Ints) -> Floats:
    """Return each item's weight in the difference of runs 0 and 1, in which text that both runs have cancels."""
    _, text = np.unique(text, return_inverse=True)
    sums = np.array([np.bincount(text, weight * (side == run)) for run in (0, 1)])
    own, other = sums[side, text], sums[1 - side, text]
    return np.asarray(weight * np.maximum(1 - other / np.maximum(own, 1e-300), 0).round(9))


def _merge_copies(items: Population) -> tuple[Population, Ints]:
    """Merge a run's copies of a text that were drawn together into one unit. Also return each item's unit."""
    if items.text is None:
        return items, np.arange(len(items.run))
    unit = items.run
    for column in (items.text, items.drawn_in, items.inclusion.sum(0), items.observed):
        codes = np.unique(column, return_inverse=True)[1]
        _, first, unit = np.unique(unit * len(unit) + codes, return_index=True, return_inverse=True)
    return replace(items.only(first), weight=np.bincount(unit, items.weight).astype(float)), unit


def _pool_copies(items: Population, runs: int, credit: Floats, expansion: Floats, unreached: Flags) -> Floats:
    """Give items with the same text one estimate, so that the luck of the draw cannot set their runs apart.

    Assessors are blind to the run, so each copy's estimate is unbiased for the others. A label that represents only
    itself is kept as it is. In a fully labelled run it outweighs all estimates. Elsewhere it has no weight, since it
    may be known only because its copy was drawn.
    """
    if items.text is None:
        return credit
    is_complete = items.sum_by_run(~items.known, runs) == 0
    density = items.sum_by_run(items.sampled, runs) / np.maximum(np.bincount(items.run, minlength=runs), 1)
    weight = np.where(is_complete[items.run], 1e9, (~unreached & items.inclusion.any(0)) * density[items.run])
    total, sums = (np.bincount(items.text, amounts)[items.text] for amounts in (weight, weight * credit))
    return np.divide(sums, total, out=credit.copy(), where=(expansion != 1) & (total > weight))


def _design_weights(items: Population, runs: int, inflation: float) -> tuple[Floats, Flags, Floats, Floats]:
    """Return the items' expansion factors, which items are unreached, and the runs' variances and degrees of freedom.

    Items are weighted by cohort: those of one run and stratum that entered the frame in the same round. So items that
    came later, with a new run or a reworded nugget, are estimated from the rounds that could draw them.
    """
    known, in_frame = items.known, items.inclusion > 0
    first_round = np.where(in_frame.any(0), np.vstack([in_frame, np.ones(len(known))]).argmax(0), -1)
    is_complete = items.sum_by_run(~known, runs) == 0
    # A label that no round could have drawn represents only itself, as does each label of a fully labelled run.
    expansion = (((first_round < 0) & known) | is_complete[items.run]).astype(float)
    unreached = (first_round < 0) & ~known
    variance, df = np.zeros(runs), np.full(runs, PRIOR_LABELS - 1.0)
    cohorts = first_round + len(items.inclusion) * (0 if items.stratum is None else items.stratum)
    for run in np.flatnonzero(~is_complete):
        framed = np.flatnonzero((items.run == run) & (first_round >= 0))
        for number in np.unique(cohorts[framed]):
            at = framed[cohorts[framed] == number]
            cohort = items.only(at)
            if rounds := _usable_rounds(cohort, first_round[at[0]]):
                expansion[at], cohort_variance = _combine_rounds(cohort, rounds, inflation)
                variance[run] += cohort_variance
                df[run] += len(np.unique(cohort.group[cohort.sampled]))
            else:
                unreached[at] = True
    return expansion, unreached, variance, df


def _variance_growth(items: Population, runs: int, expansion: Floats, end: float) -> Floats:
    """Return how fast each run's variance grows as its true score lies further toward that `end` of the scale.

    That is the skew of the sampled residuals, with one pseudo-error: a typical unknown label that turns out as `end`.
    """
    at = np.flatnonzero(expansion > 1)
    sample = items.only(at)

    def ratio_by_run(numerator: Floats, denominator: Floats, pseudo: Floats | float = 0) -> Floats:
        above = sample.sum_by_run(numerator, runs) + PSEUDO_ERRORS * pseudo**3
        below = sample.sum_by_run(denominator, runs) + PSEUDO_ERRORS * pseudo**2
        return np.divide(above, below, out=np.zeros(runs), where=below > 0)

    leverage = sample.weight * (expansion[at] - 1)
    largest = leverage * np.abs(end - sample.prediction)
    errors = leverage * sample.residual * (1 if end == items.scale[1] else -1)
    errors -= ratio_by_run(errors, np.ones(len(at)))[sample.run]
    skew = ratio_by_run(errors**3, errors**2, pseudo=ratio_by_run(largest**2, largest))
    return np.maximum(GROWTH_FACTOR * skew, 0)


def _inflation(items: Population) -> float:
    """Return the ratio of the observed squared residuals to those that the model expects, over all runs."""
    at = items.distinct(items.sampled)
    if not len(at):
        return 1.0
    leverage = (items.weight[at] / items.inclusion[items.drawn_in[at], at]) ** 2
    observed = leverage @ items.residual[at] ** 2 / (leverage @ items.variance[at])
    of_a_coin = np.ptp(items.scale) ** 2 / 4 / items.variance.mean()
    return float((len(at) * observed + COIN_LABELS * of_a_coin) / (len(at) + COIN_LABELS))


def _usable_rounds(cohort: Population, first: int) -> list[_Round]:
    """Return the rounds that gave the cohort labels, and that could have drawn each of its unlabelled items.

    A round misses items whose text was not in the study at the time, or not in the pair of runs that it was drawn for.
    """
    known, drawn_in = cohort.known, cohort.drawn_in
    rounds, survival = [], np.ones(len(known))
    for number in range(first, len(cohort.inclusion)):
        inclusion, drawn = cohort.inclusion[number], drawn_in == number
        response_rate = (drawn & known).sum() / max(drawn.sum(), 1)
        is_missed = (inclusion == 0) & ~known & ((drawn_in < 0) | (drawn_in > number))
        if is_missed.any() or not response_rate:  # later rounds then represent what it left unlabelled
            survival = survival * (1 - inclusion * (1 - response_rate))
            continue
        inclusion = inclusion * survival
        framed = inclusion > 0
        variances = (cohort.weight**2 * cohort.variance)[framed]
        expected = variances @ (1 / (response_rate * inclusion[framed]) - 1)
        rounds.append(_Round(inclusion, drawn & known, response_rate, max(expected, 1e-30)))
    return rounds


def _combine_rounds(cohort: Population, rounds: list[_Round], inflation: float) -> tuple[Floats, float]:
    """Return each item's expansion factor, and the variance of the cohort's total.

    Each round gives an estimate that is unbiased given the earlier rounds, and these are averaged by their expected
    precision. The variance is blended with the model's, but is never below what the cohort's own labels show, since
    the judge may err more on this run than on the others.
    """
    shares = np.array([1 / round.expected_variance for round in rounds])
    shares /= shares.sum()
    expansion, observed, prior = np.zeros(len(cohort.run)), 0.0, 0.0
    for share, round in zip(shares, rounds, strict=True):
        expansion[round.labelled] += share / round.inclusion[round.labelled]
        expansion[(round.inclusion == 0) & cohort.known] += share
    for share, (inclusion, labelled, response_rate, expected) in zip(shares, rounds, strict=True):
        errors = (cohort.weight * cohort.residual)[labelled]
        observed += share**2 * _hajek_variance(errors, inclusion[labelled]) / response_rate
        expanded = errors * expansion[labelled] / response_rate
        observed += (1 - response_rate) * _cluster_variance(expanded, cohort.group[labelled])
        prior += share**2 * inflation * expected
        expansion[labelled] /= response_rate
    count = sum(int(round.labelled.sum()) for round in rounds)
    return expansion, max((count * observed + PRIOR_LABELS * prior) / (count + PRIOR_LABELS), observed)


def _hajek_variance(errors: Floats, inclusion: Floats) -> float:
    """Return the variance of a Horvitz-Thompson total, for a sample of fixed size with unequal probabilities.

    The mean is shrunk toward 0, because one error, or a few equal ones, would show no variance about their own mean.
    """
    expanded, weights = errors / inclusion, 1 - inclusion
    return float(weights @ (expanded - weights @ expanded / (weights.sum() + PRIOR_LABELS)) ** 2)


def _cluster_variance(amounts: Floats, group: Ints) -> float:
    """Return the variance of a total where whole groups were labelled or not, as in a queue that was left early."""
    sums = np.bincount(np.unique(group, return_inverse=True)[1], amounts - amounts.mean())
    return float(sums @ sums * len(sums) / max(len(sums) - 1, 1))
