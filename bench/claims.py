"""assay's claims of certainty, each tried on one made-up study."""

import numpy as np
from scipy.special import logit, ndtri, stdtr, stdtrit

from assay.data.parts import Slice
from assay.report.comparison import Comparison
from assay.scoring.analysis.comparison import compare, compare_slices
from assay.scoring.analysis.drop_test import check_drop
from assay.scoring.analysis.plan import estimate_needs
from assay.scoring.measures.rating import CENTRE, POINTS
from assay.scoring.measures.usage import PercentileGrid, UsageGrid
from assay.scoring.missing import missing_within
from assay.scoring.stats.significance import holm
from bench import made_up


def student(values, truth, scale):
    """Whether the t interval holds `truth`, its width within the scale, and the two-sided p of a mean of 0."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return np.nan, np.nan, 1.0
    mean, error = values.mean(), values.std(ddof=1) / len(values) ** 0.5
    low, high = np.clip(mean + np.array([-1, 1]) * stdtrit(len(values) - 1, 0.975) * error, *scale)
    return holds(low, high, truth), high - low, 2 * stdtr(len(values) - 1, -abs(mean) / max(error, 1e-12))


def holds(low, high, truth):
    """NaN, which is left out of the means, where no interval was given."""
    return np.nan if low is None else low - 1e-9 <= truth <= high + 1e-9


def width(found):
    return np.nan if found.low is None else found.high - found.low


def is_false(pair, truth):
    """A run is called better that is not."""
    if pair.better is None:
        return False
    other = pair.second if pair.better == pair.first else pair.first
    return truth[int(pair.better)] <= truth[int(other)] + 1e-12


def disagrees(pair):
    return pair.low is not None and (pair.low > 0 or pair.high < 0) != bool(pair.better)


def gap_for(rate, topics):
    """About one that can be found: large for few topics, and small for many."""
    return min(3 * (rate * (1 - rate) / topics) ** 0.5 + 3 / topics, 0.6)


def two_rates(rate, gap):
    return (rate + gap, rate) if rate + gap < 1 else (rate, rate - gap)


def with_missing(grid):
    """Take each of the grid's empty cells for an item that the judge or the system failed on."""
    limits = np.array([np.nan_to_num(grid.values, nan=end) for end in grid.scale])
    grid.find_missing = lambda grid: missing_within(grid, limits)
    return grid


# Each of these makes one study, and returns its figures. Their means over many studies are a cell's.


def intervals(rng, shape, topics, rate, missing):
    values = made_up.scores(rng, rng.normal(size=(1, topics)), shape, [rate], missing)
    (score,), (truth,) = made_up.grid_of(values).mean_scores(), made_up.true_means([rate], missing)
    t_holds, t_width, _ = student(values[0], truth, (0, 1))
    return {
        "coverage": holds(score.low, score.high, truth),
        "t's coverage": t_holds,
        "width": width(score),
        "t's width": t_width,
        "faults": width(score) == 0,
    }


def pairs(rng, shape, topics, rate, closeness, differ, missing):
    rates = two_rates(rate, gap_for(rate, topics) * (0.6 if closeness > 0.5 else 1) if differ else 0)
    values = made_up.scores(rng, made_up.skill(rng, [0, 0], topics, closeness), shape, rates, missing)
    if np.isnan(values).all(1).any():
        return {}
    grid, truth = with_missing(made_up.grid_of(values)), made_up.true_means(rates, missing)
    seed = rng.integers(2**31)
    (pair,), fall = compare(grid, [("0", "1")], seed=seed).pairs, check_drop(grid, "1", "0", None, seed)
    gap = truth[0] - truth[1]
    t_holds, t_width, t_p = student(values[0] - values[1], gap, (-1, 1))
    is_ahead = (pair.difference or 0) > 0
    figures = {
        "coverage": holds(pair.low, pair.high, gap),
        "t's coverage": t_holds,
        "width": width(pair),
        "t's width": t_width,
        "false alarms": is_false(pair, truth),
        # With --max-drop just under the true fall.
        "false passes": fall.possible is not None and fall.possible < gap - 1e-9,
        "faults": disagrees(pair) or width(pair) == 0 or (pair.better == "0" and fall.verdict != "worse"),
    }
    if not differ:
        return figures | {"gate's false alarms": fall.verdict == "worse", "t's false alarms": t_p < 0.05}
    return figures | {
        "power": pair.better == "0",
        "t's power": is_ahead and t_p < 0.05,
        "gate's power": fall.verdict == "worse",
        "one-sided t's power": is_ahead and t_p < 0.1,
    }


def fields(rng, field, shape, topics, rate, missing):
    """Power is for run 0 against run 1. The t tests have Holm's correction."""
    high, low = two_rates(rate, 0.6 * gap_for(rate, topics))
    families, rates = {
        "11 close variants and a rival, all equal": ([0] * 11 + [1], [rate] * 12),
        "2 close runs that differ, and 3 weak ones": ([0, 0, 1, 2, 3], [high, low, *[low / 4] * 3]),
        "2 levels of 5 runs": (range(10), [high, low] * 5),
    }[field]
    values = made_up.scores(rng, made_up.skill(rng, families, topics, 0.9), shape, rates, missing)
    if np.isnan(values).all(1).any():
        return {}
    grid, truth = with_missing(made_up.grid_of(values)), made_up.true_means(rates, missing)
    seed = rng.integers(2**31)
    compared = compare(grid, seed=seed)
    found, ranks = compared.pairs, Comparison(compared, ()).ranks
    discovered = [pair for pair in compare(grid, fdr=True, seed=seed).pairs if pair.better]
    gaps = [truth[int(pair.first)] - truth[int(pair.second)] for pair in found]
    figures = {
        "false alarms": any(is_false(pair, truth) for pair in found),
        "coverage": np.nanmean([holds(p.low, p.high, gap) for p, gap in zip(found, gaps, strict=True)]),
        "ranks' coverage": all(
            ranks[str(run)][0] <= 1 + (truth > mean).sum() and ranks[str(run)][1] >= (truth >= mean).sum()
            for run, mean in enumerate(truth)
        ),
        "false discoveries": np.mean([is_false(pair, truth) for pair in discovered] or [0]),
        "faults": any(map(disagrees, [*found, *discovered])),
    }
    if truth[0] == truth[1]:
        return figures
    t_p = np.array(
        [
            student(values[a] - values[b], 0, (-1, 1))[2]
            for a, b in zip(*np.triu_indices(len(rates), 1), strict=True)
        ]
    )
    return figures | {
        "power": any(p.better == "0" and "1" in (p.first, p.second) for p in found),
        "power with --fdr": any(p.better == "0" and "1" in (p.first, p.second) for p in discovered),
        "t's power": holm(t_p)[0] < 0.05,
    }


def corrected(rng, judge, topics, items, rate):
    """Two equal runs, and people's labels on a fifth of the items: at least 6, and at most 300."""
    budget = int(np.clip(0.2 * 2 * topics * items, 6, 300))
    grid, by_people = made_up.corrected(rng, [rate, rate], topics, items, judge, budget)
    like, these = (next(grid.mean_scores(these_topics=exactly)) for exactly in (False, True))
    seed, gap = rng.integers(2**31), by_people[0] - by_people[1]
    (pair,), (exact,) = (compare(grid, [("0", "1")], these_topics=e, seed=seed).pairs for e in (False, True))
    fall = check_drop(grid, "1", "0", None, seed)
    t_holds, t_width, _ = student(grid.estimates[0], rate, (0, 1))
    return {
        "coverage": holds(like.low, like.high, rate),
        "these topics' coverage": holds(these.low, these.high, by_people[0]),
        "differences' coverage": holds(pair.low, pair.high, 0),
        "these topics' differences' coverage": holds(exact.low, exact.high, gap),
        "false alarms": is_false(pair, [0, 0]),
        "these topics' false alarms": is_false(exact, by_people),
        "gate's false alarms": fall.verdict == "worse",
        "t's coverage": t_holds,
        "width": width(like),
        "t's width": t_width,
        "faults": disagrees(pair) or disagrees(exact),
    }


def corrected_fields(rng, judge, runs, topics, rate):
    """Equal runs, of which a biased judge flatters run 0. People label a fifth of the items, in two rounds."""
    grid, by_people = made_up.corrected(rng, [rate] * runs, topics, 5, judge, runs * topics, rounds=2)
    these = list(grid.mean_scores(these_topics=True))
    covered = [holds(score.low, score.high, truth) for score, truth in zip(these, by_people, strict=True)]
    (pair,) = compare(grid, [("0", "1")], these_topics=True, seed=rng.integers(2**31)).pairs
    return {
        "these topics' coverage": np.mean(covered),
        "these topics' coverage of run 0": covered[0],
        "these topics' false alarms": is_false(pair, by_people),
    }


def corrected_variants(rng, judge, rounds, topics, rate):
    """Two equal runs that give the same answers on four topics in five. The last round is drawn with --pair."""
    budget = int(np.clip(topics / 2, 6, 150)) * rounds
    grid, by_people = made_up.corrected(rng, [rate, rate], topics, 5, judge, budget, rounds, copied=0.8)
    seed = rng.integers(2**31)
    (pair,), (exact,) = (compare(grid, [("0", "1")], these_topics=e, seed=seed).pairs for e in (False, True))
    return {
        "differences' coverage": holds(pair.low, pair.high, 0),
        "these topics' differences' coverage": holds(exact.low, exact.high, by_people[0] - by_people[1]),
        "false alarms": is_false(pair, [0, 0]),
        "these topics' false alarms": is_false(exact, by_people),
        "faults": disagrees(pair) or disagrees(exact),
    }


def learned(rng, judge, labels, topics, rate):
    """Four equal runs, scored by a judge that has learned from run 0's labels, and from none of run 1's."""
    grid, is_stored = made_up.learned(rng, [rate] * 4, topics, 5, judge, labels)
    (pair,) = compare(grid, [("0", "1")], seed=rng.integers(2**31)).pairs
    figures = {"differences' coverage": holds(pair.low, pair.high, 0), "false alarms": is_false(pair, [0, 0])}
    return figures | ({"false lessons": is_stored} if labels == "random" else {})


def ratings(rng, design, runs, topics, rate, ties):
    """Run 0 beats each of the others at `rate`. The t test is on the outcomes of two runs."""
    strengths = logit(rate) * (np.eye(runs)[0] - 1 / runs)
    grid = made_up.rated(rng, strengths, topics, design, ties)
    if len(grid.kept) < runs:
        return {}
    found, score = compare(grid, seed=rng.integers(2**31)).pairs, next(grid.mean_scores())
    pair = next(p for p in found if {p.first, p.second} == {"0", str(runs - 1)})
    figures = {
        "coverage": holds(score.low, score.high, CENTRE + POINTS * strengths[0]),
        "differences' coverage": holds(
            pair.low, pair.high, POINTS * (strengths[int(pair.first)] - strengths[int(pair.second)])
        ),
        "false alarms": any(is_false(p, strengths) for p in found),
        "faults": any(map(disagrees, found)) or width(score) == 0,
    }
    if runs > 2 or rate == 0.5:
        return figures
    return figures | {
        "power": bool(pair.better),
        "t's power": student(grid.battles.score - 0.5, 0, (-1, 1))[2] < 0.05,
    }


def plans(rng, goal, shape, topics, rate):
    """A plan takes the topics so far to be typical, so the larger study is drawn from them. Up to 2,000 topics."""
    rates = two_rates(rate, 0.1 if goal == "separate" else 0)
    values = made_up.scores(rng, made_up.skill(rng, [0, 0, 1], topics, 0.7), shape, [*rates, rate])
    grid, looks = made_up.grid_of(values), made_up.Looks()

    def is_met(grid):
        if goal == "separate":
            return any(
                p.better for p in compare(grid, looks=looks).pairs if {p.first, p.second} == {"0", "1"}
            )
        return check_drop(grid, "1", "0", 0.05).verdict != "inconclusive"

    if goal == "separate":
        more = estimate_needs(grid, [], None, ("0", "1"))[0].more_topics
    else:
        more = 0 if is_met(grid) else check_drop(grid, "1", "0", 0.05).more_topics
    figures = {"faults": (more == 0) != is_met(grid)}
    if not more or topics + more > 2000:
        return figures
    return figures | {"success": is_met(made_up.grid_of(values[:, rng.integers(topics, size=topics + more)]))}


def width_plans(rng, shape, topics, rate):
    """The topics that would halve an interval, and the labels that would take a third off one for these topics."""
    values = made_up.scores(rng, rng.normal(size=(1, topics)), shape, [rate])
    goal = width(next(made_up.grid_of(values).mean_scores())) / 2
    more = estimate_needs(made_up.grid_of(values), [], goal, None)[0].more_topics
    larger = made_up.grid_of(values[:, rng.integers(topics, size=topics + more)])
    figures = {"with the topics, times the goal": width(next(larger.mean_scores())) / goal}

    seed = rng.integers(2**31)

    def labelled(budget):
        grid, _ = made_up.corrected(np.random.default_rng(seed), [rate], topics, 5, "biased", budget)
        return grid, width(next(grid.mean_scores(these_topics=True)))

    grid, now = labelled(topics)
    more = estimate_needs(grid, [], now * 2 / 3, None)[1].more_labels
    return figures | {"with the labels, times the goal": labelled(topics + more)[1] / (now * 2 / 3)}


def rare_failures(rng, topics):
    """Equal means, where run 0 is a little better on most topics and fails on a tenth.

    While no failure has been seen, no test can tell that from a true gain, so "alarms" has no limit.
    """
    values = made_up.scores(rng, made_up.skill(rng, [0, 0], topics, 0.9), "smooth", [0.5 / 0.9, 0.5])
    values[0, rng.random(topics) < 0.1] = 0
    grid, seed = made_up.grid_of(values), rng.integers(2**31)
    return {
        "alarms": bool(compare(grid, seed=seed).pairs[0].better),
        "t's alarms": student(values[0] - values[1], 0, (-1, 1))[2] < 0.05,
        "false passes": check_drop(grid, "0", "1", None, seed).possible < 0,
    }


def conversation_turns(rng, shape, topics, rate, lengths, likeness):
    """`topics` conversations, whose turns' scores correlate by `likeness`, of two equal runs."""
    sizes = np.full(topics, 4) if lengths == "equal" else rng.geometric(1 / 4, topics)
    groups = np.repeat(np.arange(topics), sizes)
    shared, own = (made_up.skill(rng, [0, 1], count, 0.3) for count in (topics, len(groups)))
    skills = likeness**0.5 * shared[:, groups] + (1 - likeness) ** 0.5 * own
    grid, seed = made_up.grid_of(made_up.scores(rng, skills, shape, [rate, rate])), rng.integers(2**31)
    grid.clusters = groups
    (score, _), (pair,) = grid.mean_scores(), compare(grid, seed=seed).pairs
    return {
        "coverage": holds(score.low, score.high, rate),
        "coverage of the gap": holds(pair.low, pair.high, 0),
        "false alarms": pair.better is not None,
        "gate's false alarms": check_drop(grid, "1", "0", None, seed).verdict == "worse",
        "t's coverage, turn by turn": student(grid.values[0], rate, (0, 1))[0],
        "t's false alarms, turn by turn": student(grid.values[0] - grid.values[1], 0, (-1, 1))[2] < 0.05,
        "faults": disagrees(pair) or score.low is None,
    }


def _verdicts(rng, grid, truth):
    """Return the figures of a study in which run 0 is the baseline, and is at least as good as run 1."""
    seed, gap = rng.integers(2**31), truth[0] - truth[1]
    (pair,), fall = compare(grid, [("0", "1")], seed=seed).pairs, check_drop(grid, "1", "0", None, seed)
    figures = {
        "coverage of the gap": holds(pair.low, pair.high, gap),
        "false alarms": is_false(pair, truth),
        "false passes": fall.possible is not None and fall.possible < gap - 1e-9,
        "faults": disagrees(pair),
    }
    return figures | (
        {"power": pair.better == "0"} if gap else {"gate's false alarms": fall.verdict == "worse"}
    )


def _t_favours_run_1(gaps):
    return np.nanmean(gaps) < 0 and student(gaps, 0, (-1, 1))[2] < 0.05


def unequal_sets(rng, shape, topics, rate, differ):
    """Run 0 was asked `topics` topics. Run 1 was also asked four times as many more, which are easier."""
    rates = two_rates(rate, 0.8 * gap_for(rate, topics) if differ else 0)
    skills = made_up.skill(rng, [0, 1], 5 * topics, 0.3) + (np.arange(5 * topics) >= topics)
    values = made_up.scores(rng, skills, shape, rates)
    values[0, topics:] = np.nan
    grid = made_up.grid_of(values)
    grid.unasked = np.isnan(values)
    shared_gap = np.mean(values[0, :topics] - values[1, :topics])
    figures = _verdicts(rng, grid, rates)
    figures["faults"] |= -np.diff(grid.standings())[0] != np.sign(round(shared_gap, 9))
    return figures | {
        "t's false alarms, with 0 where not asked": _t_favours_run_1(np.nan_to_num(values[0]) - values[1])
    }


def one_sided_failures(rng, shape, topics, rate, differ, share):
    """The judge or the system fails on run 1's worst answers, which are `share` of them all."""
    rates = two_rates(rate, 0.8 * gap_for(rate, topics) if differ else 0)
    skills = made_up.skill(rng, [0, 1], topics, 0.3)
    values = made_up.scores(rng, skills, shape, rates)
    values[1, skills[1] < ndtri(share)] = np.nan
    if np.isnan(values[1]).all():
        return {}
    figures = _verdicts(rng, with_missing(made_up.grid_of(values)), rates)
    return figures | {"t's false alarms, on what was judged": _t_favours_run_1(values[0] - values[1])}


def duplicates(rng, shape, topics, rate, copies):
    """Two equal runs, and `topics` questions that each stand under ten ids, or under a random number of them."""
    sizes = np.full(topics, 10) if copies == "equal" else rng.geometric(1 / 10, topics)
    clusters = np.repeat(np.arange(topics), sizes)
    values = made_up.scores(rng, made_up.skill(rng, [0, 1], topics, 0.3), shape, [rate, rate])[:, clusters]
    grid = made_up.grid_of(values)
    grid.clusters = grid.copies = clusters
    score = next(grid.mean_scores())
    return _verdicts(rng, grid, [rate, rate]) | {
        "coverage": holds(score.low, score.high, rate),
        "t's false alarms, id by id": student(values[0] - values[1], 0, (-1, 1))[2] < 0.05,
    }


def latencies(rng, topics, skew):
    """Log-normal, with `skew` as the deviation of the logarithm, for two equal runs."""
    values = np.exp(skew * made_up.skill(rng, [0, 1], topics, 0.3))
    blank, seed = (
        vars(made_up.grid_of(values)) | {"scale": (0, np.inf), "lower_is_better": True},
        rng.integers(2**31),
    )
    figures = {}
    for name, grid, truth in (
        ("mean", UsageGrid(**blank), np.exp(skew**2 / 2)),
        ("95th percentile", PercentileGrid(**blank), np.exp(skew * ndtri(0.95))),
    ):
        (score, _), (pair,) = grid.mean_scores(), compare(grid, seed=seed).pairs
        figures[f"coverage of the {name}"] = holds(score.low, score.high, truth)
        figures[f"false alarms on the {name}"] = pair.better is not None
    return figures


def slices(rng, shape, topics, rate):
    """Two equal runs, compared within each of five slices of `topics` topics."""
    grids = {
        Slice("kind", str(number), ()): [
            made_up.grid_of(made_up.scores(rng, made_up.skill(rng, [0, 1], topics, 0.3), shape, [rate, rate]))
        ]
        for number in range(5)
    }
    whole = compare(made_up.grid_of(np.hstack([grid.values for [grid] in grids.values()])))
    found = compare_slices(whole, grids, these_topics=False, fdr=False, seed=rng.integers(2**31))
    pairs = [within.pairs[0] for within in found.values()]
    return {
        "false alarms in any slice": any(pair.better for pair in pairs),
        "faults": any(map(disagrees, pairs)),
    }
